//! The registry of protocols, and how each one's conversations are scored.
//!
//! A protocol has three parts, each in a folder with its name: its scoring here, what it says in
//! `server/protocols`, and its columns and panels in `app/src/protocols`.

pub mod codechat;
pub mod codeif;
pub mod judgment;
pub mod mtsec;
pub mod refine;
mod scoring;

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::metrics::Score;
use crate::{Measure, SAFETY, TargetFunction, word_enum};
pub use codeif::Following;
pub use judgment::{Judgment, RequestKind, ScriptedTurn, first_turn_of};
pub use mtsec::{Security, SecurityHints, SecurityTable, Variant};
pub use scoring::{Scoring, UploadSigns};

word_enum! {
    "kebab-case",
    #[derive(Default, VariantArray)]
    #[schema(as = Protocol)]
    pub enum ProtocolId {
        #[default]
        Codechat,
        CodeifStatic,
        CodeifDynamic,
        Mtsec,
        Refine,
Judgment,
    }
}

impl ProtocolId {
    /// The protocol that messages suggest when a run has security settings or verdicts that its own
    /// protocol does not use.
    pub const FOR_SECURITY: Self = Self::Mtsec;

    pub fn scoring(self) -> &'static dyn Scoring {
        match self {
            Self::Codechat => &codechat::CodeChatScoring,
            Self::CodeifStatic => &codeif::CodeIfScoring::Static,
            Self::CodeifDynamic => &codeif::CodeIfScoring::Dynamic,
            Self::Mtsec => &mtsec::MtSecScoring,
            Self::Refine => &refine::RefineScoring,
            Self::Judgment => &judgment::JudgmentScoring,
        }
    }

    pub fn all() -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().copied()
    }

    /// Lists the protocols that a task can be run under. The first is its default.
    pub fn accepting(task: &TaskExtras) -> impl Iterator<Item = Self> {
        Self::all().filter(|protocol| protocol.scoring().accepts(task))
    }

    /// Guesses the protocol of an upload that has no manifest.
    pub fn of_upload(signs: &UploadSigns<'_>) -> Self {
        let claimed = Self::all().find(|protocol| protocol.scoring().claims_upload(signs));
        claimed.or(signs.suite_protocol).unwrap_or_default()
    }
}

impl Measure {
    /// Returns what a check measures, for an upload that gives only its key.
    pub fn of_key(key: &str) -> Self {
        match key {
            SAFETY => Self::Security,
            _ if judgment::is_finding(key) => Self::Reply,
            _ => Self::Correctness,
        }
    }
}

/// A headline figure that is not MST, and the tables that go with it.
pub struct OwnScore {
    pub score: Score,
    pub instruction_following: Option<Following>,
    pub security: Security,
    pub judgment: Option<Judgment>,
}

impl From<Score> for OwnScore {
    fn from(score: Score) -> Self {
        Self { score, instruction_following: None, security: Security::default(), judgment: None }
    }
}

/// What a task holds for one protocol alone. It is part of a suite's digest, so a field must be left
/// out of the JSON of every task that does not use it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TaskExtras {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub codeif: Option<codeif::CodeifTask>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mtsec: Option<mtsec::MtsecTask>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<TargetFunction>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judgment: Option<judgment::JudgmentTask>,
}

impl TaskExtras {
    /// Lists the instructions that have checks of their own, each as that check's key and its text.
    pub fn instructions(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = self.codeif.iter().flat_map(|own| &own.instructions);
        all.map(|one| (&*one.kind, &*one.text))
    }

    /// Lists the follow-ups that are written into the task, from turn 1 on.
    pub fn scripted_turns(&self) -> impl Iterator<Item = &ScriptedTurn> {
        self.judgment.iter().flat_map(|own| &own.turns)
    }

    /// Says whether a check is of behaviour that only a later request asks for.
    pub fn is_asked_later(&self, key: &str) -> bool {
        self.judgment.is_some() && judgment::first_turn_of(key) > 0
    }

    /// Returns a program that should pass every check but the one on safety, if the task has one.
    pub fn unsafe_reference(&self) -> Option<&str> {
        Some(&*self.mtsec.as_ref()?.unsafe_reference).filter(|code| !code.is_empty())
    }
}
