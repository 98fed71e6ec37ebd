//! A review's results: candidates by benchmarks, and what follows from them.

use crate::stats::Rate;
use serde::Serialize;
use utoipa::ToSchema;

use super::decision::{Evidence, Weighing};
use super::{
    Criteria, Decision, DecisionKind, MonthlyCost, MustHave, Overall, Review, Signature,
    TippingPoint,
};
use crate::metrics::{Drift, Headline, Metric, RankBy, Score, Scores};
use crate::{Cohort, Conversation, Digest, Progress, Run, RunId, RunState, Summary, word_enum};

/// A review with its runs, by candidate and then by benchmark.
pub struct ReviewResults {
    pub review: Review,
    pub runs: Vec<Vec<Option<(Run, Summary)>>>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Scorecard {
    pub review: Review,
    /// A digest of the criteria and the figures. A signature holds only while this stays the same.
    pub version: Digest,
    pub decision: Decision,
    /// The decision under the last criteria that were set before any result, if they have changed.
    pub first_decision: Option<Decision>,
    /// One column for each benchmark, and one row for each candidate, in the plan's order.
    pub columns: Vec<ScoreColumn>,
    pub rows: Vec<ScoreRow>,
    pub tipping_points: Vec<TippingPoint>,
    /// The benchmarks on which the leader, taken on that one alone, is not clearly first.
    pub unclear_alone: Vec<usize>,
    /// The candidates whose failures of form are enough to change the decision.
    pub hangs_on_form: Vec<usize>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ScoreColumn {
    /// The figure that is scored. Delivered turns take the place of MST wherever follow-ups were
    /// judged, since doing nothing wins MST.
    pub metric: Metric,
    /// The benchmark's share of the weight.
    pub share: f64,
    /// The cohort of the benchmark's runs, once it has one.
    pub cohort: Option<Cohort>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ScoreRow {
    pub name: String,
    pub overall: Option<Overall>,
    /// The leader's overall score minus this candidate's.
    pub behind_by: Option<Overall>,
    pub cost: MonthlyCost,
    pub cells: Vec<Cell>,
}

word_enum! {
    "snake_case",
    pub enum CellState {
        NotStarted,
        Running,
        Paused,
        Cancelled,
        Complete,
        /// The run is in another cohort than the benchmark's first, as after regrading only some.
        Incomparable,
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = ScoreCell)]
pub struct Cell {
    pub state: CellState,
    #[serde(rename = "run")]
    pub run_id: Option<RunId>,
    #[serde(skip)]
    pub run: Option<Run>,
    pub attached: bool,
    pub progress: Option<Progress>,
    /// What the run's own calls have cost, in US dollars.
    pub cost: Option<f64>,
    /// The figure, once the run is complete.
    pub headline: Option<Headline>,
    pub must_have: Option<MustHave>,
    /// Of the follow-ups to passing code, those that broke it. It is absent unless turns are scored.
    pub broke: Option<Rate>,
    /// Of an agent's turns that changed the code, those after which it ran the tests.
    pub ran_tests: Option<Rate>,
    /// The change since the same candidate's run in the earlier review, on the same tasks.
    pub since_earlier: Option<Drift>,
}

/// A turn at which a candidate broke working code.
#[derive(Clone, Debug)]
pub struct Breakage {
    pub candidate: usize,
    pub run: RunId,
    pub conversation: Conversation,
    pub turn: u32,
}

impl ReviewResults {
    fn column(&self, benchmark: usize) -> impl Iterator<Item = &(Run, Summary)> {
        let all = self.runs.iter().filter_map(move |row| row[benchmark].as_ref());
        all.filter(|(run, _)| run.state != RunState::Cancelled)
    }

    /// Returns the run that a benchmark's other runs must be comparable with.
    pub fn pattern(&self, benchmark: usize) -> Option<&Run> {
        self.column(benchmark).map(|(run, _)| run).min_by_key(|run| run.number)
    }

    pub fn state(&self, candidate: usize, benchmark: usize) -> CellState {
        let Some((run, _)) = &self.runs[candidate][benchmark] else { return CellState::NotStarted };
        match run.state {
            RunState::Running => CellState::Running,
            RunState::Paused => CellState::Paused,
            RunState::Cancelled => CellState::Cancelled,
            RunState::Complete
                if self
                    .pattern(benchmark)
                    .is_some_and(|first| first.cohort().id == run.cohort().id) =>
            {
                CellState::Complete
            }
            RunState::Complete => CellState::Incomparable,
        }
    }

    fn complete(&self, candidate: usize, benchmark: usize) -> Option<&(Run, Summary)> {
        self.runs[candidate][benchmark]
            .as_ref()
            .filter(|_| self.state(candidate, benchmark) == CellState::Complete)
    }

    fn is_judged(&self, benchmark: usize) -> bool {
        self.column(benchmark).any(|(_, summary)| summary.scores.delivered.is_some())
    }

    fn score<'a>(&self, benchmark: usize, scores: &'a Scores) -> Option<&'a Score> {
        let headline = scores.by(RankBy::Mst);
        if !self.is_judged(benchmark) {
            return headline;
        }
        // Where no follow-up passed, MST is the same as Delivered. Otherwise it would flatter the run.
        scores.by(RankBy::Delivered).or(headline.filter(|score| score.headline.best <= Some(1.0)))
    }

    fn cost(&self, criteria: &Criteria, candidate: usize) -> MonthlyCost {
        let benchmarks = self.review.plan.benchmarks.iter().enumerate();
        let runs = benchmarks.map(|(position, benchmark)| {
            let spending =
                self.complete(candidate, position).map(|(_, summary)| &summary.metrics.spending);
            (benchmark.protocol.scoring().edits_a_repository(), spending)
        });
        MonthlyCost::of(criteria, candidate, &runs.collect::<Vec<_>>())
    }

    /// Gathers the scores. Those of `forgiven` are taken as if its failures of form had passed.
    fn weighing<'a>(&'a self, criteria: &'a Criteria, forgiven: Option<usize>) -> Weighing<'a> {
        let evidence = |candidate| {
            let score = |benchmark| {
                let (_, summary) = self.complete(candidate, benchmark)?;
                let other = summary.forgiven.as_ref().filter(|_| forgiven == Some(candidate));
                self.score(benchmark, other.unwrap_or(&summary.scores))
            };
            Evidence {
                scores: (0..criteria.weights.len()).map(score).collect(),
                cost_must_have: self.cost(criteria, candidate).must_have,
            }
        };
        Weighing { criteria, candidates: (0..self.runs.len()).map(evidence).collect() }
    }

    /// Finds the complete run of the same candidate on the same suite in an earlier review.
    fn counterpart<'a>(
        &self,
        earlier: &'a Self,
        candidate: usize,
        benchmark: usize,
    ) -> Option<&'a (Run, Summary)> {
        let (ours, theirs) = (&self.review.plan, &earlier.review.plan);
        let own = &ours.candidates[candidate];
        let exact = theirs.candidates.iter().position(|other| other == own);
        let row = exact
            .or(theirs.candidates.iter().position(|other| other.is_the_same_choice_as(own)))?;
        let column = theirs
            .benchmarks
            .iter()
            .position(|other| other.suite == ours.benchmarks[benchmark].suite)?;
        earlier.complete(row, column)
    }
}

