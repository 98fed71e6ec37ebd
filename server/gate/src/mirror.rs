//! The copy that the tests run in. It is kept between checks, so that builds stay incremental.

use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use turnproof_domain::Digest;
use walkdir::WalkDir;

use crate::tree::{Entry, Tree, is_cache, is_report};
use crate::{Repository, Result, at};

/// A larger file is taken to be unchanged while its size and its time say so.
const MOST_COMPARED_BYTES: u64 = 4 << 20;
const MOST_RECORDED_BYTES: usize = 64 << 10;
/// The history keeps the text of these alone, since other files may hold secrets.
const SOURCE: [&str; 20] = [
    "py", "rs", "js", "mjs", "cjs", "jsx", "ts", "tsx", "go", "java", "kt", "rb", "c", "h", "cc",
    "cpp", "cs", "php", "swift", "scala",
];

pub struct Mirror {
    pub folder: PathBuf,
    _lock: File,
}

/// A source file that differs from the copy's.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Edit {
    pub path: String,
    pub before: String,
    pub after: String,
}

pub struct Update {
    /// Of all that the copy now holds, but for what agents write about their own work.
    pub all: Digest,
    /// Of its source files alone.
    pub source: Digest,
    pub edits: Vec<Edit>,
}

impl Repository {
    /// Waits while another process has it.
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
        // Under the repository's own name, which some tools read.
        let folder = base.join("copy").join(self.root.file_name().unwrap_or("root".as_ref()));
        Ok(Mirror { folder, _lock: open().map_err(at(&base))? })
    }

    /// Of repositories that are gone.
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
    /// Also undoes whatever the last run of the tests left in it.
    pub fn update(&self, tree: &Tree) -> Result<Update> {
        let is_new = !self.folder.exists();
        fs::create_dir_all(&self.folder).map_err(at(&self.folder))?;
        let (mut edits, mut digests) = (self.prune(tree)?, Vec::new());
        for (relative, entry) in tree {
            let path = self.folder.join(relative);
            let content = match entry {
                Entry::Folder => fs::create_dir_all(&path).map(|()| None),
                Entry::Link(_) if path.is_symlink() => Ok(None),
                Entry::Link(target) => symlink(target, &path).map(|()| None),
                Entry::File(source) => {
                    copy(source, &path, |before, after| edits.extend(edit(relative, before, after)))
                }
            };
            digests.push((relative.to_string_lossy(), content.map_err(at(&path))?));
        }
        digests.retain(|(path, _)| !path.starts_with(".aider") && !path.ends_with(".log"));
        let source: Vec<_> =
            digests.iter().filter(|(path, _)| is_source(Path::new(&**path))).collect();
        Ok(Update {
            all: Digest::of_json(&digests),
            source: Digest::of_json(&source),
            edits: if is_new { Vec::new() } else { edits },
        })
    }

    /// No link is followed, so nothing outside the copy can be removed.
    fn prune(&self, tree: &Tree) -> Result<Vec<Edit>> {
        let (mut walk, mut edits) =
            (WalkDir::new(&self.folder).min_depth(1).into_iter(), Vec::new());
        while let Some(found) = walk.next() {
            let found = found.map_err(|error| at(&self.folder)(error.into()))?;
            let (path, kind) = (found.path(), found.file_type());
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
            removed.map_err(at(path))?;
            if kind.is_dir() {
                walk.skip_current_dir();
            }
        }
        Ok(edits)
    }
}

/// Gives the file's digest. A file that changes gets the present time, so that build tools notice.
fn copy(
    source: &Path,
    path: &Path,
    mut on_change: impl FnMut(&[u8], &[u8]),
) -> io::Result<Option<Digest>> {
    let Ok(about) = File::open(source).and_then(|file| file.metadata()) else {
        // It cannot be read, or has gone just now.
        return if path.exists() { fs::remove_file(path).map(|()| None) } else { Ok(None) };
    };
    let (own, changed_at) = (path.metadata().ok(), (about.ctime(), about.ctime_nsec()));
    let (digest, is_same) = if about.len() > MOST_COMPARED_BYTES {
        let is_same = own.as_ref().is_some_and(|own| {
            own.len() == about.len() && (own.mtime(), own.mtime_nsec()) > changed_at
        });
        (Digest::of_json(&changed_at), is_same)
    } else {
        let (before, after) = (fs::read(path).ok(), fs::read(source)?);
        let is_same = before.as_ref() == Some(&after);
        if !is_same {
            on_change(&before.unwrap_or_default(), &after);
        }
        (Digest::of(after), is_same)
    };
    if !(is_same && own.as_ref().is_some_and(|own| own.mode() == about.mode())) {
        own.map_or(Ok(()), |_| fs::remove_file(path))?;
        fs::copy(source, path)?;
    }
    Ok(Some(digest))
}

pub fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|end| SOURCE.iter().any(|known| end == *known))
}

fn edit(path: &Path, before: &[u8], after: &[u8]) -> Option<Edit> {
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    (is_source(path) && before.len().max(after.len()) <= MOST_RECORDED_BYTES).then(|| Edit {
        path: path.to_string_lossy().into(),
        before: text(before),
        after: text(after),
    })
}
