//! Deduplicating forms. One that is sent again gets the first response, and has no further effect.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use axum::body::{Bytes, to_bytes};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use turnproof_domain::Digest;

use crate::web::{Problem, Result};

const REMEMBERED_FOR: Duration = Duration::from_secs(2 * 3600);

/// A response that every duplicate of a form can await. It is `None` if the handler broke down.
type SharedResponse = Shared<BoxFuture<'static, Option<(StatusCode, HeaderMap, Bytes)>>>;

#[derive(Clone, Default)]
pub struct Repeats(Arc<Mutex<HashMap<String, (Instant, SharedResponse)>>>);

impl Repeats {
    /// Runs `work` once per key, and gives its response to duplicates that arrive meanwhile. The
    /// response is kept afterwards only for a success, and only if `is_unique` says that no later
    /// form can have the same key.
    pub async fn answer(
        &self,
        key: Digest,
        is_unique: bool,
        work: impl Future<Output = Response> + Send + 'static,
    ) -> Result<Response> {
        let (repeats, own_key) = (self.clone(), key.0.clone());
        let work = async move {
            let (parts, body) = work.await.into_parts();
            if !(is_unique && parts.status.is_redirection()) {
                repeats.all().remove(&own_key);
            }
            Some((parts.status, parts.headers, to_bytes(body, usize::MAX).await.ok()?))
        };
        let answer = {
            let mut all = self.all();
            all.retain(|_, (began, _)| began.elapsed() < REMEMBERED_FOR);
            // Spawn the work, so that it goes on when a second click cancels the first request.
            let begin =
                || (Instant::now(), tokio::spawn(work).map(|done| done.ok()?).boxed().shared());
            all.entry(key.0).or_insert_with(begin).1.clone()
        };
        let broken =
            || Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "the form was not answered");
        Ok(answer.await.ok_or_else(broken)?.into_response())
    }

    fn all(&self) -> MutexGuard<'_, HashMap<String, (Instant, SharedResponse)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
