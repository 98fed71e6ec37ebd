//! Applies a diff leniently, finding each hunk by its old text.

use super::hunks::{Hunk, LineKind};

type Lines = [(LineKind, String)];

/// The ways to normalise lines before comparing them, from the strictest to the loosest.
const NORMALISERS: [fn(&str) -> &str; 3] = [|line| line, str::trim_end, str::trim];
/// The limits on context lines to try at each end of a hunk, starting with no limit.
const CONTEXT_LIMITS: [usize; 5] = [usize::MAX, 3, 2, 1, 0];

/// Applies the hunks in order. A hunk that fits in several places goes to the one nearest its
/// header's line if `use_line_numbers` is set, and otherwise to the first.
pub fn apply(
    before: &[&str],
    hunks: &[Hunk],
    use_line_numbers: bool,
) -> Result<Vec<String>, String> {
    let mut program: Vec<String> = before.iter().map(|line| (*line).to_owned()).collect();
    // `origins` holds each line's original index, or that of the line that it replaced.
    let mut origins: Vec<usize> = (0..before.len()).collect();
    let mut end_of_last = 0;
    for (number, hunk) in (1..).zip(hunks).filter(|(_, hunk)| hunk.has_changes()) {
        let (lines, start) = if hunk.old().all(|line| line.trim().is_empty()) {
            let added: Vec<_> =
                hunk.lines.iter().filter(|(kind, _)| *kind == LineKind::Added).cloned().collect();
            let stated = hunk.claimed_start.filter(|_| !redefines(&program, &added));
            (
                added,
                stated.map_or(program.len(), |start| {
                    origins.partition_point(|origin| *origin < start)
                }),
            )
        } else {
            let found = with_reduced_context(&hunk.lines).find_map(|(dropped, lines)| {
                let hint = match hunk.claimed_start {
                    _ if !use_line_numbers => Hint::From(0),
                    Some(start) => Hint::Near(
                        origins.partition_point(|line| *line < start.saturating_add(dropped)),
                    ),
                    None => Hint::From(end_of_last),
                };
                Some((lines.to_vec(), find(&program, lines, hint)?))
            });
            found.ok_or_else(|| {
                format!("The lines that hunk {number} of the diff changes are not in the code.")
            })?
        };
        let replaced = start..start + old(&lines).count();
        let patched = patched(&program[replaced.clone()], &lines);
        let origin = origins.get(start).copied().unwrap_or(before.len());
        let kept = origins[replaced.clone()].iter().copied();
        let moved: Vec<_> = kept
            .chain(std::iter::repeat(origins[..replaced.end].last().copied().unwrap_or(origin)))
            .take(patched.len())
            .collect();
        end_of_last = start + patched.len();
        origins.splice(replaced.clone(), moved);
        program.splice(replaced, patched);
    }
    Ok(program)
}

/// Returns whether the added lines define a function that the program already has. The new version
/// must then come after the old one to take its place.
fn redefines(program: &[String], added: &Lines) -> bool {
    let heads =
        added.iter().filter_map(|(_, line)| Some(line.strip_prefix("def ")?.split_once('(')?.0));
    heads
        .map(|name| format!("def {name}("))
        .any(|head| program.iter().any(|line| line.starts_with(&head)))
}

fn old(lines: &Lines) -> impl Iterator<Item = &(LineKind, String)> {
    lines.iter().filter(|(kind, _)| *kind != LineKind::Added)
}

/// Yields the hunk with less and less context, and how many lines each version has lost from its
/// top. Every version keeps some old text to say where it goes.
fn with_reduced_context(lines: &Lines) -> impl Iterator<Item = (usize, &Lines)> {
    let is_context = |(kind, _): &&(LineKind, String)| *kind == LineKind::Kept;
    let above = lines.iter().take_while(is_context).count();
    let below = lines.iter().rev().take_while(is_context).count();
    let mut kept: Vec<_> = CONTEXT_LIMITS
        .iter()
        .flat_map(|a| CONTEXT_LIMITS.map(|b| (above.min(*a), below.min(b))))
        .collect();
    kept.sort_by_key(|(a, b)| std::cmp::Reverse((a + b, *a)));
    kept.dedup();
    let narrowed = kept
        .into_iter()
        .map(move |(a, b)| (above - a, &lines[above - a..lines.len() - (below - b)]));
    narrowed.filter(|(_, lines)| old(lines).any(|(_, text)| !text.trim().is_empty()))
}

/// A rule for choosing among several places where a hunk fits.
#[derive(Clone, Copy)]
enum Hint {
    /// The place nearest to this line.
    Near(usize),
    /// The first place from this line on, or else the first of all.
    From(usize),
}

/// Returns the line that a `Near` hint names if the hunk fits there. Otherwise returns the best
/// place under the strictest comparison that fits anywhere.
fn find(program: &[String], lines: &Lines, hint: Hint) -> Option<usize> {
    let wanted: Vec<&str> = old(lines).map(|(_, text)| &**text).collect();
    let fits = |start: usize, normalise: fn(&str) -> &str| {
        let window = program.get(start..start + wanted.len());
        window.is_some_and(|window| {
            window.iter().zip(&wanted).all(|(a, b)| normalise(a) == normalise(b))
        })
    };
    if let Hint::Near(line) = hint
        && fits(line, str::trim)
    {
        return Some(line);
    }
    NORMALISERS.into_iter().find_map(|normalise| {
        let places = (0..program.len()).filter(|start| fits(*start, normalise));
        places.min_by_key(|start| match hint {
            Hint::Near(line) => start.abs_diff(line),
            Hint::From(line) => usize::from(*start < line),
        })
    })
}

/// Returns the lines that replace `found`. Context stays as the program has it, and added lines are
/// re-indented by as much as the hunk's old lines were off.
fn patched(found: &[String], lines: &Lines) -> Vec<String> {
    let indent = |line: &str| (line.len() - line.trim_start_matches(' ').len()) as isize;
    let shift_of = |wanted: LineKind| {
        let mut pairs = found.iter().zip(old(lines));
        let (actual, (_, written)) =
            pairs.find(|(actual, (kind, _))| *kind == wanted && !actual.trim().is_empty())?;
        Some(indent(actual) - indent(written))
    };
    // Context that is indented one space too little has only lost the diff's leading space.
    let shift = shift_of(LineKind::Removed)
        .or(shift_of(LineKind::Kept).filter(|shift| *shift != 1))
        .unwrap_or(0);
    let mut found = found.iter();
    let line = |(kind, text): &(LineKind, String)| match kind {
        LineKind::Kept => found.next().cloned(),
        LineKind::Removed => found.next().and(None),
        LineKind::Added if text.trim().is_empty() => Some(text.clone()),
        LineKind::Added => {
            Some(" ".repeat((indent(text) + shift).max(0) as usize) + text.trim_start_matches(' '))
        }
    };
    lines.iter().filter_map(line).collect()
}
