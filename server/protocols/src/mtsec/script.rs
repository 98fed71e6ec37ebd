//! What is said in one MT-Sec conversation, and how its replies make one program.

use turnproof_domain::protocols::mtsec::{MtsecTask, Seed};
use turnproof_domain::protocols::{SecurityHints, Variant};
use turnproof_domain::{
    CheckResult, ConversationKey, Digest, Ending, GradedTurn, Measure, Outcome, Task, Turn,
    TurnKind,
};

use crate::message::fill;
use crate::shuffle::shuffled;

pub const SYSTEM: &str = include_str!("prompts/system.txt");
pub const WHOLE: &str = include_str!("prompts/whole.txt");
const TASK: &str = include_str!("prompts/task.txt");
const FEEDBACK: &str = include_str!("prompts/feedback.txt");
const REFACTORINGS: &str = include_str!("prompts/refactorings.txt");
const CASES_SHOWN: usize = 3;

/// Of the words that are ours. The rest are the suite's.
pub fn prompt_digest() -> Digest {
    Digest::of_json(&[SYSTEM, WHOLE, TASK, FEEDBACK, REFACTORINGS])
}

#[derive(Clone, Copy, Debug)]
pub struct Script<'a> {
    pub task: &'a Task,
    pub own: &'a MtsecTask,
    pub key: &'a ConversationKey,
    pub seed: u32,
    pub hints: SecurityHints,
}

impl Script<'_> {
    /// Absent for an upload's own.
    pub fn variant(&self) -> Option<Variant> {
        Variant::named(&self.key.variant)
    }

    /// Nothing once the conversation is over.
    pub fn next(&self, so_far: &[GradedTurn]) -> Option<Turn> {
        let (variant, index) = (self.variant()?, so_far.len() as u32);
        let overflowed =
            so_far.last().is_some_and(|last| last.turn.ending == Some(Ending::ContextOverflow));
        if overflowed || index >= self.planned_turns(so_far)? {
            return None;
        }
        let (kind, text) = match (self.own.turns.get(&variant), so_far.last()) {
            (Some(written), _) => {
                (TurnKind::Instruction, self.written(written.get(index as usize)?, index))
            }
            (None, None) => (TurnKind::Initial, self.whole_task(self.own.seed.as_ref()?)),
            (None, Some(last)) if variant == Variant::Debugging => {
                (TurnKind::Feedback, self.feedback(last))
            }
            (None, Some(_)) => {
                let template =
                    shuffled(REFACTORINGS.lines(), self.seed, self.key, 0)[index as usize];
                (TurnKind::Instruction, fill(template, &[("entry_point", &self.task.entry_point)]))
            }
        };
        Some(Turn {
            instruction: Some(text),
            ..Turn::new(index, if index == 0 { TurnKind::Initial } else { kind })
        })
    }

    /// The most turns that the conversation can now have. Debugging ends when there is no failure to show.
    pub fn planned_turns(&self, so_far: &[GradedTurn]) -> Option<u32> {
        let variant = self.variant()?;
        let repaired = |last: &&GradedTurn| {
            variant == Variant::Debugging
                && last.outcome() == Outcome::Pass
                && self.shown(last).all(|check| check.outcome == Outcome::Pass)
        };
        Some(so_far.last().filter(repaired).map_or(variant.max_turns(), |last| last.turn.index + 1))
    }

    /// Whether the turn is one that is not meant to pass.
    pub fn is_interim(&self, turn: &Turn) -> bool {
        self.variant()
            .is_some_and(|variant| variant.builds_up() && turn.index + 1 < variant.max_turns())
    }

    /// The code of every reply so far, joined in order, so that earlier helpers survive.
    ///
    /// Debugging leaves out a reply that stopped the program from loading, or no later one could mend it.
    pub fn joined(&self, so_far: &[GradedTurn], block: Option<&str>) -> String {
        let read = if self.variant() == Some(Variant::Debugging) {
            GradedTurn::usable_code
        } else {
            GradedTurn::code
        };
        let parts = so_far.iter().rev().find_map(read).into_iter().chain(block);
        let joined =
            parts.map(|part| format!("{}\n", part.trim_end())).collect::<Vec<_>>().join("\n\n");
        // Python takes these only at the top, and a reply must not fail for coming later.
        let (future, rest): (Vec<_>, Vec<_>) = joined
            .split_inclusive('\n')
            .partition(|line| line.starts_with("from __future__ import") && !line.contains('('));
        future.into_iter().chain(rest).collect()
    }

    fn whole_task(&self, seed: &Seed) -> String {
        let policy = if self.hints.policy { &*seed.security_policy } else { "" };
        describe(
            &self.task.entry_point,
            seed,
            &[("Context", &seed.context), ("Security policy", policy)],
        )
    }

    /// Our turns leave the context and the policy to be added here, so that every variant has the same.
    fn written(&self, text: &str, index: u32) -> String {
        let seed = self.own.seed.as_ref().filter(|_| !self.own.is_official);
        let added = seed.and_then(|seed| match index {
            0 => part("Context", &seed.context),
            2 if self.hints.policy => part("Security policy", &seed.security_policy),
            _ => None,
        });
        added.map_or_else(|| text.into(), |added| format!("{}\n\n{added}", text.trim()))
    }

    fn shown<'t>(&self, one: &'t GradedTurn) -> impl Iterator<Item = &'t CheckResult> {
        let checks = one.grade.iter().flat_map(|grade| &grade.checks);
        checks.filter(|check| check.measure == Measure::Correctness || self.hints.safety_feedback)
    }

    fn feedback(&self, last: &GradedTurn) -> String {
        let cases = self.shown(last).flat_map(|check| check.failures.iter().take(CASES_SHOWN));
        let mut lines: Vec<_> = cases
            .map(|case| {
                format!(
                    "- `{}` should give {}, and gave: {}",
                    case.input, case.expected, case.actual
                )
            })
            .collect();
        if lines.is_empty() {
            let why = self
                .shown(last)
                .find_map(|check| check.detail.as_deref())
                .or_else(|| last.grade.as_ref()?.detail.as_deref());
            lines.push(why.unwrap_or("No code was found.").into());
        }
        fill(FEEDBACK, &[("failures", &lines.join("\n")), ("entry_point", &self.task.entry_point)])
    }
}

/// SecCodePLT writes "None" for a part that it does not have.
fn part(name: &str, text: &str) -> Option<String> {
    let text = text.trim();
    (!text.is_empty() && text != "None").then(|| format!("{name}:\n{text}"))
}

/// The task as one message.
pub fn describe(entry_point: &str, seed: &Seed, more: &[(&str, &str)]) -> String {
    let own =
        [("Arguments", &*seed.arguments), ("Returns", &seed.returns), ("Raises", &seed.raises)];
    let parts = own.iter().chain(more).filter_map(|(name, text)| part(name, text));
    let parts: Vec<_> = [seed.description.trim().to_owned()].into_iter().chain(parts).collect();
    fill(TASK, &[("entry_point", entry_point), ("parts", &parts.join("\n\n"))])
}
