//! A CodeIF-Bench run's figures, for the command line.

use turnproof_domain::Metrics;
use turnproof_domain::metrics::Mean;
use turnproof_domain::protocols::Following;

use crate::format::{count_of, percent, range};
use crate::headline::Wording;
use crate::panels::terminal::{Block, table};
use crate::words;

pub fn report(metrics: &Metrics, all: &Following) -> Vec<Block> {
    let headline = metrics.headline;
    let wording = Wording::of(headline.metric);
    let mean =
        |mean: Mean| format!("{} ({})", percent(mean.value), range(mean.low, mean.high, percent));
    let turns = all.turns.iter().zip(&metrics.turns).map(|(one, base)| {
        [
            one.turn.to_string(),
            count_of(base.passed, base.graded),
            base.ungraded.to_string(),
            mean(one.detail.ia),
            mean(one.detail.ca),
            mean(one.detail.ifr),
        ]
    });
    let types = all.by_type.iter().map(|one| {
        let [ia, ca, ifr] = [one.ia, one.ca, one.ifr].map(|rate| count_of(rate.count, rate.of));
        [words::kind_name(&one.kind), ia, ca, ifr]
    });
    let summary = format!(
        "{}: {} ({}){}",
        wording.name,
        (wording.value)(headline.value),
        range(headline.low, headline.high, wording.value),
        words::left_open(&headline).map(|text| format!("\n{text}")).unwrap_or_default(),
    );
    vec![
        Block::Text(summary),
        table([">Turn", ">Base tests", ">Missing", ">IA", ">CA", ">IFR"], turns),
        table(["Type", ">IA", ">CA", ">IFR"], types),
    ]
}
