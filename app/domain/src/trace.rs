//! A conversation without its text: all that the metrics and the grids need.

use std::sync::Arc;

use crate::{
    Adherence, Conduct, Conversation, ConversationKey, Failure, GradedTurn, Labels, LostCall,
    Outcome, Reason, TaskFacets, TurnKind, Usage,
};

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
    /// The calls that `usage` is the sum of, unless there was exactly one.
    pub calls: Vec<Usage>,
    /// What an agent did about the tests, and whether those that it could run then passed.
    pub conduct: Option<Conduct>,
    pub visible_tests_passed: Option<bool>,
    pub latency_ms: Option<u64>,
    /// Whether an upload said that this turn passed.
    pub claimed: Option<bool>,
    pub facets: TaskFacets,
    /// Each check's key and verdict. The store reads them only for a protocol that needs them.
    pub checks: Vec<(Arc<str>, Option<bool>)>,
    /// The earlier attempts that the gate sent back.
    pub rejected: Vec<Step>,
    pub rolled_back: bool,
}

impl Step {
    pub fn bare(index: u32, outcome: Outcome) -> Self {
        Self {
            index,
            skipped: false,
            outcome,
            adherence: Adherence::default(),
            labels: Labels::default(),
            instruction: None,
            usage: Usage::default(),
            calls: Vec::new(),
            conduct: None,
            visible_tests_passed: None,
            latency_ms: None,
            claimed: None,
            facets: TaskFacets::default(),
            checks: Vec::new(),
            rejected: Vec::new(),
            rolled_back: false,
        }
    }

    pub fn is_failure_of_form(&self) -> bool {
        matches!(self.outcome, Outcome::Fail(failure) if failure.is_of_form())
    }

