//! One version of the tests: a copy of their files, and how each test fared.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use turnproof_domain::Digest;
use turnproof_formats::test_reports::Baseline;
use walkdir::WalkDir;

use crate::discovery::find_test_files;
use crate::tree::{Entry, Tree, is_cache, is_hidden};
use crate::{Error, Repository, Result, io_error, write_file};

/// The folder of pinned copies. Its files are named by digest, so that no runner collects them and
/// no search finds them.
const COPIES_FOLDER: &str = "tests";

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Layer {
    /// The test files and folders. Within them, only the files in `files` take part in the layer's
    /// runs.
    pub tests: Vec<PathBuf>,
    pub files: BTreeMap<PathBuf, PinnedFile>,
    /// The files that looked like tests when the layer was made. Any newer one is left out of the
    /// layer's runs.
    pub like_tests: BTreeSet<PathBuf>,
    pub baseline: Baseline,
    /// How many failures the runner counts but does not name; see
    /// [`turnproof_formats::test_reports::Report`].
    pub unnamed_failures: u32,
    /// How many tests fail under names that are never the same twice.
    #[serde(default)]
    pub varying_failures: usize,
    /// The exit code that all of the layer's runs shared. It is `None` if they differed, and in
    /// legacy pins.
    #[serde(default)]
    pub exit_code: Option<i32>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct PinnedFile {
    pub digest: Digest,
    pub mode: u32,
}

/// The current code with a layer's tests.
pub(crate) struct Overlaid {
    pub tree: Tree,
    /// The layer's files that have been changed or removed in the repository.
    pub edited: Vec<PathBuf>,
}

impl Repository {
    pub(crate) fn copy_of(&self, file: &PinnedFile) -> PathBuf {
        self.state_path(&format!("{COPIES_FOLDER}/{}-{:o}", file.digest.0, file.mode))
    }

    /// Copies these files and folders as they are now, and returns a layer with no baseline yet.
    pub(crate) fn copy_tests(&self, tests: Vec<PathBuf>, tree: &Tree) -> Result<Layer> {
        let mut files = BTreeMap::new();
        let is_copied =
            |path: &Path| !is_hidden(path) && !is_cache(path) && !path.ends_with("node_modules");
        for given in &tests {
            let walk = WalkDir::new(self.root.join(given))
                .into_iter()
                .filter_entry(|entry| is_copied(entry.path()));
            for found in walk.flatten().filter(|entry| {
                entry.file_type().is_file() || (entry.depth() == 0 && entry.path().is_file())
            }) {
                let path = found.path();
                let content = fs::read(path).map_err(io_error(path))?;
                let metadata = fs::metadata(path).map_err(io_error(path))?;
                let file = PinnedFile {
                    digest: Digest::of(&content),
                    mode: metadata.permissions().mode() & 0o777,
                };
                let copy = self.copy_of(&file);
                if !fs::read(&copy).is_ok_and(|kept| kept == content) {
                    write_file(&copy, &content)?;
                    fs::set_permissions(&copy, fs::Permissions::from_mode(file.mode))
                        .map_err(io_error(&copy))?;
                }
                files.insert(path.strip_prefix(&self.root).unwrap_or(path).to_owned(), file);
            }
        }
        Ok(Layer {
            tests,
            files,
            like_tests: find_test_files(tree).into_iter().collect(),
            ..Layer::default()
        })
    }

    pub(crate) fn overlay(&self, layer: &Layer, current: &Tree) -> Result<Overlaid> {
        let is_pinned = |path: &Path| layer.tests.iter().any(|given| path.starts_with(given));
        let added: BTreeSet<_> = find_test_files(current)
            .into_iter()
            .filter(|path| !layer.like_tests.contains(path))
            .collect();
        let mut tree = current.clone();
        let mut edited = Vec::new();
        // A link among the tests may lead to the product, which must be the current one.
        tree.retain(|path, entry| {
            !(matches!(entry, Entry::File(_)) && (is_pinned(path) || added.contains(path)))
        });
        for (path, file) in &layer.files {
            let is_intact = |path: &Path| {
                fs::read(path).is_ok_and(|content| Digest::of(content) == file.digest)
            };
            let copy = self.copy_of(file);
            if !is_intact(&copy) {
                return Err(Error::Runner(format!(
                    "the pinned copy of {} has been changed or removed; pin the tests again",
                    path.display()
                )));
            }
            edited.extend((!is_intact(&self.root.join(path))).then(|| path.clone()));
            // Replace whatever is at this path and at its parents now, so that nothing is written
            // through a link.
            let folders = path.ancestors().skip(1).filter(|folder| *folder != Path::new(""));
            tree.extend(folders.map(|folder| (folder.into(), Entry::Folder)));
            let after = tree.range(path.clone()..).map(|(other, _)| other.clone());
            let within: Vec<_> = after.take_while(|other| other.starts_with(path)).collect();
            within.iter().for_each(|other| drop(tree.remove(other)));
            tree.insert(path.clone(), Entry::File(copy));
        }
        Ok(Overlaid { tree, edited })
    }

    pub(crate) fn remove_unused_copies<'a>(&self, layers: impl Iterator<Item = &'a Layer>) {
        let used: BTreeSet<_> =
            layers.flat_map(|layer| layer.files.values()).map(|file| self.copy_of(file)).collect();
        let copies = fs::read_dir(self.state_path(COPIES_FOLDER))
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        copies.filter(|path| !used.contains(path)).for_each(|path| drop(fs::remove_file(path)));
    }
}
