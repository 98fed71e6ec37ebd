//! The listing of a repository's files, as far as its tests need them.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use walkdir::WalkDir;

use crate::{Error, Repository, Result, STATE_FOLDER};

const MAX_FILES: usize = 200_000;
const MAX_BYTES: u64 = 4 << 30;
/// The names of the folders that are never copied.
const HIDDEN_FOLDERS: [&str; 9] =
    [STATE_FOLDER, ".git", ".hg", ".svn", ".jj", "__pycache__", ".tox", ".nox", ".gradle"];

#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    Folder,
    /// A file, with the path to read its content from.
    File(PathBuf),
    Link(PathBuf),
}

/// Entries by their path within the repository, so that a folder comes before what it holds.
pub type Tree = BTreeMap<PathBuf, Entry>;

/// Returns whether the folder is a tool's output, such as cargo's or Maven's `target`. The mirror
/// builds up its own.
pub fn is_cache(folder: &Path) -> bool {
    let is_mavens = folder.ends_with("target") && folder.with_file_name("pom.xml").exists();
    is_mavens || (folder.join("CACHEDIR.TAG").exists() && !holds_installed_packages(folder))
}

/// Returns whether the folder holds installed packages, which are too many to copy and are no part
/// of a change.
fn holds_installed_packages(folder: &Path) -> bool {
    folder.ends_with("node_modules")
        || folder.join("pyvenv.cfg").exists()
        || folder.join("conda-meta").exists()
}

pub fn is_hidden(path: &Path) -> bool {
    HIDDEN_FOLDERS.iter().any(|name| path.ends_with(name))
}

pub fn is_report(path: &Path) -> bool {
    let marks: &[&str] = match path.extension().and_then(|end| end.to_str()) {
        Some("xml") => &["<testsuite", "<TestRun"],
        Some("json" | "jsonl") => {
            &["\"numFailedTestSuites\"", "\"numTotalTestSuites\"", "\"Action\""]
        }
        Some("trx" | "tap") => &[""],
        _ => return false,
    };
    let mut start = Vec::new();
    std::fs::File::open(path).and_then(|file| file.take(512).read_to_end(&mut start)).is_ok()
        && marks.iter().any(|mark| String::from_utf8_lossy(&start).contains(mark))
}

impl Repository {
    /// Lists the repository's files. The `linked` folders and installed packages become links, to
    /// be used in place. What cannot be read is left out.
    pub(crate) fn tree(&self, linked: &[PathBuf]) -> Result<Tree> {
        let mut tree = Tree::new();
        let mut bytes = 0;
        let mut walk = WalkDir::new(&self.root).min_depth(1).into_iter();
        while let Some(found) = walk.next() {
            let Ok(found) = found else { continue };
            let path = found.path();
            let kind = found.file_type();
            let Ok(relative) = path.strip_prefix(&self.root) else { continue };
            let entry =
                if is_hidden(path) || path == self.cache || (kind.is_dir() && is_cache(path)) {
                    None
                } else if linked.iter().any(|folder| folder == relative)
                    || (kind.is_dir() && holds_installed_packages(path))
                {
                    Some(Entry::Link(path.into()))
                } else if kind.is_symlink() {
                    path.read_link()
                        .ok()
                        .map(|target| Entry::Link(self.mirrored_link_target(relative, &target)))
                } else if kind.is_dir() {
                    Some(Entry::Folder)
                } else {
                    bytes += found.metadata().map_or(0, |metadata| metadata.len());
                    kind.is_file().then(|| Entry::File(path.into()))
                };
            if kind.is_dir() && entry != Some(Entry::Folder) {
                walk.skip_current_dir();
            }
            tree.extend(entry.map(|entry| (relative.to_owned(), entry)));
            if tree.len() > MAX_FILES || bytes > MAX_BYTES {
                return Err(Error::Input(format!(
                    "the repository has over {MAX_FILES} files or {} GiB to copy; pin again with \
                     --link for its large folders, such as that of {}",
                    MAX_BYTES >> 30,
                    relative.display()
                )));
            }
        }
        Ok(tree)
    }

    /// Returns a symlink's target for use in the mirror. A link within the repository stays within
    /// the mirror, and any other leads where it did.
    fn mirrored_link_target(&self, link: &Path, target: &Path) -> PathBuf {
        let folder = link.parent().unwrap_or(link);
        let absolute = normalise_path(&self.root.join(folder).join(target));
        match absolute.strip_prefix(&self.root) {
            Ok(inside) => folder
                .components()
                .map(|_| Component::ParentDir)
                .chain([Component::CurDir])
                .chain(inside.components())
                .collect(),
            Err(_) => absolute,
        }
    }

    /// Returns the path relative to the repository's top folder, or fails if it is not below that
    /// folder.
    pub(crate) fn relative_path(&self, path: &Path) -> Result<PathBuf> {
        let absolute = normalise_path(&self.root.join(path));
        let inside =
            absolute.strip_prefix(&self.root).ok().filter(|inside| *inside != Path::new(""));
        inside.map(Into::into).ok_or_else(|| {
            Error::Input(format!(
                "{} must be a file or folder within {}",
                path.display(),
                self.root.display()
            ))
        })
    }
}

fn normalise_path(path: &Path) -> PathBuf {
    let mut normalised = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = normalised.pop(),
            other => normalised.push(other),
        }
    }
    normalised
}
