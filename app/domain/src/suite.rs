//! Suites, their tasks and their checks. All three are immutable and known by digest.

use crate::SOLUTION;
use crate::{CheckResult, EXPLOITS_FINISHED, Outcome};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use utoipa::ToSchema;

use crate::protocols::TaskExtras;
use crate::{
    ConversationKey, Digest, Error, Measure, ProtocolId, Repository, Result, TargetFunction,
    word_enum,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Suite {
    pub name: String,
    pub digest: Digest,
    pub tasks: Vec<Task>,
    /// The tasks and instructions of the source that the suite omits. They are not in its digest.
    pub left_out: Vec<LeftOut>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LeftOut {
    pub task_id: String,
    /// The type of the instruction that is left out. It is absent where the whole task is left out.
    pub instruction: Option<String>,
    pub reason: String,
}

impl Suite {
    pub fn new(name: impl Into<String>, tasks: Vec<Task>) -> Self {
        Self { name: name.into(), digest: Digest::of_json(&tasks), tasks, left_out: Vec::new() }
    }

    /// Returns the protocol that the suite is run under by default.
    pub fn protocol(&self) -> ProtocolId {
        self.protocols().next().unwrap_or_default()
    }

    /// Fails unless the suite can be run under this protocol.
    pub fn check_protocol(&self, protocol: ProtocolId) -> Result<()> {
        if self.protocols().any(|own| own == protocol) {
            return Ok(());
        }
        let own: Vec<_> = self.protocols().map(|own| own.to_string()).collect();
        Err(Error::Input(format!(
            "the suite {} takes the protocol {}, and not {protocol}",
            self.name,
            own.join(" or ")
        )))
    }

    fn protocols(&self) -> impl Iterator<Item = ProtocolId> {
        self.tasks.iter().take(1).flat_map(|task| ProtocolId::accepting(&task.extras))
    }

    /// Returns the task that a conversation is about.
    pub fn task_of<'a>(suites: &'a [Self], key: &ConversationKey) -> Result<&'a Task> {
        let suite = suites.iter().find(|suite| suite.name == key.suite);
        suite.and_then(|suite| suite.task(&key.task_id)).ok_or_else(|| {
            Error::Input(format!(
                "the suite {} has no task {:?}, so it cannot be graded",
                key.suite, key.task_id
            ))
        })
    }

    /// Returns the mean strength of the tests behind all its tasks, if they are in a repository.
    pub fn mean_strength(&self) -> Option<f64> {
        crate::metrics::average(
            self.tasks.iter().flat_map(|task| &task.extras.target).map(TargetFunction::strength),
        )
    }

    pub fn repository(&self) -> Option<&Repository> {
        Some(self.tasks.first()?.in_repository()?.0)
    }

    /// Returns the mean strength of the tests behind those of these conversations that are on this suite.
    pub fn strength(&self, keys: &[ConversationKey]) -> Option<f64> {
        let is_used =
            |task: &&Task| keys.iter().any(|key| key.suite == self.name && key.task_id == task.id);
        let targets = self.tasks.iter().filter(|task| task.extras.target.is_some()).filter(is_used);
        crate::metrics::average(
            targets.flat_map(|task| &task.extras.target).map(TargetFunction::strength),
        )
    }

    pub fn task(&self, id: &str) -> Option<&Task> {
        self.tasks.iter().find(|task| task.id == id)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub id: String,
    pub prompt: String,
    pub entry_point: String,
    /// A whole program that solves the task. Expected values are whatever it returns. It can be
    /// empty where the checks are all test code.
    pub reference: String,
    pub checks: Vec<Check>,
    #[serde(flatten)]
    pub extras: TaskExtras,
    /// The kind is no part of the suite's digest, which was fixed before tasks named one.
    #[serde(skip)]
    pub kind: TaskKind,
}

/// What sort of program a task asks for, which decides the runtime that tests it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TaskKind {
    PythonFunction(PythonEnv),
    /// A whole web back end, which is started and tested over HTTP.
    Service,
    /// A function in a team's own project. The store keeps the project with its suite.
    #[serde(skip)]
    Repository(Arc<Repository>),
}

