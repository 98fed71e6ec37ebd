//! All of Turnproof's SQL. It fetches and stores rows, and never defines a metric.

mod accounts;
mod backups;
mod columns;
pub mod disk;
mod drafts;
mod events;
mod gradings;
mod judge_calls;
mod locks;
mod lost_calls;
mod overlays;
mod prices;
mod repositories;
mod reviews;
mod runs;
mod shares;
mod shown;
mod states;
mod suites;
mod summaries;
mod traces;
mod turn_rows;
mod turns;
mod workspaces;
mod writer;

use std::path::{Path, PathBuf};
use std::time::Duration;

use sqlx::SqlitePool;
use sqlx::migrate::{MigrateError, Migrator};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions};

pub use accounts::CredentialKind;
pub use backups::{BACKUPS, dated_backup};
pub use drafts::{Draft, new_run_id};
pub use gradings::GradingId;
pub use suites::StoredSuite;

/// How long a write waits for another process's write to finish.
const BUSY_TIMEOUT: Duration = Duration::from_secs(120);
/// The name of the folder of lock files, beside the database.
pub const LOCKS: &str = "locks";
/// The connections for reading, beside one for each core, which heavy work can keep busy.
const SPARE_READERS: u32 = 3;
static MIGRATIONS: Migrator = sqlx::migrate!("../../migrations");

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the database failed: {0}")]
    Database(sqlx::Error),
    #[error("the disk is full")]
    DiskFull,
    #[error("{0}")]
    NotABackup(String),
    #[error("the copy could not be written to {path}: {why}")]
    Backup { path: String, why: String },
    #[error("this data folder was written by a newer Turnproof; upgrade to open it")]
    TooNew,
    #[error("the database could not be brought up to date: {0}")]
    Migration(MigrateError),
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        // The codes are SQLITE_FULL, and SQLITE_IOERR_SHMSIZE for a WAL index that cannot grow.
        let code = error.as_database_error().and_then(|error| error.code());
        if matches!(code.as_deref(), Some("13" | "4874")) {
            Self::DiskFull
        } else {
            Self::Database(error)
        }
    }
}

impl From<Error> for turnproof_domain::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::DiskFull => Self::DiskFull,
            other => Self::Database(other.to_string()),
        }
    }
}

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone)]
pub struct Store {
    reader: SqlitePool,
    writer: writer::Writer,
    recent_traces: traces::TraceCache,
    /// The folder of lock files. The caller that opens the store must create it.
    locks: PathBuf,
}

impl Store {
    /// Opens the database, making or migrating it as needed. Only one process may do so at a
    /// time; once it is open, any number may use it.
    pub async fn open(path: &Path) -> Result<Self> {
        Self::open_with(path, &MIGRATIONS).await
    }

    async fn open_with(path: &Path, migrations: &Migrator) -> Result<Self> {
        let options = SqliteConnectOptions::new()
            .filename(path)
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            .foreign_keys(true)
            .busy_timeout(BUSY_TIMEOUT);
        // A connection to a file cannot drop, and testing one costs as much as a small query.
        let pool =
            SqlitePoolOptions::new().acquire_timeout(BUSY_TIMEOUT).test_before_acquire(false);
        let writer = writer::Writer::connect(pool.clone(), options.clone()).await?;
        let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
        let reader = pool
            .max_connections(cores + SPARE_READERS)
            .connect_lazy_with(options.pragma("query_only", "ON"));
        let store = Self {
            reader,
            writer,
            recent_traces: traces::cache(),
            locks: path.with_file_name(LOCKS),
        };
        store.migrate(path, migrations).await?;
        Ok(store)
    }
}
