//! What a turn hands in: a reply, a patched program, an agent's file, or nothing to test.

use std::borrow::Cow;

use turnproof_domain::{
    Ending, Failure, GateMove, GradedTurn, Manifest, Outcome, Reason, ReplyMode, Turn,
};
use turnproof_protocols::history::diff_base;
use turnproof_protocols::patch::{self, Unapplied};

pub enum Submission<'a> {
    /// The code is yet to be found in it.
    Reply(&'a str),
    Program(Cow<'a, str>),
    Nothing(Outcome, Option<String>),
}

impl<'a> Submission<'a> {
    /// `so_far` has the turns that are known to come just before this one.
    pub fn of(manifest: &Manifest, so_far: &[GradedTurn], turn: &'a Turn) -> Self {
        if turn.gate == Some(GateMove::Rollback) {
            let restored = so_far
                .last()
                .and_then(GradedTurn::code)
                .map(str::to_owned)
                .or_else(|| turn.code.clone());
            return restored
                .map_or(Self::Nothing(Outcome::Ungraded(Reason::NotReported), None), |code| {
                    Self::Program(code.into())
                });
        }
        let texts = || turn.reply.iter().chain(&turn.code);
        let text = texts().find(|text| !text.trim().is_empty());
        let unanswered = match (turn.ending, text) {
            (Some(Ending::ContextOverflow), _) => Some(Outcome::Fail(Failure::ContextOverflow)),
            (Some(Ending::ToolFailure), _) => Some(Outcome::Fail(Failure::ToolFailure)),
            (Some(Ending::Refusal), _) if manifest.agent.is_some() => {
                Some(Outcome::Fail(Failure::Refusal))
            }
            (Some(Ending::ProviderError), _) => Some(Outcome::Ungraded(Reason::ProviderError)),
            (None, None) if turn.error.is_some() => Some(Outcome::Ungraded(Reason::ProviderError)),
            (None, None) if texts().next().is_none() => {
                Some(Outcome::Ungraded(Reason::NotReported))
            }
            _ => None,
        };
        if let Some(outcome) = unanswered {
            return Self::Nothing(outcome, turn.error.clone());
        }
        let reply = text.map_or("", String::as_str);
        match (diff_base(manifest, so_far), &turn.code) {
            (Some(base), _) => {
                match patch::apply(base, reply, manifest.replies == ReplyMode::StrictDiff) {
                    Ok(patched) => Self::Program(patched.into()),
                    Err(Unapplied::Failed(why)) => {
                        Self::Nothing(Outcome::Fail(Failure::FailedDiff), Some(why))
                    }
                    Err(Unapplied::Empty) => Self::Nothing(
                        Outcome::Fail(Failure::EmptyDiff),
                        Some("The reply holds no diff that changes the code.".into()),
                    ),
                }
            }
            // A table of turns has no manifest to say that its replies are diffs.
            (None, Some(code)) if manifest.agent.is_some() || patch::holds_diff(reply) => {
                Self::Program(code.into())
            }
            (None, _) => Self::Reply(reply),
        }
    }
}
