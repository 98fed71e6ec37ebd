//! Running jobs on this machine, a few more at once than it has cores.

use std::io;
use std::sync::LazyLock;
use std::time::Duration;

use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::sync::{Mutex, Semaphore};

use crate::zygote::{Zygote, inode};
use crate::{Answered, Error, Job, Packages, Python, slots};

/// A job's wall-clock limit. Only a stuck or overloaded host reaches it, so that is a sandbox fault
/// and never a verdict.
const WALL_CLOCK: Duration = Duration::from_secs(15 * 60);
const MAX_ANSWER_BYTES: u32 = 1 << 30;

/// Limits how many jobs run at once, across all of this process's sandboxes.
static SLOTS: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(slots()));

pub struct Here {
    zygote: Mutex<Zygote>,
    idle_supervisors: Mutex<Vec<Supervisor>>,
}

struct Supervisor {
    stream: UnixStream,
    /// See [`Zygote::mounted`].
    mounted: Option<u64>,
}

impl Here {
    pub async fn start(python: &Python, packages: Option<&Packages>) -> Result<Self, Error> {
        Ok(Self {
            zygote: Mutex::new(Zygote::start(python, packages).await?),
            idle_supervisors: Mutex::default(),
        })
    }

    /// Runs a job. If it uses a package and reports a failure, and the installed packages turn out to
    /// be damaged, they are installed again and the job is repeated.
    pub async fn run(
        &self,
        job: Job<'_>,
        python: &Python,
        packages: Option<&Packages>,
    ) -> Result<Answered, Error> {
        let _slot = SLOTS.acquire().await;
        let (answered, mounted) = self.run_once(job, python, packages).await?;
        let is_damaged = || {
            packages
                .filter(|one| !one.are_projects)
                .is_some_and(|one| mounted != inode(packages) || one.damage().is_some())
        };
        if !(names_a_package(job[1]) && reports_a_failure(&answered[0]) && is_damaged()) {
            return Ok(answered);
        }
        {
            let mut zygote = self.zygote.lock().await;
            Packages::ensure(python).await?;
            if zygote.mounted != inode(packages) {
                *zygote = Zygote::start(python, packages).await?;
                self.idle_supervisors.lock().await.clear();
            }
        }
        Ok(self.run_once(job, python, packages).await?.0)
    }

    /// Returns the job's answer, and the inode of the packages' folder that the job saw.
    async fn run_once(
        &self,
        job: Job<'_>,
        python: &Python,
        packages: Option<&Packages>,
    ) -> Result<(Answered, Option<u64>), Error> {
        let mut idle = self.idle_supervisors.lock().await.pop();
        loop {
            let (is_fresh, Supervisor { mut stream, mounted }) = match idle.take() {
                Some(supervisor) => (false, supervisor),
                None => (true, self.fork(python, packages).await?),
            };
            match tokio::time::timeout(WALL_CLOCK, exchange(&mut stream, job)).await {
                Ok(Ok(answered)) => {
                    self.idle_supervisors.lock().await.push(Supervisor { stream, mounted });
                    return Ok((answered, mounted));
                }
                // An idle supervisor may have exited, from long use or after a fault. Try a new
                // one.
                Ok(Err(_)) if !is_fresh => {}
                Ok(Err(error)) => {
                    return Err(Error::Fault(format!("a job ended without an answer: {error}")));
                }
                Err(_) => return Err(Error::Fault("a job ran past the wall clock".into())),
            }
        }
    }

    async fn fork(
        &self,
        python: &Python,
        packages: Option<&Packages>,
    ) -> Result<Supervisor, Error> {
        let mut zygote = self.zygote.lock().await;
        if let Ok(stream) = zygote.fork().await {
            return Ok(Supervisor { stream, mounted: zygote.mounted });
        }
        tracing::warn!("the sandbox had stopped; starting it again");
        *zygote = Zygote::start(python, packages).await?;
        let stream = zygote.fork().await.map_err(|error| Error::Fault(error.to_string()))?;
        Ok(Supervisor { stream, mounted: zygote.mounted })
    }
}

/// Says whether a request's code could import a pinned package. Looking for damage takes as long as
/// a small check, so it is not done for code that cannot be affected.
fn names_a_package(request: &[u8]) -> bool {
    let request = String::from_utf8_lossy(request);
    Packages::pinned().any(|name| request.contains(name))
}

/// Says whether the answer reports a failed check, or rejects the task's own code.
fn reports_a_failure(answer: &[u8]) -> bool {
    let answer: Value = serde_json::from_slice(answer).unwrap_or_default();
    let mut checks = answer["ok"].as_object().into_iter().flat_map(|lists| lists.values());
    answer["rejected"].is_string()
        || answer["ok"]["cause"].is_string()
        || checks.any(|check| check["cause"].is_string())
}

async fn exchange(stream: &mut UnixStream, job: Job<'_>) -> io::Result<Answered> {
    // Send the job in one write, since each write can wake the supervisor.
    let mut message = Vec::new();
    for part in job {
        message.extend((part.len() as u32).to_le_bytes());
        message.extend(part);
    }
    stream.write_all(&message).await?;
    Ok([read_part(stream).await?, read_part(stream).await?])
}

async fn read_part(stream: &mut UnixStream) -> io::Result<Vec<u8>> {
    let length = stream.read_u32_le().await?;
    if length > MAX_ANSWER_BYTES {
        return Err(io::Error::other("the answer is too large"));
    }
    let mut part = vec![0; length as usize];
    stream.read_exact(&mut part).await?;
    Ok(part)
}