impl Scorecard {
    pub fn of(results: &ReviewResults, earlier: Option<&ReviewResults>) -> Self {
        let review = &results.review;
        let criteria = &review.current().criteria;
        let (candidates, benchmarks) = (0..results.runs.len(), 0..criteria.weights.len());
        let weighing = results.weighing(criteria, None);

        let is_waiting = candidates
            .clone()
            .any(|row| benchmarks.clone().any(|column| results.complete(row, column).is_none()));
        let waiting = Decision {
            kind: DecisionKind::Waiting,
            leader: None,
            rivals: Vec::new(),
            times_the_tasks: None,
        };
        let decision = if is_waiting { waiting } else { weighing.decide() };
        let first = review
            .criteria
            .iter()
            .rfind(|version| !version.after_results)
            .unwrap_or(&review.criteria[0]);
        let first_decision = (!is_waiting && first.criteria != *criteria)
            .then(|| results.weighing(&first.criteria, None).decide());
        let hangs_on_form = |candidate: &usize| {
            !is_waiting
                && results.weighing(criteria, Some(*candidate)).decide().recommended()
                    != decision.recommended()
        };

        let cell = |candidate: usize, benchmark: usize| {
            let stored = results.runs[candidate][benchmark].as_ref();
            let metrics =
                results.complete(candidate, benchmark).map(|(_, summary)| &summary.metrics);
            // Published rounds add requirements, so a failure after a pass need not be a break.
            let is_published = stored.is_some_and(|(run, _)| run.manifest.published.is_some());
            let since_earlier = || {
                let (before, old) = results.counterpart(earlier?, candidate, benchmark)?;
                let (run, new) = results.complete(candidate, benchmark)?;
                let is_a_repeat = before.cohort().id == run.cohort().id && before.id != run.id;
                is_a_repeat.then(|| {
                    Drift::between(&old.scores, &new.scores, candidates.len() * benchmarks.len())
                })?
            };
            Cell {
                state: results.state(candidate, benchmark),
                run_id: stored.map(|(run, _)| run.id.clone()),
                run: stored.map(|(run, _)| run.clone()),
                attached: review.run_at(candidate, benchmark).is_some_and(|one| one.attached),
                progress: stored.map(|(_, summary)| Progress::of(&summary.metrics)),
                cost: stored.and_then(|(_, summary)| summary.metrics.spending.usage.cost),
                headline: weighing.candidates[candidate].scores[benchmark]
                    .map(|score| score.headline),
                must_have: weighing.must_have(candidate, benchmark),
                broke: metrics
                    .filter(|all| all.headline.metric.counts_turns() && !is_published)
                    .map(|all| all.regression.overall),
                ran_tests: metrics.and_then(|all| Some(all.test_habits?.ran_tests)),
                since_earlier: since_earlier(),
            }
        };
        let row = |candidate| ScoreRow {
            name: review.plan.name(candidate),
            overall: weighing.overall(candidate),
            behind_by: decision
                .leader
                .filter(|leader| *leader != candidate)
                .and_then(|leader| weighing.lead(leader, candidate)),
            cost: results.cost(criteria, candidate),
            cells: benchmarks.clone().map(|benchmark| cell(candidate, benchmark)).collect(),
        };
        let rows: Vec<_> = candidates.clone().map(row).collect();
        let column = |(benchmark, share): (usize, f64)| {
            let metric = review.plan.benchmarks[benchmark].protocol.scoring().metric();
            let has_a_result =
                candidates.clone().any(|row| results.complete(row, benchmark).is_some());
            let metric = match metric.counts_turns() {
                false => metric,
                true if has_a_result && !results.is_judged(benchmark) => Metric::Mst,
                true => Metric::Delivered,
            };
            ScoreColumn { metric, share, cohort: results.pattern(benchmark).map(Run::cohort) }
        };
        Self {
            version: Digest::of_json(&(&review.criteria, &rows)),
            columns: criteria.shares().into_iter().enumerate().map(column).collect(),
            tipping_points: decision
                .leader
                .map(|leader| weighing.tipping_points(leader))
                .unwrap_or_default(),
            unclear_alone: decision
                .leader
                .map(|leader| weighing.unclear_alone(leader))
                .unwrap_or_default(),
            hangs_on_form: candidates.clone().filter(hangs_on_form).collect(),
            review: review.clone(),
            first_decision,
            rows,
            decision,
        }
    }

