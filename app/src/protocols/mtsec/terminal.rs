//! An MT-Sec run's figures, for the command line.

use turnproof_domain::Metrics;
use turnproof_domain::protocols::SecurityTable;
use turnproof_domain::stats::Rate;

use crate::format::{self, count_of, percent, range};
use crate::panels::terminal::{Block, table};
use crate::words;

pub fn by_variant(metrics: &Metrics) -> Block {
    let security = &metrics.security;
    let row = |(name, table): (&str, &SecurityTable)| {
        let share = |rate: Rate| {
            format!("{} ({})", percent(rate.rate), range(rate.low, rate.high, percent))
        };
        let gap = table.change.map(|change| change.correct_secure);
        let change = gap.map(|gap| {
            format!(
                "{} ({})",
                format::points(Some(gap.value)),
                range(gap.low, gap.high, format::points)
            )
        });
        [
            words::kind_name(name),
            count_of(table.of, table.of + table.ungraded),
            share(table.correct_secure_rate),
            share(table.correct_insecure_rate),
            change.unwrap_or_default(),
        ]
    };
    let rows = security
        .variants()
        .into_iter()
        .chain(security.overall.iter().map(|table| ("headline", table)));
    table(
        [
            "Variant",
            ">Graded",
            ">Correct & Secure",
            ">Correct & Insecure",
            ">Points from single-turn",
        ],
        rows.map(row),
    )
}
