//! The driver of a run: its exclusive lock, freed when the process ends, and all that it needs.

use std::fs::File;
use std::sync::Arc;

use tokio::sync::Mutex;
use turnproof_assistants::{Assistant, AssistantKind, Budget, BudgetShare, Meter, RunControl};
use turnproof_domain::{Manifest, ModelSettings, Run, RunId, Step, Suite};
use turnproof_protocols::Protocol;
use turnproof_runtimes::RuntimeSet;
use turnproof_store::Store;

use super::Runs;
use super::plan::no_price;
use crate::grading::Judge;
use crate::{Engine, Error, Result};

pub struct RunDriver {
    pub(super) store: Store,
    pub(super) run: Run,
    pub(super) suites: Arc<[Suite]>,
    pub(super) protocol: Box<dyn Protocol>,
    pub(super) runtimes: RuntimeSet,
    pub(super) control: RunControl,
    pub(super) assistant: Box<dyn Assistant>,
    pub(super) judge: Option<Judge>,

    /// The manifest as it was last stored.
    pub(super) manifest: Mutex<Manifest>,
    pub(super) _lock: File,
}

impl Runs<'_> {
    /// Connects to a model, or to the named agent running on that model.
    pub(super) async fn connect(
        &self,
        run: &RunId,
        agent: Option<&str>,
        settings: ModelSettings,
        meter: Meter,
    ) -> Result<Box<dyn Assistant>> {
        let kind = match agent {
            Some(name) => AssistantKind::Agent {
                spec: self.engine.config()?.agent(name)?.into(),
                data_dir: &self.engine.data_dir,
                run,
            },
            None => AssistantKind::Chat,
        };
        turnproof_assistants::connect(kind, settings, meter).await
    }
}

impl RunDriver {
    pub(super) async fn new(
        engine: &Engine,
        run: Run,
        suites: Arc<[Suite]>,
        lock: File,
    ) -> Result<Self> {
        let manifest = run.manifest.clone();
        let control = RunControl::new(manifest.concurrency.unwrap_or(1));
        let (share, judge_budget) = budget_shares(engine, &run).await?;
        let subject = manifest
            .subject
            .clone()
            .ok_or_else(|| Error::Conflict("the run names no model".into()))?;
        let meter = |budget| Meter { control: control.clone(), budget };
        let agent = manifest.agent.as_ref().map(|used| &*used.name);
        let assistant = engine.runs().connect(&run.id, agent, subject, meter(share)).await?;
        if let Some(used) = &manifest.agent
            && assistant.identity().agent_digest.as_ref() != Some(&used.digest)
        {
            return Err(Error::Conflict(format!(
                "the agent {} has been set up differently since this run began",
                used.name
            )));
        }
        let mut judge = None;
        if let Some(settings) = manifest.judge.clone() {
            let model =
                engine.runs().connect(&run.id, None, settings.model, meter(judge_budget)).await?;
            judge = Some(Judge {
                model,
                scope: settings.scope,
                store: engine.store.clone(),
                run: run.clone(),
            });
        }
        Ok(Self {
            store: engine.store.clone(),
            runtimes: engine.runtimes.start_for(&suites).await?,
            suites,
            protocol: turnproof_protocols::for_run(&manifest),
            assistant,
            judge,
            control,

            manifest: Mutex::new(manifest),
            run,
            _lock: lock,
        })
    }

    pub fn run(&self) -> &Run {
        &self.run
    }

    /// Updates the stored manifest with the settings that the model and the judge really use.
    pub(super) async fn update_manifest(&self) -> Result<()> {
        let mut stored = self.manifest.lock().await;
        let mut manifest =
            Manifest { subject: Some(self.assistant.identity().model), ..stored.clone() };
        if let (Some(settings), Some(judge)) = (&mut manifest.judge, &self.judge) {
            settings.model = judge.model.identity().model;
        }
        if manifest != *stored {
            self.store.set_manifest(&self.run.id, &manifest).await?;
            *stored = manifest;
        }
        Ok(())
    }
}

/// Returns the model's and the judge's shares of the run's budget, with past spending counted.
async fn budget_shares(
    engine: &Engine,
    run: &Run,
) -> Result<(Option<BudgetShare>, Option<BudgetShare>)> {
    let Some(budget) = run.budget.map(Budget::new) else { return Ok((None, None)) };
    let price = run.price.clone().ok_or_else(|| no_price(&run.model))?;
    let traces = engine.store.traces(run).await?;
    let own = budget.share(
        price,
        traces
            .iter()
            .flat_map(|trace| &trace.steps)
            .flat_map(Step::attempts)
            .map(|step| step.usage),
    );
    let Some(judge) = &run.manifest.judge else { return Ok((Some(own), None)) };
    let price = run.judge_price.clone().ok_or_else(|| no_price(&judge.model.model))?;
    Ok((Some(own), Some(budget.share(price, engine.store.judge_calls(run).await?.into_iter()))))
}
