//! The team's own prices.

use jiff::civil::Date;
use turnproof_assistants::list_price;
use turnproof_domain::{ModelSettings, Price, Role};

use crate::{Engine, Error, Result};

pub fn today() -> Date {
    jiff::Timestamp::now().to_zoned(jiff::tz::TimeZone::UTC).date()
}

/// Manages the team's prices.
#[derive(Clone, Copy)]
pub struct Prices<'a> {
    pub(crate) engine: &'a Engine,
}

impl Prices<'_> {
    /// Lists the team's own prices, by model and then the newest first.
    pub async fn own(&self) -> Result<Vec<Price>> {
        self.engine.require(Role::Viewer)?;
        Ok(self.engine.store.prices().await?)
    }

    pub async fn set(&self, price: &Price) -> Result<()> {
        self.engine.require(Role::Member)?;

        price.check().map_err(Error::Input)?;
        self.engine.store.set_price(price).await?;
        self.engine
            .record("changed", format!("the price of {}: {}", price.model, price.in_words()))
            .await
    }

    pub async fn remove(&self, model: &str, host: Option<&str>, date: Date) -> Result<()> {
        self.engine.require(Role::Member)?;

        match self.engine.store.remove_price(model, host, date).await? {
            true => {
                self.engine.record("deleted", format!("the price of {model} from {date}")).await
            }
            false => Err(Error::NotFound(format!(
                "your team has no price for {model} from {date} at {}",
                host.unwrap_or("any host")
            ))),
        }
    }

    /// Returns the price that a run of this model would pay if it started now.
    pub(crate) async fn today(&self, settings: &ModelSettings) -> Result<Option<Price>> {
        let (own, host) = (self.engine.store.prices().await?, Some(settings.endpoint.host()));
        Ok(Price::choose(&own, &settings.model, host, today(), list_price(settings).as_ref()))
    }
}
