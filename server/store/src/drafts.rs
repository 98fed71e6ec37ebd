//! Storing a new run. It is written as a hidden draft, in batches so that other writers are not
//! blocked for long, and then published whole or not at all.

use std::collections::HashMap;

use jiff::Timestamp;
use sqlx::types::Json;
use turnproof_domain::{ConversationKey, Digest, GradedTurn, NewRun, RunId};

use crate::{GradingId, Result, Store, gradings, lost_calls, turns};

pub fn new_run_id() -> RunId {
    let mut id = uuid::Uuid::new_v4().simple().to_string();
    // The digits before a UUID's version are all random.
    id.truncate(12);
    RunId(id)
}

pub struct Draft {
    id: RunId,
    grading: GradingId,
    conversations: HashMap<ConversationKey, i64>,
}

impl Store {
    pub async fn draft_run(&self, run: &NewRun, owner: Option<&str>) -> Result<Draft> {
        let mut db = self.writer.begin().await?;
        let number = sqlx::query_scalar(
            "INSERT INTO runs (id, model, state, state_reason, example, owner, manifest, created_at)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING number",
        )
        .bind(&run.id)
        .bind(&run.model)
        .bind(run.state)
        .bind(&run.state_reason)
        .bind(run.example).bind(owner)
        .bind(Json(&run.manifest))
        .bind(Timestamp::now().to_string())
        .fetch_one(&mut *db)
        .await?;
        let grading =
            gradings::insert(&mut db, number, run.provenance, run.grader.as_ref()).await?;
        sqlx::query("UPDATE gradings SET standing = 'current' WHERE id = ?")
            .bind(grading.0)
            .execute(&mut *db)
            .await?;
        let mut conversations = HashMap::new();
        for key in &run.conversations {
            let query = sqlx::query(
                "INSERT INTO conversations (run, suite, task_id, variant, sample) VALUES (?, ?, ?, ?, ?)",
            );
            let query = query
                .bind(number)
                .bind(&key.suite)
                .bind(&key.task_id)
                .bind(&key.variant)
                .bind(key.sample);
            conversations.insert(key.clone(), query.execute(&mut *db).await?.last_insert_rowid());
        }
        for lost in &run.lost_calls {
            if let Some(conversation) = conversations.get(&lost.conversation) {
                lost_calls::insert(&mut db, number, *conversation, lost.call).await?;
            }
        }
        db.commit().await?;
        Ok(Draft { id: run.id.clone(), grading, conversations })
    }

    pub async fn fill_drafts(
        &self,
        batch: &[(&Draft, &ConversationKey, &GradedTurn)],
    ) -> Result<()> {
        let mut db = self.writer.begin().await?;
        for (draft, key, graded) in batch {
            let conversation = *draft.conversations.get(key).ok_or(sqlx::Error::RowNotFound)?;
            for attempt in graded.attempts() {
                let turn = turns::insert(&mut db, conversation, &attempt.turn).await?;
                if let Some(grade) = &attempt.grade {
                    gradings::insert_grade(&mut db, draft.grading, conversation, turn, grade)
                        .await?;
                }
            }
        }
        for same in batch.chunk_by(|(a, ..), (b, ..)| a.grading == b.grading) {
            gradings::count_a_write(&mut db, same[0].0.grading).await?;
        }
        Ok(db.commit().await?)
    }

    /// Publishes the drafts in one transaction, each with the digest of the upload it came from,
    /// and returns their ids. If another run has that digest, the draft stays unpublished and that
    /// run's id is returned instead.
    pub async fn publish(&self, drafts: &[(&Draft, Option<&Digest>)]) -> Result<Vec<RunId>> {
        let mut db = self.writer.begin().await?;
        let mut ids = Vec::new();
        for (draft, source) in drafts {
            let query = sqlx::query_scalar("SELECT id FROM runs WHERE source = ?").bind(source);
            let earlier: Option<RunId> = query.fetch_optional(&mut *db).await?;
            if earlier.is_none() {
                let query =
                    sqlx::query("UPDATE runs SET source = ?, draft = 0 WHERE id = ? RETURNING id");
                query.bind(source).bind(&draft.id).fetch_one(&mut *db).await?;
            }
            ids.push(earlier.unwrap_or_else(|| draft.id.clone()));
        }
        db.commit().await?;
        Ok(ids)
    }

    /// Lists the ids of draft runs, whether they are still being written or were abandoned.
    pub async fn unpublished(&self) -> Result<Vec<RunId>> {
        let query = sqlx::query_scalar("SELECT id FROM runs WHERE draft");
        Ok(query.fetch_all(&self.reader).await?)
    }
}
