//! Values that several queries bind in the same way.

use sqlx::query::Query;
use sqlx::sqlite::SqliteArguments;
use sqlx::{Result, Sqlite, SqliteConnection};
use turnproof_domain::{Digest, Usage};

/// Stores a text unless it is there, and returns its id.
pub async fn intern(db: &mut SqliteConnection, text: Option<&str>) -> Result<Option<i64>> {
    let Some(text) = text else { return Ok(None) };
    let digest = Digest::of(text).0;
    let known = sqlx::query_scalar("SELECT id FROM texts WHERE digest = ?").bind(&digest);
    if let Some(id) = known.fetch_optional(&mut *db).await? {
        return Ok(Some(id));
    }
    let insert = sqlx::query("INSERT INTO texts (digest, body) VALUES (?, ?)");
    Ok(Some(insert.bind(&digest).bind(text).execute(db).await?.last_insert_rowid()))
}

/// Converts a count to one of SQLite's integers, which are signed.
pub fn signed(count: Option<u64>) -> Option<i64> {
    count.map(|count| i64::try_from(count).unwrap_or(i64::MAX))
}

/// Binds the five counts, in the order of the fields of [`Usage`].
pub fn bind_usage(
    query: Query<'_, Sqlite, SqliteArguments>,
    usage: Usage,
) -> Query<'_, Sqlite, SqliteArguments> {
    let Usage { input_tokens, output_tokens, cached_tokens, cache_write_tokens, reasoning_tokens } =
        usage;
    let counts = [input_tokens, output_tokens, cached_tokens, cache_write_tokens, reasoning_tokens];
    counts.into_iter().fold(query, |query, count| query.bind(signed(count)))
}
