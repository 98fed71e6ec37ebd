//! The calls whose tokens no stored turn holds. Every call is one of these until its turn is stored.

use sqlx::{FromRow, Row, SqliteConnection};
use turnproof_domain::{ConversationKey, LostCall, PlacedCall, Run, Usage};

use crate::{Result, Store, columns, gradings, turns};

impl Store {
    /// Stores a call that is about to be sent, and returns its id. A judge's call has no `key`. It
    /// stores nothing unless the run is running, so a call and a pause cannot cross.
    pub async fn open_call(
        &self,
        run: &Run,
        key: Option<&ConversationKey>,
        turn: u32,
    ) -> Result<Option<i64>> {
        let query = sqlx::query(
            "INSERT INTO lost_calls (conversation, turn, run, is_confirmed)
             SELECT (SELECT id FROM conversations
                     WHERE run = ? AND suite = ? AND task_id = ? AND variant = ? AND sample = ?),
                    ?, number, 0
             FROM runs WHERE number = ? AND state = 'running' RETURNING id",
        );
        let query = turns::bind_key(query, run, key).bind(turn).bind(run.number);
        // The statement commits after its last row, so only reading them all shows a failed commit.
        let rows = query.fetch_all(&mut *self.writer.acquire().await?).await?;
        Ok(rows.first().map(|row| row.try_get("id")).transpose()?)
    }

    /// Stores what a call used. `is_confirmed` says whether its answer arrived whole. If a power cut
    /// undoes this, the call stays stored as unconfirmed.
    pub async fn settle_call(&self, id: i64, usage: Usage, is_confirmed: bool) -> Result<()> {
        let mut db = self.writer.acquire_unsynced().await?;
        let query = sqlx::query(
            "UPDATE lost_calls SET input_tokens = ?, output_tokens = ?, cached_tokens = ?,
                cache_write_tokens = ?, reasoning_tokens = ?, is_confirmed = ? WHERE id = ?",
        );
        columns::bind_usage(query, usage).bind(is_confirmed).bind(id).execute(&mut *db).await?;
        Ok(())
    }

    /// Removes a call that was not billed.
    pub async fn forget_call(&self, run: &Run, id: i64) -> Result<()> {
        let mut db = self.writer.begin().await?;
        remove(&mut db, &[id]).await?;
        gradings::count_a_write_to_current(&mut db, run).await?;
        Ok(db.commit().await?)
    }

    pub async fn lost_judge_calls(&self, run: &Run) -> Result<Vec<LostCall>> {
        let query =
            sqlx::query_as("SELECT * FROM lost_calls WHERE run = ? AND +conversation IS NULL");
        Ok(query.bind(run.number).fetch_all(&self.reader).await?)
    }
}

pub(crate) async fn remove(db: &mut SqliteConnection, ids: &[i64]) -> Result<()> {
    for id in ids {
        sqlx::query("DELETE FROM lost_calls WHERE id = ?").bind(id).execute(&mut *db).await?;
    }
    Ok(())
}

pub(crate) async fn insert(
    db: &mut SqliteConnection,
    run: u32,
    conversation: i64,
    call: LostCall,
) -> Result<()> {
    let query = sqlx::query(
        "INSERT INTO lost_calls (
            run, conversation, turn, is_confirmed,
            input_tokens, output_tokens, cached_tokens, cache_write_tokens, reasoning_tokens
         ) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
    );
    let query = query.bind(run).bind(conversation).bind(call.turn).bind(call.is_confirmed);
    columns::bind_usage(query, call.usage).execute(db).await?;
    Ok(())
}

/// Lists the lost calls of a run's own model.
pub(crate) async fn read(db: &mut SqliteConnection, run: &Run) -> Result<Vec<PlacedCall>> {
    #[derive(FromRow)]
    struct CallRow {
        #[sqlx(flatten)]
        conversation: ConversationKey,
        #[sqlx(flatten)]
        call: LostCall,
    }
    let query = sqlx::query_as::<_, CallRow>(
        "SELECT * FROM lost_calls JOIN conversations ON conversations.id = conversation
         WHERE lost_calls.run = ? ORDER BY lost_calls.id",
    );
    let rows = query.bind(run.number).fetch_all(db).await?;
    Ok(rows
        .into_iter()
        .map(|CallRow { conversation, call }| PlacedCall { conversation, call })
        .collect())
}
