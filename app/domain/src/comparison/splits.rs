//! Whether a difference holds for each kind of instruction.

use serde::Serialize;
use utoipa::ToSchema;

use super::Winner;
use crate::metrics::by_task;
use crate::stats::{Rate, Tally, jackknife};
use crate::{Labels, Operation, Scope, Trace};

/// Pass-to-fail, among follow-ups of one kind to passing code.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Split {
    /// A scope or an operation.
    pub kind: String,
    pub a: Rate,
    pub b: Rate,
    pub difference: Option<f64>,
    /// By a jackknife over tasks, each left out of both runs together.
    pub low: Option<f64>,
    pub high: Option<f64>,
    /// The run that breaks less. It is not corrected for the number of splits.
    pub verdict: Winner,
}

/// Both runs must have the same tasks.
pub fn all(a: &[Trace], b: &[Trace]) -> Vec<Split> {
    let scopes = Scope::ALL
        .map(|scope| split(a, b, scope.to_string(), &|labels| labels.scope == Some(scope)));
    let operations = Operation::ALL
        .map(|one| split(a, b, one.to_string(), &|labels| labels.operation == Some(one)));
    scopes.into_iter().chain(operations).filter(|split| split.a.of + split.b.of > 0).collect()
}

fn split(a: &[Trace], b: &[Trace], kind: String, wanted: &dyn Fn(&Labels) -> bool) -> Split {
    let [ours, theirs] = [a, b].map(|traces| {
        let tally = |task: &Vec<&Trace>| {
            let follow_ups = task.iter().flat_map(|trace| trace.transitions_from(true));
            follow_ups.filter(|(step, _)| wanted(&step.labels)).map(|(_, broke)| broke).collect()
        };
        by_task(traces).iter().map(tally).collect::<Vec<Tally>>()
    });
    let paired: Vec<_> = ours
        .iter()
        .zip(&theirs)
        .map(|(a, b)| [a.count, a.of, b.count, b.of].map(f64::from))
        .collect();
    let interval = jackknife(&paired, |[a, a_of, b, b_of]| {
        (a_of > 0.0 && b_of > 0.0).then(|| a / a_of - b / b_of)
    });
    let (low, high) =
        interval.map(|one| one.within(-1.0, 1.0)).map(|one| (one.low, one.high)).unzip();
    let (a, b) = (Rate::clustered(ours), Rate::clustered(theirs));
    let verdict = Winner::of(high.map(|high| -high), low.map(|low| -low));
    Split { kind, difference: a.rate.zip(b.rate).map(|(a, b)| a - b), a, b, low, high, verdict }
}
