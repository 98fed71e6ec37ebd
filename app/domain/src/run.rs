//! A run and the manifest that says how it was made.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::metrics::{Metrics, TurnRate};
use crate::{Cohort, Digest, Instruction, RunId, word_enum};

word_enum! {
    "kebab-case",
    pub enum Protocol {
        Codechat,
    }
}

word_enum! {
    "kebab-case",
    pub enum RunState {
        Running,
        Paused,
        Complete,
    }
}

word_enum! {
    "kebab-case",
    /// How far a run's verdicts can be trusted.
    pub enum Provenance {
        /// Run and graded here.
        Executed,
        /// Uploaded replies, graded here.
        Regraded,
        /// Uploaded verdicts.
        SelfReported,
    }
}

word_enum! {
    "kebab-case",
    /// A wire format.
    pub enum Provider {
        Openai,
    }
}

word_enum! {
    "kebab-case",
    /// Which instructions a judge model decides.
    pub enum JudgeScope {
        /// Those without rules.
        Rest,
        /// All of them, as in the paper.
        All,
    }
}

word_enum! {
    "snake_case",
    /// The request field that carries the output limit. Servers disagree on its name.
    pub enum TokenLimitField {
        MaxTokens,
        MaxCompletionTokens,
    }
}

/// Where a model is served. It names a credential and never holds one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Endpoint {
    pub provider: Provider,
    pub base_url: String,
    /// The environment variable that holds the key.
    pub key_env: Option<String>,
}

/// A model and the settings that are really sent to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ModelSettings {
    pub endpoint: Endpoint,
    pub model: String,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
    pub token_limit_field: TokenLimitField,
    /// How long one call may take.
    pub timeout_seconds: u32,
    /// The model names that the server reported.
    pub served: Vec<String>,
}

impl ModelSettings {
    pub const TIMEOUT_SECONDS: u32 = 600;

    pub fn new(endpoint: Endpoint, model: String) -> Self {
        Self {
            endpoint,
            model,
            temperature: Some(0.0),
            max_tokens: None,
            token_limit_field: TokenLimitField::MaxTokens,
            timeout_seconds: Self::TIMEOUT_SECONDS,
            served: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct JudgeSettings {
    pub model: ModelSettings,
    pub scope: JudgeScope,
}

/// The part of a suite that a run covers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SuiteRef {
    pub name: String,
    /// Unknown for an upload that has not been regraded.
    pub digest: Option<Digest>,
    pub tasks: u32,
    /// How many tasks the whole suite has, where that is known.
    pub of: Option<u32>,
    /// The digest of the sorted task ids.
    pub selection: Digest,
}

impl SuiteRef {
    pub fn new<'a>(name: &str, task_ids: impl IntoIterator<Item = &'a str>) -> Self {
        let ids: std::collections::BTreeSet<_> = task_ids.into_iter().collect();
        Self {
            name: name.to_owned(),
            digest: None,
            tasks: ids.len() as u32,
            of: None,
            selection: Digest::of_json(&ids),
        }
    }
}

/// How a run was made. What an upload does not say is absent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Manifest {
    pub protocol: Protocol,
    pub suites: Vec<SuiteRef>,
    /// The protocol's length, or an upload's longest conversation: the k of MST@k.
    pub turns: u32,
    pub seed: Option<u32>,
    /// The digest of the instructions, their rules and the prompts.
    pub catalogue: Option<Digest>,
    /// A team's own additions to the catalogue.
    #[serde(default)]
    pub instructions: Vec<Instruction>,
    pub subject: Option<ModelSettings>,
    pub judge: Option<JudgeSettings>,
    pub concurrency: Option<u32>,
    /// The version of Turnproof that held the conversations.
    pub turnproof: Option<String>,
}

impl Manifest {
    /// Whether the run is known to leave out some of a suite's tasks.
    pub fn is_partial(&self) -> bool {
        self.suites.iter().any(|suite| suite.of.is_some_and(|of| suite.tasks < of))
    }

    /// The manifest of an upload that says nothing of how it was made.
    pub fn uploaded(protocol: Protocol, turns: u32) -> Self {
        Self {
            protocol,
            suites: Vec::new(),
            turns,
            seed: None,
            catalogue: None,
            instructions: Vec::new(),
            subject: None,
            judge: None,
            concurrency: None,
            turnproof: None,
        }
    }
}

/// What graded a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct GraderInfo {
    /// Goes up whenever a change to the grader could change a verdict.
    pub rules: u32,
    pub python: String,
    pub packages: Vec<String>,
}

/// A run, as its current grading shows it.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub id: RunId,
    /// Counts runs in the order they were stored, and so fixes this one's colour.
    pub number: u32,
    pub model: String,
    pub state: RunState,
    /// Why the run is paused, or why asking again for its missing turns failed.
    pub state_reason: Option<String>,
    /// Whether this is one of the small-model runs that ship with Turnproof.
    pub example: bool,
    /// Tells this run from others of its model.
    pub label: Option<String>,
    pub notes: Option<String>,
    /// Kept, and left out of lists and rankings.
    pub archived: bool,
    pub created_at: Timestamp,
    pub manifest: Manifest,
    pub provenance: Provenance,
    pub grader: Option<GraderInfo>,
}

impl Run {
    /// The model, with the label if there is one.
    pub fn name(&self) -> String {
        self.label
            .as_ref()
            .map_or_else(|| self.model.clone(), |label| format!("{} ({label})", self.model))
    }

    pub fn cohort(&self) -> Cohort {
        Cohort::of(&self.manifest, self.grader.as_ref())
    }
}

/// How far a run has come, in turns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, ToSchema)]
pub struct Progress {
    pub planned: u32,
    pub passed: u32,
    pub failed: u32,
}

impl Progress {
    pub fn of(metrics: &Metrics) -> Self {
        let total = |count: fn(&TurnRate) -> u32| metrics.turns.iter().map(count).sum();
        Self {
            planned: total(|turn| turn.graded + turn.ungraded),
            passed: total(|turn| turn.passed),
            failed: total(|turn| turn.graded - turn.passed),
        }
    }

    pub fn graded(&self) -> u32 {
        self.passed + self.failed
    }
}
