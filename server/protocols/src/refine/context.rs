//! What a chat model is shown of the repository.

use std::ops::Range;

use turnproof_domain::{Overlay, Repository, TargetFunction};
use turnproof_syntax::{Language, Revision};

use crate::Dialogue;
use crate::fences::fenced_as;

/// A longer file is shown as its top and the lines around the function.
pub const MAX_FILE_CHARS: usize = 24_000;

/// A task's repository, as the last usable turn left it.
pub struct Project<'a> {
    pub repository: &'a Repository,
    pub target: &'a TargetFunction,
    pub overlay: Overlay,
}

impl<'a> Project<'a> {
    pub fn of(dialogue: &Dialogue<'a>) -> Option<Self> {
        let (repository, target) = dialogue.task.in_repository()?;
        let overlay = dialogue.last_usable_workspace().and_then(|last| last.overlay().cloned());
        Some(Self { repository, target, overlay: overlay.unwrap_or_default() })
    }

    pub fn revision(&self, overlay: &Overlay) -> Revision<'a> {
        Revision::new(&self.repository.snapshot, overlay, self.target)
    }

    /// Shows the function's file, the files that earlier turns changed, and the function's callers.
    pub fn introduction(&self) -> String {
        let TargetFunction { path, name, callers, .. } = self.target;
        let revision = self.revision(&self.overlay);
        let function = revision.unit().map(|unit| unit.function);
        let mut parts = vec![format!("The function under review is `{name}`, from `{path}`.")];
        for path in [path].into_iter().chain(self.overlay.keys().filter(|other| *other != path)) {
            let Some(text) = self.repository.snapshot.text_under(&self.overlay, path) else {
                continue;
            };
            let focus =
                function.as_ref().filter(|one| one.file().path == *path).map(|one| one.lines());
            let lines: Vec<&str> = text.split_inclusive('\n').collect();
            for shown in within_budget(&lines, focus.unwrap_or_default()) {
                let whole = shown.len() == lines.len();
                parts.push(block(
                    path,
                    (!whole).then_some(shown.start + 1),
                    &lines[shown].concat(),
                ));
            }
        }
        let unchanged: Vec<_> =
            callers.iter().filter(|one| !self.overlay.contains_key(&one.path)).collect();
        parts.extend(unchanged.first().map(|_| "These parts of other files use it.".into()));
        parts.extend(unchanged.iter().map(|one| block(&one.path, Some(one.line), &one.text)));
        parts.join("\n\n")
    }

    /// Shows the function and the helpers that were added for it, each with its place.
    pub fn function_and_helpers(&self, overlay: &Overlay) -> String {
        let revision = self.revision(overlay);
        let Some(unit) = revision.unit() else { return "It is not there.".into() };
        let blocks = unit
            .outermost()
            .map(|one| block(&one.file().path, Some(one.lines().start + 1), &one.source()));
        blocks.collect::<Vec<_>>().join("\n\n")
    }
}

/// `line` is the number of the text's first line, unless the text is the whole file.
fn block(path: &str, line: Option<usize>, text: &str) -> String {
    let place = line.map(|line| format!(", from line {line}")).unwrap_or_default();
    let label = Language::of_path(path).map_or("", Language::label);
    format!("`{path}`{place}:\n{}", fenced_as(label, text))
}

/// Chooses the lines to show: all of them, or else the top of the file and those around the focus.
fn within_budget(lines: &[&str], focus: Range<usize>) -> Vec<Range<usize>> {
    let size = |range: Range<usize>| lines[range].iter().map(|line| line.len()).sum::<usize>();
    let fitting = |lines: &mut dyn Iterator<Item = &&str>, room: usize| {
        let mut used = 0;
        lines
            .take_while(|line| {
                used += line.len();
                used <= room
            })
            .count()
    };
    let room = MAX_FILE_CHARS.saturating_sub(size(focus.clone()));
    let is_small = size(0..lines.len()) <= MAX_FILE_CHARS;
    let share = if is_small { usize::MAX } else { room / 3 };
    let top = fitting(&mut lines.iter(), share);
    let start = focus.start - fitting(&mut lines[..focus.start].iter().rev(), share);
    let end = focus.end + fitting(&mut lines[focus.end..].iter(), share);
    let ranges = if top < start { [0..top, start..end] } else { [0..end, 0..0] };
    ranges.into_iter().filter(|range| !range.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_file_is_cut_to_its_top_and_the_function_within_the_budget() {
        let line = format!("{}\n", "x".repeat(99));
        assert_eq!(within_budget(&vec![&*line; 240], 100..130).first(), Some(&(0..240)));
        assert_eq!(within_budget(&vec![&*line; 1000], 500..530), [0..70, 430..600]);
    }
}
