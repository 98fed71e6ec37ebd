//! What a run is made from: suites, and a team's own instructions.

use sqlx::FromRow;
use sqlx::types::Json;
use std::sync::Arc;
use turnproof_domain::protocols::TaskExtras;
use turnproof_domain::{Check, Digest, Instruction, Suite, Task, TaskKind};

use crate::{Result, Store, repositories};

/// A suite without its tasks.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredSuite {
    pub name: String,
    pub digest: Digest,
    pub tasks: u32,
}

impl Store {
    /// Stores a suite, and makes it the current version of its name.
    pub async fn add_suite(&self, suite: &Suite) -> Result<()> {
        let mut db = self.writer.begin().await?;
        let repository = match suite.repository() {
            Some(repository) => Some(repositories::insert(&mut db, repository).await?),
            None => None,
        };
        let (id, has_tasks): (i64, bool) = sqlx::query_as(
            "INSERT INTO suites (name, digest, left_out, repository, added)
             VALUES (?, ?, ?, ?, (SELECT coalesce(max(added), 0) + 1 FROM suites))
             ON CONFLICT DO UPDATE SET added = excluded.added, left_out = excluded.left_out, removed = 0
             RETURNING id, EXISTS (SELECT 1 FROM tasks WHERE tasks.suite = suites.id)",
        )
        .bind(&suite.name)
        .bind(&suite.digest)
        .bind(Json(&suite.left_out))
        .bind(repository)
        .fetch_one(&mut *db)
        .await?;
        for task in suite.tasks.iter().filter(|_| !has_tasks) {
            sqlx::query(
                "INSERT INTO tasks (suite, task_id, prompt, entry_point, reference, checks, extras, kind)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            )
            .bind(id)
            .bind(&task.id)
            .bind(&task.prompt)
            .bind(&task.entry_point)
            .bind(&task.reference)
            .bind(Json(&task.checks))
            .bind(Json(&task.extras))
            .bind(repository.is_none().then_some(Json(&task.kind)))
            .execute(&mut *db)
            .await?;
        }
        Ok(db.commit().await?)
    }

    /// Hides a suite, and returns whether it existed. Each version can still be read by its digest.
    pub async fn remove_suite(&self, name: &str) -> Result<bool> {
        let query = sqlx::query("UPDATE suites SET removed = 1 WHERE name = ? AND NOT removed");
        Ok(query.bind(name).execute(&mut *self.writer.acquire().await?).await?.rows_affected() > 0)
    }

    /// Lists the newest suite of each name, without its tasks.
    pub async fn suites(&self) -> Result<Vec<StoredSuite>> {
        let rows: Vec<(String, String, u32)> = sqlx::query_as(
            "SELECT name, digest, (SELECT count(*) FROM tasks WHERE suite = suites.id) FROM suites
             WHERE added IN (SELECT max(added) FROM suites GROUP BY name) AND NOT removed
             ORDER BY name",
        )
        .fetch_all(&self.reader)
        .await?;
        let suite = |(name, digest, tasks)| StoredSuite { name, digest: Digest(digest), tasks };
        Ok(rows.into_iter().map(suite).collect())
    }

    /// Returns the suite with this name and digest, or the newest version if no digest is given.
    pub async fn suite(&self, name: &str, digest: Option<&Digest>) -> Result<Option<Suite>> {
        let Some((id, digest)) = self.find_suite(name, digest).await? else { return Ok(None) };
        let query = sqlx::query_as::<_, TaskRow>("SELECT * FROM tasks WHERE suite = ? ORDER BY id");
        let mut tasks: Vec<Task> =
            query.bind(id).fetch_all(&self.reader).await?.into_iter().map(Task::from).collect();
        let (Json(left_out), repository) =
            sqlx::query_as("SELECT left_out, repository FROM suites WHERE id = ?")
                .bind(id)
                .fetch_one(&self.reader)
                .await?;
        if let Some(id) = repository {
            let repository =
                Arc::new(repositories::read(&mut *self.reader.acquire().await?, id).await?);
            for task in &mut tasks {
                task.kind = TaskKind::Repository(repository.clone());
            }
        }
        Ok(Some(Suite { name: name.to_owned(), digest: Digest(digest), tasks, left_out }))
    }

    /// Returns a task's prompt, from the newest suite with this name.
    pub async fn prompt(&self, suite: &str, task_id: &str) -> Result<Option<String>> {
        let Some((id, _)) = self.find_suite(suite, None).await? else { return Ok(None) };
        let query = sqlx::query_scalar("SELECT prompt FROM tasks WHERE suite = ? AND task_id = ?");
        Ok(query.bind(id).bind(task_id).fetch_optional(&self.reader).await?)
    }

    /// Stores a set of instructions, replacing any set with this name.
    pub async fn add_instructions(&self, name: &str, instructions: &[Instruction]) -> Result<()> {
        let query = sqlx::query(
            "INSERT OR REPLACE INTO instruction_sets (name, instructions) VALUES (?, ?)",
        );
        query
            .bind(name)
            .bind(Json(instructions))
            .execute(&mut *self.writer.acquire().await?)
            .await?;
        Ok(())
    }

    /// Removes a set of instructions, and returns whether it existed.
    pub async fn remove_instructions(&self, name: &str) -> Result<bool> {
        let query = sqlx::query("DELETE FROM instruction_sets WHERE name = ?");
        Ok(query.bind(name).execute(&mut *self.writer.acquire().await?).await?.rows_affected() > 0)
    }

    pub async fn instruction_sets(&self) -> Result<Vec<(String, Vec<Instruction>)>> {
        let query = sqlx::query_as("SELECT name, instructions FROM instruction_sets ORDER BY name");
        let sets: Vec<(String, Json<_>)> = query.fetch_all(&self.reader).await?;
        Ok(sets.into_iter().map(|(name, Json(instructions))| (name, instructions)).collect())
    }

    async fn find_suite(
        &self,
        name: &str,
        digest: Option<&Digest>,
    ) -> Result<Option<(i64, String)>> {
        let query = sqlx::query_as(
            "SELECT id, digest FROM suites WHERE name = ? AND coalesce(digest = ?, NOT removed)
             ORDER BY added DESC LIMIT 1",
        );
        Ok(query
            .bind(name)
            .bind(digest.map(|digest| &digest.0))
            .fetch_optional(&self.reader)
            .await?)
    }
}

#[derive(FromRow)]
struct TaskRow {
    task_id: String,
    prompt: String,
    entry_point: String,
    reference: String,
    #[sqlx(json)]
    checks: Vec<Check>,
    #[sqlx(json)]
    extras: TaskExtras,
    /// A repository's task has none, since its suite says what it is.
    #[sqlx(json(nullable))]
    kind: Option<TaskKind>,
}

impl From<TaskRow> for Task {
    fn from(row: TaskRow) -> Self {
        let TaskRow { task_id: id, prompt, entry_point, reference, checks, extras, kind } = row;
        Self { id, prompt, entry_point, reference, checks, extras, kind: kind.unwrap_or_default() }
    }
}