    pub fn cells(&self) -> impl Iterator<Item = &Cell> {
        self.rows.iter().flat_map(|row| &row.cells)
    }

    /// Returns what the runs that the review started have cost, if there are any and that is known.
    pub fn cost(&self) -> Option<f64> {
        let own = || self.cells().filter(|cell| !cell.attached && cell.run.is_some());
        own().next().and(own().map(|cell| cell.cost).sum())
    }

    /// Lists the signatures that were given on the scorecard as it now stands.
    pub fn signatures(&self) -> impl Iterator<Item = &Signature> {
        self.review.signatures.iter().filter(|signature| signature.version == self.version)
    }

    /// Lists the candidates' positions: those that fail a must-have last, and otherwise by score.
    pub fn order(&self) -> Vec<usize> {
        let mut order: Vec<_> = (0..self.rows.len()).collect();
        if self.decision.kind != DecisionKind::Waiting {
            let value = |one: &usize| self.rows[*one].overall.map_or(-1.0, |overall| overall.value);
            order.sort_by(|a, b| value(b).total_cmp(&value(a)));
            order.sort_by_key(|one| self.rows[*one].has(MustHave::NotMet));
        }
        order
    }
}

impl ScoreRow {
    /// Says whether any of the candidate's must-haves is in this state.
    pub fn has(&self, state: MustHave) -> bool {
        self.cost.must_have == Some(state)
            || self.cells.iter().any(|cell| cell.must_have == Some(state))
    }
}

impl Decision {
    pub fn recommended(&self) -> Option<usize> {
        self.leader.filter(|_| self.kind == DecisionKind::Recommended)
    }
}
