//! Starting all of a review's runs within one budget.

use std::fs::File;

use turnproof_assistants::Endpoints;
use turnproof_domain::review::{
    PlannedRun, ReviewEstimate, ReviewResults, ReviewRun, divide_budget,
};
use turnproof_domain::text::exact_dollars;
use turnproof_domain::{Error, Metrics, ModelSettings, Progress, Result, Run, RunId, RunState};
use turnproof_protocols::Options;
use turnproof_suites::Selection;

use super::Reviews;
use crate::runs::{check_budget, has_todays_prompts};
use crate::{Design, NewBudget, NewDesign, Plan, RunDriver, RunRequest};

/// A review's remaining runs, checked and ready to start. Nobody can change the review meanwhile.
pub struct ReviewLaunch {
    pub estimate: ReviewEstimate,
    id: String,
    budget: Option<f64>,
    /// For each of the estimate's runs: its plan, and the cost of the cancelled run that it replaces.
    plans: Vec<(Plan, f64)>,
    paused: Vec<PausedRun>,
    _lock: File,
}

struct PausedRun {
    id: RunId,
    spent: f64,
    /// What the rest would cost, at the rate so far.
    need: f64,
}

impl ReviewLaunch {
    /// Completes the estimate. `committed` is what earlier runs have spent or may still spend.
    fn with_totals(mut self, committed: f64, mut warnings: Vec<String>) -> Result<Self> {
        if self.plans.is_empty() && self.paused.is_empty() {
            return Err(Error::Conflict(
                format!("this review has no run to start. {}", warnings.join(" "))
                    .trim_end_matches([' ', '.'])
                    .into(),
            ));
        }

        let estimate = &mut self.estimate;
        estimate.resumed = self.paused.len() as u32;
        let resumed = self.paused.iter().map(|run| Some(run.need).filter(|need| *need > 0.0));
        estimate.cost = estimate.runs.iter().map(|run| run.forecast.cost).chain(resumed).sum();
        estimate.budget_left = self.budget.map(|budget| budget - committed);
        match estimate.budget_left {
            Some(left) if left <= 0.0 => {
                return Err(Error::Input(format!(
                    "the runs so far take {}, which is all of the budget; raise it",
                    exact_dollars(committed)
                )));
            }
            Some(left) if estimate.cost > Some(left) => warnings.push(
                "The runs are expected to cost more than the budget, so some will probably pause."
                    .into(),
            ),
            _ => {}
        }
        for warning in warnings {
            if !estimate.warnings.contains(&warning) {
                estimate.warnings.push(warning);
            }
        }
        Ok(self)
    }
}

impl PausedRun {
    fn of(run: &Run, metrics: &Metrics, spent: f64) -> Option<Self> {
        let progress = Progress::of(metrics);
        (run.state == RunState::Paused).then(|| {
            let turns_left = f64::from(progress.planned - progress.graded());
            let need = spent * turns_left / f64::from(progress.graded().max(1));
            Self { id: run.id.clone(), spent, need }
        })
    }
}

