//! Running a run's conversations, several at a time, until it is complete or stopped.

use std::convert::Infallible;
use std::time::Duration;

use turnproof_domain::{ConversationKey, Run, RunState};
use turnproof_runtimes::run_all;

use super::RunDriver;
use super::conversation::End;
use crate::{Error, Result};

/// How often the driver checks whether another process has paused the run.
const WATCH: Duration = Duration::from_millis(200);

impl RunDriver {
    /// Drives the run until it stops, and returns it. A failure becomes its reason for pausing.
    pub async fn drive(self) -> Result<Run> {
        let store = &self.store;
        let id = &self.run.id;
        let failure = tokio::select! {
            held = self.hold_all() => held.unwrap_or_else(|error| Some(error.to_string())),
            never = self.watch() => match never {},
        };
        let state = if failure.is_some() { RunState::Paused } else { RunState::Complete };
        store.change_state(id, RunState::Running, state, failure.as_deref()).await?;
        store.existing_run(id).await
    }

    /// Runs every conversation. Returns the reason why the run is not complete, if there is one.
    async fn hold_all(&self) -> Result<Option<String>> {
        let keys = self.store.conversation_keys(&self.run).await?;
        if !self.store.has_replies(&self.run).await? {
            let check = self.runtimes.check_references(&self.suites, &keys, usize::MAX);
            self.control.unless_stopped(check).await.ok_or(Error::Stopped)??;
        }
        let jobs = keys.iter().map(|key| self.converse_or_pause(key)).collect();
        let ends = run_all(jobs, self.control.concurrency as usize, &|_, _| ()).await;
        let mut stalls = Vec::new();
        for end in ends {
            if let End::Stalled(why) = end? {
                stalls.push(why);
            }
        }
        // A run with a few stalled conversations completes with gaps. An outage pauses it.
        if let Some(judge) = &self.judge
            && judge.model.is_down().await
        {
            return Ok(Some(
                stalls.pop().unwrap_or_else(|| "the judge has stopped answering".into()),
            ));
        }
        let is_outage = stalls.len() == keys.len() || self.assistant.is_down().await;
        Ok(stalls.pop().filter(|_| is_outage))
    }

    async fn converse_or_pause(&self, key: &ConversationKey) -> Result<End> {
        let error = match self.converse(key).await {
            Ok(end) => return Ok(end),
            Err(error) => error,
        };
        if !matches!(error, Error::Stopped) {
            self.store
                .change_state(
                    &self.run.id,
                    RunState::Running,
                    RunState::Paused,
                    Some(&error.to_string()),
                )
                .await?;
        }
        self.control.stop.send_replace(true);
        Err(error)
    }

    pub(super) async fn check_running(&self) -> Result<()> {
        let is_stopped = *self.control.stop.borrow();
        if is_stopped || self.store.state(&self.run.id).await? != RunState::Running {
            return Err(Error::Stopped);
        }
        Ok(())
    }

    async fn watch(&self) -> Infallible {
        loop {
            tokio::time::sleep(WATCH).await;
            if let Err(Error::Stopped) = self.check_running().await {
                self.control.stop.send_replace(true);
            }
        }
    }
}
