//! The audit log.

use jiff::Timestamp;
use sqlx::types::Text;
use turnproof_domain::Event;

use crate::{Result, Store};

impl Store {
    pub async fn add_event(&self, actor: &str, action: &str, subject: &str) -> Result<()> {
        let query =
            sqlx::query("INSERT INTO events (at, actor, action, subject) VALUES (?, ?, ?, ?)");
        query
            .bind(Timestamp::now().to_string())
            .bind(actor)
            .bind(action)
            .bind(subject)
            .execute(&mut *self.writer.acquire().await?)
            .await?;
        Ok(())
    }

    /// Returns the total number of events, and one page of them, newest first.
    pub async fn events(&self, offset: u32, limit: u32) -> Result<(u32, Vec<Event>)> {
        let total =
            sqlx::query_scalar("SELECT count(*) FROM events").fetch_one(&self.reader).await?;
        let query = sqlx::query_as(
            "SELECT at, actor, action, subject FROM events ORDER BY id DESC LIMIT ? OFFSET ?",
        );
        let rows = query.bind(limit).bind(offset).fetch_all(&self.reader).await?;
        let event = |(Text(at), actor, action, subject)| Event { at, actor, action, subject };
        Ok((total, rows.into_iter().map(event).collect()))
    }
}