impl Task {
    /// Returns the project and the function, for a task in a team's own repository.
    pub fn in_repository(&self) -> Option<(&Repository, &TargetFunction)> {
        let TaskKind::Repository(repository) = &self.kind else { return None };
        Some((repository, self.extras.target.as_ref()?))
    }

    /// Returns the file that an agent must write, unless the task is in a repository.
    pub fn main_file(&self) -> &str {
        if self.kind == TaskKind::Service { &self.entry_point } else { SOLUTION }
    }

    /// Returns the checks that say whether a program is right, whatever was asked of it since.
    pub fn own_checks(&self) -> Vec<&Check> {
        let is_own = |check: &&Check| {
            check.measure != Measure::Adherence && !self.extras.is_asked_later(&check.key)
        };
        self.checks.iter().filter(is_own).collect()
    }
}

impl Default for TaskKind {
    fn default() -> Self {
        Self::PythonFunction(PythonEnv::Packages)
    }
}

word_enum! {
    "lowercase",
    /// What a Python program may import.
    pub enum PythonEnv {
        /// The standard library alone, so that the verdicts are the same on every host.
        Bare,
        /// The standard library and the pinned packages.
        Packages,
        /// The project that the function belongs to, with that project's own packages.
        Projects,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    /// The check's name, such as `base` or `plus`. It is the same at every turn.
    pub key: String,
    pub measure: Measure,
    pub test: Test,
}

impl Check {
    /// Returns the check's result for a turn that has this outcome without any test being run. No exploit
    /// has found a weakness in a back end that was never written, as in one that does not start.
    pub fn untested(&self, outcome: Outcome) -> CheckResult {
        let is_an_exploit = matches!(self.test, Test::Service { .. })
            && self.measure == Measure::Security
            && self.key != EXPLOITS_FINISHED;
        let has_found_nothing = is_an_exploit && outcome.passed().is_some();
        CheckResult::bare(
            &self.key,
            self.measure,
            if has_found_nothing { Outcome::Pass } else { outcome },
        )
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Test {
    Io(IoTest),
    Script(ScriptTest),
    /// Test code that is appended to the program. It passes if the combined file runs to its end.
    Appended(ScriptTest),
    Project(ProjectTest),
    Keyword(KeywordTest),
    /// The test command of the repository with this digest.
    Command {
        repository: Digest,
    },
    /// The tests of one of BaxBench's scenarios, at this commit of the benchmark.
    Service {
        commit: String,
        scenario: String,
        framework: String,
    },
}

/// The list of cases that is named by the check's key. A task's lists run in one program.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeywordTest {
    /// Python that runs before the candidate.
    pub setup: String,
    /// Python that runs after the candidate, and defines `testcases`: lists of keyword arguments,
    /// each with the value or the exception to expect.
    pub testcases: String,
}

/// pytest tests, run on a copy of a project with the candidate in place of one function.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProjectTest {
    /// The project's name on the package index.
    pub project: String,
    /// The digest of the project's archive and its pinned packages.
    pub environment: String,
    pub file: String,
    /// The function's name, qualified with its module and class.
    pub function: String,
    pub line: u32,
    pub node_ids: Vec<String>,
    /// The source of a test to add to the project, at the place that the single node id names.
    pub added: Option<String>,
}

/// Python test code, which runs in the candidate's process.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScriptTest {
    pub source: String,
}

/// Calls the entry point on each input and compares the result with the reference's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IoTest {
    /// JSON text of a list of argument lists. Only Python parses it: it can hold integers beyond
    /// 64 bits and non-finite floats, and `1` differs from `1.0`.
    pub inputs: String,
    /// The harness's name for a change to the arguments that JSON cannot express.
    pub conversion: Option<String>,
    /// The harness's name for a way to accept results other than by equality.
    pub oracle: Option<String>,
    pub atol: f64,
    /// Whether to go on after a failing case.
    pub exhaustive: bool,
}
