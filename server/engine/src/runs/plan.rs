//! All that is checked before a run spends anything, and what it is then expected to use.

use futures_util::future::try_join_all;
use turnproof_assistants::{AssistantKind, Meter, connect};
use turnproof_domain::protocols::{SecurityHints, Variant};
use turnproof_domain::{
    ConversationKey, Digest, Forecast, History, Instruction, Manifest, ModelSettings, ProtocolId,
    Suite, SuiteRef, Task, Usage,
};
use turnproof_protocols::codechat::{Catalogue, TURNS};
use turnproof_store::new_run_id;

use super::{Design, NewDesign, RunRequest};
use crate::grading::{codeif, task_of};
use crate::{Engine, Error, Result};

/// Enough of each suite to show a broken grader at once. The run checks the rest before its first call.
const REFERENCES_AT_ONCE: usize = 3;

/// Runs that are ready to start.
pub struct Plan {
    pub forecast: Forecast,
    pub(super) layout: Layout,
    /// With the settings as the test calls left them.
    pub(super) request: RunRequest,
    /// What each test call used, in the order of the request's models.
    pub(super) tests: Vec<Usage>,
}

/// The conversations to hold, and as much of a manifest as they settle.
pub(super) struct Layout {
    pub suites: Vec<Suite>,
    pub keys: Vec<ConversationKey>,
    pub manifest: Manifest,
}

