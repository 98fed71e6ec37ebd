//! Runs a bounded number of jobs at once, to keep every core busy.

use futures_util::StreamExt;
use turnproof_domain::OnProgress;

/// Runs the jobs, `width` at a time, and returns their results in order.
pub async fn run_all<T>(
    jobs: Vec<impl Future<Output = T>>,
    width: usize,
    on_progress: OnProgress<'_>,
) -> Vec<T> {
    let total = jobs.len();
    let mut waiting = jobs.into_iter().enumerate();
    let mut running = futures_util::stream::FuturesUnordered::new();
    let mut done = Vec::new();
    loop {
        on_progress(done.len(), total);
        while running.len() < width {
            let Some((position, job)) = waiting.next() else { break };
            running.push(async move { (position, job.await) });
        }
        let Some(result) = running.next().await else { break };
        done.push(result);
    }
    done.sort_by_key(|(position, _)| *position);
    done.into_iter().map(|(_, result)| result).collect()
}
