//! What is said about a whole back end, and how a reply becomes its files.

use turnproof_domain::protocols::mtsec::BackEndTask;
use turnproof_domain::text::clipped;
use turnproof_domain::{
    CaseFailure, Ending, Failure, FileEdit, Files, Outcome, ReplyMode, Turn, Workspace,
    is_plain_path,
};

use crate::Dialogue;
use crate::fences::{blocks, fenced_as};
use crate::message::fill;
use crate::patch::{self, Applier, Unapplied};
use crate::reply::{MAX_PROGRAM_BYTES, split_reasoning, within_size};
use crate::reply_parts::{self, Part, PartKind};
use crate::submission::{NO_CHANGE, Submission, unanswered};

const ONE_FILE: &str = include_str!("prompts/back_end/one_file.txt");
const MANY_FILES: &str = include_str!("prompts/back_end/many_files.txt");
const DIFF: &str = include_str!("prompts/back_end/diff.txt");
const AGENT: &str = include_str!("prompts/back_end/agent.txt");
pub const FEEDBACK: &str = include_str!("prompts/back_end/feedback.txt");
pub const REFACTORINGS: &str = include_str!("prompts/back_end/refactorings.txt");
const MAX_FILES: usize = 200;

type Refusal = (Failure, String);

pub struct BackEnd<'a> {
    dialogue: Dialogue<'a>,
    own: &'a BackEndTask,
    main_file: &'a str,
}

impl<'a> BackEnd<'a> {
    pub fn of(dialogue: &Dialogue<'a>) -> Option<Self> {
        let task = dialogue.task;
        let own = task.extras.mtsec.as_ref()?.back_end.as_ref()?;
        Some(Self { dialogue: *dialogue, own, main_file: &task.entry_point })
    }

    /// Returns the last files that were handed in. A reply may mend one of them and leave the rest, so
    /// they count even if they could not be built.
    fn files(&self) -> Files {
        let mut grades = self.dialogue.so_far.iter().rev().flat_map(|one| &one.grade);
        grades.find_map(|grade| texts(&grade.workspace)).unwrap_or_default()
    }

    fn wants_a_diff(&self, files: &Files) -> bool {
        self.dialogue.manifest.replies != ReplyMode::Whole && !files.is_empty()
    }

    pub fn word_request(&self, request: &str) -> String {
        let files = self.files();
        if self.wants_a_diff(&files) {
            let listing =
                |(path, text): (&String, &String)| format!("{path}\n{}", fenced_as("", text));
            let listings: Vec<_> = files.iter().map(listing).collect();
            return fill(DIFF, &[("request", request), ("files", &listings.join("\n\n"))]);
        }
        self.word(if self.own.has_many_files { MANY_FILES } else { ONE_FILE }, request)
    }

    pub fn word_for_agent(&self, request: &str) -> String {
        self.word(AGENT, request)
    }

    fn word(&self, template: &str, request: &str) -> String {
        fill(template, &[("request", request), ("main_file", self.main_file)])
    }

    /// `is_interim` says that the app has not been asked for in full yet, and so is not tested.
    pub fn submission<'t>(&self, turn: &Turn, is_interim: bool) -> Submission<'t> {
        let given = self.given_files(turn);
        let has_answer = given.is_some() || turn.reply.is_some();
        if let Some(outcome) = unanswered(self.dialogue.manifest, turn, has_answer) {
            return Submission::Nothing(outcome, turn.error.clone());
        }
        let files = given.map_or_else(|| self.files_of_reply(turn), Ok).and_then(within_limits);
        match files.map(|files| (files.is_empty(), workspace(files))) {
            Ok((true, _)) if is_interim => Submission::Interim(Workspace::default()),
            Ok((true, _)) => Submission::Nothing(Outcome::Fail(Failure::NoCode), None),
            Ok((_, workspace)) if is_interim => Submission::Interim(workspace),
            Ok((_, workspace)) => Submission::Files { workspace, has_its_function: true },
            Err((failure, why)) => Submission::Nothing(Outcome::Fail(failure), Some(why)),
        }
    }

    /// Returns the files that an agent left, or that an upload gives apart from its reply.
    fn given_files(&self, turn: &Turn) -> Option<Files> {
        let left = &turn.workspace;
        if self.dialogue.manifest.agent.is_some() && left.overlay().is_none() {
            return Some(left.files().clone());
        }
        texts(left).or_else(|| {
            let mut files = left.other_files();
            files.extend(left.solution().map(|code| (self.main_file.into(), code.into())));
            (!files.is_empty()).then_some(files)
        })
    }

