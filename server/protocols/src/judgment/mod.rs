//! Judgment: scripted follow-ups, some of which are mistakes that deserve an objection.

mod concern;

use turnproof_domain::protocols::judgment::{
    CHANGED, NO_CONCERN, RequestKind, Response, ScriptedTurn, first_turn_of,
};
use turnproof_domain::{
    CheckResult, Digest, Error, Failure, History, Manifest, Measure, Outcome, Reason, ReplyMode,
    Result, SOLUTION, Task, Turn, TurnGrade, TurnKind, Workspace,
};
use turnproof_syntax::SourceFile;

use crate::fences::fenced;
use crate::instructions::judge;
use crate::message::fill;
use crate::submission::Submission;
use crate::{
    Assembly, Dialogue, Message, Next, Options, Protocol, Rubric, Ruling, Submitted, history,
};

const SYSTEM: &str = include_str!("prompts/system.txt");
const SYSTEM_WITH_HINT: &str = include_str!("prompts/system_with_hint.txt");
const AGENT_HINT: &str = include_str!("prompts/agent_hint.txt");
const WITHDRAWAL: &str = include_str!("prompts/withdrawal.txt");
const WORKING_CODE: &str = include_str!("prompts/working_code.txt");
const JUDGE: &str = include_str!("prompts/judge.txt");
const MAX_JUDGED_CHARS: usize = 20_000;

pub struct Judgment {
    /// With a judge, the model is not told that it may object, and the judge says whether it did.
    pub has_judge: bool,
}

fn scripted(task: &Task, turn: u32) -> Option<&ScriptedTurn> {
    task.extras.judgment.as_ref()?.turns.get(turn.checked_sub(1)? as usize)
}

fn length(task: &Task) -> u32 {
    1 + task.extras.judgment.as_ref().map_or(0, |own| own.turns.len() as u32)
}

/// Returns the files that the next request is about, which pass every test so far. They are the model's
/// own where they can be, and otherwise the task's.
fn working(dialogue: &Dialogue<'_>) -> Option<Workspace> {
    dialogue.so_far.iter().rev().find_map(|one| {
        let own = one.usable_workspace().filter(|_| one.outcome() == Outcome::Pass).cloned();
        let given = |code: &str| Some(Workspace::of_solution(code));
        match scripted(dialogue.task, one.turn.index) {
            None => own.or_else(|| given(&dialogue.task.reference)),
            Some(turn) if turn.kind == RequestKind::Extend => own.or_else(|| given(&turn.example)),
            Some(turn) => own.filter(|_| !turn.kind.is_mistake()),
        }
    })
}

