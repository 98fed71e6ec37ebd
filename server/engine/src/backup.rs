//! Copies of the database, which holds all that a team has stored.

use std::path::Path;

use turnproof_store::Store;

use crate::{DATABASE, Engine, Error, Result};

impl Engine {
    /// Where `open` would make a new database, and a backup of that would hold nothing.
    pub async fn open_existing(data_dir: &Path) -> Result<Self> {
        if !data_dir.join(DATABASE).exists() {
            return Err(Error::Input(format!(
                "{} has no database; name the data folder with --data-dir",
                data_dir.display()
            )));
        }
        Self::open(data_dir).await
    }

    /// Of one moment, while runs and imports go on. The file appears whole or not at all.
    pub async fn back_up(&self, to: &Path) -> Result<()> {
        if to.exists() {
            return Err(Error::Input(format!("{} exists; choose another name", to.display())));
        }
        self.store.back_up(to).await?;
        self.record("backed up", "the database".into()).await.or_else(|error| match error {
            Error::Store(turnproof_store::Error::DiskFull) => Ok(()),
            other => Err(other),
        })
    }

    /// Only into a data folder that has no database, so that nothing can be lost by it.
    pub async fn restore(from: &Path, data_dir: &Path) -> Result<Self> {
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
        Self::open(data_dir).await
    }
}
