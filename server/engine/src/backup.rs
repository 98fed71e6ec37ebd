//! Copies of the database, which holds all that a team has stored.

use std::path::{Path, PathBuf};

use turnproof_domain::Role;
use turnproof_store::{BACKUPS, Store, dated_backup};

use crate::{Actor, DATABASE, Engine, Error, Result};

impl Engine {
    /// Like `open`, but fails if there is no database, so that an empty one is never backed up.
    pub async fn open_existing(data_dir: &Path, actor: Actor) -> Result<Self> {
        if !data_dir.join(DATABASE).exists() {
            return Err(Error::Input(format!(
                "{} has no database; name the data folder with --data-dir",
                data_dir.display()
            )));
        }
        Self::open(data_dir, actor).await
    }

    /// Writes a snapshot of the database atomically, while runs and imports go on, and returns its
    /// path. If `place` is a folder or `None`, the file gets a dated name.
    pub async fn back_up(&self, place: Option<PathBuf>) -> Result<PathBuf> {
        self.require(Role::Admin)?;
        let to = match place {
            Some(file) if !file.is_dir() && !file.to_string_lossy().ends_with('/') => file,
            folder => {
                dated_backup(&folder.unwrap_or_else(|| self.data_dir.join(BACKUPS)), "turnproof")
            }
        };
        if to.exists() {
            return Err(Error::Input(format!("{} exists; choose another name", to.display())));
        }
        self.store.back_up(&to).await?;
        match self.record("backed up", "the database".into()).await {
            Ok(()) | Err(Error::DiskFull) => Ok(to),
            Err(other) => Err(other),
        }
    }

    /// Restores a backup. The data folder must have no database, so that nothing is overwritten.
    pub async fn restore(from: &Path, data_dir: &Path, actor: Actor) -> Result<Self> {
        let database = data_dir.join(DATABASE);
        // SQLite would replay another database's log into this one.
        let mut files = ["", "-wal", "-journal"].iter().map(|end| format!("{DATABASE}{end}"));
        if let Some(file) = files.find(|file| data_dir.join(file).exists()) {
            return Err(Error::Input(format!(
                "{} has a database already ({file}); restore into a new folder with --data-dir",
                data_dir.display()
            )));
        }
        std::fs::create_dir_all(data_dir)
            .map_err(|source| Error::io(data_dir.display().to_string(), source))?;
        Store::restore(from, &database).await.map_err(|error| match error {
            turnproof_store::Error::NotABackup(why) => {
                Error::Input(format!("{} is not a sound Turnproof backup: {why}", from.display()))
            }
            other => other.into(),
        })?;
        Self::open(data_dir, actor).await
    }
}
