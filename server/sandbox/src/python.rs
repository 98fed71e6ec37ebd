//! Finds the Python interpreter that the sandbox runs.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use tokio::process::Command;

use crate::Error;

const DESCRIBE: &str = include_str!("../python/describe.py");

/// A base Python interpreter, with any shim or virtual environment resolved.
#[derive(Clone, Debug, Deserialize)]
pub struct Python {
    pub executable: PathBuf,
    pub version: String,
    pub(crate) prefix: PathBuf,
    minor: u32,
}

impl Python {
    /// Takes `TURNPROOF_PYTHON`, or else the system's Python, or else the first on the path. The
    /// system's comes first so that grading does not change with the shell it was started from.
    pub async fn find() -> Result<Self, Error> {
        let candidates = match std::env::var_os("TURNPROOF_PYTHON") {
            Some(chosen) => vec![PathBuf::from(chosen)],
            None => vec!["/usr/bin/python3".into(), "python3".into()],
        };
        let mut troubles = Vec::new();
        for candidate in candidates {
            match Self::describe(&candidate).await {
                Ok(python) if python.minor >= 10 => return Ok(python),
                Ok(old) => troubles.push(format!("{} is {}", candidate.display(), old.version)),
                Err(error) => troubles.push(format!("{}: {error}", candidate.display())),
            }
        }
        Err(Error::NoPython(troubles.join("; ")))
    }

    /// Returns the first of these programs that is Python 3 in this minor version.
    pub async fn of_minor(minor: u32, candidates: Vec<PathBuf>) -> Option<Self> {
        for candidate in candidates {
            match Self::describe(&candidate).await {
                Ok(python) if python.minor == minor => return Some(python),
                _ => {}
            }
        }
        None
    }

    pub fn prefix(&self) -> &Path {
        &self.prefix
    }

    async fn describe(program: &PathBuf) -> std::io::Result<Self> {
        let output = Command::new(program).args(["-I", "-c", DESCRIBE]).output().await?;
        serde_json::from_slice(&output.stdout)
            .map_err(|_| std::io::Error::other("it does not answer as Python 3 does"))
    }
}
