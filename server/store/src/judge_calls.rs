//! What a run's judge has answered, and what that used.

use turnproof_domain::{Digest, Run, Usage};

use crate::columns::{self, intern, signed};
use crate::{Result, Store};

impl Store {
    /// The latest reply to a question.
    pub async fn judge_reply(&self, run: &Run, question: &Digest) -> Result<Option<String>> {
        let query = sqlx::query_scalar(
            "SELECT body FROM judge_calls JOIN texts ON texts.id = reply
             WHERE run = ? AND question = ? ORDER BY judge_calls.id DESC LIMIT 1",
        );
        Ok(query.bind(run.number).bind(&question.0).fetch_optional(&self.reader).await?)
    }

    pub async fn add_judge_call(
        &self,
        run: &Run,
        question: &Digest,
        reply: &str,
        usage: Usage,
    ) -> Result<()> {
        let mut db = self.write().await?;
        sqlx::query(
            "INSERT INTO judge_calls (run, question, reply, input_tokens, output_tokens)
             VALUES (?, ?, ?, ?, ?)",
        )
        .bind(run.number)
        .bind(&question.0)
        .bind(intern(&mut db, Some(reply)).await?)
        .bind(signed(usage.input_tokens))
        .bind(signed(usage.output_tokens))
        .execute(&mut *db)
        .await?;
        Ok(db.commit().await?)
    }

    pub async fn judge_usage(&self, run: &Run) -> Result<Usage> {
        let query =
            sqlx::query("SELECT input_tokens, output_tokens FROM judge_calls WHERE run = ?");
        let calls = query.bind(run.number).try_map(|row| columns::usage(&row));
        Ok(calls.fetch_all(&self.reader).await?.into_iter().sum())
    }
}
