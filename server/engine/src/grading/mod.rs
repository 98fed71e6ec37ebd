//! Reaching verdicts: on correctness in the sandbox, and on adherence by rules or a judge.

mod adherence_checker;
mod cases;
mod checks;
mod every_case;
mod following;
mod references;
mod regrade;
mod remote;
mod security;
mod shown;
mod slowness;
mod submission;
mod task;
mod verdicts;

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use tokio::sync::{Mutex, OnceCell};
use turnproof_domain::{ConversationKey, Digest, Extraction, GraderInfo, Suite, Task};
use turnproof_queue::{Broker, Queue};
use turnproof_sandbox::{Packages, Python, Sandbox};

use crate::suites::Source;
use crate::{Engine, Error, KnownSuite, Result};

pub(crate) use adherence_checker::{AdherenceChecker, Choice, Judge};
pub(crate) use checks::{keyword_spec, project_spec};
pub(crate) use following::codeif;
pub use references::ReferenceResult;
pub use remote::work;
pub(crate) use security::mtsec;
pub(crate) use task::{TaskGrader, sandbox_fault};

/// As many as keep a few machines' cores busy.
const REMOTE_WIDTH: usize = 64;

/// What a candidate may import.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
enum PythonEnv {
    Bare,
    Packages,
    Projects,
}

/// Sandboxes are started on first need, so that everything else works on a host without one.
#[derive(Default)]
pub(crate) struct Graders {
    by_env: [OnceCell<Grader>; 3],
    /// Where jobs go, if not to this machine.
    broker: Option<Broker>,
    queue: OnceCell<Arc<Queue>>,
    /// The tasks, by their suite's digest and their id, whose references have passed here.
    sound: Mutex<HashSet<(Digest, String)>>,
}

pub struct Grader {
    sandbox: Sandbox,
    /// Why candidates cannot import the packages that they are entitled to.
    missing_packages: Option<String>,
    verdicts: verdicts::Verdicts,
}

impl Grader {
    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Graders {
    pub fn new(broker: Option<Broker>) -> Self {
        Self { broker, ..Self::default() }
    }

    async fn get(&self, env: PythonEnv) -> Result<&Grader> {
        self.by_env[env as usize].get_or_try_init(|| self.start(env)).await
    }

    async fn start(&self, env: PythonEnv) -> Result<Grader> {
        let (python, queue) = (Python::find().await?, self.queue().await?);
        let (packages, missing_packages) = match env {
            PythonEnv::Bare => (None, None),
            PythonEnv::Projects => (Some(Packages::of_projects(&python)?), None),
            PythonEnv::Packages => match Packages::ensure(&python).await {
                Ok(installed) => (Some(installed), None),
                Err(error) => {
                    tracing::warn!(
                        "{error}. Replies and tests that need them will be left ungraded; the \
                         built-in suites need none"
                    );
                    (None, Some(error.to_string()))
                }
            },
        };
        let sandbox = match queue {
            Some(queue) => Sandbox::elsewhere(python, packages, remote::route(queue, env).await?),
            None => Sandbox::start(python, packages).await?,
        };
        Ok(Grader { sandbox, missing_packages, verdicts: Default::default() })
    }
}

impl Engine {
    /// The built-in suites never see the packages, so that their verdicts are the same on every host.
    pub async fn grader(&self, suite: &str) -> Result<&Grader> {
        let env = match KnownSuite::named(suite) {
            Some(KnownSuite { source: Source::CodeifProjects(_), .. }) => PythonEnv::Projects,
            Some(known) if known.is_built_in() => PythonEnv::Bare,
            _ => PythonEnv::Packages,
        };
        self.graders.get(env).await
    }

    /// How many gradings to have under way: enough that a core never waits for the database.
    pub(crate) fn width(&self) -> usize {
        if self.graders.broker.is_some() { REMOTE_WIDTH } else { 2 * turnproof_sandbox::slots() }
    }

    /// Starts what these suites need, and describes it.
    pub(crate) async fn grader_info(
        &self,
        suites: &[Suite],
        extraction: Extraction,
    ) -> Result<GraderInfo> {
        self.await_a_worker().await?;
        let (mut python, mut packages) = (String::new(), BTreeSet::new());
        for suite in suites {
            let sandbox = &self.grader(&suite.name).await?.sandbox;
            python.clone_from(&sandbox.python().version);
            packages.extend(
                sandbox.packages().map_or(&[][..], |packages| &packages.names).iter().cloned(),
            );
        }
        Ok(GraderInfo {
            rules: GraderInfo::RULES,
            extraction,
            python,
            packages: packages.into_iter().collect(),
        })
    }
}

pub(crate) fn task_of<'a>(suites: &'a [Suite], key: &ConversationKey) -> Result<&'a Task> {
    let suite = suites.iter().find(|suite| suite.name == key.suite);
    suite.and_then(|suite| suite.task(&key.task_id)).ok_or_else(|| {
        Error::Input(format!(
            "the suite {} has no task {:?}, so it cannot be graded",
            key.suite, key.task_id
        ))
    })
}
