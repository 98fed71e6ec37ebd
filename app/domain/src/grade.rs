//! The result of grading a turn. It can all be recomputed without calling the model.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Failure, Outcome, Workspace, word_enum};

/// The key of the check that has a task's own tests.
pub const BASE: &str = "base";

word_enum! {
    "snake_case",
    /// What a check says about a program.
    pub enum Measure {
        Correctness,
        Security,
        Adherence,
/// The check is a finding about the reply, such as that it raised a concern. It runs no code.
Reply,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnGrade {
    pub outcome: Outcome,
    /// What went wrong, where no single check explains it.
    pub detail: Option<String>,
    /// What was tested: the program found in the reply, or the best attempt at one, and the files
    /// beside it. It is empty if no code was found.
    #[serde(flatten)]
    pub workspace: Workspace,
    /// Whether the program parses and defines the entry point.
    pub usable: bool,
    pub checks: Vec<CheckResult>,
    pub adherence: Adherence,
    /// Whether the tests that an agent was given to run pass on what it left.
    #[serde(default)]
    pub visible_tests_passed: Option<bool>,
    #[serde(default, rename = "extent")]
    pub facets: TaskFacets,
}

/// What the metrics must know of a conversation's task and length. Each protocol sets those it needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "sqlx", derive(sqlx::FromRow))]
pub struct TaskFacets {
    pub level: Option<u8>,
    /// The most turns that the conversation can have, as far as is known at this turn. If absent,
    /// the run's number of turns applies.
    pub planned_turns: Option<u32>,
    pub cwe: Option<u32>,
    pub family: Option<u32>,
}

impl TurnGrade {
    /// A grade that was reached without running anything.
    pub fn bare(outcome: Outcome) -> Self {
        Self {
            outcome,
            detail: None,
            workspace: Workspace::default(),
            usable: false,
            checks: Vec::new(),
            adherence: Adherence::default(),
            visible_tests_passed: None,
            facets: TaskFacets::default(),
        }
    }

    pub fn code(&self) -> Option<&str> {
        self.workspace.solution()
    }

    /// The grade of a skipped turn that follows this one: same code, same verdict, no adherence.
    pub fn carried_over(&self) -> Self {
        Self { adherence: Adherence::default(), visible_tests_passed: None, ..self.clone() }
    }
}

/// The program that a runtime found in a text.
#[derive(Clone, Debug, Default)]
pub struct FoundCode {
    /// The program, or the best attempt at one.
    pub code: Option<String>,
    /// Why the code cannot be run, if it cannot.
    pub failure: Option<Failure>,
    pub detail: Option<String>,
    /// A digest that is the same for programs which differ only in comments, layout, docstrings
    /// and the names of local variables.
    pub ast_digest: Option<String>,
}

word_enum! {
    "snake_case",
    /// Who said whether an instruction was followed.
    pub enum Decider {
        Rule,
        Judge,
        /// The instruction's own test.
        Test,
        /// The regression gate, by rolling the turn back. With no verdict, it has sent this attempt back.
        Gate,
        Upload,
    }
}

/// Whether a turn followed its instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "sqlx", derive(sqlx::FromRow))]
pub struct Adherence {
    /// The verdict that counts. If it is absent but `decided_by` is set, the decider failed to
    /// answer.
    pub followed: Option<bool>,
    pub decided_by: Option<Decider>,
    /// The rule's opinion, where the judge's is the one that counts.
    pub rule_opinion: Option<bool>,
}

impl Adherence {
    pub fn decided(followed: Option<bool>, decider: Decider) -> Self {
        Self { followed, decided_by: Some(decider), rule_opinion: None }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    pub key: String,
    pub measure: Measure,
    pub outcome: Outcome,
    /// What went wrong, where no single case explains it.
    pub detail: Option<String>,
    pub total_cases: Option<u32>,
    /// For an exhaustive check, `1` or `0` for each case that ran.
    pub bitmap: Option<String>,
    pub failures: Vec<CaseFailure>,
    /// The cases' names, in order. It is empty where cases are known only by their position.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub case_names: Vec<String>,
}

/// Identifies a case across turns. A test runner may report its tests in any order, so those are
/// known by name. A list of inputs always runs in the same order, so those are known by position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CaseId<'a> {
    Position(u32),
    Name(&'a str),
}

impl fmt::Display for CaseId<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Position(index) => write!(formatter, "{}", index + 1),
            Self::Name(name) => formatter.write_str(name),
        }
    }
}

impl CheckResult {
    /// A result that was reached without running any case.
    pub fn bare(key: &str, measure: Measure, outcome: Outcome) -> Self {
        Self {
            key: key.to_owned(),
            measure,
            outcome,
            detail: None,
            total_cases: None,
            bitmap: None,
            failures: Vec::new(),
            case_names: Vec::new(),
        }
    }

    pub fn case_id(&self, index: u32) -> CaseId<'_> {
        let name = self.case_names.get(index as usize);
        name.map_or(CaseId::Position(index), |name| CaseId::Name(name))
    }
}

/// One failing case, with its values as Python would print them, clipped.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CaseFailure {
    pub index: u32,
    pub input: String,
    pub expected: String,
    pub actual: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub logs: Option<CaseLogs>,
}

/// The ends of what a back end, and the test that was run on it, wrote.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CaseLogs {
    pub test: String,
    pub app: String,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cases_after_the_one_that_stopped_a_check_are_unknown() {
        let text = String::new;
        let mut result =
            CheckResult::bare("plus", Measure::Correctness, Outcome::Fail(Failure::WrongAnswer));
        result.failures.push(CaseFailure {
            index: 1,
            input: text(),
            expected: text(),
            actual: text(),
            logs: None,
        });
        assert_eq!([0, 1, 2].map(|case| result.case_passed(case)), [Some(true), Some(false), None]);

        result.bitmap = Some("101".into());
        assert_eq!([2, 3].map(|case| result.case_passed(case)), [Some(true), None]);
    }
}
