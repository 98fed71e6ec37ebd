//! The error that every part of Turnproof reports. Its variant decides the HTTP status and the exit
//! code, and its message names the cause and, where there is one, the way out.

use std::io;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request, or the file that came with it, is wrong.
    #[error("{0}")]
    Input(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Forbidden(String),
    /// The request is valid, but the run's state does not allow it.
    #[error("{0}")]
    Conflict(String),
    #[error("the run was paused or cancelled")]
    Stopped,
    /// A request to another machine failed.
    #[error("{0}")]
    Remote(String),
    /// This host cannot run model-written code.
    #[error("{0}")]
    Sandbox(String),
    #[error(
        "the disk is full. Nothing that was stored is lost; free some space, and then resume or try again"
    )]
    DiskFull,
    #[error("{0}")]
    Database(String),
    #[error("{what} could not be used: {source}")]
    Io { what: String, source: io::Error },
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Returns the word that scripts can test for.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Input(_) => "bad_input",
            Self::NotFound(_) => "not_found",
            Self::Conflict(_) | Self::Stopped => "conflict",
            Self::Forbidden(_) => "forbidden",
            Self::Remote(_) => "remote",
            Self::DiskFull => "disk_full",
            Self::Sandbox(_) => "sandbox",
            Self::Database(_) | Self::Io { .. } => "internal",
        }
    }

    /// Puts the subject of the error before its message, where that is one of several.
    pub fn about(self, subject: &str) -> Self {
        match self {
            Self::Input(why) => Self::Input(format!("for {subject}: {why}")),
            Self::Conflict(why) => Self::Conflict(format!("for {subject}: {why}")),
            Self::Remote(why) => Self::Remote(format!("for {subject}: {why}")),
            other => other,
        }
    }

    /// Reports a failed read or write of `what`. A full disk gets its own error.
    pub fn io(what: impl Into<String>, source: io::Error) -> Self {
        match source.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::DiskFull,
            _ => Self::Io { what: what.into(), source },
        }
    }
}
