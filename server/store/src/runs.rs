//! Reading and changing runs. A run is read with the provenance and grader of its current grading.

use jiff::Timestamp;
use sqlx::types::{Json, Text};
use sqlx::{FromRow, SqliteConnection};
use turnproof_domain::{Digest, GraderInfo, Manifest, Provenance, Run, RunEver, RunId, RunState};

use crate::{Result, Store};

impl Store {
    pub async fn run(&self, id: &RunId) -> Result<Option<Run>> {
        let query = sqlx::query_as(
            "SELECT runs.*, provenance, grader FROM runs
             JOIN gradings ON gradings.run = number AND standing = 'current' WHERE runs.id = ?",
        );
        let row: Option<RunRow> = query.bind(id).fetch_optional(&self.reader).await?;
        let prices = self.prices().await?;
        Ok(row.map(|row| Run::from(row).priced(&prices)))
    }

    /// Returns a run, or an error that says how to find the right id.
    pub async fn existing_run(&self, id: &RunId) -> turnproof_domain::Result<Run> {
        self.run(id).await?.ok_or_else(|| {
            turnproof_domain::Error::NotFound(format!(
                "there is no run with the id {:?}; the list of runs has each one's",
                id.0
            ))
        })
    }

    /// Lists the runs that have this id, this label, or an id that begins with it.
    pub async fn runs_named(&self, name: &str) -> Result<Vec<RunId>> {
        let query = sqlx::query_scalar(
            "SELECT id FROM runs WHERE NOT draft AND (label = ?1 OR instr(id, ?1) = 1)",
        );
        Ok(query.bind(name).fetch_all(&self.reader).await?)
    }

    /// Lists the runs, newest first.
    pub async fn runs(&self) -> Result<Vec<Run>> {
        let query = sqlx::query_as(
            "SELECT runs.*, provenance, grader FROM runs
             JOIN gradings ON gradings.run = number AND standing = 'current'
             WHERE NOT draft ORDER BY number DESC",
        );
        let rows: Vec<RunRow> = query.fetch_all(&self.reader).await?;
        let prices = self.prices().await?;
        Ok(rows.into_iter().map(|row| Run::from(row).priced(&prices)).collect())
    }

    pub async fn running(&self) -> Result<Vec<RunId>> {
        let query = sqlx::query_scalar("SELECT id FROM runs WHERE state = 'running' AND NOT draft");
        Ok(query.fetch_all(&self.reader).await?)
    }

    /// Returns the id of the run that was imported from the upload with this digest.
    pub async fn run_from(&self, source: &Digest) -> Result<Option<RunId>> {
        let query = sqlx::query_scalar("SELECT id FROM runs WHERE source = ?").bind(source);
        Ok(query.fetch_optional(&self.reader).await?)
    }

    /// Stores a run's label, notes and archived flag. Only the fields that differ from `before` are
    /// written, so that a concurrent change to another field is kept.
    pub async fn annotate(&self, before: &Run, run: &Run) -> Result<()> {
        let query = sqlx::query(
            "UPDATE runs SET label = iif(?, ?, label), notes = iif(?, ?, notes),
                archived = iif(?, ?, archived) WHERE id = ?",
        );
        query
            .bind(run.label != before.label)
            .bind(&run.label)
            .bind(run.notes != before.notes)
            .bind(&run.notes)
            .bind(run.archived != before.archived)
            .bind(run.archived)
            .bind(&run.id)
            .execute(&mut *self.writer.acquire().await?)
            .await?;
        Ok(())
    }

    pub async fn is_deleted_example(&self, source: &Digest) -> Result<bool> {
        let query = sqlx::query("SELECT 1 FROM deleted_runs WHERE example_source = ?");
        Ok(query.bind(source).fetch_optional(&self.reader).await?.is_some())
    }

