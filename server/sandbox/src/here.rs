//! Running jobs on this machine, as many at once as it has cores.

use std::io;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::sync::{Mutex, Semaphore};

use crate::zygote::Zygote;
use crate::{Answered, Error, Job, Packages, Python, cores};

/// Only a wedged or starved host gets here, so it is a fault and never a verdict.
const WALL_CLOCK: Duration = Duration::from_secs(15 * 60);
const MOST_ANSWER_BYTES: u32 = 1 << 30;
/// They only read code, so a fork that has done one can do the next.
const ANALYSES: [&[u8]; 3] = [b"extract", b"applicable", b"followed"];

pub struct Here {
    zygote: Mutex<Zygote>,
    cores: Semaphore,
    idle_analysts: Mutex<Vec<UnixStream>>,
}

impl Here {
    pub async fn start(python: &Python, packages: Option<&Packages>) -> Result<Self, Error> {
        Ok(Self {
            zygote: Mutex::new(Zygote::start(python, packages).await?),
            cores: Semaphore::new(cores()),
            idle_analysts: Mutex::default(),
        })
    }

    pub async fn run(
        &self,
        job: Job<'_>,
        python: &Python,
        packages: Option<&Packages>,
    ) -> Result<Answered, Error> {
        let (_core, is_analysis) = (self.cores.acquire().await, ANALYSES.contains(&job[0]));
        let mut idle = if is_analysis { self.idle_analysts.lock().await.pop() } else { None };
        loop {
            let (is_fresh, mut stream) = match idle.take() {
                Some(stream) => (false, stream),
                None => (true, self.fork(python, packages).await?),
            };
            match tokio::time::timeout(WALL_CLOCK, exchange(&mut stream, job)).await {
                Ok(Ok(answered)) => {
                    if is_analysis {
                        self.idle_analysts.lock().await.push(stream);
                    }
                    return Ok(answered);
                }
                // An analyst leaves without notice once it is worn.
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
    for part in job {
        stream.write_u32_le(part.len() as u32).await?;
        stream.write_all(part).await?;
    }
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
