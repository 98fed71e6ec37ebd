//! Runs and analyses model-written Python in isolation.
//!
//! bubblewrap holds one warm Python with no network and a read-only view of the system. It forks a
//! supervisor for each job, and the supervisor forks a jail for the foreign code: its own
//! namespaces, a fresh `/tmp`, resource limits and a system-call filter. `docs/architecture.md`
//! has the reasons.

mod bubblewrap;
mod enclosure;
mod error;
mod jobs;
mod packages;
mod projects;
mod python;
mod seccomp;
mod zygote;

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::sync::{Mutex, Semaphore};

pub use enclosure::{Enclosure, find_program};
pub use error::Error;
pub use jobs::{
    Examination, Extraction, ExtractionStatus, FailedCase, IoSpec, KeywordSpec, Program,
    ProjectSpec,
};
pub use packages::{Packages, cache_dir};
pub use projects::Project;
pub use python::Python;
use zygote::Zygote;

/// Only a wedged or starved host gets here, so it is a fault and never a verdict.
const WALL_CLOCK: Duration = Duration::from_secs(15 * 60);
const MOST_ANSWER_BYTES: u32 = 1 << 30;

/// A handle on the warm Python. Clones share it, and it ends with the last of them.
#[derive(Clone)]
pub struct Sandbox(Arc<Shared>);

struct Shared {
    python: Python,
    packages: Option<Packages>,
    zygote: Mutex<Zygote>,
    cores: Semaphore,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Answer<T> {
    Ok(T),
    Rejected(String),
    Fault(String),
}

impl Sandbox {
    /// Starts the sandbox and proves that it can isolate a process. There is no weaker fallback.
    pub async fn start(python: Python, packages: Option<Packages>) -> Result<Self, Error> {
        let zygote = Mutex::new(Zygote::start(&python, packages.as_ref()).await?);
        let cores = Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from));
        let sandbox = Self(Arc::new(Shared { python, packages, zygote, cores }));
        sandbox.probe().await.map_err(|error| Error::NoIsolation(error.to_string()))?;
        Ok(sandbox)
    }

    pub fn python(&self) -> &Python {
        &self.0.python
    }

    pub fn packages(&self) -> Option<&Packages> {
        self.0.packages.as_ref()
    }

    /// Runs one job. Dropping the future hangs up on it, which ends it.
    async fn job<T: DeserializeOwned>(
        &self,
        name: &str,
        request: serde_json::Value,
        attachment: &[u8],
    ) -> Result<(T, Vec<u8>), Error> {
        let _core = self.0.cores.acquire().await;
        let mut stream = self.connect().await?;
        let exchange = async {
            for part in [name.as_bytes(), request.to_string().as_bytes(), attachment] {
                stream.write_u32_le(part.len() as u32).await?;
                stream.write_all(part).await?;
            }
            std::io::Result::Ok((read_part(&mut stream).await?, read_part(&mut stream).await?))
        };
        let (answer, attachment) = tokio::time::timeout(WALL_CLOCK, exchange)
            .await
            .map_err(|_| Error::Fault("a job ran past the wall clock".into()))?
            .map_err(|error| Error::Fault(format!("a job ended without an answer: {error}")))?;
        match serde_json::from_slice(&answer).map_err(|error| Error::Fault(error.to_string()))? {
            Answer::Ok(value) => Ok((value, attachment)),
            Answer::Rejected(why) => Err(Error::Rejected(why)),
            Answer::Fault(why) => Err(Error::Fault(why)),
        }
    }

    async fn connect(&self) -> Result<UnixStream, Error> {
        let mut zygote = self.0.zygote.lock().await;
        if let Ok(stream) = zygote.fork().await {
            return Ok(stream);
        }
        tracing::warn!("the sandbox had stopped; starting it again");
        *zygote = Zygote::start(&self.0.python, self.0.packages.as_ref()).await?;
        zygote.fork().await.map_err(|error| Error::Fault(error.to_string()))
    }
}

async fn read_part(stream: &mut UnixStream) -> std::io::Result<Vec<u8>> {
    let length = stream.read_u32_le().await?;
    if length > MOST_ANSWER_BYTES {
        return Err(std::io::Error::other("the answer is too large"));
    }
    let mut part = vec![0; length as usize];
    stream.read_exact(&mut part).await?;
    Ok(part)
}
