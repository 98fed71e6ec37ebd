//! Turns an answer into changed files, whether it gives a function, files, a diff or
//! search-and-replace blocks.

use crate::reply_parts::{self, Part, PartKind};
use std::collections::BTreeSet;

use turnproof_domain::{
    Ending, Failure, Outcome, Overlay, ReplyMode, Turn, Workspace, is_plain_path,
};
use turnproof_syntax::SourceFile;
use turnproof_syntax::editing::{Merge, defined_names};

use super::context::Project;
use crate::Dialogue;
use crate::patch::{self, Applier, Unapplied};
use crate::reply::{MAX_PROGRAM_BYTES, split_reasoning, within_size};
use crate::submission::{Submission, unanswered};

/// The limits on what one conversation can have changed, in all.
const MAX_FILES: usize = 200;
const MAX_BYTES: usize = 8 * MAX_PROGRAM_BYTES;

type Refusal = (Failure, String);

pub fn submission<'t>(dialogue: &Dialogue<'_>, turn: &Turn) -> Submission<'t> {
    let has_answer = turn.workspace.overlay().is_some() || turn.reply.is_some();
    let is_given = turn.index == 0 && !has_answer;
    if let Some(outcome) = unanswered(dialogue.manifest, turn, has_answer || is_given) {
        return Submission::Nothing(outcome, turn.error.clone());
    }
    let Some(project) = Project::of(dialogue) else { return Submission::Reply("".into()) };
    match overlay(dialogue, &project, turn).and_then(within_limits) {
        Ok(overlay) => {
            let has_its_function = project.revision(&overlay).unit().is_some();
            Submission::Files { workspace: Workspace::over_snapshot(overlay), has_its_function }
        }
        Err((failure, why)) => Submission::Nothing(Outcome::Fail(failure), Some(why)),
    }
}

fn overlay(
    dialogue: &Dialogue<'_>,
    project: &Project<'_>,
    turn: &Turn,
) -> Result<Overlay, Refusal> {
    // An agent and an upload give the files themselves. An upload does not know their originals.
    if let Some(given) = turn.workspace.overlay() {
        let mut overlay = Overlay::new();
        for (path, edit) in given {
            project.repository.snapshot.edit(&mut overlay, path, edit.text.clone());
        }
        return Ok(overlay);
    }
    let reply = split_reasoning(turn.reply.as_deref().unwrap_or_default()).1;
    let too_large =
        || (Failure::TooLarge, format!("The answer is over {} MiB.", MAX_PROGRAM_BYTES >> 20));
    let reply = within_size(reply).ok_or_else(too_large)?;
    let applier = match dialogue.manifest.replies {
        ReplyMode::StrictDiff => Applier::Strict,
        _ => Applier::Nearest,
    };
    let overlay = Editor { project, overlay: project.overlay.clone(), applier }.apply(&reply)?;
    // An answer without code changes nothing, and is not followed. One that was cut off has failed.
    let ending = turn.ending.or(turn.finish_reason.as_deref().and_then(Ending::of_finish_reason));
    if ending.is_some() && overlay == project.overlay {
        return Err((Failure::NoCode, "The answer ended before it changed anything.".into()));
    }
    Ok(overlay)
}

fn within_limits(overlay: Overlay) -> Result<Overlay, Refusal> {
    let bytes: usize =
        overlay.values().filter_map(|edit| edit.text.as_ref()).map(String::len).sum();
    if overlay.len() > MAX_FILES || bytes > MAX_BYTES {
        let why =
            format!("Over {MAX_FILES} files, or {} MiB of them, were changed.", MAX_BYTES >> 20);
        return Err((Failure::TooLarge, why));
    }
    match overlay.keys().find(|path| !is_plain_path(path)) {
        Some(path) => {
            Err((Failure::FailedDiff, format!("{path:?} is not a path inside the repository.")))
        }
        None => Ok(overlay),
    }
}

struct Editor<'a> {
    project: &'a Project<'a>,
    overlay: Overlay,
    applier: Applier,
}

