//! Runs and analyses model-written Python in isolation.
//!
//! bubblewrap holds one warm Python with no network and a read-only view of the system. It forks a
//! supervisor for each slot, and each supervisor has a new jail made for each foreign program: its
//! own namespaces, a fresh `/tmp`, resource limits and a system-call filter. `docs/architecture.md`
//! has the reasons.

mod agent_sandbox;
mod bubblewrap;
pub mod command;
mod error;
mod here;
mod integrity;
mod jobs;
mod packages;
mod projects;
mod python;
mod seccomp;
pub mod service;
mod zygote;

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

pub use agent_sandbox::AgentSandbox;
pub use error::Error;
use here::Here;
pub use jobs::{
    Examination, Extraction, ExtractionStatus, FailedCase, IoSpec, KeywordSpec, Prepared, Program,
    ProjectSpec,
};
pub use packages::{Packages, Pip, cache_dir, make_readable, run_quietly};
pub use projects::Project;
pub use python::Python;

static JOBS: AtomicU64 = AtomicU64::new(0);
static FAULTS: AtomicU64 = AtomicU64::new(0);

/// A job's name, its request and its attachment.
pub type Job<'a> = [&'a [u8]; 3];
/// A job's answer and that answer's attachment.
pub type Answered = [Vec<u8>; 2];

/// Runs jobs in a sandbox on another machine.
pub trait Remote: Send + Sync {
    fn run<'a>(
        &'a self,
        job: Job<'a>,
    ) -> Pin<Box<dyn Future<Output = Result<Answered, Error>> + Send + 'a>>;
}

/// A handle on the sandbox's long-lived Python. Clones share it, and it ends with the last clone.
#[derive(Clone)]
pub struct Sandbox(Arc<Shared>);

struct Shared {
    python: Python,
    packages: Option<Packages>,
    place: Place,
}

enum Place {
    Here(Here),
    Elsewhere(Box<dyn Remote>),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum JobResult<T> {
    Ok(T),
    Rejected(String),
    Fault(String),
}

/// Returns how many jobs run at once. With only one per core, a core would idle between jobs.
pub fn slots() -> usize {
    (3 * std::thread::available_parallelism().map_or(1, usize::from)).div_ceil(2)
}

/// Returns how many jobs this process has run, and how many of those ended in a sandbox fault.
pub fn job_counts() -> (u64, u64) {
    (JOBS.load(Ordering::Relaxed), FAULTS.load(Ordering::Relaxed))
}

/// Returns the digest of all that this build puts into a sandbox: the harness, the isolation rules
/// and the pinned packages and projects.
pub fn digest() -> String {
    let parts = serde_json::json!([
        zygote::sources(),
        command::sources(),
        include_str!("../python/boot.py"),
        include_str!("bubblewrap.rs"),
        include_str!("seccomp.rs"),
        packages::REQUIREMENTS,
        include_str!("../projects.toml")
    ]);
    hex::encode(Sha256::digest(parts.to_string()))
}

impl Sandbox {
    /// Starts the sandbox and proves that it can isolate a process. There is no weaker fallback.
    pub async fn start(python: Python, packages: Option<Packages>) -> Result<Self, Error> {
        let place = Place::Here(Here::start(&python, packages.as_ref()).await?);
        let sandbox = Self(Arc::new(Shared { python, packages, place }));
        sandbox.probe().await.map_err(|error| Error::NoIsolation(error.to_string()))?;
        Ok(sandbox)
    }

    /// Returns a sandbox whose jobs run on another machine with the same Python and packages.
    pub fn elsewhere(python: Python, packages: Option<Packages>, remote: Box<dyn Remote>) -> Self {
        Self(Arc::new(Shared { python, packages, place: Place::Elsewhere(remote) }))
    }

    pub fn python(&self) -> &Python {
        &self.0.python
    }

    pub fn packages(&self) -> Option<&Packages> {
        self.0.packages.as_ref()
    }

    async fn job<T: DeserializeOwned>(
        &self,
        name: &str,
        request: serde_json::Value,
        attachment: &[u8],
    ) -> Result<(T, Vec<u8>), Error> {
        let answered =
            self.run([name.as_bytes(), request.to_string().as_bytes(), attachment]).await;
        let result = answered.and_then(|[answer, attachment]| {
            match serde_json::from_slice(&answer)
                .map_err(|error| Error::Fault(error.to_string()))?
            {
                JobResult::Ok(value) => Ok((value, attachment)),
                JobResult::Rejected(why) => Err(Error::Rejected(why)),
                JobResult::Fault(why) => Err(Error::Fault(why)),
            }
        });
        JOBS.fetch_add(1, Ordering::Relaxed);
        FAULTS.fetch_add(matches!(result, Err(Error::Fault(_))).into(), Ordering::Relaxed);
        result
    }

    /// Runs one job. Dropping the future cancels a local job, but not a remote one.
    pub async fn run(&self, job: Job<'_>) -> Result<Answered, Error> {
        match &self.0.place {
            Place::Here(here) => here.run(job, &self.0.python, self.0.packages.as_ref()).await,
            Place::Elsewhere(remote) => remote.run(job).await,
        }
    }
}
