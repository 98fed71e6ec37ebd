//! Planning a run: the checks made before it spends anything, and its forecast.

use futures_util::future::try_join_all;
use turnproof_assistants::{AssistantKind, Meter, connect};
use turnproof_domain::protocols::SecurityHints;
use turnproof_domain::{
    ConversationKey, Forecast, History, Manifest, ModelSettings, ProtocolId, Role, Suite, SuiteRef,
    Usage,
};
use turnproof_protocols::{Dialogue, for_run};
use turnproof_store::new_run_id;

use super::request::conversation_keys;
use super::{Design, NewDesign, RunRequest, Runs};
use crate::{Error, Result};

/// How many reference solutions per suite are graded while planning, to catch a broken grader
/// early. The run checks the rest before its first call.
const REFERENCES_AT_ONCE: usize = 3;

/// Runs that are ready to start.
pub struct Plan {
    pub forecast: Forecast,
    pub(super) layout: Layout,
    /// The request, with the model settings as the test calls adjusted them.
    pub(crate) request: RunRequest,
    /// What each test call used, in the order of the request's models.
    pub(super) tests: Vec<Usage>,
}

/// The conversations to run, with their suites and the part of the manifest that they determine.
pub(super) struct Layout {
    pub suites: Vec<Suite>,
    pub keys: Vec<ConversationKey>,
    pub manifest: Manifest,
}

impl Runs<'_> {
    /// Checks the request, the keys, the sandbox and some references, and only then makes one short
    /// call to each model. No run is stored.
    pub async fn plan(&self, mut request: RunRequest) -> Result<Plan> {
        self.engine.require(Role::Member)?;

        request.validate()?;
        let mut layout = match &request.design {
            Design::SameAs(id) => self.layout_of(&self.get(id).await?).await?,
            Design::New(design) => self.layout(design, request.judge.is_some()).await?,
        };
        layout.manifest.history = request.history;
        layout.manifest.replies = request.replies;
        layout.manifest.gate = request.gate;
        layout.manifest.added_files.clone_from(&request.added_files);
        layout.manifest.system_prompt.clone_from(&request.system_prompt);
        for_run(&layout.manifest).validate(&layout.manifest)?;
        // Prompt caching helps only with full history, where each request extends the last one.
        request.judge.iter_mut().for_each(|judge| judge.model.asks_for_caching = false);
        request
            .subjects
            .iter_mut()
            .for_each(|subject| subject.asks_for_caching &= request.history == History::Full);
        let mut models = Vec::new();
        for settings in request.models() {
            if request.budget.is_some() && self.engine.prices().today(settings).await?.is_none() {
                return Err(no_price(&settings.model));
            }
            let untested = ModelSettings { served: Vec::new(), ..settings.clone() };
            models.push(connect(AssistantKind::Chat, untested, Meter::unlimited(1)).await?);
        }
        let runtimes = self.engine.runtimes.start_for(&layout.suites).await?;
        runtimes.check_references(&layout.suites, &layout.keys, REFERENCES_AT_ONCE).await?;
        if let Some(name) = &request.agent {
            for subject in &request.subjects {
                let agent = self
                    .connect(&new_run_id(), Some(name), subject.clone(), Meter::unlimited(1))
                    .await?;
                if layout.manifest.agent.is_none() {
                    layout.manifest.agent = agent.check_installation().await?;
                }
            }
        }

        let tests = try_join_all(models.iter().map(|model| model.test_connection())).await?;
        let settings =
            request.subjects.iter_mut().chain(request.judge.as_mut().map(|judge| &mut judge.model));
        for ((settings, model), test) in settings.zip(&models).zip(&tests) {
            *settings = model.identity().model;
            if request.budget.is_some() && !test.is_counted() {
                return Err(Error::Input(format!(
                    "the server of {} counts no tokens, so a budget cannot be kept",
                    settings.model
                )));
            }
        }
        Ok(Plan {
            forecast: self.forecast(&request, &layout, &tests).await?,
            layout,
            request,
            tests,
        })
    }

    async fn layout(&self, design: &NewDesign, has_judge: bool) -> Result<Layout> {
        let NewDesign { selection, instructions, options, .. } = design;
        let mut suites: Vec<Suite> = Vec::new();
        for name in &design.suites {
            if suites.iter().all(|suite| suite.name != *name) {
                suites.push(self.engine.suites().get(name).await?);
            }
        }
        if let Some(other) = suites.iter().find(|suite| suite.protocol() != suites[0].protocol()) {
            return Err(Error::Input(format!(
                "{} and {} measure different things, and cannot share a run; choose one of them",
                suites[0].name, other.name
            )));
        }
        let id = design.protocol.unwrap_or_else(|| suites[0].protocol());
        suites.iter().try_for_each(|suite| suite.check_protocol(id))?;
        let mut manifest = Manifest { samples: Some(design.samples), ..Manifest::uploaded(id, 0) };
        let protocol = for_run(&manifest);
        if protocol.takes_a_judge() && !protocol.takes_instructions() && instructions.is_some() {
            return Err(Error::Input(
                "these tasks have their own requests, so they take no others".into(),
            ));
        } else if !protocol.takes_a_judge() && (has_judge || instructions.is_some()) {
            return Err(Error::Input(format!(
                "{} has its own instructions and tests, so it takes no others and no judge",
                id.scoring().benchmark()
            )));
        }
        let has_security_options =
            !options.variants.is_empty() || options.hints != SecurityHints::default();
        if has_security_options && !id.scoring().has_safety_tests() {
            return Err(Error::Input(format!(
                "variants and security hints are {}'s, and these tasks take the protocol {id}",
                ProtocolId::FOR_SECURITY.scoring().benchmark()
            )));
        }
        let keys = conversation_keys(selection, &suites, &*protocol, options, design.samples)?;
        suites.retain(|suite| keys.iter().any(|key| key.suite == suite.name));
        let used = |suite: &Suite| SuiteRef {
            digest: Some(suite.digest.clone()),
            of: Some(suite.tasks.len() as u32),
            strength: suite.strength(&keys),
            ..SuiteRef::covering(&suite.name, &keys)
        };
        manifest.suites = suites.iter().map(used).collect();
        manifest.instructions =
            self.engine.suites().instructions_for_run(instructions.as_deref()).await?;
        manifest.instruction_set.clone_from(instructions);
        let protocol = for_run(&manifest);
        manifest.catalogue = Some(protocol.prompt_digest());
        let tasks =
            keys.iter().map(|key| Suite::task_of(&suites, key)).collect::<Result<Vec<_>>>()?;
        if let Some(name) = instructions
            && !has_judge
            && !tasks.iter().any(|task| protocol.can_decide(task))
        {
            return Err(Error::Input(format!(
                "none of the instructions in {name} has rules for these tasks, so they need a judge model"
            )));
        }
        protocol.configure(&mut manifest, &tasks, options)?;
        let length = |(task, key)| protocol.max_turns(&Dialogue::unstarted(&manifest, task, key));
        manifest.turns = tasks.into_iter().zip(&keys).map(length).max().unwrap_or_default();
        Ok(Layout { suites, keys, manifest })
    }
}

pub(super) fn no_price(model: &str) -> Error {
    Error::Input(format!(
        "a budget needs a price for {model}; add one on the Prices page, or with `turnproof price \
         set`"
    ))
}
