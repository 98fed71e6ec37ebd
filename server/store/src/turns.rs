//! Conversations, with their texts.

use std::collections::HashMap;

use sqlx::query::Query;
use sqlx::sqlite::SqliteArguments;
use sqlx::types::Json;
use sqlx::{Row, Sqlite, SqliteConnection};
use turnproof_domain::{Conversation, ConversationKey, GradedTurn, Run, Turn};

use crate::columns::{self, intern, signed};
use crate::turn_rows::{CheckRow, GradeRow, TurnRow};
use crate::workspaces::{self, Revisions};
use crate::{GradingId, Result, Store, gradings, lost_calls, overlays};

impl Store {
    /// Lists the keys of a run's conversations, in reading order.
    pub async fn conversation_keys(&self, run: &Run) -> Result<Vec<ConversationKey>> {
        let query = sqlx::query_as("SELECT * FROM conversations WHERE run = ?").bind(run.number);
        let mut keys: Vec<ConversationKey> = query.fetch_all(&self.reader).await?;
        keys.sort_by(ConversationKey::reading_order);
        Ok(keys)
    }

    /// Says whether any turn of the run has text that could be graded.
    pub async fn has_replies(&self, run: &Run) -> Result<bool> {
        let query = sqlx::query_scalar(
            "SELECT EXISTS (
                SELECT 1 FROM conversations JOIN turns ON conversation = conversations.id
                WHERE run = ? AND coalesce(reply, code, overlay) IS NOT NULL
             )",
        );
        Ok(query.bind(run.number).fetch_one(&self.reader).await?)
    }

    /// Stores a turn, which takes over the tokens of the calls with these ids.
    pub async fn add_turn(
        &self,
        run: &Run,
        key: &ConversationKey,
        turn: &Turn,
        calls: &[i64],
    ) -> Result<()> {
        let mut db = self.writer.begin().await?;
        let conversation = find(&mut db, run, key).await?.ok_or(sqlx::Error::RowNotFound)?;
        insert(&mut db, conversation, turn).await?;
        lost_calls::remove(&mut db, calls).await?;
        gradings::count_a_write_to_current(&mut db, run).await?;
        Ok(db.commit().await?)
    }

    pub async fn conversation(
        &self,
        run: &Run,
        key: &ConversationKey,
    ) -> Result<Option<Conversation>> {
        self.conversation_in(run, key, None).await
    }

    /// Returns a conversation with the grades of the given grading, or else of the current one.
    pub async fn conversation_in(
        &self,
        run: &Run,
        key: &ConversationKey,
        grading: Option<GradingId>,
    ) -> Result<Option<Conversation>> {
        // Read in one transaction, so that a regrading cannot land between grades and checks.
        let mut db = self.reader.begin().await?;
        let Some(id) = find(&mut db, run, key).await? else { return Ok(None) };
        let grading = match grading {
            Some(grading) => grading,
            None => gradings::current(&mut db, run).await?,
        };

        let mut grades = read_grades(&mut db, id, grading).await?;
        let rows: Vec<TurnRow> = sqlx::query_as(
            "SELECT id, turn, attempt, kind, instruction_id, scope, operation, gate, workspace, ending,
                    overlay, finish_reason, error, latency_ms, claim, calls, activity,
                    input_tokens, output_tokens, cached_tokens, cache_write_tokens, reasoning_tokens,
                    (SELECT body FROM texts WHERE id = t.feedback) AS feedback,
                    (SELECT body FROM texts WHERE id = t.modules) AS modules,
                    (SELECT body FROM texts WHERE id = t.instruction) AS instruction,
                    (SELECT body FROM texts WHERE id = t.reply) AS reply,
                    (SELECT body FROM texts WHERE id = t.reasoning) AS reasoning,
                    (SELECT body FROM texts WHERE id = t.code) AS code
             FROM turns AS t WHERE conversation = ? ORDER BY turn, attempt",
        )
        .bind(id)
        .fetch_all(&mut *db)
        .await?;
        let has_files =
            rows.iter().any(TurnRow::has_files) || grades.values().any(GradeRow::has_files);
        let revisions =
            if has_files { Revisions::read(&mut db, id).await? } else { Revisions::default() };
        let mut turns: Vec<GradedTurn> = Vec::new();
        for row in rows {
            let grade = grades.remove(&row.id);
            let turn = row.into_turn(&revisions);
            let grade = grade.map(|grade| grade.into_grade(&turn, &revisions));
            let mut graded = GradedTurn::new(turn, grade);
            if let Some(earlier) = turns.pop_if(|last| last.turn.index == graded.turn.index) {
                graded.supersede(earlier);
            }
            turns.push(graded);
        }
        Ok(Some(Conversation { key: key.clone(), turns }))
    }
}

