//! All that is checked before a run spends anything, and what it is then expected to use.

use futures_util::future::try_join_all;
use turnproof_domain::Forecast;
use turnproof_domain::{
    ConversationKey, Digest, History, Instruction, Manifest, ModelSettings, Protocol, Suite,
    SuiteRef, Usage,
};
use turnproof_protocols::codechat::{Catalogue, TURNS};

use super::{Design, RunRequest};
use crate::grading::{check_protocol, codeif, task_of};
use crate::model::{Model, Terms};
use crate::{Engine, Error, KnownSuite, Result};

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
        let layout = self.layout(&request).await?;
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
            models.push(Model::new(untested, None, Terms::new(1))?);
        }
        self.check_references(&layout.suites, &layout.keys, REFERENCES_AT_ONCE).await?;

        let tests = try_join_all(models.iter().map(Model::test)).await?;
        let settings =
            request.subjects.iter_mut().chain(request.judge.as_mut().map(|judge| &mut judge.model));
        for ((settings, model), test) in settings.zip(&models).zip(&tests) {
            *settings = model.settings().clone();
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

    async fn layout(&self, request: &RunRequest) -> Result<Layout> {
        let (names, selection, samples, instructions, seed, protocol, context) = match &request
            .design
        {
            Design::SameAs(id) => return self.layout_of(&self.stored_run(id).await?).await,
            Design::New { suites, selection, samples, instructions, seed, protocol, context } => {
                (suites, selection, *samples, instructions, *seed, *protocol, *context)
            }
        };
        let protocol = protocol.unwrap_or_else(|| KnownSuite::default_protocol(&names[0]));
        if protocol.is_codeif() && (request.judge.is_some() || instructions.is_some()) {
            return Err(Error::Input("CodeIF-Bench has its own instructions and tests, so it takes no others and no judge".into()));
        }
        let mut suites: Vec<Suite> = Vec::new();
        for name in names {
            if suites.iter().all(|suite| suite.name != *name) {
                suites.push(self.suite(name).await?);
            }
        }
        suites.iter().try_for_each(|suite| check_protocol(suite, protocol))?;
        let keys = selection.keys(&suites, samples)?;
        suites.retain(|suite| keys.iter().any(|key| key.suite == suite.name));
        let used = |suite: &Suite| {
            let chosen = keys.iter().filter(|key| key.suite == suite.name).map(|key| &*key.task_id);
            let (digest, of) = (Some(suite.digest.clone()), Some(suite.tasks.len() as u32));
            SuiteRef { digest, of, ..SuiteRef::new(&suite.name, chosen) }
        };
        let instructions =
            self.own_instructions(instructions.as_deref(), request.judge.is_some()).await?;
        let tasks = keys.iter().map(|key| task_of(&suites, key)).collect::<Result<Vec<_>>>()?;
        let has_context =
            tasks.iter().flat_map(|task| &task.codeif).any(|own| own.prompt_with_context.is_some());
        let mut manifest = Manifest {
            suites: suites.iter().map(used).collect(),
            // Nothing in CodeIF-Bench is drawn at random.
            seed: (!protocol.is_codeif()).then_some(seed),
            samples: Some(samples),
            catalogue: Some(wording(protocol, &instructions)),
            instructions,
            context: has_context.then_some(context),
            ..Manifest::uploaded(protocol, TURNS)
        };
        manifest.turns = tasks
            .iter()
            .filter_map(|task| Some(codeif(&manifest, task)?.most_turns()))
            .max()
            .unwrap_or(TURNS);
        Ok(Layout { suites, keys, manifest })
    }
}

pub(super) fn no_price(model: &str) -> Error {
    Error::Input(format!(
        "a budget needs a price for {model}; add one on the Prices page, or with `turnproof price set`"
    ))
}

/// The digest of all that this Turnproof says to a model under a protocol.
pub(super) fn wording(protocol: Protocol, own: &[Instruction]) -> Digest {
    if protocol.is_codeif() {
        turnproof_protocols::codeif::prompts_digest()
    } else {
        Catalogue::extended(own).digest
    }
}
