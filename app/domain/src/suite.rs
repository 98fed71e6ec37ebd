//! Suites, their tasks and their checks. All three are immutable and known by digest.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Digest, MtsecTask, ProtocolId, word_enum};

#[derive(Clone, Debug, PartialEq)]
pub struct Suite {
    pub name: String,
    pub digest: Digest,
    pub tasks: Vec<Task>,
    /// What its source has and it does not. This is no part of its digest.
    pub left_out: Vec<LeftOut>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LeftOut {
    pub task_id: String,
    /// The type of an instruction. Absent where the whole task is left out.
    pub instruction: Option<String>,
    pub reason: String,
}

impl Suite {
    pub fn new(name: impl Into<String>, tasks: Vec<Task>) -> Self {
        Self { name: name.into(), digest: Digest::of_json(&tasks), tasks, left_out: Vec::new() }
    }

    /// The one that it is run under by default.
    pub fn protocol(&self) -> ProtocolId {
        match self.tasks.first() {
            Some(Task { codeif: Some(_), .. }) => ProtocolId::CodeifStatic,
            Some(Task { mtsec: Some(_), .. }) => ProtocolId::Mtsec,
            _ => ProtocolId::Codechat,
        }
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub codeif: Option<CodeifTask>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mtsec: Option<MtsecTask>,
}

/// What a CodeIF-Bench task has beyond others. Each instruction has a check with its type as the key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CodeifTask {
    /// 1 stands alone, 2 needs its own file, and 3 other files.
    pub level: u8,
    /// Those of a static conversation first, in its order.
    pub instructions: Vec<CodeifInstruction>,
    /// The prompt with the repository's code in it.
    pub prompt_with_context: Option<String>,
    /// Whether its tests are the authors' own, unrepaired. It is part of the suite's digest.
    pub as_published: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CodeifInstruction {
    pub kind: String,
    pub text: String,
    /// Whether a static conversation gives it. A dynamic one has all in its pool.
    pub is_scheduled: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    /// The same at every turn, such as `base` or `plus`.
    pub key: String,
    pub measure: Measure,
    pub test: Test,
}

word_enum! {
    "snake_case",
    /// What a check says about a program.
    pub enum Measure {
        Correctness,
        Security,
        Adherence,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Test {
    Io(IoTest),
    Script(ScriptTest),
    /// It follows the program in one file, and passes if that runs to its end.
    Appended(ScriptTest),
    Project(ProjectTest),
    Keyword(KeywordTest),
}

/// The list of cases that is named by the check's key. A task's lists run in one program.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeywordTest {
    /// Python that runs before the candidate.
    pub setup: String,
    /// Python that runs after it, and defines `testcases`: lists of keyword arguments, each with the
    /// value or the exception to expect.
    pub testcases: String,
}

/// pytest tests, run on a copy of a project with the candidate in place of one function.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProjectTest {
    /// Its name on the package index.
    pub project: String,
    /// The digest of its archive and its pinned packages.
    pub environment: String,
    pub file: String,
    /// With its module and class.
    pub function: String,
    pub line: u32,
    pub node_ids: Vec<String>,
    /// A test to add where the one node id says.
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
