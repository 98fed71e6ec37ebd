//! Installs the check as a hook of an agent or of git, each by its own convention.

mod aider;
mod git;
mod settings;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::growth::MAX_LAYERS;
use crate::{Error, Findings, Repository, Result};

/// The text that identifies an installed command, so that installing twice changes nothing.
const COMMAND_MARKER: &str = " gate check";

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
    /// Whether the file was changed.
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

/// What an agent sends its hook. Every field can be absent.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Event {
    hook_event_name: Option<String>,
    /// The status that Cursor sends: completed, aborted or error.
    status: Option<String>,
    /// Whether the user stopped the command. Claude Code sends this field.
    is_interrupt: bool,
}

impl Event {
    pub fn parse(text: &str) -> Self {
        serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default()
    }

    /// Returns whether the agent was interrupted or failed. An agent that the user has stopped must
    /// not be set going again.
    pub fn was_cut_short(&self) -> bool {
        self.is_interrupt || matches!(self.status.as_deref(), Some("aborted" | "error"))
    }

    fn is_stop(&self) -> bool {
        matches!(self.hook_event_name.as_deref(), Some("Stop" | "stop" | "AfterAgent"))
    }
}

impl Host {
    /// Builds the hook's response. A check that gave no verdict is reported like a regression,
    /// since the edit may be the cause.
    pub fn respond(self, event: &Event, outcome: Result<Option<Findings>>) -> Response {
        let report = match outcome {
            Ok(Some(found)) if !found.passed() => Some(format!("Your edit was applied. {found}")),
            Ok(_) => None,
            Err(error) => Some(format!(
                "Your edit was applied, and the pinned tests gave no verdict: {error}"
            )),
        };
        let json_response = |json: serde_json::Value| Response {
            stdout: format!("{json}\n"),
            ..Response::default()
        };
        match (self, report) {
            (Self::Cursor, Some(report)) => json_response(json!({"followup_message": report})),
            (Self::Codex | Self::Gemini, Some(report)) if event.is_stop() => {
                json_response(json!({"decision": "block", "reason": report}))
            }
            // With Codex and Gemini, exit status 2 would replace the tool's own output.
            (Self::Codex | Self::Gemini, Some(report)) => {
                let name = if self == Self::Codex { "PostToolUse" } else { "AfterTool" };
                json_response(
                    json!({"hookSpecificOutput": {"hookEventName": name, "additionalContext": report}}),
                )
            }
            (Self::Cursor | Self::Gemini, None) => json_response(json!({})),
            (_, Some(report)) => {
                Response { stderr: report + "\n", status: 2, ..Response::default() }
            }
            (_, None) => Response::default(),
        }
    }
}

impl Repository {
    /// Installs the hook for `host`. `program` is how a shell is to find Turnproof. A config file
    /// that cannot be understood is left as it is.
    pub fn install(&self, host: Host, program: &Path, only_on_stop: bool) -> Result<Installed> {
        let command = shell_quote(program) + COMMAND_MARKER;
        // Allow time for every version of the tests, and for the runs that confirm a failure or a
        // new test.
        let pin = self.load_pin()?;
        let seconds =
            (MAX_LAYERS as u64 + u64::from(pin.runs)) * u64::from(pin.runner.timeout_seconds) + 60;
        let (file, added) = match host {
            Host::Aider if only_on_stop => {
                return Err(Error::Input(
                    "Aider has no hook for when it stops; use `gate hook git`".into(),
                ));
            }
            Host::Aider => aider::install(&self.root, &command)?,
            Host::Git => git::install(&self.root, &command)?,
            _ => settings::install(
                &self.root,
                host,
                &format!("{command} --hook {host}"),
                seconds,
                only_on_stop,
            )?,
        };
        let note = match host {
            Host::Aider => Some("auto-test is on"),
            Host::Codex => Some("Codex skips it until you approve it with /hooks"),
            Host::Cursor | Host::Openhands => Some("it runs when the agent stops"),
            Host::Git => Some("it checks the working tree, staged or not"),
            Host::Gemini => Some("Gemini CLI runs it only in a folder that you have trusted"),
            Host::Claude => None,
        };
        Ok(Installed {
            host,
            file: file.strip_prefix(&self.root).unwrap_or(&file).into(),
            added,
            note,
        })
    }
}

fn shell_quote(path: &Path) -> String {
    shlex::try_quote(&path.to_string_lossy()).expect("a path holds no NUL").into()
}
