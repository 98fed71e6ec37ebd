//! Running an agent's program once, in its sandbox and with its relay.

use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;
use turnproof_sandbox::command::View;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixListener;
use tokio::sync::watch;
use turnproof_domain::{ModelSettings, Provider};
use turnproof_sandbox::AgentSandbox;

use super::relay::{self, Calls};
use super::{Agent, Folder};
use crate::Fault;
use crate::model::RelayError;

/// How much output is kept. The end is kept, since that is where an agent reports its result.
const MAX_OUTPUT_BYTES: usize = 64 << 10;
/// The placeholder that the agent is given instead of the API key.
const NO_KEY: &str = "added-by-the-relay";

pub struct AgentExit {
    /// The agent's exit status, or `None` if it had to be killed.
    pub status: Option<ExitStatus>,
    pub stdout: String,
    pub stderr: String,
    pub calls: Calls,
}

impl Agent {
    pub(super) async fn call(
        &self,
        folder: &Folder,
        arguments: &[String],
        prompt: &str,
        project: Option<&View>,
    ) -> io::Result<AgentExit> {
        // The socket is not in the data folder, whose path may be too long for a socket address.
        let private = tempfile::tempdir()?;
        let socket = private.path().join("relay");
        let listener = UnixListener::bind(&socket)?;
        let work = folder.work();
        let home = folder.home();
        let settings = self.model.settings().clone();
        for (position, text) in project.iter().flat_map(|view| view.settings.values()).enumerate() {
            std::fs::write(private.path().join(position.to_string()), text)?;
        }
        let sandbox = AgentSandbox {
            project: project.map(|view| (view, private.path())),
            python: &self.python,
            work: &work,
            home: &home,
            socket: &socket,
            mounts: &self.mounts,
            hidden: &self.hidden,
        };
        let mut child = sandbox
            .command(&self.program)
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
        let supervise = async {
            let is_blocked = |calls: &Calls| {
                matches!(calls.relay_error, Some(RelayError::Fault(Fault::Fatal(_))))
            };
            let status = tokio::select! {
                status = child.wait() => Some(status?),
                () = own_time(Duration::from_secs(self.timeout_seconds().into()), &calls) => None,
                () = async { drop(seen.wait_for(is_blocked).await) } => None,
                never = relay::serve(listener, &self.model, &calls) => match never {},
            };
            if status.is_none() {
                child.kill().await?;
            }
            io::Result::Ok(status)
        };
        let (status, stdout, stderr, ()) =
            tokio::join!(supervise, tail(stdout), tail(stderr), feed);
        Ok(AgentExit {
            status: status?,
            stdout,
            stderr,
            calls: calls.send_replace(Calls::default()),
        })
    }
}

/// Waits until the agent has used up `left`, not counting time spent waiting for the model.
async fn own_time(mut left: Duration, calls: &watch::Sender<Calls>) {
    const TICK: Duration = Duration::from_millis(100);
    while !left.is_zero() {
        tokio::time::sleep(TICK).await;
        if !calls.borrow().is_waiting() {
            left = left.saturating_sub(TICK);
        }
    }
}

fn filled(template: &str, settings: &ModelSettings, prompt: &str) -> String {
    let origin = format!("http://127.0.0.1:{}", AgentSandbox::PORT);
    // Each base URL has the form that the vendor's own SDK expects.
    let (provider, path) = match settings.endpoint.provider {
        Provider::Openai | Provider::Azure => ("openai", "/v1"),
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
