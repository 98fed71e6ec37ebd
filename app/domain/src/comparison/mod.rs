//! Is A better than B? Two runs, paired on the tasks that both have.

mod splits;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use utoipa::ToSchema;

use crate::metrics::{Metrics, MstDifference, Summary};
use crate::{
    ConversationKey, Outcome, Provenance, Run, RunId, RunState, SetupDifference, Trace, word_enum,
};
pub use splits::Split;

/// The sum of the normal distribution's 97.5th and 80th percentiles.
const FOR_80_PERCENT_POWER: f64 = 2.801_585;
/// With fewer, even winning every task by the same margin settles nothing.
const FEWEST_DECISIVE_TASKS: u32 = 6;

word_enum! {
    "lowercase",
    pub enum Winner {
        A,
        B,
        Undecided,
    }
}

impl Winner {
    /// From the interval of A's advantage.
    fn of(low: Option<f64>, high: Option<f64>) -> Self {
        match low.zip(high) {
            Some((low, _)) if low > 0.0 => Self::A,
            Some((_, high)) if high < 0.0 => Self::B,
            _ => Self::Undecided,
        }
    }

    /// Nobody wins while the missing verdicts could reverse the order, as on the leaderboard.
    pub fn between(a: &Summary, b: &Summary) -> Self {
        let (ours, theirs) = (&a.metrics.mst, &b.metrics.mst);
        match MstDifference::between(a, b).map(|gap| Self::of(gap.low, gap.high)) {
            Some(Self::A) if ours.surely_above(theirs) => Self::A,
            Some(Self::B) if theirs.surely_above(ours) => Self::B,
            _ => Self::Undecided,
        }
    }
}

/// Every difference is A minus B.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Comparison {
    pub shared_tasks: u32,
    /// Whether the runs are in one cohort.
    pub comparable: bool,
    pub mst_difference: Option<MstDifference>,
    pub verdict: Winner,
    /// Where the interval holds 0: about how many tasks in all would tell a gap of this size from
    /// none four times in five.
    pub tasks_to_settle: Option<u32>,
    /// What the reader must know before trusting the verdict.
    pub warnings: Vec<String>,
    pub differences: Vec<SetupDifference>,
    pub missing: Missing,
    pub solved_by_both: SolvedByBoth,
    /// Regression rates, by scope and then by operation.
    pub splits: Vec<Split>,
    /// The widest first.
    pub partings: Vec<Parting>,
    pub a: Side,
    pub b: Side,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Side {
    pub id: RunId,
    /// The model, with the label if there is one, and the id if both have that name.
    pub name: String,
    /// Its tasks that the other run lacks.
    pub tasks_left_out: u32,
    /// On the shared tasks and turns alone.
    pub metrics: Metrics,
}

/// What the missing verdicts could do.
#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
pub struct Missing {
    /// In both runs, those whose streak ended at a missing verdict.
    pub conversations: u32,
    /// The difference if all of A's had failed and all of B's had passed.
    pub worst: Option<f64>,
    /// The other way round.
    pub best: Option<f64>,
    pub could_change_verdict: bool,
}

/// The comparison on the tasks whose first drafts all pass, which is one of keeping code working
/// apart from writing it.
#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
pub struct SolvedByBoth {
    pub tasks: u32,
    pub a: Option<f64>,
    pub b: Option<f64>,
    pub mst_difference: Option<MstDifference>,
    pub verdict: Winner,
}

/// A conversation in which one run's code was still passing at the turn where the other's failed.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Parting {
    pub key: ConversationKey,
    pub turn: u32,
    /// Passes in a row from turn 0.
    pub a: u32,
    pub b: u32,
}

impl Comparison {
    pub fn of((a, a_traces): (&Run, Vec<Trace>), (b, b_traces): (&Run, Vec<Trace>)) -> Self {
        let k = a.manifest.turns.min(b.manifest.turns);
        let (a_tasks, b_tasks) = (tasks(&a_traces), tasks(&b_traces));
        let shared: BTreeSet<_> = a_tasks.intersection(&b_tasks).cloned().collect();
        let shared_tasks = shared.len() as u32;
        let [ours, theirs] = [a_traces, b_traces].map(|traces| {
            traces
                .into_iter()
                .filter(|trace| shared.contains(&task(trace)))
                .map(|trace| trace.cut_to(k))
                .collect::<Vec<_>>()
        });
        let [first, second] = [(a, &ours), (b, &theirs)]
            .map(|(run, traces)| Summary::of(traces, k).priced(run.price.as_ref()));
        let (mst_difference, verdict) =
            (MstDifference::between(&first, &second), Winner::between(&first, &second));
        let side = |run: &Run, all: usize, summary: Summary| Side {
            id: run.id.clone(),
            name: if a.name() == b.name() {
                format!("{} (run {})", run.name(), run.id)
            } else {
                run.name()
            },
            tasks_left_out: all as u32 - shared_tasks,
            metrics: summary.metrics,
        };
        let differences = a.differences_from(b);
        Self {
            shared_tasks,
            comparable: a.cohort().id == b.cohort().id,
            mst_difference,
            verdict,
            tasks_to_settle: mst_difference.and_then(|gap| tasks_to_settle(gap, shared_tasks)),
            warnings: warnings(a, b, &differences),
            differences,
            missing: missing(&ours, &theirs, k, verdict),
            solved_by_both: solved_by_both(&ours, &theirs, k),
            splits: splits::all(&ours, &theirs),
            partings: partings(&ours, &theirs, k),
            a: side(a, a_tasks.len(), first),
            b: side(b, b_tasks.len(), second),
        }
    }
}

