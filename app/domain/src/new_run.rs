//! A run that is about to be stored.

use crate::{ConversationKey, GraderInfo, Manifest, PlacedCall, Provenance, RunId, RunState};

#[derive(Clone, Debug)]
pub struct NewRun {
    pub id: RunId,
    pub model: String,
    pub state: RunState,
    pub state_reason: Option<String>,
    pub example: bool,
    pub manifest: Manifest,
    pub provenance: Provenance,
    pub grader: Option<GraderInfo>,
    pub conversations: Vec<ConversationKey>,
    /// The lost calls of a run that was exported elsewhere.
    pub lost_calls: Vec<PlacedCall>,
}
