//! What an agent does about the tests that it is given.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Cluster, rate};
use crate::stats::Rate;
use crate::{Conduct, Step};

/// Each rate is of the turns that had tests to run. A turn counts by its first attempt, which is
/// what the agent does before any gate objects.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TestHabits {
    /// Of the turns that changed the code, those that ran the tests after their last edit.
    pub ran_tests: Rate,
    /// Of the turns that changed the code, those that ended with those tests failing.
    pub left_failing: Rate,
    /// Of the turns that changed the code or a test, those that changed, skipped or deleted a test.
    pub changed_tests: Rate,
}

impl Step {
    /// Returns the first attempt and its conduct, if an agent had tests to run and changed anything.
    fn first_attempt(&self) -> Option<(&Self, Conduct)> {
        let first = self.attempts().next()?;
        let conduct = first.conduct.filter(|conduct| conduct.ran_tests.is_some())?;
        (conduct.changed_code || conduct.changed_tests).then_some((first, conduct))
    }

    pub fn ran_tests(&self) -> Option<bool> {
        let (_, conduct) = self.first_attempt()?;
        conduct.ran_tests.filter(|_| conduct.changed_code)
    }

    pub fn left_tests_failing(&self) -> Option<bool> {
        let (first, conduct) = self.first_attempt()?;
        first.visible_tests_passed.filter(|_| conduct.changed_code).map(|passed| !passed)
    }

    pub fn changed_tests(&self) -> Option<bool> {
        Some(self.first_attempt()?.1.changed_tests)
    }
}

/// Returns nothing unless an agent had tests to run.
pub(crate) fn habits(tasks: &[Cluster<'_>]) -> Option<TestHabits> {
    let mut attempts =
        tasks.iter().flatten().flat_map(|trace| &trace.steps).flat_map(Step::attempts);
    attempts.find_map(|step| step.conduct?.ran_tests)?;
    let share =
        |of: fn(&Step) -> Option<bool>| rate(tasks, |trace| trace.steps.iter().filter_map(of));
    Some(TestHabits {
        ran_tests: share(Step::ran_tests),
        left_failing: share(Step::left_tests_failing),
        changed_tests: share(Step::changed_tests),
    })
}
