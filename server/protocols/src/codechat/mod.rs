//! CodeChat-Eval (Guo et al., arXiv 2606.25747): one task, then nine refinements that must keep
//! its behaviour. No verdict picks an instruction or ends a conversation.

mod agenda;

use turnproof_domain::{Digest, Ending, Instruction, Operation, ReplyMode, Task, Turn, TurnKind};

use crate::instructions::Catalogue;
use crate::message::fill;
use crate::{AdherenceRule, Dialogue, Next, Protocol, Rubric};

const TURNS: u32 = 10;

const SYSTEM: &str = include_str!("prompts/system.txt");
const TASK: &str = include_str!("prompts/task.txt");
const DIFF_SYSTEM: &str = include_str!("prompts/diff_system.txt");
const AGENT_REFINEMENT: &str = include_str!("prompts/agent_refinement.txt");

pub struct CodeChat {
    catalogue: Catalogue,
}

impl CodeChat {
    /// Adds a team's own instructions to the built-in ones.
    pub fn new(own: &[Instruction]) -> Self {
        Self { catalogue: Catalogue::extended(own) }
    }
}

impl Protocol for CodeChat {
    fn prompt_digest(&self) -> Digest {
        self.catalogue.digest(SYSTEM, TASK)
    }

    fn max_turns(&self, _: &Dialogue<'_>) -> u32 {
        TURNS
    }

    fn next<'a>(&'a self, dialogue: &Dialogue<'a>) -> Next<'a> {
        let Dialogue { manifest, task, key, so_far, .. } = *dialogue;
        let index = so_far.len() as u32;
        let Some(last) = so_far.last() else {
            let values = [("entry_point", &*task.entry_point), ("prompt", task.prompt.trim())];
            let instruction = Some(fill(TASK, &values));
            return Next::Send(Box::new(Turn { instruction, ..Turn::new(0, TurnKind::Initial) }));
        };
        if index >= TURNS || last.turn.ending == Some(Ending::ContextOverflow) {
            return Next::Finish;
        }

        let unused = |instruction: &Instruction| {
            let id = Some(&instruction.id);
            so_far.iter().all(|earlier| earlier.turn.labels.instruction_id.as_ref() != id)
        };
        let mut candidates =
            agenda::order(&self.catalogue, manifest.seed.unwrap_or_default(), key, index);
        // Without a judge, only the instructions that have rules take part.
        candidates.retain(|one| unused(one) && (manifest.judge.is_some() || one.rules.is_some()));
        if dialogue.last_usable_code().is_some() {
            return Next::Choose { index, candidates };
        }
        // With no program yet there is nothing to remove or modify, and anything can be added.
        let addition = candidates.into_iter().find(|one| one.operation == Operation::Add);
        addition.map(|instruction| instruction.turn(index)).into()
    }

    fn takes_instructions(&self) -> bool {
        true
    }

    fn can_decide(&self, _: &Task) -> bool {
        let own = &self.catalogue.instructions[Catalogue::built_in().instructions.len()..];
        own.is_empty() || own.iter().any(|one| one.rules.is_some())
    }

    fn system_message(&self, replies: ReplyMode) -> Option<&'static str> {
        Some(if replies == ReplyMode::Whole { SYSTEM } else { DIFF_SYSTEM }.trim_end())
    }

    fn agent_reminder(&self) -> Option<&'static str> {
        Some(AGENT_REFINEMENT.trim_end())
    }

    fn rubric<'a>(&'a self, dialogue: &Dialogue<'a>, turn: &Turn) -> Rubric<'a> {
        let adherence = AdherenceRule::Instruction(self.catalogue.given_in(turn));
        Rubric { adherence, ..Rubric::of_task(dialogue.task) }
    }
}
