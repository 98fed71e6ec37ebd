//! The team's own prices, and the list prices that it has loaded.

use jiff::civil::Date;
use sqlx::FromRow;
use sqlx::types::{Json, Text};
use turnproof_domain::{Price, PriceTier};

use crate::{Result, Store};

impl Store {
    /// Lists the team's prices by model and host, and then newest first.
    pub async fn prices(&self) -> Result<Vec<Price>> {
        let query =
            sqlx::query_as::<_, PriceRow>("SELECT * FROM prices ORDER BY model, host, date DESC");
        Ok(query.fetch_all(&self.reader).await?.into_iter().map(Price::from).collect())
    }

    /// Stores a price, replacing any for the same model, host and day.
    pub async fn set_price(&self, price: &Price) -> Result<()> {
        sqlx::query(
            "REPLACE INTO prices (model, host, date, input, cached_input, cache_write, output, tiers)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        )
        .bind(&price.model)
        .bind(price.host.as_deref().unwrap_or_default())
        .bind(price.date.to_string())
        .bind(price.input)
        .bind(price.cached_input)
        .bind(price.cache_write)
        .bind(price.output)
        .bind(Json(&price.tiers))
        .execute(&mut *self.writer.acquire().await?)
        .await?;
        Ok(())
    }

    pub async fn loaded_prices(&self) -> Result<Vec<Price>> {
        let query = sqlx::query_scalar::<_, Json<Price>>(
            "SELECT price FROM list_prices ORDER BY host, model",
        );
        Ok(query.fetch_all(&self.reader).await?.into_iter().map(|Json(price)| price).collect())
    }

    /// Stores list prices, each in place of any for the same model and host.
    pub async fn load_prices(&self, prices: &[Price]) -> Result<()> {
        let mut db = self.writer.begin().await?;
        for price in prices {
            let query =
                sqlx::query("REPLACE INTO list_prices (host, model, price) VALUES (?, ?, ?)");
            query.bind(&price.host).bind(&price.model).bind(Json(price)).execute(&mut *db).await?;
        }
        Ok(db.commit().await?)
    }

    /// Removes a price, and returns whether it existed.
    pub async fn remove_price(&self, model: &str, host: Option<&str>, date: Date) -> Result<bool> {
        let query = sqlx::query("DELETE FROM prices WHERE model = ? AND host = ? AND date = ?");
        let query = query.bind(model).bind(host.unwrap_or_default()).bind(date.to_string());
        Ok(query.execute(&mut *self.writer.acquire().await?).await?.rows_affected() > 0)
    }
}

#[derive(FromRow)]
struct PriceRow {
    model: String,
    host: String,
    date: Text<Date>,
    input: f64,
    cached_input: Option<f64>,
    cache_write: Option<f64>,
    output: f64,
    #[sqlx(json)]
    tiers: Vec<PriceTier>,
}

impl From<PriceRow> for Price {
    fn from(row: PriceRow) -> Self {
        let PriceRow {
            model,
            host,
            date: Text(date),
            input,
            cached_input,
            cache_write,
            output,
            tiers,
        } = row;
        let host = Some(host).filter(|host| !host.is_empty());
        Self { model, host, date, input, cached_input, cache_write, output, tiers }
    }
}
