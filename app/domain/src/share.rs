//! A frozen record, and the link to it.

use crate::review::{Breakage, Scorecard};
use jiff::Timestamp;

use crate::metrics::Spend;
use crate::{Board, Comparison, Conversation, ConversationKey, Metrics, Run, RunCounts, word_enum};

word_enum! {
    "kebab-case",
    pub enum ShareKind {
        Leaderboard,
        Comparison, Run, Review, }
}

word_enum! {
    "kebab-case",
    pub enum ShareState {
        Open,
        Expired,
        Revoked,
    }
}

#[derive(Clone, Debug)]
pub struct Share {
    /// Identifies the share within the team. Unlike the token, it gives no access to the record.
    pub id: String,
    /// Whoever has this can read the record at `/s/{token}`.
    pub token: String,
    pub kind: ShareKind,
    pub title: String,
    pub state: ShareState,
    pub transcripts: bool,
    pub created_by: String,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
}

/// A conversation, with as much of its run as is needed to show it.
#[derive(Clone, Debug)]
pub struct Transcript {
    pub run_name: String,
    pub run_number: u32,
    /// The number of turns that the run planned.
    pub turns: u32,
    pub conversation: Conversation,
}

impl Transcript {
    pub fn of(run: &Run, conversation: Conversation) -> Self {
        Self {
            run_name: run.name(),
            run_number: run.number,
            turns: run.manifest.turns,
            conversation,
        }
    }
}

/// All that a record shows.
#[derive(Clone, Debug)]
pub struct Findings {
    /// The record's runs, in the order in which they are shown.
    pub runs: Vec<Frozen>,
    pub subject: Subject,
}

#[derive(Clone, Debug)]
pub enum Subject {
    Leaderboard(std::sync::Arc<Board>),
    Comparison(Box<Comparison>),
    /// A review, with a breakage for each candidate if the team allowed that.
    Review(Box<Scorecard>, Vec<Breakage>),
    Run,
}

#[derive(Clone, Debug)]
pub struct Frozen {
    pub run: Run,
    /// The metrics of the whole run.
    pub metrics: Metrics,
    pub judge_usage: Spend,
    pub run_counts: RunCounts,
    /// Whether any of the run's suites is one that Turnproof knows by name, and so is public.
    pub has_public_tasks: bool,
    pub conversations: Vec<ConversationKey>,
}

impl Findings {
    pub fn kind(&self) -> ShareKind {
        match self.subject {
            Subject::Leaderboard(_) => ShareKind::Leaderboard,
            Subject::Comparison(_) => ShareKind::Comparison,
            Subject::Run => ShareKind::Run,
            Subject::Review(..) => ShareKind::Review,
        }
    }
}
