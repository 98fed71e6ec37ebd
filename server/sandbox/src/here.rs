//! Running jobs on this machine, a few more at once than it has cores.

use std::io;
use std::sync::LazyLock;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::sync::{Mutex, Semaphore};

use crate::zygote::Zygote;
use crate::{Answered, Error, Job, Packages, Python, slots};

/// Only a wedged or starved host gets here, so it is a fault and never a verdict.
const WALL_CLOCK: Duration = Duration::from_secs(15 * 60);
const MOST_ANSWER_BYTES: u32 = 1 << 30;

/// For all of this process's sandboxes.
static SLOTS: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(slots()));

pub struct Here {
    zygote: Mutex<Zygote>,
    idle_supervisors: Mutex<Vec<UnixStream>>,
}

impl Here {
    pub async fn start(python: &Python, packages: Option<&Packages>) -> Result<Self, Error> {
        Ok(Self {
            zygote: Mutex::new(Zygote::start(python, packages).await?),
            idle_supervisors: Mutex::default(),
        })
    }

    pub async fn run(
        &self,
        job: Job<'_>,
        python: &Python,
        packages: Option<&Packages>,
    ) -> Result<Answered, Error> {
        let _slot = SLOTS.acquire().await;
        let mut idle = self.idle_supervisors.lock().await.pop();
        loop {
            let (is_fresh, mut stream) = match idle.take() {
                Some(stream) => (false, stream),
                None => (true, self.fork(python, packages).await?),
            };
            match tokio::time::timeout(WALL_CLOCK, exchange(&mut stream, job)).await {
                Ok(Ok(answered)) => {
                    self.idle_supervisors.lock().await.push(stream);
                    return Ok(answered);
                }
                // A supervisor leaves without notice once it is worn, or after a fault.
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
    ) -> Result<UnixStream, Error> {
        let mut zygote = self.zygote.lock().await;
        if let Ok(stream) = zygote.fork().await {
            return Ok(stream);
        }
        tracing::warn!("the sandbox had stopped; starting it again");
        *zygote = Zygote::start(python, packages).await?;
        zygote.fork().await.map_err(|error| Error::Fault(error.to_string()))
    }
}

async fn exchange(stream: &mut UnixStream, job: Job<'_>) -> io::Result<Answered> {
    // In one write, since each can wake the supervisor.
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
    if length > MOST_ANSWER_BYTES {
        return Err(io::Error::other("the answer is too large"));
    }
    let mut part = vec![0; length as usize];
    stream.read_exact(&mut part).await?;
    Ok(part)
}
