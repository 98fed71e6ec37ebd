//! One sandbox for each set of packages that a Python function may import.

use std::sync::Arc;

use tokio::sync::OnceCell;
use turnproof_domain::{Error, PythonEnv, Result};
use turnproof_queue::{Broker, Queue};
use turnproof_sandbox::{Packages, Python, Sandbox};

use super::{PythonFunction, remote};

pub struct PythonRuntimes {
    by_env: [OnceCell<Arc<PythonFunction>>; 3],
    /// The broker that sends jobs to workers, or `None` if they run on this machine.
    broker: Option<Broker>,
    queue: OnceCell<Arc<Queue>>,
}

impl PythonRuntimes {
    pub(crate) fn new(broker: Option<Broker>) -> Self {
        Self { by_env: Default::default(), broker, queue: OnceCell::new() }
    }

    pub async fn get(&self, env: PythonEnv) -> Result<&Arc<PythonFunction>> {
        self.by_env[env as usize].get_or_try_init(|| self.start(env)).await
    }

    /// Returns the job queue, or `None` if grading stays on this machine.
    pub(crate) async fn queue(&self) -> Result<Option<&Arc<Queue>>> {
        let Some(broker) = &self.broker else { return Ok(None) };
        let open = async || {
            Ok::<_, Error>(Arc::new(Queue::open(broker, remote::environment().await?).await?))
        };
        self.queue.get_or_try_init(open).await.map(Some)
    }

    async fn start(&self, env: PythonEnv) -> Result<Arc<PythonFunction>> {
        let python = Python::find().await?;
        let queue = self.queue().await?;
        let (packages, missing_packages) = match env {
            PythonEnv::Bare => (None, None),
            PythonEnv::Projects => (Some(Packages::of_projects(&python)?), None),
            PythonEnv::Packages => match Packages::ensure(&python).await {
                Ok(installed) => (Some(installed), None),
                Err(error) => {
                    tracing::warn!(
                        "{error}. Replies and tests that need them will be left ungraded; the \
                         built-in suites need none"
                    );
                    (None, Some(error.to_string()))
                }
            },
        };
        let sandbox = match queue {
            Some(queue) => Sandbox::elsewhere(python, packages, remote::route(queue, env).await?),
            None => Sandbox::start(python, packages).await?,
        };
        Ok(Arc::new(PythonFunction::new(sandbox, missing_packages)))
    }
}
