//! Reviews, with their criteria, runs and signatures.

use sqlx::types::Json;
use sqlx::{FromRow, SqliteConnection};
use turnproof_domain::review::{CriteriaVersion, Review, ReviewPlan, ReviewRun, Signature};

use crate::{Result, Store};

#[derive(FromRow)]
struct ReviewRow {
    title: String,
    owner: Option<String>,
    #[sqlx(json)]
    plan: ReviewPlan,
    budget: Option<f64>,
    repeats: Option<String>,
    record: Option<String>,
}

impl Store {
    /// Stores a new review with its criteria and its runs.
    pub async fn add_review(&self, review: &Review) -> Result<()> {
        let mut db = self.writer.begin().await?;
        let query = sqlx::query(
            "INSERT INTO reviews (id, title, owner, plan, budget, repeats) VALUES (?, ?, ?, ?, ?, ?)",
        );
        let query =
            query.bind(&review.id).bind(&review.title).bind(&review.owner).bind(Json(&review.plan));
        query.bind(review.budget).bind(&review.repeats).execute(&mut *db).await?;
        insert_criteria(&mut db, &review.id, review.current()).await?;
        for run in &review.runs {
            insert_run(&mut db, &review.id, run, 0.0).await?;
        }
        Ok(db.commit().await?)
    }

    /// Lists the reviews' ids, newest first.
    pub async fn review_ids(&self) -> Result<Vec<String>> {
        Ok(sqlx::query_scalar("SELECT id FROM reviews ORDER BY rowid DESC")
            .fetch_all(&self.reader)
            .await?)
    }

    pub async fn review(&self, id: &str) -> Result<Option<Review>> {
        let mut db = self.reader.begin().await?;
        let query = sqlx::query_as("SELECT * FROM reviews WHERE id = ?").bind(id);
        let Some(ReviewRow { title, owner, plan, budget, repeats, record }) =
            query.fetch_optional(&mut *db).await?
        else {
            return Ok(None);
        };
        let query =
            sqlx::query_scalar("SELECT version FROM review_criteria WHERE review = ? ORDER BY id");
        let criteria =
            query.bind(id).fetch_all(&mut *db).await?.into_iter().map(|Json(one)| one).collect();
        let query = sqlx::query_scalar(
            "SELECT signature FROM review_signatures WHERE review = ? ORDER BY id",
        );
        let signatures =
            query.bind(id).fetch_all(&mut *db).await?.into_iter().map(|Json(one)| one).collect();
        let query = sqlx::query_as("SELECT * FROM review_runs WHERE review = ?");
        let runs = query.bind(id).fetch_all(&mut *db).await?;
        Ok(Some(Review {
            id: id.into(),
            title,
            owner,
            plan,
            budget,
            repeats,
            criteria,
            runs,
            signatures,
            record,
        }))
    }

    pub async fn review_has_had_runs(&self, id: &str) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT has_had_runs FROM reviews WHERE id = ?");
        Ok(query.bind(id).fetch_one(&self.reader).await?)
    }

    /// Returns the cost of the cancelled runs that a review has replaced.
    pub async fn review_written_off(&self, id: &str) -> Result<f64> {
        let query = sqlx::query_scalar("SELECT written_off FROM reviews WHERE id = ?");
        Ok(query.bind(id).fetch_one(&self.reader).await?)
    }

    pub async fn add_criteria(&self, id: &str, version: &CriteriaVersion) -> Result<()> {
        insert_criteria(&mut *self.writer.acquire().await?, id, version).await
    }

    /// Puts a run in its cell. `written_off` is the cost of the cancelled run that it replaces.
    pub async fn add_review_run(&self, id: &str, run: &ReviewRun, written_off: f64) -> Result<()> {
        let mut db = self.writer.begin().await?;
        insert_run(&mut db, id, run, written_off).await?;
        Ok(db.commit().await?)
    }

    pub async fn add_signature(&self, id: &str, signature: &Signature) -> Result<()> {
        let query = sqlx::query("INSERT INTO review_signatures (review, signature) VALUES (?, ?)");
        query.bind(id).bind(Json(signature)).execute(&mut *self.writer.acquire().await?).await?;
        Ok(())
    }

    pub async fn set_review_budget(&self, id: &str, budget: Option<f64>) -> Result<()> {
        let query = sqlx::query("UPDATE reviews SET budget = ? WHERE id = ?");
        query.bind(budget).bind(id).execute(&mut *self.writer.acquire().await?).await?;
        Ok(())
    }

    pub async fn delete_review(&self, id: &str) -> Result<()> {
        sqlx::query("DELETE FROM reviews WHERE id = ?")
            .bind(id)
            .execute(&mut *self.writer.acquire().await?)
            .await?;
        Ok(())
    }
}

async fn insert_criteria(
    db: &mut SqliteConnection,
    id: &str,
    version: &CriteriaVersion,
) -> Result<()> {
    let query = sqlx::query("INSERT INTO review_criteria (review, version) VALUES (?, ?)");
    query.bind(id).bind(Json(version)).execute(db).await?;
    Ok(())
}

async fn insert_run(
    db: &mut SqliteConnection,
    id: &str,
    run: &ReviewRun,
    written_off: f64,
) -> Result<()> {
    let query = sqlx::query(
        "REPLACE INTO review_runs (review, candidate, benchmark, run, attached) VALUES (?, ?, ?, ?, ?)",
    );
    let query = query.bind(id).bind(run.candidate).bind(run.benchmark).bind(&run.run);
    query.bind(run.attached).execute(&mut *db).await?;
    let query = sqlx::query(
        "UPDATE reviews SET has_had_runs = 1, written_off = written_off + ? WHERE id = ?",
    );
    query.bind(written_off).bind(id).execute(db).await?;
    Ok(())
}
