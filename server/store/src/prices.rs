//! The team's own prices.

use jiff::civil::Date;
use sqlx::Row;
use sqlx::sqlite::SqliteRow;
use turnproof_domain::Price;

use crate::columns::word;
use crate::{Result, Store};

impl Store {
    /// By model, and then the newest first.
    pub async fn prices(&self) -> Result<Vec<Price>> {
        let query = sqlx::query("SELECT * FROM prices ORDER BY model, host, date DESC");
        Ok(query.try_map(read).fetch_all(&self.reader).await?)
    }

    /// Replaces any for the same model, host and day.
    pub async fn set_price(&self, price: &Price) -> Result<()> {
        sqlx::query(
            "REPLACE INTO prices (model, host, date, input, cached_input, cache_write, output)
             VALUES (?, ?, ?, ?, ?, ?, ?)",
        )
        .bind(&price.model)
        .bind(price.host.as_deref().unwrap_or_default())
        .bind(price.date.to_string())
        .bind(price.input)
        .bind(price.cached_input)
        .bind(price.cache_write)
        .bind(price.output)
        .execute(&self.writer)
        .await?;
        Ok(())
    }

    /// Says whether there was one.
    pub async fn remove_price(&self, model: &str, host: Option<&str>, date: Date) -> Result<bool> {
        let query = sqlx::query("DELETE FROM prices WHERE model = ? AND host = ? AND date = ?");
        let query = query.bind(model).bind(host.unwrap_or_default()).bind(date.to_string());
        Ok(query.execute(&self.writer).await?.rows_affected() > 0)
    }
}

fn read(row: SqliteRow) -> sqlx::Result<Price> {
    Ok(Price {
        model: row.try_get("model")?,
        host: Some(row.try_get::<String, _>("host")?).filter(|host| !host.is_empty()),
        date: word(&row, "date")?,
        input: row.try_get("input")?,
        cached_input: row.try_get("cached_input")?,
        cache_write: row.try_get("cache_write")?,
        output: row.try_get("output")?,
    })
}
