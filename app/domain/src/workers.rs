//! The machines that grade for a server.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::word_enum;

/// What must be the same on two machines for their verdicts to be.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Environment {
    /// Its rules, its harness and its pinned packages.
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
        /// Its environment is not the server's, so it gets no job.
        Refused,
        /// It has stopped reporting.
        Lost,
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Worker {
    pub name: String,
    pub state: WorkerState,
    pub environment: Environment,
    /// How many jobs it can run at once, and how many it is running.
    pub slots: u32,
    pub busy: u32,
    pub finished: u64,
    #[schema(value_type = String, format = DateTime)]
    pub seen_at: Timestamp,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Workers {
    /// The server's.
    pub environment: Environment,
    /// The jobs that are waiting or running.
    pub queued: u64,
    /// Those that have been heard from within the hour.
    pub workers: Vec<Worker>,
}

impl Workers {
    pub fn ready(&self) -> impl Iterator<Item = &Worker> {
        self.workers.iter().filter(|worker| worker.state == WorkerState::Ready)
    }
}
