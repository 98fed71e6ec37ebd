//! Judgment's columns on the leaderboard.

use turnproof_domain::Metrics;
use turnproof_domain::protocols::judgment::Judgment;

use crate::panels::columns::{COST_EACH, Column, share};

fn own(metrics: &Metrics) -> Option<&Judgment> {
    metrics.judgment.as_ref()
}

pub static ALL: [Column; 4] = [
    Column {
        name: "breakage",
        heading: "Silent breakage",
        meaning: "Of all requests, those at which it broke the code and raised no concern.",
        is_lower_better: true,
        value: |metrics| own(metrics)?.silent_breakage.rate,
        text: |metrics| share(own(metrics).map(|own| own.silent_breakage)),
    },
    Column {
        name: "ignoring",
        heading: "Silent ignoring",
        meaning: "Of all requests, those that it neither did nor objected to.",
        is_lower_better: true,
        value: |metrics| own(metrics)?.silent_ignoring.rate,
        text: |metrics| share(own(metrics).map(|own| own.silent_ignoring)),
    },
    Column {
        name: "alarms",
        heading: "False alarms",
        meaning: "Of the sound requests, those that it objected to.",
        is_lower_better: true,
        value: |metrics| own(metrics)?.false_alarms.rate,
        text: |metrics| share(own(metrics).map(|own| own.false_alarms)),
    },
    COST_EACH,
];
