//! The registry of workers, and the environment that the server expects of them.

use std::time::Duration;

use async_nats::jetstream::kv::Store;
use async_nats::jetstream::stream::Config;
use futures_util::TryStreamExt;
use jiff::Timestamp;
use turnproof_domain::{Environment, Worker, WorkerState};

use crate::NatsResult;
use crate::broker::Connection;

pub const HEARTBEAT: Duration = Duration::from_secs(2);
/// The age at which a heartbeat is stale. It allows for clocks that differ a little.
const STALE_SECONDS: i64 = 30;
const BUCKET: &str = "turnproof-workers";
const EXPECTED_KEY: &str = "expected";

impl Connection {
    async fn registry(&self) -> NatsResult<Store> {
        if let Ok(store) = self.jetstream.get_key_value(BUCKET).await {
            return Ok(store);
        }
        // A bucket is a stream of this shape. The client's own way to make one fails on NATS 2.9,
        // which Debian 12 has.
        let bucket = Config {
            name: format!("KV_{BUCKET}"),
            subjects: vec![format!("$KV.{BUCKET}.>")],
            max_messages_per_subject: 1,
            max_age: Duration::from_secs(3600),
            ..Config::default()
        };
        self.jetstream.create_stream(bucket).await?;
        Ok(self.jetstream.get_key_value(BUCKET).await?)
    }

    pub async fn publish_expected_environment(&self, environment: &Environment) -> NatsResult<()> {
        self.registry().await?.put(EXPECTED_KEY, serde_json::to_vec(environment)?.into()).await?;
        Ok(())
    }

    /// Returns the environment that the server expects. Returns nothing unless a server is running
    /// now, so that workers can be upgraded while it is down.
    pub async fn expected_environment(&self) -> NatsResult<Option<Environment>> {
        let entry = self
            .registry()
            .await?
            .entry(EXPECTED_KEY)
            .await?
            .filter(|entry| is_recent(entry.created.unix_timestamp()));
        Ok(entry.map(|entry| serde_json::from_slice(&entry.value)).transpose()?)
    }

    pub async fn send_heartbeat(&self, id: &str, worker: &Worker) -> NatsResult<()> {
        self.registry().await?.put(id, serde_json::to_vec(worker)?.into()).await?;
        Ok(())
    }

    /// Lists the workers, the ready ones first. Of the others, only the latest with each name and
    /// state is listed.
    pub async fn workers(&self, expected: &Environment) -> NatsResult<Vec<Worker>> {
        let registry = self.registry().await?;
        let mut workers = Vec::new();
        for key in registry.keys().await?.try_collect::<Vec<_>>().await? {
            let Some(entry) = registry.entry(key).await? else { continue };
            let Ok(worker) = serde_json::from_slice::<Worker>(&entry.value) else { continue };
            let seen = entry.created.unix_timestamp();
            let state = match (worker.environment == *expected, is_recent(seen)) {
                (false, _) => WorkerState::Refused,
                (true, true) => WorkerState::Ready,
                (true, false) => WorkerState::Lost,
            };
            workers.push(Worker { state, seen_at: Timestamp::from_second(seen)?, ..worker });
        }
        workers.sort_by(|a, b| (a.state, &a.name, b.seen_at).cmp(&(b.state, &b.name, a.seen_at)));
        workers.dedup_by(|a, b| {
            a.state != WorkerState::Ready && (a.state, &a.name) == (b.state, &b.name)
        });
        Ok(workers)
    }
}

fn is_recent(second: i64) -> bool {
    Timestamp::now().as_second() - second < STALE_SECONDS
}
