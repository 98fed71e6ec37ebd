//! Changing a request's settings to suit a server that has refused them.

use turnproof_domain::{ModelSettings, Provider, TokenLimitField};

use super::wire::Format;

/// The phrases with which servers refuse a system message. Most come from a model's chat template.
const NO_SYSTEM_ROLE: [&str; 8] = [
    "system role not supported",
    "system role is not supported",
    "system messages are not supported",
    "does not support system",
    "does not support 'system'",
    "only user and assistant roles",
    "roles must alternate",
    "developer instruction is not enabled",
];
/// The phrases with which servers insist on streaming.
const STREAMS_ONLY: [&str; 7] = [
    "stream must be",
    "stream=true",
    "stream: true",
    "only support stream",
    "only supports stream",
    "streaming is required",
    "streaming only",
];

/// A change to a setting that the server refused. Once it is applied, the same error cannot lead to
/// the same change again.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    DropTemperature,
    DropCaching,
    RenameTokenLimit,
    LowerTokenLimit(u32),
    Stream,
    DropSystemRole,
    UseResponsesApi,
}

impl Change {
    /// Finds a complaint about the form of a request, which servers give with several statuses.
    pub fn of_form(sent: &ModelSettings, complaint: &str) -> Option<Self> {
        let has = |phrases: &[&str]| phrases.iter().any(|phrase| complaint.contains(phrase));
        if !sent.lacks_system_role && has(&NO_SYSTEM_ROLE) {
            Some(Self::DropSystemRole)
        } else if !sent.streams && has(&STREAMS_ONLY) {
            Some(Self::Stream)
        } else {
            (Format::of(sent) == Format::ChatCompletions && has(&["v1/responses", "responses api"]))
                .then_some(Self::UseResponsesApi)
        }
    }

    pub fn for_complaint(sent: &ModelSettings, complaint: &str) -> Option<Self> {
        let limit = sent.max_tokens.filter(|_| complaint.contains("max_tokens"));
        if sent.temperature.is_some() && complaint.contains("temperature") {
            Some(Self::DropTemperature)
        } else if sent.asks_for_caching && complaint.contains("cache_control") {
            Some(Self::DropCaching)
        } else if sent.endpoint.provider == Provider::Anthropic {
            // Anthropic's error may state the maximum, as in "max_tokens: 16384 > 8192".
            let stated = complaint.split_once(&format!("{} > ", limit?)).and_then(|(_, rest)| {
                rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
            });
            let stated = stated.filter(|most| Some(*most) < limit && *most > 0);
            stated.map(Self::LowerTokenLimit).or_else(|| Self::halving_default_limit(sent))
        } else {
            // Do not rename the field if the server objects to its value: the server would ignore
            // the new name, and apply no limit.
            let is_about_the_number = ["range", "too large", "at most", "less than"]
                .iter()
                .any(|words| complaint.contains(words));
            limit
                .filter(|_| {
                    sent.token_limit_field == TokenLimitField::MaxTokens && !is_about_the_number
                })
                .map(|_| Self::RenameTokenLimit)
        }
    }

    /// Halves the default token limit, for a server that refuses it without stating a maximum.
    pub fn halving_default_limit(sent: &ModelSettings) -> Option<Self> {
        const MIN_TOKENS: u32 = 4000;
        let half = sent.max_tokens.filter(|_| sent.is_default_limit)? / 2;
        (half >= MIN_TOKENS).then_some(Self::LowerTokenLimit(half))
    }

    pub fn apply(self, settings: &mut ModelSettings) {
        match self {
            Self::DropTemperature => settings.temperature = None,
            Self::Stream => settings.streams = true,
            Self::DropSystemRole => settings.lacks_system_role = true,
            Self::UseResponsesApi => {
                settings.needs_responses_api = true;
                settings.token_limit_field = TokenLimitField::MaxOutputTokens;
            }
            Self::DropCaching => settings.asks_for_caching = false,
            Self::RenameTokenLimit => {
                settings.token_limit_field = TokenLimitField::MaxCompletionTokens
            }
            Self::LowerTokenLimit(most) => {
                settings.max_tokens = settings.max_tokens.min(Some(most))
            }
        }
    }
}
