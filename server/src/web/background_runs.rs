//! The runs that this server drives in the background.

use std::sync::Arc;

use tokio::sync::Mutex;
use tokio::task::JoinHandle;
use turnproof_domain::{Result, Run, RunId};
use turnproof_engine::{Actor, Engine, NewBudget, RunDriver};

type Driving = (RunId, JoinHandle<()>);

#[derive(Clone)]
pub struct BackgroundRuns {
    engine: Engine,
    driving: Arc<Mutex<Vec<Driving>>>,
}

impl BackgroundRuns {
    pub fn new(engine: Engine) -> Self {
        Self { engine: engine.acting_as(Actor::Server), driving: Arc::default() }
    }

    /// Drives a run in a background task, and marks it to be resumed if the server restarts.
    pub async fn drive(&self, driver: RunDriver) -> Result<Run> {
        let run = driver.run().clone();
        self.engine.runs().keep_going(&run.id).await?;
        let mut driving = self.driving.lock().await;
        driving.retain(|(_, task)| !task.is_finished());
        let id = run.id.clone();
        let task = tokio::spawn(async move {
            if let Err(error) = driver.drive().await {
                tracing::error!("run {id} stopped: {error}");
            }
        });
        driving.push((run.id.clone(), task));
        Ok(run)
    }

    /// Goes on with the runs that a server was driving when it stopped. One that a user paused, or
    /// ran from a terminal, must never start spending again by itself.
    pub async fn resume_interrupted(&self) -> Result<()> {
        for id in self.engine.runs().to_keep_going().await? {
            match async { self.drive(self.engine.runs().resume(&id, NewBudget::Keep).await?).await }
                .await
            {
                Ok(run) => tracing::info!("going on with run {id} of {}", run.model),
                Err(error) => tracing::warn!("not going on with run {id}: {error}"),
            }
        }
        Ok(())
    }

    /// Pauses every run that this server drives, and waits for the replies in flight.
    pub async fn shut_down(&self) {
        let driving = std::mem::take(&mut *self.driving.lock().await);
        let driving: Vec<_> = driving.into_iter().filter(|(_, task)| !task.is_finished()).collect();
        for (id, _) in &driving {
            tracing::info!("waiting for the replies to run {id}; interrupt again to drop them");
            if let Err(error) = self.engine.runs().interrupt(id, "the server was stopped").await {
                tracing::error!("run {id} could not be paused: {error}");
            }
        }
        futures_util::future::join_all(driving.into_iter().map(|(_, task)| task)).await;
    }
}
