//! Mean Sustainable Turns (Guo et al., arXiv 2606.25747), extended to missing turns.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::mean::unanimous;
use super::{Cluster, Influences, related};
use crate::stats::StandardError;
use crate::{Outcome, Trace};

/// The length of the unbroken run of passes from turn 0, capped at k, averaged over all tasks and
/// then, unweighted, over suites.
///
/// A conversation that loses its verdict while still passing is censored there, so the value is
/// the sum over t < k of the Kaplan-Meier share still passing through turn t. A conversation that
/// is planned to be shorter than k scores at most its own length.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Mst {
    pub k: u32,
    pub value: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub by_suite: BTreeMap<String, Option<f64>>,
    /// Conversations whose streak ended at a missing verdict.
    pub censored: u32,
    /// The value if every missing verdict were a failure.
    pub worst: Option<f64>,
    /// The value if every missing verdict were a pass.
    pub best: Option<f64>,
    /// The value if every turn had passed. It is below k where some conversations are shorter.
    pub ceiling: Option<f64>,
    /// For each turn, the share of conversations that have neither failed nor ended by then.
    pub survival: Vec<Option<f64>>,
}

impl Mst {
    pub(crate) fn undefined(k: u32) -> Self {
        Self {
            k,
            value: None,
            low: None,
            high: None,
            by_suite: BTreeMap::new(),
            censored: 0,
            worst: None,
            best: None,
            ceiling: None,
            survival: vec![None; k as usize],
        }
    }
}

/// Says whether a turn of a streak adds to the figure.
pub(crate) type Counts = fn(&Trace, u32) -> bool;

/// Estimates MST or delivered turns. `counts` picks the turns of a streak that add to the figure:
/// all of them for MST, and fewer for delivered turns.
pub(crate) fn estimate(
    tasks: &[Cluster<'_>],
    k: u32,
    counts: Counts,
    by_file: bool,
) -> (Mst, Influences) {
    let suites: Vec<SuiteCurve<'_>> = tasks
        .chunk_by(|a, b| a[0].key.suite == b[0].key.suite)
        .map(|tasks| SuiteCurve::fit(tasks, k, counts))
        .collect();
    let traces = || tasks.iter().flatten();
    // Never extrapolate: some conversation must have a verdict at its last turn.
    let observed =
        k > 0 && traces().any(|trace| trace.outcome(trace.length(k) - 1).passed().is_some());
    let value_of = |suite: &SuiteCurve<'_>| suite.area().filter(|_| observed);
    let over_suites = |of: &dyn Fn(&SuiteCurve<'_>) -> Option<f64>| {
        let total: f64 = suites.iter().map(of).sum::<Option<_>>()?;
        (!suites.is_empty()).then(|| total / suites.len() as f64)
    };

    let value = over_suites(&value_of);
    let influences: Vec<_> = suites.iter().map(|suite| suite.influences(k)).collect();
    // Tasks with no verdict are left out of the standard error. Tasks that were cut short do not
    // count as evidence that all tasks agree.
    let informative: Vec<Vec<f64>> =
        influences.iter().map(|all| all.iter().flatten().copied().collect()).collect();
    let settled = |suite: &SuiteCurve<'_>| {
        suite.tasks.iter().filter(|task| task.iter().any(|trace| !trace.censored(k))).count()
    };
    let files: Vec<_> =
        suites.iter().filter(|_| by_file).map(|suite| related::files(suite.tasks)).collect();
    let min_tasks = suites.iter().map(settled).min().unwrap_or(0);
    let interval = value.filter(|_| min_tasks > 1).map(|value| {
        StandardError::stratified(&informative)
            .map(|error| {
                if by_file {
                    error.allowing_for(&related::summed(&influences, &files))
                } else {
                    error
                }
            })
            .map_or_else(|| unanimous(value, k.into(), min_tasks), |error| error.interval(value))
            .within(0.0, f64::from(k))
    });
    let assuming = |passes: bool| {
        let score = |trace: &Trace| {
            let lasts = |turn: &u32| match trace.outcome(*turn) {
                Outcome::Pass => true,
                other => passes && other.is_missing(),
            };
            (0..k).take_while(lasts).filter(|turn| counts(trace, *turn)).count() as u32
        };
        over_suites(&|suite| Some(suite.mean(score)))
    };
    let mst = Mst {
        k,
        value,
        low: interval.map(|interval| interval.low),
        high: interval.map(|interval| interval.high),
        by_suite: suites.iter().map(|suite| (suite.name().to_owned(), value_of(suite))).collect(),
        censored: traces().filter(|trace| trace.censored(k)).count() as u32,
        worst: assuming(false),
        best: assuming(true),
        ceiling: over_suites(&|suite| Some(suite.mean(|trace| trace.length(k)))),
        survival: (0..k as usize)
            .map(|turn| over_suites(&|suite| suite.points.get(turn).map(|point| point.surviving)))
            .collect(),
    };
    (mst, Influences { files, ..Influences::of_tasks(influences) })
}

