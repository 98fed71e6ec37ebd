//! The replies of a run's judge model, and the tokens that they used.

use turnproof_domain::metrics::{Call, Spend};
use turnproof_domain::{Digest, Run, Usage};

use crate::columns::{self, intern};
use crate::{Result, Store, lost_calls};

impl Store {
    /// Returns the judge's latest reply in this run to the question with this digest.
    pub async fn judge_reply(&self, run: &Run, question: &Digest) -> Result<Option<String>> {
        let query = sqlx::query_scalar(
            "SELECT body FROM judge_calls JOIN texts ON texts.id = reply
             WHERE run = ? AND question = ? ORDER BY judge_calls.id DESC LIMIT 1",
        );
        Ok(query.bind(run.number).bind(question).fetch_optional(&self.reader).await?)
    }

    /// Stores a reply, which takes over the tokens of the calls with these ids.
    pub async fn add_judge_call(
        &self,
        run: &Run,
        question: &Digest,
        reply: &str,
        usage: Usage,
        calls: &[i64],
    ) -> Result<()> {
        let mut db = self.writer.begin().await?;
        let query = sqlx::query(
            "INSERT INTO judge_calls (
                run, question, reply,
                input_tokens, output_tokens, cached_tokens, cache_write_tokens, reasoning_tokens
             ) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        );
        let query = query.bind(run.number).bind(question).bind(intern(&mut db, Some(reply)).await?);
        columns::bind_usage(query, usage).execute(&mut *db).await?;
        lost_calls::remove(&mut db, calls).await?;
        Ok(db.commit().await?)
    }

    pub async fn judge_calls(&self, run: &Run) -> Result<Vec<Call>> {
        let query = sqlx::query_as("SELECT * FROM judge_calls WHERE run = ?").bind(run.number);
        let kept: Vec<Usage> = query.fetch_all(&self.reader).await?;
        let lost = self.lost_judge_calls(run).await?;
        Ok(kept.into_iter().map(Call::from).chain(lost.iter().map(Call::from)).collect())
    }

    pub async fn judge_usage(&self, run: &Run) -> Result<Spend> {
        Ok(Spend::of(self.judge_calls(run).await?, run.judge_price.as_ref()))
    }
}
