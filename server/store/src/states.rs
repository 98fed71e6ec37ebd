//! A run's state, its budget, and whether a server resumes it on starting.

use turnproof_domain::{RunId, RunState};

use crate::{Result, Store};

impl Store {
    pub async fn state(&self, id: &RunId) -> Result<RunState> {
        let query = sqlx::query_scalar("SELECT state FROM runs WHERE id = ?").bind(id);
        Ok(query.fetch_one(&self.reader).await?)
    }

    /// Changes a run's state if it is still `from`, and returns whether it was. A run that has ever
    /// been complete goes back to complete whenever it stops, so that retrying its missing turns
    /// cannot take it off the leaderboard.
    pub async fn change_state(
        &self,
        id: &RunId,
        from: RunState,
        to: RunState,
        reason: Option<&str>,
    ) -> Result<bool> {
        let done = sqlx::query(
            "UPDATE runs SET state = iif(completed AND ?1 != 'running', 'complete', ?1),
                             completed = completed OR ?1 = 'complete', state_reason = ?2, keep_going = 0
             WHERE id = ?3 AND state = ?4",
        )
        .bind(to)
        .bind(reason)
        .bind(id)
        .bind(from)
        .execute(&mut *self.writer.acquire().await?)
        .await?;
        Ok(done.rows_affected() > 0)
    }

    /// Pauses a running run whose process is ending or has died. Its `keep_going` flag is kept.
    pub async fn interrupt(&self, id: &RunId, reason: &str) -> Result<()> {
        let query = sqlx::query(
            "UPDATE runs SET state = iif(completed, 'complete', 'paused'), state_reason = ?
             WHERE id = ? AND state = 'running'",
        );
        query.bind(reason).bind(id).execute(&mut *self.writer.acquire().await?).await?;
        Ok(())
    }

    /// Marks a running run as one that a server resumes on starting, until its state is changed.
    pub async fn keep_going(&self, id: &RunId) -> Result<()> {
        let query =
            sqlx::query("UPDATE runs SET keep_going = 1 WHERE id = ? AND state = 'running'");
        query.bind(id).execute(&mut *self.writer.acquire().await?).await?;
        Ok(())
    }

    pub async fn runs_to_keep_going(&self) -> Result<Vec<RunId>> {
        let query = sqlx::query_scalar("SELECT id FROM runs WHERE keep_going AND NOT archived");
        Ok(query.fetch_all(&self.reader).await?)
    }

    pub async fn set_budget(&self, id: &RunId, budget: Option<f64>) -> Result<()> {
        let query = sqlx::query("UPDATE runs SET budget = ? WHERE id = ?");
        query.bind(budget).bind(id).execute(&mut *self.writer.acquire().await?).await?;
        Ok(())
    }
}
