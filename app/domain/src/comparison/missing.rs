//! What the missing verdicts could do to a comparison.

use serde::Serialize;
use utoipa::ToSchema;

use super::Winner;
use crate::metrics::{Gap, RankBy};
use crate::{ProtocolId, Summary, Trace};

/// How far the missing verdicts could move the gap between two runs in one figure.
#[derive(Clone, Copy, Debug, Default, Serialize, ToSchema)]
pub struct Missing {
    /// The number of conversations, in both runs together, that a missing verdict leaves open.
    pub conversations: u32,
    /// The difference if all of A's missing verdicts were failures and all of B's were passes.
    pub worst: Option<f64>,
    /// The difference if all of A's missing verdicts were passes and all of B's were failures.
    pub best: Option<f64>,
    /// The upper bound of the interval around `worst`. `best_high` is the same for `best`.
    pub worst_high: Option<f64>,
    pub best_high: Option<f64>,
    /// Whether the missing verdicts could make a winner of a run that is not one now.
    pub could_change_verdict: bool,
}

impl Missing {
    /// Works out the extremes for the headline figure and for Delivered, in that order.
    pub(super) fn of(
        [a, b]: [&[Trace]; 2],
        [first, second]: [&Summary; 2],
        protocol: ProtocolId,
        k: u32,
    ) -> [Self; 2] {
        let conversations = first.metrics.headline.open + second.metrics.headline.open;
        let extremes = [false, true].map(|a_passes| {
            if conversations == 0 && protocol.scoring().metric().counts_turns() {
                return [first.clone(), second.clone()];
            }
            Summary::for_comparison([
                Summary::assuming(a, protocol, k, a_passes),
                Summary::assuming(b, protocol, k, !a_passes),
            ])
        });
        [RankBy::Mst, RankBy::Delivered].map(|figure| {
            let [worst, best] =
                extremes.each_ref().map(|[a, b]| Gap::in_figure(&a.scores, &b.scores, figure));
            let now = Winner::on(&first.scores, &second.scores, figure);
            let has_another_winner =
                |gap: &Gap| ![now, Winner::Undecided].contains(&Winner::of(gap.low, gap.high));
            Self {
                conversations,
                worst: worst.map(|gap| gap.value),
                best: best.map(|gap| gap.value),
                worst_high: worst.and_then(|gap| gap.high),
                best_high: best.and_then(|gap| gap.high),
                could_change_verdict: conversations > 0
                    && worst.iter().chain(&best).any(has_another_winner),
            }
        })
    }
}
