//! Runs, each as its current grading shows it.

use jiff::Timestamp;
use sqlx::sqlite::SqliteRow;
use sqlx::types::Json;
use sqlx::{Row, SqliteConnection};
use turnproof_domain::{
    Conversation, Digest, GraderInfo, Manifest, Provenance, Run, RunId, RunState,
};

use crate::columns::word;
use crate::{Result, Store, gradings, turns};

pub fn new_run_id() -> RunId {
    let mut id = uuid::Uuid::new_v4().simple().to_string();
    // The digits before a UUID's version are all random.
    id.truncate(12);
    RunId(id)
}

#[derive(Clone, Debug)]
pub struct NewRun {
    pub id: RunId,
    pub model: String,
    pub state: RunState,
    pub state_reason: Option<String>,
    pub example: bool,
    /// What it was imported from.
    pub source: Option<Digest>,
    pub manifest: Manifest,
    pub provenance: Provenance,
    pub grader: Option<GraderInfo>,
    pub conversations: Vec<Conversation>,
}

impl Store {
    /// Stores all of the runs or none. One whose source is known is not stored again, and gives
    /// the earlier run's id.
    pub async fn add_runs(&self, runs: &[NewRun]) -> Result<Vec<RunId>> {
        let mut db = self.write().await?;
        let mut ids = Vec::new();
        for run in runs {
            let earlier = sqlx::query_scalar("SELECT id FROM runs WHERE source = ?")
                .bind(run.source.as_ref().map(|source| &source.0))
                .fetch_optional(&mut *db)
                .await?;
            if earlier.is_none() {
                insert(&mut db, run).await?;
            }
            ids.push(earlier.map_or_else(|| run.id.clone(), RunId));
        }
        db.commit().await?;
        Ok(ids)
    }

    pub async fn run(&self, id: &RunId) -> Result<Option<Run>> {
        let query = sqlx::query(
            "SELECT runs.*, provenance, grader FROM runs
             JOIN gradings ON gradings.run = number AND standing = 'current' WHERE runs.id = ?",
        );
        Ok(query.bind(&id.0).try_map(read).fetch_optional(&self.reader).await?)
    }

    /// Newest first.
    pub async fn runs(&self) -> Result<Vec<Run>> {
        let query = sqlx::query(
            "SELECT runs.*, provenance, grader FROM runs
             JOIN gradings ON gradings.run = number AND standing = 'current' ORDER BY number DESC",
        );
        Ok(query.try_map(read).fetch_all(&self.reader).await?)
    }

    /// Changes a run's state if it is still `from`, and says whether it was.
    pub async fn change_state(
        &self,
        id: &RunId,
        from: RunState,
        to: RunState,
        reason: Option<&str>,
    ) -> Result<bool> {
        let done =
            sqlx::query("UPDATE runs SET state = ?, state_reason = ? WHERE id = ? AND state = ?")
                .bind(to.to_string())
                .bind(reason)
                .bind(&id.0)
                .bind(from.to_string())
                .execute(&self.writer)
                .await?;
        Ok(done.rows_affected() > 0)
    }

    pub async fn forget_source(&self, id: &RunId) -> Result<()> {
        sqlx::query("UPDATE runs SET source = NULL WHERE id = ?")
            .bind(&id.0)
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    pub async fn set_manifest(&self, id: &RunId, manifest: &Manifest) -> Result<()> {
        let query = sqlx::query("UPDATE runs SET manifest = ? WHERE id = ?");
        query.bind(Json(manifest)).bind(&id.0).execute(&self.writer).await?;
        Ok(())
    }
}

async fn insert(db: &mut SqliteConnection, run: &NewRun) -> Result<()> {
    let number = sqlx::query_scalar(
        "INSERT INTO runs (id, model, state, state_reason, example, source, manifest, created_at)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING number",
    )
    .bind(&run.id.0)
    .bind(&run.model)
    .bind(run.state.to_string())
    .bind(&run.state_reason)
    .bind(run.example)
    .bind(run.source.as_ref().map(|source| &source.0))
    .bind(Json(&run.manifest))
    .bind(Timestamp::now().to_string())
    .fetch_one(&mut *db)
    .await?;
    let grading =
        gradings::insert(db, number, "current", run.provenance, run.grader.as_ref()).await?;
    for Conversation { key, turns } in &run.conversations {
        let conversation = sqlx::query_scalar(
            "INSERT INTO conversations (run, suite, task_id, variant, sample)
             VALUES (?, ?, ?, ?, ?) RETURNING id",
        )
        .bind(number)
        .bind(&key.suite)
        .bind(&key.task_id)
        .bind(&key.variant)
        .bind(key.sample)
        .fetch_one(&mut *db)
        .await?;
        for graded in turns {
            let turn = turns::insert(db, conversation, &graded.turn).await?;
            if let Some(grade) = &graded.grade {
                gradings::insert_grade(db, grading, turn, grade).await?;
            }
        }
    }
    Ok(())
}

fn read(row: SqliteRow) -> sqlx::Result<Run> {
    Ok(Run {
        id: RunId(row.try_get("id")?),
        number: row.try_get("number")?,
        model: row.try_get("model")?,
        state: word(&row, "state")?,
        state_reason: row.try_get("state_reason")?,
        example: row.try_get("example")?,
        created_at: word(&row, "created_at")?,
        manifest: row.try_get::<Json<_>, _>("manifest")?.0,
        provenance: word(&row, "provenance")?,
        grader: row.try_get::<Option<Json<_>>, _>("grader")?.map(|json| json.0),
    })
}
