//! What a user asks for when starting runs.

use turnproof_domain::{
    ConversationKey, Extraction, Files, Gate, GateTests, History, JudgeSettings, ModelSettings,
    ProtocolId, ReplyMode, RunId, Suite, Task,
};
use turnproof_protocols::{Options, Protocol};
use turnproof_suites::Selection;

use crate::{Error, Result};

/// A request for one run per model in `subjects`, all with the same conversations.
#[derive(Clone, Debug)]
pub struct RunRequest {
    pub design: Design,
    pub subjects: Vec<ModelSettings>,
    pub history: History,
    pub replies: ReplyMode,
    pub extraction: Extraction,
    /// The name of the agent, if any, through which each model is called.
    pub agent: Option<String>,
    /// Files for the agent's working copy, by their paths there.
    pub added_files: Files,
    pub gate: Option<Gate>,
    /// Text that is added to the protocol's own system prompt.
    pub system_prompt: Option<String>,
    pub judge: Option<JudgeSettings>,
    /// How many conversations each run has in progress at once.
    pub concurrency: u32,
    /// The spending limit for each run, in US dollars.
    pub budget: Option<f64>,
}

/// Which conversations to run: a new selection, or the same as an earlier run's.
#[derive(Clone, Debug)]
pub enum Design {
    New(NewDesign),
    SameAs(RunId),
}

#[derive(Clone, Debug)]
pub struct NewDesign {
    pub suites: Vec<String>,
    pub selection: Selection,
    pub samples: u32,
    /// The name of a team's own instructions, to add to the catalogue.
    pub instructions: Option<String>,
    /// The suites' own protocol is used if this is absent.
    pub protocol: Option<ProtocolId>,
    pub options: Options,
}

impl RunRequest {
    pub const DEFAULT_CONCURRENCY: u32 = 4;
    pub const MAX_CONCURRENCY: u32 = 256;
    pub const MAX_MODELS: usize = 8;
    pub const MAX_SAMPLES: u32 = 100;

    pub const MAX_PROMPT_CHARS: usize = 10_000;

    /// Creates a request with every other setting at its default.
    pub fn new(design: Design, subjects: Vec<ModelSettings>, judge: Option<JudgeSettings>) -> Self {
        Self {
            design,
            subjects,
            judge,
            history: History::Full,
            replies: ReplyMode::Whole,
            extraction: Extraction::Standard,
            agent: None,
            added_files: Files::new(),
            gate: None,
            system_prompt: None,
            concurrency: Self::DEFAULT_CONCURRENCY,
            budget: None,
        }
    }

    /// Changes the gate's tests and retries. An argument that is `None` leaves its setting as is.
    pub fn set_gate(
        &mut self,
        tests: Option<Option<GateTests>>,
        retries: Option<u32>,
    ) -> Result<()> {
        let tests = tests.unwrap_or(self.gate.map(|gate| gate.tests));
        if tests.is_none() && retries.is_some() {
            return Err(Error::Input("retries need a gate; choose base or all".into()));
        }
        let retries = retries.or(self.gate.map(|gate| gate.retries)).unwrap_or(Gate::RETRIES);
        self.gate = tests.map(|tests| Gate { tests, retries });
        Ok(())
    }

    /// Sets the system prompt. Empty text removes it.
    pub fn set_system_prompt(&mut self, text: &str) {
        self.system_prompt =
            Some(text.trim().replace("\r\n", "\n")).filter(|text| !text.is_empty());
    }

