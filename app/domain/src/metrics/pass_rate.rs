//! The pass rate at each turn, which makes up the degradation curve.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Cluster, rate};
use crate::stats::{Interval, Tally, jackknife};
use crate::{Outcome, Trace};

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

pub(crate) fn at(tasks: &[Cluster<'_>], turn: u32) -> TurnRate {
    of(tasks, turn, |trace| trace.outcome(turn))
}

/// Returns the pass rate at the end. Each conversation counts at the last turn of its own `length`,
/// so that short ones are not left out.
pub(crate) fn at_the_end(
    tasks: &[Cluster<'_>],
    k: u32,
    length: impl Fn(&Trace) -> u32,
) -> TurnRate {
    of(tasks, k.saturating_sub(1), |trace| trace.outcome(length(trace).saturating_sub(1)))
}

fn of(tasks: &[Cluster<'_>], turn: u32, outcome: impl Fn(&Trace) -> Outcome) -> TurnRate {
    let passing = rate(tasks, |trace| outcome(trace).passed());
    let missing = tasks.iter().flatten().filter(|trace| outcome(trace).is_missing());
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

/// Returns (the rate at the end − turn 0's) / turn 0's, with its interval. It is undefined with one
/// turn, or when nothing passed turn 0.
pub(crate) fn relative_change(
    tasks: &[Cluster<'_>],
    k: u32,
    length: impl Fn(&Trace) -> u32,
) -> (Option<f64>, Option<Interval>) {
    if k < 2 {
        return (None, None);
    }
    let change = |[first, first_of, last, last_of]: [f64; 4]| {
        (first > 0.0 && last_of > 0.0).then(|| (last / last_of) / (first / first_of) - 1.0)
    };
    let counts = |task: &[&Trace]| {
        let first: Tally = task.iter().filter_map(|trace| trace.outcome(0).passed()).collect();
        let at_the_end = |trace: &&Trace| trace.outcome(length(trace) - 1).passed();
        let last: Tally = task.iter().filter_map(at_the_end).collect();
        [first.count, first.of, last.count, last.of].map(f64::from)
    };
    let clusters: Vec<_> = tasks.iter().map(|task| counts(task)).collect();
    let interval = jackknife(&clusters, change).map(|interval| interval.within(-1.0, f64::MAX));
    (change(counts(&tasks.concat())), interval)
}
