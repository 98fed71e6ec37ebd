//! The vendors' list prices, and the team's own.

use std::sync::LazyLock;

use jiff::civil::Date;
use serde::Deserialize;
use turnproof_domain::{ModelSettings, Price, Role};

use crate::{Engine, Error, Result};

/// A run takes its price from here when it starts, so a later list changes no earlier run.
pub static LIST_PRICES: LazyLock<Vec<Price>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct List {
        price: Vec<Price>,
    }
    toml::from_str::<List>(include_str!("../prices.toml")).expect("the list is fixed").price
});

pub fn today() -> Date {
    jiff::Timestamp::now().to_zoned(jiff::tz::TimeZone::UTC).date()
}

/// A list price holds only at its vendor's own host.
pub(crate) fn listed(settings: &ModelSettings) -> Option<Price> {
    let fits = |price: &&Price| {
        price.model == settings.model && price.host.as_deref() == Some(settings.endpoint.host())
    };
    LIST_PRICES.iter().find(fits).cloned()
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

    /// What a run that started now would pay.
    pub(crate) async fn today(&self, settings: &ModelSettings) -> Result<Option<Price>> {
        let (own, host) = (self.engine.store.prices().await?, Some(settings.endpoint.host()));
        Ok(Price::choose(&own, &settings.model, host, today(), listed(settings).as_ref()))
    }
}

#[cfg(test)]
mod tests {
    use turnproof_domain::Provider;

    use super::*;
    use turnproof_assistants::EndpointSpec;

    #[test]
    fn a_list_price_is_sound_and_holds_at_its_vendor_alone() {
        let at = |base_url: String, model: &str| {
            let spec = EndpointSpec {
                provider: Some(Provider::Openai),
                base_url: Some(base_url),
                ..Default::default()
            };
            listed(&ModelSettings::new(spec.checked().unwrap(), model.into()))
        };
        for price in LIST_PRICES.iter() {
            assert_eq!(price.check(), Ok(()));
            assert_eq!(
                at(format!("https://{}/v1", price.host.as_ref().unwrap()), &price.model).as_ref(),
                Some(price)
            );
            assert_eq!(at("http://127.0.0.1:1/v1".into(), &price.model), None);
        }
    }
}
