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

use crate::broker::{ANSWERS, Connection, JOBS, name_of, subject};
use crate::roster::HEARTBEAT;
use crate::{Attempt, Broker, Error, new_id, pause};

/// A job goes to another worker once its own has been silent for this long.
const SILENCE: Duration = Duration::from_secs(10);

struct Shift<Do> {
    connection: Connection,
    environment: Environment,
    run: Do,
    busy: AtomicU32,
    finished: AtomicU64,
}

/// Runs jobs, `slots` at a time. Returns only if the worker cannot start, or is refused.
pub async fn work<Done: Future<Output = Vec<Vec<u8>>>>(
    broker: &Broker,
    name: &str,
    environment: Environment,
    slots: usize,
    run: impl Fn(Vec<Vec<u8>>) -> Done,
) -> Error {
    let connection = match broker.connect().await {
        Ok(connection) => connection,
        Err(error) => return error,
    };
    if let Err(error) = connection.stream(JOBS).await {
        return error.into();
    }
    tracing::info!("{name} is ready for {slots} jobs at once, with {}", environment.in_words());
    let shift = Shift { connection, environment, run, busy: 0.into(), finished: 0.into() };
    tokio::select! {
        refused = shift.report(name, slots as u32) => refused,
        (never, ..) = select_all((0..slots).map(|_| Box::pin(shift.take_jobs()))) => match never {},
    }
}

impl<Done: Future<Output = Vec<Vec<u8>>>, Do: Fn(Vec<Vec<u8>>) -> Done> Shift<Do> {
    async fn report(&self, name: &str, slots: u32) -> Error {
        // A worker can be refused only at its start. Otherwise one command that ran with another
        // Python would end every worker.
        let (id, mut is_admitted) = (new_id(), false);
        loop {
            let (busy, finished, environment) =
                (self.busy.load(Relaxed), self.finished.load(Relaxed), self.environment.clone());
            let worker = Worker {
                name: name.into(),
                state: WorkerState::Ready,
                environment,
                slots,
                busy,
                finished,
                seen_at: Timestamp::now(),
            };
            let reported = self.connection.report(&id, &worker).await;
            match (reported, self.connection.expected().await) {
                (_, Ok(Some(theirs))) if !is_admitted && theirs != self.environment => {
                    return Error::Refused {
                        ours: self.environment.in_words(),
                        theirs: theirs.in_words(),
                    };
                }
                (Err(error), _) => pause(error).await,
                (Ok(()), expected) => {
                    is_admitted |= expected.is_ok();
                    sleep(HEARTBEAT).await;
                }
            }
        }
    }

    async fn take_jobs(&self) -> Infallible {
        loop {
            let Err(error) = self.take_until_a_fault().await;
            pause(error).await;
        }
    }

    async fn take_until_a_fault(&self) -> Attempt<Infallible> {
        let name = name_of(&self.environment);
        let config = pull::Config {
            durable_name: Some(name.clone()),
            filter_subject: subject(JOBS, &name),
            ack_wait: SILENCE,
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
                    never = hold(&job) => match never {},
                };
                self.busy.fetch_sub(1, Relaxed);
                answered?;
                job.ack().await?;
                self.finished.fetch_add(1, Relaxed);
            }
        }
    }

    async fn answer(&self, job: &Message) -> Attempt<()> {
        let mut parts = self.connection.unpack(&job.payload).await?.into_iter();
        let mut word = || String::from_utf8(parts.next().unwrap_or_default());
        let (sender, id) = (word()?, word()?);
        let answer = (self.run)(parts.collect()).await;
        let parts: Vec<&[u8]> =
            [id.as_bytes()].into_iter().chain(answer.iter().map(Vec::as_slice)).collect();
        self.connection.send(subject(ANSWERS, &sender), &id, &parts).await
    }
}

async fn hold(job: &Message) -> Infallible {
    loop {
        sleep(HEARTBEAT).await;
        drop(job.ack_with(AckKind::Progress).await);
    }
}
