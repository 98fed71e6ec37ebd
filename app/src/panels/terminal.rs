//! A run's figures as plain text, for the command line to lay out.

use turnproof_domain::Metrics;
use turnproof_domain::metrics::TurnRate;
use turnproof_domain::stats::Rate;

use crate::format::{self, count_of, percent, range, turns};

pub enum Block {
    Text(String),
    /// A table. A heading that begins with `>` aligns its column to the right.
    Table {
        headings: Vec<&'static str>,
        rows: Vec<Vec<String>>,
    },
}

pub fn table<const N: usize>(
    headings: [&'static str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Block {
    Block::Table { headings: headings.into(), rows: rows.into_iter().map(Vec::from).collect() }
}

pub fn streaks(metrics: &Metrics) -> Vec<Block> {
    let mst = &metrics.mst;
    let turn = |turn: &TurnRate| {
        [
            turn.turn.to_string(),
            count_of(turn.passed, turn.graded),
            percent(turn.rate),
            range(turn.low, turn.high, percent),
            turn.ungraded.to_string(),
        ]
    };
    let rate = |name: &str, rate: Rate, counts: &str| {
        let basis = format!("{} {counts}", count_of(rate.count, rate.of));
        [name.into(), percent(rate.rate), range(rate.low, rate.high, percent), basis]
    };
    let (change, phi) = (metrics.relative_change_interval, metrics.contingency.phi_interval);
    let sustained = [
        format!("MST@{}", mst.k),
        turns(mst.value),
        range(mst.low, mst.high, turns),
        format!("{} conversations, {} cut short", metrics.conversations, mst.censored),
    ];
    let delivered = metrics.delivered.map(|one| {
        [
            "Delivered turns".into(),
            turns(one.value),
            range(one.low, one.high, turns),
            format!(
                "{} sustained turns ignored the request",
                count_of(one.ignored, one.ignored + one.turns)
            ),
        ]
    });
    let figures = [
        [
            "Relative change".into(),
            format::change(metrics.relative_change),
            format::interval(change, format::change),
            "last turn against the first".into(),
        ],
        rate("Regression", metrics.regression.overall, "follow-ups to passing code"),
        rate("Self-correction", metrics.self_correction, "follow-ups to failing code"),
        rate("Adherence", metrics.adherence.overall, "judged follow-ups"),
        [
            "Phi".into(),
            format::signed(metrics.contingency.phi),
            format::interval(phi, format::signed),
            "followed against passed".into(),
        ],
    ];
    vec![
        table(
            [">Turn", ">Passed", ">Rate", ">95% interval", ">Missing"],
            metrics.turns.iter().map(turn),
        ),
        table(
            ["Figure", ">Value", ">95% interval", "Counts"],
            [sustained].into_iter().chain(delivered).chain(figures),
        ),
    ]
}
