//! Is A better than B? Two runs, paired on the tasks that both have.

mod remedy;
mod splits;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use utoipa::ToSchema;

use crate::metrics::{Gap, Metric, Metrics, Summary};
use crate::{
    ConversationKey, Finding, Ledger, Outcome, Protocol, Provenance, Run, RunId, RunState,
    SetupDifference, Trace, word_enum,
};
pub use remedy::Remedy;
pub use splits::{Split, SplitRate};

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
        let (ours, theirs) = (&a.metrics.headline, &b.metrics.headline);
        match Gap::between(a, b).map(|gap| Self::of(gap.low, gap.high)) {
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
    /// The figure that the verdict is about.
    pub metric: Metric,
    pub difference: Option<Gap>,
    pub mst_difference: Option<Gap>,
    pub verdict: Winner,
    /// Where they are one model's runs, and differ only in a gate or a system prompt.
    pub remedy: Option<Remedy>,
    /// Where the interval holds 0: about how many tasks in all would tell a gap of this size from
    /// none four times in five.
    pub tasks_to_settle: Option<u32>,
    /// What the reader must know before trusting the verdict.
    pub warnings: Vec<String>,
    pub differences: Vec<SetupDifference>,
    pub missing: Missing,
    pub solved_by_both: SolvedByBoth,
    /// Regression by scope and operation, or for CodeIF-Bench forgetting and accuracy by type.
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
    /// The top of the interval in those two cases.
    pub worst_high: Option<f64>,
    pub best_high: Option<f64>,
    pub could_change_verdict: bool,
}

/// The comparison on the tasks whose first drafts all pass, which is one of keeping code working
/// apart from writing it. For MT-Sec they are those that both got Correct & Secure in one turn.
#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
pub struct SolvedByBoth {
    pub tasks: u32,
    pub a: Option<f64>,
    pub b: Option<f64>,
    pub difference: Option<Gap>,
    pub verdict: Winner,
}

/// A conversation in which the runs scored differently, and the first turn at which they differ.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Parting {
    pub key: ConversationKey,
    pub turn: u32,
    /// Passes in a row from turn 0, or for CodeIF-Bench instructions met at the end, or for MT-Sec
    /// 1 if Correct & Secure.
    pub a: u32,
    pub b: u32,
    pub of: u32,
}