impl Reviews<'_> {
    /// Checks each run that the review lacks, as a single run is checked, and estimates them all.
    pub async fn plan(
        &self,
        id: &str,
        budget: NewBudget,
        endpoints: &Endpoints,
    ) -> Result<ReviewLaunch> {
        let (review, lock) = self.open(id).await?;
        let budget = budget.or(review.budget);
        check_budget(budget)?;
        let earlier = self.earlier_results(&review).await?;
        let results = self.results(review).await?;
        let plan = &results.review.plan;
        let mut committed = self.engine.store.review_written_off(id).await?;
        let mut launch = ReviewLaunch {
            estimate: ReviewEstimate::default(),
            id: id.into(),
            budget,
            plans: Vec::new(),
            paused: Vec::new(),
            _lock: lock,
        };
        let mut warnings = Vec::new();

        for (candidate, row) in results.runs.iter().enumerate() {
            for (benchmark, cell) in row.iter().enumerate() {
                let is_own =
                    results.review.run_at(candidate, benchmark).is_some_and(|one| !one.attached);
                let mut spent = 0.0;
                if let Some((run, summary)) = cell.as_ref().filter(|_| is_own) {
                    let judge = self.engine.store.judge_usage(run).await?;
                    spent = summary.metrics.spending.usage.cost_with(&judge).unwrap_or_default();
                    let reserved = run.budget.filter(|_| run.state == RunState::Running);
                    committed += spent.max(reserved.unwrap_or_default());
                    launch.paused.extend(PausedRun::of(run, &summary.metrics, spent));
                }
                if cell.as_ref().is_some_and(|(run, _)| run.state != RunState::Cancelled) {
                    continue;
                }
                let name =
                    format!("{} on {}", plan.name(candidate), plan.benchmarks[benchmark].suite);
                let planned = async {
                    let Some(request) =
                        request(&results, earlier.as_ref(), candidate, benchmark, endpoints)?
                    else {
                        return Ok(None);
                    };
                    self.engine.runs().plan(RunRequest { budget, ..request }).await.map(Some)
                };
                let Some(planned) = planned.await.map_err(|error| error.about(&name))? else {
                    warnings.push(format!("{name} has no endpoint, so it needs a run attached."));
                    continue;
                };
                let forecast = planned.forecast.clone();
                warnings.extend(forecast.disclosure.iter().chain(&forecast.warnings).cloned());
                launch.estimate.runs.push(PlannedRun { candidate, benchmark, forecast });
                launch.plans.push((planned, spent));
            }
        }
        launch.with_totals(committed, warnings)
    }

    /// Stores the new runs and resumes the paused ones. They share what is left of the budget.
    pub async fn start(&self, launch: ReviewLaunch) -> Result<Vec<RunDriver>> {
        let ReviewLaunch { estimate, id, budget, plans, paused, _lock } = launch;
        self.engine.store.set_review_budget(&id, budget).await?;
        let needs = estimate.runs.iter().map(|run| run.forecast.cost.unwrap_or_default());
        let needs: Vec<_> = needs.chain(paused.iter().map(|run| run.need)).collect();
        let mut shares =
            estimate.budget_left.into_iter().flat_map(|left| divide_budget(left, &needs));

        let mut drivers = Vec::new();
        for (planned, (mut plan, written_off)) in estimate.runs.iter().zip(plans) {
            plan.request.budget = shares.next();
            for driver in self.engine.runs().start(plan).await? {
                let (candidate, benchmark) = (planned.candidate as u32, planned.benchmark as u32);
                let cell = ReviewRun {
                    candidate,
                    benchmark,
                    run: driver.run().id.clone(),
                    attached: false,
                };
                self.engine.store.add_review_run(&id, &cell, written_off).await?;
                drivers.push(driver);
            }
        }
        for run in paused {
            let budget = shares
                .next()
                .map_or(NewBudget::Remove, |share| NewBudget::Dollars(run.spent + share));
            drivers.push(self.engine.runs().resume(&run.id, budget).await?);
        }
        Ok(drivers)
    }
}

/// Builds the request for one cell, unless its candidate has no endpoint. It repeats the design of
/// the benchmark's other runs, or else of the earlier review's, so that they can be compared.
fn request(
    results: &ReviewResults,
    earlier: Option<&ReviewResults>,
    candidate: usize,
    benchmark: usize,
    endpoints: &Endpoints,
) -> Result<Option<RunRequest>> {
    let (own, tasks) =
        (&results.review.plan.candidates[candidate], &results.review.plan.benchmarks[benchmark]);
    let Some(endpoint) = &own.endpoint else { return Ok(None) };
    let mut subject = ModelSettings::new(endpoints.named(endpoint)?, own.model.clone());
    subject.reasoning_effort = own.reasoning_effort;

    let in_earlier = || {
        let position = earlier?.review.plan.benchmarks.iter().position(|other| other == tasks)?;
        let run = earlier?.pattern(position)?;
        (run.manifest.subject.is_some() && has_todays_prompts(&run.manifest)).then_some(run)
    };
    let mut request = match results.pattern(benchmark).or_else(in_earlier) {
        Some(run) => {
            let same = RunRequest { subjects: Vec::new(), ..RunRequest::repeating(run)? }
                .confined_to(endpoints)?;
            let RunRequest { design, judge, extraction, gate, system_prompt, .. } = same;
            RunRequest {
                extraction,
                gate,
                system_prompt,
                ..RunRequest::new(design, vec![subject], judge)
            }
        }
        None => {
            let design = NewDesign {
                suites: vec![tasks.suite.clone()],
                selection: tasks.tasks.map_or(Selection::All, Selection::First),
                samples: tasks.samples,
                instructions: None,
                protocol: Some(tasks.protocol),
                options: Options {
                    seed: 0,
                    context: true,
                    variants: Vec::new(),
                    hints: Default::default(),
                },
            };
            RunRequest::new(Design::New(design), vec![subject], None)
        }
    };
    request.agent.clone_from(&own.agent);
    Ok(Some(request))
}
