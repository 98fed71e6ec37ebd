//! The worker's side of the queue, which takes jobs and sends back their answers.

use std::convert::Infallible;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use async_nats::jetstream::consumer::pull;
use async_nats::jetstream::{AckKind, Message};
use futures_util::StreamExt;
use futures_util::future::select_all;
use jiff::Timestamp;
use tokio::time::sleep;
use turnproof_domain::{Environment, Worker, WorkerState};

use crate::broker::{ANSWERS, Connection, JOBS, environment_key, subject};
use crate::registry::HEARTBEAT;
use crate::{Broker, Error, NatsResult, log_and_back_off, new_id};

/// A job goes to another worker once its own has been silent for this long.
const ACK_WAIT: Duration = Duration::from_secs(10);

struct WorkerLoop<Handler> {
    connection: Connection,
    environment: Environment,
    run: Handler,
    busy: AtomicU32,
    finished: AtomicU64,
}

/// Runs jobs, `slots` at a time. Returns only if the worker cannot start, or is refused.
pub async fn work<Fut: Future<Output = Vec<Vec<u8>>>>(
    broker: &Broker,
    name: &str,
    environment: Environment,
    slots: usize,
    run: impl Fn(Vec<Vec<u8>>) -> Fut,
) -> Error {
    let connection = match broker.connect().await {
        Ok(connection) => connection,
        Err(error) => return error,
    };
    if let Err(error) = connection.stream(JOBS).await {
        return error.into();
    }
    tracing::info!("{name} is ready for {slots} jobs at once, with {}", environment.in_words());
    let worker_loop =
        WorkerLoop { connection, environment, run, busy: 0.into(), finished: 0.into() };
    tokio::select! {
        refused = worker_loop.send_heartbeats(name, slots as u32) => refused,
        (never, ..) = select_all((0..slots).map(|_| Box::pin(worker_loop.take_jobs()))) => match never {},
    }
}

impl<Fut: Future<Output = Vec<Vec<u8>>>, Handler: Fn(Vec<Vec<u8>>) -> Fut> WorkerLoop<Handler> {
    async fn send_heartbeats(&self, name: &str, slots: u32) -> Error {
        // A worker can be refused only at its start. Otherwise one command that ran with another
        // Python would end every worker.
        let id = new_id();
        let mut is_admitted = false;
        loop {
            let busy = self.busy.load(Relaxed);
            let finished = self.finished.load(Relaxed);
            let environment = self.environment.clone();
            let worker = Worker {
                name: name.into(),
                state: WorkerState::Ready,
                environment,
                slots,
                busy,
                finished,
                seen_at: Timestamp::now(),
            };
            let reported = self.connection.send_heartbeat(&id, &worker).await;
            match (reported, self.connection.expected_environment().await) {
                (_, Ok(Some(theirs))) if !is_admitted && theirs != self.environment => {
                    return Error::Refused {
                        ours: self.environment.in_words(),
                        theirs: theirs.in_words(),
                    };
                }
                (Err(error), _) => log_and_back_off(error).await,
                (Ok(()), expected) => {
                    is_admitted |= expected.is_ok();
                    sleep(HEARTBEAT).await;
                }
            }
        }
    }

    async fn take_jobs(&self) -> Infallible {
        loop {
            let Err(error) = self.take_jobs_until_error().await;
            log_and_back_off(error).await;
        }
    }

    async fn take_jobs_until_error(&self) -> NatsResult<Infallible> {
        let name = environment_key(&self.environment);
        let config = pull::Config {
            durable_name: Some(name.clone()),
            filter_subject: subject(JOBS, &name),
            ack_wait: ACK_WAIT,
            ..pull::Config::default()
        };
        loop {
            // Get the consumer again after each idle spell, since a broker that has lost its files
            // does not say so.
            let consumer = self
                .connection
                .stream(JOBS)
                .await?
                .get_or_create_consumer(&name, config.clone())
                .await?;
            while let Some(job) = consumer
                .batch()
                .max_messages(1)
                .expires(HEARTBEAT)
                .messages()
                .await?
                .next()
                .await
                .transpose()?
            {
                self.busy.fetch_add(1, Relaxed);
                let answered = tokio::select! {
                    answered = self.answer(&job) => answered,
                    never = extend_ack_deadline(&job) => match never {},
                };
                self.busy.fetch_sub(1, Relaxed);
                answered?;
                job.ack().await?;
                self.finished.fetch_add(1, Relaxed);
            }
        }
    }

    async fn answer(&self, job: &Message) -> NatsResult<()> {
        let mut parts = self.connection.unpack(&job.payload).await?.into_iter();
        let mut next_string = || String::from_utf8(parts.next().unwrap_or_default());
        let sender = next_string()?;
        let id = next_string()?;
        let answer = (self.run)(parts.collect()).await;
        let parts: Vec<&[u8]> =
            [id.as_bytes()].into_iter().chain(answer.iter().map(Vec::as_slice)).collect();
        self.connection.send(subject(ANSWERS, &sender), &id, &parts).await
    }
}

async fn extend_ack_deadline(job: &Message) -> Infallible {
    loop {
        sleep(HEARTBEAT).await;
        drop(job.ack_with(AckKind::Progress).await);
    }
}
