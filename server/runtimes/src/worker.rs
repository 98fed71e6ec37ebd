//! A worker, which runs the sandbox jobs of a server on another machine.

use turnproof_domain::{Error, PythonEnv, Result};
use turnproof_queue::Broker;
use turnproof_sandbox::{Answered, Packages, Project};

use crate::command::{JOB_NAME, Worker};
use crate::python_function::{PythonRuntimes, environment};

/// Runs a worker, which grades jobs from the queue until the broker refuses it. A worker has no
/// data folder, and so no database and no API key.
pub async fn work(broker: &Broker, name: &str, slots: usize) -> Result<std::convert::Infallible> {
    let runtimes = PythonRuntimes::new(None);
    let python = runtimes.get(PythonEnv::Bare).await?.sandbox().python();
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
        project.ensure(runtime.sandbox().python()).await?;
    }
    Ok(runtime.sandbox().run([name, request, attachment]).await?)
}
