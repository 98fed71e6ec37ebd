//! Cached summaries of runs, which a leaderboard reads instead of every turn.

use sqlx::types::Json;
use turnproof_domain::{Run, Summary, Trace};

use crate::{Error, Result, Store, traces};

/// For a run with more turns than this, only the cut that was asked for is summarised.
const MAX_TURNS_FOR_ALL_CUTS: u32 = 16;

impl Store {
    /// Returns a counter that goes up whenever a leaderboard could change.
    pub async fn edition(&self) -> Result<i64> {
        Ok(sqlx::query_scalar("SELECT number FROM edition").fetch_one(&self.reader).await?)
    }

    pub async fn summary(&self, run: &Run) -> Result<Summary> {
        self.summary_at(run, run.manifest.turns).await
    }

    /// Returns the summary of a run's first `k` turns under its current grading. The stored summary
    /// is rebuilt if the rows have changed.
    pub async fn summary_at(&self, run: &Run, k: u32) -> Result<Summary> {
        let mut db = self.reader.begin().await?;
        let (grading, revision, stored): (i64, i64, Option<Json<Summary>>) = sqlx::query_as(
            "SELECT id, g.revision, summary FROM gradings AS g
             LEFT JOIN summaries AS s ON grading = id AND k = ? AND version = ? AND s.revision = g.revision
             WHERE run = ? AND standing = 'current'",
        )
        .bind(k)
        .bind(Summary::VERSION)
        .bind(run.number)
        .fetch_one(&mut *db)
        .await?;
        let stored = match stored {
            Some(Json(summary)) if !summary.reaches_a_tier(run) => return Ok(summary.for_run(run)),
            other => other,
        };
        let whole = traces::read(&mut db, run, None).await?;
        if let Some(Json(summary)) = stored {
            return Ok(summary.for_run_by_call(run, &cut_to(whole, k)));
        }
        let protocol = traces::protocol(&mut db, run).await?;
        drop(db);

        // Reading the rows is the slow part, and a reader who tries one cut will try others.
        let turns = run.manifest.turns;
        let other_cuts =
            (1..turns).filter(|other| k < turns && turns <= MAX_TURNS_FOR_ALL_CUTS && *other != k);
        let mut summaries: Vec<_> =
            other_cuts.map(|k| (k, Summary::of(&cut_to(whole.clone(), k), protocol, k))).collect();
        let traces = cut_to(whole, k);
        let summary = Summary::of(&traces, protocol, k);
        summaries.push((k, summary.clone()));
        match self.store_summaries(grading, revision, &summaries).await {
            // The stored summary is only a cache, so a full disk must not fail the read.
            Ok(()) | Err(Error::DiskFull) => Ok(summary.for_run_by_call(run, &traces)),
            Err(error) => Err(error),
        }
    }

    async fn store_summaries(
        &self,
        grading: i64,
        revision: i64,
        summaries: &[(u32, Summary)],
    ) -> Result<()> {
        let mut db = self.writer.begin().await?;
        for (k, summary) in summaries {
            sqlx::query(
                "REPLACE INTO summaries (grading, k, revision, version, summary)
                 SELECT id, ?, revision, ?, ? FROM gradings WHERE id = ? AND revision = ?",
            )
            .bind(k)
            .bind(Summary::VERSION)
            .bind(Json(summary))
            .bind(grading)
            .bind(revision)
            .execute(&mut *db)
            .await?;
        }
        Ok(db.commit().await?)
    }
}

fn cut_to(traces: Vec<Trace>, k: u32) -> Vec<Trace> {
    traces.into_iter().map(|trace| trace.cut_to(k)).collect()
}
