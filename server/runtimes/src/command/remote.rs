//! Running a project's tests on workers. A worker finds its own toolchain, and takes a job only if
//! that is the one that the suite was made with.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use moka::sync::Cache;
use serde::{Deserialize, Serialize};
use turnproof_domain::{Digest, Repository, SnapshotFile};
use turnproof_queue::Queue;
use turnproof_sandbox::command::CommandExit;

use super::{Changes, Discovery, Host, TestRunner, Trust};
use crate::RuntimeFault;

/// The first part of each job. The second is a [`Request`]. Any others are the repository and its files.
pub const JOB_NAME: &[u8] = b"repository";
/// How long a job is offered again, before and after any worker is known to match.
const OFFERED_FOR: [Duration; 2] = [Duration::from_secs(15), Duration::from_secs(900)];
const PAUSE: Duration = Duration::from_millis(200);

#[derive(Serialize, Deserialize)]
struct Request {
    /// The digest of the repository together with its toolchain's identity.
    key: Digest,
    changes: Changes,
    seconds: f64,
}

#[derive(Serialize, Deserialize)]
enum Response {
    Ran(CommandExit),
    NeedsRepository,
    /// The worker's toolchain is another, as this describes.
    Declined(String),
    Fault(String),
}

pub struct Sender {
    queue: Arc<Queue>,
    has_a_match: AtomicBool,
}

impl Sender {
    pub fn new(queue: Arc<Queue>) -> Self {
        Self { queue, has_a_match: false.into() }
    }

    pub async fn run(
        &self,
        repository: &Repository,
        changes: &Changes,
        seconds: f64,
    ) -> Result<CommandExit, RuntimeFault> {
        let unavailable = |why: &dyn std::fmt::Display| RuntimeFault::Unavailable(why.to_string());
        let identity = &repository.toolchain.identity;
        let request = Request {
            key: Digest::of_json(&(&repository.digest, identity)),
            changes: changes.clone(),
            seconds,
        };
        let request = serde_json::to_vec(&request).map_err(|error| unavailable(&error))?;
        let mut about = None;
        let started = Instant::now();
        loop {
            let contents = repository.snapshot.0.values().map(|file| &file.content[..]);
            let whole = about
                .as_deref()
                .into_iter()
                .flat_map(|about: &[u8]| [about].into_iter().chain(contents.clone()));
            let job: Vec<&[u8]> = [JOB_NAME, &request].into_iter().chain(whole).collect();
            let parts = self.queue.submit(&job).await.map_err(|error| unavailable(&error))?;
            let response = serde_json::from_slice(parts.first().map_or(&[], Vec::as_slice));
            about = match response.map_err(|error| unavailable(&error))? {
                Response::Ran(exit) => {
                    self.has_a_match.store(true, Ordering::Relaxed);
                    return Ok(exit);
                }
                Response::Fault(why) => return Err(unavailable(&format!("on a worker, {why}"))),
                Response::NeedsRepository => {
                    let kinds: Vec<_> = repository
                        .snapshot
                        .0
                        .iter()
                        .map(|(path, file)| (path, file.kind))
                        .collect();
                    Some(
                        serde_json::to_vec(&(repository, kinds))
                            .map_err(|error| unavailable(&error))?,
                    )
                }
                Response::Declined(theirs) => {
                    if started.elapsed()
                        > OFFERED_FOR[usize::from(self.has_a_match.load(Ordering::Relaxed))]
                    {
                        return Err(unavailable(&format!(
                            "no worker has this suite's toolchain ({identity}); the last one asked has: {theirs}"
                        )));
                    }
                    tokio::time::sleep(PAUSE).await;
                    None
                }
            };
        }
    }
}

/// A repository that a worker can run, or else a description of what the worker has instead.
type Prepared = Arc<Result<(Repository, TestRunner), String>>;

pub struct Worker {
    host: Host,
    /// These are looked at afresh now and then, in case the missing tools have been installed.
    repositories: Cache<Digest, Prepared>,
}

impl Worker {
    pub fn new() -> Self {
        let repositories =
            Cache::builder().max_capacity(8).time_to_live(Duration::from_secs(600)).build();
        Self { host: Host::hiding(Vec::new()), repositories }
    }

    /// Takes the parts of a job that follow its name.
    pub async fn answer(&self, parts: &[Vec<u8>]) -> Vec<u8> {
        let response = self.respond(parts).await.unwrap_or_else(Response::Fault);
        serde_json::to_vec(&response).unwrap_or_default()
    }

    async fn respond(&self, parts: &[Vec<u8>]) -> Result<Response, String> {
        let [request, whole @ ..] = parts else { return Err("a job is empty".into()) };
        let Request { key, changes, seconds } =
            serde_json::from_slice(request).map_err(|error| error.to_string())?;
        let prepared = match (self.repositories.get(&key), whole) {
            (Some(known), _) => known,
            (None, []) => return Ok(Response::NeedsRepository),
            (None, [about, contents @ ..]) => {
                let prepared = Arc::new(self.prepare(about, contents).await);
                self.repositories.get_with(key, || prepared)
            }
        };
        let (repository, runner) = match &*prepared {
            Ok(ready) => ready,
            Err(own) => return Ok(Response::Declined(own.clone())),
        };
        let exit = runner.run(repository, &repository.tests.command, &changes, seconds).await;
        // The unchanged project cannot run where a dependency that no identity shows is missing.
        Ok(exit.map_or_else(|fault| Response::Declined(fault.to_string()), Response::Ran))
    }

    /// A job never chooses the folders that a worker mounts, but for installed packages in the project.
    async fn prepare(
        &self,
        about: &[u8],
        contents: &[Vec<u8>],
    ) -> Result<(Repository, TestRunner), String> {
        let (mut repository, kinds): (Repository, Vec<(String, _)>) =
            serde_json::from_slice(about).map_err(|error| error.to_string())?;
        let file = |((path, kind), content): ((String, _), &Vec<u8>)| {
            (path, SnapshotFile { kind, content: content.clone() })
        };
        repository.snapshot.0 = kinds.into_iter().zip(contents).map(file).collect();
        let theirs = std::mem::take(&mut repository.toolchain);
        let discovery = Discovery {
            repository: &repository,
            folder: &theirs.root,
            links: &[],
            trust: Trust::Folder,
            hidden: &self.host.hidden,
        };
        repository.toolchain = discovery.toolchain().map_err(|error| error.to_string())?;
        let runner =
            TestRunner::start(&repository, &self.host).await.map_err(|fault| fault.to_string())?;
        if runner.identity == theirs.identity {
            Ok((repository, runner))
        } else {
            Err(runner.identity)
        }
    }
}
