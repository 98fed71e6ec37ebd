//! Conversations without their replies, for metrics and grids.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::TryStreamExt;
use sqlx::sqlite::SqliteRow;
use sqlx::types::Json;
use sqlx::{Row, SqliteConnection};
use turnproof_domain::{
    Claim, Ending, GateMove, Outcome, ProtocolId, Reason, Run, Step, Trace, TurnKind, Verdict,
};

use crate::columns::{self, word};
use crate::{Result, Store, gradings};

impl Store {
    /// In reading order.
    pub async fn traces(&self, run: &Run) -> Result<Arc<[Trace]>> {
        let mut db = self.reader.begin().await?;
        let query = sqlx::query_as(
            "SELECT id, revision FROM gradings WHERE run = ? AND standing = 'current'",
        );
        let version = query.bind(run.number).fetch_one(&mut *db).await?;
        if let Some(traces) = self.recent.get(version) {
            return Ok(traces);
        }
        let traces: Arc<[Trace]> = read(&mut db, run, None).await?.into();
        self.recent.keep(version, traces.clone());
        Ok(traces)
    }

    /// A run's conversations about one task id, in any of its suites.
    pub async fn task_traces(&self, run: &Run, task_id: &str) -> Result<Vec<Trace>> {
        read(&mut *self.reader.begin().await?, run, Some(task_id)).await
    }
}

/// As of this snapshot. Regrading an upload can change it, and the caller's run may be older.
pub(crate) async fn protocol(db: &mut SqliteConnection, run: &Run) -> Result<ProtocolId> {
    let query =
        sqlx::query("SELECT manifest ->> 'protocol' AS protocol FROM runs WHERE number = ?");
    Ok(word(&query.bind(run.number).fetch_one(db).await?, "protocol")?)
}

pub(crate) async fn read(
    db: &mut SqliteConnection,
    run: &Run,
    task_id: Option<&str>,
) -> Result<Vec<Trace>> {
    let (grading, protocol) = (gradings::current(db, run).await?, protocol(db, run).await?);
    let query = sqlx::query(
        "SELECT suite, task_id, variant, sample, t.turn, kind, instruction_id, scope, operation, gate, ending,
                input_tokens, output_tokens, cached_tokens, cache_write_tokens, reasoning_tokens,
                latency_ms, claim, verdict, cause, followed, decided_by, rule_opinion,
                level, planned_turns, cwe, family,
                (SELECT json_group_array(json_array(key, verdict) ORDER BY id) FROM check_results
                 WHERE ? AND turn_grade = g.id) AS checks,
                (SELECT substr(body, 1, 500) FROM texts WHERE id = instruction AND t.turn > 0) AS asked
         FROM conversations AS c
         LEFT JOIN turns AS t ON t.conversation = c.id
         LEFT JOIN turn_grades AS g ON g.turn = t.id AND grading = ?
         WHERE run = ? AND task_id = coalesce(?, task_id)
         ORDER BY suite, task_id, variant, sample, t.turn, attempt",
    );
    let mut traces: Vec<Trace> = Vec::new();
    let (mut instructions, mut is_a_reply) = (HashSet::new(), false);
    let mut rows = query
        .bind(protocol != ProtocolId::Codechat)
        .bind(grading.0)
        .bind(run.number)
        .bind(task_id)
        .fetch(db);
    while let Some(row) = rows.try_next().await? {
        let (key, step) = (columns::key(&row)?, read_step(&row, &mut instructions)?);
        // An attempt that the provider failed is no attempt of the model's.
        let follows_a_reply = std::mem::replace(
            &mut is_a_reply,
            columns::optional_word(&row, "ending")? != Some(Ending::ProviderError),
        );
        match (traces.last_mut(), step) {
            (Some(trace), Some(mut step)) if trace.key == key => {
                if let Some(mut earlier) = trace.steps.pop_if(|last| last.index == step.index) {
                    step.rejected = std::mem::take(&mut earlier.rejected);
                    step.rejected.extend(follows_a_reply.then_some(earlier));
                }
                trace.steps.push(step);
            }
            (last, step) => {
                // A long run has many of these, and each has grown past its length.
                last.into_iter().for_each(|whole| whole.steps.shrink_to_fit());
                traces.push(Trace { key, steps: step.into_iter().collect() });
            }
        }
    }
    traces.sort_by(|a, b| a.key.reading_order(&b.key));
    Ok(traces)
}

/// Absent for a conversation that has not begun.
fn read_step(row: &SqliteRow, instructions: &mut HashSet<Arc<str>>) -> sqlx::Result<Option<Step>> {
    let Some(index) = row.try_get("turn")? else { return Ok(None) };
    let mut shared = |text: &str| {
        let text = instructions.get(text).cloned().unwrap_or_else(|| text.into());
        instructions.insert(text.clone());
        text
    };
    let Json::<Vec<(String, Verdict)>>(checks) = row.try_get("checks")?;
    Ok(Some(Step {
        index,
        skipped: word::<TurnKind>(row, "kind")? == TurnKind::Skipped,
        outcome: columns::outcome(row)?.unwrap_or(Outcome::Ungraded(Reason::Pending)),
        adherence: columns::adherence(row)?,
        labels: columns::labels(row)?,
        instruction: row.try_get::<Option<&str>, _>("asked")?.map(&mut shared),
        facets: columns::facets(row)?,
        checks: checks
            .iter()
            .map(|(key, verdict)| (shared(key), Outcome::from_parts(*verdict, None).passed()))
            .collect(),
        rejected: Vec::new(),
        rolled_back: columns::optional_word(row, "gate")? == Some(GateMove::Rollback),
        usage: columns::usage(row)?,
        latency_ms: row.try_get("latency_ms")?,
        claimed: row.try_get::<Option<Json<Claim>>, _>("claim")?.and_then(|claim| claim.passed),
    }))
}