    /// Lists the attempts at this turn in which the model was asked. A rollback is not one.
    pub fn attempts(&self) -> impl Iterator<Item = &Self> {
        self.rejected.iter().chain((!self.rolled_back).then_some(self))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Trace {
    pub key: ConversationKey,
    /// The conversation's steps, in order of index. An upload may leave gaps.
    pub steps: Vec<Step>,
    pub lost_calls: Vec<LostCall>,
}

impl Trace {
    pub fn new(key: ConversationKey, steps: Vec<Step>) -> Self {
        Self { key, steps, lost_calls: Vec::new() }
    }

    /// Builds a trace from a conversation's verdicts, without its instructions or token counts.
    pub fn of(conversation: &Conversation) -> Self {
        let step = |one: &GradedTurn| Step {
            skipped: one.turn.kind == TurnKind::Skipped,
            facets: one.grade.as_ref().map(|grade| grade.facets).unwrap_or_default(),
            checks: one
                .grade
                .iter()
                .flat_map(|grade| &grade.checks)
                .map(|check| (check.key.as_str().into(), check.outcome.passed()))
                .collect(),
            rolled_back: one.turn.gate == Some(crate::GateMove::Rollback),
            ..Step::bare(one.turn.index, one.outcome())
        };
        Self::new(conversation.key.clone(), conversation.turns.iter().map(step).collect())
    }

    pub fn step(&self, turn: u32) -> Option<&Step> {
        let position = self.steps.binary_search_by_key(&turn, |step| step.index).ok()?;
        Some(&self.steps[position])
    }

    /// Returns how many turns the conversation has or will have, at most `k`.
    pub fn length(&self, k: u32) -> u32 {
        let planned = self
            .steps
            .iter()
            .rev()
            .find_map(|step| Some(step.facets.planned_turns?.max(step.index + 1)));
        planned.unwrap_or(k).min(k)
    }

    /// The outcome at a turn, stored or not.
    ///
    /// The turns after a context overflow cannot be asked, and fail with it. Leaving them out
    /// would flatter verbose models.
    pub fn outcome(&self, turn: u32) -> Outcome {
        const OVERFLOW: Outcome = Outcome::Fail(Failure::ContextOverflow);
        match (self.step(turn), self.steps.last()) {
            (Some(step), _) => step.outcome,
            _ if turn >= self.length(u32::MAX) => Outcome::Ungraded(Reason::Over),
            (None, Some(last)) if last.outcome == OVERFLOW && last.index < turn => OVERFLOW,
            (None, _) => Outcome::Ungraded(Reason::Pending),
        }
    }

    /// Shortens the trace, as if the conversation had stopped after `k` turns.
    pub fn cut_to(mut self, k: u32) -> Self {
        self.steps.retain(|step| step.index < k);
        self.lost_calls.retain(|call| call.turn < k);
        self
    }

    /// Returns a trace of the verdicts only, with each missing one taken as a pass or as a failure.
    pub fn filled(&self, k: u32, passes: bool) -> Self {
        let assumed = if passes { Outcome::Pass } else { Outcome::Fail(Failure::Unspecified) };
        let step = |index| {
            let known = self.outcome(index);
            Step {
                adherence: self.step(index).map(|step| step.adherence).unwrap_or_default(),
                ..Step::bare(index, if known.is_missing() { assumed } else { known })
            }
        };
        Self::new(self.key.clone(), (0..k).map(step).collect())
    }

    /// The conversation as it would be if every failure of form had passed and done as asked.
    pub fn forgiving_form(&self) -> Self {
        let mut forgiven = self.clone();
        for step in forgiven.steps.iter_mut().filter(|step| step.is_failure_of_form()) {
            step.outcome = Outcome::Pass;
            step.adherence.followed = step.adherence.followed.map(|_| true);
            for (_, passed) in &mut step.checks {
                *passed = Some(true);
            }
        }
        forgiven
    }

    /// How many turns passed in a row from turn 0, at most `k`.
    pub fn streak(&self, k: u32) -> u32 {
        (0..k).find(|turn| self.outcome(*turn) != Outcome::Pass).unwrap_or(k)
    }

    /// Whether the turn is a follow-up that was judged not to have done as asked.
    pub fn ignored(&self, turn: u32) -> bool {
        turn > 0
            && self
                .step(turn)
                .is_some_and(|step| !step.skipped && step.adherence.followed == Some(false))
    }

    /// The turns of the streak, less the follow-ups among them that were ignored.
    pub fn delivered(&self, k: u32) -> u32 {
        (0..self.streak(k)).filter(|turn| !self.ignored(*turn)).count() as u32
    }

    /// Whether the streak ended at a missing verdict, so that its true length is unknown. One that
    /// lasts to the conversation's planned end is finished.
    pub fn censored(&self, k: u32) -> bool {
        let streak = self.streak(k);
        streak < k && self.outcome(streak).is_missing()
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

    pub fn broke_at(&self, turn: u32) -> bool {
        self.transitions_from(true).any(|(step, broke)| broke && step.index == turn)
    }

    /// Picks the breakage that shows the most: one with a wrong answer rather than no code, at a turn
    /// that did as asked, and after the longest run of passes. Returns its conversation and its turn.
    pub fn telling_breakage(traces: &[Self]) -> Option<(&Self, u32)> {
        let all = traces.iter().rev().filter_map(|trace| Some((trace, trace.first_regression()?)));
        let with_code = all.filter(|(_, step)| matches!(step.outcome, Outcome::Fail(cause) if !cause.is_of_form() && !cause.is_of_the_call()));
        let best = with_code.max_by_key(|(trace, step)| {
            (
                step.outcome == Outcome::Fail(Failure::WrongAnswer),
                step.adherence.followed == Some(true),
                trace.streak(step.index),
            )
        });
        best.map(|(trace, step)| (trace, step.index))
    }

    /// The first turn that broke passing code.
    pub fn first_regression(&self) -> Option<&Step> {
        self.transitions_from(true).find_map(|(step, broke)| broke.then_some(step))
    }
}
