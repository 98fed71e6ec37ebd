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

        let failure = self.failure(&ends).await;
        // Asking again for a complete run's gaps must not cost it its place on the leaderboard.
        let state = if failure.is_some() && !self.was_complete {
            RunState::Paused
        } else {
            RunState::Complete
        };
        let halted = ends.iter().any(|end| matches!(end, End::Halted(_)));
        store
            .change_state(
                id,
                if halted { RunState::Paused } else { RunState::Running },
                state,
                failure,
            )
            .await?;
        self.engine.stored_run(id).await
    }

    /// A few lost conversations leave a result with gaps. An outage leaves none.
    async fn failure<'a>(&self, ends: &'a [End]) -> Option<&'a str> {
        let mut stalls = Vec::new();
        for end in ends {
            match end {
                End::Halted(why) => return Some(why),
                End::Stalled(why) => stalls.push(why.as_str()),
                End::Finished | End::Paused => {}
            }
        }
        let last = *stalls.last()?;
        (stalls.len() == ends.len() || self.model.is_down().await).then_some(last)
    }

    async fn converse_or_pause(&self, key: &ConversationKey) -> Result<End> {
        let why = match self.converse(key).await {
            Ok(end) => return Ok(end),
            Err(error) => error.to_string(),
        };
        self.engine.pause(&self.run.id, &why).await?;
        Ok(End::Halted(why))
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
