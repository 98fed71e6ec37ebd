//! Splits an answer into its pieces of code, each with the file that the answer says it is for.

use turnproof_syntax::{Language, SourceFile};

use crate::fences::{Block, blocks, fenced_as};

/// The endings of the files, other than source files, that an answer may name.
const OTHER_ENDINGS: [&str; 11] =
    [".pyi", ".html", ".css", ".json", ".toml", ".xml", ".yml", ".yaml", ".cfg", ".ini", ".md"];
const PROSE_LABELS: [&str; 9] =
    ["bash", "sh", "shell", "console", "text", "output", "pycon", "markdown", "md"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PartKind {
    /// A whole file, or some definitions.
    Code,
    /// One file's hunks or search-and-replace blocks.
    Diff,
    Deletion,
}

#[derive(Debug)]
pub struct Part {
    pub kind: PartKind,
    pub path: Option<String>,
    pub text: String,
}

/// `home` is the path of the file that has the task's function.
pub fn read(reply: &str, home: &str) -> Vec<Part> {
    let mut fenced = blocks(reply);
    let replacements = replacements(reply);
    if fenced.is_empty() && replacements.is_empty() {
        let is_code = SourceFile::parse(home, reply).is_some_and(|file| !file.has_errors);
        let bare = Block { text: reply.into(), ..Block::default() };
        fenced.extend((is_code || is_diff(&bare)).then_some(bare));
    }
    let parts =
        fenced.into_iter().filter(|block| !block.text.lines().any(is_search)).flat_map(|block| {
            if is_diff(&block) {
                diffs(&block)
            } else if PROSE_LABELS.contains(&&*block.language) || shows_old_code(&block) {
                Vec::new()
            } else {
                files(&block)
            }
        });
    parts.chain(replacements).collect()
}

fn is_diff(block: &Block) -> bool {
    block.is_diff() || block.text.lines().any(|line| line.starts_with("@@ ") || line == "@@")
}

fn shows_old_code(block: &Block) -> bool {
    let caption = block.caption.trim_matches(|c: char| !c.is_alphabetic()).to_lowercase();
    ["before", "original", "original code", "old", "old code"].contains(&&*caption)
}

fn is_search(line: &str) -> bool {
    line.trim().starts_with(['<', '-']) && line.trim().trim_end_matches('>').ends_with(" SEARCH")
}

/// Lists the words of a line that are paths of files.
fn paths_in(line: &str) -> Vec<&str> {
    let words = line.split(|c: char| c.is_whitespace() || "`*\"'():,=<>#".contains(c));
    let is_path = |word: &&str| {
        (Language::of_path(word).is_some()
            || OTHER_ENDINGS.iter().any(|ending| word.ends_with(ending)))
            && !word.starts_with("//")
            && !["Node.js", "Next.js", "Vue.js"].contains(word)
    };
    words.map(|word| word.trim_end_matches('.')).filter(is_path).collect()
}

/// Returns the path of a line that is little but a path, as in `// File: src/a.go (new)`.
fn lone_path(line: &str) -> Option<&str> {
    let words = line.split_whitespace().filter(|word| word.contains(char::is_alphanumeric)).count();
    paths_in(line).first().copied().filter(|_| words <= 4)
}

fn stated_path(block: &Block) -> Option<String> {
    // Of "Move it from a.py to b.py:", the last is the one that the block holds.
    let in_caption = || {
        paths_in(&block.caption).last().copied().filter(|path| {
            let rest = block.caption.rsplit(*path).next().unwrap_or_default();
            rest.split_whitespace().count() <= 6
        })
    };
    // A heading that is only a path outweighs a sentence under it that mentions another.
    let is_heading = |line: &&String| {
        line.split_whitespace().filter(|word| word.contains(char::is_alphabetic)).count() <= 2
    };
    let in_heading =
        || block.introduction.iter().rev().filter(is_heading).find_map(|line| lone_path(line));
    paths_in(&block.info).first().copied().or_else(in_heading).or_else(in_caption).map(Into::into)
}

/// A comment that names a file starts that file, if the block begins with such a comment.
fn files(block: &Block) -> Vec<Part> {
    fn header(line: &str) -> Option<&str> {
        let is_comment = ["#", "//", "/*"].iter().any(|start| line.starts_with(start));
        lone_path(line).filter(|path| is_comment || line.trim() == *path)
    }
    let text = block.text.trim_start_matches('\n');
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    if lines.first().and_then(|line| header(line)).is_none() {
        return vec![Part { kind: PartKind::Code, path: stated_path(block), text: text.into() }];
    }
    let file = |lines: &[&str]| Part {
        kind: PartKind::Code,
        path: header(lines[0]).map(Into::into),
        text: lines[1..].concat().trim_start_matches('\n').into(),
    };
    lines.chunk_by(|_, next| header(next).is_none()).map(file).collect()
}

/// Splits a unified diff at its files' headers.
fn diffs(block: &Block) -> Vec<Part> {
    let lines: Vec<&str> = block.text.lines().collect();
    let starts_a_file = |at: &usize| {
        lines[*at].starts_with("--- ")
            && lines.get(at + 1).is_some_and(|next| next.starts_with("+++ "))
    };
    let starts: Vec<usize> = (0..lines.len()).filter(starts_a_file).collect();
    let diff = |path, lines: &[&str]| {
        let is_git_header = |line: &&&str| {
            ["diff --git", "new file mode", "deleted file mode", "index "]
                .iter()
                .any(|start| line.starts_with(start))
        };
        let own = &lines[..lines.len() - lines.iter().rev().take_while(is_git_header).count()];
        Part { kind: PartKind::Diff, path, text: fenced_as("diff", &own.join("\n")) }
    };
    if starts.is_empty() {
        return vec![diff(stated_path(block), &lines)];
    }
    let ends = starts.iter().skip(1).copied().chain([lines.len()]);
    let file = |(start, end): (&usize, usize)| {
        let [old, new] = [*start, start + 1].map(|at| {
            let path = lines[at][4..].split('\t').next().unwrap_or_default().trim();
            path.strip_prefix("a/").or(path.strip_prefix("b/")).unwrap_or(path).to_owned()
        });
        if new == "/dev/null" {
            return Part { kind: PartKind::Deletion, path: Some(old), text: String::new() };
        }
        // A header such as "+++ new" names no file.
        diff(Some(new).filter(|path| path.contains('.')), &lines[*start..end])
    };
    starts.iter().zip(ends).map(file).collect()
}

/// Gathers each search-and-replace block, with the last path that was named before it.
fn replacements(reply: &str) -> Vec<Part> {
    let mut parts: Vec<Part> = Vec::new();
    let mut path = None;
    let mut is_open = false;
    for line in reply.split_inclusive('\n') {
        if is_search(line) {
            parts.push(Part { kind: PartKind::Diff, path: path.clone(), text: String::new() });
            is_open = true;
        }
        match parts.last_mut().filter(|_| is_open) {
            Some(part) => part.text += line,
            None => path = lone_path(line).map(str::to_owned).or(path),
        }
        is_open &= !(line.trim().starts_with(['>', '+']) && line.trim().ends_with(" REPLACE"));
    }
    parts
}
