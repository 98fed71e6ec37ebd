//! Reaching verdicts: on correctness in the sandbox, and on adherence by rules or a judge.

mod cases;
mod checks;
mod every_case;
mod following;
mod referee;
mod references;
mod regrade;
mod security;
mod submission;
mod task;

use std::collections::{BTreeSet, HashSet};

use tokio::sync::{Mutex, OnceCell};
use turnproof_domain::{ConversationKey, Digest, GraderInfo, Protocol, Suite, Task};
use turnproof_sandbox::{Packages, Python, Sandbox};

use crate::suites::Source;
use crate::{Engine, Error, KnownSuite, Result};
pub(crate) use checks::{keyword_spec, project_spec};
pub(crate) use following::codeif;
pub(crate) use referee::{Choice, Judge, Referee};
pub use references::ReferenceResult;
pub(crate) use security::mtsec;
pub(crate) use task::TaskGrader;

/// Goes up whenever a change to extraction, limits or comparison could change a verdict.
const RULES: u32 = 1;

/// Sandboxes are started on first need, so that everything else works on a host without one.
#[derive(Default)]
pub(crate) struct Graders {
    bare: OnceCell<Grader>,
    with_packages: OnceCell<Grader>,
    with_projects: OnceCell<Grader>,
    /// The tasks, by their suite's digest and their id, whose references have passed here.
    sound: Mutex<HashSet<(Digest, String)>>,
}

pub struct Grader {
    sandbox: Sandbox,
    /// Why candidates cannot import the packages that they are entitled to.
    missing_packages: Option<String>,
}

impl Grader {
    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    async fn for_projects() -> Result<Self> {
        let python = Python::find().await?;
        let projects = Packages::of_projects(&python)?;
        Ok(Self { sandbox: Sandbox::start(python, Some(projects)).await?, missing_packages: None })
    }

    async fn start(wants_packages: bool) -> Result<Self> {
        let python = Python::find().await?;
        let (mut packages, mut missing_packages) = (None, None);
        if wants_packages {
            match Packages::ensure(&python).await {
                Ok(installed) => packages = Some(installed),
                Err(error) => {
                    tracing::warn!(
                        "{error}. Replies and tests that need them will be left ungraded"
                    );
                    missing_packages = Some(error.to_string());
                }
            }
        }
        Ok(Self { sandbox: Sandbox::start(python, packages).await?, missing_packages })
    }
}

impl Engine {
    /// The built-in suite never sees the packages, so that its verdicts are the same on every host.
    pub async fn grader(&self, suite: &str) -> Result<&Grader> {
        if let Some(KnownSuite { source: Source::CodeifProjects(_), .. }) = KnownSuite::named(suite)
        {
            return self.graders.with_projects.get_or_try_init(Grader::for_projects).await;
        }
        let wants_packages = !KnownSuite::named(suite).is_some_and(KnownSuite::is_built_in);
        let cell = if wants_packages { &self.graders.with_packages } else { &self.graders.bare };
        cell.get_or_try_init(|| Grader::start(wants_packages)).await
    }

    /// Starts what these suites need, and describes it.
    pub(crate) async fn grader_info(&self, suites: &[Suite]) -> Result<GraderInfo> {
        let (mut python, mut packages) = (String::new(), BTreeSet::new());
        for suite in suites {
            let sandbox = &self.grader(&suite.name).await?.sandbox;
            python.clone_from(&sandbox.python().version);
            packages.extend(
                sandbox.packages().map_or(&[][..], |packages| &packages.names).iter().cloned(),
            );
        }
        Ok(GraderInfo { rules: RULES, python, packages: packages.into_iter().collect() })
    }
}

/// How many gradings to have under way: enough that a core never waits for the database.
pub(crate) fn width() -> usize {
    2 * std::thread::available_parallelism().map_or(1, usize::from)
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

pub(crate) fn check_protocol(suite: &Suite, protocol: Protocol) -> Result<()> {
    let own = suite.protocol();
    let fits = own == protocol || (own.is_codeif() && protocol.is_codeif());
    let own =
        if own.is_codeif() { "codeif-static or codeif-dynamic".into() } else { own.to_string() };
    match fits {
        true => Ok(()),
        false => Err(Error::Input(format!(
            "the suite {} takes the protocol {own}, and not {protocol}",
            suite.name
        ))),
    }
}
