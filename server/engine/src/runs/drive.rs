//! Holding a run's conversations, several at a time, until it is complete or paused.

use turnproof_domain::{ConversationKey, Run, RunState};

use super::Lease;
use super::conversation::End;
use crate::{Result, run_all};

impl Lease {
    /// Returns the run as it then stands. What went wrong on the way is its reason for pausing.
    pub async fn drive(self) -> Result<Run> {
        let (store, id) = (&self.engine.store, &self.run.id);
        let keys = store.conversation_keys(&self.run).await?;
        let width = self.run.manifest.concurrency.unwrap_or(1) as usize;
        let jobs = keys.iter().map(|key| self.converse_or_pause(key)).collect();
        let ends =
            run_all(jobs, width, &|_, _| ()).await.into_iter().collect::<Result<Vec<_>>>()?;

        let stalls: Vec<&String> = ends
            .iter()
            .filter_map(|end| if let End::Stalled(why) = end { Some(why) } else { None })
            .collect();
        // A few lost conversations leave a result with gaps. All of them lost leave no result.
        match stalls.last().filter(|_| stalls.len() == ends.len()) {
            Some(why) => {
                store.change_state(id, RunState::Running, RunState::Paused, Some(why)).await?
            }
            None => store.change_state(id, RunState::Running, RunState::Complete, None).await?,
        };
        self.engine.stored_run(id).await
    }

    async fn converse_or_pause(&self, key: &ConversationKey) -> Result<End> {
        match self.converse(key).await {
            Ok(end) => Ok(end),
            Err(error) => {
                self.engine.pause(&self.run.id, &error.to_string()).await.map(|_| End::Paused)
            }
        }
    }

    pub(super) async fn is_paused(&self) -> Result<bool> {
        Ok(self.engine.stored_run(&self.run.id).await?.state != RunState::Running)
    }

    /// Keeps the manifest true to what is really sent and served.
    pub(super) async fn update_manifest(&self) -> Result<()> {
        let stored = self.engine.stored_run(&self.run.id).await?.manifest;
        let mut manifest = stored.clone();
        manifest.subject = Some(self.model.settings().clone());
        if let (Some(settings), Some(judge)) = (&mut manifest.judge, &self.judge) {
            settings.model = judge.model.settings().clone();
        }
        if manifest != stored {
            self.engine.store.set_manifest(&self.run.id, &manifest).await?;
        }
        Ok(())
    }
}
