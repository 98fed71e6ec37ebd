//! Is A better than B? Two runs, paired on the tasks that both have.

mod missing;
mod remedy;
mod warnings;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use utoipa::ToSchema;

use crate::metrics::{Divergence, Gap, Metric, RankBy, Split, Winner};
use crate::stats::FOR_80_PERCENT_POWER;
use crate::{Metrics, ProtocolId, Run, RunId, SetupDifference, Summary, Trace};

pub use missing::Missing;
pub use remedy::Remedy;

/// With fewer tasks than this, even winning every task by the same margin is not significant.
const MIN_DECISIVE_TASKS: u32 = 6;

/// A comparison of two runs on the tasks that they share. Every difference is A minus B.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Comparison {
    pub shared_tasks: u32,
    /// Whether the runs are in one cohort.
    pub comparable: bool,
    /// Whether the runs' protocols have a figure in common. If not, there can be no winner.
    pub shares_a_figure: bool,
    /// The figure that the verdict is about.
    pub metric: Metric,
    pub difference: Option<Gap>,
    pub mst_difference: Option<Gap>,
    /// The winner on `metric`. It is undecided where `delivered_verdict` names the other run.
    pub verdict: Winner,
    /// The winner on `metric` alone, whatever the runs delivered.
    pub headline_verdict: Winner,
    /// The gap in delivered turns. It is null unless both runs have that figure.
    pub delivered_difference: Option<Gap>,
    pub delivered_verdict: Winner,
    /// The effect of a change of set-up, if the runs are of one model and differ only in that.
    pub remedy: Option<Remedy>,
    /// Roughly how many tasks in total would detect a gap of this size with 80% power. It is given
    /// only when the interval contains 0.
    pub tasks_to_settle: Option<u32>,
    /// What the reader must know before trusting the verdict.
    pub warnings: Vec<String>,
    pub differences: Vec<SetupDifference>,
    pub missing: Missing,
    /// What the missing verdicts could do to the gap in delivered turns.
    pub delivered_missing: Missing,
    pub solved_by_both: SolvedByBoth,
    /// The protocol's rates for each kind of request, such as regression by scope and operation.
    pub splits: Vec<Split>,
    /// The conversations on which the runs scored differently, the largest difference first.
    #[serde(rename = "partings")]
    pub divergences: Vec<Divergence>,
    pub a: Side,
    pub b: Side,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Side {
    pub id: RunId,
    /// The model, with the label if there is one, and its endpoint or id if both have that name.
    pub name: String,
    /// The number of this run's tasks that the other run lacks.
    pub tasks_left_out: u32,
    /// Whether a verdict would change if this run's failures of form had passed.
    pub hangs_on_form: bool,
    /// The run's metrics, computed on the shared tasks and turns only.
    pub metrics: Metrics,
}

/// The comparison on the tasks whose first drafts all pass, which separates keeping code working
/// from writing it. Security tasks count if both runs got them Correct & Secure in one turn.
#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
pub struct SolvedByBoth {
    pub tasks: u32,
    pub a: Option<f64>,
    pub b: Option<f64>,
    pub difference: Option<Gap>,
    pub verdict: Winner,
}

impl Comparison {
    /// Returns the protocol that two runs are compared under. Runs under different ones share only
    /// the verdicts of the base tests, which the default protocol scores.
    pub fn protocol_for(a: &Run, b: &Run) -> ProtocolId {
        Some(a.manifest.protocol).filter(|ours| *ours == b.manifest.protocol).unwrap_or_default()
    }

    pub fn of(a: (&Run, Vec<Trace>), b: (&Run, Vec<Trace>)) -> Self {
        Self::up_to(u32::MAX, a, b)
    }

