//! A coding agent under test. It is run once for each turn, and then its files are graded.

mod activity;
mod checkout;
mod commands;
mod folder;
mod process;
mod relay;
mod spec;
mod working_copy;

use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

use async_trait::async_trait;
use turnproof_domain::text::clipped;
use turnproof_domain::{
    AgentSettings, ConversationKey, Digest, Ending, Error, Result, RunId, SOLUTION, Usage,
    Workspace,
};
use turnproof_sandbox::{Python, cache_dir};

use crate::model::{Model, RelayError};
use crate::{Answer, Assistant, AssistantIdentity, Fault, Origin, Request};
use activity::Fingerprint;
use folder::Folder;
use process::{AgentExit, Invocation};
use working_copy::WorkingCopy;

pub use folder::remove_agent_folders;
pub use spec::AgentSpec;
pub use working_copy::check_added_files;

const TIMEOUT_SECONDS: u32 = 600;

pub struct Agent {
    spec: AgentSpec,
    model: Model,
    /// The run's folder, which holds a subfolder for each conversation.
    run_folder: Folder,
    program: PathBuf,
    python: Python,
    mounts: Vec<PathBuf>,
    hidden: Vec<PathBuf>,
}

#[async_trait]
impl Assistant for Agent {
    fn identity(&self) -> AssistantIdentity {
        AssistantIdentity {
            model: self.model.settings().clone(),
            agent_digest: Some(self.digest()),
        }
    }

    async fn check_installation(&self) -> Result<Option<AgentSettings>> {
        self.settings().await.map(Some)
    }

    async fn test_connection(&self) -> Result<Usage> {
        self.model.test().await
    }

    async fn answer(&self, request: Request<'_>) -> Result<Answer, Fault> {
        self.model
            .watching_for_outage(
                self.take_turn(&request),
                &request.origin,
                request.may_have_failed_before,
            )
            .await
    }

    async fn is_down(&self) -> bool {
        self.model.is_down().await
    }

    fn end_conversation(&self, key: &ConversationKey) {
        self.run_folder.of_conversation(key).remove();
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        // This succeeds only once every conversation has ended, and the folder is empty.
        drop(std::fs::remove_dir(&self.run_folder.0));
    }
}

impl Agent {
    pub async fn new(spec: AgentSpec, model: Model, data_dir: &Path, run: &RunId) -> Result<Self> {
        let name = &spec.name;
        let subject = model.settings().clone();
        let program = spec.locate().ok_or_else(|| {
            Error::Input(format!(
                "the agent {name} is not installed; put it on the path, or give its `program` in \
                 turnproof.toml"
            ))
        })?;
        let provider = subject.endpoint.provider;
        spec.check_format(provider)?;
        let secrets = [
            Some(data_dir.to_owned()),
            Some(cache_dir()),
            std::env::var_os("TURNPROOF_DATASETS").map(PathBuf::from),
            subject.endpoint.key_file.as_ref().map(PathBuf::from),
        ];
        Ok(Self {
            mounts: [spec.mounts.clone(), spec::installation(&program)].concat(),
            hidden: secrets.iter().flatten().filter_map(|path| path.canonicalize().ok()).collect(),
            python: Python::find().await?,
            run_folder: Folder::of_run(data_dir, run),
            model,
            program,
            spec,
        })
    }

    fn digest(&self) -> Digest {
        let AgentSpec { args, first_args, later_args, env, failure_text, home_files, .. } =
            &self.spec;
        let digest = Digest::of_json(&(args, first_args, later_args, env, failure_text));
        // Stored runs have this digest, so a newer field must not change it where it is not used.
        if home_files.is_empty() { digest } else { Digest::of_json(&(digest, home_files)) }
    }

    fn timeout_seconds(&self) -> u32 {
        self.spec.timeout_seconds.unwrap_or(TIMEOUT_SECONDS)
    }

    /// Returns the agent's settings for the manifest. If the agent can print its version, it is
    /// started once, so that a broken installation is found before a run.
    async fn settings(&self) -> Result<AgentSettings> {
        let name = self.spec.name.clone();
        let mut version = None;
        if let Some(arguments) = &self.spec.version_args {
            let trial = async {
                let scratch = tempfile::tempdir()?;
                let folder = Folder(scratch.path().into());
                self.seed_home(&folder)?;
                let invocation = Invocation {
                    folder: &folder,
                    arguments,
                    prompt: "",
                    project: None,
                    origin: &Origin::default(),
                    fingerprint: &Fingerprint::default,
                };
                self.call(invocation).await
            };
            let called =
                trial.await.map_err(|source| Error::io(format!("the agent {name}"), source))?;
            if called.status.is_none_or(|status| !status.success()) {
                return Err(Error::Conflict(format!(
                    "the agent {name} does not start in its sandbox. List any folder that it needs \
                     under `mounts` in turnproof.toml. {}",
                    called.output()
                )));
            }
            version = Some(last_line(&called.stdout));
        }
        Ok(AgentSettings {
            name,
            version,
            digest: self.digest(),
            timeout_seconds: self.timeout_seconds(),
            has_visible_tests: true,
        })
    }

