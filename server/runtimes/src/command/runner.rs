//! Runs a project's tests on this machine, each time from the same warm start.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::{Mutex, Semaphore};
use turnproof_domain::{Digest, FileKind, Repository, SnapshotFile};
use turnproof_sandbox::cache_dir;
use turnproof_sandbox::command::{
    BUILD_CACHE, CommandExit, CommandJob, CommandSandbox, FileWrite, Layer, Limits, PROJECT,
    REPORTS,
};

use super::{Changes, TestRun};
use crate::RuntimeFault;

/// The first run compiles everything, and so has this long.
const WARM_UP_SECONDS: f64 = 1800.0;
const PROBE_SECONDS: f64 = 120.0;
/// Version managers read small files at the top of a project, such as `.python-version`.
const MAX_PROBED_FILE_BYTES: usize = 64 << 10;
/// The files in `node_modules` in which package managers list what they installed.
const INSTALLED_LISTS: [&str; 3] = [".package-lock.json", ".pnpm/lock.yaml", ".yarn-integrity"];

/// What all the repositories of one process share.
#[derive(Clone)]
pub struct Host {
    /// The files and folders that no test may see, such as the data folder and key files.
    pub hidden: Vec<PathBuf>,
    cores: Arc<Semaphore>,
    pub core_count: usize,
}

impl Host {
    pub fn hiding(mut hidden: Vec<PathBuf>) -> Self {
        hidden.push(cache_dir());
        let core_count = std::thread::available_parallelism().map_or(1, usize::from);
        Self { hidden, cores: Semaphore::new(core_count).into(), core_count }
    }
}

pub struct TestRunner {
    /// The versions of the tools, and a digest of the installed dependencies.
    pub identity: String,
    sandbox: CommandSandbox,
    cores: Arc<Semaphore>,
    /// The folder with the snapshot and the warm caches. It is made on first need.
    layer: PathBuf,
    building: Mutex<()>,
}

fn caches_of(repository: &Repository) -> PathBuf {
    cache_dir().join("repositories").join(repository.snapshot.digest().short())
}

/// Removes the copies of a project that were kept to start its tests warm.
pub fn forget_caches(repository: &Repository) {
    drop(fs::remove_dir_all(caches_of(repository)));
}

fn snapshot_file<'a>((path, file): (&'a String, &'a SnapshotFile)) -> FileWrite<'a> {
    FileWrite { path, kind: Some(file.kind), content: &file.content }
}

/// Fills in the placeholders that a test command shares with the gate's.
fn filled(repository: &Repository, command: &[String]) -> Vec<String> {
    let root = repository.toolchain.root.to_string_lossy();
    let report = format!("{REPORTS}/report.xml");
    command.iter().map(|word| word.replace("{junit}", &report).replace("{root}", &root)).collect()
}

impl TestRunner {
    /// Asks the tools for their versions, inside the sandbox.
    pub async fn start(repository: &Repository, host: &Host) -> Result<Self, RuntimeFault> {
        let toolchain = &repository.toolchain;
        let sandbox = CommandSandbox::new(toolchain, &host.hidden).await?;
        let mut versions = Vec::new();
        let mut dependencies = Vec::new();
        for command in &toolchain.probes {
            let top = repository.snapshot.0.iter().filter(|(path, file)| {
                !path.contains('/') && file.content.len() <= MAX_PROBED_FILE_BYTES
            });
            let files = top.map(snapshot_file).collect();
            let job = CommandJob {
                command,
                layer: Layer::Empty,
                files,
                reports: &[],
                limits: Limits::lasting(PROBE_SECONDS),
            };
            let exit = sandbox.run(job).await?;
            let mut lines = exit.output.trim().lines();
            if exit.code != Some(0) {
                let why = lines.last().unwrap_or("it said nothing");
                return Err(RuntimeFault::Rejected(format!(
                    "{} does not start in the sandbox ({why}); name any other folder that it needs with --link",
                    command[0]
                )));
            }
            versions.extend(lines.next().map(str::to_owned));
            dependencies.extend(lines.map(Digest::of));
        }
        for (path, source) in &toolchain.links {
            let lists = INSTALLED_LISTS.iter().filter_map(|name| fs::read(source.join(name)).ok());
            dependencies.extend(lists.map(Digest::of).chain([Digest::of(path)]));
        }
        versions.push(format!("dependencies {}", Digest::of_json(&dependencies).short()));
        let identity = versions.join(", ");
        let key = Digest::of_json(&(
            &identity,
            &repository.tests.command,
            &toolchain.root,
            &toolchain.env,
        ));
        let layer = caches_of(repository).join(key.short());
        Ok(Self { identity, sandbox, cores: host.cores.clone(), layer, building: Mutex::default() })
    }

    /// Runs the tests from cold unless that has been done, and keeps the caches that they built.
    /// Returns that run if it named no test, and then nothing is kept.
    pub async fn warm_up(&self, repository: &Repository) -> Result<Option<TestRun>, RuntimeFault> {
        let _building = self.building.lock().await;
        if self.layer.exists() {
            return Ok(None);
        }
        let unusable = |error: io::Error| {
            RuntimeFault::Unavailable(format!(
                "the cache folder {} could not be used: {error}",
                cache_dir().display()
            ))
        };
        let parent = caches_of(repository);
        fs::create_dir_all(cache_dir()).map_err(unusable)?;
        DirBuilder::new().recursive(true).mode(0o700).create(&parent).map_err(unusable)?;
        let folder = tempfile::tempdir_in(&parent).map_err(unusable)?;
        let maven = repository.snapshot.0.keys().filter_map(|path| path.strip_suffix("pom.xml"));
        let keep: Vec<_> = maven
            .map(|module| format!("{PROJECT}/{module}target"))
            .chain([BUILD_CACHE.into(), format!("{PROJECT}/Cargo.lock")])
            .collect();
        let job = CommandJob {
            command: &filled(repository, &repository.tests.command),
            layer: Layer::Build { folder: folder.path(), keep: &keep },
            files: repository.snapshot.0.iter().map(snapshot_file).collect(),
            reports: &repository.tests.reports,
            limits: Limits::lasting(WARM_UP_SECONDS),
        };
        let run = TestRun::of(repository, self.sandbox.run(job).await?);
        if run.report.has_no_tests() {
            return Ok(Some(run));
        }
        // Another process may have made the same layer meanwhile.
        match fs::rename(folder.path(), &self.layer) {
            Err(error) if !self.layer.exists() => Err(unusable(error)),
            _ => Ok(None),
        }
    }

    pub async fn run(
        &self,
        repository: &Repository,
        command: &[String],
        changes: &Changes,
        seconds: f64,
    ) -> Result<CommandExit, RuntimeFault> {
        if let Some(cold) = self.warm_up(repository).await? {
            return Err(RuntimeFault::Unavailable(format!(
                "the project's tests do not run here{}",
                cold.ending()
            )));
        }
        let files = changes.0.iter().map(|(path, text)| {
            let kind = repository
                .snapshot
                .0
                .get(path)
                .map(|file| file.kind)
                .filter(|kind| *kind != FileKind::Link);
            FileWrite {
                path,
                kind: text.as_ref().map(|_| kind.unwrap_or(FileKind::Plain)),
                content: text.as_deref().unwrap_or_default().as_bytes(),
            }
        });
        let job = CommandJob {
            command: &filled(repository, command),
            layer: Layer::From(&self.layer),
            files: files.collect(),
            reports: &repository.tests.reports,
            limits: Limits::lasting(seconds),
        };
        let _core = self.cores.acquire().await;
        Ok(self.sandbox.run(job).await?)
    }
}
