//! Starting, pausing and resuming runs.

mod conversation;
mod drive;
mod lock;
mod request;

use std::fs::File;

use turnproof_domain::{Manifest, Protocol, Provenance, Run, RunId, RunState, Suite, SuiteRef};
use turnproof_protocols::codechat::{Catalogue, TURNS};
use turnproof_store::{NewRun, new_run_id};

use crate::grading::Judge;
use crate::model::Model;
use crate::{Engine, Error, Result};
pub use request::{RunRequest, Selection};

/// The sole right to drive a run, and what is needed to do so. It ends with its process.
pub struct Lease {
    engine: Engine,
    run: Run,
    suites: Vec<Suite>,
    catalogue: Catalogue,
    model: Model,
    judge: Option<Judge>,
    was_complete: bool,
    _lock: File,
}

impl Lease {
    pub fn run(&self) -> &Run {
        &self.run
    }
}

impl Engine {
    /// Stores a new run, once all that it needs is in place. Nothing is sent until it is driven.
    pub async fn start(&self, request: RunRequest) -> Result<Lease> {
        request.validate()?;
        let mut suites: Vec<Suite> = Vec::new();
        for name in &request.suites {
            if suites.iter().all(|suite| suite.name != *name) {
                suites.push(self.suite(name).await?);
            }
        }
        let keys = request.selection.keys(&suites)?;
        suites.retain(|suite| keys.iter().any(|key| key.suite == suite.name));
        let used = |suite: &Suite| {
            let chosen = keys.iter().filter(|key| key.suite == suite.name).map(|key| &*key.task_id);
            let (digest, of) = (Some(suite.digest.clone()), Some(suite.tasks.len() as u32));
            SuiteRef { digest, of, ..SuiteRef::new(&suite.name, chosen) }
        };
        let instructions =
            self.own_instructions(request.instructions.as_deref(), request.judge.is_some()).await?;
        let manifest = Manifest {
            protocol: Protocol::Codechat,
            suites: suites.iter().map(used).collect(),
            turns: TURNS,
            seed: Some(request.seed),
            catalogue: Some(Catalogue::extended(&instructions).digest),
            instructions,
            subject: Some(request.subject.clone()),
            judge: request.judge,
            concurrency: Some(request.concurrency),
            turnproof: Some(env!("CARGO_PKG_VERSION").into()),
        };
        let models = models(&manifest)?;
        let new = NewRun {
            id: new_run_id(),
            model: request.subject.model,
            state: RunState::Running,
            state_reason: None,
            example: false,

            manifest,
            provenance: Provenance::Executed,
            grader: Some(self.grader_info(&suites).await?),
            conversations: keys,
        };
        let lock = self.lock(&new.id).await?;
        self.store.publish(&[(&self.store.draft_run(&new).await?, None)]).await?;
        Ok(self.lease(self.stored_run(&new.id).await?, suites, models, lock))
    }

    /// Takes up a run where it stopped. A complete one asks again where the provider had failed.
    pub async fn resume(&self, id: &RunId) -> Result<Lease> {
        if self.stored_run(id).await?.provenance != Provenance::Executed {
            return Err(Error::Conflict(format!(
                "run {id} was imported, so it cannot be resumed here"
            )));
        }
        let lock = self.lock(id).await?;
        let run = self.stored_run(id).await?;
        if run.manifest.catalogue.as_ref()
            != Some(&Catalogue::extended(&run.manifest.instructions).digest)
        {
            return Err(Error::Conflict(format!(
                "run {id} began with another version of the instructions; resume it with the \
                 Turnproof that started it, or start a new run"
            )));
        }
        let mut suites = Vec::new();
        for used in &run.manifest.suites {
            suites.push(self.suite_for(used).await?);
        }
        if run.grader.as_ref().map(|grader| grader.rules)
            != Some(self.grader_info(&suites).await?.rules)
        {
            let way_out = format!("run `turnproof grade {id}` first");
            return Err(Error::Conflict(format!(
                "the grader has changed since run {id} began; {way_out}"
            )));
        }
        let models = models(&run.manifest)?;
        self.store.change_state(id, run.state, RunState::Running, None).await?;
        let lease = self.lease(self.stored_run(id).await?, suites, models, lock);
        Ok(Lease { was_complete: run.state == RunState::Complete, ..lease })
    }

    /// Whichever process drives the run sends nothing more, and stores the replies on their way.
    pub async fn pause(&self, id: &RunId, reason: &str) -> Result<Run> {
        self.store.change_state(id, RunState::Running, RunState::Paused, Some(reason)).await?;
        self.stored_run(id).await
    }

    fn lease(
        &self,
        run: Run,
        suites: Vec<Suite>,
        (model, judge): (Model, Option<Model>),
        lock: File,
    ) -> Lease {
        let judge = judge.zip(run.manifest.judge.as_ref()).map(|(model, settings)| Judge {
            model,
            scope: settings.scope,
            store: self.store.clone(),
            run: run.clone(),
        });
        let catalogue = Catalogue::extended(&run.manifest.instructions);
        Lease {
            engine: self.clone(),
            run,
            suites,
            catalogue,
            model,
            judge,
            was_complete: false,
            _lock: lock,
        }
    }
}

/// The subject and the judge.
fn models(manifest: &Manifest) -> Result<(Model, Option<Model>)> {
    let subject =
        manifest.subject.clone().ok_or_else(|| Error::Conflict("the run names no model".into()))?;
    let judge = manifest.judge.as_ref().map(|judge| Model::new(judge.model.clone()));
    Ok((Model::new(subject)?, judge.transpose()?))
}
