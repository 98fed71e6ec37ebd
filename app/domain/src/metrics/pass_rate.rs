//! The degradation curve.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Cluster, rate};
use crate::stats::{Interval, Tally, jackknife};

/// Conversations that pass at a turn, over those graded at it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TurnRate {
    pub turn: u32,
    pub passed: u32,
    pub graded: u32,
    /// Conversations that should have a verdict at this turn and have none, whatever the reason.
    pub ungraded: u32,
    pub rate: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

pub(super) fn at(tasks: &[Cluster<'_>], turn: u32) -> TurnRate {
    let passing = rate(tasks, |trace| trace.outcome(turn).passed());
    let missing = tasks.iter().flatten().filter(|trace| trace.outcome(turn).is_missing());
    TurnRate {
        turn,
        passed: passing.count,
        graded: passing.of,
        ungraded: missing.count() as u32,
        rate: passing.rate,
        low: passing.low,
        high: passing.high,
    }
}

/// (last turn's rate − turn 0's) / turn 0's. Undefined with one turn, or when nothing passed turn 0.
pub(super) fn relative_change(tasks: &[Cluster<'_>], k: u32) -> (Option<f64>, Option<Interval>) {
    if k < 2 {
        return (None, None);
    }
    let change = |[first, first_of, last, last_of]: [f64; 4]| {
        (first > 0.0 && last_of > 0.0).then(|| (last / last_of) / (first / first_of) - 1.0)
    };
    let counts = |task: &[&crate::Trace]| {
        let [first, last]: [Tally; 2] = [0, k - 1]
            .map(|turn| task.iter().filter_map(|trace| trace.outcome(turn).passed()).collect());
        [first.count, first.of, last.count, last.of].map(f64::from)
    };
    let clusters: Vec<_> = tasks.iter().map(|task| counts(task)).collect();
    let interval = jackknife(&clusters, change).map(|interval| interval.within(-1.0, f64::MAX));
    (change(counts(&tasks.concat())), interval)
}
