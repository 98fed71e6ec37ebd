//! The driver of a run: its exclusive lock, freed when the process ends, and all that it needs.

use std::fs::File;
use std::sync::Arc;

use tokio::sync::Mutex;
use turnproof_assistants::{Assistant, AssistantKind, Meter, RunControl};
use turnproof_domain::{Manifest, ModelSettings, Run, RunId, Suite};
use turnproof_protocols::Protocol;
use turnproof_runtimes::RuntimeSet;
use turnproof_store::Store;

use super::Runs;
use crate::{Engine, Error, Result};
use turnproof_grading::Judge;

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
        let [meter, judges_meter] = super::metering::meters(&engine.store, &run, &control).await?;
        let subject = manifest
            .subject
            .clone()
            .ok_or_else(|| Error::Conflict("the run names no model".into()))?;
        let agent = manifest.agent.as_ref().map(|used| &*used.name);
        let assistant = engine.runs().connect(&run.id, agent, subject, meter).await?;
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
            let model = engine.runs().connect(&run.id, None, settings.model, judges_meter).await?;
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

    /// Refuses to go on under another version of the agent, whose turns would not be comparable.
    pub(super) async fn check_agent_version(&self) -> Result<()> {
        let Some(used) = &self.run.manifest.agent else { return Ok(()) };
        let installed = self.assistant.check_installation().await?.and_then(|agent| agent.version);
        match used.version.as_ref().zip(installed) {
            Some((used_version, installed)) if *used_version != installed => {
                Err(Error::Conflict(format!(
                    "this run began with version {used_version:?} of the agent {}, and {installed:?} is now installed; install that version again, or repeat the run",
                    used.name
                )))
            }
            _ => Ok(()),
        }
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
