//! The ways in which asking an assistant can fail.

use turnproof_domain::Error;

/// Why there is no answer. It is never the assistant's own doing.
#[derive(Debug)]
pub enum Fault {
    /// This call failed, but other calls may still work.
    Transient(String),
    /// No call will work until someone acts.
    Fatal(String),
    /// The run was paused or cancelled before the call was sent.
    Stopped,
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Transient(why) | Fault::Fatal(why) => Self::Remote(why),
            Fault::Stopped => Self::Stopped,
        }
    }
}
