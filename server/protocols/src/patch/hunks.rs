//! Parses the unified-diff hunks in a reply.

use crate::fences::{Block, blocks};

#[derive(Clone, Copy, PartialEq)]
pub enum LineKind {
    Kept,
    Removed,
    Added,
}

pub struct Hunk {
    pub lines: Vec<(LineKind, String)>,
    /// How many lines come before the hunk, or `None` unless its header's counts fit its lines.
    pub start: Option<usize>,
    /// How many lines come before the hunk according to its header, right or not.
    pub claimed_start: Option<usize>,
    /// Whether the new file ends with a newline, if the hunk says.
    pub ends_with_newline: Option<bool>,
}

impl Hunk {
    fn without(&self, kind: LineKind) -> impl Iterator<Item = &str> {
        self.lines.iter().filter(move |(own, _)| *own != kind).map(|(_, text)| &**text)
    }

    pub fn old(&self) -> impl Iterator<Item = &str> {
        self.without(LineKind::Added)
    }

    pub fn patched(&self) -> impl Iterator<Item = &str> {
        self.without(LineKind::Removed)
    }

    pub fn has_changes(&self) -> bool {
        self.lines.iter().any(|(kind, _)| *kind != LineKind::Kept)
    }

    fn of(header: &str, body: &[&str]) -> Self {
        let mut lines = Vec::new();
        let mut ends_with_newline = None;
        for line in body {
            let (kind, text) = match line.split_at_checked(1) {
                Some(("+", text)) => (LineKind::Added, text),
                Some(("-", text)) => (LineKind::Removed, text),
                Some((" ", text)) => (LineKind::Kept, text),
                Some(("\\", _)) => {
                    ends_with_newline = Some(matches!(lines.last(), Some((LineKind::Removed, _))));
                    continue;
                }
                // Models often leave out the space before a line of context.
                _ => (LineKind::Kept, *line),
            };
            lines.push((kind, text.to_owned()));
        }
        // An empty range is named by the line before it.
        let claimed_start = parse_ranges(header)
            .map(|[(first, old), _]| first.saturating_sub(usize::from(old > 0)));
        let mut hunk = Self { lines, start: None, claimed_start, ends_with_newline };
        let fits = parse_ranges(header).is_some_and(|[(_, old), (_, new)]| {
            (old, new) == (hunk.old().count(), hunk.patched().count())
        });
        hunk.start = claimed_start.filter(|_| fits);
        hunk
    }
}

/// Parses the first line and the number of lines on each side from a header such as `@@ -3,2 +3
/// @@`.
fn parse_ranges(header: &str) -> Option<[(usize, usize); 2]> {
    let mut words = header.split_whitespace().skip(1);
    let mut range = |sign| {
        let word = words.next()?.strip_prefix(sign)?;
        let (first, count) = word.split_once(',').unwrap_or((word, "1"));
        first.parse().ok().zip(count.parse().ok())
    };
    Some([range('-')?, range('+')?])
}

fn is_header(line: &str) -> bool {
    line.starts_with("@@")
}

/// Returns the hunks of every fenced block that is a diff, or else those in the reply's own lines.
pub fn read(reply: &str) -> Vec<Hunk> {
    let is_diff = |block: &Block| {
        block.is_diff()
            || block.text.lines().any(is_header)
            || (block.text.starts_with("--- ") && block.text.contains("\n+++ "))
    };
    let fenced: Vec<Block> = blocks(reply).into_iter().filter(is_diff).collect();
    if fenced.is_empty() {
        let is_diff_line =
            |line: &&str| line.is_empty() || line.starts_with([' ', '+', '-', '\\', '@']);
        let lines = reply.lines().skip_while(|line| !is_header(line)).take_while(is_diff_line);
        return split(&lines.collect::<Vec<_>>());
    }
    fenced.iter().flat_map(|block| split(&block.text.lines().collect::<Vec<_>>())).collect()
}

fn split(lines: &[&str]) -> Vec<Hunk> {
    let Some(first) = lines.iter().position(|line| is_header(line)) else {
        let body = &lines[lines.iter().take_while(|line| is_file_header(line)).count()..];
        return Some(Hunk::of("", trimmed(body))).filter(Hunk::has_changes).into_iter().collect();
    };
    let hunk = |part: &[&str]| {
        // Lines that look like the next file's header belong to this hunk if its counts say so.
        Some(Hunk::of(part[0], &part[1..]))
            .filter(|whole| whole.start.is_some())
            .unwrap_or_else(|| Hunk::of(part[0], trimmed(&part[1..])))
    };
    lines[first..].chunk_by(|_, next| !is_header(next)).map(hunk).collect()
}

fn is_file_header(line: &str) -> bool {
    let name = line.strip_prefix("--- ").or_else(|| line.strip_prefix("+++ "));
    name.is_some()
        || line.starts_with("diff --")
        || (line.starts_with("index ") && line.contains(".."))
}

fn trimmed<'a, 'b>(body: &'a [&'b str]) -> &'a [&'b str] {
    &body[..body.len()
        - body.iter().rev().take_while(|line| line.is_empty() || is_file_header(line)).count()]
}