/// One suite's Kaplan-Meier curve. A task weighs 1, shared among its conversations.
struct SuiteCurve<'a> {
    tasks: &'a [Cluster<'a>],
    /// The curve's point at each turn. It stops before k if every conversation that still passes
    /// has been censored.
    points: Vec<Point>,
    k: u32,
    counts: Counts,
}

struct Point {
    at_risk: f64,
    passing: f64,
    surviving: f64,
    /// Of the conversations that pass here, the share whose turn counts.
    counted: f64,
}

impl<'a> SuiteCurve<'a> {
    fn fit(tasks: &'a [Cluster<'a>], k: u32, counts: Counts) -> Self {
        let mut weights = vec![[0.0; 3]; k as usize];
        for task in tasks {
            let weight = 1.0 / task.len() as f64;
            for trace in task {
                for (turn, passed) in exposure(trace, k) {
                    let [at_risk, passing, counted] = &mut weights[turn];
                    *at_risk += weight;
                    *passing += weight * f64::from(passed);
                    *counted += weight * f64::from(passed && counts(trace, turn as u32));
                }
            }
        }
        let mut surviving = 1.0;
        let points = weights.into_iter().map_while(|[at_risk, passing, counted]| {
            if at_risk > 0.0 {
                surviving *= passing / at_risk;
            } else if surviving > 0.0 {
                return None;
            }
            let counted = if passing > 0.0 { counted / passing } else { 0.0 };
            Some(Point { at_risk, passing, surviving, counted })
        });
        Self { tasks, points: points.collect(), k, counts }
    }

    fn name(&self) -> &str {
        &self.tasks[0][0].key.suite
    }

    fn area(&self) -> Option<f64> {
        (self.points.len() == self.k as usize).then(|| self.area_from(0))
    }

    fn area_from(&self, turn: usize) -> f64 {
        self.points[turn..].iter().map(|point| point.surviving * point.counted).sum()
    }

    fn mean(&self, length: impl Fn(&Trace) -> u32) -> f64 {
        let task_mean = |task: &Cluster<'_>| {
            task.iter().map(|trace| f64::from(length(trace))).sum::<f64>() / task.len() as f64
        };
        self.tasks.iter().map(task_mean).sum::<f64>() / self.tasks.len() as f64
    }

    /// The area's derivative by each task's weight. With nothing censored it is
    /// (streak − mean) / tasks, which makes the interval the ordinary t interval of the streaks.
    fn influences(&self, k: u32) -> Vec<Option<f64>> {
        let remaining: Vec<f64> = (0..self.points.len()).map(|turn| self.area_from(turn)).collect();
        let at_turn = |(trace, (turn, passed)): (&Trace, (usize, bool))| {
            let point = self.points.get(turn).filter(|point| point.passing > 0.0)?;
            let share = f64::from(passed) / point.passing;
            let on_survival = remaining[turn] * (share - 1.0 / point.at_risk);
            let counted = f64::from((self.counts)(trace, turn as u32));
            Some(on_survival + point.surviving * share * (counted - point.counted))
        };
        let of_task = |task: &Cluster<'_>| {
            let turns =
                task.iter().flat_map(|trace| exposure(trace, k).map(move |turn| (*trace, turn)));
            let mut turns = turns.peekable();
            turns.peek()?;
            Some(turns.filter_map(at_turn).sum::<f64>() / task.len() as f64)
        };
        self.tasks.iter().map(of_task).collect()
    }
}

/// The turns at which a conversation's streak was at stake, and whether it lasted through each. It
/// ends at a failure, or when the conversation is over.
fn exposure(trace: &Trace, k: u32) -> impl Iterator<Item = (usize, bool)> {
    let streak = trace.streak(k);
    let ended = streak < k && !trace.censored(k);
    (0..streak + u32::from(ended)).map(move |turn| (turn as usize, turn < streak))
}
