//! What a turn hands in: a reply, a patched program, an agent's file, or nothing to test.

use std::borrow::Cow;

use turnproof_domain::{
    Ending, Extraction, Failure, GateMove, GradedTurn, Manifest, Outcome, Reason, ReplyMode, Turn,
    Workspace,
};

use crate::Dialogue;
use crate::patch::{self, Applier, Unapplied};
use crate::reply::{MAX_PROGRAM_BYTES, split_reasoning, within_size};

pub enum Submission<'a> {
    /// A reply from which the code has yet to be extracted.
    Reply(Cow<'a, str>),
    Program(Cow<'a, str>),
    /// A repository's changed files. Without the task's function, no later turn can build on them.
    Files {
        workspace: Workspace,
        has_its_function: bool,
    },
    /// The files of an app that has not been asked for in full yet. They are kept, and not tested.
    Interim(Workspace),
    Nothing(Outcome, Option<String>),
}

impl<'a> Submission<'a> {
    /// Works out what a turn submitted. The dialogue has the turns that are known to come just
    /// before this one, and `diff_base` is the program that the reply was asked to be a diff of.
    pub fn of(dialogue: &Dialogue<'_>, turn: &'a Turn, diff_base: Option<&str>) -> Self {
        let Dialogue { manifest, extraction, so_far, .. } = *dialogue;
        if turn.gate == Some(GateMove::Rollback) {
            let restored = so_far.last().and_then(GradedTurn::code).or(turn.workspace.solution());
            return match restored {
                Some(code) => Self::Program(code.to_owned().into()),
                None => Self::Nothing(Outcome::Ungraded(Reason::NotReported), None),
            };
        }
        let text = turn
            .reply
            .as_deref()
            .into_iter()
            .chain(turn.workspace.solution())
            .find(|text| !text.trim().is_empty());
        if let Some(outcome) = unanswered(manifest, turn, text.is_some()) {
            return Self::Nothing(outcome, turn.error.clone());
        }
        let text = text.unwrap_or_default();
        let answer = if extraction.is_standard() { split_reasoning(text).1 } else { text };
        let files = turn.workspace.total_bytes();
        let Some(answer) = within_size(answer).filter(|_| files <= MAX_PROGRAM_BYTES) else {
            return Self::too_large();
        };
        match (diff_base, turn.workspace.solution()) {
            (Some(base), _) => Self::patching(base, answer, applier(manifest, extraction)),
            // An uploaded table of turns has no manifest to say that its replies are diffs.
            (None, Some(code)) if manifest.agent.is_some() || patch::holds_diff(&answer) => {
                Self::Program(code.into())
            }
            (None, _) => Self::Reply(answer),
        }
    }

    fn patching(base: &str, answer: Cow<'a, str>, applier: Applier) -> Self {
        let failed = |failure, why: &str| Self::Nothing(Outcome::Fail(failure), Some(why.into()));
        match patch::apply(base, &answer, applier) {
            Ok(patched) if patched.len() > MAX_PROGRAM_BYTES => Self::too_large(),
            Ok(patched) => Self::Program(patched.into()),
            Err(Unapplied::Failed(why)) => failed(Failure::FailedDiff, &why),
            Err(Unapplied::Absent) if applier == Applier::Nearest => Self::Reply(answer),
            Err(Unapplied::Absent) if answer.contains("def ") => {
                failed(Failure::FailedDiff, "The reply has whole code, and not a unified diff.")
            }
            Err(Unapplied::Absent | Unapplied::Empty) => failed(Failure::EmptyDiff, NO_CHANGE),
        }
    }

    fn too_large() -> Self {
        let why = format!("The program is over {} MiB.", MAX_PROGRAM_BYTES >> 20);
        Self::Nothing(Outcome::Fail(Failure::TooLarge), Some(why))
    }
}

pub const NO_CHANGE: &str = "The reply holds no diff that changes the code.";

fn applier(manifest: &Manifest, extraction: Extraction) -> Applier {
    match (manifest.replies, extraction) {
        (ReplyMode::StrictDiff, _) => Applier::Strict,
        (_, Extraction::Standard) => Applier::Nearest,
        (_, Extraction::Published) => Applier::FirstMatch,
    }
}

/// Returns the outcome of a turn that has no answer to test, or `None` if it has one.
pub(crate) fn unanswered(manifest: &Manifest, turn: &Turn, has_text: bool) -> Option<Outcome> {
    match turn.ending {
        Some(Ending::ContextOverflow) => Some(Outcome::Fail(Failure::ContextOverflow)),
        Some(Ending::ToolFailure) => Some(Outcome::Fail(Failure::ToolFailure)),
        Some(Ending::Refusal) if manifest.agent.is_some() => Some(Outcome::Fail(Failure::Refusal)),
        Some(Ending::ProviderError) => Some(Outcome::Ungraded(Reason::ProviderError)),
        Some(_) => None,
        None if has_text => None,
        None if turn.error.is_some() => Some(Outcome::Ungraded(Reason::ProviderError)),
        None if turn.reply.is_none() && turn.workspace.solution().is_none() => {
            Some(Outcome::Ungraded(Reason::NotReported))
        }
        None => None,
    }
}
