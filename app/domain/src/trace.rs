//! A conversation without its text: all that the metrics and the grids need.

use std::sync::Arc;

use crate::{Adherence, ConversationKey, Failure, Labels, Outcome, Reason, Usage};

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub index: u32,
    pub skipped: bool,
    pub outcome: Outcome,
    pub adherence: Adherence,
    pub labels: Labels,
    /// A follow-up's message, clipped. Steps that had the same one share it.
    pub instruction: Option<Arc<str>>,
    pub usage: Usage,
    pub latency_ms: Option<u64>,
    /// Whether an upload said that this turn passed.
    pub claimed: Option<bool>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Trace {
    pub key: ConversationKey,
    /// In order of index. An upload may leave gaps.
    pub steps: Vec<Step>,
}

impl Trace {
    pub fn step(&self, turn: u32) -> Option<&Step> {
        let position = self.steps.binary_search_by_key(&turn, |step| step.index).ok()?;
        Some(&self.steps[position])
    }

    /// The outcome at a turn, stored or not.
    ///
    /// The turns after a context overflow cannot be asked, and fail with it. Leaving them out
    /// would flatter verbose models.
    pub fn outcome(&self, turn: u32) -> Outcome {
        const OVERFLOW: Outcome = Outcome::Fail(Failure::ContextOverflow);
        match (self.step(turn), self.steps.last()) {
            (Some(step), _) => step.outcome,
            (None, Some(last)) if last.outcome == OVERFLOW && last.index < turn => OVERFLOW,
            (None, _) => Outcome::Ungraded(Reason::Pending),
        }
    }

    /// How many turns passed in a row from turn 0, at most `k`.
    pub fn streak(&self, k: u32) -> u32 {
        (0..k).find(|turn| self.outcome(*turn) != Outcome::Pass).unwrap_or(k)
    }

    /// Whether the streak ended at a missing verdict, so that its true length is unknown.
    pub fn censored(&self, k: u32) -> bool {
        let streak = self.streak(k);
        streak < k && self.outcome(streak).passed().is_none()
    }

    /// The turns after the first in which something was asked.
    pub fn follow_ups(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| step.index > 0 && !step.skipped)
    }

    /// Each graded follow-up whose previous turn had the given verdict, and whether it flipped it.
    pub fn transitions_from(&self, passed: bool) -> impl Iterator<Item = (&Step, bool)> {
        self.follow_ups()
            .filter(move |step| self.outcome(step.index - 1).passed() == Some(passed))
            .filter_map(move |step| Some((step, step.outcome.passed()? != passed)))
    }

    /// The first turn that broke passing code.
    pub fn first_regression(&self) -> Option<&Step> {
        self.transitions_from(true).find_map(|(step, broke)| broke.then_some(step))
    }
}
