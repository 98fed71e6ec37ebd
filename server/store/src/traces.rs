//! Conversations without their replies, for metrics and grids.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::TryStreamExt;
use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use sqlx::types::Json;
use sqlx::{FromRow, SqliteConnection};
use turnproof_domain::{
    Adherence, Claim, Conduct, ConversationKey, Ending, GateMove, Labels, Outcome, ProtocolId,
    Reason, Run, Step, TaskFacets, Trace, TurnKind, Usage, Verdict,
};

use crate::{Result, Store, gradings, lost_calls};

/// The cache holds about twenty runs of both EvalPlus suites, or 25 MB.
const MAX_CACHED_STEPS: u64 = 110_000;

/// The traces that were last read, since readers page through, filter and reload the same few runs.
/// The key is a grading's id, which is never used again, and the value has the grading's revision.
pub(crate) type TraceCache = Cache<i64, (i64, Arc<[Trace]>)>;

pub(crate) fn cache() -> TraceCache {
    let steps = |_: &i64, (_, traces): &(i64, Arc<[Trace]>)| {
        // An agent's call takes about a quarter of a step's memory.
        let calls: usize =
            traces.iter().flat_map(|trace| &trace.steps).map(|step| step.calls.len()).sum();
        (traces.iter().map(|trace| trace.steps.len().max(1)).sum::<usize>() + calls / 4) as u32
    };
    Cache::builder()
        .max_capacity(MAX_CACHED_STEPS)
        .weigher(steps)
        .eviction_policy(EvictionPolicy::lru())
        .build()
}

impl Store {
    /// Returns a run's conversations without their replies, in reading order.
    pub async fn traces(&self, run: &Run) -> Result<Arc<[Trace]>> {
        let mut db = self.reader.begin().await?;
        let query = sqlx::query_as(
            "SELECT id, revision FROM gradings WHERE run = ? AND standing = 'current'",
        );
        let (grading, revision) = query.bind(run.number).fetch_one(&mut *db).await?;
        if let Some((cached_revision, traces)) = self.recent_traces.get(&grading)
            && cached_revision == revision
        {
            return Ok(traces);
        }
        let traces: Arc<[Trace]> = read(&mut db, run, None).await?.into();
        self.recent_traces.insert(grading, (revision, traces.clone()));
        // The cache would otherwise put off evicting, and these entries are large.
        self.recent_traces.run_pending_tasks();
        Ok(traces)
    }

    /// Returns a run's conversations about one task id, in any of its suites.
    pub async fn task_traces(&self, run: &Run, task_id: &str) -> Result<Vec<Trace>> {
        read(&mut *self.reader.begin().await?, run, Some(task_id)).await
    }
}

/// Reads a run's protocol from this snapshot of the database. Regrading an upload can change the
/// protocol, so the caller's `run` may be out of date.
pub(crate) async fn protocol(db: &mut SqliteConnection, run: &Run) -> Result<ProtocolId> {
    let query = sqlx::query_scalar("SELECT manifest ->> 'protocol' FROM runs WHERE number = ?");
    Ok(query.bind(run.number).fetch_one(db).await?)
}

