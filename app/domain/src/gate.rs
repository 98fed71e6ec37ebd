//! The regression gate's settings, and the differences between two programs' sets of passing cases.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{CheckResult, Failure, Measure, Outcome, TurnGrade, word_enum};

/// The key of the large check that a developer would not have.
const PLUS: &str = "plus";

word_enum! {
    "kebab-case",
    /// The tests that the gate sees. Grading always uses all.
    pub enum GateTests {
        /// Those that a developer would have.
        Base,
        All,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Gate {
    pub tests: GateTests,
    /// How many times a turn is sent back before it is rolled back.
    pub retries: u32,
}

word_enum! {
    "snake_case",
    /// What an attempt is, when it follows one that the gate rejected.
    pub enum GateMove {
        Retry,
        /// Nothing was asked: the last accepted code stands.
        Rollback,
    }
}

impl Gate {
    pub const RETRIES: u32 = 2;
    pub const MAX_RETRIES: u32 = 10;

    pub fn in_words(self) -> String {
        format!(
            "gated on {} tests, {} {}",
            self.tests,
            self.retries,
            if self.retries == 1 { "retry" } else { "retries" }
        )
    }

    /// The pinned checks in which a case that passed no longer does.
    pub fn regressions<'a>(self, before: &TurnGrade, after: &'a TurnGrade) -> Vec<CaseChanges<'a>> {
        let is_pinned = |check: &CheckResult| {
            self.tests == GateTests::All
                || (check.measure == Measure::Correctness && check.key != PLUS)
        };
        let mut changes = CaseChanges::between(before, after);
        changes.retain(|one| {
            is_pinned(one.after) && !(one.newly_failing.is_empty() && one.not_reached.is_empty())
        });
        changes
    }
}

/// One check's cases, by position.
#[derive(Clone, Debug, PartialEq)]
pub struct CaseChanges<'a> {
    pub after: &'a CheckResult,
    pub total: u32,
    pub newly_failing: Vec<u32>,
    pub newly_passing: Vec<u32>,
    pub still_failing: Vec<u32>,
    /// They passed, and now an earlier case stops the check before them.
    pub not_reached: Vec<u32>,
    /// The others that did not run on both programs.
    pub unknown: u32,
}

impl<'a> CaseChanges<'a> {
    /// For each check that has a verdict on both.
    pub fn between(before: &TurnGrade, after: &'a TurnGrade) -> Vec<Self> {
        let changes = |after: &'a CheckResult| {
            let before = before.checks.iter().find(|check| check.key == after.key)?;
            before.outcome.passed().and(after.outcome.passed()).map(|_| Self::of(before, after))
        };
        after.checks.iter().filter_map(changes).collect()
    }

    fn of(before: &CheckResult, after: &'a CheckResult) -> Self {
        let total = before.total_cases.max(after.total_cases).unwrap_or(1);
        let [newly_failing, newly_passing, still_failing, not_reached] = Default::default();
        let mut changes = Self {
            after,
            total,
            newly_failing,
            newly_passing,
            still_failing,
            not_reached,
            unknown: 0,
        };
        for case in 0..total {
            match (before.case_passed(case), after.case_passed(case)) {
                (Some(true), Some(true)) => {}
                (Some(true), Some(false)) => changes.newly_failing.push(case),
                (Some(false), Some(true)) => changes.newly_passing.push(case),
                (Some(false), Some(false)) => changes.still_failing.push(case),
                (Some(true), None) => changes.not_reached.push(case),
                _ => changes.unknown += 1,
            }
        }
        changes
    }
}

impl CheckResult {
    /// Whether a case passed, if that is known. A program that cannot run fails them all.
    pub fn case_passed(&self, index: u32) -> Option<bool> {
        let ran = self.bitmap.as_deref().unwrap_or_default().as_bytes();
        match (self.outcome, self.failures.first()) {
            (Outcome::Pass, _) => Some(true),
            (Outcome::Ungraded(_), _) => None,
            _ if !ran.is_empty() => ran.get(index as usize).map(|bit| *bit == b'1'),
            (_, Some(stop)) => (index <= stop.index).then_some(index < stop.index),
            (Outcome::Fail(Failure::Unspecified), None) if index > 0 => None,
            (Outcome::Fail(_), None) => Some(false),
        }
    }

    /// Whether it stopped at its first failure only to save time.
    pub fn was_cut_short(&self) -> bool {
        self.bitmap.is_none()
            && self.failures.first().is_some_and(|stop| Some(stop.index + 1) < self.total_cases)
    }
}
