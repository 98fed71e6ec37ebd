//! Wiring the check into agents and into git, each by its own convention.

mod aider;
mod git;
mod settings;

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;

use crate::{Findings, Repository, Result};

/// What every installed command holds, so that installing twice changes nothing.
const MARK: &str = " gate check";

#[derive(
    Clone, Copy, Debug, PartialEq, Serialize, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Host {
    Aider,
    #[strum(to_string = "claude", serialize = "claude-code")]
    Claude,
    Codex,
    Cursor,
    Gemini,
    Openhands,
    #[strum(to_string = "git", serialize = "pre-commit")]
    Git,
}

#[derive(Debug, Serialize)]
pub struct Installed {
    pub host: Host,
    pub file: PathBuf,
    /// Whether it was not there before.
    pub added: bool,
    /// What the user must still do or know.
    pub note: Option<&'static str>,
}

/// What a hook prints, and its exit status.
#[derive(Debug, Default, PartialEq)]
pub struct Response {
    pub stdout: String,
    pub stderr: String,
    pub status: u8,
}

impl Host {
    /// A check that gave no verdict is reported as a regression is, since the edit may be the cause.
    pub fn respond(self, outcome: Result<Option<Findings>>) -> Response {
        let report = match outcome {
            Ok(Some(found)) if !found.passed() => Some(format!("Your edit was applied. {found}")),
            Ok(_) => None,
            Err(error) => Some(format!(
                "Your edit was applied, and the pinned tests gave no verdict: {error}"
            )),
        };
        let said = |json: serde_json::Value| Response {
            stdout: format!("{json}\n"),
            ..Response::default()
        };
        match (self, report) {
            (Self::Cursor, Some(report)) => said(json!({"followup_message": report})),
            (Self::Gemini, Some(report)) => said(
                json!({"hookSpecificOutput": {"hookEventName": "AfterTool", "additionalContext": report}}),
            ),
            (Self::Cursor | Self::Gemini, None) => said(json!({})),
            (_, Some(report)) => {
                Response { stderr: report + "\n", status: 2, ..Response::default() }
            }
            (_, None) => Response::default(),
        }
    }
}

impl Repository {
    /// `program` is how a shell is to find Turnproof. A file that cannot be understood is left as it is.
    pub fn install(&self, host: Host, program: &Path) -> Result<Installed> {
        let command = quoted(program) + MARK;
        // Time for the run that confirms a failure too.
        let seconds = 2 * u64::from(self.load_pin()?.runner.timeout_seconds) + 60;
        let (file, added) = match host {
            Host::Aider => aider::install(&self.root, &command)?,
            Host::Git => git::install(&self.root, &command)?,
            _ => settings::install(&self.root, host, &format!("{command} --hook {host}"), seconds)?,
        };
        let note = match host {
            Host::Aider => Some("auto-test is on"),
            Host::Codex => Some("Codex skips it until you approve it with /hooks"),
            Host::Cursor | Host::Openhands => Some("it runs when the agent stops"),
            Host::Git => Some("it checks the working tree, staged or not"),
            Host::Claude | Host::Gemini => None,
        };
        Ok(Installed {
            host,
            file: file.strip_prefix(&self.root).unwrap_or(&file).into(),
            added,
            note,
        })
    }
}

fn quoted(path: &Path) -> String {
    shlex::try_quote(&path.to_string_lossy()).expect("a path holds no NUL").into()
}
