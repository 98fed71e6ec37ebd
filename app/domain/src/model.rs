//! Where a model is served, and what is sent to it.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use utoipa::ToSchema;

use crate::word_enum;

word_enum! {
    "kebab-case",
    /// The API format that a model's server speaks.
    pub enum Provider {
        /// Chat Completions, from OpenAI or any compatible server.
        Openai,
        /// OpenAI's Responses API.
        OpenaiResponses,
        /// Chat Completions, with the key in Azure's own header.
        Azure,
        Anthropic,
        Gemini,
    }
}

word_enum! {
    "lowercase",
    /// How hard a model is asked to reason. Not every model takes every level.
    pub enum Effort {
        None,
        Minimal,
        Low,
        Medium,
        High,
        Xhigh,
        Max,
    }
}

impl Effort {
    pub const ALL: [Self; 7] =
        [Self::None, Self::Minimal, Self::Low, Self::Medium, Self::High, Self::Xhigh, Self::Max];
}

word_enum! {
    "kebab-case",
    /// Which instructions a judge model decides.
    pub enum JudgeScope {
        /// The judge decides only the instructions that have no rules.
        Rest,
        /// The judge decides every instruction, as in the paper.
        All,
    }
}

impl JudgeScope {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Rest => "instructions without a rule",
            Self::All => "every instruction",
        }
    }
}

word_enum! {
    "snake_case",
    /// The request field that carries the output limit. Servers disagree on its name.
    pub enum TokenLimitField {
        MaxTokens,
        MaxCompletionTokens,
        MaxOutputTokens,
    }
}

/// Where a model is served. It names a credential and never holds one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Endpoint {
    pub provider: Provider,
    pub base_url: String,
    /// The environment variable that holds the key.
    pub key_env: Option<String>,
    /// The file that holds the key.
    pub key_file: Option<String>,
    /// Further fields of every request, such as a reasoning effort.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub parameters: Map<String, Value>,
    /// Further headers of every request.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    /// Headers that hold secrets, each with the environment variable that has its value.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub header_env: BTreeMap<String, String>,
    /// The query parameters of every request.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub query: BTreeMap<String, String>,
}

impl Endpoint {
    /// Returns the host of the base URL, with the port if it has one.
    pub fn host(&self) -> &str {
        self.base_url.split('/').nth(2).unwrap_or_default()
    }
}

/// A model and the settings that are really sent to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ModelSettings {
    pub endpoint: Endpoint,
    pub model: String,
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
    /// Whether `max_tokens` is a default that stands for the model's maximum, not a user's choice.
    #[serde(default)]
    pub is_default_limit: bool,
    pub token_limit_field: TokenLimitField,
    /// Whether requests ask for the history to be cached. Most providers cache without being asked.
    #[serde(default)]
    pub asks_for_caching: bool,
    /// The effort that every call asks for, an agent's calls too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reasoning_effort: Option<Effort>,
    /// Whether replies are asked for as streams, because a user or the server wants that.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub streams: bool,
    /// Whether the system message opens the first user message, because the model has no such role.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lacks_system_role: bool,
    /// Whether the model is reached through the Responses API, whatever its endpoint's provider.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_responses_api: bool,
    /// How long one call may take.
    pub timeout_seconds: u32,
    /// The model names that the server reported.
    pub served: Vec<String>,
}

impl ModelSettings {
    pub const TIMEOUT_SECONDS: u32 = 600;
    /// The default output limit for Anthropic, which requires one; other providers default to the
    /// model's maximum. The test call lowers it to the most that the model accepts.
    pub const ANTHROPIC_MAX_TOKENS: u32 = 128_000;

    pub fn new(endpoint: Endpoint, model: String) -> Self {
        let is_anthropic = endpoint.provider == Provider::Anthropic;
        Self {
            model,
            temperature: Some(0.0),
            max_tokens: is_anthropic.then_some(Self::ANTHROPIC_MAX_TOKENS),
            is_default_limit: is_anthropic,
            token_limit_field: match endpoint.provider {
                Provider::Gemini | Provider::OpenaiResponses => TokenLimitField::MaxOutputTokens,
                _ => TokenLimitField::MaxTokens,
            },
            asks_for_caching: is_anthropic,
            reasoning_effort: None,
            streams: false,
            lacks_system_role: false,
            needs_responses_api: false,
            timeout_seconds: Self::TIMEOUT_SECONDS,
            served: Vec::new(),
            endpoint,
        }
    }

    pub fn in_words(&self) -> String {
        let mut parts = vec![
            self.temperature
                .map_or_else(|| "No temperature".into(), |value| format!("Temperature {value}")),
            self.max_tokens.map_or_else(
                || "no token limit".into(),
                |most| format!("{} {most}", self.token_limit_field),
            ),
        ];
        let marks = [
            (self.asks_for_caching, "prompt caching"),
            (self.streams, "streamed"),
            (self.lacks_system_role, "the system message in the first user message"),
            (self.needs_responses_api, "through the Responses API"),
        ];
        parts.extend(marks.into_iter().filter(|(is_set, _)| *is_set).map(|(_, mark)| mark.into()));
        parts
            .extend(self.endpoint.parameters.iter().map(|(name, value)| format!("{name} {value}")));
        parts.join(", ")
    }

    /// Copies the temperature, effort, chosen token limit and timeout from an earlier run's settings.
    pub fn follow(&mut self, earlier: &Self) {
        self.temperature = earlier.temperature;
        self.reasoning_effort = earlier.reasoning_effort;
        self.streams = earlier.streams;
        self.limit_replies(earlier.max_tokens.filter(|_| !earlier.is_default_limit));
        self.timeout_seconds = earlier.timeout_seconds;
    }

    /// Sets the limit on a reply's tokens that a user chose, if there is one.
    pub fn limit_replies(&mut self, chosen: Option<u32>) {
        if chosen.is_some() {
            self.max_tokens = chosen;
            self.is_default_limit = false;
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct JudgeSettings {
    pub model: ModelSettings,
    pub scope: JudgeScope,
}
