//! Copying the database, and changing its schema only once there is a copy.

use std::fs::File;
use std::path::{Path, PathBuf};

use sqlx::migrate::Migrator;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{Connection, SqliteConnection};

use crate::{Error, MIGRATIONS, Result, Store};

/// The name of the default folder for backups, beside the database.
pub const BACKUPS: &str = "backups";
const DRAFT_PREFIX: &str = ".turnproof-unfinished-";

pub fn dated_backup(folder: &Path, stem: &str) -> PathBuf {
    folder.join(format!("{stem}-{}.db", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S")))
}

impl Store {
    /// Copies the database to `to`. The copy reads one snapshot, so it blocks no writer.
    pub async fn back_up(&self, to: &Path) -> Result<()> {
        let mut db = SqliteConnection::connect_with(&self.writer.connect_options()).await?;
        copy(&mut db, to).await
    }

    pub async fn restore(from: &Path, to: &Path) -> Result<()> {
        let check = async {
            let mut db = SqliteConnection::connect_with(
                &SqliteConnectOptions::new().filename(from).read_only(true),
            )
            .await?;
            let verdict: String =
                sqlx::query_scalar("PRAGMA integrity_check(1)").fetch_one(&mut db).await?;
            Ok::<_, sqlx::Error>((version(&mut db).await?, verdict, db))
        };
        match check.await.map_err(|error| Error::NotABackup(error.to_string()))? {
            (None, ..) => Err(Error::NotABackup("it holds no Turnproof database".into())),
            (_, verdict, _) if verdict != "ok" => Err(Error::NotABackup(verdict)),
            (version, ..) if version > newest(&MIGRATIONS) => Err(Error::TooNew),
            (.., mut db) => copy(&mut db, to).await,
        }
    }

    /// Applies any pending migrations, after making a backup. A database that is up to date is not
    /// written to, so that it opens on a full disk too.
    pub(crate) async fn migrate(&self, path: &Path, migrations: &Migrator) -> Result<()> {
        let found = version(&mut *self.writer.acquire().await?).await?;
        if found > newest(migrations) {
            return Err(Error::TooNew);
        }
        if let Some(version) = found.filter(|_| found < newest(migrations)) {
            let folder = path.with_file_name(BACKUPS);
            self.back_up(&dated_backup(&folder, &format!("schema-{version}"))).await?;
        }
        migrations.run(&mut *self.writer.acquire().await?).await.map_err(Error::Migration)
    }
}

fn newest(migrations: &Migrator) -> Option<i64> {
    migrations.iter().map(|migration| migration.version).max()
}

/// Returns the version of the last migration applied, or `None` for a new database.
async fn version(db: &mut SqliteConnection) -> sqlx::Result<Option<i64>> {
    let table = sqlx::query("SELECT 1 FROM sqlite_schema WHERE name = '_sqlx_migrations'");
    match table.fetch_optional(&mut *db).await? {
        Some(_) => {
            sqlx::query_scalar("SELECT max(version) FROM _sqlx_migrations").fetch_one(db).await
        }
        None => Ok(None),
    }
}

/// Copies the database atomically. Only the file's owner can read it, as it holds password hashes.
async fn copy(db: &mut SqliteConnection, to: &Path) -> Result<()> {
    let failed = |why: std::io::Error| Error::Backup {
        path: to.display().to_string(),
        why: why.to_string(),
    };
    let folder = std::path::absolute(to).map_err(failed)?.with_file_name("");
    std::fs::create_dir_all(&folder).map_err(failed)?;
    remove_abandoned_drafts(&folder);
    // Use a temporary folder, so that SQLite's journal file is cleaned up with the draft.
    let workspace =
        tempfile::Builder::new().prefix(DRAFT_PREFIX).tempdir_in(&folder).map_err(failed)?;
    let _lock =
        File::open(&workspace).and_then(|lock| lock.lock().map(|()| lock)).map_err(failed)?;
    let draft = tempfile::NamedTempFile::new_in(&workspace).map_err(failed)?;
    sqlx::query("VACUUM INTO ?").bind(draft.path().to_string_lossy()).execute(db).await?;
    draft.as_file().sync_all().map_err(failed)?;
    draft.persist_noclobber(to).map(drop).map_err(|error| failed(error.error))
}

/// Removes the temporary folders of backups that were killed. A backup in progress holds its
/// folder's lock, and is left alone.
fn remove_abandoned_drafts(folder: &Path) {
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(DRAFT_PREFIX)
            && File::open(entry.path()).is_ok_and(|lock| lock.try_lock().is_ok())
        {
            drop(std::fs::remove_dir_all(entry.path()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_migration_comes_after_a_backup_which_the_older_program_can_still_open() {
        let folder = tempfile::tempdir().unwrap();
        let (path, later) = (folder.path().join("turnproof.db"), folder.path().join("migrations"));
        Store::open(&path).await.unwrap().add_instructions("ours", &[]).await.unwrap();
        assert!(!folder.path().join("backups").exists());

        std::fs::create_dir(&later).unwrap();
        for migration in MIGRATIONS.iter() {
            std::fs::write(
                later.join(format!("{}_same.sql", migration.version)),
                migration.sql.as_str(),
            )
            .unwrap();
        }
        std::fs::write(later.join("9999_later.sql"), "DROP TABLE instruction_sets;").unwrap();
        Store::open_with(&path, &Migrator::new(later).await.unwrap()).await.unwrap();
        assert!(matches!(Store::open(&path).await, Err(Error::TooNew)));
        assert!(matches!(
            Store::restore(&path, &folder.path().join("copy.db")).await,
            Err(Error::TooNew)
        ));

        let backup = std::fs::read_dir(folder.path().join("backups"))
            .unwrap()
            .next()
            .unwrap()
            .unwrap()
            .path();
        assert_eq!(
            Store::open(&backup).await.unwrap().instruction_sets().await.unwrap()[0].0,
            "ours"
        );
    }
}
