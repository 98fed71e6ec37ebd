//! Changes to a file's text, made at the definitions that its syntax tree shows.

mod imports;
mod inline_tests;
mod item;
mod merge;

use std::ops::Range;

use crate::SourceFile;

pub use inline_tests::{inline_tests, with_original_tests};
pub use merge::{Merge, defined_names};

/// Replacements of parts of a text. Several insertions at one place keep their order.
#[derive(Default)]
struct Edits(Vec<(Range<usize>, String)>);

impl Edits {
    fn replace(&mut self, bytes: Range<usize>, text: String) {
        self.0.push((bytes, text));
    }

    fn insert(&mut self, at: usize, text: String) {
        self.replace(at..at, text);
    }

    /// Removes some text with the blank space after it.
    fn remove(&mut self, file: &SourceFile, bytes: Range<usize>) {
        let rest = &file.text[bytes.end..];
        self.replace(bytes.start..file.text.len() - rest.trim_start().len(), String::new());
    }

    /// Of two edits that overlap, the one that was made last is applied if they start together, and
    /// otherwise the first in the text.
    fn applied_to(mut self, text: &str) -> String {
        self.0.sort_by_key(|(bytes, _)| (bytes.start, !bytes.is_empty()));
        let mut edited = String::new();
        let mut done = 0;
        for (position, (bytes, replacement)) in self.0.iter().enumerate() {
            let is_redone = !bytes.is_empty()
                && self.0.get(position + 1).is_some_and(|(next, _)| next.start == bytes.start);
            if is_redone || (bytes.start < done && !bytes.is_empty()) {
                continue;
            }
            edited += &text[done..bytes.start.max(done)];
            edited += replacement;
            done = bytes.end.max(done);
        }
        edited + &text[done..]
    }
}

/// Returns a part of a file as it must read where its first line has this indentation.
pub(crate) fn reindented(file: &SourceFile, bytes: Range<usize>, indent: &str) -> String {
    let old = file.indent_at(bytes.start);
    let mut lines = file.text[bytes].split_inclusive('\n');
    let first = lines.next().unwrap_or_default().to_owned();
    lines.fold(first, |text, line| match line.strip_prefix(old) {
        Some(rest) if !line.trim().is_empty() => text + indent + rest,
        _ => text + line,
    })
}
