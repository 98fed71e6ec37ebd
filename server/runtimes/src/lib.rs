//! Runtimes run a task's tests on a workspace, on this machine or on remote workers.

pub mod command;
mod concurrency;
pub mod python_function;
mod references;
mod runtime;
mod runtime_set;
mod scripted_turns;
pub mod service;
mod worker;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::OnceCell;
use turnproof_domain::{Error, Result, Suite, TaskKind, Workers};
pub use turnproof_queue::Broker;

use command::{Host, ProjectCommand};
pub use concurrency::run_all;
use python_function::PythonRuntimes;
pub use references::ReferenceResult;
use references::Verified;
pub use runtime::{CheckOptions, PreparedTask, Runtime, RuntimeFault, RuntimeIdentity};
pub use runtime_set::RuntimeSet;
use service::Service;
pub use worker::work;

/// This many gradings at once keep a few machines' cores busy.
const REMOTE_WIDTH: usize = 64;

/// All the runtimes of one process. Each is started on first need, so that everything else works on
/// a host without a sandbox.
pub struct Runtimes {
    pub python: Arc<PythonRuntimes>,
    pub host: Host,
    service: OnceCell<Arc<Service>>,
    width: usize,
    verified: Arc<Verified>,
}

impl Runtimes {
    /// Creates the runtimes. With a broker, all model-written code runs on the broker's workers.
    /// No project's tests can see the `hidden` files and folders.
    pub fn new(broker: Option<Broker>, hidden: Vec<PathBuf>) -> Self {
        let width = if broker.is_some() { REMOTE_WIDTH } else { 2 * turnproof_sandbox::slots() };
        Self {
            python: PythonRuntimes::new(broker).into(),
            host: Host::hiding(hidden),
            service: OnceCell::new(),
            width,
            verified: Arc::default(),
        }
    }

    pub async fn get(&self, kind: &TaskKind) -> Result<Arc<dyn Runtime>> {
        Ok(match kind {
            TaskKind::PythonFunction(env) => self.python.get(*env).await?.clone(),
            TaskKind::Service => self.service().await?.clone(),
            // This one starts afresh for each piece of work, since a project's dependencies can change.
            TaskKind::Repository(repository) => {
                let queue = self.python.queue().await?.cloned();
                Arc::new(
                    ProjectCommand::start(
                        repository.clone(),
                        &self.host,
                        queue,
                        self.python.clone(),
                    )
                    .await?,
                )
            }
        })
    }

    /// Returns the runtime for back ends, which only this machine can be.
    pub async fn service(&self) -> Result<&Arc<Service>> {
        if self.python.queue().await?.is_some() {
            return Err(Error::Input("workers cannot grade back ends, and with a broker no model-written code runs on this machine; run this suite without the broker".into()));
        }
        let start = async { Service::start(self.host.hidden.clone()).await.into() };
        Ok(self.service.get_or_init(|| start).await)
    }

    /// Starts the runtimes that these suites need. If no worker is there to grade, this fails
    /// before any money has been spent.
    pub async fn start_for(&self, suites: &[Suite]) -> Result<RuntimeSet> {
        if let Some(queue) = self.python.queue().await? {
            queue.wait_for_a_worker().await?;
        }
        let mut by_kind = HashMap::new();
        for task in suites.iter().flat_map(|suite| &suite.tasks) {
            if !by_kind.contains_key(&task.kind) {
                by_kind.insert(task.kind.clone(), self.get(&task.kind).await?);
            }
        }
        Ok(RuntimeSet { by_kind, width: self.width, verified: self.verified.clone() })
    }

    /// Returns how many gradings to run at once: enough that no core waits for the database.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Lists the workers. Returns nothing where grading stays on this machine.
    pub async fn workers(&self) -> Result<Option<Workers>> {
        match self.python.queue().await? {
            Some(queue) => Ok(Some(queue.workers().await?)),
            None => Ok(None),
        }
    }
}
