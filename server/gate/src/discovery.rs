//! Tells test files from product code. Product code that was pinned would never be checked, so a
//! test-like name alone is not enough.

use std::path::{Path, PathBuf};

use crate::mirror::is_source;
use crate::tree::{Entry, Tree};

const TEST_FOLDERS: [&str; 5] = ["tests", "test", "__tests__", "spec", "testing"];
/// Files whose mere presence changes what pytest runs.
const PYTEST_CONFIG_FILES: [&str; 3] = ["conftest.py", "pytest.ini", ".pytest.ini"];
/// Folders of expected output, at any depth. `fixtures` is not listed, since a folder of that name
/// can belong to the product.
const EXPECTED_FOLDERS: [&str; 5] =
    ["__snapshots__", "__image_snapshots__", "__fixtures__", "__mocks__", "testdata"];
const EXPECTED_SUFFIXES: [&str; 4] = [".snap", ".snapshot", ".ambr", ".golden"];
const DECLARATIONS: [&str; 9] = [
    "def test",
    "test(",
    "it(",
    "describe",
    "[test]",
    "::test]",
    "func Test",
    "@Test",
    "node:test",
];

fn declares_tests(entry: &Entry) -> bool {
    let Entry::File(source) = entry else { return false };
    let declarations = if source.extension().is_some_and(|end| end == "py") {
        &DECLARATIONS[..1]
    } else {
        &DECLARATIONS
    };
    is_source(source)
        && std::fs::read_to_string(source)
            .is_ok_and(|text| declarations.iter().any(|words| text.contains(words)))
}

fn is_test_file(path: &Path, entry: &Entry) -> bool {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let is_named = ["test", "tests"].contains(&&*stem)
        || ["test_", "test-"].iter().any(|start| stem.starts_with(start))
        || ["_test", "-test", ".test", ".spec", "_spec"].iter().any(|end| stem.ends_with(end));
    is_pytest_config(path)
        || path.to_string_lossy().ends_with("_test.go")
        || (is_named && declares_tests(entry))
}

pub fn is_pytest_config(path: &Path) -> bool {
    PYTEST_CONFIG_FILES.iter().any(|name| path.ends_with(name))
}

fn is_expected_output(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    EXPECTED_FOLDERS.contains(&&*name) || EXPECTED_SUFFIXES.iter().any(|end| name.ends_with(end))
}

/// Returns the snapshots that belong to these test files, and lie beside them or in a folder beside
/// them.
pub fn snapshots_of(tests: &[PathBuf], tree: &Tree) -> Vec<PathBuf> {
    let belongs = |path: &Path, test: &Path| {
        let is_near = path.ancestors().skip(1).take(2).any(|folder| Some(folder) == test.parent());
        let name = path.file_name().unwrap_or_default();
        let stem = test.file_stem().unwrap_or_default();
        is_near
            && !path.starts_with(test)
            && name.as_encoded_bytes().starts_with(stem.as_encoded_bytes())
    };
    let expected = tree.keys().filter(|path| is_expected_output(path));
    expected.filter(|path| tests.iter().any(|test| belongs(path, test))).cloned().collect()
}

/// Returns every file that looks like a test, whether or not it is in a test folder.
pub fn find_test_files(tree: &Tree) -> Vec<PathBuf> {
    tree.iter()
        .filter(|(path, entry)| is_test_file(path, entry))
        .map(|(path, _)| path.clone())
        .collect()
}

/// Returns the outermost folders and files that hold tests or their expected output.
pub fn discover_tests(tree: &Tree) -> Vec<PathBuf> {
    let mut found: Vec<PathBuf> = Vec::new();
    for (path, entry) in tree {
        let holds_tests = || {
            tree.range(path.clone()..)
                .take_while(|(inner, _)| inner.starts_with(path))
                .any(|(_, entry)| declares_tests(entry))
        };
        let is_outermost = !found.last().is_some_and(|outer| path.starts_with(outer));
        // `testing` counts only at the top level. Within a package, it is as likely to be product
        // code.
        let is_test_folder = || {
            *entry == Entry::Folder
                && (TEST_FOLDERS[..4].iter().any(|name| path.ends_with(name))
                    || path == Path::new(TEST_FOLDERS[4]))
                && holds_tests()
        };
        if is_outermost
            && (is_test_folder() || is_test_file(path, entry) || is_expected_output(path))
        {
            found.push(path.clone());
        }
    }
    found
}
