//! Where each of a CodeIF-Bench conversation's instructions stands, turn by turn. The base task
//! counts as the first instruction.

use std::sync::Arc;

use super::CodeIfScoring;
use crate::{BASE, Failure, Outcome, Step, Trace};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Entry {
    /// Whether this turn asked for the instruction.
    pub is_target: bool,
    /// Whether this turn or an earlier one asked for the instruction.
    pub is_given: bool,
    pub passes: bool,
    pub passed_before: bool,
    /// Whether the instruction counts as failed for good. In a dynamic conversation, that happens
    /// when it still fails after feedback.
    pub is_dropped: bool,
}

impl Entry {
    pub fn is_forgotten(&self) -> bool {
        self.passed_before && !self.passes
    }
}

/// The state of each instruction at each turn of a conversation. The ledger stops at the first turn
/// that lacks a verdict, because what was forgotten after that cannot be known.
#[derive(Clone, Debug)]
pub struct Ledger {
    /// The instructions' check keys, in the order in which they are first tested.
    pub keys: Vec<Arc<str>>,
    /// The entries, indexed by turn and then by key. A turn has none for keys first tested later.
    pub turns: Vec<Vec<Entry>>,
    /// Whether the ledger reaches the conversation's last turn.
    pub is_whole: bool,
}

impl Ledger {
    pub fn of(trace: &Trace, mode: CodeIfScoring, k: u32) -> Self {
        let mut ledger = Self { keys: vec![BASE.into()], turns: Vec::new(), is_whole: false };
        for turn in 0..trace.length(k) {
            let entries = match trace.step(turn) {
                Some(step) => ledger.entries(step, mode),
                // These turns could not be asked, and fail with the one that overflowed.
                None if trace.outcome(turn) == Outcome::Fail(Failure::ContextOverflow) => {
                    ledger.turns.last().map(|last| {
                        last.iter().map(|entry| Entry { is_target: false, ..*entry }).collect()
                    })
                }
                None => None,
            };
            let Some(entries) = entries else { return ledger };
            ledger.turns.push(entries);
        }
        Self { is_whole: true, ..ledger }
    }

    fn entries(&mut self, step: &Step, mode: CodeIfScoring) -> Option<Vec<Entry>> {
        if step.checks.is_empty() || step.checks.iter().any(|(_, passed)| passed.is_none()) {
            return None;
        }
        let known = self.keys.len();
        let new: Vec<_> = step
            .checks
            .iter()
            .map(|(key, _)| key.clone())
            .filter(|key| !self.keys.contains(key))
            .collect();
        self.keys.extend(new);
        let named =
            self.keys.iter().position(|key| Some(&**key) == step.labels.instruction_id.as_deref());
        let target = if step.index == 0 { 0 } else { named.unwrap_or(known) };
        // What the turn asked for has no test here, so it has no verdict.
        if target == self.keys.len() {
            return None;
        }
        let entry = |(position, key): (usize, &Arc<str>)| {
            let before = self.turns.last().and_then(|last| last.get(position));
            let (is_target, passes) =
                (position == target, step.checks.contains(&(key.clone(), Some(true))));
            let is_dropped = before.is_some_and(|before| before.is_dropped)
                || (mode == CodeIfScoring::Dynamic && is_target && step.index > 0 && !passes);
            Entry {
                is_target,
                is_given: is_target || before.is_some_and(|before| before.is_given),
                passes: passes && !is_dropped,
                passed_before: before.is_some_and(|before| before.passes || before.passed_before),
                is_dropped,
            }
        };
        Some(self.keys.iter().enumerate().map(entry).collect())
    }

    /// How many pass at the end, and out of how many.
    pub fn met(&self) -> Option<(u32, u32)> {
        let last = self.turns.last().filter(|_| self.is_whole)?;
        Some((last.iter().filter(|entry| entry.passes).count() as u32, last.len() as u32))
    }
}