pub(crate) async fn read(
    db: &mut SqliteConnection,
    run: &Run,
    task_id: Option<&str>,
) -> Result<Vec<Trace>> {
    let (grading, protocol) = (gradings::current(db, run).await?, protocol(db, run).await?);
    let query = sqlx::query_as::<_, StepRow>(
        "SELECT suite, task_id, variant, sample, t.turn, kind, instruction_id, scope, operation, gate, ending,
                input_tokens, output_tokens, cached_tokens, cache_write_tokens, reasoning_tokens,
                latency_ms, claim, verdict, cause, followed, decided_by, rule_opinion,
                level, planned_turns, cwe, family, calls, conduct, visible_tests_passed,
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
        .bind(protocol.scoring().needs_check_verdicts())
        .bind(grading.0)
        .bind(run.number)
        .bind(task_id)
        .fetch(&mut *db);
    while let Some(row) = rows.try_next().await? {
        // An attempt that the provider failed does not count among the model's rejected attempts.
        let follows_a_reply =
            std::mem::replace(&mut is_a_reply, row.ending != Some(Ending::ProviderError));
        let (key, step) = row.into_step(&mut instructions);
        match (traces.last_mut(), step) {
            (Some(trace), Some(mut step)) if trace.key == key => {
                if let Some(mut earlier) = trace.steps.pop_if(|last| last.index == step.index) {
                    step.rejected = std::mem::take(&mut earlier.rejected);
                    step.rejected.extend(follows_a_reply.then_some(earlier));
                }
                trace.steps.push(step);
            }
            (last, step) => {
                // Free the finished trace's spare capacity, which adds up over a long run.
                if let Some(whole) = last {
                    whole.steps.shrink_to_fit();
                }
                traces.push(Trace::new(key, step.into_iter().collect()));
            }
        }
    }
    drop(rows);
    traces.sort_by(|a, b| a.key.reading_order(&b.key));
    for lost in lost_calls::read(db, run).await? {
        if let Ok(at) = traces.binary_search_by(|trace| trace.key.reading_order(&lost.conversation))
        {
            traces[at].lost_calls.push(lost.call);
        }
    }
    Ok(traces)
}

/// One attempt at a turn. A conversation that has not begun has one row, with only its key.
#[derive(FromRow)]
struct StepRow {
    #[sqlx(flatten)]
    key: ConversationKey,
    turn: Option<u32>,
    kind: Option<TurnKind>,
    #[sqlx(flatten)]
    labels: Labels,
    gate: Option<GateMove>,
    ending: Option<Ending>,
    #[sqlx(flatten)]
    usage: Usage,
    latency_ms: Option<u64>,
    claim: Option<Json<Claim>>,
    verdict: Option<Verdict>,
    cause: Option<String>,
    #[sqlx(flatten)]
    adherence: Adherence,
    #[sqlx(flatten)]
    facets: TaskFacets,
    #[sqlx(json)]
    checks: Vec<(String, Verdict)>,
    asked: Option<String>,
    calls: Option<Json<Vec<Usage>>>,
    #[sqlx(json(nullable))]
    conduct: Option<Conduct>,
    visible_tests_passed: Option<bool>,
}

impl StepRow {
    /// Converts the row to a step. Equal strings are interned in `texts`, so that steps share them.
    fn into_step(self, texts: &mut HashSet<Arc<str>>) -> (ConversationKey, Option<Step>) {
        let Some(index) = self.turn else { return (self.key, None) };
        let mut shared = |text: &str| {
            let text = texts.get(text).cloned().unwrap_or_else(|| text.into());
            texts.insert(text.clone());
            text
        };
        let outcome =
            self.verdict.map(|verdict| Outcome::from_parts(verdict, self.cause.as_deref()));
        let step = Step {
            index,
            skipped: self.kind == Some(TurnKind::Skipped),
            outcome: outcome.unwrap_or(Outcome::Ungraded(Reason::Pending)),
            adherence: self.adherence,
            labels: self.labels,
            instruction: self.asked.as_deref().map(&mut shared),
            facets: self.facets,
            checks: (self.checks.iter())
                .map(|(key, verdict)| (shared(key), Outcome::from_parts(*verdict, None).passed()))
                .collect(),
            rejected: Vec::new(),
            rolled_back: self.gate == Some(GateMove::Rollback),
            usage: self.usage,
            calls: self.calls.unwrap_or_default().0,
            conduct: self.conduct,
            visible_tests_passed: self.visible_tests_passed,
            latency_ms: self.latency_ms,
            claimed: self.claim.and_then(|claim| claim.passed),
        };
        (self.key, Some(step))
    }
}
