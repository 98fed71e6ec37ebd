//! The trait that every assistant implements.

use std::time::Duration;

use async_trait::async_trait;
use turnproof_domain::{
    Activity, AgentSettings, ConversationKey, Digest, Ending, Files, ModelSettings, Repository,
    Result, TargetFunction, Turn, Usage, VisibleTests, Workspace,
};
use turnproof_protocols::Message;

use crate::{CallId, Fault, Origin, PaidCall};

/// Answers a run's turns. `tests/conformance.rs` holds every implementation to this contract.
#[async_trait]
pub trait Assistant: Send + Sync {
    /// Describes the assistant as it now is. A setting that its server refused has been dropped.
    fn identity(&self) -> AssistantIdentity;

    /// Starts the assistant's own program once, if it has one, so that a broken installation is
    /// found before a run. Returns what the run's manifest should say of that program.
    async fn check_installation(&self) -> Result<Option<AgentSettings>> {
        Ok(None)
    }

    /// Makes one short call to the model, and returns its token usage.
    async fn test_connection(&self) -> Result<Usage>;

    /// Answers one turn. Whatever the assistant itself does wrong, such as refusing or crashing, is
    /// an [`Answer`] with an `ending`. A [`Fault`] is never its own doing, and never counts against
    /// it.
    async fn answer(&self, request: Request<'_>) -> Result<Answer, Fault>;

    /// Says whether the last call failed after all its retries, and a trivial one fails too.
    async fn is_down(&self) -> bool;

    /// Frees whatever was kept for a conversation that is over.
    fn end_conversation(&self, _key: &ConversationKey) {}
}

pub struct AssistantIdentity {
    /// The settings that are really sent, and the model names that the server reported.
    pub model: ModelSettings,
    /// The digest of an agent's commands. A run cannot be resumed under another one.
    pub agent_digest: Option<Digest>,
}

/// One turn, in the two forms that assistants take.
#[derive(Default)]
pub struct Request<'a> {
    /// The whole conversation so far, for an assistant that keeps no history.
    pub messages: Vec<Message>,
    /// The new message alone, for an assistant that keeps its own history.
    pub latest: String,
    pub origin: Origin,
    /// How many earlier attempts at this turn the gate has sent back.
    pub rejected_attempts: u32,
    /// The tests that an agent may run, if the task has any.
    pub visible_tests: Option<VisibleTests>,
    /// The files that the run adds to an agent's working copy.
    pub added_files: Files,
    /// The repository and the function, for a task in a team's own project.
    pub project: Option<(&'a Repository, &'a TargetFunction)>,
    /// The file that an agent must write, unless the task is in a team's own project.
    pub main_file: &'a str,
    /// The files to start from. They are absent at a conversation's first turn.
    pub workspace: Option<&'a Workspace>,
    /// Whether this request may have failed before. If so, another failure does not show an outage.
    pub may_have_failed_before: bool,
}

#[derive(Debug, Default)]
pub struct Answer {
    /// What the assistant said, or `None` if the server rejected the request.
    pub text: Option<String>,
    pub reasoning: Option<String>,
    /// The files that the assistant left. There are none if the code is in `text`.
    pub workspace: Workspace,
    pub ending: Option<Ending>,
    pub finish_reason: Option<String>,
    /// Why the answer is missing or incomplete, in the server's words or in ours.
    pub error: Option<String>,
    /// Every call that was answered on the way to this, also those whose answers were discarded.
    pub calls: Vec<PaidCall>,
    pub activity: Option<Activity>,
    pub latency: Duration,
}

impl Answer {
    /// Adds up the calls' tokens. They are unknown if any of several calls came without counts.
    pub fn usage(&self) -> Usage {
        match &self.calls[..] {
            // An agent's turn in which the model was not asked cost nothing.
            [] if self.activity.is_some() => Usage::of(0, 0),
            [only] => only.usage,
            all if all.iter().all(|call| call.usage.is_counted()) => {
                all.iter().map(|call| call.usage).sum()
            }
            _ => Usage::default(),
        }
    }

    pub fn call_ids(&self) -> Vec<CallId> {
        self.calls.iter().filter_map(|call| call.id).collect()
    }

    /// Writes this into the turn that it answers, and returns the ids of its calls.
    pub fn fill(self, turn: &mut Turn) -> Vec<CallId> {
        let ids = self.call_ids();
        turn.usage = self.usage();
        if self.calls.len() > 1 {
            turn.calls = self.calls.iter().map(|call| call.usage).collect();
        }
        turn.activity = self.activity;
        turn.reply = self.text;
        turn.reasoning = self.reasoning;
        turn.workspace = self.workspace;
        turn.ending = self.ending;
        turn.finish_reason = self.finish_reason;
        turn.error = self.error;
        turn.latency_ms = Some(self.latency.as_millis() as u64);
        ids
    }
}
