//! The turn at which two runs start to differ on one conversation.

use serde::Serialize;
use utoipa::ToSchema;

use crate::{ConversationKey, Trace};

/// A conversation in which the runs scored differently, and the first turn at which they differ.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = Parting)]
pub struct Divergence {
    pub key: ConversationKey,
    pub turn: u32,
    /// Each run's score on this conversation, such as its passes in a row from turn 0.
    pub a: u32,
    pub b: u32,
    pub of: u32,
}

impl Divergence {
    /// Finds where two streaks differ. Returns `None` if they are equal, or if the shorter one
    /// ended at a missing verdict.
    pub(crate) fn of_streaks(ours: &Trace, theirs: &Trace, k: u32) -> Option<Self> {
        let [a, b] = [ours, theirs].map(|trace| trace.streak(k));
        let shorter = if a < b { ours } else { theirs };
        (a != b && !shorter.censored(k)).then(|| Self {
            key: ours.key.clone(),
            turn: a.min(b),
            a,
            b,
            of: k,
        })
    }
}
