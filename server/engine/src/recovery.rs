//! Cleaning up after a process that ended with work unfinished.

use turnproof_domain::{Result, Run, RunState};

use crate::Engine;

impl Engine {
    /// Lists the runs as they now stand, newest first.
    pub(crate) async fn all_runs(&self) -> Result<Vec<Run>> {
        let mut runs = Vec::new();
        for run in self.store.runs().await? {
            runs.push(self.notice_stopped(run).await?);
        }
        Ok(runs)
    }

    /// Pauses a run that is marked as running but whose lock is free: its process has died.
    pub(crate) async fn notice_stopped(&self, run: Run) -> Result<Run> {
        if run.state == RunState::Running
            && let Some(_lock) = self.store.try_lock(&run.id.0)?
        {
            let why = "the process that was running it ended";
            return match self.store.interrupt(&run.id, why).await {
                Ok(_) => self.store.existing_run(&run.id).await,
                // The disk is too full to store the new state, but reading must still work.
                Err(_) if self.is_disk_full() => {
                    Ok(Run { state: RunState::Paused, state_reason: Some(why.into()), ..run })
                }
                Err(error) => Err(error.into()),
            };
        }
        Ok(run)
    }

    /// Removes what a failed or killed import or record had stored.
    pub(crate) async fn sweep(&self) -> Result<()> {
        for id in self.store.draft_shares().await? {
            if let Some(_lock) = self.store.try_lock(&id)? {
                self.store.delete_draft_share(&id).await?;
            }
        }
        let mut held = Vec::new();
        for id in self.store.unpublished().await? {
            held.extend(self.store.try_lock(&id.0)?.map(|lock| (id, lock)));
        }
        // List the drafts again: one may have been published just before its lock was freed.
        let mut abandoned = self.store.unpublished().await?;
        abandoned.retain(|id| held.iter().any(|(locked, _)| locked == id));
        if !abandoned.is_empty() {
            self.store.delete_drafts(&abandoned).await?;
        }
        Ok(())
    }
}
