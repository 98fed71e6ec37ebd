//! Applying a reply's unified diff to the one program that it is about. File names play no part.

mod hunks;
mod lenient;

use hunks::Hunk;

/// Finding hunks by their text takes the product of these, so both are bounded.
const MOST_HUNK_LINES: usize = 5_000;
const MOST_PROGRAM_LINES: usize = 20_000;

#[derive(Debug, PartialEq)]
pub enum Unapplied {
    /// The reply holds no diff, or one that changes nothing.
    Empty,
    Failed(String),
}

pub fn holds_diff(reply: &str) -> bool {
    !hunks::read(reply).is_empty()
}

/// All of the diff or none. One that is exactly right means the same to both appliers.
pub fn apply(program: &str, reply: &str, is_strict: bool) -> Result<String, Unapplied> {
    let (hunks, before): (_, Vec<&str>) = (hunks::read(reply), program.lines().collect());
    if !hunks.iter().any(Hunk::has_changes) {
        return Err(Unapplied::Empty);
    }
    let size: usize = hunks.iter().map(|hunk| hunk.lines.len()).sum();
    let after = match strictly(&before, &hunks) {
        Err(_) if !is_strict && size <= MOST_HUNK_LINES && before.len() <= MOST_PROGRAM_LINES => {
            lenient::apply(&before, &hunks)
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

fn strictly(before: &[&str], hunks: &[Hunk]) -> Result<Vec<String>, String> {
    let (mut after, mut done) = (Vec::<&str>::new(), 0);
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
