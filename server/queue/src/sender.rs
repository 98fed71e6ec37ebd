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

use crate::broker::{ANSWERS, Connection, DEADLINE, JOBS, name_of, subject};
use crate::roster::HEARTBEAT;
use crate::{Attempt, Broker, Error, new_id, pause};

/// A job is sent again after this long, which matters only if the broker has lost it.
const REMINDER: Duration = Duration::from_secs(20);
const PATIENCE: Duration = Duration::from_secs(30);

/// The channel that waits for each job's answer, by job id.
type Waiting = Arc<Mutex<HashMap<String, oneshot::Sender<Vec<Vec<u8>>>>>>;

pub struct Queue {
    connection: Connection,
    environment: Environment,
    /// The id of this process, so that its answers come to it alone.
    id: String,
    waiting: Waiting,
    /// The background tasks, which are aborted when the queue is dropped.
    _tasks: JoinSet<Infallible>,
}

impl Queue {
    pub async fn open(broker: &Broker, environment: Environment) -> Result<Self, Error> {
        let (connection, id, waiting) = (broker.connect().await?, new_id(), Waiting::default());
        connection.stream(JOBS).await?;
        connection.expect(&environment).await?;
        let mut tasks = JoinSet::new();
        tasks.spawn(receive(connection.clone(), id.clone(), waiting.clone()));
        tasks.spawn(announce(connection.clone(), environment.clone()));
        Ok(Self { connection, environment, id, waiting, _tasks: tasks })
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
        timeout(PATIENCE, wait).await.map_err(|_| self.no_worker())
    }

    /// Submits a job and waits for its answer. The job survives the restart of a worker or of the
    /// broker.
    pub async fn submit(&self, job: &[&[u8]]) -> Result<Vec<Vec<u8>>, Error> {
        let (id, (sender, mut answer)) = (new_id(), oneshot::channel());
        lock(&self.waiting).insert(id.clone(), sender);
        let parts = [&[self.id.as_bytes(), id.as_bytes()], job].concat();
        let remind = async {
            loop {
                match self
                    .connection
                    .send(subject(JOBS, &name_of(&self.environment)), &id, &parts)
                    .await
                {
                    Ok(()) => sleep(REMINDER).await,
                    Err(error) => {
                        pause(error).await;
                        drop(self.connection.stream(JOBS).await);
                    }
                }
            }
        };
        let answered = tokio::select! {
            answered = timeout(DEADLINE, &mut answer) => answered,
            never = remind => never,
        };
        answered.ok().and_then(Result::ok).ok_or_else(|| self.no_worker())
    }

    fn no_worker(&self) -> Error {
        Error::NoWorker(self.environment.in_words())
    }
}

fn lock(waiting: &Waiting) -> MutexGuard<'_, HashMap<String, oneshot::Sender<Vec<Vec<u8>>>>> {
    waiting.lock().unwrap_or_else(PoisonError::into_inner)
}

async fn announce(connection: Connection, environment: Environment) -> Infallible {
    loop {
        sleep(HEARTBEAT).await;
        // The error is ignored, since a failure shows soon enough in the jobs.
        drop(connection.expect(&environment).await);
    }
}

async fn receive(connection: Connection, id: String, waiting: Waiting) -> Infallible {
    loop {
        if let Err(error) = receive_for_a_while(&connection, &id, &waiting).await {
            pause(error).await;
        }
        lock(&waiting).retain(|_, sender| !sender.is_closed());
    }
}

async fn receive_for_a_while(connection: &Connection, id: &str, waiting: &Waiting) -> Attempt<()> {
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
        if let Some(sender) = lock(waiting).remove(&job) {
            drop(sender.send(parts.collect()));
        }
        message.ack().await?;
    }
    Ok(())
}
