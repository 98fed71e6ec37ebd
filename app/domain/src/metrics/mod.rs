//! Correctness over turns, as pure functions of outcomes. `docs/method.md` has the definitions.
//!
//! Turns within a task are not independent, so the task is the unit of every interval.

pub(crate) mod adherence;
pub(crate) mod delivered;
mod divergence;
mod drift;
mod form;
mod gap;
pub(crate) mod gate;
mod headline;
mod mean;
pub(crate) mod mst;
pub(crate) mod pass_rate;
pub(crate) mod related;
mod scores;
mod spending;
mod split;
pub(crate) mod testing;
pub(crate) mod transitions;
mod winner;

pub use adherence::{AdherenceMetrics, Agreement, Contingency};
pub use delivered::Delivered;
pub use divergence::Divergence;
pub use drift::Drift;
pub use form::{FormFailures, TurnRef};
pub use gap::Gap;
pub use gate::GateMetrics;
pub use headline::{Headline, Influences, Metric};
pub use mean::Mean;
pub(crate) use mean::average;
pub use mst::Mst;
pub use pass_rate::TurnRate;
pub use scores::{RankBy, Score, Scores};
pub use spending::{Call, Latency, Spend, Spending, TurnSpend};
pub use split::{Split, SplitRate};
pub(crate) use split::{regression_splits, split};
pub use testing::TestHabits;
pub use transitions::{InstructionRegression, Regression};
pub use winner::Winner;

use crate::Trace;
use crate::stats::Rate;

/// One task's conversations: the unit that intervals treat as independent.
pub(crate) type Cluster<'a> = Vec<&'a Trace>;

/// Groups conversations by task, in order of suite and task id whatever order they came in.
pub(crate) fn by_task(traces: &[Trace]) -> Vec<Cluster<'_>> {
    let mut sorted: Vec<&Trace> = traces.iter().collect();
    sorted.sort_by_key(|trace| &trace.key);
    sorted
        .chunk_by(|a, b| a.key.suite == b.key.suite && a.key.task_id == b.key.task_id)
        .map(<[_]>::to_vec)
        .collect()
}

/// The share of successes among the trials that each conversation yields.
fn rate<'a, Trials: IntoIterator<Item = bool>>(
    tasks: &[Cluster<'a>],
    trials: impl Fn(&'a Trace) -> Trials,
) -> Rate {
    Rate::clustered(tasks.iter().map(|task| task.iter().flat_map(|trace| trials(trace)).collect()))
}
