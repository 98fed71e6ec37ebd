//! Encodes a list of byte strings as one message. A part that would not fit goes to the object
//! store, under its digest, so that a task's test cases are uploaded once.

use async_nats::HeaderMap;
use async_nats::jetstream::object_store::{Config, ObjectMetadata, ObjectStore};
use tokio::io::AsyncReadExt;
use turnproof_domain::Digest;

use crate::NatsResult;
use crate::broker::{Connection, DEADLINE};

const BUCKET: &str = "turnproof-parts";
const MAX_INLINE_BYTES: usize = 64 << 10;
const INLINE: u8 = 0;
const STORED: u8 = 1;

impl Connection {
    async fn objects(&self) -> NatsResult<ObjectStore> {
        if let Ok(store) = self.jetstream.get_object_store(BUCKET).await {
            return Ok(store);
        }
        Ok(self
            .jetstream
            .create_object_store(Config {
                bucket: BUCKET.into(),
                max_age: 2 * DEADLINE,
                ..Config::default()
            })
            .await?)
    }

    /// Publishes the parts as one message, and returns once the broker has stored it. The broker
    /// drops a message whose id it has seen.
    pub async fn send(&self, subject: String, id: &str, parts: &[&[u8]]) -> NatsResult<()> {
        let mut body = Vec::new();
        for part in parts {
            let name = if part.len() > MAX_INLINE_BYTES.min(self.max_bytes / parts.len()) {
                Some(self.store(part).await?)
            } else {
                None
            };
            let (kind, bytes) =
                name.as_ref().map_or((INLINE, *part), |name| (STORED, name.as_bytes()));
            body.push(kind);
            body.extend((bytes.len() as u32).to_le_bytes().iter().chain(bytes));
        }
        let mut headers = HeaderMap::new();
        headers.insert(async_nats::header::NATS_MESSAGE_ID, id);
        self.jetstream.publish_with_headers(subject, headers, body.into()).await?.await?;
        Ok(())
    }

    async fn store(&self, mut part: &[u8]) -> NatsResult<String> {
        // The name changes with the time, so that no job counts on a copy that is about to expire.
        let period = jiff::Timestamp::now().as_second() / DEADLINE.as_secs() as i64;
        let objects = self.objects().await?;
        let name = format!("{}-{period}", Digest::of(part).0);
        if objects.info(&name).await.is_err() {
            let chunk_size = Some(self.max_bytes.min(128 << 10));
            objects
                .put(
                    ObjectMetadata { name: name.clone(), chunk_size, ..ObjectMetadata::default() },
                    &mut part,
                )
                .await?;
        }
        Ok(name)
    }

    pub async fn unpack(&self, mut body: &[u8]) -> NatsResult<Vec<Vec<u8>>> {
        let mut parts = Vec::new();
        while let Some(([kind, length @ ..], rest)) = body.split_first_chunk::<5>() {
            let (bytes, rest) = rest
                .split_at_checked(u32::from_le_bytes(*length) as usize)
                .ok_or("a message is cut short")?;
            parts.push(if *kind == STORED {
                self.fetch(std::str::from_utf8(bytes)?).await?
            } else {
                bytes.to_vec()
            });
            body = rest;
        }
        Ok(parts)
    }

    async fn fetch(&self, name: &str) -> NatsResult<Vec<u8>> {
        let mut part = Vec::new();
        let read = async {
            NatsResult::Ok(self.objects().await?.get(name).await?.read_to_end(&mut part).await?)
        };
        // Without a timeout, a reader would wait for ever for chunks that were replaced while it
        // read.
        tokio::time::timeout(std::time::Duration::from_secs(60), read).await??;
        if name.starts_with(&Digest::of(&part).0) {
            Ok(part)
        } else {
            Err("a stored part is damaged".into())
        }
    }
}
