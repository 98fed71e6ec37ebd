//! Sends jobs to the workers, which grade on other machines.

use std::pin::Pin;
use std::sync::Arc;

use turnproof_domain::{Environment, GraderInfo, PythonEnv, Result};
use turnproof_queue::Queue;
use turnproof_sandbox::{Answered, Job, Python, Remote};

/// Describes this machine, which a worker must match.
pub(crate) async fn environment() -> Result<Environment> {
    Ok(Environment {
        grader: format!("{}-{}", GraderInfo::RULES, &turnproof_sandbox::digest()[..12]),
        python: Python::find().await?.version,
    })
}

struct Route {
    queue: Arc<Queue>,
    env: String,
}

pub(super) async fn route(queue: &Arc<Queue>, env: PythonEnv) -> Result<Box<dyn Remote>> {
    queue.wait_for_a_worker().await?;
    Ok(Box::new(Route { queue: queue.clone(), env: env.to_string() }))
}

impl Remote for Route {
    fn run<'a>(
        &'a self,
        [name, request, attachment]: Job<'a>,
    ) -> Pin<
        Box<
            dyn Future<Output = std::result::Result<Answered, turnproof_sandbox::Error>>
                + Send
                + 'a,
        >,
    > {
        Box::pin(async move {
            let fault = turnproof_sandbox::Error::Fault;
            let parts = self
                .queue
                .submit(&[self.env.as_bytes(), name, request, attachment])
                .await
                .map_err(|error| fault(error.to_string()))?;
            parts.try_into().map_err(|_| fault("a worker's answer cannot be read".into()))
        })
    }
}
