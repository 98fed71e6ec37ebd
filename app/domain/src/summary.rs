//! All the figures of one grading.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::metrics::{
    AdherenceMetrics, Contingency, Delivered, FormFailures, Gap, GateMetrics, Headline, Metric,
    Mst, RankBy, Regression, Score, Scores, Spending, TestHabits, TurnRate, Winner, adherence,
    by_task, delivered, gate, mst, pass_rate, related, testing, transitions,
};
use crate::protocols::{Following, Judgment, OwnScore, Security};
use crate::stats::{Interval, Rate, Trend, mann_kendall};
use crate::{Failure, Outcome, ProtocolId, Run, Step, Trace};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Metrics {
    pub conversations: u32,
    pub headline: Headline,
    /// The instruction-following figures. They are null unless each instruction has a test.
    pub instruction_following: Option<Following>,
    #[serde(flatten)]
    pub security: Security,
    /// How each kind of request was handled. It is left out under other protocols.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judgment: Option<Judgment>,
    pub turns: Vec<TurnRate>,
    /// The pass rate with each conversation at its own last turn.
    pub at_the_end: TurnRate,
    pub mst: Mst,
    /// Delivered turns. This is null unless MST is the headline figure and some follow-up was
    /// judged.
    pub delivered: Option<Delivered>,
    /// The relative change in the pass rate: (the rate at the end − turn 0's) / turn 0's.
    pub relative_change: Option<f64>,
    pub relative_change_interval: Option<Interval>,
    /// The Mann-Kendall trend test on the per-turn pass rates.
    pub trend: Option<Trend>,
    pub contingency: Contingency,
    pub regression: Regression,
    /// Of the graded follow-ups whose previous turn failed, the share that pass.
    pub self_correction: Rate,
    pub adherence: AdherenceMetrics,
    /// What the regression gate did. It is null for a run without a gate.
    pub gate: Option<GateMetrics>,
    /// What an agent did about the tests. It is null unless it had some to run.
    pub test_habits: Option<TestHabits>,
    /// Follow-ups for which no instruction applied.
    pub skipped: u32,
    /// The number of failed turns for each cause, not counting skipped turns.
    pub failures: BTreeMap<Failure, u32>,
    pub form_failures: FormFailures,
    #[serde(flatten)]
    pub spending: Spending,
}

impl Metrics {
    /// The figure that a ranking is ordered by. Absent where the run has no such figure.
    pub fn figure(&self, figure: RankBy) -> Option<Headline> {
        if figure == RankBy::Mst {
            let is_led_by_delivered = self.headline.metric == Metric::Delivered;
            return Some(if is_led_by_delivered {
                Headline::of_mst(&self.mst)
            } else {
                self.headline
            });
        }
        let Delivered { value, low, high, worst, best, .. } = self.delivered?;
        Some(Headline { metric: Metric::Delivered, value, low, high, worst, best, ..self.headline })
    }
}

/// All that a leaderboard needs of a grading. It can be rebuilt from the grading's rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub metrics: Metrics,
    pub scores: Scores,
    /// The scores if every failure of form had passed. Absent where there was none.
    pub forgiven: Option<Scores>,
    /// The MST score. It is absent where MST is the headline, since `scores` then holds it.
    mst: Option<Score>,
}

impl Summary {
    /// The summary's version. Raise it when the shape or arithmetic changes, so that stored
    /// summaries are rebuilt.
    pub const VERSION: u32 = 9;

    /// Summarises conversations of up to `k` turns.
    pub fn of(traces: &[Trace], protocol: ProtocolId, k: u32) -> Self {
        let mut summary = Self::with(traces, protocol, k, None);
        if summary.metrics.form_failures.count > 0 {
            let forgiven: Vec<_> = traces.iter().map(Trace::forgiving_form).collect();
            summary.forgiven = Some(Self::with(&forgiven, protocol, k, None).scores);
        }
        summary
    }

    /// Clears the scores and keeps the pass rates, for comparing runs whose protocols have no
    /// figure in common.
    pub(crate) fn without_scores(mut self) -> Self {
        self.metrics.mst = Mst::undefined(self.metrics.mst.k);
        self.metrics.headline = Headline::of_mst(&self.metrics.mst);
        self.metrics.delivered = None;
        self.scores.headline.headline = self.metrics.headline;
        self.scores.delivered = None;
        Self { forgiven: None, mst: None, ..self }
    }

    /// Makes Delivered the figure that a comparison is decided on, if it is both runs' headline.
    pub(crate) fn for_comparison(mut both: [Self; 2]) -> [Self; 2] {
        let is_led = both.iter().all(|one| one.metrics.headline.metric == Metric::Delivered);
        for summary in &mut both {
            if is_led {
                summary.mst = Some(summary.scores.headline.clone());
                for scores in [&mut summary.scores].into_iter().chain(&mut summary.forgiven) {
                    scores.headline =
                        scores.delivered.clone().unwrap_or_else(|| scores.headline.clone());
                }
            }
            summary.metrics.headline = summary.scores.headline.headline;
        }
        both
    }

    fn mst_score(&self) -> &Score {
        self.mst.as_ref().unwrap_or(&self.scores.headline)
    }

    /// Summarises conversations as if every missing verdict were a pass, or else a failure.
    pub fn assuming(traces: &[Trace], protocol: ProtocolId, k: u32, passes: bool) -> Self {
        if !protocol.scoring().metric().counts_turns() {
            return Self::with(traces, protocol, k, Some(passes));
        }
        let filled: Vec<_> = traces.iter().map(|trace| trace.filled(k, passes)).collect();
        Self::with(&filled, protocol, k, None)
    }

