//! What tokens cost.

use crate::text::count;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use utoipa::ToSchema;

use crate::{Usage, check_name};

const MAX_DOLLARS: f64 = 1e6;
const MAX_TIERS: usize = 8;

/// A model's price, in US dollars per million tokens.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub model: String,
    /// The endpoint's host, if the price holds only there.
    pub host: Option<String>,
    /// The first day on which the price applies.
    #[schema(value_type = String, format = Date)]
    pub date: Date,
    pub input: f64,
    /// The price of input read from the provider's cache. If absent, `input` applies.
    pub cached_input: Option<f64>,
    /// The price of input written to the provider's cache. If absent, `input` applies.
    pub cache_write: Option<f64>,
    pub output: f64,
    /// The prices of calls with long inputs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tiers: Vec<PriceTier>,
}

/// The prices for all the tokens of a call whose input is longer than some number of tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PriceTier {
    pub above_input_tokens: u64,
    pub input: f64,
    pub cached_input: Option<f64>,
    pub cache_write: Option<f64>,
    pub output: f64,
}

impl PriceTier {
    fn amounts(&self) -> [(Option<f64>, &'static str); 4] {
        [
            (Some(self.input), "in"),
            (self.cached_input, "cached"),
            (self.cache_write, "written to the cache"),
            (Some(self.output), "out"),
        ]
    }

    pub fn in_full(&self) -> String {
        format!("past {} tokens of input, {}", count(self.above_input_tokens), self.in_words())
    }

    fn in_words(&self) -> String {
        let in_words = |(amount, kind): (Option<f64>, &str)| {
            let amount = amount?;
            let cents = format!("{amount:.2}");
            let exact = if cents.parse() == Ok(amount) { cents } else { amount.to_string() };
            Some(format!("${exact} {kind}"))
        };
        self.amounts().into_iter().filter_map(in_words).collect::<Vec<_>>().join(", ")
    }

    fn cost(&self, usage: Usage) -> Option<f64> {
        let (input, output) = usage.input_tokens.zip(usage.output_tokens)?;
        let cached = usage.cached_tokens.unwrap_or(0).min(input);
        let written = usage.cache_write_tokens.unwrap_or(0).min(input - cached);
        let parts = [
            (input - cached - written, self.input),
            (cached, self.cached_input.unwrap_or(self.input)),
            (written, self.cache_write.unwrap_or(self.input)),
            (output, self.output),
        ];
        Some(parts.into_iter().map(|(tokens, price)| tokens as f64 * price).sum::<f64>() / 1e6)
    }
}

impl Price {
    fn base(&self) -> PriceTier {
        let Self { input, cached_input, cache_write, output, .. } = *self;
        PriceTier { above_input_tokens: 0, input, cached_input, cache_write, output }
    }

    pub fn costs_the_same_as(&self, other: &Self) -> bool {
        (self.base(), &self.tiers) == (other.base(), &other.tiers)
    }

    /// Returns the tier that a call with this much input pays, unless it pays the base price.
    pub fn tier_for(&self, input_tokens: u64) -> Option<&PriceTier> {
        let reached = self.tiers.iter().filter(|tier| input_tokens > tier.above_input_tokens);
        reached.max_by_key(|tier| tier.above_input_tokens)
    }

    /// Returns the cost in US dollars of tokens from any number of calls, at the base price. It is
    /// `None` unless both input and output tokens were counted.
    pub fn cost(&self, usage: Usage) -> Option<f64> {
        self.base().cost(usage)
    }

    /// Returns the cost of one call, at the tier that its input reaches.
    pub fn cost_of_call(&self, usage: Usage) -> Option<f64> {
        self.tier_for(usage.input_tokens?).unwrap_or(&self.base()).cost(usage)
    }

    /// Returns how many times more these calls cost than they would at the base price.
    pub fn tier_factor(&self, calls: impl Iterator<Item = Usage>) -> f64 {
        let costs = calls.filter_map(|call| self.cost_of_call(call).zip(self.cost(call)));
        let (tiered, base) = costs.fold((0.0, 0.0), |sum, one| (sum.0 + one.0, sum.1 + one.1));
        if base > 0.0 { tiered / base } else { 1.0 }
    }

    pub fn in_words(&self) -> String {
        let tier = |tier: &PriceTier| format!("; {}", tier.in_full());
        format!(
            "{} for a million tokens, as of {}{}",
            self.base().in_words(),
            self.date.strftime("%-d %B %Y"),
            self.tiers.iter().map(tier).collect::<String>()
        )
    }

