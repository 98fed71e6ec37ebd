//! Conversations, with their texts.

use std::collections::HashMap;

use sqlx::sqlite::SqliteRow;
use sqlx::types::Json;
use sqlx::{Row, SqliteConnection};
use turnproof_domain::{
    CheckResult, Conversation, ConversationKey, GradedTurn, Outcome, Run, Turn, TurnGrade,
};

use crate::columns::{self, intern, optional_word, signed, spelled, word};
use crate::{GradingId, Result, Store, gradings};

impl Store {
    /// In reading order.
    pub async fn conversation_keys(&self, run: &Run) -> Result<Vec<ConversationKey>> {
        let query = sqlx::query("SELECT * FROM conversations WHERE run = ?").bind(run.number);
        let mut keys = query.try_map(|row| columns::key(&row)).fetch_all(&self.reader).await?;
        keys.sort_by(ConversationKey::reading_order);
        Ok(keys)
    }

    /// Whether any turn of the run has text that could be graded.
    pub async fn has_replies(&self, run: &Run) -> Result<bool> {
        let query = sqlx::query_scalar(
            "SELECT EXISTS (
                SELECT 1 FROM conversations JOIN turns ON conversation = conversations.id
                WHERE run = ? AND coalesce(reply, code) IS NOT NULL
             )",
        );
        Ok(query.bind(run.number).fetch_one(&self.reader).await?)
    }

    pub async fn add_turn(&self, run: &Run, key: &ConversationKey, turn: &Turn) -> Result<()> {
        let mut db = self.write().await?;
        let conversation = find(&mut db, run, key).await?.ok_or(sqlx::Error::RowNotFound)?;
        insert(&mut db, conversation, turn).await?;
        let grading = gradings::current(&mut db, run).await?;
        gradings::count_a_write(&mut db, grading).await?;
        Ok(db.commit().await?)
    }

    pub async fn conversation(
        &self,
        run: &Run,
        key: &ConversationKey,
    ) -> Result<Option<Conversation>> {
        self.conversation_in(run, key, None).await
    }

    /// With the grades of the given grading, or else of the current one.
    pub async fn conversation_in(
        &self,
        run: &Run,
        key: &ConversationKey,
        grading: Option<GradingId>,
    ) -> Result<Option<Conversation>> {
        // One snapshot, so that a regrading cannot land between the grades and their checks.
        let mut db = self.reader.begin().await?;
        let Some(id) = find(&mut db, run, key).await? else { return Ok(None) };
        let grading = match grading {
            Some(grading) => grading,
            None => gradings::current(&mut db, run).await?,
        };

        let mut checks: HashMap<i64, Vec<CheckResult>> = HashMap::new();
        let query = sqlx::query(
            "SELECT check_results.* FROM turns
             JOIN turn_grades ON turn_grades.turn = turns.id AND grading = ?
             JOIN check_results ON turn_grade = turn_grades.id
             WHERE conversation = ? ORDER BY check_results.id",
        );
        for row in query.bind(grading.0).bind(id).fetch_all(&mut *db).await? {
            checks.entry(row.try_get("turn_grade")?).or_default().push(read_check(&row)?);
        }

        let query = sqlx::query(
            "SELECT t.*, g.id AS grade, verdict, cause, detail, usable, followed, decided_by, rule_opinion,
                    level, planned_turns, cwe, family,
                    (SELECT body FROM texts WHERE id = t.feedback) AS feedback_text,
                    (SELECT body FROM texts WHERE id = t.modules) AS modules_text,
                    (SELECT body FROM texts WHERE id = t.instruction) AS instruction_text,
                    (SELECT body FROM texts WHERE id = t.reply) AS reply_text,
                    (SELECT body FROM texts WHERE id = t.reasoning) AS reasoning_text,
                    (SELECT body FROM texts WHERE id = t.code) AS code_text,
                    (SELECT body FROM texts WHERE id = g.code) AS graded_text
             FROM turns AS t LEFT JOIN turn_grades AS g ON g.turn = t.id AND grading = ?
             WHERE conversation = ? ORDER BY t.turn, attempt",
        );
        let mut turns: Vec<GradedTurn> = Vec::new();
        for row in query.bind(grading.0).bind(id).fetch_all(&mut *db).await? {
            let grade =
                columns::outcome(&row)?.map(|outcome| read_grade(&row, outcome, &mut checks));
            let mut graded = GradedTurn::new(read_turn(&row)?, grade.transpose()?);
            if let Some(earlier) = turns.pop_if(|last| last.turn.index == graded.turn.index) {
                graded.supersede(earlier);
            }
            turns.push(graded);
        }
        Ok(Some(Conversation { key: key.clone(), turns }))
    }
}