impl Engine {
    /// Checks the request, the keys, the sandbox and some references, and only then makes one short
    /// call to each model. No run is stored.
    pub async fn plan(&self, mut request: RunRequest) -> Result<Plan> {
        request.validate()?;
        let mut layout = match &request.design {
            Design::SameAs(id) => self.layout_of(&self.stored_run(id).await?).await?,
            Design::New(design) => self.layout(design, request.judge.is_some()).await?,
        };
        (layout.manifest.history, layout.manifest.replies) = (request.history, request.replies);
        (layout.manifest.gate, layout.manifest.system_prompt) =
            (request.gate, request.system_prompt.clone());
        if layout.manifest.protocol == ProtocolId::Mtsec && request.gate.is_some() {
            return Err(Error::Input(
                "MT-Sec's turns change what the code should do, so it takes no gate".into(),
            ));
        }
        if layout.manifest.protocol == ProtocolId::Mtsec && request.history == History::Recap {
            return Err(Error::Input(
                "MT-Sec's later turns overrule earlier ones, so a recap would mislead; use full \
                 or last-N"
                    .into(),
            ));
        }
        // Only a whole history begins with all that was sent before.
        request.judge.iter_mut().for_each(|judge| judge.model.asks_for_caching = false);
        request
            .subjects
            .iter_mut()
            .for_each(|subject| subject.asks_for_caching &= request.history == History::Full);
        let mut models = Vec::new();
        for settings in request.models() {
            if request.budget.is_some() && self.price_today(settings).await?.is_none() {
                return Err(no_price(&settings.model));
            }
            let untested = ModelSettings { served: Vec::new(), ..settings.clone() };
            models.push(connect(AssistantKind::Chat, untested, Meter::unlimited(1)).await?);
        }
        self.await_a_worker().await?;
        self.check_references(&layout.suites, &layout.keys, REFERENCES_AT_ONCE).await?;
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
        let NewDesign { selection, instructions, variants, .. } = design;
        let NewDesign { samples, seed, context, hints, .. } = *design;
        let mut suites: Vec<Suite> = Vec::new();
        for name in &design.suites {
            if suites.iter().all(|suite| suite.name != *name) {
                suites.push(self.suite(name).await?);
            }
        }
        if let Some(other) = suites.iter().find(|suite| suite.protocol() != suites[0].protocol()) {
            return Err(Error::Input(format!(
                "{} and {} measure different things, and cannot share a run; choose one of them",
                suites[0].name, other.name
            )));
        }
        let protocol = design.protocol.unwrap_or_else(|| suites[0].protocol());
        suites.iter().try_for_each(|suite| suite.check_protocol(protocol))?;
        if protocol != ProtocolId::Codechat && (has_judge || instructions.is_some()) {
            let name = if matches!(
                protocol,
                turnproof_domain::ProtocolId::CodeifStatic
                    | turnproof_domain::ProtocolId::CodeifDynamic
            ) {
                "CodeIF-Bench"
            } else {
                "MT-Sec"
            };
            return Err(Error::Input(format!(
                "{name} has its own instructions and tests, so it takes no others and no judge"
            )));
        }
        if protocol != ProtocolId::Mtsec
            && (!variants.is_empty() || hints != SecurityHints::default())
        {
            return Err(Error::Input(format!(
                "variants and security hints are MT-Sec's, and these tasks take the protocol \
                 {protocol}"
            )));
        }
        let keys = selection.keys(&suites, variants, samples)?;
        suites.retain(|suite| keys.iter().any(|key| key.suite == suite.name));
        let used = |suite: &Suite| {
            let (digest, of) = (Some(suite.digest.clone()), Some(suite.tasks.len() as u32));
            SuiteRef { digest, of, ..SuiteRef::covering(&suite.name, &keys) }
        };
        let instructions = self.own_instructions(instructions.as_deref(), has_judge).await?;
        let tasks = keys.iter().map(|key| task_of(&suites, key)).collect::<Result<Vec<_>>>()?;
        let has_context = tasks
            .iter()
            .flat_map(|task| &task.extras.codeif)
            .any(|own| own.prompt_with_context.is_some());
        let is_official =
            |task: &&Task| task.extras.mtsec.as_ref().is_some_and(|own| own.is_official);
        if hints.policy && tasks.iter().any(is_official) {
            return Err(Error::Input(
                "the official set's turns are sent as they are, so no security policy can be \
                 added to them"
                    .into(),
            ));
        }
        let mut manifest = Manifest {
            suites: suites.iter().map(used).collect(),
            // Nothing in CodeIF-Bench is drawn at random.
            seed: (!matches!(
                protocol,
                turnproof_domain::ProtocolId::CodeifStatic
                    | turnproof_domain::ProtocolId::CodeifDynamic
            ))
            .then_some(seed),
            samples: Some(samples),
            catalogue: Some(prompt_digest(protocol, &instructions)),
            instructions,
            context: has_context.then_some(context),
            hints: (protocol == ProtocolId::Mtsec).then_some(hints),
            ..Manifest::uploaded(protocol, TURNS)
        };
        manifest.turns = tasks
            .iter()
            .zip(&keys)
            .map(|(task, key)| max_turns(&manifest, task, key))
            .max()
            .unwrap_or(TURNS);
        Ok(Layout { suites, keys, manifest })
    }
}

pub(super) fn no_price(model: &str) -> Error {
    Error::Input(format!(
        "a budget needs a price for {model}; add one on the Prices page, or with `turnproof price \
         set`"
    ))
}

/// The digest of a protocol's own words. Those of recaps, diffs, agents and the gate are not in it.
pub(super) fn prompt_digest(protocol: ProtocolId, own: &[Instruction]) -> Digest {
    match protocol {
        ProtocolId::Codechat => Catalogue::extended(own).digest,
        ProtocolId::CodeifStatic | ProtocolId::CodeifDynamic => {
            turnproof_protocols::codeif::prompt_digest()
        }
        ProtocolId::Mtsec => turnproof_protocols::mtsec::prompt_digest(),
    }
}

pub(super) fn max_turns(manifest: &Manifest, task: &Task, key: &ConversationKey) -> u32 {
    let own = codeif(manifest, task).map(|protocol| protocol.max_turns());
    own.or(Variant::named(&key.variant)
        .filter(|_| task.extras.mtsec.is_some())
        .map(Variant::max_turns))
        .unwrap_or(TURNS)
}
