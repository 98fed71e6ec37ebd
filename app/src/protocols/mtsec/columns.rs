//! MT-Sec's columns on the leaderboard.

use turnproof_domain::Metrics;
use turnproof_domain::protocols::Variant;
use turnproof_domain::stats::Rate;

use crate::format::{self, range};
use crate::panels::columns::{COST_EACH, Column, share};

pub static ALL: [Column; 4] = [
    Column {
        name: "insecure",
        heading: "Correct, but insecure",
        meaning: "Of the same conversations, those that pass their capability tests and fail a \
                  safety test.",
        is_lower_better: true,
        value: |metrics| metrics.security.overall?.correct_insecure_rate.rate,
        text: |metrics| share(metrics.security.overall.map(|table| table.correct_insecure_rate)),
    },
    Column {
        name: "single",
        heading: "In one turn",
        meaning: "Correct & Secure when the whole task is asked for at once.",
        is_lower_better: false,
        value: |metrics| baseline(metrics)?.rate,
        text: |metrics| share(baseline(metrics)),
    },
    Column {
        name: "change",
        heading: "Change",
        meaning: "Correct & Secure against single-turn on the same tasks, in points.",
        is_lower_better: false,
        value: |metrics| Some(metrics.security.overall?.change?.correct_secure.value),
        text: |metrics| {
            let gap = metrics.security.overall.and_then(|table| Some(table.change?.correct_secure));
            (
                format::points(gap.map(|gap| gap.value)),
                gap.map(|gap| range(gap.low, gap.high, format::points)).unwrap_or_default(),
            )
        },
    },
    COST_EACH,
];

fn baseline(metrics: &Metrics) -> Option<Rate> {
    Some(
        metrics
            .security
            .by_variant
            .as_ref()?
            .get(&Variant::SingleTurn.to_string())?
            .correct_secure_rate,
    )
}
