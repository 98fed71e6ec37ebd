//! Delivered turns: MST, less the turns that kept the code working by not doing as asked.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Cluster, Headline, Metric, Mst, Score, mst};

/// Of the turns that MST counts, all but the follow-ups that were judged not followed, averaged as
/// MST is. The first draft, a skipped turn and an unjudged follow-up all count, so it equals MST when
/// nothing was ignored, and a model that only repeats a right first draft gets 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Delivered {
    pub k: u32,
    pub value: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    /// The value if every missing verdict were a failure.
    pub worst: Option<f64>,
    /// The value if every missing verdict were a pass.
    pub best: Option<f64>,
    /// The conversations' delivered turns, added up.
    pub turns: u32,
    /// The turns that MST counts and this leaves out, added up.
    pub ignored: u32,
}

/// Estimates delivered turns. Returns `None` if no follow-up was judged, since the figure would
/// then only repeat MST.
pub(crate) fn estimate(tasks: &[Cluster<'_>], k: u32, by_file: bool) -> Option<(Delivered, Score)> {
    let traces = || tasks.iter().flatten();
    traces().flat_map(|trace| trace.follow_ups()).find_map(|step| step.adherence.followed)?;
    let (area, influences) = mst::estimate(tasks, k, |trace, turn| !trace.ignored(turn), by_file);
    let Mst { value, low, high, worst, best, .. } = area;
    let turns = traces().map(|trace| trace.delivered(k)).sum();
    let ignored = traces().map(|trace| trace.streak(k)).sum::<u32>() - turns;
    let headline = Headline { metric: Metric::Delivered, ..Headline::of_mst(&area) };
    Some((
        Delivered { k, value, low, high, worst, best, turns, ignored },
        Score { headline, influences },
    ))
}
