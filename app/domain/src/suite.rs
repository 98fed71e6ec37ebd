//! Suites, their tasks and their checks. All three are immutable and known by digest.

use serde::{Deserialize, Serialize};

use crate::{Digest, word_enum};

#[derive(Clone, Debug, PartialEq)]
pub struct Suite {
    pub name: String,
    pub digest: Digest,
    pub tasks: Vec<Task>,
}

impl Suite {
    pub fn new(name: impl Into<String>, tasks: Vec<Task>) -> Self {
        Self { name: name.into(), digest: Digest::of_json(&tasks), tasks }
    }

    pub fn task(&self, id: &str) -> Option<&Task> {
        self.tasks.iter().find(|task| task.id == id)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub id: String,
    pub prompt: String,
    pub entry_point: String,
    /// A whole program that solves the task. Expected values are whatever it returns. It can be
    /// empty where the checks are all test code.
    pub reference: String,
    pub checks: Vec<Check>,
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
