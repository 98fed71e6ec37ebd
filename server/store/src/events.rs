//! The audit log.

use jiff::Timestamp;
use sqlx::Row;
use sqlx::sqlite::SqliteRow;
use turnproof_domain::Event;

use crate::columns::word;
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
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    /// The number of all events, and some of them, newest first.
    pub async fn events(&self, offset: u32, limit: u32) -> Result<(u32, Vec<Event>)> {
        let total =
            sqlx::query_scalar("SELECT count(*) FROM events").fetch_one(&self.reader).await?;
        let read = |row: SqliteRow| {
            Ok(Event {
                at: word(&row, "at")?,
                actor: row.try_get("actor")?,
                action: row.try_get("action")?,
                subject: row.try_get("subject")?,
            })
        };
        let query = sqlx::query("SELECT * FROM events ORDER BY id DESC LIMIT ? OFFSET ?")
            .bind(limit)
            .bind(offset);
        Ok((total, query.try_map(read).fetch_all(&self.reader).await?))
    }
}
