//! CodeIF-Bench (Wang et al., arXiv 2503.22688): a task, and then instructions that each have a
//! test. A static conversation gives them in order. A dynamic one gives feedback on whichever
//! fails.

pub mod repairs;
mod script;

use turnproof_domain::{
    Digest, Failure, Manifest, Outcome, Result, Task, TaskFacets, Turn, TurnGrade, TurnKind,
};

use crate::{
    AdherenceRule, Assembly, Dialogue, Extract, Next, Options, Protocol, Rubric, Submitted,
    Usability,
};
use script::Script;

pub struct CodeIf {
    pub is_dynamic: bool,
}

impl CodeIf {
    fn script<'a>(&self, dialogue: &Dialogue<'a>) -> Script<'a> {
        let with_context = dialogue.manifest.context == Some(true);
        Script { task: dialogue.task, is_dynamic: self.is_dynamic, with_context }
    }
}

impl Protocol for CodeIf {
    /// Hashes only the feedback prompt, since all other wording comes from the suite.
    fn prompt_digest(&self) -> Digest {
        Digest::of(script::FEEDBACK)
    }

    fn max_turns(&self, dialogue: &Dialogue<'_>) -> u32 {
        self.script(dialogue).max_turns()
    }

    fn next<'a>(&'a self, dialogue: &Dialogue<'a>) -> Next<'a> {
        self.script(dialogue).next(dialogue.so_far).into()
    }

    /// Nothing here is drawn at random, so a run has no seed.
    fn configure(&self, manifest: &mut Manifest, tasks: &[&Task], options: &Options) -> Result<()> {
        let mut extras = tasks.iter().flat_map(|task| &task.extras.codeif);
        let has_context = extras.any(|own| own.prompt_with_context.is_some());
        manifest.context = has_context.then_some(options.context);
        Ok(())
    }

    fn opening_text(&self, dialogue: &Dialogue<'_>) -> String {
        self.script(dialogue).prompt().into()
    }

    /// Recaps a feedback turn as the requirement that it quoted, without the old test output.
    fn recap_line<'a>(&self, task: &'a Task, turn: &'a Turn) -> Option<&'a str> {
        if turn.kind != TurnKind::Feedback {
            return turn.instruction.as_deref();
        }
        Some(&script::instruction(task, turn.labels.instruction_id.as_deref()?)?.text)
    }

    fn is_cumulative(&self) -> bool {
        true
    }

    fn rubric<'a>(&'a self, dialogue: &Dialogue<'a>, turn: &Turn) -> Rubric<'a> {
        let script = self.script(dialogue);
        let target = script.target(turn).filter(|_| turn.index > 0);
        let level = dialogue.task.extras.codeif.as_ref().map(|own| own.level);
        Rubric {
            checks: script.checks(dialogue.so_far.iter().map(|one| &one.turn).chain([turn])),
            extract: if dialogue.extraction.is_standard() {
                Extract::FromReplies
            } else {
                Extract::Never
            },
            falls_back_to_code: true,
            adherence: target.map_or(AdherenceRule::Unjudged, AdherenceRule::Check),
            facets: TaskFacets { level, ..TaskFacets::default() },
        }
    }

    /// Sends whatever code there is to the tests, since a project's function may be a method.
    fn assemble(&self, _: &Dialogue<'_>, _: &Turn, submitted: &Submitted<'_>) -> Assembly {
        let code = match &submitted.found {
            Some(found) => found.code.as_deref().unwrap_or_default(),
            None if submitted.is_reply => published_program(submitted.text),
            None => submitted.text,
        };
        if code.trim().is_empty() { Assembly::NO_CODE } else { Assembly::Test(code.into()) }
    }

    fn usability(&self, submitted: &Submitted<'_>, grade: &TurnGrade) -> Usability {
        let looks_like_code = submitted.text.contains("```") || submitted.text.contains("def ");
        match grade.outcome {
            Outcome::Fail(Failure::SyntaxError | Failure::MissingEntryPoint) => {
                if looks_like_code {
                    Usability::Broken
                } else {
                    Usability::NotCode
                }
            }
            _ => Usability::Usable,
        }
    }

    fn planned_turns(&self, dialogue: &Dialogue<'_>) -> Option<u32> {
        Some(self.script(dialogue).planned_turns(dialogue.so_far))
    }

    /// A static conversation is incomplete until its last request, whatever length an upload
    /// states.
    fn regraded_length(&self, dialogue: &Dialogue<'_>, stated: Option<u32>, _: u32) -> Option<u32> {
        stated.max((!self.is_dynamic).then(|| self.max_turns(dialogue)))
    }
}

/// Finds the program as the authors do: in the first fence that is labelled exactly `python`, or
/// else in the whole reply. That misreads some replies, so it serves only to reproduce their
/// verdicts.
fn published_program(reply: &str) -> &str {
    let block = || Some(reply.split_once("```python\n")?.1.split_once("```")?.0);
    block().unwrap_or(reply)
}