pub(crate) async fn find(
    db: &mut SqliteConnection,
    run: &Run,
    key: &ConversationKey,
) -> Result<Option<i64>> {
    let query = sqlx::query_scalar(
        "SELECT id FROM conversations
         WHERE run = ? AND suite = ? AND task_id = ? AND variant = ? AND sample = ?",
    );
    let query = query.bind(run.number).bind(&key.suite).bind(&key.task_id).bind(&key.variant);
    Ok(query.bind(key.sample).fetch_optional(db).await?)
}

pub(crate) async fn insert(
    db: &mut SqliteConnection,
    conversation: i64,
    turn: &Turn,
) -> Result<i64> {
    let modules = (!turn.modules.is_empty()).then(|| Json(&turn.modules).encode_to_string());
    let modules = modules.transpose().map_err(|error| sqlx::Error::Encode(error.into()))?;
    let query = sqlx::query(
        "INSERT INTO turns (
            conversation, turn, attempt, kind, instruction, instruction_id, scope, operation, gate,
            feedback, reply, reasoning, code, modules, ending, finish_reason, error, latency_ms, claim,
            input_tokens, output_tokens, cached_tokens, cache_write_tokens, reasoning_tokens
         ) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
    )
    .bind(conversation)
    .bind(turn.index)
    .bind(turn.attempt)
    .bind(turn.kind.to_string())
    .bind(intern(db, turn.instruction.as_deref()).await?)
    .bind(&turn.labels.instruction_id)
    .bind(spelled(turn.labels.scope))
    .bind(spelled(turn.labels.operation)).bind(spelled(turn.gate)).bind(intern(db, turn.feedback.as_deref()).await?)
    .bind(intern(db, turn.reply.as_deref()).await?)
    .bind(intern(db, turn.reasoning.as_deref()).await?)
    .bind(intern(db, turn.code.as_deref()).await?)
    .bind(intern(db, modules.as_deref()).await?)
    .bind(spelled(turn.ending))
    .bind(&turn.finish_reason)
    .bind(&turn.error)
    .bind(signed(turn.latency_ms))
    .bind(turn.claim.as_ref().map(Json));
    Ok(columns::bind_usage(query, turn.usage).execute(db).await?.last_insert_rowid())
}

fn read_turn(row: &SqliteRow) -> sqlx::Result<Turn> {
    Ok(Turn {
        index: row.try_get("turn")?,
        attempt: row.try_get("attempt")?,
        kind: word(row, "kind")?,
        instruction: row.try_get("instruction_text")?,
        labels: columns::labels(row)?,
        gate: optional_word(row, "gate")?,
        feedback: row.try_get("feedback_text")?,
        reply: row.try_get("reply_text")?,
        reasoning: row.try_get("reasoning_text")?,
        code: row.try_get("code_text")?,
        modules: row
            .try_get::<Option<Json<_>>, _>("modules_text")?
            .map(|json| json.0)
            .unwrap_or_default(),
        ending: optional_word(row, "ending")?,
        finish_reason: row.try_get("finish_reason")?,
        error: row.try_get("error")?,
        usage: columns::usage(row)?,
        latency_ms: row.try_get("latency_ms")?,
        claim: row.try_get::<Option<Json<_>>, _>("claim")?.map(|json| json.0),
    })
}

fn read_grade(
    row: &SqliteRow,
    outcome: Outcome,
    checks: &mut HashMap<i64, Vec<CheckResult>>,
) -> sqlx::Result<TurnGrade> {
    Ok(TurnGrade {
        outcome,
        detail: row.try_get("detail")?,
        code: row.try_get("graded_text")?,
        usable: row.try_get("usable")?,
        checks: checks.remove(&row.try_get("grade")?).unwrap_or_default(),
        adherence: columns::adherence(row)?,
        facets: columns::facets(row)?,
    })
}

fn read_check(row: &SqliteRow) -> sqlx::Result<CheckResult> {
    Ok(CheckResult {
        key: row.try_get("key")?,
        measure: word(row, "measure")?,
        outcome: Outcome::from_parts(word(row, "verdict")?, row.try_get("cause")?),
        detail: row.try_get("detail")?,
        total_cases: row.try_get("total_cases")?,
        bitmap: row.try_get("bitmap")?,
        failures: row.try_get::<Json<_>, _>("failures")?.0,
    })
}
