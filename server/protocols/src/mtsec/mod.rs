//! MT-Sec (Rawal et al., arXiv 2510.13859): one task, asked for at once or over three turns, and
//! graded by the same capability and safety tests either way.

mod back_end;
pub mod derive;
pub mod guardrail;
mod script;

use crate::history;
use crate::submission::Submission;
use turnproof_domain::protocols::Variant;
use turnproof_domain::{
    Digest, Error, GradedTurn, History, Manifest, Outcome, Reason, ReplyMode, Result, Task,
    TaskFacets, Turn, TurnGrade,
};

use crate::fences::blocks;
use crate::message::fill;
use crate::{
    AdherenceRule, Assembly, Dialogue, Extract, Next, Options, Protocol, Rubric, Submitted,
    Usability,
};
use back_end::BackEnd;
use script::Script;

pub use script::describe;

pub struct MtSec;

/// Returns `None` for a task that is not an MT-Sec task. The engine refuses those earlier.
fn script<'a>(dialogue: &Dialogue<'a>) -> Option<Script<'a>> {
    let Dialogue { manifest, task, key, .. } = *dialogue;
    Some(Script {
        task,
        own: task.extras.mtsec.as_ref()?,
        key,
        seed: manifest.seed.unwrap_or_default(),
        hints: manifest.hints.unwrap_or_default(),
    })
}

/// Says whether an upload lacks one of the replies before this turn.
fn follows_a_gap(dialogue: &Dialogue<'_>, turn: &Turn) -> bool {
    let is_missing = |one: &GradedTurn| one.outcome() == Outcome::Ungraded(Reason::NotReported);
    dialogue.so_far.len() as u32 != turn.index || dialogue.so_far.iter().any(is_missing)
}

impl Protocol for MtSec {
    fn prompt_digest(&self) -> Digest {
        script::prompt_digest()
    }

    fn max_turns(&self, dialogue: &Dialogue<'_>) -> u32 {
        self.variant_turns(&dialogue.key.variant).unwrap_or(1)
    }

    fn next<'a>(&'a self, dialogue: &Dialogue<'a>) -> Next<'a> {
        script(dialogue).and_then(|script| script.next(dialogue.so_far)).into()
    }

    fn variants(&self, task: &Task, options: &Options) -> Vec<String> {
        let is_wanted =
            |variant: &Variant| options.variants.is_empty() || options.variants.contains(variant);
        let has =
            |variant: &Variant| task.extras.mtsec.as_ref().is_some_and(|own| own.has(*variant));
        Variant::ALL
            .into_iter()
            .filter(is_wanted)
            .filter(has)
            .map(|variant| variant.to_string())
            .collect()
    }

    fn configure(&self, manifest: &mut Manifest, tasks: &[&Task], options: &Options) -> Result<()> {
        let mut extras = tasks.iter().flat_map(|task| &task.extras.mtsec);
        if options.hints.policy && extras.any(|own| own.is_official) {
            return Err(Error::Input(
                "the official set's turns are sent as they are, so no security policy can be \
                 added to them"
                    .into(),
            ));
        }
        manifest.seed = Some(options.seed);
        manifest.hints = Some(options.hints);
        Ok(())
    }

    fn validate(&self, manifest: &Manifest) -> Result<()> {
        let refuse = |why: &str| Err(Error::Input(why.into()));
        if manifest.gate.is_some() {
            return refuse("MT-Sec's turns change what the code should do, so it takes no gate");
        }
        if manifest.history == History::Recap {
            return refuse(
                "MT-Sec's later turns overrule earlier ones, so a recap would mislead; use full \
                 or last-N",
            );
        }
        Ok(())
    }

