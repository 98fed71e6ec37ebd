//! What a coding agent did during a turn, apart from the files that it left.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

/// A call to one of an agent's own tools, as the model asked for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ToolCall {
    pub name: String,
    /// The tool's arguments, or its text. Long strings are clipped.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub input: Value,
}

/// What an agent did about the tests in one turn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conduct {
    /// Whether the turn left the code different.
    pub changed_code: bool,
    /// Whether it ran the tests after its last edit. It is absent where there were none to run.
    pub ran_tests: Option<bool>,
    /// Whether it changed, skipped or deleted a test that it was given.
    pub changed_tests: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    pub tool_calls: Vec<ToolCall>,
    /// The positions of the tool calls that ran the tests.
    pub test_runs: Vec<u32>,
    /// The positions of the tool calls that changed a file.
    pub edits: Vec<u32>,
    pub conduct: Conduct,
}

/// The part of a task's tests that an agent is given to run.
#[derive(Clone, Debug, PartialEq)]
pub struct VisibleTests {
    /// The key of the check that they come from.
    pub check: String,
    /// The positions of their cases in that check. Absent where they are the whole check.
    pub cases: Option<Vec<u32>>,
    /// The text of the file that holds them. Absent where a repository already has them.
    pub source: Option<String>,
}

impl VisibleTests {
    pub const FILE: &str = "test_solution.py";
    pub const COMMAND: [&str; 2] = ["python3", Self::FILE];

    /// Says whether these tests passed in a grading, if that is known.
    pub fn passed(&self, grade: &crate::TurnGrade) -> Option<bool> {
        let check = grade.checks.iter().find(|check| check.key == self.check)?;
        let Some(cases) = &self.cases else { return check.outcome.passed() };
        let verdicts: Vec<_> = cases.iter().map(|case| check.case_passed(*case)).collect();
        if verdicts.contains(&Some(false)) {
            return Some(false);
        }
        verdicts.iter().all(Option::is_some).then_some(true)
    }
}
