//! Putting one turn to the run's subject: a model, or an agent on it.

use turnproof_domain::{ConversationKey, Ending, GradedTurn, Task, TurnKind};
use turnproof_protocols::history::{for_agent, messages};

use super::RunDriver;
use crate::agent::Folder;
use crate::model::Fault;
use crate::{Error, Result};

impl RunDriver {
    pub(super) fn folder(&self, key: &ConversationKey) -> Folder {
        Folder::of(&self.engine.data_dir, &self.run.id, key)
    }

    /// Fills in the answer, or why there is none. An error is one that the whole run must pause for.
    pub(super) async fn ask(
        &self,
        key: &ConversationKey,
        task: &Task,
        so_far: &[GradedTurn],
        asking: &mut GradedTurn,
    ) -> Result<()> {
        let (manifest, is_again) =
            (&self.run.manifest, asking.turn.attempt as usize > asking.rejected.len());
        let answer = match &self.agent {
            None => self.model.reply(messages(manifest, task, so_far, asking), is_again).await,
            Some(agent) => {
                let last =
                    so_far.iter().map(|one| &one.turn).rfind(|last| last.kind != TurnKind::Skipped);
                let before = last.map(|last| last.workspace.clone());
                let (folder, prompt) =
                    (self.folder(key), for_agent(manifest, so_far, &asking.turn));
                self.model
                    .accounted(agent.reply(&self.model, &folder, before, &prompt), is_again)
                    .await
            }
        };
        let turn = &mut asking.turn;
        match answer {
            Ok(reply) => {
                turn.reply = (reply.error.is_none() || self.agent.is_some()).then_some(reply.text);
                turn.workspace = reply.workspace;
                turn.reasoning = reply.reasoning;
                turn.ending = reply.ending;
                turn.finish_reason = reply.finish_reason;
                turn.error = reply.error;
                turn.usage = reply.usage;
                turn.latency_ms = Some(reply.latency.as_millis() as u64);
            }
            Err(Fault::Transient(why)) => {
                (turn.ending, turn.error) = (Some(Ending::ProviderError), Some(why))
            }
            Err(Fault::Fatal(why)) => return Err(Error::Remote(why)),
            Err(Fault::Stopped) => return Err(Error::Stopped),
        }
        Ok(())
    }
}