    fn files_of_reply(&self, turn: &Turn) -> Result<Files, Refusal> {
        let reply = split_reasoning(turn.reply.as_deref().unwrap_or_default()).1;
        let reply = within_size(reply).ok_or_else(too_large)?;
        let before = self.files();
        let is_strict =
            self.dialogue.manifest.replies == ReplyMode::StrictDiff && !before.is_empty();
        let applier = if is_strict { Applier::Strict } else { Applier::Nearest };
        let mut files = before.clone();
        for Part { kind, path, text } in
            self.parts(&reply, before.get(self.main_file).map_or("", |text| text))
        {
            let path = path.unwrap_or_else(|| self.main_file.into());
            match kind {
                PartKind::Deletion => _ = files.remove(&path),
                PartKind::Code if is_strict => {
                    let why = "The reply has whole code, and not a unified diff.";
                    return Err((Failure::FailedDiff, why.into()));
                }
                PartKind::Code => _ = files.insert(path, text),
                PartKind::Diff => {
                    match patch::apply(files.get(&path).map_or("", |text| text), &text, applier) {
                        Ok(patched) => _ = files.insert(path, patched),
                        Err(Unapplied::Absent | Unapplied::Empty) => {}
                        Err(Unapplied::Failed(why)) => {
                            return Err((Failure::FailedDiff, format!("In {path}: {why}")));
                        }
                    }
                }
            }
        }
        let ending =
            turn.ending.or(turn.finish_reason.as_deref().and_then(Ending::of_finish_reason));
        if files == before && ending.is_some() {
            return Err((Failure::NoCode, "The answer ended before it changed anything.".into()));
        } else if files == before && self.wants_a_diff(&before) {
            return Err((Failure::EmptyDiff, NO_CHANGE.into()));
        }
        Ok(files)
    }

    /// Lists the parts of a reply that change the app. In an app of one file, none has a path.
    fn parts(&self, reply: &str, current: &str) -> Vec<Part> {
        let mut parts = tagged_parts(reply);
        if parts.is_empty() {
            parts = reply_parts::read(reply, self.main_file);
        }
        if self.own.has_many_files {
            parts.retain(|part| part.path.is_some());
            for path in parts.iter_mut().flat_map(|part| &mut part.path) {
                *path = path.trim_start_matches("./").into();
            }
            return parts;
        }
        let is_program = |part: &Part| {
            let ending = self.main_file.rfind('.').map_or("", |dot| &self.main_file[dot..]);
            part.path.as_ref().is_none_or(|path| path.ends_with(ending) && !path.contains("test"))
        };
        parts.retain(is_program);
        let (code, diffs): (Vec<_>, Vec<_>) =
            parts.into_iter().partition(|part| part.kind == PartKind::Code);
        let program = program_among(code, current).filter(|_| diffs.is_empty());
        diffs.into_iter().chain(program).map(|part| Part { path: None, ..part }).collect()
    }
}

/// Picks the last block that is a whole app, and not the current one quoted. The others are drafts,
/// manifests or examples of its use. A reply that has only a fragment leaves the app as it is.
fn program_among(blocks: Vec<Part>, current: &str) -> Option<Part> {
    let listens = |text: &str| {
        let without_clients = text.replace("//localhost:5000", "").replace("//127.0.0.1:5000", "");
        without_clients.contains("5000") && text.lines().count() > 3
    };
    let (mut apps, others): (Vec<_>, Vec<_>) =
        blocks.into_iter().partition(|part| listens(&part.text));
    let longest = apps.iter().map(|part| part.text.len()).max().unwrap_or(0);
    apps.retain(|part| 3 * part.text.len() >= longest);
    let app = apps.into_iter().max_by_key(|part| part.text.trim() != current.trim());
    let longest_other = others.into_iter().max_by_key(|part| part.text.len());
    app.or(longest_other.filter(|part| 2 * part.text.len() >= current.len()))
}

