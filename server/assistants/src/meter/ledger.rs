//! Where the meter stores each call.

use async_trait::async_trait;
use turnproof_domain::{ConversationKey, Price, Result, Usage};

/// A run's record of one model's calls. A call is stored before it is sent, so that a crash cannot
/// hide it.
#[async_trait]
pub trait Ledger: Send + Sync {
    /// Stores a call that is about to be sent. Returns nothing if the run has been stopped, and the
    /// call must then not be sent.
    async fn open(&self, origin: &Origin) -> Result<Option<CallId>>;

    async fn settle(&self, call: CallId, bill: Bill) -> Result<()>;

    /// Returns the model's price as it now stands, since a user may correct it during a run.
    async fn price(&self) -> Result<Option<Price>>;
}

pub type CallId = i64;

/// The turn that a call is made for.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    pub conversation: ConversationKey,
    pub turn: u32,
}

/// What a vendor charges for a call, as far as we can tell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bill {
    /// The call never arrived, or was turned away.
    Nothing,
    Answered(Usage),
    /// The answer never arrived whole. The call used these tokens, and perhaps more.
    Unconfirmed(Usage),
}

/// A call that was answered, whether or not its answer was used.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PaidCall {
    /// Its row in the ledger, which the turn takes over when it is stored.
    pub id: Option<CallId>,
    pub usage: Usage,
}