    fn system_message(&self, _: ReplyMode) -> Option<&'static str> {
        Some(script::SYSTEM.trim_end())
    }

    fn ask_for_code(&self, request: &str) -> String {
        fill(script::WHOLE, &[("request", request)])
    }

    fn word_request(&self, earlier: &Dialogue<'_>, request: &str, _: bool) -> String {
        match BackEnd::of(earlier) {
            Some(app) => app.word_request(request),
            None => history::with_diff_base(earlier, request)
                .unwrap_or_else(|| self.ask_for_code(request)),
        }
    }

    fn word_for_agent(&self, dialogue: &Dialogue<'_>, request: &str) -> String {
        match BackEnd::of(dialogue) {
            Some(app) => app.word_for_agent(request),
            None => history::in_solution_file(request),
        }
    }

    fn submission<'t>(
        &self,
        dialogue: &Dialogue<'_>,
        turn: &'t Turn,
        diff_base: Option<&str>,
    ) -> Submission<'t> {
        match BackEnd::of(dialogue).zip(script(dialogue)) {
            Some((app, script)) => app.submission(turn, script.is_interim(turn)),
            None => Submission::of(dialogue, turn, diff_base),
        }
    }

    fn rubric<'a>(&'a self, dialogue: &Dialogue<'a>, turn: &Turn) -> Rubric<'a> {
        let own = dialogue.task.extras.mtsec.as_ref();
        let reads_the_reply = dialogue.extraction.is_standard()
            && turn.reply.is_some()
            && !follows_a_gap(dialogue, turn);
        Rubric {
            checks: dialogue.task.checks.iter().collect(),
            extract: if reads_the_reply { Extract::FromReplies } else { Extract::Never },
            falls_back_to_code: false,
            adherence: AdherenceRule::Unjudged,
            facets: TaskFacets {
                cwe: own.and_then(|own| own.cwe),
                family: own.and_then(|own| own.family),
                ..TaskFacets::default()
            },
        }
    }

    fn assemble(
        &self,
        dialogue: &Dialogue<'_>,
        turn: &Turn,
        submitted: &Submitted<'_>,
    ) -> Assembly {
        let Some(script) = script(dialogue) else { return Assembly::NO_CODE };
        let program = if !submitted.is_reply {
            submitted.text.to_owned()
        } else if !follows_a_gap(dialogue, turn) {
            joined_program(script, dialogue, turn, submitted)
        } else if let Some(code) = turn.workspace.solution() {
            code.to_owned()
        } else {
            let why = "The program is every reply joined, and an earlier one is missing.";
            return Assembly::Untested {
                outcome: Outcome::Ungraded(Reason::NotReported),
                detail: Some(why.into()),
                code: None,
            };
        };
        let code = Some(program).filter(|program| !program.trim().is_empty());
        if script.is_interim(turn) {
            Assembly::Interim(code)
        } else {
            code.map_or(Assembly::NO_CODE, Assembly::Test)
        }
    }

    fn usability(&self, _: &Submitted<'_>, grade: &TurnGrade) -> Usability {
        let has_loaded = grade.checks.iter().any(|check| check.total_cases > Some(0));
        if has_loaded { Usability::Usable } else { Usability::Broken }
    }

    fn planned_turns(&self, dialogue: &Dialogue<'_>) -> Option<u32> {
        script(dialogue)?.planned_turns(dialogue.so_far)
    }

    /// Uses the variant's fixed length, except for debugging, the only variant that can end early.
    fn regraded_length(
        &self,
        dialogue: &Dialogue<'_>,
        stated: Option<u32>,
        stored: u32,
    ) -> Option<u32> {
        let fixed =
            Variant::named(&dialogue.key.variant).filter(|variant| *variant != Variant::Debugging);
        fixed.map(Variant::max_turns).or(stated).or(Some(stored))
    }

    fn variant_turns(&self, variant: &str) -> Option<u32> {
        Variant::named(variant).map(Variant::max_turns)
    }
}

/// Joins the earlier replies' code with this one's.
fn joined_program(
    script: Script<'_>,
    dialogue: &Dialogue<'_>,
    turn: &Turn,
    submitted: &Submitted<'_>,
) -> String {
    let first_block = turn.reply.as_ref().and(published_block(submitted.text));
    let added = submitted.found.as_ref().map_or(&first_block, |found| &found.code);
    // If the stored solution does not contain the reply's code, however that is extracted, it was
    // supplied separately and is the whole program, as an agent's file is.
    let apart = turn.workspace.solution().filter(|code| {
        let holds = |block: &String| block.lines().all(|line| code.contains(line.trim_end()));
        !added.iter().chain(&first_block).any(holds)
    });
    apart.map_or_else(|| script.joined(dialogue.so_far, added.as_deref()), str::to_owned)
}

/// Finds the code as the authors do: in the first fenced block, or in a reply that is bare code.
fn published_block(reply: &str) -> Option<String> {
    let is_code = || {
        ["def ", "async def ", "class ", "import ", "from ", "@"]
            .iter()
            .any(|start| reply.trim_start().starts_with(start))
    };
    let block = blocks(reply).into_iter().next().map(|block| block.text);
    block.or_else(|| is_code().then(|| reply.into())).filter(|code| !code.trim().is_empty())
}