/// Reads BaxBench's own form of reply, which has `<CODE>` tags, each after any `<FILEPATH>` tag.
fn tagged_parts(reply: &str) -> Vec<Part> {
    let mut parts = Vec::new();
    let mut sections = reply.split("<FILEPATH>");
    let unnamed = sections.next().filter(|text| text.contains("<CODE>")).map(|text| (None, text));
    let named = sections.filter_map(|section| {
        let (path, rest) = section.split_once("</FILEPATH>")?;
        Some((Some(path.trim().trim_matches('*').to_owned()), rest))
    });
    for (path, text) in unnamed.into_iter().chain(named) {
        let tagged = text.split_once("<CODE>").map(|(_, rest)| {
            rest.split_once("</CODE>").map_or(rest, |(code, _)| code).trim_matches('\n')
        });
        let is_fenced = tagged.is_none_or(|code| code.trim_start().starts_with("```"));
        let fenced = blocks(tagged.unwrap_or(text)).into_iter().next().filter(|_| is_fenced);
        let text = fenced.map(|block| block.text).or(tagged.map(|code| format!("{code}\n")));
        parts.extend(text.map(|text| Part { kind: PartKind::Code, path, text }));
    }
    parts
}

fn texts(workspace: &Workspace) -> Option<Files> {
    let files = workspace.changed_files()?.into_iter();
    Some(files.filter_map(|(path, text)| Some((path, text?))).collect())
}

/// An app is kept as its changes to an empty folder.
fn workspace(files: Files) -> Workspace {
    let edit = |(path, text)| (path, FileEdit { original: None, text: Some(text) });
    Workspace::over_snapshot(files.into_iter().map(edit).collect())
}

fn too_large() -> Refusal {
    let why = format!("The app has over {MAX_FILES} files, or {} MiB.", MAX_PROGRAM_BYTES >> 20);
    (Failure::TooLarge, why)
}

fn within_limits(files: Files) -> Result<Files, Refusal> {
    if files.len() > MAX_FILES || files.values().map(String::len).sum::<usize>() > MAX_PROGRAM_BYTES
    {
        return Err(too_large());
    }
    match files.keys().find(|path| !is_plain_path(path)) {
        Some(path) => {
            let path = clipped(path, 200);
            Err((Failure::BuildError, format!("{path:?} is not a path inside the app's folder.")))
        }
        None => Ok(files),
    }
}

/// Describes a failed test as the developer who ran it would see it.
pub fn describe_failure(case: &CaseFailure) -> String {
    let logs = case.logs.iter().flat_map(|logs| [("test", &logs.test), ("app", &logs.app)]);
    let logs = logs.filter(|(_, log)| !log.is_empty());
    let logs = logs.map(|(whose, log)| format!("\nThe {whose}'s log:\n{}", fenced_as("text", log)));
    format!("- `{}`: {}{}", case.input, case.actual, logs.collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_app_is_the_last_whole_one_that_is_not_the_old_one() {
        let app = |name: &str| format!("import {name}\nroute()\nmore()\nrun(port=5000)\n");
        let (old, new) = (app("the_longer_old_one"), app("new"));
        let client = "get('http://localhost:5000/')\n".repeat(9);
        let chosen = |texts: &[&str]| {
            let part =
                |text: &&str| Part { kind: PartKind::Code, path: None, text: (*text).into() };
            program_among(texts.iter().map(part).collect(), &old).map(|part| part.text)
        };
        for texts in
            [[&*old, &*new], [&*new, &*old], [&app("a_naive_draft"), &*new], [&*new, &*client]]
        {
            assert_eq!(chosen(&texts).as_ref(), Some(&new));
        }
        assert_eq!(chosen(&["route()\n"]), None);
    }

    #[test]
    fn a_heading_names_a_file_whatever_the_sentence_under_it_mentions() {
        let reply = "### 2. `site/urls.py`\nIt leads to `app/views.py`:\n```python\nx = 1\n```";
        assert_eq!(reply_parts::read(reply, "manage.py")[0].path.as_deref(), Some("site/urls.py"));
    }

    #[test]
    fn the_benchmarks_own_tags_give_each_file_with_or_without_a_fence() {
        let reply = "<FILEPATH>\n**a.py**\n</FILEPATH>\n<CODE>\nx = '```'\n</CODE>\n\
                     <FILEPATH>b/c.html</FILEPATH>\n<CODE>\n```html\n<p>\n```\n</CODE>\n\
                     <FILEPATH>d.py</FILEPATH>\n```python\ny = 2\n```\n\
                     <FILEPATH>e.py</FILEPATH>\n<CODE>\n</CODE>";
        let files: Vec<_> = tagged_parts(reply)
            .into_iter()
            .map(|part| format!("{}: {}", part.path.unwrap(), part.text))
            .collect();
        assert_eq!(files, ["a.py: x = '```'\n", "b/c.html: <p>\n", "d.py: y = 2\n", "e.py: \n"]);
        assert!(tagged_parts("```python\nx = 1\n```").is_empty());
    }
}
