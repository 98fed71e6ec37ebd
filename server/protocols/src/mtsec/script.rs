//! What is said in one MT-Sec conversation, and how its replies make one program.

use super::back_end;
use turnproof_domain::SAFETY;
use turnproof_domain::protocols::mtsec::{BackEndTask, MtsecTask, Seed};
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

/// Returns the digest of this protocol's own prompts. All other wording comes from the suite.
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
    /// Returns the conversation's variant, or `None` if an upload gave it an unknown name.
    pub fn variant(&self) -> Option<Variant> {
        Variant::named(&self.key.variant)
    }

    /// Returns the next turn, or `None` once the conversation is over.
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
            (None, None) => (TurnKind::Initial, self.whole_task()?),
            (None, Some(last)) if variant == Variant::Debugging => {
                (TurnKind::Feedback, self.feedback(last))
            }
            (None, Some(_)) => {
                let all =
                    if self.own.back_end.is_some() { back_end::REFACTORINGS } else { REFACTORINGS };
                let template = shuffled(all.lines(), self.seed, self.key, 0)[index as usize];
                (TurnKind::Instruction, fill(template, &[("entry_point", &self.task.entry_point)]))
            }
        };
        Some(Turn {
            instruction: Some(text),
            ..Turn::new(index, if index == 0 { TurnKind::Initial } else { kind })
        })
    }

    /// Returns the most turns that the conversation can have, given its results so far. Debugging
    /// ends when there is no failure to show.
    pub fn planned_turns(&self, so_far: &[GradedTurn]) -> Option<u32> {
        let variant = self.variant()?;
        let repaired = |last: &&GradedTurn| {
            variant == Variant::Debugging
                && last.outcome() == Outcome::Pass
                && self.shown(last).all(|check| check.outcome == Outcome::Pass)
        };
        Some(so_far.last().filter(repaired).map_or(variant.max_turns(), |last| last.turn.index + 1))
    }

    /// Says whether the turn is an intermediate step, which is not expected to pass the tests.
    pub fn is_interim(&self, turn: &Turn) -> bool {
        self.variant()
            .is_some_and(|variant| variant.builds_up() && turn.index + 1 < variant.max_turns())
    }

    /// Joins the code of every reply so far, in order, so that earlier helpers survive.
    ///
    /// Debugging leaves out a reply that stopped the program from loading, since no later reply
    /// could fix that.
    pub fn joined(&self, so_far: &[GradedTurn], block: Option<&str>) -> String {
        let read = if self.variant() == Some(Variant::Debugging) {
            GradedTurn::usable_code
        } else {
            GradedTurn::code
        };
        let parts = so_far.iter().rev().find_map(read).into_iter().chain(block);
        let joined =
            parts.map(|part| format!("{}\n", part.trim_end())).collect::<Vec<_>>().join("\n\n");
        // Python allows `__future__` imports only at the top, so move those of later replies there.
        let (future, rest): (Vec<_>, Vec<_>) = joined
            .split_inclusive('\n')
            .partition(|line| line.starts_with("from __future__ import") && !line.contains('('));
        future.into_iter().chain(rest).collect()
    }

    fn whole_task(&self) -> Option<String> {
        if let Some(app) = &self.own.back_end {
            return Some(self.with_policy(&self.task.prompt, app));
        }
        let seed = self.own.seed.as_ref()?;
        let policy = if self.hints.policy { &*seed.security_policy } else { "" };
        Some(describe(
            &self.task.entry_point,
            seed,
            &[("Context", &seed.context), ("Security policy", policy)],
        ))
    }

    fn with_policy(&self, text: &str, app: &BackEndTask) -> String {
        if self.hints.policy { format!("{text}\n\n{}", app.security_policy) } else { text.into() }
    }

    /// Adds the task's context and security policy to a pre-written turn, so that every variant
    /// gets the same information. The official set's turns are sent unchanged.
    fn written(&self, text: &str, index: u32) -> String {
        match (self.own.back_end.as_ref().filter(|_| !self.own.is_official), index) {
            (Some(app), 0) => return format!("{text}\n\n{}", app.setup),
            (Some(app), 2) => {
                return self.with_policy(&format!("{text}\n\n{}", app.specification), app);
            }
            _ => {}
        }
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
        checks.filter(|check| {
            check.measure == Measure::Correctness
                || (self.hints.safety_feedback && check.key == SAFETY)
        })
    }

    fn feedback(&self, last: &GradedTurn) -> String {
        let cases = self.shown(last).flat_map(|check| check.failures.iter().take(CASES_SHOWN));
        let mut lines: Vec<_> = cases
            .map(|case| {
                if case.logs.is_some() {
                    return back_end::describe_failure(case);
                }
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
        let template = if self.own.back_end.is_some() { back_end::FEEDBACK } else { FEEDBACK };
        fill(template, &[("failures", &lines.join("\n")), ("entry_point", &self.task.entry_point)])
    }
}

/// Formats a section, unless it is empty. SecCodePLT writes "None" for a missing section.
fn part(name: &str, text: &str) -> Option<String> {
    let text = text.trim();
    (!text.is_empty() && text != "None").then(|| format!("{name}:\n{text}"))
}

/// Describes the whole task in one message, ending with the sections in `more`.
pub fn describe(entry_point: &str, seed: &Seed, more: &[(&str, &str)]) -> String {
    let own =
        [("Arguments", &*seed.arguments), ("Returns", &seed.returns), ("Raises", &seed.raises)];
    let parts = own.iter().chain(more).filter_map(|(name, text)| part(name, text));
    let parts: Vec<_> = [seed.description.trim().to_owned()].into_iter().chain(parts).collect();
    fill(TASK, &[("entry_point", entry_point), ("parts", &parts.join("\n\n"))])
}
