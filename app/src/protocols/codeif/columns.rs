//! CodeIF-Bench's columns on the leaderboard.

use turnproof_domain::Metrics;
use turnproof_domain::metrics::Mean;
use turnproof_domain::protocols::codeif::Rates;

use crate::format::{percent, range};
use crate::panels::columns::{COST_EACH, Column, FIRST};

pub static ALL: [Column; 4] = [
    FIRST,
    Column {
        name: "ia",
        heading: "Done when asked",
        meaning: "IA: how often a turn's own instruction passes, averaged over a task's turns.",
        is_lower_better: false,
        value: |metrics| overall(metrics, |rates| rates.ia).value,
        text: |metrics| mean(overall(metrics, |rates| rates.ia)),
    },
    Column {
        name: "ifr",
        heading: "Forgotten",
        meaning: "IFR: of the instructions that passed earlier, the share that fail, averaged in \
                  the same way.",
        is_lower_better: true,
        value: |metrics| overall(metrics, |rates| rates.ifr).value,
        text: |metrics| mean(overall(metrics, |rates| rates.ifr)),
    },
    COST_EACH,
];

fn overall(metrics: &Metrics, pick: fn(Rates) -> Mean) -> Mean {
    metrics.instruction_following.as_ref().map(|all| pick(all.overall)).unwrap_or_default()
}

fn mean(mean: Mean) -> (String, String) {
    (percent(mean.value), range(mean.low, mean.high, percent))
}