type TaskName = (String, String);

fn task(trace: &Trace) -> TaskName {
    (trace.key.suite.clone(), trace.key.task_id.clone())
}

fn tasks(traces: &[Trace]) -> BTreeSet<TaskName> {
    traces.iter().map(task).collect()
}

/// The standard error falls with the root of the number of tasks. Rounded up to two digits.
fn tasks_to_settle(gap: MstDifference, tasks: u32) -> Option<u32> {
    if gap.value.abs() < 1e-9 || Winner::of(gap.low, gap.high) != Winner::Undecided {
        return None;
    }
    let needed = gap
        .standard_error
        .map_or(0.0, |error| f64::from(tasks) * (FOR_80_PERCENT_POWER * error / gap.value).powi(2));
    let needed = needed.max(f64::from(FEWEST_DECISIVE_TASKS.max(tasks + 1)));
    let step = 10_f64.powf((needed.log10().floor() - 1.0).max(0.0));
    Some(((needed / step).ceil() * step) as u32)
}

fn warnings(a: &Run, b: &Run, differences: &[SetupDifference]) -> Vec<String> {
    let mut warnings = Vec::new();
    if a.cohort().id != b.cohort().id {
        let names: Vec<_> = differences
            .iter()
            .filter(|one| one.splits_cohorts)
            .map(|one| one.setting.to_lowercase())
            .collect();
        warnings.push(format!(
            "These runs are not comparable: they differ in {}. Any gap may come from that, and not from the models.",
            names.join(", ")
        ));
    }
    for run in [a, b] {
        if run.state != RunState::Complete {
            warnings.push(format!(
                "The run of {} is {}, so its figures are partial.",
                run.name(),
                run.state
            ));
        }
        if run.provenance == Provenance::SelfReported {
            warnings.push(format!(
                "The verdicts of {} were uploaded, and have not been checked here.",
                run.name()
            ));
        }
    }
    warnings
}

fn missing(a: &[Trace], b: &[Trace], k: u32, verdict: Winner) -> Missing {
    let [worst, best] = [false, true].map(|a_passes| {
        let filled = |traces: &[Trace], passes| {
            Summary::of(&traces.iter().map(|trace| trace.filled(k, passes)).collect::<Vec<_>>(), k)
        };
        MstDifference::between(&filled(a, a_passes), &filled(b, !a_passes))
    });
    let conversations = a.iter().chain(b).filter(|trace| trace.censored(k)).count() as u32;
    Missing {
        conversations,
        worst: worst.map(|gap| gap.value),
        best: best.map(|gap| gap.value),
        could_change_verdict: conversations > 0
            && worst.iter().chain(&best).any(|gap| Winner::of(gap.low, gap.high) != verdict),
    }
}

fn solved_by_both(a: &[Trace], b: &[Trace], k: u32) -> SolvedByBoth {
    let unsolved: BTreeSet<_> =
        a.iter().chain(b).filter(|trace| trace.outcome(0) != Outcome::Pass).map(task).collect();
    let solved = |traces: &[Trace]| {
        traces.iter().filter(|trace| !unsolved.contains(&task(trace))).cloned().collect::<Vec<_>>()
    };
    let (ours, theirs) = (solved(a), solved(b));
    let (first, second) = (Summary::of(&ours, k), Summary::of(&theirs, k));
    SolvedByBoth {
        tasks: tasks(&ours).len() as u32,
        a: first.metrics.mst.value,
        b: second.metrics.mst.value,
        mst_difference: MstDifference::between(&first, &second),
        verdict: Winner::between(&first, &second),
    }
}

fn partings(a: &[Trace], b: &[Trace], k: u32) -> Vec<Parting> {
    let theirs: BTreeMap<_, _> = b.iter().map(|trace| (&trace.key, trace)).collect();
    let parting = |ours: &Trace| {
        let other = theirs.get(&ours.key)?;
        let (a, b) = (ours.streak(k), other.streak(k));
        let shorter = if a < b { ours } else { other };
        (a != b && !shorter.censored(k)).then(|| Parting {
            key: ours.key.clone(),
            turn: a.min(b),
            a,
            b,
        })
    };
    let mut partings: Vec<_> = a.iter().filter_map(parting).collect();
    partings.sort_by_key(|one| std::cmp::Reverse(one.a.abs_diff(one.b)));
    partings
}
