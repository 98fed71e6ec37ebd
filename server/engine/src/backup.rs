//! Copies of the database, which holds all that a team has stored.

use std::path::{Path, PathBuf};

use turnproof_domain::Role;
use turnproof_store::{BACKUPS, Store, dated_backup};

use crate::{Actor, DATABASE, Engine, Error, Result};

impl Engine {
    /// Where `open` would make a new database, and a backup of that would hold nothing.
    pub async fn open_existing(data_dir: &Path, actor: Actor) -> Result<Self> {
        if !data_dir.join(DATABASE).exists() {
            return Err(Error::Input(format!(
                "{} has no database; name the data folder with --data-dir",
                data_dir.display()
            )));
        }
        Self::open(data_dir, actor).await
    }

    /// Of one moment, while runs and imports go on. The file appears whole or not at all.
    /// Given a folder or no place, it chooses the name. Returns the file.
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

    /// Only into a data folder that has no database, so that nothing can be lost by it.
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