    /// Compares the first `max_turns` turns alone, unless the protocol judges only how a conversation ends.
    pub fn up_to(
        max_turns: u32,
        (a, a_traces): (&Run, Vec<Trace>),
        (b, b_traces): (&Run, Vec<Trace>),
    ) -> Self {
        let protocol = Self::protocol_for(a, b);
        let scoring = protocol.scoring();
        // A conversation that is judged by its own last turn must not be cut short.
        let lengths = (a.manifest.turns, b.manifest.turns);
        let k = if scoring.judges_the_end() {
            lengths.0.max(lengths.1)
        } else {
            lengths.0.min(lengths.1).min(max_turns)
        };
        let [a_tasks, b_tasks] = [&a_traces, &b_traces].map(|traces| tasks(traces));
        let unit = |trace: &Trace| (task(trace), scoring.pairing(trace, k));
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
        let shares_a_figure = a.manifest.protocol == b.manifest.protocol
            || [a, b].iter().all(|run| run.manifest.protocol.scoring().has_streaks());
        let summaries = [(a, &ours), (b, &theirs)].map(|(run, traces)| {
            let summary = Summary::of(traces, protocol, k).for_run_by_call(run, traces);
            if shares_a_figure { summary } else { summary.without_scores() }
        });
        let [first, second] = Summary::for_comparison(summaries);
        let metric = first.metrics.headline.metric;
        let difference = Gap::between(&first, &second);
        let verdicts @ [verdict, delivered_verdict] = Winner::both(&first.scores, &second.scores);
        let mut named = [a.clone(), b.clone()];
        Run::tell_apart(&mut named);
        let hangs_on_form = [
            first
                .forgiven
                .as_ref()
                .is_some_and(|forgiven| Winner::both(forgiven, &second.scores) != verdicts),
            second
                .forgiven
                .as_ref()
                .is_some_and(|forgiven| Winner::both(&first.scores, forgiven) != verdicts),
        ];
        let side = |position: usize, all: usize, summary: Summary| Side {
            id: named[position].id.clone(),
            name: named[position].name(),
            tasks_left_out: all as u32 - shared_tasks,
            hangs_on_form: hangs_on_form[position],
            metrics: summary.metrics,
        };
        let compared: [&[Trace]; 2] = if shares_a_figure { [&ours, &theirs] } else { [&[], &[]] };
        let [missing, delivered_missing] = Missing::of(compared, [&first, &second], protocol, k);
        let mut solved_by_both = solved_by_both(compared[0], compared[1], protocol, k);
        solved_by_both.verdict = solved_by_both.verdict.unless_behind(delivered_verdict);
        let mut splits = scoring.splits(compared[0], compared[1], k);
        splits.retain(|split| split.a.of + split.b.of > 0);
        for split in &mut splits {
            split.verdict = split.verdict.unless_behind(delivered_verdict);
        }
        let mut both = Self {
            shared_tasks,
            comparable: a.cohort().id == b.cohort().id,
            shares_a_figure,
            metric,
            difference,
            mst_difference: Gap::in_mst(&first, &second),
            verdict,
            headline_verdict: Winner::on(&first.scores, &second.scores, RankBy::Mst),
            delivered_difference: Gap::in_figure(&first.scores, &second.scores, RankBy::Delivered),
            delivered_verdict,
            remedy: a
                .is_twin_of(b)
                .then(|| Remedy::of([(a, &ours, &first), (b, &theirs, &second)])),
            tasks_to_settle: difference.and_then(tasks_to_settle),
            warnings: Vec::new(),
            differences: a.differences_from(b),
            missing,
            delivered_missing,
            solved_by_both,
            splits,
            divergences: divergences(compared[0], compared[1], protocol, k),
            a: side(0, a_tasks.len(), first),
            b: side(1, b_tasks.len(), second),
        };
        both.warnings = warnings::all(a, b, &both);
        let shortest = lengths.0.min(lengths.1);
        both.warnings.extend(
            (k < shortest).then(|| format!("This uses only the first {k} of {shortest} turns.")),
        );
        both
    }

    /// Says whether the missing verdicts could change a winner. Once a run is clearly ahead on
    /// Delivered, no verdict on MST could make the other the winner.
    pub fn missing_could_change_a_verdict(&self) -> bool {
        self.delivered_missing.could_change_verdict
            || (self.missing.could_change_verdict && self.delivered_verdict == Winner::Undecided)
    }
}

type TaskName = (String, String);

fn task(trace: &Trace) -> TaskName {
    (trace.key.suite.clone(), trace.key.task_id.clone())
}

fn tasks(traces: &[Trace]) -> BTreeSet<TaskName> {
    traces.iter().map(task).collect()
}

/// Estimates how many tasks would settle an undecided gap, rounded up to two significant digits. It
/// assumes that the standard error falls with the square root of the number of tasks.
pub(crate) fn tasks_to_settle(gap: Gap) -> Option<u32> {
    let (low, high) = gap.low.zip(gap.high)?;
    if gap.value.abs() < 1e-9 || Winner::of(gap.low, gap.high) != Winner::Undecided {
        return None;
    }
    // Where a small suite leaves few degrees of freedom, the interval itself asks for more.
    let reach = gap.standard_error.map_or(0.0, |error| {
        (FOR_80_PERCENT_POWER * error).max((gap.value - low).max(high - gap.value))
    });
    let needed = (f64::from(gap.tasks) * (reach / gap.value).powi(2))
        .max(f64::from(MIN_DECISIVE_TASKS.max(gap.tasks + 1)));
    let step = 10_f64.powf((needed.log10().floor() - 1.0).max(0.0));
    Some(((needed / step).ceil() * step) as u32)
}

fn solved_by_both(a: &[Trace], b: &[Trace], protocol: ProtocolId, k: u32) -> SolvedByBoth {
    let starts = || {
        a.iter()
            .chain(b)
            .filter_map(|trace| Some((task(trace), protocol.scoring().starts_right(trace, k)?)))
    };
    let mut both: BTreeSet<_> = starts().map(|(task, _)| task).collect();
    for (task, _) in starts().filter(|(_, is_right)| !is_right) {
        both.remove(&task);
    }
    let solved = |traces: &[Trace]| {
        traces.iter().filter(|trace| both.contains(&task(trace))).cloned().collect::<Vec<_>>()
    };
    let (ours, theirs) = (solved(a), solved(b));
    let [first, second] =
        Summary::for_comparison([&ours, &theirs].map(|traces| Summary::of(traces, protocol, k)));
    SolvedByBoth {
        tasks: tasks(&ours).len() as u32,
        a: first.metrics.headline.value,
        b: second.metrics.headline.value,
        difference: Gap::between(&first, &second),
        verdict: Winner::between(&first, &second),
    }
}

fn divergences(a: &[Trace], b: &[Trace], protocol: ProtocolId, k: u32) -> Vec<Divergence> {
    let theirs: BTreeMap<_, _> = b.iter().map(|trace| (&trace.key, trace)).collect();
    let divergence = |ours: &Trace| protocol.scoring().divergence(ours, theirs.get(&ours.key)?, k);
    let mut divergences: Vec<_> = a.iter().filter_map(divergence).collect();
    divergences.sort_by_key(|one| std::cmp::Reverse(one.a.abs_diff(one.b)));
    divergences
}