impl Editor<'_> {
    fn apply(mut self, reply: &str) -> Result<Overlay, Refusal> {
        let revision = self.project.revision(&self.overlay);
        let home = revision
            .unit()
            .map_or(self.project.target.path.clone(), |unit| unit.function.file().path.clone());
        let mut parts = reply_parts::read(reply, &home);
        if parts.iter().any(|part| part.kind != PartKind::Code) {
            // Beside a diff, a block without a path only shows what the result looks like.
            parts.retain(|part| part.kind != PartKind::Code || part.path.is_some());
        } else if self.applier == Applier::Strict && !parts.is_empty() {
            return Err((
                Failure::FailedDiff,
                "The reply has code, and not a unified diff.".into(),
            ));
        }
        let placed: Vec<_> = parts.iter().map(|part| (self.path_of(part, &home), part)).collect();
        let new_files = placed
            .iter()
            .filter(|(path, part)| part.kind == PartKind::Code && self.text(path).is_none());
        let new_files = new_files.filter_map(|(path, part)| SourceFile::parse(path, &part.text));
        let moved: BTreeSet<_> = new_files.flat_map(|file| defined_names(&file)).collect();
        let nothing = BTreeSet::new();
        for (path, part) in placed {
            // Code leaves the function's file only if the answer shows that file too.
            let moved = if path == home { &moved } else { &nothing };
            let text = match part.kind {
                PartKind::Deletion => None,
                PartKind::Diff => Some(self.patched(&path, &part.text)?),
                PartKind::Code => Some(self.merged(&path, &part.text, moved)?),
            };
            self.project.repository.snapshot.edit(&mut self.overlay, &path, text);
        }
        Ok(self.overlay)
    }

    fn text(&self, path: &str) -> Option<&str> {
        self.project.repository.snapshot.text_under(&self.overlay, path)
    }

    /// A path that gives only the end of a file's, such as its name, means that file. A new file that
    /// is given without a folder goes beside the function's.
    fn path_of(&self, part: &Part, home: &str) -> String {
        let Some(given) = part.path.as_deref() else { return self.home_of(part, home) };
        let root = format!("{}/", self.project.repository.toolchain.root.display());
        let given = given.strip_prefix(&root).unwrap_or(given).trim_start_matches("./");
        let ends_so = |path: &str| path.ends_with(&format!("/{given}"));
        let known = self.project.repository.snapshot.0.keys().chain(self.overlay.keys());
        let alike: BTreeSet<&String> = known.filter(|path| ends_so(path)).collect();
        match (alike.first(), home.rsplit_once('/')) {
            _ if self.text(given).is_some() => given.into(),
            _ if ends_so(home) => home.into(),
            (Some(only), _)
                if alike.len() == 1
                    && (given.contains('/')
                        || part.kind != PartKind::Code
                        || self.overlay.contains_key(*only)) =>
            {
                (*only).clone()
            }
            (_, Some((folder, _))) if !given.contains('/') && part.kind == PartKind::Code => {
                format!("{folder}/{given}")
            }
            _ => given.into(),
        }
    }

    /// Code without a path is for the function's file, unless it only redefines what an earlier turn
    /// put in another.
    fn home_of(&self, part: &Part, home: &str) -> String {
        let names_in = |path: &str, text: &str| {
            SourceFile::parse(path, text).map(|file| defined_names(&file)).unwrap_or_default()
        };
        let names = names_in(home, &part.text);
        let has_them = |path: &&String| {
            self.text(path).is_some_and(|text| names.is_subset(&names_in(path, text)))
        };
        let is_elsewhere =
            part.kind == PartKind::Code && !names.is_empty() && !has_them(&&home.to_owned());
        self.overlay
            .keys()
            .find(|path| is_elsewhere && has_them(path))
            .map_or(home.into(), String::clone)
    }

    fn patched(&self, path: &str, diff: &str) -> Result<String, Refusal> {
        let before = self.text(path).unwrap_or_default();
        match patch::apply(before, diff, self.applier) {
            Ok(after) if before.contains("\r\n") => Ok(after.replace('\n', "\r\n")),
            Ok(after) => Ok(after),
            Err(Unapplied::Absent | Unapplied::Empty) => Ok(before.into()),
            Err(Unapplied::Failed(why)) => Err((Failure::FailedDiff, format!("In {path}: {why}"))),
        }
    }

    fn merged(&self, path: &str, code: &str, moved: &BTreeSet<String>) -> Result<String, Refusal> {
        let parse = |text: Option<&str>| SourceFile::parse(path, text?);
        let Some(file) = parse(self.text(path)) else { return Ok(code.into()) };
        let original = parse(self.project.repository.snapshot.text(path));
        Merge { file: &file, original: original.as_ref(), target: self.project.target, moved }
            .apply(code)
            .ok_or_else(|| {
                (Failure::SyntaxError, format!("The code for {path} could not be parsed."))
            })
    }
}
