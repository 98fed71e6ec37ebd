//! The mirror: the copy of the repository that the tests run in. It is kept between checks, so that
//! builds stay incremental.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use turnproof_domain::Digest;
use walkdir::WalkDir;

use crate::tree::{Entry, Tree, is_cache, is_report};
use crate::{Repository, Result, io_error, write_file};

/// A larger file is known by its size and its time, and not by its content.
const MAX_COMPARED_BYTES: u64 = 4 << 20;
const MAX_RECORDED_BYTES: usize = 64 << 10;
/// The extensions of source files. The history keeps the text of these files alone, since others
/// may hold secrets.
const SOURCE_EXTENSIONS: [&str; 20] = [
    "py", "rs", "js", "mjs", "cjs", "jsx", "ts", "tsx", "go", "java", "kt", "rb", "c", "h", "cc",
    "cpp", "cs", "php", "swift", "scala",
];

pub struct Mirror {
    pub folder: PathBuf,
    root: PathBuf,
    /// The file that records how each of the mirror's files was copied.
    index: PathBuf,
    _lock: File,
}

/// How a file was last copied.
#[derive(Clone, Serialize, Deserialize)]
struct CopiedFile {
    /// The digest of the source's path, and of when the source and the repository's own file last
    /// changed.
    stamp: Digest,
    digest: Digest,
    /// The modification time that the copy was given.
    modified: SystemTime,
}

/// A source file that differs from the copy's.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edit {
    pub path: String,
    pub before: String,
    pub after: String,
}

pub struct Update {
    /// The digest of all that the mirror now holds, except `.aider*` and `*.log` files, in which
    /// agents record their own work.
    pub all: Digest,
    /// The digest of the mirror's source files alone.
    pub source: Digest,
    pub edits: Vec<Edit>,
}

impl Repository {
    /// Opens and locks the repository's mirror. Waits while another process holds the lock.
    pub(crate) fn mirror(&self) -> Result<Mirror> {
        let base = self.cache.join(Digest::of(self.root.as_os_str().as_bytes()).short());
        let open = || {
            fs::create_dir_all(base.join("copy"))?;
            let lock = File::create(base.join("lock"))?;
            lock.lock()?;
            if !base.join("root").is_symlink() {
                symlink(&self.root, base.join("root"))?;
            }
            Ok(lock)
        };
        let lock = open().map_err(io_error(&base))?;
        // Resolve symlinks, since test reports and Python's bytecode use the resolved path.
        let base = base.canonicalize().map_err(io_error(&base))?;
        // The copy keeps the repository's folder name, which some tools read.
        let folder = base.join("copy").join(self.root.file_name().unwrap_or("root".as_ref()));
        Ok(Mirror { folder, root: self.root.clone(), index: base.join("files.json"), _lock: lock })
    }

    /// Removes the mirrors of repositories that no longer exist.
    pub(crate) fn remove_old_mirrors(&self) {
        for base in
            fs::read_dir(&self.cache).into_iter().flatten().flatten().map(|entry| entry.path())
        {
            if base.join("root").is_symlink() && !base.join("root").exists() {
                drop(fs::remove_dir_all(base));
            }
        }
    }
}

impl Mirror {
    /// Makes the mirror match `tree`, which also undoes whatever the last test run left in it.
    ///
    /// Build tools go by files' times. So the files that have changed get the present time, in the
    /// order that they have in the repository, and one that is only put back keeps the time that it
    /// had. A build in the repository may be of the `edited` tests, so their pinned copies come last.
    pub fn update(&self, tree: &Tree, edited: &[PathBuf]) -> Result<Update> {
        let is_new = !self.folder.exists();
        fs::create_dir_all(&self.folder).map_err(io_error(&self.folder))?;
        let mut edits = self.prune(tree)?;
        let earlier: BTreeMap<String, CopiedFile> = fs::read(&self.index)
            .ok()
            .and_then(|json| serde_json::from_slice(&json).ok())
            .unwrap_or_default();
        let mut index = BTreeMap::new();
        let mut changed = Vec::new();
        for (relative, entry) in tree {
            let path = self.folder.join(relative);
            let key = relative.to_string_lossy().into_owned();
            let source = match entry {
                Entry::File(source) => source,
                Entry::Folder => {
                    fs::create_dir_all(&path).map_err(io_error(&path))?;
                    continue;
                }
                Entry::Link(_) if path.is_symlink() => continue,
                Entry::Link(target) => {
                    symlink(target, &path).map_err(io_error(&path))?;
                    continue;
                }
            };
            let original = self.root.join(relative);
            let stamp = Digest::of_json(&(
                source.to_string_lossy(),
                last_change(source),
                last_change(&original),
            ));
            match earlier
                .get(&key)
                .filter(|previous| previous.stamp == stamp && !edited.contains(relative))
            {
                Some(previous) => {
                    if !is_untouched(&path, previous.modified) {
                        self.remove_bytecode(relative);
                        copy(source, &path, previous.modified).map_err(io_error(&path))?;
                    }
                    index.insert(key, previous.clone());
                }
                None => {
                    let order = (
                        edited.contains(relative),
                        original.metadata().and_then(|metadata| metadata.modified()).ok(),
                    );
                    changed.push((order, relative, source, stamp));
                }
            }
        }
        changed.sort_by_key(|(order, ..)| *order);
        let first = SystemTime::now() - Duration::from_micros(changed.len() as u64);
        for (position, (_, relative, source, stamp)) in changed.into_iter().enumerate() {
            let path = self.folder.join(relative);
            let modified = first + Duration::from_micros(position as u64);
            let before = read_if_small(&path);
            self.remove_bytecode(relative);
            if copy(source, &path, modified).map_err(io_error(&path))? {
                let after = read_if_small(&path);
                let digest = after.as_ref().map_or_else(|| stamp.clone(), Digest::of);
                edits.extend(
                    after
                        .filter(|after| Some(after) != before.as_ref())
                        .and_then(|after| edit(relative, &before.unwrap_or_default(), &after)),
                );
                index.insert(
                    relative.to_string_lossy().into_owned(),
                    CopiedFile { stamp, digest, modified },
                );
            }
        }
        edits.sort_by(|a, b| a.path.cmp(&b.path));
        write_file(
            &self.index,
            &serde_json::to_vec(&index).map_err(|error| io_error(&self.index)(error.into()))?,
        )?;
        let paths = tree.keys().map(|relative| relative.to_string_lossy());
        let mut digests: Vec<_> = paths
            .map(|path| (path.clone(), index.get(&*path).map(|copied| &copied.digest)))
            .collect();
        digests.retain(|(path, _)| !path.starts_with(".aider") && !path.ends_with(".log"));
        let source: Vec<_> =
            digests.iter().filter(|(path, _)| is_source(Path::new(&**path))).collect();
        Ok(Update {
            all: Digest::of_json(&digests),
            source: Digest::of_json(&source),
            edits: if is_new { Vec::new() } else { edits },
        })
    }

