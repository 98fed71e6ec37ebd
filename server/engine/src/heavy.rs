//! Work that keeps a core busy, such as ranking hundreds of runs.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use turnproof_domain::{Error, Result, Run, Summary};

use crate::Engine;

/// A long job gives up its slot after this time, and queues for it again.
const TIME_SLICE: Duration = Duration::from_millis(10);

/// Heavy work gets all the cores but one, which stays free for the pages that need none of it.
pub(crate) fn slots() -> Arc<Semaphore> {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    Arc::new(Semaphore::new((cores - 1).max(1)))
}

/// Runs a calculation off the threads that answer requests.
pub(crate) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| Error::io("a calculation", error.into()))
}

impl Engine {
    /// Runs one short step of heavy work off the request threads. Slots are given in order of asking.
    pub(crate) async fn heavy<T: Send + 'static>(
        &self,
        step: impl AsyncFnOnce(Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let slot = self.heavy_slots.clone().acquire_owned().await;
        let engine = self.clone();
        off_thread(move || {
            let _slot = slot;
            Handle::current().block_on(step(engine))
        })
        .await?
    }

    /// Summarises each run up to turn `k`, or whole. It takes turns with other readers' work.
    pub(crate) async fn summaries(
        &self,
        runs: Vec<Run>,
        k: Option<u32>,
    ) -> Result<Vec<(Run, Summary)>> {
        let (mut waiting, mut done) = (VecDeque::from(runs), Vec::new());
        while !waiting.is_empty() {
            let slice = async move |engine: Self| {
                let began = Instant::now();
                while let Some(run) = waiting.pop_front() {
                    let summary =
                        engine.store.summary_at(&run, k.unwrap_or(run.manifest.turns)).await?;
                    done.push((run, summary));
                    if began.elapsed() > TIME_SLICE {
                        break;
                    }
                }
                Ok((waiting, done))
            };
            (waiting, done) = self.heavy(slice).await?;
        }
        Ok(done)
    }
}
