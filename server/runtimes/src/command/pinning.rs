//! Lays the pinned tests and the runner's settings over a candidate, so that changing them gains nothing.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use turnproof_domain::{Repository, Workspace, is_plain_path};
use turnproof_syntax::editing::with_original_tests;

/// The files that say which tests run and how, or that a runner loads by itself, at any depth.
const SETTINGS: [&str; 27] = [
    "conftest.py",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    "pyproject.toml",
    "setup.cfg",
    "tox.ini",
    "sitecustomize.py",
    "usercustomize.py",
    "pytest.py",
    "package.json",
    "package-lock.json",
    "pnpm-lock.yaml",
    "yarn.lock",
    "go.mod",
    "go.sum",
    "go.work",
    "Cargo.toml",
    "Cargo.lock",
    "build.rs",
    "pom.xml",
    "mvnw",
    "gradlew",
    "Makefile",
    ".npmrc",
    ".python-version",
    ".node-version",
];
const SETTINGS_PREFIXES: [&str; 13] = [
    "vitest.",
    "vite.config.",
    "jest.",
    "babel.config.",
    ".babelrc",
    ".mocharc",
    ".taprc",
    ".nycrc",
    "tsconfig",
    "rust-toolchain",
    "build.gradle",
    "settings.gradle",
    ".env",
];
const SETTINGS_FOLDERS: [&str; 8] = [
    ".cargo",
    ".mvn",
    "node_modules",
    "__pycache__",
    "__mocks__",
    "__snapshots__",
    "_pytest",
    "pytest",
];
/// A new file with such a name would be run as a test, and could interfere with the others.
const TEST_ENDINGS: [&str; 4] = ["_test.go", "_test.py", "Test.java", ".pth"];

/// The files to write into the project's copy, or without a text to delete from it, by path.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Changes(pub BTreeMap<String, Option<String>>);

impl Changes {
    /// Returns what a candidate has changed, but for the tests and their settings.
    pub fn of(repository: &Repository, workspace: &Workspace) -> Self {
        let mut changes = BTreeMap::new();
        for (path, edit) in workspace.overlay().into_iter().flatten() {
            if !is_plain_path(path) || is_pinned(repository, path) {
                continue;
            }
            let original = repository.snapshot.text(path);
            let with_tests = with_original_tests(
                path,
                original.unwrap_or_default(),
                edit.text.as_deref().unwrap_or_default(),
            );
            let text = (edit.text.is_some() || !with_tests.is_empty()).then_some(with_tests);
            if text.is_none() || text.as_deref() != original {
                changes.insert(path.clone(), text);
            }
        }
        Self(changes)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Says whether a file is a test or a setting, or is in the way of one or of a dependency.
pub fn is_pinned(repository: &Repository, path: &str) -> bool {
    let tests = &repository.tests;
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let kept = tests.pinned.iter().chain(&tests.reports).chain(repository.toolchain.links.keys());
    let overlaps =
        |other: &String| Path::new(path).starts_with(other) || Path::new(other).starts_with(path);
    let is_new_test = !repository.snapshot.0.contains_key(path)
        && (TEST_ENDINGS.iter().any(|end| name.ends_with(end))
            || name.starts_with("test_")
            || [".test.", ".spec."].iter().any(|mark| name.contains(mark)));
    kept.into_iter().any(overlaps)
        || is_new_test
        || SETTINGS.contains(&name)
        || SETTINGS_PREFIXES.iter().any(|start| name.starts_with(start))
        || folders.split('/').any(|folder| SETTINGS_FOLDERS.contains(&folder))
}
