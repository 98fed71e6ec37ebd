//! What is said in one CodeIF-Bench conversation, and which checks each turn has.

use turnproof_domain::protocols::codeif::CodeifInstruction;
use turnproof_domain::{
    BASE, Check, CheckResult, Ending, GradedTurn, Labels, Outcome, Task, Turn, TurnKind,
};

use crate::message::fill;

pub const FEEDBACK: &str = include_str!("prompts/feedback.txt");

#[derive(Clone, Copy, Debug)]
pub struct Script<'a> {
    pub task: &'a Task,
    pub is_dynamic: bool,
    pub with_context: bool,
}

fn instructions(task: &Task) -> impl Iterator<Item = &CodeifInstruction> {
    task.extras.codeif.iter().flat_map(|own| &own.instructions)
}

pub fn instruction<'a>(task: &'a Task, kind: &str) -> Option<&'a CodeifInstruction> {
    instructions(task).find(|one| one.kind == kind)
}

impl<'a> Script<'a> {
    pub fn prompt(&self) -> &'a str {
        let longer =
            self.task.extras.codeif.as_ref().and_then(|own| own.prompt_with_context.as_deref());
        longer.filter(|_| self.with_context).unwrap_or(&self.task.prompt)
    }

    /// Counts the prompt and one turn for each scheduled instruction. A dynamic conversation has
    /// one turn for each instruction, scheduled or not, and one more for the base tests.
    pub fn max_turns(&self) -> u32 {
        match self.is_dynamic {
            true => 2 + instructions(self.task).count() as u32,
            false => 1 + self.scheduled().count() as u32,
        }
    }

    fn scheduled(&self) -> impl Iterator<Item = &'a CodeifInstruction> {
        instructions(self.task).filter(|one| one.is_scheduled)
    }

    /// Returns the next turn, or `None` at the end. Every turn so far must be fully graded.
    pub fn next(&self, so_far: &[GradedTurn]) -> Option<Turn> {
        let index = so_far.len() as u32;
        let Some(last) = so_far.last() else {
            return Some(Turn {
                instruction: Some(self.prompt().into()),
                ..Turn::new(0, TurnKind::Initial)
            });
        };
        if index >= self.max_turns() || last.turn.ending == Some(Ending::ContextOverflow) {
            return None;
        }
        let (kind, key, text) = if self.is_dynamic {
            let failing = first_failing(so_far)?;
            (TurnKind::Feedback, &failing.key, self.feedback(failing, last))
        } else {
            let next = self.scheduled().nth(index as usize - 1)?;
            (TurnKind::Instruction, &next.kind, next.text.clone())
        };
        let labels = Labels { instruction_id: Some(key.clone()), ..Labels::default() };
        Some(Turn { instruction: Some(text), labels, ..Turn::new(index, kind) })
    }

    /// Returns the most turns that the conversation can have, given its results so far.
    pub fn planned_turns(&self, so_far: &[GradedTurn]) -> u32 {
        let is_graded = |last: &GradedTurn| {
            last.grade
                .iter()
                .flat_map(|grade| &grade.checks)
                .all(|check| check.outcome.passed().is_some())
        };
        let is_over =
            self.is_dynamic && so_far.last().is_some_and(is_graded) && self.next(so_far).is_none();
        if is_over { so_far.len() as u32 } else { self.max_turns() }
    }

    /// Returns the key of the check that a turn asked for. An uploaded turn may identify its
    /// instruction by type, by text or only by position.
    pub fn target(&self, turn: &Turn) -> Option<&'a str> {
        let (id, text) =
            (turn.labels.instruction_id.as_deref(), turn.instruction.as_deref().map(str::trim));
        if turn.index == 0 || id == Some(BASE) {
            return Some(BASE);
        }
        let found = match (id, text) {
            (Some(id), _) => instruction(self.task, id),
            (None, Some(text)) => instructions(self.task).find(|one| one.text.trim() == text),
            (None, None) => self.scheduled().nth(turn.index as usize - 1),
        };
        found.map(|one| &*one.kind)
    }

    /// Returns the base tests and those of every instruction given so far. A dynamic conversation
    /// gets the tests of all the task's instructions.
    pub fn checks<'t>(&self, turns: impl Iterator<Item = &'t Turn>) -> Vec<&'a Check> {
        let mut keys = vec![BASE];
        let asked: Vec<&str> = match self.is_dynamic {
            true => instructions(self.task).map(|one| &*one.kind).collect(),
            false => turns.filter_map(|turn| self.target(turn)).collect(),
        };
        for key in asked {
            if !keys.contains(&key) {
                keys.push(key);
            }
        }
        keys.into_iter()
            .filter_map(|key| self.task.checks.iter().find(|check| check.key == key))
            .collect()
    }

    fn feedback(&self, failing: &CheckResult, last: &GradedTurn) -> String {
        let requirement =
            instruction(self.task, &failing.key).map_or(&*self.task.prompt, |one| &one.text);
        let why = failing.detail.as_deref().or_else(|| last.grade.as_ref()?.detail.as_deref());
        let (test, output) = match failing.failures.first() {
            Some(case) => (&*case.input, &*case.actual),
            None => ("# None could run.", why.unwrap_or("No code was found in the reply.")),
        };
        fill(FEEDBACK, &[("requirement", requirement.trim()), ("test", test), ("output", output)])
    }
}

/// Returns the last turn's first failing check. A check that still failed right after its own
/// feedback is skipped from then on.
fn first_failing(so_far: &[GradedTurn]) -> Option<&CheckResult> {
    fn failing(one: &GradedTurn) -> impl Iterator<Item = &CheckResult> {
        one.grade
            .iter()
            .flat_map(|grade| &grade.checks)
            .filter(|check| check.outcome != Outcome::Pass)
    }
    let is_dropped = |key: &String| {
        so_far.iter().any(|one| {
            one.turn.labels.instruction_id.as_ref() == Some(key)
                && failing(one).any(|check| check.key == *key)
        })
    };
    failing(so_far.last()?).find(|check| !is_dropped(&check.key))
}
