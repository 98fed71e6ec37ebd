//! The vendors' list prices.

use regex::Regex;
use std::sync::LazyLock;

use serde::Deserialize;
use turnproof_domain::{ModelSettings, Price};

/// A run takes its price from here when it starts, so a later list changes no earlier run.
pub static LIST_PRICES: LazyLock<Vec<Price>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct List {
        price: Vec<Price>,
    }
    toml::from_str::<List>(include_str!("../prices.toml")).expect("the list is fixed").price
});

/// Finds a model's list price, among those that were `loaded` and then among ours. It holds only at
/// its vendor's own host. A dated snapshot without a price of its own has its model's.
pub fn list_price(settings: &ModelSettings, loaded: &[Price]) -> Option<Price> {
    static DATE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"-20\d\d-?\d\d-?\d\d$").expect("the pattern is fixed"));
    let named = |model: &str| {
        let mut all = loaded.iter().chain(LIST_PRICES.iter());
        all.find(|price| {
            price.model == model && price.host.as_deref() == Some(settings.endpoint.host())
        })
    };
    let price = named(&settings.model).or_else(|| named(&DATE.replace(&settings.model, "")))?;
    Some(Price { model: settings.model.clone(), ..price.clone() })
}

#[cfg(test)]
mod tests {
    use turnproof_domain::Provider;

    use super::*;
    use crate::EndpointSpec;

    #[test]
    fn a_list_price_is_sound_and_holds_at_its_vendor_alone() {
        let at = |base_url: String, model: &str| {
            let spec = EndpointSpec {
                provider: Some(Provider::Openai),
                base_url: Some(base_url),
                ..Default::default()
            };
            list_price(&ModelSettings::new(spec.checked().unwrap(), model.into()), &[])
        };
        for price in LIST_PRICES.iter() {
            assert_eq!(price.check(), Ok(()));
            assert_eq!(
                at(format!("https://{}/v1", price.host.as_ref().unwrap()), &price.model).as_ref(),
                Some(price)
            );
            let snapshot = at(
                format!("https://{}/v1", price.host.as_ref().unwrap()),
                &format!("{}-2031-01-02", price.model),
            );
            assert_eq!(snapshot.map(|snapshot| snapshot.output), Some(price.output));
            assert_eq!(at("http://127.0.0.1:1/v1".into(), &price.model), None);
        }
    }
}
