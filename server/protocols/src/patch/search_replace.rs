//! Parses search-and-replace blocks, which many models send in place of a unified diff.

use super::hunks::{Hunk, LineKind};

/// Returns a hunk for each block. A block that is not closed is left out.
pub fn read(reply: &str) -> Vec<Hunk> {
    let mut hunks = Vec::new();
    let mut lines = Vec::new();
    let mut side = None;
    for line in reply.lines() {
        match side {
            _ if is_marker(line, ['<', '-'], "SEARCH") => {
                lines.clear();
                side = Some(LineKind::Removed);
            }
            Some(LineKind::Removed) if is_marker(line, ['='; 2], "") => {
                side = Some(LineKind::Added)
            }
            Some(LineKind::Added) if is_marker(line, ['>', '+'], "REPLACE") => {
                let lines = std::mem::take(&mut lines);
                hunks.push(Hunk {
                    lines,
                    start: None,
                    claimed_start: None,
                    ends_with_newline: None,
                });
                side = None;
            }
            Some(kind) => lines.push((kind, line.to_owned())),
            None => {}
        }
    }
    hunks
}

fn is_marker(line: &str, signs: [char; 2], word: &str) -> bool {
    let line = line.trim();
    let rest = line.trim_start_matches(signs);
    line.len() - rest.len() >= 3 && rest.trim_matches([' ', '>']) == word
}
