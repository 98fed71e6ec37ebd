//! The regression gate in a developer's own repository. It needs no server and no database.
//!
//! The tests run in a copy of the repository, with the pinned ones in place of the current ones.
//! So nothing in the repository is ever swapped, and there is nothing to put back after a crash.

mod check;
mod command;
mod discovery;
mod findings;
mod growth;
mod history;
mod hooks;
mod layer;
mod mirror;
mod pin;
mod recognition;
mod runner;
mod test_edits;
mod tree;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub use findings::{Findings, markdown};
pub use hooks::{Event, Host, Installed, Response};
pub use pin::{PinOptions, Pinned};
pub use recognition::Recogniser;

/// The gate's state folder, in the repository's top folder.
const STATE_FOLDER: &str = ".turnproof";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The user's request is invalid.
    #[error("{0}")]
    Input(String),
    /// The tests gave no verdict, which is never a pass.
    #[error("{0}")]
    Runner(String),
    #[error("{} could not be used: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
}

pub type Result<T> = std::result::Result<T, Error>;

/// Returns a function that wraps an I/O error with the file's path.
fn io_error(path: &Path) -> impl Fn(io::Error) -> Error {
    move |source| Error::Io { path: path.into(), source }
}

pub struct Repository {
    root: PathBuf,
    /// The folder for the mirrors, which are the copies that tests run in.
    cache: PathBuf,
}

impl Repository {
    pub fn at(root: &Path, cache: &Path) -> Result<Self> {
        Ok(Self {
            root: root.canonicalize().map_err(io_error(root))?,
            cache: std::path::absolute(cache.join("gates")).map_err(io_error(cache))?,
        })
    }

    /// Opens the nearest folder, from this one up, that has pinned tests.
    pub fn around(folder: &Path, cache: &Path) -> Result<Self> {
        let is_pinned = |root: &&Path| root.join(STATE_FOLDER).join(pin::FILE).exists();
        // A work tree within another is a repository of its own.
        let root = folder
            .ancestors()
            .find(|root| is_pinned(root) || root.join(".git").exists())
            .filter(is_pinned);
        let root = root.ok_or_else(|| {
            Error::Input(
                "no tests are pinned here; in the repository's top folder, run `turnproof gate \
                 pin`"
                    .into(),
            )
        })?;
        Self::at(root, cache)
    }

    fn state_path(&self, name: &str) -> PathBuf {
        self.root.join(STATE_FOLDER).join(name)
    }
}

/// Writes a file atomically. A symlink is followed, and an existing file keeps its permissions.
fn write_file(path: &Path, content: &[u8]) -> Result<()> {
    let write = || {
        let path = path.canonicalize().unwrap_or_else(|_| path.into());
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        file.write_all(content)?;
        if let Ok(earlier) = fs::metadata(&path) {
            file.as_file().set_permissions(earlier.permissions())?;
        }
        file.persist(&path).map(drop).map_err(io::Error::from)
    };
    write().map_err(io_error(path))
}

/// Reads a file, or returns an empty string if there is no such file.
fn read_text(path: &Path) -> Result<String> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        read => read.map_err(io_error(path)),
    }
}
