//! What a turn did to each file.

use leptos::prelude::*;
use turnproof_domain::{FileChange, GradedTurn, SOLUTION, TurnKind};

use crate::components::code;
use crate::components::layout::nothing;
use crate::words;

/// Further changed files are only named, so that a page of many turns stays small.
const MAX_FILES_SHOWN: usize = 12;
const MAX_PATH_CHARS: usize = 200;

pub fn all(earlier: &[GradedTurn], graded: &GradedTurn) -> AnyView {
    (program(earlier, graded), other_files(earlier, graded)).into_any()
}

fn newest_first(earlier: &[GradedTurn]) -> impl Iterator<Item = &GradedTurn> {
    earlier.iter().rev().filter(|one| one.turn.kind != TurnKind::Skipped)
}

/// Shows the program against the last one that was usable.
fn program(earlier: &[GradedTurn], graded: &GradedTurn) -> Option<AnyView> {
    let after = graded.code()?;
    let before = newest_first(earlier).find_map(|one| Some((one.turn.index, one.usable_code()?)));
    let (note, body) = match before {
        None => (String::new(), code::listing(SOLUTION, after)),
        Some((turn, before)) if before.trim() == after.trim() => {
            (format!("the same as at turn {turn}"), code::listing(SOLUTION, after))
        }
        Some((turn, before)) => {
            (format!("changes since turn {turn}"), code::diff(SOLUTION, before, after))
        }
    };
    Some(view! { <FileSection title="The code" note=note>{body}</FileSection> }.into_any())
}

/// Shows each other file that differs from the turn before, and names the rest.
fn other_files(earlier: &[GradedTurn], graded: &GradedTurn) -> AnyView {
    let after = graded.files();
    // A chat model's answer to a repository is applied to the last files that could be built on.
    let is_applied = after.overlay().is_some() && graded.turn.workspace.overlay().is_none();
    let previous =
        newest_first(earlier).find(|one| !is_applied || one.usable_workspace().is_some());
    let before = previous.map(GradedTurn::files).unwrap_or_default();
    if after.overlay().is_none() && before.overlay().is_some() {
        return ().into_any();
    }
    let mut changes = after.changes_since(&before);
    changes.retain(|change| change.path != SOLUTION || after.overlay().is_some());
    if changes.is_empty() && after.overlay().is_some() {
        return nothing("No file changed.");
    }
    let since = previous.map_or(0, |one| one.turn.index);
    let (shown, named) = changes.split_at(changes.len().min(MAX_FILES_SHOWN));
    let unchanged = after.files().iter().filter_map(|(path, text)| {
        (path != SOLUTION && before.files().get(path) == Some(text)).then_some(&**path)
    });
    (
        shown.iter().map(|change| changed_file(change, since)).collect_view(),
        list("Also changed", named.iter().map(|change| change.path)),
        list("Unchanged", unchanged),
    )
        .into_any()
}

fn changed_file(&FileChange { path, before, after }: &FileChange<'_>, since: u32) -> AnyView {
    let note = match (before, after) {
        (None, _) => "new".into(),
        (_, None) => "deleted".into(),
        _ => format!("changes since turn {since}"),
    };
    let (before, after) = (before.unwrap_or_default(), after.unwrap_or_default());
    let body = if before.trim_end() != after.trim_end() {
        code::diff(path, before, after)
    } else if after.trim().is_empty() {
        nothing("The file is empty.")
    } else {
        nothing("Only the blank space at its end changed.")
    };
    let title = words::clipped(path, MAX_PATH_CHARS);
    view! { <FileSection title=title note=note>{body}</FileSection> }.into_any()
}

fn list<'a>(label: &str, paths: impl Iterator<Item = &'a str>) -> Option<AnyView> {
    let paths: Vec<_> = paths.map(|path| words::clipped(path, MAX_PATH_CHARS)).collect();
    let text = format!("{label}: {}.", paths.join(", "));
    (!paths.is_empty()).then(|| view! { <p class="about paths">{text}</p> }.into_any())
}

#[component]
fn FileSection(#[prop(into)] title: String, note: String, children: Children) -> impl IntoView {
    view! {
        <section>
            <h3 class="paths">{title}<small>{note}</small></h3>
            {children()}
        </section>
    }
}
