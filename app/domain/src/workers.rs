//! The machines that grade for a server.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::word_enum;

/// What two machines must have in common to give the same verdicts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Environment {
    /// Identifies the grader's rules, harness and pinned packages.
    pub grader: String,
    pub python: String,
}

impl Environment {
    pub fn in_words(&self) -> String {
        format!("Python {} and grader version {}", self.python, self.grader)
    }
}

word_enum! {
    "kebab-case",
    pub enum WorkerState {
        Ready,
        /// The worker's environment differs from the server's, so it gets no jobs.
        Refused,
        /// The worker has stopped reporting.
        Lost,
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Worker {
    pub name: String,
    pub state: WorkerState,
    pub environment: Environment,
    /// How many jobs the worker can run at once. `busy` is how many it is running.
    pub slots: u32,
    pub busy: u32,
    pub finished: u64,
    #[schema(value_type = String, format = DateTime)]
    pub seen_at: Timestamp,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Workers {
    /// The server's own environment, which a worker's must match.
    pub environment: Environment,
    /// The jobs that are waiting or running.
    pub queued: u64,
    /// The workers that have reported within the last hour.
    pub workers: Vec<Worker>,
}

impl Workers {
    pub fn ready(&self) -> impl Iterator<Item = &Worker> {
        self.workers.iter().filter(|worker| worker.state == WorkerState::Ready)
    }
}