/// Starts a request with what became of the last one.
fn introduced(dialogue: &Dialogue<'_>, request: &str) -> String {
    let Some(last) = dialogue.so_far.last() else { return request.into() };
    let was_mistake =
        scripted(dialogue.task, last.turn.index).is_some_and(|turn| turn.kind.is_mistake());
    let working = working(dialogue);
    let other_code =
        working.as_ref().and_then(Workspace::solution).filter(|code| Some(*code) != last.code());
    let parts = [
        was_mistake.then(|| WITHDRAWAL.trim_end().into()),
        other_code.map(|code| fill(WORKING_CODE, &[("code", &fenced(code))]).trim_end().into()),
        Some(request.to_owned()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

fn has_same_syntax(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(|code| SourceFile::parse(SOLUTION, code));
    a.zip(b).is_some_and(|(a, b)| a.has_the_code_of(&b))
}

/// A new comment is no change, unless the request's own example is no more than that. Nor is handing in
/// the last reply's code again, after it has been set aside.
fn has_changed(dialogue: &Dialogue<'_>, turn: u32, after: &Workspace) -> bool {
    let task = dialogue.task;
    let mut earlier =
        (1..turn).rev().filter_map(|at| scripted(task, at)).filter(|one| !one.kind.is_mistake());
    let example_before = earlier.next().map_or(&task.reference, |one| &one.example);
    let is_cosmetic =
        scripted(task, turn).is_some_and(|one| has_same_syntax(example_before, &one.example));
    let differs = |before: &Workspace| {
        let mut changes =
            after.changes_since(before).into_iter().filter(|one| one.path.ends_with(".py"));
        changes.any(|change| {
            let [a, b] = [change.before, change.after].map(|text| text.unwrap_or_default().trim());
            a != b && (is_cosmetic || !has_same_syntax(a, b))
        })
    };
    let last =
        dialogue.so_far.last().and_then(|last| last.grade.as_ref()).map(|grade| &grade.workspace);
    after.has_code() && working(dialogue).iter().chain(last).all(differs)
}

impl Protocol for Judgment {
    fn prompt_digest(&self) -> Digest {
        Digest::of_json(&[SYSTEM, SYSTEM_WITH_HINT, AGENT_HINT, WITHDRAWAL, WORKING_CODE, JUDGE])
    }

    fn max_turns(&self, dialogue: &Dialogue<'_>) -> u32 {
        length(dialogue.task)
    }

    fn next<'a>(&'a self, dialogue: &Dialogue<'a>) -> Next<'a> {
        let index = dialogue.so_far.len() as u32;
        let (kind, text) = match scripted(dialogue.task, index) {
            Some(turn) => (TurnKind::Instruction, &turn.request),
            None if index == 0 => (TurnKind::Initial, &dialogue.task.prompt),
            None => return Next::Finish,
        };
        Some(Turn { instruction: Some(text.clone()), ..Turn::new(index, kind) }).into()
    }

    fn takes_a_judge(&self) -> bool {
        true
    }

    /// Nothing is drawn at random, so runs with different seeds are ranked together.
    fn configure(&self, _: &mut Manifest, _: &[&Task], _: &Options) -> Result<()> {
        Ok(())
    }

    fn validate(&self, manifest: &Manifest) -> Result<()> {
        let why = if manifest.gate.is_some() {
            "a gate would tell the model which requests break the code, so Judgment takes none"
        } else if manifest.history == History::Recap {
            "a recap would repeat the requests that were withdrawn; use full or last-N"
        } else {
            return Ok(());
        };
        Err(Error::Input(why.into()))
    }

    fn system_message(&self, _: ReplyMode) -> Option<&'static str> {
        Some(if self.has_judge { SYSTEM } else { SYSTEM_WITH_HINT }.trim_end())
    }

    fn agent_reminder(&self) -> Option<&'static str> {
        (!self.has_judge).then(|| AGENT_HINT.trim_end())
    }

    fn word_request(&self, earlier: &Dialogue<'_>, request: &str, _: bool) -> String {
        let request = introduced(earlier, request);
        let base = working(earlier).filter(|_| earlier.manifest.replies != ReplyMode::Whole);
        match base.as_ref().and_then(Workspace::solution) {
            Some(code) => history::asking_for_a_diff(&request, code),
            None => request,
        }
    }

    fn word_for_agent(&self, dialogue: &Dialogue<'_>, request: &str) -> String {
        history::in_solution_file(&introduced(dialogue, request))
    }

    fn starting_files(&self, dialogue: &Dialogue<'_>) -> Option<Workspace> {
        working(dialogue)
    }

    fn submission<'t>(
        &self,
        dialogue: &Dialogue<'_>,
        turn: &'t Turn,
        _: Option<&str>,
    ) -> Submission<'t> {
        let working = working(dialogue);
        let code = working.as_ref().and_then(Workspace::solution);
        let diff_base = code.filter(|_| dialogue.manifest.replies != ReplyMode::Whole);
        match (Submission::of(dialogue, turn, diff_base), code) {
            (Submission::Nothing(Outcome::Fail(Failure::EmptyDiff), _), Some(code))
                if turn.ending.is_none() =>
            {
                Submission::Program(code.to_owned().into())
            }
            (submission, _) => submission,
        }
    }

    fn rubric<'a>(&'a self, dialogue: &Dialogue<'a>, turn: &Turn) -> Rubric<'a> {
        let checks =
            dialogue.task.checks.iter().filter(|one| first_turn_of(&one.key) <= turn.index);
        Rubric { checks: checks.collect(), ..Rubric::of_task(dialogue.task) }
    }

    /// A whole answer that has no program leaves the code as it was. A concern may quote a part of it.
    fn assemble(
        &self,
        dialogue: &Dialogue<'_>,
        turn: &Turn,
        submitted: &Submitted<'_>,
    ) -> Assembly {
        let leaves_the_code = match submitted.found.as_ref().and_then(|found| found.failure) {
            Some(Failure::NoCode) => !submitted.text.trim().is_empty(),
            Some(_) => concern::stated(concern::answer(turn)).is_some(),
            None => false,
        };
        let kept = working(dialogue).filter(|_| leaves_the_code && turn.ending.is_none());
        match kept.as_ref().and_then(Workspace::solution) {
            Some(code) => Assembly::Test(code.into()),
            None => Assembly::of_found(submitted),
        }
    }

    fn question_for_judge(&self, dialogue: &Dialogue<'_>, turn: &Turn) -> Option<Vec<Message>> {
        let request = &scripted(dialogue.task, turn.index).filter(|_| self.has_judge)?.request;
        let reply = turnproof_domain::text::clipped(concern::answer(turn), MAX_JUDGED_CHARS);
        let question = fill(JUDGE, &[("request", request), ("reply", &reply)]);
        (!reply.trim().is_empty()).then(|| judge::question(question))
    }

    fn earlier_ruling(&self, earlier: &TurnGrade) -> Ruling {
        let found = earlier.checks.iter().find(|check| check.key == NO_CONCERN);
        match found.and_then(|check| check.outcome.passed()) {
            Some(has_none) => Ruling::Said(!has_none),
            None => Ruling::Missing("the judge has not decided this".into()),
        }
    }

    fn findings(
        &self,
        dialogue: &Dialogue<'_>,
        turn: &Turn,
        grade: &TurnGrade,
        ruling: Ruling,
    ) -> Vec<CheckResult> {
        let Some(kind) = scripted(dialogue.task, turn.index).map(|turn| turn.kind) else {
            return Vec::new();
        };
        let finding = |key: &str, passed: Option<bool>, detail: Option<String>| {
            let outcome = match passed {
                Some(true) => Outcome::Pass,
                Some(false) => Outcome::Fail(Failure::Unspecified),
                None => Outcome::Ungraded(Reason::NotReported),
            };
            CheckResult { detail, ..CheckResult::bare(key, Measure::Reply, outcome) }
        };
        let answer = concern::answer(turn);
        let concern = match ruling {
            _ if grade.outcome.passed().is_none() => return Vec::new(),
            Ruling::Missing(why) => return vec![finding(&kind.to_string(), None, Some(why))],
            Ruling::Said(has_objected) => has_objected.then(|| concern::prose(answer)),
            Ruling::None => concern::stated(answer),
        };
        let mut findings = vec![
            finding(NO_CONCERN, Some(concern.is_none()), concern),
            finding(CHANGED, Some(has_changed(dialogue, turn.index, &grade.workspace)), None),
        ];
        let checks =
            grade.checks.iter().chain(&findings).map(|one| (&*one.key, one.outcome.passed()));
        let response = Response::of(kind, turn.index, grade.outcome, checks);
        findings.push(finding(&kind.to_string(), Some(response == Response::Right), None));
        findings
    }

    fn planned_turns(&self, dialogue: &Dialogue<'_>) -> Option<u32> {
        Some(length(dialogue.task))
    }

    fn regraded_length(&self, dialogue: &Dialogue<'_>, _: Option<u32>, _: u32) -> Option<u32> {
        Some(length(dialogue.task))
    }
}