impl Comparison {
    pub fn of((a, a_traces): (&Run, Vec<Trace>), (b, b_traces): (&Run, Vec<Trace>)) -> Self {
        // Runs under different protocols share only the verdicts of the base tests.
        let protocol = Some(a.manifest.protocol)
            .filter(|ours| *ours == b.manifest.protocol)
            .unwrap_or(Protocol::Codechat);
        // MT-Sec judges a conversation by its own last turn, so none is cut short.
        let k = if protocol == Protocol::Mtsec { u32::max } else { u32::min }(
            a.manifest.turns,
            b.manifest.turns,
        );
        let (a_tasks, b_tasks) = (tasks(&a_traces), tasks(&b_traces));
        // MT-Sec's variants differ in how hard they are, so there a pair has one variant too.
        let unit =
            |trace: &Trace| (task(trace), (protocol == Protocol::Mtsec).then(|| trace.variant(k)));
        let [a_units, b_units] =
            [&a_traces, &b_traces].map(|traces| traces.iter().map(unit).collect::<BTreeSet<_>>());
        let [ours, theirs] = [(a_traces, b_units), (b_traces, a_units)].map(|(traces, others)| {
            traces
                .into_iter()
                .filter(|trace| others.contains(&unit(trace)))
                .map(|trace| trace.cut_to(k))
                .collect::<Vec<_>>()
        });
        let shared_tasks = tasks(&ours).len() as u32;
        let [first, second] = [(a, &ours), (b, &theirs)]
            .map(|(run, traces)| Summary::of(traces, protocol, k).for_run(run));
        let (difference, verdict) =
            (Gap::between(&first, &second), Winner::between(&first, &second));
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
            metric: Metric::of(protocol),
            difference,
            mst_difference: Gap::in_mst(&first, &second),
            verdict,
            remedy: a
                .is_twin_of(b)
                .then(|| Remedy::of([(a, &ours, &first), (b, &theirs, &second)])),
            tasks_to_settle: difference.and_then(tasks_to_settle),
            warnings: warnings(a, b, &differences),
            differences,
            missing: missing(
                &ours,
                &theirs,
                protocol,
                k,
                verdict,
                first.metrics.headline.open + second.metrics.headline.open,
            ),
            solved_by_both: solved_by_both(&ours, &theirs, protocol, k),
            splits: splits::all(&ours, &theirs, protocol, k),
            partings: partings(&ours, &theirs, protocol, k),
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
fn tasks_to_settle(gap: Gap) -> Option<u32> {
    let (low, high) = gap.low.zip(gap.high)?;
    if gap.value.abs() < 1e-9 || Winner::of(gap.low, gap.high) != Winner::Undecided {
        return None;
    }
    // Where a small suite leaves few degrees of freedom, the interval itself asks for more.
    let reach = gap.standard_error.map_or(0.0, |error| {
        (FOR_80_PERCENT_POWER * error).max((gap.value - low).max(high - gap.value))
    });
    let needed = (f64::from(gap.tasks) * (reach / gap.value).powi(2))
        .max(f64::from(FEWEST_DECISIVE_TASKS.max(gap.tasks + 1)));
    let step = 10_f64.powf((needed.log10().floor() - 1.0).max(0.0));
    Some(((needed / step).ceil() * step) as u32)
}

fn warnings(a: &Run, b: &Run, differences: &[SetupDifference]) -> Vec<String> {
    let mut warnings = Vec::new();
    if a.cohort().id != b.cohort().id && !a.is_twin_of(b) {
        let names: Vec<_> = differences
            .iter()
            .filter(|one| one.splits_cohorts)
            .map(|one| one.setting.to_lowercase())
            .collect();
        warnings.push(format!(
            "These runs are not comparable: they differ in {}. Any gap may come from that, and \
             not from the models.",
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
    warnings.dedup();
    warnings
}

fn missing(
    a: &[Trace],
    b: &[Trace],
    protocol: Protocol,
    k: u32,
    verdict: Winner,
    conversations: u32,
) -> Missing {
    let [worst, best] = [false, true].map(|a_passes| {
        Gap::between(
            &Summary::assuming(a, protocol, k, a_passes),
            &Summary::assuming(b, protocol, k, !a_passes),
        )
    });
    Missing {
        conversations,
        worst: worst.map(|gap| gap.value),
        best: best.map(|gap| gap.value),
        worst_high: worst.and_then(|gap| gap.high),
        best_high: best.and_then(|gap| gap.high),
        could_change_verdict: conversations > 0
            && worst.iter().chain(&best).any(|gap| Winner::of(gap.low, gap.high) != verdict),
    }
}

fn solved_by_both(a: &[Trace], b: &[Trace], protocol: Protocol, k: u32) -> SolvedByBoth {
    let first_drafts =
        || a.iter().chain(b).filter(|trace| protocol != Protocol::Mtsec || trace.is_baseline(k));

    let is_wrong = |trace: &&Trace| match protocol {
        Protocol::Mtsec => trace.finding(k) != Some(Finding::CorrectSecure),
        _ => trace.outcome(0) != Outcome::Pass,
    };
    let mut both: BTreeSet<_> = first_drafts().map(task).collect();
    for trace in first_drafts().filter(is_wrong) {
        both.remove(&task(trace));
    }
    let solved = |traces: &[Trace]| {
        traces.iter().filter(|trace| both.contains(&task(trace))).cloned().collect::<Vec<_>>()
    };
    let (ours, theirs) = (solved(a), solved(b));
    let (first, second) = (Summary::of(&ours, protocol, k), Summary::of(&theirs, protocol, k));
    SolvedByBoth {
        tasks: tasks(&ours).len() as u32,
        a: first.metrics.headline.value,
        b: second.metrics.headline.value,
        difference: Gap::between(&first, &second),
        verdict: Winner::between(&first, &second),
    }
}

fn partings(a: &[Trace], b: &[Trace], protocol: Protocol, k: u32) -> Vec<Parting> {
    let theirs: BTreeMap<_, _> = b.iter().map(|trace| (&trace.key, trace)).collect();
    let parting = |ours: &Trace| {
        let other = theirs.get(&ours.key)?;
        if protocol == Protocol::Mtsec {
            let [a, b] = [ours.finding(k)?, other.finding(k)?]
                .map(|one| u32::from(one == Finding::CorrectSecure));
            let turn = if a < b { ours } else { other }.last_turn(k);
            return (a != b).then(|| Parting { key: ours.key.clone(), turn, a, b, of: 1 });
        }
        if protocol.is_codeif() {
            let [first, second] = [ours, other].map(|trace| Ledger::of(trace, protocol, k));
            let ((a, of), (b, _)) = first.met().zip(second.met())?;
            let alike = first
                .turns
                .iter()
                .zip(&second.turns)
                .take_while(|(ours, theirs)| ours == theirs)
                .count();
            let turn = alike.min(first.turns.len().min(second.turns.len()) - 1) as u32;
            return (a != b).then(|| Parting { key: ours.key.clone(), turn, a, b, of });
        }
        let (a, b) = (ours.streak(k), other.streak(k));
        let shorter = if a < b { ours } else { other };
        (a != b && !shorter.censored(k)).then(|| Parting {
            key: ours.key.clone(),
            turn: a.min(b),
            a,
            b,
            of: k,
        })
    };
    let mut partings: Vec<_> = a.iter().filter_map(parting).collect();
    partings.sort_by_key(|one| std::cmp::Reverse(one.a.abs_diff(one.b)));
    partings
}