/// Binds the run, suite, task id, variant and sample that identify a conversation. Without a key, they
/// match none.
pub(crate) fn bind_key<'q>(
    query: Query<'q, Sqlite, SqliteArguments>,
    run: &Run,
    key: Option<&ConversationKey>,
) -> Query<'q, Sqlite, SqliteArguments> {
    query
        .bind(run.number)
        .bind(key.map(|key| &key.suite))
        .bind(key.map(|key| &key.task_id))
        .bind(key.map(|key| &key.variant))
        .bind(key.map(|key| key.sample))
}

pub(crate) async fn find(
    db: &mut SqliteConnection,
    run: &Run,
    key: &ConversationKey,
) -> Result<Option<i64>> {
    let query = sqlx::query(
        "SELECT id FROM conversations
         WHERE run = ? AND suite = ? AND task_id = ? AND variant = ? AND sample = ?",
    );
    let row = bind_key(query, run, Some(key)).fetch_optional(db).await?;
    Ok(row.map(|row| row.try_get("id")).transpose()?)
}

pub(crate) async fn insert(
    db: &mut SqliteConnection,
    conversation: i64,
    turn: &Turn,
) -> Result<i64> {
    let query = sqlx::query(
        "INSERT INTO turns (
            conversation, turn, attempt, kind, instruction, instruction_id, scope, operation, gate,
            feedback, reply, reasoning, code, workspace, overlay, ending, finish_reason, error, latency_ms,
            claim, calls, conduct, activity,
            input_tokens, output_tokens, cached_tokens, cache_write_tokens, reasoning_tokens
         ) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
    )
    .bind(conversation)
    .bind(turn.index)
    .bind(turn.attempt)
    .bind(turn.kind)
    .bind(intern(db, turn.instruction.as_deref()).await?)
    .bind(&turn.labels.instruction_id)
    .bind(turn.labels.scope)
    .bind(turn.labels.operation)
    .bind(turn.gate)
    .bind(intern(db, turn.feedback.as_deref()).await?)
    .bind(intern(db, turn.reply.as_deref()).await?)
    .bind(intern(db, turn.reasoning.as_deref()).await?)
    .bind(intern(db, turn.workspace.solution()).await?)
    .bind(workspaces::insert(db, conversation, &turn.workspace).await?)
    .bind(overlays::insert(db, conversation, &turn.workspace).await?)
    .bind(turn.ending)
    .bind(&turn.finish_reason)
    .bind(&turn.error)
    .bind(signed(turn.latency_ms))
    .bind(turn.claim.as_ref().map(Json))
    .bind((!turn.calls.is_empty()).then_some(Json(&turn.calls)))
    .bind(turn.activity.as_ref().map(|activity| Json(activity.conduct)))
    .bind(turn.activity.as_ref().map(Json));
    Ok(columns::bind_usage(query, turn.usage).execute(db).await?.last_insert_rowid())
}

/// Returns a conversation's grades with their checks, by the id of their turn. The cross
/// joins make SQLite start from the conversation's turns, and not from every grade of the run.
async fn read_grades(
    db: &mut SqliteConnection,
    conversation: i64,
    grading: GradingId,
) -> Result<HashMap<i64, GradeRow>> {
    let query = sqlx::query_as(
        "SELECT g.*, (SELECT body FROM texts WHERE id = g.code) AS program FROM turns
         CROSS JOIN turn_grades AS g ON g.turn = turns.id AND grading = ? WHERE conversation = ?",
    );
    let grades: Vec<GradeRow> =
        query.bind(grading.0).bind(conversation).fetch_all(&mut *db).await?;
    let mut grades: HashMap<_, _> = grades.into_iter().map(|grade| (grade.turn, grade)).collect();
    let query = sqlx::query_as(
        "SELECT g.turn, check_results.*, (SELECT body FROM texts WHERE id = case_names) AS names
         FROM turns CROSS JOIN turn_grades AS g ON g.turn = turns.id AND grading = ?
         JOIN check_results ON turn_grade = g.id
         WHERE conversation = ? ORDER BY check_results.id",
    );
    let checks: Vec<CheckRow> = query.bind(grading.0).bind(conversation).fetch_all(db).await?;
    for check in checks {
        if let Some(grade) = grades.get_mut(&check.turn) {
            grade.checks.push(check.into());
        }
    }
    Ok(grades)
}
