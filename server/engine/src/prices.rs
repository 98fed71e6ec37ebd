//! The team's own prices.

use jiff::civil::Date;
use turnproof_assistants::{LIST_PRICES, list_price};
use turnproof_domain::{ModelSettings, Price, Role, Run};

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

    /// Lists the vendors' list prices: those that were loaded, and the built-in ones that remain.
    pub async fn listed(&self) -> Result<Vec<Price>> {
        self.engine.require(Role::Viewer)?;

        let loaded = self.engine.store.loaded_prices().await?;
        let is_replaced = |ours: &Price| {
            loaded.iter().any(|one| (&one.host, &one.model) == (&ours.host, &ours.model))
        };
        Ok(LIST_PRICES.iter().filter(|ours| !is_replaced(ours)).chain(&loaded).cloned().collect())
    }

    /// Stores list prices, which apply only to runs that start later.
    pub async fn load(&self, prices: &[Price]) -> Result<()> {
        self.engine.require(Role::Member)?;

        self.engine.store.load_prices(prices).await?;
        self.engine.record("changed", format!("{} list prices", prices.len())).await
    }

    /// Stores a price. Returns a warning if that changes the cost of a run that has stopped.
    pub async fn set(&self, price: &Price) -> Result<Option<String>> {
        self.engine.require(Role::Member)?;

        price.check().map_err(Error::Input)?;
        let before = self.engine.store.runs().await?;
        self.engine.store.set_price(price).await?;
        self.engine
            .record("changed", format!("the price of {}: {}", price.model, price.in_words()))
            .await?;
        Ok(Run::warning_of_new_costs(&before, &self.own().await?))
    }

    /// Removes a price, and returns a warning as [`Self::set`] does.
    pub async fn remove(
        &self,
        model: &str,
        host: Option<&str>,
        date: Date,
    ) -> Result<Option<String>> {
        self.engine.require(Role::Member)?;

        let before = self.engine.store.runs().await?;
        if !self.engine.store.remove_price(model, host, date).await? {
            let host = host.unwrap_or("any host");
            return Err(Error::NotFound(format!(
                "your team has no price for {model} from {date} at {host}"
            )));
        }
        self.engine.record("deleted", format!("the price of {model} from {date}")).await?;
        Ok(Run::warning_of_new_costs(&before, &self.own().await?))
    }

    /// Returns the price that a run of this model would pay if it started now.
    pub(crate) async fn today(&self, settings: &ModelSettings) -> Result<Option<Price>> {
        let (own, host) = (self.engine.store.prices().await?, Some(settings.endpoint.host()));
        let listed = list_price(settings, &self.engine.store.loaded_prices().await?);
        Ok(Price::choose(&own, &settings.model, host, today(), listed.as_ref()))
    }
}
