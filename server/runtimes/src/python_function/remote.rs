//! Grading on other machines: both the side that sends jobs and the worker that runs them.

use crate::command::{JOB_NAME, Worker};
use std::pin::Pin;
use std::sync::Arc;

use turnproof_domain::{Environment, Error, GraderInfo, PythonEnv, Result};
use turnproof_queue::{Broker, Queue};
use turnproof_sandbox::{Answered, Job, Packages, Project, Python, Remote};

use super::PythonRuntimes;

/// Describes this machine, which a worker must match.
pub(super) async fn environment() -> Result<Environment> {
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

/// Runs a worker, which grades jobs from the queue until the broker refuses it. A worker has no
/// data folder, and so no database and no API key.
pub async fn work(broker: &Broker, name: &str, slots: usize) -> Result<std::convert::Infallible> {
    let runtimes = PythonRuntimes::new(None);
    let python = runtimes.get(PythonEnv::Bare).await?.sandbox.python();
    Packages::ensure(python).await.map_err(|error| {
        Error::Conflict(format!("this worker could not grade as others do: {error}"))
    })?;
    runtimes.get(PythonEnv::Packages).await?;
    let projects = Worker::new();
    let dispatch = async |job: Vec<Vec<u8>>| match &job[..] {
        [name, parts @ ..] if name == JOB_NAME => vec![projects.answer(parts).await],
        _ => answer(&runtimes, job).await,
    };
    Err(turnproof_queue::work(broker, name, environment().await?, slots, &dispatch).await.into())
}

/// Runs one job. A worker's error is reported as a sandbox fault, so the turn is left ungraded.
async fn answer(runtimes: &PythonRuntimes, job: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
    let fault = |error: Error| {
        vec![
            serde_json::json!({"fault": format!("on a worker, {error}")}).to_string().into_bytes(),
            Vec::new(),
        ]
    };
    run(runtimes, &job).await.map_or_else(fault, Vec::from)
}

async fn run(runtimes: &PythonRuntimes, job: &[Vec<u8>]) -> Result<Answered> {
    let unreadable = || Error::Input("a job cannot be read".into());
    let [env, name, request, attachment] = job else { return Err(unreadable()) };
    let env = String::from_utf8_lossy(env).parse().map_err(|_| unreadable())?;
    let runtime = runtimes.get(env).await?;
    if env == PythonEnv::Projects
        && let Some(project) = Project::needed_by(request)
    {
        project.ensure(runtime.sandbox.python()).await?;
    }
    Ok(runtime.sandbox.run([name, request, attachment]).await?)
}
