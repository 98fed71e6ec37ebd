//! Starting, pausing, resuming and cancelling runs.

mod conversation;
mod drive;
mod driver;
mod every_case;
mod forecast;
mod housekeeping;
mod metering;
mod plan;
mod reading;
mod regrade;
mod repeat;
mod request;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use turnproof_assistants::list_price;

use turnproof_domain::{Manifest, NewRun, Provenance, Role, Run, RunId, RunState};
use turnproof_store::new_run_id;

use crate::prices::today;
use crate::{Engine, Error, Result};

pub use driver::RunDriver;
pub use housekeeping::Annotation;
pub use plan::Plan;
pub(crate) use repeat::has_todays_prompts;
pub(crate) use request::check_budget;
pub use request::{Design, NewDesign, RunRequest};

/// A call that the meter admitted just before a run was stopped has left within this time.
const TIME_TO_SEND: Duration = Duration::from_millis(200);

/// What resuming does to a run's budget.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NewBudget {
    Keep,
    Remove,
    Dollars(f64),
}

impl NewBudget {
    /// Returns the budget that holds after this change to `earlier`.
    pub(crate) fn or(self, earlier: Option<f64>) -> Option<f64> {
        match self {
            Self::Keep => earlier,
            Self::Remove => None,
            Self::Dollars(dollars) => Some(dollars),
        }
    }
}

/// Starts, reads, regrades and deletes runs.
#[derive(Clone, Copy)]
pub struct Runs<'a> {
    pub(crate) engine: &'a Engine,
}

