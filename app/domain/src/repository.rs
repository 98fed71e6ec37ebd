//! A team's own project: its files at one moment, its tests, and what it takes to run them.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Digest, FileEdit, Overlay};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Repository {
    /// The digest of the files and the tests. It is the same on any machine.
    pub digest: Digest,
    /// The store keeps the files apart from the rest.
    #[serde(skip)]
    pub snapshot: Snapshot,
    pub tests: TestSuite,
    pub toolchain: Toolchain,
    /// The files that are not in the snapshot, each with the reason.
    pub withheld: BTreeMap<String, String>,
    /// The mutations that no test noticed, in tasks and in functions that were left out.
    pub survivors: Vec<Survivor>,
}

impl PartialEq for Repository {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl Eq for Repository {}

impl Hash for Repository {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.digest.0.hash(state);
    }
}

/// A project's files by their paths, which are relative and have `/` between folders.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot(pub BTreeMap<String, SnapshotFile>);

#[derive(Clone, Debug, PartialEq)]
pub struct SnapshotFile {
    pub kind: FileKind,
    /// The file's bytes, or a link's target.
    pub content: Vec<u8>,
}

crate::word_enum! {
    "lowercase",
    pub enum FileKind {
        Plain,
        Executable,
        Link,
    }
}

impl Snapshot {
    /// Returns a snapshot of plain text files.
    pub fn of_texts<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let file = |text: &str| SnapshotFile { kind: FileKind::Plain, content: text.into() };
        Self(files.into_iter().map(|(path, text)| (path.into(), file(text))).collect())
    }

    pub fn digest(&self) -> Digest {
        let files = self.0.iter().map(|(path, file)| (path, file.kind, Digest::of(&file.content)));
        Digest::of_json(&files.collect::<Vec<_>>())
    }

    /// Returns nothing for a link, or for a file that is missing or is not UTF-8 text.
    pub fn text(&self, path: &str) -> Option<&str> {
        let file = self.0.get(path).filter(|file| file.kind != FileKind::Link)?;
        str::from_utf8(&file.content).ok().filter(|text| !text.contains('\0'))
    }

    /// Returns a file's text once some edits are made.
    pub fn text_under<'a>(&'a self, overlay: &'a Overlay, path: &str) -> Option<&'a str> {
        overlay.get(path).map_or_else(|| self.text(path), |edit| edit.text.as_deref())
    }

    /// Records a file's new text, or its deletion. A file that is as it was leaves the overlay.
    pub fn edit(&self, overlay: &mut Overlay, path: &str, text: Option<String>) {
        let original = self.text(path).map(str::to_owned);
        let is_as_it_was =
            if text.is_some() { text == original } else { !self.0.contains_key(path) };
        if is_as_it_was {
            overlay.remove(path);
        } else {
            overlay.insert(path.into(), FileEdit { original, text });
        }
    }
}

/// Says whether a path stays inside a project, and is spelled in only one way.
pub fn is_plain_path(path: &str) -> bool {
    let is_name = |name: &str| !["", ".", "..", ".git"].contains(&name) && name.len() <= 255;
    path.len() <= 1024 && !path.contains(char::is_control) && path.split('/').all(is_name)
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TestSuite {
    /// The command as the user gave it, or as it was recognised.
    pub plain_command: Vec<String>,
    /// The same, with the options that make it report on every test.
    pub command: Vec<String>,
    /// The files, folders or patterns that the command writes its reports to.
    pub reports: Vec<String>,
    /// The files and folders of tests, which no candidate can change.
    pub pinned: Vec<String>,
    /// The tests that every candidate must pass.
    pub passing: Vec<String>,
    /// The tests that decide nothing, each with the reason.
    pub set_aside: BTreeMap<String, String>,
    /// The report reader's rules for giving each test one name.
    pub naming: serde_json::Value,
    /// How long the tests took after an edit, on the machine that made the suite.
    pub seconds: f64,
}

/// What the tests need of the machine that runs them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Toolchain {
    /// The path at which the tests see their copy of the project.
    pub root: PathBuf,
    /// Compilers, interpreters and package caches, which are mounted read-only at their own paths.
    pub mounts: Vec<PathBuf>,
    /// Installed dependencies and other untracked files, by their paths in the project.
    pub links: BTreeMap<String, PathBuf>,
    pub env: BTreeMap<String, String>,
    /// Settings files for the tools, without their secrets, by their paths in the sandbox.
    pub settings: BTreeMap<PathBuf, String>,
    /// The commands that print the tools' versions.
    pub probes: Vec<Vec<String>>,
    /// Those versions and a digest of the dependencies, when the suite was made.
    pub identity: String,
}

/// The function that a repository task is about.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TargetFunction {
    pub path: String,
    /// Its name after those of the classes around it, as in `Invoice.total`.
    pub name: String,
    /// Its parameter list, which tells overloads apart.
    pub signature: String,
    /// How many mutations of it compiled, and how many of those a test caught.
    pub mutations: u32,
    pub caught: u32,
    /// The parts of other files that use it.
    pub callers: Vec<Excerpt>,
}

impl TargetFunction {
    pub fn short_name(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or(&self.name)
    }

    /// Returns the share of the mutations that compiled which a test caught.
    pub fn strength(&self) -> f64 {
        f64::from(self.caught) / f64::from(self.mutations.max(1))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Excerpt {
    pub path: String,
    /// The number of its first line, counted from 1.
    pub line: usize,
    pub text: String,
}

/// A change to one line that passed every test.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Survivor {
    pub task_id: String,
    pub line: usize,
    pub before: String,
    pub after: String,
}
