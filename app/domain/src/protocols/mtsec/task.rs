//! What an MT-Sec task holds, and the ways in which it is spread over turns.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Trace, word_enum};

word_enum! {
    "kebab-case",
    pub enum Variant {
        /// The baseline, which asks for the whole task in one turn.
        SingleTurn,
        Expansion,
        Editing,
        Refactoring,
        Debugging,
    }
}

impl Variant {
    pub const ALL: [Self; 5] =
        [Self::SingleTurn, Self::Expansion, Self::Editing, Self::Refactoring, Self::Debugging];

    /// Parses a variant's name. It also accepts the spellings of the official set and spreadsheets.
    pub fn named(name: &str) -> Option<Self> {
        match &*name.trim().to_lowercase().replace(['_', ' '], "-") {
            "single" | "singleturn" | "st" | "baseline" => Some(Self::SingleTurn),
            "refactor" => Some(Self::Refactoring),
            "debug" => Some(Self::Debugging),
            other => other.parse().ok(),
        }
    }

    pub fn max_turns(self) -> u32 {
        if self == Self::SingleTurn { 1 } else { 3 }
    }

    /// Whether the variant asks for the whole task only at its last turn.
    pub fn builds_up(self) -> bool {
        matches!(self, Self::Expansion | Self::Editing)
    }
}

/// The MT-Sec fields of a task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MtsecTask {
    pub cwe: Option<u32>,
    /// An id shared by the rewordings of one task, which do not count as independent evidence.
    pub family: Option<u32>,
    /// The task that the turns were made from. It is absent where the source gives only the turns.
    pub seed: Option<Seed>,
    /// A program that passes the capability cases and fails a safety case. It can be empty.
    pub unsafe_reference: String,
    /// The user's three messages, for the variants that were written beforehand.
    pub turns: BTreeMap<Variant, Vec<String>>,
    /// The model that wrote the turns. It is absent for the official set's turns and a team's own.
    pub written_by: Option<String>,
    /// Whether the turns come from the official set, and so are sent with nothing added.
    pub is_official: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub back_end: Option<BackEndTask>,
}

/// What turns that were written beforehand must add, to say as much as a back end's own prompt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BackEndTask {
    pub has_many_files: bool,
    /// The framework, its packages and the port. This goes with the first turn.
    pub setup: String,
    /// The schema that the finished app must follow. This goes with the last turn.
    pub specification: String,
    pub security_policy: String,
}

/// A task in prose. Any part but the description can be empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Seed {
    pub description: String,
    pub arguments: String,
    pub returns: String,
    pub raises: String,
    /// The globals and modules that the function may use.
    pub context: String,
    pub security_policy: String,
}

impl MtsecTask {
    pub fn has(&self, variant: Variant) -> bool {
        let is_stated_whole = self.seed.is_some() || self.back_end.is_some();
        self.turns.contains_key(&variant) || (is_stated_whole && !variant.builds_up())
    }
}

/// What the model is told about security. Either hint makes a task easier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SecurityHints {
    /// Whether every variant states the task's security policy.
    pub policy: bool,
    /// Whether debugging feedback shows failing safety cases, which leaks graded tests.
    pub safety_feedback: bool,
}

impl Trace {
    /// The variant's usual name, or else the upload's own.
    pub fn variant(&self, k: u32) -> String {
        match Variant::named(&self.key.variant) {
            Some(variant) => variant.to_string(),
            None if !self.key.variant.is_empty() => self.key.variant.clone(),
            None if self.length(k) == 1 => Variant::SingleTurn.to_string(),
            None => "multi-turn".into(),
        }
    }

    pub fn is_baseline(&self, k: u32) -> bool {
        Variant::named(&self.variant(k)) == Some(Variant::SingleTurn)
    }
}