    /// Removes a Python file's cached bytecode. Python misses a change that keeps a file's size and
    /// falls in the same second.
    fn remove_bytecode(&self, relative: &Path) {
        let Some(stem) = relative.file_name().and_then(|name| name.to_str()?.strip_suffix("py"))
        else {
            return;
        };
        for source in [self.folder.join(relative), self.root.join(relative)] {
            let cached =
                bytecode_folder(&self.folder).join(source.strip_prefix("/").unwrap_or(&source));
            let files = fs::read_dir(cached.with_file_name("")).into_iter().flatten().flatten();
            files
                .filter(|file| file.file_name().as_bytes().starts_with(stem.as_bytes()))
                .for_each(|file| drop(fs::remove_file(file.path())));
        }
    }

    /// Removes what `tree` does not have, and returns an edit for each removed source file. No link
    /// is followed, so nothing outside the mirror can be removed.
    fn prune(&self, tree: &Tree) -> Result<Vec<Edit>> {
        let mut walk = WalkDir::new(&self.folder).min_depth(1).into_iter();
        let mut edits = Vec::new();
        while let Some(found) = walk.next() {
            let found = found.map_err(|error| io_error(&self.folder)(error.into()))?;
            let path = found.path();
            let kind = found.file_type();
            let relative = path.strip_prefix(&self.folder).unwrap_or(path);
            let fits = match tree.get(relative) {
                Some(Entry::Folder) => kind.is_dir(),
                Some(Entry::File(_)) => kind.is_file(),
                Some(Entry::Link(target)) => path.read_link().is_ok_and(|now| now == *target),
                None => false,
            };
            if fits {
                continue;
            }
            let removed = if kind.is_dir() && is_cache(path) && !tree.contains_key(relative) {
                let files = WalkDir::new(path).max_depth(4).into_iter().flatten();
                files
                    .filter(|file| is_report(file.path()))
                    .try_for_each(|report| fs::remove_file(report.path()))
            } else {
                let files = WalkDir::new(path)
                    .follow_root_links(false)
                    .into_iter()
                    .flatten()
                    .filter(|file| file.file_type().is_file() && is_source(file.path()));
                edits.extend(files.filter_map(|file| {
                    edit(
                        file.path().strip_prefix(&self.folder).ok()?,
                        &fs::read(file.path()).ok()?,
                        b"",
                    )
                }));
                if kind.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
            };
            removed.map_err(io_error(path))?;
            if kind.is_dir() {
                walk.skip_current_dir();
            }
        }
        Ok(edits)
    }
}

/// Returns the folder where Python keeps its bytecode for the tests that run in this copy.
pub fn bytecode_folder(copy: &Path) -> PathBuf {
    copy.parent().unwrap_or(copy).with_file_name("bytecode")
}

/// Returns the file's ctime, which nothing can set back, with its size and inode.
fn last_change(path: &Path) -> Option<(i64, i64, u64, u64)> {
    path.metadata()
        .ok()
        .map(|metadata| (metadata.ctime(), metadata.ctime_nsec(), metadata.len(), metadata.ino()))
}

fn is_untouched(path: &Path, given: SystemTime) -> bool {
    path.metadata().and_then(|metadata| metadata.modified()).is_ok_and(|modified| modified == given)
}

fn read_if_small(path: &Path) -> Option<Vec<u8>> {
    path.metadata()
        .ok()
        .filter(|metadata| metadata.len() <= MAX_COMPARED_BYTES)
        .and_then(|_| fs::read(path).ok())
}

/// Copies a file and sets its modification time. Returns false, and leaves no copy, if the source
/// cannot be read or has just been removed.
fn copy(source: &Path, path: &Path, modified: SystemTime) -> io::Result<bool> {
    if path.exists() {
        fs::remove_file(path)?;
    }
    if File::open(source).is_err() {
        return Ok(false);
    }
    fs::copy(source, path)?;
    File::open(path)?.set_modified(modified).map(|()| true)
}

pub fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|end| SOURCE_EXTENSIONS.iter().any(|known| end == *known))
}

fn edit(path: &Path, before: &[u8], after: &[u8]) -> Option<Edit> {
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    (is_source(path) && before.len().max(after.len()) <= MAX_RECORDED_BYTES).then(|| Edit {
        path: path.to_string_lossy().into(),
        before: text(before),
        after: text(after),
    })
}
