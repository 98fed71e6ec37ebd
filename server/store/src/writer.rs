//! The store's one connection for writing.

use sqlx::pool::PoolConnection;
use sqlx::sqlite::{SqliteConnectOptions, SqlitePoolOptions};
use sqlx::{Result, Sqlite, SqlitePool, Transaction};

/// The pool is private, so that every write states its own durability and none inherits the last.
///
/// Every call to the connection waits its turn and wakes a thread twice, which limits how fast a run can
/// go. So what is written for each turn uses few statements.
///
/// A transaction takes the write lock at once. One that began as a read could fail on its first
/// write instead of waiting.
#[derive(Clone)]
pub struct Writer(SqlitePool);

impl Writer {
    pub async fn connect(pool: SqlitePoolOptions, options: SqliteConnectOptions) -> Result<Self> {
        // Keep the connection open. SQLite removes the WAL index when the last one closes, and
        // could not create it again on a full disk.
        let pool = pool.max_connections(1).min_connections(1).idle_timeout(None).max_lifetime(None);
        Ok(Self(pool.connect_with(options).await?))
    }

    pub fn connect_options(&self) -> SqliteConnectOptions {
        (*self.0.connect_options()).clone()
    }

    /// Returns the connection, on which each statement is on disk when it returns.
    pub async fn acquire(&self) -> Result<PoolConnection<Sqlite>> {
        self.acquire_with("PRAGMA synchronous = FULL").await
    }

    /// Returns the connection, on which each statement commits as in [`Self::begin_unsynced`].
    pub async fn acquire_unsynced(&self) -> Result<PoolConnection<Sqlite>> {
        self.acquire_with("PRAGMA synchronous = NORMAL").await
    }

    async fn acquire_with(&self, pragma: &'static str) -> Result<PoolConnection<Sqlite>> {
        let mut db = self.0.acquire().await?;
        sqlx::raw_sql(pragma).execute(&mut *db).await?;
        Ok(db)
    }

    /// Begins a transaction that is on disk, with all before it, when its commit returns.
    pub async fn begin(&self) -> Result<Transaction<'static, Sqlite>> {
        self.0.begin_with("PRAGMA synchronous = FULL; BEGIN IMMEDIATE").await
    }

    /// Begins a transaction whose commit does not wait for the disk. It survives a crash of the
    /// process, but a power cut can undo it, as a whole, until a later write has been synced.
    pub async fn begin_unsynced(&self) -> Result<Transaction<'static, Sqlite>> {
        self.0.begin_with("PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE").await
    }
}

#[cfg(test)]
mod tests {
    use sqlx::SqliteConnection;

    use crate::Store;

    const NORMAL: u8 = 1;
    const FULL: u8 = 2;

    async fn synchronous(db: &mut SqliteConnection) -> u8 {
        sqlx::query_scalar("PRAGMA synchronous").persistent(false).fetch_one(db).await.unwrap()
    }

    #[tokio::test]
    async fn an_unsynced_transaction_leaves_every_later_write_durable() {
        let folder = tempfile::tempdir().unwrap();
        let writer = Store::open(&folder.path().join("db")).await.unwrap().writer;

        assert_eq!(synchronous(&mut writer.begin_unsynced().await.unwrap()).await, NORMAL);
        assert_eq!(synchronous(&mut writer.acquire().await.unwrap()).await, FULL);

        assert_eq!(synchronous(&mut writer.acquire_unsynced().await.unwrap()).await, NORMAL);
        assert_eq!(synchronous(&mut writer.begin().await.unwrap()).await, FULL);

        writer.begin_unsynced().await.unwrap().commit().await.unwrap();
        assert_eq!(synchronous(&mut writer.begin().await.unwrap()).await, FULL);
    }
}
