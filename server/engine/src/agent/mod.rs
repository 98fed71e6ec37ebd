//! A coding agent as the subject: one call for each turn, and then its files are graded.

mod folder;
mod relay;
mod spec;

use std::io;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixListener;
use tokio::sync::watch;
use turnproof_domain::text::clipped;
use turnproof_domain::{AgentSettings, Digest, Ending, ModelSettings, Provider, Usage, Workspace};
use turnproof_sandbox::{AgentSandbox, Python, cache_dir};

use crate::model::{Fault, Model, RelayError, Reply};
use crate::{Engine, Error, Result};
pub use folder::Folder;
use relay::Calls;
pub use spec::{AgentListing, AgentSpec};

const TIMEOUT_SECONDS: u32 = 600;
/// The end of the output is kept, since that is where an agent says how it went.
const MAX_OUTPUT_BYTES: usize = 64 << 10;
/// What the agent holds in place of the key.
const NO_KEY: &str = "added-by-the-relay";

pub struct Agent {
    spec: AgentSpec,
    program: PathBuf,
    python: Python,
    mounts: Vec<PathBuf>,
    hidden: Vec<PathBuf>,
}

struct Called {
    /// Absent if it had to be stopped.
    status: Option<ExitStatus>,
    stdout: String,
    stderr: String,
    calls: Calls,
}

impl Agent {
    pub async fn new(engine: &Engine, name: &str, subject: &ModelSettings) -> Result<Self> {
        let spec = engine.agent_spec(name)?;
        let program = spec.locate().ok_or_else(|| {
            Error::Input(format!(
                "the agent {name} is not installed; put it on the path, or give its `program` in \
                 turnproof.toml"
            ))
        })?;
        let provider = subject.endpoint.provider;
        if spec.providers.as_ref().is_some_and(|spoken| !spoken.contains(&provider)) {
            return Err(Error::Input(format!(
                "the agent {name} does not speak the {provider} format"
            )));
        }
        let secrets = [
            Some(engine.data_dir.clone()),
            Some(cache_dir()),
            std::env::var_os("TURNPROOF_DATASETS").map(PathBuf::from),
            subject.endpoint.key_file.as_ref().map(PathBuf::from),
        ];
        Ok(Self {
            mounts: [spec.mounts.clone(), spec::installation(&program)].concat(),
            hidden: secrets.iter().flatten().filter_map(|path| path.canonicalize().ok()).collect(),
            python: Python::find().await?,
            program,
            spec,
        })
    }

    pub fn digest(&self) -> Digest {
        let AgentSpec { args, first_args, later_args, env, failure_text, .. } = &self.spec;
        Digest::of_json(&(args, first_args, later_args, env, failure_text))
    }

    fn timeout_seconds(&self) -> u32 {
        self.spec.timeout_seconds.unwrap_or(TIMEOUT_SECONDS)
    }

    /// Starts it once if it can say its version, so that a broken installation is found before a run.
    pub async fn settings(&self, model: &Model) -> Result<AgentSettings> {
        let (name, mut version) = (self.spec.name.clone(), None);
        if let Some(arguments) = &self.spec.version_args {
            let trial = async {
                let scratch = tempfile::tempdir()?;
                let folder = Folder(scratch.path().into());
                folder.restore(&Workspace::default())?;
                self.call(model, &folder, arguments, "").await
            };
            let called =
                trial.await.map_err(|source| Error::io(format!("the agent {name}"), source))?;
            if called.status.is_none_or(|status| !status.success()) {
                return Err(Error::Conflict(format!(
                    "the agent {name} does not start in its sandbox: {}. List any folder that it \
                     needs under `mounts` in turnproof.toml",
                    last_line(&called.stderr)
                )));
            }
            version = Some(last_line(&called.stdout));
        }
        Ok(AgentSettings {
            name,
            version,
            digest: self.digest(),
            timeout_seconds: self.timeout_seconds(),
        })
    }

