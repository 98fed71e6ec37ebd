//! How the model under test hands over its code: in a reply, as a diff, or as an agent's files.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Digest, word_enum};

word_enum! {
    "kebab-case",
    /// What a model answers with after its first draft.
    #[derive(Default)]
    pub enum ReplyMode {
        #[default]
        Whole,
        /// A unified diff, whose hunks are found by their text.
        Diff,
        /// A unified diff whose line numbers, counts and whitespace must be right.
        StrictDiff,
    }
}

impl ReplyMode {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Whole => "whole programs",
            Self::Diff => "diffs",
            Self::StrictDiff => "strict diffs",
        }
    }
}

/// A coding agent that stood between the run and its model. It names a command and never holds
/// one, so that no upload can have anything run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AgentSettings {
    pub name: String,
    /// The version that the agent reports.
    pub version: Option<String>,
    /// The digest of the agent's commands and their environment.
    pub digest: Digest,
    /// How long the agent may take for one turn.
    pub timeout_seconds: u32,
    /// Whether function tasks gave the agent some of their tests to run.
    #[serde(default)]
    pub has_visible_tests: bool,
}
