//! The files that a turn leaves behind.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// The file that holds a function task's program.
pub const SOLUTION: &str = "solution.py";

/// The contents of files, keyed by path. Paths are relative and have `/` between folders.
pub type Files = BTreeMap<String, String>;

/// The files of a working copy. A chat model's workspace has at most [`SOLUTION`], and an agent's
/// has every file that it wrote.
///
/// A path can come from an upload, so whoever writes these files to a disk must check it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Released", into = "Released")]
pub struct Workspace {
    files: Files,
    /// A repository task has this in place of `files`.
    overlay: Option<Overlay>,
}

/// The files that differ from a repository's snapshot, keyed by path.
pub type Overlay = BTreeMap<String, FileEdit>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileEdit {
    /// The snapshot's text, so that a diff can be shown without the snapshot. It is absent for a new
    /// file, and in an upload that has not been graded.
    pub original: Option<String>,
    /// The new text. It is absent if the file was deleted.
    pub text: Option<String>,
}

/// A file that differs between two workspaces. The side that lacks the file is absent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FileChange<'a> {
    pub path: &'a str,
    pub before: Option<&'a str>,
    pub after: Option<&'a str>,
}

impl Workspace {
    /// Joins a program and the files beside it, as exports and the API give them.
    pub fn from_parts(solution: Option<String>, mut others: Files) -> Self {
        // An uploaded module may have the program's file name. A `./` prefix keeps the two apart.
        if let Some(text) = others.remove(SOLUTION) {
            others.insert(format!("./{SOLUTION}"), text);
        }
        others.extend(solution.map(|code| (SOLUTION.to_owned(), code)));
        others.into()
    }

    pub fn over_snapshot(overlay: Overlay) -> Self {
        Self { files: Files::new(), overlay: Some(overlay) }
    }

    /// Returns the workspace that is a repository's snapshot as it stands.
    pub fn unchanged() -> Self {
        Self::over_snapshot(Overlay::new())
    }

    pub fn with_overlay(self, overlay: Option<Overlay>) -> Self {
        Self { overlay, ..self }
    }

    pub fn overlay(&self) -> Option<&Overlay> {
        self.overlay.as_ref()
    }

    /// Returns each changed file's new text, or nothing if it was deleted, as exports and the API do.
    pub fn changed_files(&self) -> Option<BTreeMap<String, Option<String>>> {
        Some(self.overlay()?.iter().map(|(path, edit)| (path.clone(), edit.text.clone())).collect())
    }

    /// Says whether there is a program, or a state of a repository, to test.
    pub fn has_code(&self) -> bool {
        self.solution().is_some() || self.overlay.is_some()
    }

    pub fn has_the_code_of(&self, other: &Self) -> bool {
        self.solution().map(str::trim) == other.solution().map(str::trim)
            && self.overlay == other.overlay
    }

    pub fn of_solution(code: &str) -> Self {
        Self::default().with_solution(code)
    }

    /// Returns a copy that has this program in place of its own.
    pub fn with_solution(&self, code: &str) -> Self {
        Self::from_parts(Some(code.to_owned()), self.other_files())
    }

    pub fn solution(&self) -> Option<&str> {
        self.files.get(SOLUTION).map(String::as_str)
    }

    /// Returns every file but the program.
    pub fn other_files(&self) -> Files {
        let others = self.files.iter().filter(|(path, _)| *path != SOLUTION);
        others.map(|(path, text)| (path.clone(), text.clone())).collect()
    }

    pub fn files(&self) -> &Files {
        &self.files
    }

    pub fn total_bytes(&self) -> usize {
        self.files.values().map(String::len).sum()
    }

    /// Lists the files that were added, changed or deleted since `before`, in order of path.
    pub fn changes_since<'a>(&'a self, before: &'a Self) -> Vec<FileChange<'a>> {
        let overlays = || self.overlay.iter().chain(&before.overlay);
        let own = self.files.keys().chain(before.files.keys());
        let paths: BTreeSet<&String> = own.chain(overlays().flat_map(Overlay::keys)).collect();
        let text =
            |side: &'a Self, path: &String| match side.overlay().and_then(|own| own.get(path)) {
                Some(edit) => edit.text.as_ref(),
                None => side
                    .files
                    .get(path)
                    .or_else(|| overlays().find_map(|one| one.get(path)?.original.as_ref())),
            };
        let change = |path: &'a String| FileChange {
            path,
            before: text(before, path).map(String::as_str),
            after: text(self, path).map(String::as_str),
        };
        paths.into_iter().map(change).filter(|change| change.before != change.after).collect()
    }
}

impl From<Files> for Workspace {
    fn from(files: Files) -> Self {
        Self { files, overlay: None }
    }
}

/// A workspace's JSON form. It must stay readable, because shared records store transcripts in it.
#[derive(Serialize, Deserialize)]
struct Released {
    code: Option<String>,
    #[serde(default)]
    modules: Files,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    overlay: Option<Overlay>,
}

impl From<Released> for Workspace {
    fn from(Released { code, modules, overlay }: Released) -> Self {
        Self::from_parts(code, modules).with_overlay(overlay)
    }
}

impl From<Workspace> for Released {
    fn from(Workspace { files: mut modules, overlay }: Workspace) -> Self {
        Self { code: modules.remove(SOLUTION), modules, overlay }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn files(all: &[(&str, &str)]) -> Files {
        all.iter().map(|(path, text)| (path.to_string(), text.to_string())).collect()
    }

    #[test]
    fn changes_list_what_was_added_changed_and_deleted_and_nothing_else() {
        let before = Workspace::from(files(&[("a/gone", "1"), ("b", "1"), ("same", "1")]));
        let after = Workspace::from(files(&[("b", "2"), ("c/new", "3"), ("same", "1")]));
        let changes: Vec<_> =
            after.changes_since(&before).iter().map(|it| (it.path, it.before, it.after)).collect();
        assert_eq!(
            changes,
            [("a/gone", Some("1"), None), ("b", Some("1"), Some("2")), ("c/new", None, Some("3"))]
        );
    }

    #[test]
    fn an_uploaded_module_with_the_programs_name_is_neither_lost_nor_graded_in_its_place() {
        let workspace = Workspace::from_parts(None, files(&[(SOLUTION, "module")]));
        assert_eq!(workspace.solution(), None);
        let graded = workspace.with_solution("program");
        assert_eq!(graded.files(), &files(&[("./solution.py", "module"), (SOLUTION, "program")]));
    }
}
