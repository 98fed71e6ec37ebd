use std::io;

/// Each message names the cause and, where there is one, the way out.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// What was asked for, or the file that was given, is wrong.
    #[error("{0}")]
    Input(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Forbidden(String),
    /// The request is sound, and the run is not in a state for it.
    #[error("{0}")]
    Conflict(String),
    #[error("the run was paused or cancelled")]
    Stopped,
    /// Another machine did not deliver.
    #[error("{0}")]
    Remote(String),
    #[error(transparent)]
    Sandbox(#[from] turnproof_sandbox::Error),
    #[error(transparent)]
    Queue(#[from] turnproof_queue::Error),
    #[error(transparent)]
    Store(#[from] turnproof_store::Error),
    #[error("{what} could not be used: {source}")]
    Io { what: String, source: io::Error },
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    /// The word that scripts can test for.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Input(_) => "bad_input",
            Self::NotFound(_) => "not_found",
            Self::Conflict(_) | Self::Stopped => "conflict",
            Self::Forbidden(_) => "forbidden",
            Self::Remote(_) | Self::Queue(_) => "remote",
            Self::Store(turnproof_store::Error::DiskFull) => "disk_full",
            Self::Sandbox(_) => "sandbox",
            Self::Store(_) | Self::Io { .. } => "internal",
        }
    }

    /// A full disk gets its own error.
    pub fn io(what: impl Into<String>, source: io::Error) -> Self {
        match source.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                turnproof_store::Error::DiskFull.into()
            }
            _ => Self::Io { what: what.into(), source },
        }
    }
}

/// The innermost cause, which is the one that tells a user anything about a network error.
pub(crate) fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