    /// `before` is absent on a conversation's first call.
    pub async fn reply(
        &self,
        model: &Model,
        folder: &Folder,
        before: Option<Workspace>,
        prompt: &str,
    ) -> std::result::Result<Reply, Fault> {
        let (started, spec) = (Instant::now(), &self.spec);
        let is_first_call = before.is_none();
        if is_first_call {
            folder.remove();
        }
        let leading = if before.is_some() { &spec.later_args } else { &spec.first_args };
        let arguments = [leading, &spec.args].map(|part| part.clone().unwrap_or_default()).concat();
        let before = before.unwrap_or_default();
        let called = async {
            folder.restore(&before)?;
            self.call(model, folder, &arguments, prompt).await
        };
        let mut called = called
            .await
            .map_err(|error| Fault::Fatal(format!("the agent could not be run: {error}")))?;
        if !called.calls.has_started {
            return Err(Fault::Fatal(format!(
                "the agent could not be started: {}",
                last_line(&called.stderr)
            )));
        }
        let files = folder.read();
        let failure = self.failure(&called, &before, &files);
        let lose = |fault| {
            model.charge_for_lost(&called.calls.usage);
            Err(fault)
        };
        if let Some(why) = failure.as_ref().filter(|_| called.calls.count == 0) {
            return Err(Fault::Fatal(format!("the agent never reached its model: it {why}")));
        }
        let (ending, error) = match called.calls.relay_error.take() {
            Some(RelayError::BadRequest(why)) if is_first_call && called.calls.usage.is_empty() => {
                return Err(Fault::Fatal(format!("the agent never reached its model: {why}")));
            }
            Some(RelayError::Fault(fault)) => return lose(fault),
            Some(RelayError::Ended(ending, why)) => Some((ending, why)),
            Some(RelayError::BadRequest(why)) => {
                Some((Ending::ToolFailure, format!("The agent's last call was refused: {why}")))
            }
            None if failure.is_some() && called.calls.unanswered > 0 => {
                return lose(Fault::Transient("the agent gave up waiting for the model".into()));
            }
            None => failure.map(|why| (Ending::ToolFailure, format!("The agent {why}"))),
        }
        .unzip();
        let all_counted = called.calls.usage.iter().all(Usage::is_counted);
        Ok(Reply {
            text: called.stdout,
            workspace: files.unwrap_or(before),
            ending,
            error,
            usage: [Usage::of(0, 0)]
                .into_iter()
                .chain(called.calls.usage)
                .filter(|_| all_counted)
                .sum(),
            latency: started.elapsed(),
            ..Reply::default()
        })
    }

    fn failure(
        &self,
        called: &Called,
        before: &Workspace,
        files: &io::Result<Workspace>,
    ) -> Option<String> {
        let mut marks = self.spec.failure_text.iter().flatten();
        let said =
            marks.find(|mark| called.stdout.contains(*mark) || called.stderr.contains(*mark));
        Some(match (called.status, files, said) {
            (None, ..) => format!("ran past its limit of {} s", self.timeout_seconds()),
            (Some(status), ..) if !status.success() => {
                format!("ended with {status}: {}", last_line(&called.stderr))
            }
            (_, Err(error), _) => format!("left files that cannot be graded: {error}"),
            (.., Some(mark)) => format!("gave up, saying “{mark}”"),
            (_, Ok(files), _) if files.solution().is_none_or(|text| text.trim().is_empty()) => {
                "wrote nothing in solution.py".into()
            }
            (_, Ok(files), _) if files == before && called.calls.count == 0 => {
                "neither called the model nor changed a file".into()
            }
            _ => return None,
        })
    }

    async fn call(
        &self,
        model: &Model,
        folder: &Folder,
        arguments: &[String],
        prompt: &str,
    ) -> io::Result<Called> {
        // Not in the data folder, whose path may be too long for a socket.
        let private = tempfile::tempdir()?;
        let socket = private.path().join("relay");
        let listener = UnixListener::bind(&socket)?;
        let (work, home, settings) = (folder.work(), folder.home(), model.settings().clone());
        let sandbox = AgentSandbox {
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
                // It need not read this.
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
                never = relay::serve(listener, model, &calls) => match never {},
            };
            if status.is_none() {
                child.kill().await?;
            }
            io::Result::Ok(status)
        };
        let (status, stdout, stderr, ()) =
            tokio::join!(supervise, tail(stdout), tail(stderr), feed);
        Ok(Called { status: status?, stdout, stderr, calls: calls.send_replace(Calls::default()) })
    }
}

/// Waits until the agent has had so long. The time that its model takes is not its own.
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
    // Each base URL is as that vendor's own library takes it.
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

fn last_line(output: &str) -> String {
    clipped(output.trim().lines().last().unwrap_or("it said nothing"), 300)
}
