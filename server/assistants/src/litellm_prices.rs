//! Reads the table of prices that the LiteLLM project publishes.

use jiff::civil::Date;
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use turnproof_domain::{Error, Price, PriceTier, Result};

pub const LITELLM_PRICES_URL: &str =
    "https://raw.githubusercontent.com/BerriAI/litellm/main/model_prices_and_context_window.json";

/// The providers in the table that serve at one known host.
const HOSTS: [(&str, &str); 9] = [
    ("openai", "api.openai.com"),
    ("anthropic", "api.anthropic.com"),
    ("gemini", "generativelanguage.googleapis.com"),
    ("xai", "api.x.ai"),
    ("mistral", "api.mistral.ai"),
    ("deepseek", "api.deepseek.com"),
    ("groq", "api.groq.com"),
    ("together_ai", "api.together.xyz"),
    ("openrouter", "openrouter.ai"),
];

type Row = Map<String, Value>;

/// Returns the prices of the chat models in the table, as of `date`. `only` names one of its providers
/// and the host at which the team reaches it. Without that, every provider with a known host is read.
pub fn read_litellm_prices(
    table: &[u8],
    only: Option<(&str, &str)>,
    date: Date,
) -> Result<Vec<Price>> {
    let table = table.strip_prefix("\u{feff}".as_bytes()).unwrap_or(table);
    let rows: Row = serde_json::from_slice(table).map_err(|error| {
        Error::Input(format!(
            "that is not LiteLLM's table, which is one JSON object in UTF-8: {error}"
        ))
    })?;
    let hosts = only.as_ref().map_or(&HOSTS[..], std::slice::from_ref);
    let price = |(name, row): (&String, &Value)| {
        let (provider, host) =
            hosts.iter().find(|(provider, _)| row["litellm_provider"] == *provider)?;
        let row =
            row.as_object().filter(|_| row["mode"] == "chat" || row["mode"] == "responses")?;
        let mut tiers = tiers(row)?;
        let PriceTier { input, cached_input, cache_write, output, .. } = tiers.remove(0);
        let model = name.strip_prefix(&format!("{provider}/")).unwrap_or(name).into();
        let host = Some((*host).into());
        Some(Price { model, host, date, input, cached_input, cache_write, output, tiers })
    };
    // A model can be listed with and without its provider's prefix. The row with the prefix counts.
    let mut rows: Vec<_> = rows.iter().collect();
    rows.sort_by_key(|(name, _)| name.contains('/'));
    let (mut prices, mut refusal) = (BTreeMap::new(), None);
    for price in rows.into_iter().filter_map(price) {
        match price.check() {
            Ok(()) => _ = prices.insert((price.host.clone(), price.model.clone()), price),
            Err(why) => refusal = Some(why),
        }
    }
    if prices.is_empty() {
        let whose = only.map_or("a known provider", |(provider, _)| provider);
        return Err(Error::Input(refusal.unwrap_or_else(|| {
            format!(
                "that table has no price for a chat model whose \"litellm_provider\" is {whose}"
            )
        })));
    }
    Ok(prices.into_values().collect())
}

/// Returns a row's base price and then its tiers, which the table gives in either of two forms.
fn tiers(row: &Row) -> Option<Vec<PriceTier>> {
    let mut tiers: Vec<PriceTier> = match row.get("tiered_pricing").and_then(Value::as_array) {
        Some(ranges) => ranges
            .iter()
            .map(|range| tier(range.as_object()?, "", range["range"][0].as_f64()? as u64))
            .collect::<Option<_>>()?,
        None => {
            let long = row.keys().filter_map(|name| {
                let suffix = name.strip_prefix("input_cost_per_token")?;
                let thousands: u64 =
                    suffix.strip_prefix("_above_")?.strip_suffix("k_tokens")?.parse().ok()?;
                tier(row, suffix, thousands.checked_mul(1000)?)
            });
            [tier(row, "", 0)?].into_iter().chain(long).collect()
        }
    };
    tiers.sort_by_key(|tier| tier.above_input_tokens);
    (tiers.first()?.above_input_tokens == 0).then_some(tiers)
}

/// Reads the prices whose names end in `suffix`. One that a tier leaves out is the base price.
fn tier(row: &Row, suffix: &str, above_input_tokens: u64) -> Option<PriceTier> {
    let per_million = |name: &str| {
        let per_token = row.get(&format!("{name}{suffix}")).or(row.get(name))?.as_f64()?;
        // Rounding undoes the error of the multiplication, so that 3e-7 gives 0.3.
        Some((per_token * 1e12).round() / 1e6)
    };
    Some(PriceTier {
        above_input_tokens,
        input: per_million("input_cost_per_token")?,
        cached_input: per_million("cache_read_input_token_cost"),
        cache_write: per_million("cache_creation_input_token_cost"),
        output: per_million("output_cost_per_token")?,
    })
}