    fn with(traces: &[Trace], protocol: ProtocolId, k: u32, assumed: Option<bool>) -> Self {
        let scoring = protocol.scoring();
        let is_ranked_on_streaks = scoring.metric().counts_turns();
        let tasks = by_task(traces);
        let by_file = scoring.edits_a_repository();
        // These are the units that the intervals of rates treat as independent.
        let units = if by_file { related::by_file(&tasks) } else { tasks.clone() };
        let turns: Vec<_> = (0..k).map(|turn| pass_rate::at(&units, turn)).collect();
        // If only the end counts there is no curve: conversations ask different things at one turn.
        let on_curve = if scoring.judges_the_end() { 0 } else { k };
        // Use a conversation's own length only when ranking on streaks. Under other protocols, the
        // length can depend on the model.
        let length = |trace: &Trace| if is_ranked_on_streaks { trace.length(k) } else { k };
        // A trend needs the same conversations at every turn.
        let shortest = traces.iter().map(length).fold(on_curve, u32::min);
        let rates: Vec<f64> =
            turns.iter().take(shortest as usize).filter_map(|turn| turn.rate).collect();
        let (relative_change, relative_change_interval) =
            pass_rate::relative_change(&units, on_curve, length);
        let (mut mst, influences) = mst::estimate(&tasks, k, |_, _| true, by_file);
        if !scoring.has_streaks() {
            mst = Mst::undefined(k);
        }
        let (delivered, delivered_score) =
            is_ranked_on_streaks.then(|| delivered::estimate(&tasks, k, by_file)).flatten().unzip();
        let mst_score = Score { headline: Headline::of_mst(&mst), influences };
        let (own, mst_score) = match scoring.own_score(traces, k, assumed) {
            Some(own) => (own, Some(mst_score)),
            None => (mst_score.into(), None),
        };
        let OwnScore { score: headline_score, instruction_following, security, judgment } = own;
        let mut spending = Spending::of(traces, k, scoring.edits_a_repository().into(), None);
        if !scoring.has_streaks() {
            spending.sustained_turns = None;
        }
        let steps = || traces.iter().flat_map(|trace| &trace.steps);
        let leading = delivered_score.as_ref().filter(|_| scoring.metric() == Metric::Delivered);
        let metrics = Metrics {
            conversations: traces.len() as u32,
            headline: leading.unwrap_or(&headline_score).headline,
            instruction_following,
            security,
            judgment,
            turns,
            at_the_end: pass_rate::at_the_end(&units, k, length),
            mst,
            delivered,
            relative_change,
            relative_change_interval,
            trend: mann_kendall(&rates),
            contingency: adherence::contingency(&units),
            regression: transitions::regression(&units),
            self_correction: transitions::self_correction(&units),
            adherence: adherence::adherence(&units, k),
            gate: Some(gate::of(&units)),
            test_habits: testing::habits(&units),
            skipped: steps().filter(|step| step.skipped).count() as u32,
            failures: failures(steps()),
            form_failures: FormFailures::of(traces),
            spending,
        };
        let scores = Scores { headline: headline_score, delivered: delivered_score };
        Self { metrics, scores, forgiven: None, mst: mst_score }
    }

    /// Applies what the turns alone do not say: whether the run has a gate, and its price. Costs
    /// are worked out last, so that a changed price makes no stored summary stale.
    pub fn for_run(mut self, run: &Run) -> Self {
        self.metrics.spending.set_price(run.price.as_ref());
        self.finished(run)
    }

    /// Says whether some call was long enough for a dearer tier, which only
    /// [`Self::for_run_by_call`] allows for.
    pub fn reaches_a_tier(&self, run: &Run) -> bool {
        let longest = self.metrics.spending.longest_input;
        run.price.as_ref().is_some_and(|price| price.tier_for(longest).is_some())
    }

    /// Does what [`Self::for_run`] does, given the conversations that this is a summary of.
    pub fn for_run_by_call(mut self, run: &Run, traces: &[Trace]) -> Self {
        if !self.reaches_a_tier(run) {
            return self.for_run(run);
        }
        let first_asked = run.manifest.protocol.scoring().edits_a_repository().into();
        self.metrics.spending = Spending {
            sustained_turns: self.metrics.spending.sustained_turns,
            ..Spending::of(traces, self.metrics.mst.k, first_asked, run.price.as_ref())
        };
        self.finished(run)
    }

    fn finished(mut self, run: &Run) -> Self {
        self.metrics.gate = self.metrics.gate.filter(|_| run.manifest.gate.is_some());
        let delivered = self.metrics.delivered.map(|delivered| delivered.turns);
        self.metrics.spending.set_cost_per_turn(delivered);
        self
    }
}

impl Gap {
    /// Returns the gap in the headline figure. Both summaries must be of the same tasks.
    pub fn between(a: &Summary, b: &Summary) -> Option<Self> {
        Self::paired(&a.scores.headline, &b.scores.headline)
    }

    pub fn in_mst(a: &Summary, b: &Summary) -> Option<Self> {
        Self::paired(a.mst_score(), b.mst_score())
    }
}

impl Winner {
    /// The winner on the headline figure, unless it is clearly behind on Delivered.
    pub fn between(a: &Summary, b: &Summary) -> Self {
        Self::both(&a.scores, &b.scores)[0]
    }
}

fn failures<'a>(steps: impl Iterator<Item = &'a Step>) -> BTreeMap<Failure, u32> {
    let mut counts = BTreeMap::new();
    for step in steps.filter(|step| !step.skipped) {
        if let Outcome::Fail(failure) = step.outcome {
            *counts.entry(failure).or_default() += 1;
        }
    }
    counts
}
