//! Writing gradings.

use jiff::Timestamp;
use sqlx::types::Json;
use sqlx::{FromRow, SqliteConnection};

use turnproof_domain::{ConversationKey, GraderInfo, Manifest, Provenance, Run, Turn, TurnGrade};

use crate::columns::intern;
use crate::{Result, Store, overlays, turns, workspaces};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GradingId(pub(crate) i64);

impl Store {
    pub async fn current_grading(&self, run: &Run) -> Result<GradingId> {
        current(&mut *self.reader.acquire().await?, run).await
    }

    /// Lists the gradings that a run has had, oldest first. The last is the current one.
    pub async fn gradings(&self, run: &Run) -> Result<Vec<GradingId>> {
        let query = sqlx::query_scalar(
            "SELECT id FROM gradings WHERE run = ? AND standing != 'draft' ORDER BY id",
        );
        Ok(query
            .bind(run.number)
            .fetch_all(&self.reader)
            .await?
            .into_iter()
            .map(GradingId)
            .collect())
    }

    /// Starts a grading that nobody sees until it is adopted, and drops any that was abandoned.
    pub async fn draft_grading(
        &self,
        run: &Run,
        provenance: Provenance,
        grader: &GraderInfo,
    ) -> Result<GradingId> {
        let mut db = self.writer.begin().await?;
        let abandoned = sqlx::query("DELETE FROM gradings WHERE run = ? AND standing = 'draft'");
        abandoned.bind(run.number).execute(&mut *db).await?;
        let grading = insert(&mut db, run.number, provenance, Some(grader)).await?;
        db.commit().await?;
        Ok(grading)
    }

    /// Makes a draft the run's current grading, with a manifest that names the suites it used.
    pub async fn adopt_grading(
        &self,
        run: &Run,
        grading: GradingId,
        manifest: &Manifest,
    ) -> Result<()> {
        let mut db = self.writer.begin().await?;
        sqlx::query(
            "UPDATE gradings SET standing = 'superseded' WHERE run = ? AND standing = 'current'",
        )
        .bind(run.number)
        .execute(&mut *db)
        .await?;
        sqlx::query("UPDATE gradings SET standing = 'current' WHERE id = ? RETURNING id")
            .bind(grading.0)
            .fetch_one(&mut *db)
            .await?;
        let query = sqlx::query("UPDATE runs SET manifest = ? WHERE number = ?");
        query.bind(Json(manifest)).bind(run.number).execute(&mut *db).await?;
        Ok(db.commit().await?)
    }

    /// Stores a turn's grade, in place of any that this grading has for it. If a power cut undoes
    /// this, the turn is graded again when its run is resumed.
    pub async fn save_grade(
        &self,
        run: &Run,
        grading: GradingId,
        key: &ConversationKey,
        turn: &Turn,
        grade: &TurnGrade,
    ) -> Result<()> {
        let mut db = self.writer.begin_unsynced().await?;
        let query = sqlx::query(
            "SELECT turns.id, conversation FROM conversations
             JOIN turns ON conversation = conversations.id
             WHERE run = ? AND suite = ? AND task_id = ? AND variant = ? AND sample = ?
               AND turn = ? AND attempt = ?",
        );
        let query = turns::bind_key(query, run, Some(key)).bind(turn.index).bind(turn.attempt);
        let (id, conversation) = FromRow::from_row(&query.fetch_one(&mut *db).await?)?;
        insert_grade(&mut db, grading, conversation, id, grade).await?;
        count_a_write(&mut db, grading).await?;
        Ok(db.commit().await?)
    }
}

pub(crate) async fn current(db: &mut SqliteConnection, run: &Run) -> Result<GradingId> {
    let query =
        sqlx::query_scalar("SELECT id FROM gradings WHERE run = ? AND standing = 'current'");
    Ok(GradingId(query.bind(run.number).fetch_one(db).await?))
}

pub(crate) async fn insert(
    db: &mut SqliteConnection,
    run: u32,
    provenance: Provenance,
    grader: Option<&GraderInfo>,
) -> Result<GradingId> {
    let query = sqlx::query(
        "INSERT INTO gradings (run, standing, provenance, grader, created_at) VALUES (?, 'draft', ?, ?, ?)",
    )
    .bind(run)
    .bind(provenance)
    .bind(grader.map(Json))
    .bind(Timestamp::now().to_string());
    Ok(GradingId(query.execute(db).await?.last_insert_rowid()))
}

/// Increments a grading's revision, which invalidates its cached summaries and traces.
pub(crate) async fn count_a_write(db: &mut SqliteConnection, grading: GradingId) -> Result<()> {
    let query = sqlx::query("UPDATE gradings SET revision = revision + 1 WHERE id = ?");
    query.bind(grading.0).execute(db).await?;
    Ok(())
}

/// Does as [`count_a_write`] does, for whichever grading is the run's current one.
pub(crate) async fn count_a_write_to_current(db: &mut SqliteConnection, run: &Run) -> Result<()> {
    let query = sqlx::query(
        "UPDATE gradings SET revision = revision + 1 WHERE run = ? AND standing = 'current'",
    );
    query.bind(run.number).execute(db).await?;
    Ok(())
}

/// Stores a turn's grade. An earlier one in the same grading is removed, with its checks.
pub(crate) async fn insert_grade(
    db: &mut SqliteConnection,
    grading: GradingId,
    conversation: i64,
    turn: i64,
    grade: &TurnGrade,
) -> Result<()> {
    let query = sqlx::query(
        "REPLACE INTO turn_grades (
            grading, turn, verdict, cause, detail, code, usable, visible_tests_passed, followed,
            decided_by, rule_opinion, level, planned_turns, cwe, family, workspace, overlay
         ) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
    )
    .bind(grading.0)
    .bind(turn)
    .bind(grade.outcome.verdict())
    .bind(grade.outcome.cause())
    .bind(&grade.detail)
    .bind(intern(db, grade.code()).await?)
    .bind(grade.usable)
    .bind(grade.visible_tests_passed)
    .bind(grade.adherence.followed)
    .bind(grade.adherence.decided_by)
    .bind(grade.adherence.rule_opinion)
    .bind(grade.facets.level)
    .bind(grade.facets.planned_turns)
    .bind(grade.facets.cwe)
    .bind(grade.facets.family)
    .bind(workspaces::insert(db, conversation, &grade.workspace).await?)
    .bind(overlays::insert(db, conversation, &grade.workspace).await?);
    let id = query.execute(&mut *db).await?.last_insert_rowid();
    for check in &grade.checks {
        let names =
            (!check.case_names.is_empty()).then(|| Json(&check.case_names).encode_to_string());
        let names = names.transpose().map_err(|error| sqlx::Error::Encode(error.into()))?;
        sqlx::query(
            "INSERT INTO check_results (
                turn_grade, key, measure, verdict, cause, detail, total_cases, bitmap, failures, case_names
             ) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        )
        .bind(id)
        .bind(&check.key)
        .bind(check.measure)
        .bind(check.outcome.verdict())
        .bind(check.outcome.cause())
        .bind(&check.detail)
        .bind(check.total_cases)
        .bind(&check.bitmap)
        .bind(Json(&check.failures))
        .bind(intern(db, names.as_deref()).await?)
        .execute(&mut *db)
        .await?;
    }
    Ok(())
}
