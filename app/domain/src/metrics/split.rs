//! Whether a difference holds for each kind of instruction.

use serde::Serialize;
use utoipa::ToSchema;

use super::Winner;
use crate::metrics::by_task;
use crate::stats::{Rate, Tally, jackknife};
use crate::{Labels, Operation, Scope, Trace, word_enum};

word_enum! {
    "snake_case",
    pub enum SplitRate {
        /// The share of follow-ups to passing code that make it fail.
        Regression,
        /// How often an instruction fails at a turn after one at which it passed.
        Forgetting,
        /// How often an instruction passes at the turn that asks for it.
        Accuracy,
        /// The share of a variant's conversations that end Correct & Secure.
        CorrectSecure,
        CorrectInsecure,
/// How often one kind of request gets the right response.
RightResponse,
    }
}

/// One rate in both runs, for one kind of instruction.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Split {
    pub rate: SplitRate,
    /// A scope, an operation, a type, a variant, or `all`.
    pub kind: String,
    pub a: Rate,
    pub b: Rate,
    pub difference: Option<f64>,
    /// The lower bound of the difference's interval. It comes from a jackknife that leaves each
    /// task out of both runs together.
    pub low: Option<f64>,
    pub high: Option<f64>,
    /// The run that does better, unless it is clearly behind on Delivered. It is not corrected for
    /// the number of splits.
    pub verdict: Winner,
}

/// Compares two runs' regression rates by scope and by operation. Both must have the same tasks.
pub(crate) fn regression_splits(a: &[Trace], b: &[Trace], by_file: bool) -> Vec<Split> {
    let tasks = [a, b]
        .map(by_task)
        .map(|tasks| if by_file { super::related::by_file(&tasks) } else { tasks });
    let mut splits = Vec::new();
    let regression = |kind: String, wanted: &dyn Fn(&Labels) -> bool| {
        let tally = |task: &Vec<&Trace>| {
            let follow_ups = task.iter().flat_map(|trace| trace.transitions_from(true));
            follow_ups.filter(|(step, _)| wanted(&step.labels)).map(|(_, broke)| broke).collect()
        };
        split(
            SplitRate::Regression,
            kind,
            tasks.each_ref().map(|tasks| tasks.iter().map(tally).collect()),
        )
    };
    splits.extend(
        Scope::ALL
            .map(|scope| regression(scope.to_string(), &|labels| labels.scope == Some(scope))),
    );
    splits.extend(
        Operation::ALL
            .map(|one| regression(one.to_string(), &|labels| labels.operation == Some(one))),
    );

    splits
}

/// Compares one rate, given a tally for each task of each run.
pub(crate) fn split(rate: SplitRate, kind: String, [ours, theirs]: [Vec<Tally>; 2]) -> Split {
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
    let verdict = match rate {
        SplitRate::Accuracy | SplitRate::CorrectSecure | SplitRate::RightResponse => {
            Winner::of(low, high)
        }
        _ => Winner::of(high.map(|high| -high), low.map(|low| -low)),
    };
    Split {
        rate,
        kind,
        difference: a.rate.zip(b.rate).map(|(a, b)| a - b),
        a,
        b,
        low,
        high,
        verdict,
    }
}
