//! The server's side of the queue, which submits jobs and waits for their answers.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_nats::jetstream::consumer::pull;
use futures_util::StreamExt;
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use turnproof_domain::{Environment, Workers};

use crate::broker::{ANSWERS, Connection, DEADLINE, JOBS, environment_key, subject};
use crate::registry::HEARTBEAT;
use crate::{Broker, Error, NatsResult, log_and_back_off, new_id};

/// A job is sent again after this long, which matters only if the broker has lost it.
const RESEND_INTERVAL: Duration = Duration::from_secs(20);
const WORKER_WAIT_TIMEOUT: Duration = Duration::from_secs(30);

/// The channel that waits for each job's answer, by job id.
type PendingJobs = Arc<Mutex<HashMap<String, oneshot::Sender<Vec<Vec<u8>>>>>>;

pub struct Queue {
    connection: Connection,
    environment: Environment,
    /// The id of this process, so that its answers come to it alone.
    id: String,
    pending: PendingJobs,
    /// The background tasks, which are aborted when the queue is dropped.
    _tasks: JoinSet<Infallible>,
}

impl Queue {
    pub async fn open(broker: &Broker, environment: Environment) -> Result<Self, Error> {
        let connection = broker.connect().await?;
        let id = new_id();
        let pending = PendingJobs::default();
        connection.stream(JOBS).await?;
        connection.publish_expected_environment(&environment).await?;
        let mut tasks = JoinSet::new();
        tasks.spawn(receive(connection.clone(), id.clone(), pending.clone()));
        tasks.spawn(announce(connection.clone(), environment.clone()));
        Ok(Self { connection, environment, id, pending, _tasks: tasks })
    }

    pub async fn workers(&self) -> Result<Workers, Error> {
        let queued = self.connection.stream(JOBS).await?.cached_info().state.messages;
        Ok(Workers {
            queued,
            workers: self.connection.workers(&self.environment).await?,
            environment: self.environment.clone(),
        })
    }

    pub async fn wait_for_a_worker(&self) -> Result<(), Error> {
        let wait = async {
            while !self.workers().await.is_ok_and(|all| all.ready().next().is_some()) {
                sleep(Duration::from_millis(250)).await;
            }
        };
        timeout(WORKER_WAIT_TIMEOUT, wait).await.map_err(|_| self.no_worker())
    }

    /// Submits a job and waits for its answer. The job survives the restart of a worker or of the
    /// broker.
    pub async fn submit(&self, job: &[&[u8]]) -> Result<Vec<Vec<u8>>, Error> {
        let id = new_id();
        let (sender, mut answer) = oneshot::channel();
        lock(&self.pending).insert(id.clone(), sender);
        let parts = [&[self.id.as_bytes(), id.as_bytes()], job].concat();
        let resend = async {
            loop {
                match self
                    .connection
                    .send(subject(JOBS, &environment_key(&self.environment)), &id, &parts)
                    .await
                {
                    Ok(()) => sleep(RESEND_INTERVAL).await,
                    Err(error) => {
                        log_and_back_off(error).await;
                        drop(self.connection.stream(JOBS).await);
                    }
                }
            }
        };
        let answered = tokio::select! {
            answered = timeout(DEADLINE, &mut answer) => answered,
            never = resend => never,
        };
        answered.ok().and_then(Result::ok).ok_or_else(|| self.no_worker())
    }

    fn no_worker(&self) -> Error {
        Error::NoWorker(self.environment.in_words())
    }
}

fn lock(pending: &PendingJobs) -> MutexGuard<'_, HashMap<String, oneshot::Sender<Vec<Vec<u8>>>>> {
    pending.lock().unwrap_or_else(PoisonError::into_inner)
}

async fn announce(connection: Connection, environment: Environment) -> Infallible {
    loop {
        sleep(HEARTBEAT).await;
        // The error is ignored, since a failure shows soon enough in the jobs.
        drop(connection.publish_expected_environment(&environment).await);
    }
}

async fn receive(connection: Connection, id: String, pending: PendingJobs) -> Infallible {
    loop {
        if let Err(error) = receive_batch(&connection, &id, &pending).await {
            log_and_back_off(error).await;
        }
        lock(&pending).retain(|_, sender| !sender.is_closed());
    }
}

async fn receive_batch(connection: &Connection, id: &str, pending: &PendingJobs) -> NatsResult<()> {
    let config = pull::Config {
        durable_name: Some(id.into()),
        filter_subject: subject(ANSWERS, id),
        ack_wait: Duration::from_secs(10),
        inactive_threshold: DEADLINE,
        ..pull::Config::default()
    };
    let consumer = connection.stream(ANSWERS).await?.get_or_create_consumer(id, config).await?;
    let mut answers = consumer.batch().max_messages(1000).expires(HEARTBEAT).messages().await?;
    while let Some(message) = answers.next().await.transpose()? {
        let mut parts = connection.unpack(&message.payload).await?.into_iter();
        let job = String::from_utf8(parts.next().unwrap_or_default())?;
        // Nobody waits for a second answer.
        if let Some(sender) = lock(pending).remove(&job) {
            drop(sender.send(parts.collect()));
        }
        message.ack().await?;
    }
    Ok(())
}
