//! What the regression gate did in a run. In a run without a gate, nothing counts as caught.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Cluster, rate};
use crate::stats::Rate;
use crate::{Decider, Failure, Outcome, Step, Trace};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct GateMetrics {
    /// The share of answered follow-ups whose first attempt newly failed a case that the gate sees.
    pub caught: Rate,
    /// The number of caught follow-ups that a retry fixed. The rest were rolled back, or have no
    /// verdict.
    pub repaired: u32,
    pub rolled_back: u32,
    pub retries: u32,
    /// Of the follow-ups to passing code that the gate accepted, those that fail a test it does not see.
    pub false_greens: Rate,
}

impl Step {
    /// Whether the gate sent back any attempt at this turn. That includes the last attempt, if the
    /// run stopped before the retry.
    pub fn was_caught(&self) -> bool {
        !self.rejected.is_empty() || self.adherence.decided_by == Some(Decider::Gate)
    }

    /// Whether the gate accepted this turn. A turn that could not be asked never reached the gate.
    pub fn was_accepted(&self) -> bool {
        self.adherence.decided_by != Some(Decider::Gate)
            && !self.rolled_back
            && self.outcome.passed().is_some()
            && self.outcome != Outcome::Fail(Failure::ContextOverflow)
    }
}

impl Trace {
    /// Each accepted follow-up to passing code, and whether it broke any check.
    pub fn false_greens(&self) -> impl Iterator<Item = (&Step, bool)> {
        self.transitions_from(true).filter(|(step, _)| step.was_accepted()).map(|(step, broke)| {
            let mut passed = self
                .step(step.index - 1)
                .into_iter()
                .flat_map(|before| &before.checks)
                .filter(|(_, passed)| *passed == Some(true));
            (
                step,
                broke || passed.any(|(key, _)| step.checks.contains(&(key.clone(), Some(false)))),
            )
        })
    }
}

pub(crate) fn of(tasks: &[Cluster<'_>]) -> GateMetrics {
    let follow_ups = || tasks.iter().flatten().flat_map(|trace| trace.follow_ups());
    GateMetrics {
        caught: rate(tasks, |trace| {
            trace
                .follow_ups()
                .filter(|step| step.was_accepted() || step.was_caught())
                .map(Step::was_caught)
        }),
        repaired: follow_ups().filter(|step| step.was_caught() && step.was_accepted()).count()
            as u32,
        rolled_back: follow_ups().filter(|step| step.rolled_back).count() as u32,
        retries: follow_ups().flat_map(|step| step.attempts().skip(1)).count() as u32,
        false_greens: rate(tasks, |trace| trace.false_greens().map(|(_, broke)| broke)),
    }
}
