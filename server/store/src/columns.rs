//! Groups of columns that several queries share.

use std::str::FromStr;

use sqlx::query::Query;
use sqlx::sqlite::{SqliteArguments, SqliteRow};
use sqlx::{Result, Row, Sqlite, SqliteConnection};
use turnproof_domain::{Adherence, ConversationKey, Digest, Labels, Outcome, TaskFacets, Usage};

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

pub fn spelled(word: Option<impl ToString>) -> Option<String> {
    word.map(|word| word.to_string())
}

/// SQLite's integers are signed.
pub fn signed(count: Option<u64>) -> Option<i64> {
    count.map(|count| i64::try_from(count).unwrap_or(i64::MAX))
}

pub fn word<T: FromStr>(row: &SqliteRow, column: &str) -> Result<T> {
    let text: &str = row.try_get(column)?;
    text.parse().map_err(|_| sqlx::Error::Decode(format!("unknown {column} {text:?}").into()))
}

pub fn optional_word<T: FromStr>(row: &SqliteRow, column: &str) -> Result<Option<T>> {
    row.try_get::<Option<&str>, _>(column)?.map(|_| word(row, column)).transpose()
}

pub fn key(row: &SqliteRow) -> Result<ConversationKey> {
    Ok(ConversationKey {
        suite: row.try_get("suite")?,
        task_id: row.try_get("task_id")?,
        variant: row.try_get("variant")?,
        sample: row.try_get("sample")?,
    })
}

pub fn labels(row: &SqliteRow) -> Result<Labels> {
    Ok(Labels {
        instruction_id: row.try_get("instruction_id")?,
        scope: optional_word(row, "scope")?,
        operation: optional_word(row, "operation")?,
    })
}

pub fn usage(row: &SqliteRow) -> Result<Usage> {
    Ok(Usage {
        input_tokens: row.try_get("input_tokens")?,
        output_tokens: row.try_get("output_tokens")?,
        cached_tokens: row.try_get("cached_tokens")?,
        cache_write_tokens: row.try_get("cache_write_tokens")?,
        reasoning_tokens: row.try_get("reasoning_tokens")?,
    })
}

/// Binds the five counts, in the order above.
pub fn bind_usage(
    query: Query<'_, Sqlite, SqliteArguments>,
    usage: Usage,
) -> Query<'_, Sqlite, SqliteArguments> {
    let Usage { input_tokens, output_tokens, cached_tokens, cache_write_tokens, reasoning_tokens } =
        usage;
    let counts = [input_tokens, output_tokens, cached_tokens, cache_write_tokens, reasoning_tokens];
    counts.into_iter().fold(query, |query, count| query.bind(signed(count)))
}

/// Absent where a join found no grade.
pub fn outcome(row: &SqliteRow) -> Result<Option<Outcome>> {
    let cause = row.try_get("cause")?;
    Ok(optional_word(row, "verdict")?.map(|verdict| Outcome::from_parts(verdict, cause)))
}

pub fn adherence(row: &SqliteRow) -> Result<Adherence> {
    Ok(Adherence {
        followed: row.try_get("followed")?,
        decided_by: optional_word(row, "decided_by")?,
        rule_opinion: row.try_get("rule_opinion")?,
    })
}

pub fn facets(row: &SqliteRow) -> Result<TaskFacets> {
    Ok(TaskFacets {
        level: row.try_get("level")?,
        planned_turns: row.try_get("planned_turns")?,
        cwe: row.try_get("cwe")?,
        family: row.try_get("family")?,
    })
}
