//! Running an agent's program once, in its sandbox and with its relay.

use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;
use turnproof_domain::text::clipped;
use turnproof_sandbox::command::View;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixListener;
use tokio::sync::watch;
use turnproof_domain::{ModelSettings, Provider, is_plain_path};
use turnproof_sandbox::AgentSandbox;

use super::activity::Fingerprint;
use super::relay::{Calls, Relay};
use super::{Agent, Folder};
use crate::Origin;

/// How much output is kept. The end is kept, since that is where an agent reports its result.
const MAX_OUTPUT_BYTES: usize = 64 << 10;
const MAX_LINES_SHOWN: usize = 12;
/// The placeholder that the agent is given instead of the API key.
const NO_KEY: &str = "added-by-the-relay";

pub struct AgentExit {
    /// The agent's exit status, or `None` if it had to be killed.
    pub status: Option<ExitStatus>,
    pub stdout: String,
    pub stderr: String,
    pub calls: Calls,
}

/// What one start of the agent is given.
pub struct Invocation<'a> {
    pub folder: &'a Folder,
    pub arguments: &'a [String],
    pub prompt: &'a str,
    pub project: Option<&'a View>,
    pub origin: &'a Origin,
    pub fingerprint: &'a (dyn Fn() -> Fingerprint + Sync),
}

impl AgentExit {
    /// Returns the end of what the agent printed, for a user who must find out why it did not start.
    pub fn output(&self) -> String {
        let last_lines = |text: &str| {
            let lines: Vec<_> = text.trim().lines().map(|line| clipped(line, 300)).collect();
            lines[lines.len().saturating_sub(MAX_LINES_SHOWN)..].join("\n")
        };
        let output = [last_lines(&self.stdout), last_lines(&self.stderr)].join("\n");
        if output.trim().is_empty() {
            "It printed nothing".into()
        } else {
            format!("It printed:\n{}", output.trim())
        }
    }
}

impl Agent {
    /// Writes the agent's own settings into a home folder that it has not yet used.
    pub(super) fn seed_home(&self, folder: &Folder) -> io::Result<()> {
        folder.create()?;
        let settings = self.model.settings().clone();
        for (path, template) in &self.spec.home_files {
            if !is_plain_path(path) {
                return Err(io::Error::other(format!(
                    "{path:?} in `home_files` is not a path within its home"
                )));
            }
            let path = folder.home().join(path);
            path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            std::fs::write(path, filled(template, &settings, ""))?;
        }
        Ok(())
    }

    pub(super) async fn call(&self, invocation: Invocation<'_>) -> io::Result<AgentExit> {
        let Invocation { folder, arguments, prompt, project, origin, fingerprint } = invocation;
        // The socket is not in the data folder, whose path may be too long for a socket address.
        let private = tempfile::tempdir()?;
        let socket = private.path().join("relay");
        let listener = UnixListener::bind(&socket)?;
        let work = folder.work();
        let home = folder.home();
        let settings = self.model.settings().clone();
        let sandbox = AgentSandbox {
            project,
            scratch: private.path(),
            python: &self.python,
            work: &work,
            home: &home,
            socket: &socket,
            mounts: &self.mounts,
            hidden: &self.hidden,
        };
        let mut child = sandbox
            .command(&self.program)?
            .args(arguments.iter().map(|template| filled(template, &settings, prompt)))
            .envs(
                self.spec
                    .env
                    .iter()
                    .map(|(name, template)| (name, filled(template, &settings, prompt))),
            )
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let (input, stdout, stderr) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let feed = async move {
            if let Some(mut input) = input {
                // The agent need not read its standard input, so a failed write is ignored.
                drop(input.write_all(prompt.as_bytes()).await);
            }
        };
        let (calls, mut seen) = watch::channel(Calls::default());
        let relay = Relay { model: &self.model, origin, fingerprint, calls };
        let supervise = async {
            // Calls that are in flight have been paid for, so they are read to their ends first.
            let is_blocked = |calls: &Calls| calls.blocked.is_some() && calls.waiting == 0;
            let status = tokio::select! {
                status = child.wait() => Some(status?),
                () = own_time(Duration::from_secs(self.timeout_seconds().into()), &relay.calls) => None,
                () = async { drop(seen.wait_for(is_blocked).await) } => None,
            };
            if status.is_none() {
                child.kill().await?;
            }
            io::Result::Ok(status)
        };
        let (status, stdout, stderr, ()) =
            tokio::join!(relay.serve_during(listener, supervise), tail(stdout), tail(stderr), feed);
        Ok(AgentExit {
            status: status?,
            stdout,
            stderr,
            calls: relay.calls.send_replace(Calls::default()),
        })
    }
}

/// Waits until the agent has used up `left`, not counting time spent waiting for the model.
async fn own_time(mut left: Duration, calls: &watch::Sender<Calls>) {
    const TICK: Duration = Duration::from_millis(100);
    while !left.is_zero() {
        tokio::time::sleep(TICK).await;
        if calls.borrow().waiting == 0 {
            left = left.saturating_sub(TICK);
        }
    }
}

fn filled(template: &str, settings: &ModelSettings, prompt: &str) -> String {
    let origin = format!("http://127.0.0.1:{}", AgentSandbox::PORT);
    // Each base URL has the form that the vendor's own SDK expects.
    let (provider, path) = match settings.endpoint.provider {
        Provider::Openai | Provider::OpenaiResponses | Provider::Azure => ("openai", "/v1"),
        Provider::Anthropic => ("anthropic", ""),
        Provider::Gemini => ("gemini", "/v1beta"),
    };
    let base_url = format!("{origin}{path}");
    let values = [
        ("{origin}", &*origin),
        ("{base_url}", &base_url),
        ("{provider}", provider),
        ("{key}", NO_KEY),
        ("{model}", &settings.model),
        ("{prompt}", &prompt.replace('\0', "")),
    ];
    values.iter().fold(template.into(), |text, (name, value)| text.replace(name, value))
}

async fn tail(stream: Option<impl AsyncRead + Unpin>) -> String {
    let (Some(mut stream), mut kept) = (stream, Vec::new()) else { return String::new() };
    while stream.read_buf(&mut kept).await.is_ok_and(|bytes| bytes > 0) {
        kept.drain(..kept.len().saturating_sub(MAX_OUTPUT_BYTES));
    }
    String::from_utf8_lossy(&kept).into_owned()
}