impl Runs<'_> {
    /// Stores a plan's runs, all or none. Nothing more is sent until they are driven.
    pub async fn start(&self, Plan { layout, request, tests, .. }: Plan) -> Result<Vec<RunDriver>> {
        self.engine.require(Role::Member)?;

        let grader =
            self.engine.runtimes.start_for(&layout.suites).await?.grader_info(request.extraction);
        let suites: Arc<[_]> = layout.suites.into();
        let (mut drafts, mut drivers) = (Vec::new(), Vec::new());
        let loaded = self.engine.store.loaded_prices().await?;
        let judge_test = tests.last().filter(|_| request.judge.is_some());
        for (subject, test) in request.subjects.iter().zip(&tests) {
            let manifest = Manifest {
                subject: Some(subject.clone()),
                judge: request.judge.clone(),
                run_on: Some(today()),
                concurrency: Some(request.concurrency),
                price: list_price(subject, &loaded),
                judge_price: request
                    .judge
                    .as_ref()
                    .and_then(|judge| list_price(&judge.model, &loaded)),
                test_usage: Some([test].into_iter().chain(judge_test).copied().sum()),
                turnproof: Some(env!("CARGO_PKG_VERSION").into()),
                ..layout.manifest.clone()
            };
            let new = NewRun {
                id: new_run_id(),
                model: subject.model.clone(),
                state: RunState::Running,
                state_reason: None,
                example: false,
                manifest,
                provenance: Provenance::Executed,
                grader: Some(grader.clone()),
                conversations: layout.keys.clone(),
                lost_calls: Vec::new(),
            };
            let lock = self.engine.store.lock(&new.id).await?;
            drafts.push(self.engine.store.draft_run(&new, self.engine.owner()).await?);
            self.engine.store.set_budget(&new.id, request.budget).await?;
            drivers.push(
                RunDriver::new(
                    self.engine,
                    self.engine.store.existing_run(&new.id).await?,
                    suites.clone(),
                    lock,
                )
                .await?,
            );
        }
        self.engine
            .store
            .publish(&drafts.iter().map(|draft| (draft, None)).collect::<Vec<_>>())
            .await?;
        for driver in &drivers {
            self.engine
                .record_run("started", &driver.run, &budget_in_words(request.budget))
                .await?;
        }
        Ok(drivers)
    }

    /// Resumes a run where it stopped. A complete run retries the turns that the provider failed. A
    /// run begun with another grader is regraded first, so that all turns are graded alike.
    pub async fn resume(&self, id: &RunId, budget: NewBudget) -> Result<RunDriver> {
        self.engine.require(Role::Member)?;
        let id = &self.resolve(id).await?;

        let refuse = |why: &str| Err(Error::Conflict(format!("run {id} {why}")));
        if self.engine.store.existing_run(id).await?.provenance != Provenance::Executed {
            return refuse("was imported, so it cannot be resumed here");
        }
        let lock = self.engine.store.lock(id).await?;
        let mut run = self.engine.store.existing_run(id).await?;
        if run.state == RunState::Cancelled {
            return refuse("was cancelled; repeat it to start afresh");
        }
        if !repeat::has_todays_prompts(&run.manifest) {
            return refuse(
                "began with another version of the instructions; resume it with the Turnproof \
                 that started it, or start a new run",
            );
        }
        let suites = self.engine.suites().used_by(&run.manifest.suites).await?;
        if run.grader
            != Some(self.engine.runtimes.start_for(&suites).await?.grader_info(run.extraction()))
        {
            tracing::info!("run {id} began with another grader, so its replies are graded again");
            self.grade_stored(run, &suites, None, &|_, _| ()).await?;
            run = self.engine.store.existing_run(id).await?;
            self.engine.record_run("regraded", &run, ", to resume it").await?;
        }
        let budget = budget.or(run.budget);
        request::check_budget(budget)?;
        let was = run.state;
        let resumed = Run { budget, state: RunState::Running, state_reason: None, ..run };
        let driver = RunDriver::new(self.engine, resumed, suites.into(), lock).await?;
        driver.check_agent_version().await?;
        // A run that spends must not be hidden.
        self.annotate(id, Annotation { archived: Some(false), ..Annotation::default() }).await?;
        self.engine.store.set_budget(id, budget).await?;
        if !self.engine.store.change_state(id, was, RunState::Running, None).await? {
            return refuse("was changed by someone else just now");
        }
        self.engine.record_run("resumed", &driver.run, &budget_in_words(budget)).await?;
        Ok(driver)
    }

    /// Pauses a run. Its driver sends nothing more, but stores the replies already in flight.
    pub async fn pause(&self, id: &RunId) -> Result<Run> {
        self.engine.require(Role::Member)?;
        let id = &self.resolve(id).await?;

        let run = self.engine.store.existing_run(id).await?;
        // A run paused by a server shutdown resumes on restart, unless it is paused again here.
        let is_waiting = self.engine.store.runs_to_keep_going().await?.contains(id)
            && run.state == RunState::Paused;
        let from = if is_waiting { RunState::Paused } else { RunState::Running };
        if self
            .engine
            .store
            .change_state(id, from, RunState::Paused, Some("a user asked for it"))
            .await?
        {
            self.engine.record_run("paused", &run, "").await?;
            tokio::time::sleep(TIME_TO_SEND).await;
        }
        self.engine.store.existing_run(id).await
    }

    /// Pauses a run whose process is about to end. A server's run still resumes on restart.
    pub async fn interrupt(&self, id: &RunId, reason: &str) -> Result<()> {
        self.engine.require(Role::Member)?;
        Ok(self.engine.store.interrupt(id, reason).await?)
    }

    /// Marks a running run as one that a server resumes when it starts.
    pub async fn keep_going(&self, id: &RunId) -> Result<()> {
        self.engine.require(Role::Member)?;
        Ok(self.engine.store.keep_going(id).await?)
    }

    pub async fn to_keep_going(&self) -> Result<Vec<RunId>> {
        self.engine.require(Role::Member)?;
        Ok(self.engine.store.runs_to_keep_going().await?)
    }

    /// Stops a run permanently. What has been stored is kept.
    pub async fn cancel(&self, id: &RunId) -> Result<Run> {
        self.engine.require(Role::Member)?;
        let id = &self.resolve(id).await?;

        let run = self.engine.store.existing_run(id).await?;
        if run.state == RunState::Complete {
            return Err(Error::Conflict(format!(
                "run {id} is complete, so there is nothing to cancel"
            )));
        }
        for from in [RunState::Running, RunState::Paused] {
            if self.engine.store.change_state(id, from, RunState::Cancelled, None).await? {
                self.engine.record_run("cancelled", &run, "").await?;
                tokio::time::sleep(TIME_TO_SEND).await;
            }
        }
        self.engine.store.existing_run(id).await
    }
}

fn budget_in_words(budget: Option<f64>) -> String {
    budget.map_or_else(
        || ", with no budget".into(),
        |dollars| format!(", with a budget of {}", turnproof_domain::text::exact_dollars(dollars)),
    )
}
