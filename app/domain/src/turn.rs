//! What was said in a conversation.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    Activity, Adherence, ConversationKey, GateMove, Outcome, Reason, TaskFacets, TurnGrade, Usage,
    Verdict, Workspace, word_enum,
};

word_enum! {
    "snake_case",
    pub enum TurnKind {
        Initial,
        Instruction,
        Feedback,
        Skipped,
    }
}

word_enum! {
    "snake_case",
    /// How deep an instruction reaches into the code.
    pub enum Scope {
        Cosmetic,
        Structural,
        Semantic,
    }
}

impl Scope {
    pub const ALL: [Self; 3] = [Self::Cosmetic, Self::Structural, Self::Semantic];
}

word_enum! {
    "snake_case",
    pub enum Operation {
        Add,
        Remove,
        Modify,
    }
}

impl Operation {
    pub const ALL: [Self; 3] = [Self::Add, Self::Remove, Self::Modify];
}

word_enum! {
    "snake_case",
    /// How a call to the model ended, when it was not with a whole reply.
    pub enum Ending {
        Truncated,
        Refusal,
        ContextOverflow,
        ProviderError,
        ToolFailure,
    }
}

impl Ending {
    /// What a provider's word for why a reply stopped means. Gateways pass on every vendor's words
    /// and servers coin their own, so a fault is known by the words that it contains.
    pub fn of_finish_reason(reason: &str) -> Option<Self> {
        const FAULTS: [&str; 10] = [
            "error",
            "abort",
            "cancel",
            "fail",
            "interrupt",
            "timeout",
            "timed_out",
            "overload",
            "unavailable",
            "resource",
        ];
        let reason = reason.to_lowercase();
        match &*reason {
            "length" | "model_length" | "max_tokens" | "max_output_tokens" | "continuation" => {
                Some(Self::Truncated)
            }
            "model_context_window_exceeded" | "context_length_exceeded" => {
                Some(Self::ContextOverflow)
            }
            "refusal"
            | "content_filter"
            | "content_filtered"
            | "guardrail_intervened"
            | "sensitive"
            | "safety"
            | "recitation"
            | "language"
            | "blocklist"
            | "prohibited_content"
            | "spii"
            | "escalation"
            | "model_armor" => Some(Self::Refusal),
            "malformed_response" | "other" => Some(Self::ProviderError),
            _ => FAULTS.iter().any(|word| reason.contains(word)).then_some(Self::ProviderError),
        }
    }
}

/// Where an instruction stands in the catalogue. An upload may give any of these, or none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "sqlx", derive(sqlx::FromRow))]
pub struct Labels {
    pub instruction_id: Option<String>,
    pub scope: Option<Scope>,
    pub operation: Option<Operation>,
}

/// What an upload said about a turn. It is kept beside our own verdict after a regrading.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub passed: Option<bool>,
    pub cause: Option<String>,
    pub adherence: Adherence,
    pub secure: Option<bool>,
    #[serde(default)]
    pub visible_tests_passed: Option<bool>,
    pub checks: BTreeMap<String, Verdict>,
    #[serde(default, rename = "extent")]
    pub facets: TaskFacets,
}

/// One message and its reply. Never rewritten: asking again makes another attempt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub index: u32,
    pub attempt: u32,
    pub kind: TurnKind,
    /// The user's message.
    pub instruction: Option<String>,
    pub labels: Labels,
    #[serde(default)]
    pub gate: Option<GateMove>,
    /// What the gate said of the attempt before this one.
    #[serde(default)]
    pub feedback: Option<String>,
    pub reply: Option<String>,
    pub reasoning: Option<String>,
    /// The files that an agent left, or a program that an upload gave apart from its reply.
    #[serde(flatten)]
    pub workspace: Workspace,
    pub ending: Option<Ending>,
    /// The provider's own word for why the reply stopped.
    pub finish_reason: Option<String>,
    pub error: Option<String>,
    pub usage: Usage,
    /// The calls that `usage` is the sum of, unless there was exactly one.
    #[serde(default)]
    pub calls: Vec<Usage>,
    /// What an agent did in the turn.
    #[serde(default)]
    pub activity: Option<Activity>,
    pub latency_ms: Option<u64>,
    pub claim: Option<Claim>,
}

impl Turn {
    /// A turn in which nothing has been said yet.
    pub fn new(index: u32, kind: TurnKind) -> Self {
        Self {
            index,
            attempt: 0,
            kind,
            instruction: None,
            labels: Labels::default(),
            gate: None,
            feedback: None,
            reply: None,
            reasoning: None,
            workspace: Workspace::default(),
            ending: None,
            finish_reason: None,
            error: None,
            usage: Usage::default(),
            calls: Vec::new(),
            activity: None,
            latency_ms: None,
            claim: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GradedTurn {
    pub turn: Turn,
    /// The turn's grade. It is absent between storing a reply and grading it.
    pub grade: Option<TurnGrade>,
    /// The earlier attempts that the gate sent back, in order.
    #[serde(default)]
    pub rejected: Vec<GradedTurn>,
}

impl GradedTurn {
    pub fn new(turn: Turn, grade: Option<TurnGrade>) -> Self {
        Self { turn, grade, rejected: Vec::new() }
    }

    /// Lists the attempts at this turn in order, ending with the one that counts.
    pub fn attempts(&self) -> impl Iterator<Item = &Self> {
        self.rejected.iter().chain([self])
    }

    /// Makes this attempt replace `earlier`, which joins the rejected attempts unless it ended in a
    /// provider error.
    pub fn supersede(&mut self, mut earlier: Self) {
        self.rejected = std::mem::take(&mut earlier.rejected);
        self.rejected
            .extend((earlier.turn.ending != Some(Ending::ProviderError)).then_some(earlier));
    }
    pub fn outcome(&self) -> Outcome {
        self.grade.as_ref().map_or(Outcome::Ungraded(Reason::Pending), |grade| grade.outcome)
    }

    pub fn code(&self) -> Option<&str> {
        self.grade.as_ref()?.code()
    }

    /// The code, if it parses and defines the entry point.
    pub fn usable_code(&self) -> Option<&str> {
        self.grade.as_ref().filter(|grade| grade.usable)?.code()
    }

    /// Returns the workspace that was graded, if later turns can build on it.
    pub fn usable_workspace(&self) -> Option<&Workspace> {
        let grade = self.grade.as_ref().filter(|grade| grade.usable)?;
        Some(&grade.workspace).filter(|workspace| workspace.has_code())
    }

    /// Says whether this is a team's code as it stands, for which nobody is asked.
    pub fn is_given(&self) -> bool {
        let is_unchanged = self.turn.workspace.overlay().is_some_and(|files| files.is_empty());
        self.turn.index == 0 && self.turn.reply.is_none() && is_unchanged
    }

    pub fn was_rolled_back(&self) -> bool {
        self.turn.gate == Some(GateMove::Rollback)
    }

    /// Returns the files that were graded, with any others that the turn left beside them.
    pub fn files(&self) -> Workspace {
        let graded = self.grade.as_ref().map(|grade| &grade.workspace);
        let mut files = self.turn.workspace.other_files();
        files.extend(graded.into_iter().flat_map(|workspace| workspace.files().clone()));
        let overlay = graded.and_then(Workspace::overlay).or(self.turn.workspace.overlay());
        Workspace::from(files).with_overlay(overlay.cloned())
    }
}

/// A conversation with the last attempt at each of its turns, in order. An upload may leave gaps.
///
/// Shared records keep these as JSON, so a field that is added to any part needs a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub key: ConversationKey,
    pub turns: Vec<GradedTurn>,
}