    pub fn check(&self) -> Result<(), String> {
        check_name(&self.model).map_err(|why| format!("the model's name {why}"))?;
        if let Some(host) = &self.host {
            check_name(host).map_err(|why| format!("the host {why}"))?;
            if host.contains(['/', ' ']) {
                return Err("give the host alone, such as api.openai.com".into());
            }
        }
        if self.tiers.len() > MAX_TIERS {
            return Err(format!("a price can have at most {MAX_TIERS} tiers"));
        }
        let starts: BTreeSet<_> = self.tiers.iter().map(|tier| tier.above_input_tokens).collect();
        if starts.len() < self.tiers.len() {
            return Err("two tiers start at the same number of tokens".into());
        }
        let base = self.base();
        let mut amounts = [&base].into_iter().chain(&self.tiers).flat_map(PriceTier::amounts);
        if amounts.any(|(amount, _)| !(0.0..=MAX_DOLLARS).contains(&amount.unwrap_or_default())) {
            return Err(format!("a price must be from 0 to {MAX_DOLLARS} dollars"));
        }
        Ok(())
    }

    /// Picks the team's price in force on `day`, or else the listed price, or else the team's next
    /// price. A new price therefore changes no earlier run that already had one.
    pub fn choose(
        own: &[Self],
        model: &str,
        host: Option<&str>,
        day: Date,
        listed: Option<&Self>,
    ) -> Option<Self> {
        let (held, later): (Vec<_>, Vec<_>) = own
            .iter()
            .filter(|price| price.model == model)
            .filter(|price| price.host.is_none() || price.host.as_deref() == host)
            .partition(|price| price.date <= day);
        let held = held.into_iter().max_by_key(|price| (price.host.is_some(), price.date));
        let next = later.into_iter().min_by_key(|price| (price.host.is_none(), price.date));
        // Validate the listed price, because it can come from an upload.
        held.or(listed.filter(|price| price.check().is_ok())).or(next).cloned()
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    fn price(month: i8, host: Option<&str>, input: f64) -> Price {
        Price {
            model: "m".into(),
            host: host.map(Into::into),
            date: date(2026, month, 1),
            input,
            cached_input: Some(0.5),
            cache_write: Some(2.5),
            output: 8.0,
            tiers: Vec::new(),
        }
    }

    #[test]
    fn each_kind_of_input_is_paid_for_once() {
        let price = price(1, None, 2.0);
        let usage = Usage { cached_tokens: Some(800), ..Usage::of(1000, 0) };
        assert_eq!(price.cost(usage), Some(0.0008));
        assert_eq!(price.cost(Usage { cache_write_tokens: Some(200), ..usage }), Some(0.0009));
        assert_eq!(Price { cached_input: None, ..price.clone() }.cost(usage), Some(0.002));
        assert_eq!(price.cost(Usage { output_tokens: None, ..usage }), None);
    }

    #[test]
    fn a_long_call_pays_the_highest_tier_that_it_reaches_for_all_its_tokens() {
        let tier = |above_input_tokens, input| PriceTier {
            above_input_tokens,
            input,
            cached_input: None,
            cache_write: None,
            output: 0.0,
        };
        let price = Price { tiers: vec![tier(2000, 10.0), tier(1000, 4.0)], ..price(1, None, 2.0) };
        let costs = [1000, 2000, 3000].map(|input| price.cost_of_call(Usage::of(input, 0)));
        assert_eq!(costs, [0.002, 0.008, 0.03].map(Some));
        let factor = price.tier_factor([1000, 3000].map(|input| Usage::of(input, 0)).into_iter());
        assert!((factor - 4.0).abs() < 1e-9, "{factor}");
    }

    #[test]
    fn a_run_keeps_the_price_of_its_day() {
        let own = [price(3, None, 3.0), price(6, None, 6.0), price(4, Some("a"), 4.0)];
        let input = |month, host, listed| {
            Price::choose(&own, "m", host, date(2026, month, 1), listed).map(|price| price.input)
        };
        let listed = price(1, None, 1.0);
        assert_eq!(
            [5, 6].map(|month| input(month, Some("b"), Some(&listed))),
            [Some(3.0), Some(6.0)]
        );
        assert_eq!([input(2, None, Some(&listed)), input(2, None, None)], [Some(1.0), Some(3.0)]);
        assert_eq!(input(7, Some("a"), None), Some(4.0));
        assert_eq!(Price::choose(&own, "other", None, date(2026, 7, 1), None), None);
    }
}
