//! Applies a reply's diff to the one program that it is about. File names play no part.

mod hunks;
mod lenient;
mod search_replace;

use hunks::Hunk;

/// The size limits for finding hunks by their text, which takes time in proportion to the product
/// of the two sizes.
const MAX_HUNK_LINES: usize = 5_000;
const MAX_PROGRAM_LINES: usize = 20_000;

#[derive(Debug, PartialEq)]
pub enum Unapplied {
    /// The reply holds no diff. It may hold a whole program.
    Absent,
    /// The reply's diff changes nothing.
    Empty,
    Failed(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Applier {
    /// This applier takes only a unified diff whose line numbers, counts and whitespace are right.
    Strict,
    /// This applier puts each hunk where its header points, or at the nearest match. It takes
    /// search-and-replace blocks too.
    Nearest,
    /// This applier puts each hunk at its first match, as the code of the published security
    /// benchmark does.
    FirstMatch,
}

pub fn holds_diff(reply: &str) -> bool {
    !hunks::read(reply).is_empty() || !search_replace::read(reply).is_empty()
}

/// Applies all of the diff or none of it. A diff that is exactly right means the same to every
/// applier.
pub fn apply(program: &str, reply: &str, applier: Applier) -> Result<String, Unapplied> {
    let before: Vec<&str> = program.lines().collect();
    let unified = hunks::read(reply);
    let replacements = search_replace::read(reply);
    let hunks = match applier {
        _ if replacements.is_empty() => unified,
        Applier::Nearest => replacements,
        _ if unified.iter().any(|hunk| hunk.claimed_start.is_some()) => unified,
        _ => {
            let why = "The reply has search-and-replace blocks, and not a unified diff.";
            return Err(Unapplied::Failed(why.into()));
        }
    };
    if hunks.is_empty() {
        return Err(Unapplied::Absent);
    }
    if !hunks.iter().any(Hunk::has_changes) {
        return Err(Unapplied::Empty);
    }
    let size: usize = hunks.iter().map(|hunk| hunk.lines.len()).sum();
    let is_searchable = size <= MAX_HUNK_LINES && before.len() <= MAX_PROGRAM_LINES;
    let after = match apply_strictly(&before, &hunks) {
        Err(_) if applier != Applier::Strict && is_searchable => {
            lenient::apply(&before, &hunks, applier == Applier::Nearest)
        }
        strict => strict,
    };
    let mut text: String =
        after.map_err(Unapplied::Failed)?.into_iter().map(|line| line + "\n").collect();
    let stated = hunks.iter().rev().find_map(|hunk| hunk.ends_with_newline);
    if !stated.unwrap_or(program.is_empty() || program.ends_with('\n')) {
        text.pop();
    }
    if text == program { Err(Unapplied::Empty) } else { Ok(text) }
}

fn apply_strictly(before: &[&str], hunks: &[Hunk]) -> Result<Vec<String>, String> {
    let mut after = Vec::<&str>::new();
    let mut done = 0;
    for (number, hunk) in (1..).zip(hunks) {
        let wrong = |why: &str| format!("Hunk {number} of the diff {why}.");
        let start = hunk
            .start
            .ok_or_else(|| wrong("has line numbers or counts that do not fit its lines"))?;
        let old: Vec<&str> = hunk.old().collect();
        if start < done || before.get(start..).is_none_or(|rest| !rest.starts_with(&old)) {
            return Err(wrong(&format!("does not match the code at line {}", start + 1)));
        }
        after.extend(before[done..start].iter().copied().chain(hunk.patched()));
        done = start + old.len();
    }
    Ok(after.iter().chain(&before[done..]).map(|line| (*line).to_owned()).collect())
}
