//! The panel that shows what the regression gate did.

use leptos::prelude::*;

use super::overview::tile;
use super::{Filter, RunFigures};
use crate::format::{count, count_of, counted, dollars, percent, range};
use crate::words;

pub fn tiles(page: &RunFigures<'_>) -> Option<AnyView> {
    let (gate, retries) = (page.metrics.gate?, page.metrics.spending.retry_usage);
    let share = |rate: turnproof_domain::stats::Rate| {
        format!("{} ({})", percent(rate.rate), range(rate.low, rate.high, percent))
    };
    let tiles = [
        tile(
            "Caught by the gate",
            count(gate.caught.count),
            share(gate.caught),
            format!(
                "Of {}, these newly failed a pinned test",
                counted(gate.caught.of, "follow-up")
            ),
            page.link(&Filter::Caught),
        ),
        tile(
            "Repaired",
            count(gate.repaired),
            String::new(),
            "A retry passed the pinned tests again".into(),
            page.link(&Filter::Repaired),
        ),
        tile(
            "Rolled back",
            count(gate.rolled_back),
            String::new(),
            "The last good code stayed, so these were not done as asked".into(),
            page.link(&Filter::RolledBack),
        ),
        tile(
            "False greens",
            count(gate.false_greens.count),
            share(gate.false_greens),
            format!(
                "{} accepted changes broke a test that the gate does not see",
                count_of(gate.false_greens.count, gate.false_greens.of)
            ),
            page.link(&Filter::FalseGreen),
        ),
        tile(
            "Extra calls",
            count(gate.retries),
            format!("Cost {}", dollars(retries.cost).to_lowercase()),
            words::capitalised(words::tokens(retries.tokens)),
            page.link(&Filter::Caught),
        ),
    ];
    Some(
        view! {
            <section class="tiles" aria-label="The regression gate">
                {tiles}
            </section>
        }
        .into_any(),
    )
}