    async fn take_turn(&self, request: &Request<'_>) -> Result<Answer, Fault> {
        let started = Instant::now();
        self.model.meter.wait(async {}).await?;
        let folder = self.run_folder.of_conversation(&request.origin.conversation);
        let copy = WorkingCopy::new(&folder, request);
        let mut called = self
            .run_once(request, &folder, &copy)
            .await
            .map_err(|error| Fault::Fatal(format!("the agent could not be run: {error}")))?;
        if let Some(fault) = called.calls.blocked.take() {
            return Err(fault);
        }
        if !called.calls.has_started {
            return Err(Fault::Fatal(format!(
                "the agent could not be started. {}",
                called.output()
            )));
        }
        let files = copy.read();
        let failure = self.failure(&called, &copy, &files);
        if let Some(why) = failure.as_ref().filter(|_| called.calls.steps.is_empty()) {
            return Err(Fault::Fatal(format!(
                "the agent never reached its model: it {why}. {}",
                called.output()
            )));
        }
        let (ending, error) = match called.calls.relay_error.take() {
            Some(RelayError::BadRequest(why))
                if request.workspace.is_none() && called.calls.paid.is_empty() =>
            {
                return Err(Fault::Fatal(format!("the agent never reached its model: {why}")));
            }
            Some(RelayError::Fault(fault)) => return Err(fault),
            Some(RelayError::Ended(ending, why)) => Some((ending, why)),
            Some(RelayError::BadRequest(why)) => {
                Some((Ending::ToolFailure, format!("The agent's last call was refused: {why}")))
            }
            None if failure.is_some() && called.calls.has_given_up => {
                return Err(Fault::Transient("the agent gave up waiting for the model".into()));
            }
            None => failure.map(|why| (Ending::ToolFailure, format!("The agent {why}"))),
        }
        .unzip();
        let workspace = files.unwrap_or_else(|_| copy.before.clone());
        let mut activity =
            activity::of(called.calls.steps, copy.fingerprint(), copy.test_command.as_deref());
        activity.conduct.changed_code = workspace != copy.before;
        activity.conduct.changed_tests = copy.has_changed_tests(&workspace);
        Ok(Answer {
            text: Some(called.stdout),
            workspace,
            ending,
            error,
            calls: called.calls.paid,
            activity: Some(activity),
            latency: started.elapsed(),
            ..Answer::default()
        })
    }

    /// Lays out the agent's home and its working copy, and starts it on the request.
    async fn run_once(
        &self,
        request: &Request<'_>,
        folder: &Folder,
        copy: &WorkingCopy<'_>,
    ) -> io::Result<AgentExit> {
        let spec = &self.spec;
        let leading = if request.workspace.is_none() {
            folder.remove();
            self.seed_home(folder)?;
            &spec.first_args
        } else {
            folder.create()?;
            folder
                .checkpoint_home(&format!("{} {}", request.origin.turn, request.rejected_attempts))
                .await?;
            &spec.later_args
        };
        let mut arguments =
            [leading, &spec.args].map(|part| part.clone().unwrap_or_default()).concat();
        // A preset that names the file to edit means the task's own.
        let own_file = request.project.map_or(request.main_file, |(_, target)| &target.path);
        for argument in arguments.iter_mut().filter(|argument| *argument == SOLUTION) {
            own_file.clone_into(argument);
        }
        let toolchain = copy.restore()?;
        let invocation = Invocation {
            folder,
            arguments: &arguments,
            prompt: &request.latest,
            project: toolchain.as_ref(),
            origin: &request.origin,
            fingerprint: &|| copy.fingerprint(),
        };
        self.call(invocation).await
    }

    fn failure(
        &self,
        called: &AgentExit,
        copy: &WorkingCopy<'_>,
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
            (_, Ok(files), _)
                if files.overlay().is_none()
                    && files
                        .files()
                        .get(copy.main_file)
                        .is_none_or(|text| text.trim().is_empty()) =>
            {
                format!("wrote nothing in {}", copy.main_file)
            }
            (_, Ok(files), _) if *files == copy.before && called.calls.steps.is_empty() => {
                "neither called the model nor changed a file".into()
            }
            _ => return None,
        })
    }
}

fn last_line(output: &str) -> String {
    clipped(output.trim().lines().last().unwrap_or("it said nothing"), 300)
}