    pub(super) fn validate(&self) -> Result<()> {
        let refuse = |why: &str| Err(Error::Input(why.into()));
        if let Design::New(NewDesign { suites, selection, samples, .. }) = &self.design {
            if suites.is_empty() {
                return refuse("choose at least one suite");
            }
            if matches!(selection, Selection::First(0)) {
                return refuse("the number of tasks must be at least 1");
            }
            if !(1..=Self::MAX_SAMPLES).contains(samples) {
                return refuse(&format!(
                    "the samples per task must be from 1 to {}",
                    Self::MAX_SAMPLES
                ));
            }
        }
        if self.agent.is_some() && (self.history, self.replies) != (History::Full, ReplyMode::Whole)
        {
            return refuse(
                "an agent keeps its own history and makes its own edits, so it takes no history \
                 strategy and no diffs",
            );
        }
        if self.agent.is_none() && !self.added_files.is_empty() {
            return refuse(
                "added files go into an agent's working copy, so they need an agent; give a model its own system prompt instead",
            );
        }
        turnproof_assistants::check_added_files(&self.added_files)?;
        if self.gate.is_some_and(|gate| gate.retries > Gate::MAX_RETRIES) {
            return refuse(&format!("the gate's retries must be from 0 to {}", Gate::MAX_RETRIES));
        }
        if self
            .system_prompt
            .as_ref()
            .is_some_and(|text| text.chars().count() > Self::MAX_PROMPT_CHARS)
        {
            return refuse(&format!(
                "the system prompt is longer than {} characters",
                Self::MAX_PROMPT_CHARS
            ));
        }
        if !(1..=Self::MAX_MODELS).contains(&self.subjects.len()) {
            return refuse(&format!("give from 1 to {} models", Self::MAX_MODELS));
        }
        if !(1..=Self::MAX_CONCURRENCY).contains(&self.concurrency) {
            return refuse(&format!("concurrency must be from 1 to {}", Self::MAX_CONCURRENCY));
        }
        for (position, settings) in self.subjects.iter().enumerate() {
            if self.subjects[..position].contains(settings) {
                return refuse(&format!(
                    "{} is named twice; for more conversations, take more samples",
                    settings.model
                ));
            }
        }
        for settings in self.models() {
            turnproof_domain::check_name(&settings.model)
                .map_err(|why| Error::Input(format!("the model's name {why}")))?;
            if settings.max_tokens == Some(0) || settings.timeout_seconds == 0 {
                return refuse("the limits on tokens and on time must be at least 1");
            }
            if settings.temperature.is_some_and(|value| !(0.0..=2.0).contains(&value)) {
                return refuse("the temperature must be from 0 to 2");
            }
        }
        check_budget(self.budget)
    }

    /// Lists the settings of the models under test, and then the judge's.
    pub fn models(&self) -> impl Iterator<Item = &ModelSettings> {
        self.subjects.iter().chain(self.judge.as_ref().map(|judge| &judge.model))
    }
}

pub(crate) fn check_budget(budget: Option<f64>) -> Result<()> {
    match budget.is_none_or(|dollars| dollars.is_finite() && dollars > 0.0) {
        true => Ok(()),
        false => Err(Error::Input("the budget must be a number of dollars above 0".into())),
    }
}

/// Lists the conversations that a run holds.
pub(super) fn conversation_keys(
    selection: &Selection,
    suites: &[Suite],
    protocol: &dyn Protocol,
    options: &Options,
    samples: u32,
) -> Result<Vec<ConversationKey>> {
    selection.check(suites)?;
    let chosen = |(position, task): &(usize, &Task)| selection.includes(*position, task);
    let variants_of = |task: &Task| protocol.variants(task, options);
    let mut keys = Vec::new();
    for suite in suites {
        let tasks = suite.tasks.iter().filter(|task| !variants_of(task).is_empty());
        for (_, task) in tasks.enumerate().filter(chosen) {
            for variant in variants_of(task) {
                keys.extend((0..samples).map(|sample| ConversationKey {
                    suite: suite.name.clone(),
                    task_id: task.id.clone(),
                    variant: variant.clone(),
                    sample,
                }));
            }
        }
    }
    if let Some(lacking) = options
        .variants
        .iter()
        .find(|variant| keys.iter().all(|key| key.variant != variant.to_string()))
    {
        return Err(Error::Input(format!(
            "none of the chosen tasks has the variant {lacking}; a suite's page says which \
                 do, and `turnproof suite derive` writes more turns"
        )));
    }
    if keys.is_empty() {
        return Err(Error::Input("no task was chosen".into()));
    }
    Ok(keys)
}
