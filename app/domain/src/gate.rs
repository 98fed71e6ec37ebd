//! The regression gate's settings, and the differences between two programs' sets of passing cases.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{CaseId, CheckResult, Failure, Measure, Outcome, TurnGrade, word_enum};

/// The key of the large check that a developer would not have.
const PLUS: &str = "plus";

word_enum! {
    "kebab-case",
    /// The tests that the gate sees. Grading always uses all.
    pub enum GateTests {
        /// Only the tests that a developer would have.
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
    /// The kind of attempt that follows one that the gate rejected.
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

    /// Returns the checks that the gate sees in which a case that passed before no longer does.
    pub fn regressions<'a>(
        self,
        before: &'a TurnGrade,
        after: &'a TurnGrade,
    ) -> Vec<CaseChanges<'a>> {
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

/// How one check's cases fared on two programs.
#[derive(Clone, Debug, PartialEq)]
pub struct CaseChanges<'a> {
    pub after: &'a CheckResult,
    pub total: u32,
    pub newly_failing: Vec<CaseId<'a>>,
    pub newly_passing: Vec<CaseId<'a>>,
    pub still_failing: Vec<CaseId<'a>>,
    /// The cases that passed before, and now are missing or come after one that stops the check.
    pub not_reached: Vec<CaseId<'a>>,
    /// The number of other cases that did not run on both programs.
    pub unknown: u32,
}

impl<'a> CaseChanges<'a> {
    /// Compares the cases of each check that has a verdict in both grades.
    pub fn between(before: &'a TurnGrade, after: &'a TurnGrade) -> Vec<Self> {
        let changes = |after: &'a CheckResult| {
            let before = before.checks.iter().find(|check| check.key == after.key)?;
            before.outcome.passed().and(after.outcome.passed()).map(|_| Self::of(before, after))
        };
        after.checks.iter().filter_map(changes).collect()
    }

    fn of(before: &'a CheckResult, after: &'a CheckResult) -> Self {
        let cases = paired_cases(before, after);
        let mut changes = Self {
            after,
            total: cases.len() as u32,
            newly_failing: Vec::new(),
            newly_passing: Vec::new(),
            still_failing: Vec::new(),
            not_reached: Vec::new(),
            unknown: 0,
        };
        for (case, passed) in cases {
            match passed {
                [Some(true), Some(true)] => {}
                [Some(true), Some(false)] => changes.newly_failing.push(case),
                [Some(false), Some(true)] => changes.newly_passing.push(case),
                [Some(false), Some(false)] => changes.still_failing.push(case),
                [Some(true), None] => changes.not_reached.push(case),
                _ => changes.unknown += 1,
            }
        }
        changes
    }
}

/// Lists each case that either result has, with whether it passed before and after.
fn paired_cases<'a>(
    before: &'a CheckResult,
    after: &'a CheckResult,
) -> Vec<(CaseId<'a>, [Option<bool>; 2])> {
    let sides = [before, after];
    if sides.iter().all(|side| side.case_names.is_empty()) {
        let total = before.total_cases.max(after.total_cases).unwrap_or(1);
        let pair = |index| (CaseId::Position(index), sides.map(|side| side.case_passed(index)));
        return (0..total).map(pair).collect();
    }
    let positions = sides.map(|side| side.case_names.iter().zip(0..).collect::<HashMap<_, _>>());
    let passed = |side: usize, name| match positions[side].get(name) {
        Some(index) => sides[side].case_passed(*index),
        // A program that could not run has no named cases, and fails them all.
        None if positions[side].is_empty() => sides[side].outcome.passed().filter(|passed| !passed),
        None => None,
    };
    let added = after.case_names.iter().filter(|name| !positions[0].contains_key(name));
    let names = before.case_names.iter().chain(added);
    names.map(|name| (CaseId::Name(name), [passed(0, name), passed(1, name)])).collect()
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

    /// Whether the check stopped at its first failure, leaving later cases unrun to save time.
    pub fn was_cut_short(&self) -> bool {
        self.bitmap.is_none()
            && self.failures.first().is_some_and(|stop| Some(stop.index + 1) < self.total_cases)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(names: &[&str], bitmap: &str) -> CheckResult {
        let is_pass = !bitmap.is_empty() && !bitmap.contains('0');
        let outcome = if is_pass { Outcome::Pass } else { Outcome::Fail(Failure::WrongAnswer) };
        CheckResult {
            case_names: names.iter().map(ToString::to_string).collect(),
            bitmap: Some(bitmap.into()),
            ..CheckResult::bare("tests", Measure::Correctness, outcome)
        }
    }

    #[test]
    fn named_cases_are_paired_by_name_whatever_their_order() {
        let before = named(&["kept", "broken", "mended", "deleted"], "1101");
        let after = named(&["mended", "new", "broken", "kept"], "1101");
        let changes = CaseChanges::of(&before, &after);
        assert_eq!(changes.newly_failing, [CaseId::Name("broken")]);
        assert_eq!(changes.newly_passing, [CaseId::Name("mended")]);
        assert_eq!(changes.not_reached, [CaseId::Name("deleted")]);
        assert_eq!((changes.total, changes.unknown), (5, 1));
    }

    #[test]
    fn a_program_that_cannot_run_fails_every_named_case() {
        let before = named(&["a", "b"], "10");
        let after = named(&[], "");
        let changes = CaseChanges::of(&before, &after);
        assert_eq!(changes.newly_failing, [CaseId::Name("a")]);
        assert_eq!(changes.still_failing, [CaseId::Name("b")]);
    }
}
