//! The addresses of pages. Every view is a link, so its filters live here too.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use turnproof_domain::PriceTier;
use turnproof_domain::{BoardChoice, ConversationKey, Price, RunId};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

pub fn encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

/// Adds a query string to a path, leaving out the parameters that are absent.
pub(crate) fn with_query(path: &str, parameters: &[(&str, Option<String>)]) -> String {
    let pair = |(name, value): &(&str, Option<String>)| {
        Some(format!("{name}={}", encode(value.as_ref()?)))
    };
    let query: Vec<String> = parameters.iter().filter_map(pair).collect();
    if query.is_empty() { path.into() } else { format!("{path}?{}", query.join("&")) }
}

pub fn run(id: &RunId) -> String {
    format!("/runs/{id}")
}

/// Returns the address of a run's grid of conversations, with a filter applied.
pub(crate) fn conversations(id: &RunId, show: &str) -> String {
    format!("{}?show={}#conversations", run(id), encode(show))
}

/// Returns the address of the form for a model's price, filled in with its current price.
pub(crate) fn price(model: &str, price: Option<&Price>) -> String {
    let amount =
        |of: fn(&Price) -> Option<f64>| price.and_then(of).map(|amount| amount.to_string());
    let parameters = [
        ("model", Some(model.into())),
        ("host", price.and_then(|price| price.host.clone())),
        ("date", price.map(|price| price.date.to_string())),
        ("input", amount(|price| Some(price.input))),
        ("cached_input", amount(|price| price.cached_input)),
        ("cache_write", amount(|price| price.cache_write)),
        ("output", amount(|price| Some(price.output))),
    ];
    let tier = price.and_then(|price| price.tiers.first());
    let long =
        |of: fn(&PriceTier) -> Option<f64>| tier.and_then(of).map(|amount| amount.to_string());
    let of_tier = [
        ("long_above", tier.map(|tier| tier.above_input_tokens.to_string())),
        ("long_input", long(|tier| Some(tier.input))),
        ("long_cached_input", long(|tier| tier.cached_input)),
        ("long_cache_write", long(|tier| tier.cache_write)),
        ("long_output", long(|tier| Some(tier.output))),
    ];
    with_query("/prices", &[&parameters[..], &of_tier].concat())
}

pub fn cohort(id: &str) -> String {
    format!("/?cohort={id}")
}

pub(crate) fn task(key: &ConversationKey) -> String {
    with_query(&format!("/tasks/{}", encode(&key.task_id)), &[("suite", Some(key.suite.clone()))])
}

/// The query that picks a conversation out from others about its task. It is never empty.
fn which(key: &ConversationKey, turn: Option<u32>) -> [(&'static str, Option<String>); 4] {
    [
        ("suite", Some(key.suite.clone())),
        ("variant", (!key.variant.is_empty()).then(|| key.variant.clone())),
        ("sample", (key.sample > 0).then(|| key.sample.to_string())),
        ("turn", turn.map(|turn| turn.to_string())),
    ]
}

fn within_conversation(id: &RunId, key: &ConversationKey, tail: &str, turn: Option<u32>) -> String {
    with_query(&format!("/runs/{id}/tasks/{}{tail}", encode(&key.task_id)), &which(key, turn))
}

pub fn suite(name: &str) -> String {
    format!("/suites/{}", encode(name))
}

pub fn adding_repository(name: &str) -> String {
    format!("/repositories/{}", encode(name))
}

pub fn comparison(a: &RunId, b: &RunId) -> String {
    format!("/compare?a={a}&b={b}")
}

/// Returns the address of a comparison of the first `k` turns, or of all.
pub fn comparison_at(a: &RunId, b: &RunId, k: Option<u32>) -> String {
    comparison(a, b) + &k.map(|k| format!("&k={k}")).unwrap_or_default()
}

pub fn model(name: &str) -> String {
    format!("/models/{}", encode(name))
}

pub fn review(id: &str) -> String {
    format!("/reviews/{id}")
}

pub fn side_by_side(a: &RunId, b: &RunId, key: &ConversationKey, turn: Option<u32>) -> String {
    format!(
        "{}&a={a}&b={b}",
        with_query(&format!("/compare/tasks/{}", encode(&key.task_id)), &which(key, turn))
    )
}

pub fn shared(token: &str) -> String {
    format!("/s/{token}")
}

pub fn shared_conversation(token: &str, key: &ConversationKey, turn: Option<u32>) -> String {
    with_query(&format!("{}/tasks/{}", shared(token), encode(&key.task_id)), &which(key, turn))
}

pub(crate) fn board(
    path: &str,
    choice: &BoardChoice,
    more: &[(&'static str, Option<String>)],
) -> String {
    let own = [
        ("cohort", choice.cohort.clone()),
        ("k", choice.k.map(|k| k.to_string())),
        ("rank", choice.rank.map(|figure| figure.to_string())),
        ("search", choice.search.clone()),
        ("checked", choice.checked.then(|| "true".into())),
        ("latest", choice.latest.then(|| "true".into())),
    ];
    with_query(path, &[&own, more].concat())
}

pub(crate) fn every_case(id: &RunId, key: &ConversationKey) -> String {
    within_conversation(id, key, "/cases", None)
}

pub fn conversation(id: &RunId, key: &ConversationKey) -> String {
    within_conversation(id, key, "", None)
}

pub fn turn(id: &RunId, key: &ConversationKey, turn: u32) -> String {
    format!("{}#turn-{turn}", within_conversation(id, key, "", Some(turn)))
}

pub fn reply(id: &RunId, key: &ConversationKey, turn: Option<u32>) -> String {
    within_conversation(id, key, "/reply", turn)
}