    /// Deletes a run, leaving only a note that the model had a run in that cohort.
    pub async fn delete_run(&self, run: &Run) -> Result<()> {
        let mut db = self.writer.begin().await?;
        sqlx::query(
            "INSERT INTO deleted_runs (id, model, cohort, deleted_at, example_source)
             VALUES (?1, ?2, ?3, ?4, (
                 SELECT source FROM runs
                 WHERE id = ?1 AND (example OR manifest ->> 'published' IS NOT NULL)
             ))",
        )
        .bind(&run.id)
        .bind(&run.model)
        .bind(run.cohort().id)
        .bind(Timestamp::now().to_string())
        .execute(&mut *db)
        .await?;
        delete(&mut db, std::slice::from_ref(&run.id)).await?;
        Ok(db.commit().await?)
    }

    pub async fn delete_drafts(&self, ids: &[RunId]) -> Result<()> {
        let mut db = self.writer.begin().await?;
        delete(&mut db, ids).await?;
        Ok(db.commit().await?)
    }

    pub async fn deleted_runs(&self) -> Result<Vec<RunEver>> {
        let rows = sqlx::query_as("SELECT model, cohort FROM deleted_runs")
            .fetch_all(&self.reader)
            .await?;
        Ok(rows
            .into_iter()
            .map(|(model, cohort)| RunEver { model, cohort, is_ranked: false })
            .collect())
    }

    pub async fn set_manifest(&self, id: &RunId, manifest: &Manifest) -> Result<()> {
        let query = sqlx::query("UPDATE runs SET manifest = ? WHERE id = ?");
        query.bind(Json(manifest)).bind(id).execute(&mut *self.writer.acquire().await?).await?;
        Ok(())
    }
}

/// Deletes runs, and every text that nothing else uses. A column that refers to a text must be a
/// foreign key: if it is missing from the query below, the deletion then fails and no data is lost.
async fn delete(db: &mut SqliteConnection, ids: &[RunId]) -> Result<()> {
    for id in ids {
        sqlx::query("DELETE FROM runs WHERE id = ?").bind(id).execute(&mut *db).await?;
    }
    sqlx::query(
        "DELETE FROM texts WHERE id IN (
            SELECT id FROM texts
            EXCEPT SELECT instruction FROM turns EXCEPT SELECT reply FROM turns
            EXCEPT SELECT reasoning FROM turns EXCEPT SELECT code FROM turns
            EXCEPT SELECT modules FROM turns EXCEPT SELECT feedback FROM turns
            EXCEPT SELECT code FROM turn_grades EXCEPT SELECT reply FROM judge_calls
            EXCEPT SELECT content FROM workspace_files EXCEPT SELECT case_names FROM check_results
            EXCEPT SELECT original FROM overlay_files EXCEPT SELECT splices FROM overlay_files
         )",
    )
    .execute(db)
    .await?;
    Ok(())
}

#[derive(FromRow)]
struct RunRow {
    id: RunId,
    number: u32,
    model: String,
    state: RunState,
    state_reason: Option<String>,
    example: bool,
    label: Option<String>,
    notes: Option<String>,
    archived: bool,
    owner: Option<String>,
    created_at: Text<Timestamp>,
    #[sqlx(json)]
    manifest: Manifest,
    provenance: Provenance,
    #[sqlx(json(nullable))]
    grader: Option<GraderInfo>,
    budget: Option<f64>,
}

impl From<RunRow> for Run {
    fn from(row: RunRow) -> Self {
        Self {
            id: row.id,
            number: row.number,
            model: row.model,
            state: row.state,
            state_reason: row.state_reason,
            example: row.example,
            label: row.label,
            qualifier: None,
            notes: row.notes,
            archived: row.archived,
            owner: row.owner,
            created_at: row.created_at.0,
            manifest: row.manifest,
            provenance: row.provenance,
            grader: row.grader,
            budget: row.budget,
            price: None,
            judge_price: None,
        }
    }
}
