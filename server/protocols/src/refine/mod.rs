//! A review of one function in a team's own repository. Turn 0 is the code as it stands, and nine
//! requests follow that must keep its behaviour.

mod context;
mod reply;

use std::sync::LazyLock;

use turnproof_domain::{
    Digest, Ending, Instruction, ReplyMode, Scope, Task, Turn, TurnKind, Workspace,
};
use turnproof_syntax::Language;

use crate::instructions::{Catalogue, judge};
use crate::message::fill;
use crate::shuffle::shuffled;
use crate::submission::Submission;
use crate::{AdherenceRule, Dialogue, Message, Next, Protocol, Rubric};
use context::Project;

const TURNS: u32 = 10;

const SYSTEM: &str = include_str!("prompts/system.txt");
const ANY_FORM: &str = include_str!("prompts/any_form.txt");
const DIFF_FORM: &str = include_str!("prompts/diff_form.txt");
const REQUEST: &str = include_str!("prompts/request.txt");
const UNDONE: &str = include_str!("prompts/undone.txt");
const RECAP: &str = include_str!("prompts/recap.txt");
const AGENT: &str = include_str!("prompts/agent.txt");
const JUDGE_APPLIES: &str = include_str!("prompts/judge_applies.txt");
const JUDGE_FOLLOWED: &str = include_str!("prompts/judge_followed.txt");

pub static CATALOGUE: LazyLock<Catalogue> =
    LazyLock::new(|| Catalogue::read(&[include_str!("catalogue.toml")]));

pub struct Refine {
    /// The instructions for a Python function, whose rules can also be those of function tasks.
    for_python: Catalogue,
    for_others: Catalogue,
}

impl Refine {
    /// Adds a team's own instructions to the built-in ones.
    pub fn new(own: &[Instruction]) -> Self {
        let extended = |is_python: bool| {
            let usable = own.iter().map(|one| Instruction {
                rules: one.repository.clone().or(one.rules.clone().filter(|_| is_python)),
                repository: None,
                ..one.clone()
            });
            Catalogue {
                instructions: CATALOGUE.instructions.iter().cloned().chain(usable).collect(),
            }
        };
        Self { for_python: extended(true), for_others: extended(false) }
    }

    fn catalogue(&self, task: &Task) -> &Catalogue {
        let language =
            task.extras.target.as_ref().and_then(|target| Language::of_path(&target.path));
        if language == Some(Language::Python) { &self.for_python } else { &self.for_others }
    }

    /// Lists the instructions in the order to try them. It depends on the model only through what
    /// has been asked before.
    ///
    /// New ones come first, and of those the ones of this turn's scope. When none is left that
    /// applies, the reviewer asks again. Skipping the turn would credit it to a model that had ignored
    /// everything.
    fn candidates<'a>(&'a self, dialogue: &Dialogue<'_>, index: u32) -> Vec<&'a Instruction> {
        let Dialogue { manifest, key, so_far, task, .. } = *dialogue;
        let seed = manifest.seed.unwrap_or_default();
        let slots = Scope::ALL.into_iter().cycle().take(TURNS as usize - 1);
        let scope = shuffled(slots, seed, key, 0)[index as usize - 1];
        let mut all = shuffled(self.catalogue(task).instructions.iter(), seed, key, index);
        all.retain(|one| manifest.judge.is_some() || one.rules.is_some());
        all.sort_by_cached_key(|one| {
            let asked = so_far
                .iter()
                .filter(|earlier| earlier.turn.labels.instruction_id.as_ref() == Some(&one.id));
            (asked.count(), one.scope != scope)
        });
        all
    }
}

impl Protocol for Refine {
    fn prompt_digest(&self) -> Digest {
        let prompts = [SYSTEM, ANY_FORM, REQUEST, UNDONE, JUDGE_APPLIES, JUDGE_FOLLOWED];
        Digest::of_json(&(&self.for_python.instructions, prompts, context::MAX_FILE_CHARS))
    }

    fn max_turns(&self, _: &Dialogue<'_>) -> u32 {
        TURNS
    }

    fn next<'a>(&'a self, dialogue: &Dialogue<'a>) -> Next<'a> {
        let index = dialogue.so_far.len() as u32;
        match dialogue.so_far.last() {
            None => {
                let workspace = Workspace::unchanged();
                Next::Send(Box::new(Turn { workspace, ..Turn::new(0, TurnKind::Initial) }))
            }
            Some(last) if index >= TURNS || last.turn.ending == Some(Ending::ContextOverflow) => {
                Next::Finish
            }
            Some(_) => Next::Choose { index, candidates: self.candidates(dialogue, index) },
        }
    }

