//! A work queue on NATS JetStream. A job and its answer are each a list of byte strings.
//!
//! A worker acknowledges a job only after the broker has stored its answer, so a job is done at
//! least once. The side that asked takes the first answer and drops any other. Each environment
//! has a subject of its own, so a worker with another environment could not get a job even if it
//! asked.

mod broker;
mod message;
mod registry;
mod sender;
mod worker;

pub use broker::Broker;
pub use sender::Queue;
pub use worker::work;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("NATS could not be reached: {0}. Check --nats, and its credentials and certificates")]
    Unreachable(String),
    #[error("NATS failed: {0}. It must run with JetStream")]
    Failed(#[from] async_nats::Error),
    #[error(
        "no worker with {0} has answered; start one with `turnproof worker --nats URL`, and see \
         the Workers page"
    )]
    NoWorker(String),
    #[error(
        "this worker is refused: it has {ours}, and the server has {theirs}. Install the same \
         Turnproof, and name the same Python in TURNPROOF_PYTHON"
    )]
    Refused { ours: String, theirs: String },
}

/// A result with any of the NATS client's many errors, for use within the crate.
type NatsResult<T> = Result<T, async_nats::Error>;

fn new_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

/// Logs a failure and waits before the next try. The client reconnects by itself.
async fn log_and_back_off(error: impl std::fmt::Display) {
    tracing::warn!("NATS: {error}; trying again");
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
}

impl From<Error> for turnproof_domain::Error {
    fn from(error: Error) -> Self {
        Self::Remote(error.to_string())
    }
}