    fn takes_instructions(&self) -> bool {
        true
    }

    fn can_decide(&self, task: &Task) -> bool {
        let own = &self.catalogue(task).instructions[CATALOGUE.instructions.len()..];
        own.is_empty() || own.iter().any(|one| one.rules.is_some())
    }

    fn opening_text(&self, dialogue: &Dialogue<'_>) -> String {
        Project::of(dialogue).map(|project| project.introduction()).unwrap_or_default()
    }

    fn system_message(&self, replies: ReplyMode) -> Option<&'static str> {
        static MESSAGES: LazyLock<[String; 2]> = LazyLock::new(|| {
            [ANY_FORM, DIFF_FORM].map(|form| format!("{SYSTEM}\n{}", form.trim_end()))
        });
        Some(&MESSAGES[usize::from(replies != ReplyMode::Whole)])
    }

    fn word_request(&self, earlier: &Dialogue<'_>, request: &str, is_opening: bool) -> String {
        let Some(project) = Project::of(earlier) else { return request.into() };
        let code = project.function_and_helpers(&project.overlay);
        let now =
            fill(REQUEST, &[("name", &project.target.name), ("code", &code), ("request", request)]);
        let introduction = is_opening.then(|| project.introduction());
        introduction
            .into_iter()
            .chain(undone(earlier))
            .chain([now])
            .collect::<Vec<_>>()
            .join("\n\n")
    }

    fn word_recap(&self, _: &Dialogue<'_>, instructions: &str, request: &str) -> String {
        fill(RECAP, &[("instructions", instructions), ("request", request)])
    }

    fn word_for_agent(&self, dialogue: &Dialogue<'_>, request: &str) -> String {
        let Some(Project { repository, target, .. }) = Project::of(dialogue) else {
            return request.into();
        };
        let was_rolled_back = dialogue.last_asked().is_some_and(|last| last.was_rolled_back());
        let request = if was_rolled_back {
            format!("{} {request}", UNDONE.trim_end())
        } else {
            request.into()
        };
        let words = repository.tests.plain_command.iter().map(String::as_str);
        let command = shlex::try_join(words).unwrap_or_default();
        fill(
            AGENT,
            &[
                ("name", &target.name),
                ("path", &target.path),
                ("request", &request),
                ("command", &command),
            ],
        )
    }

    fn ask_if_it_applies(
        &self,
        dialogue: &Dialogue<'_>,
        instruction: &str,
        code: &Workspace,
    ) -> Vec<Message> {
        judge::question(fill(
            JUDGE_APPLIES,
            &[("instruction", instruction), ("code", &shown(dialogue, code))],
        ))
    }

    fn ask_if_followed(
        &self,
        dialogue: &Dialogue<'_>,
        instruction: &str,
        sides: [&Workspace; 2],
    ) -> Vec<Message> {
        let [before, after] = sides.map(|side| shown(dialogue, side));
        judge::question(fill(
            JUDGE_FOLLOWED,
            &[("instruction", instruction), ("before", &before), ("after", &after)],
        ))
    }

    fn submission<'t>(
        &self,
        dialogue: &Dialogue<'_>,
        turn: &'t Turn,
        _: Option<&str>,
    ) -> Submission<'t> {
        reply::submission(dialogue, turn)
    }

    fn rubric<'a>(&'a self, dialogue: &Dialogue<'a>, turn: &Turn) -> Rubric<'a> {
        let given = self.catalogue(dialogue.task).given_in(turn);
        Rubric { adherence: AdherenceRule::Instruction(given), ..Rubric::of_task(dialogue.task) }
    }
}

/// Tells the model if its last answer is not in the code that it is now shown.
fn undone(earlier: &Dialogue<'_>) -> Option<String> {
    let last = earlier.last_asked()?;
    (last.was_rolled_back() || last.usable_workspace().is_none()).then(|| UNDONE.trim_end().into())
}

fn shown(dialogue: &Dialogue<'_>, code: &Workspace) -> String {
    let sides = Project::of(dialogue).zip(code.overlay());
    sides.map(|(project, overlay)| project.function_and_helpers(overlay)).unwrap_or_default()
}
