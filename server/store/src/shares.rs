//! Shared records. Like a run, a record is written as a hidden draft and then published whole.

use jiff::Timestamp;
use sqlx::FromRow;
use sqlx::types::Json;
use sqlx::types::Text;
use turnproof_domain::{Share, ShareKind, ShareState, Transcript};

use crate::{Result, Store};

impl Store {
    /// Lists the ids of draft records, whether they are still being written or were abandoned.
    pub async fn draft_shares(&self) -> Result<Vec<String>> {
        Ok(sqlx::query_scalar("SELECT id FROM shares WHERE draft").fetch_all(&self.reader).await?)
    }

    pub async fn delete_draft_share(&self, id: &str) -> Result<()> {
        let query = sqlx::query("DELETE FROM shares WHERE id = ? AND draft");
        query.bind(id).execute(&mut *self.writer.acquire().await?).await?;
        Ok(())
    }

    pub async fn draft_share(&self, share: &Share) -> Result<()> {
        let mut db = self.writer.begin().await?;
        sqlx::query(
            "INSERT INTO shares (id, token, kind, title, transcripts, created_by, created_at, expires_at)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        )
        .bind(&share.id)
        .bind(&share.token)
        .bind(share.kind)
        .bind(&share.title)
        .bind(share.transcripts)
        .bind(&share.created_by)
        .bind(share.created_at.to_string())
        .bind(share.expires_at.map(Text))
        .execute(&mut *db)
        .await?;
        Ok(db.commit().await?)
    }

    pub async fn add_transcripts(&self, share: &Share, transcripts: &[Transcript]) -> Result<()> {
        let mut db = self.writer.begin().await?;
        for one in transcripts {
            sqlx::query(
                "INSERT INTO share_transcripts (share, task_id, run_name, run_number, turns, conversation)
                 VALUES (?, ?, ?, ?, ?, ?)",
            )
            .bind(&share.id)
            .bind(&one.conversation.key.task_id)
            .bind(&one.run_name)
            .bind(one.run_number)
            .bind(one.turns)
            .bind(Json(&one.conversation))
            .execute(&mut *db)
            .await?;
        }
        Ok(db.commit().await?)
    }

    /// Stores a record's files and opens its link. If it is of a review, that is frozen with it.
    pub async fn publish_share(
        &self,
        share: &Share,
        files: &[(&str, &[u8])],
        review: Option<&str>,
    ) -> Result<()> {
        let mut db = self.writer.begin().await?;
        let query = sqlx::query("UPDATE reviews SET record = ? WHERE id = ?");
        query.bind(&share.id).bind(review).execute(&mut *db).await?;
        for (name, content) in files {
            let query =
                sqlx::query("INSERT INTO share_files (share, name, content) VALUES (?, ?, ?)");
            query.bind(&share.id).bind(name).bind(content).execute(&mut *db).await?;
        }
        sqlx::query("UPDATE shares SET draft = 0 WHERE id = ?")
            .bind(&share.id)
            .execute(&mut *db)
            .await?;
        Ok(db.commit().await?)
    }

    /// Lists the published records, newest first.
    pub async fn shares(&self) -> Result<Vec<Share>> {
        let query = sqlx::query_as::<_, ShareRow>(
            "SELECT * FROM shares WHERE NOT draft ORDER BY rowid DESC",
        );
        Ok(query.fetch_all(&self.reader).await?.into_iter().map(Share::from).collect())
    }

    /// Returns the record that a link's token opens, unless it has expired or been revoked.
    pub async fn open_share(&self, token: &str) -> Result<Option<Share>> {
        let query =
            sqlx::query_as::<_, ShareRow>("SELECT * FROM shares WHERE token = ? AND NOT draft")
                .bind(token);
        Ok(query
            .fetch_optional(&self.reader)
            .await?
            .map(Share::from)
            .filter(|share| share.state == ShareState::Open))
    }

    pub async fn share_file(&self, share: &Share, name: &str) -> Result<Option<Vec<u8>>> {
        let query =
            sqlx::query_scalar("SELECT content FROM share_files WHERE share = ? AND name = ?");
        Ok(query.bind(&share.id).bind(name).fetch_optional(&self.reader).await?)
    }

    /// Returns a record's transcripts for one task, in the record's order of runs.
    pub async fn transcripts(&self, share: &Share, task_id: &str) -> Result<Vec<Transcript>> {
        let query = sqlx::query_as(
            "SELECT run_name, run_number, turns, conversation FROM share_transcripts
             WHERE share = ? AND task_id = ? ORDER BY id",
        );
        let rows = query.bind(&share.id).bind(task_id).fetch_all(&self.reader).await?;
        let transcript = |(run_name, run_number, turns, Json(conversation))| Transcript {
            run_name,
            run_number,
            turns,
            conversation,
        };
        Ok(rows.into_iter().map(transcript).collect())
    }

    pub async fn revoke_share(&self, share: &Share) -> Result<()> {
        sqlx::query("UPDATE shares SET revoked = 1 WHERE id = ?")
            .bind(&share.id)
            .execute(&mut *self.writer.acquire().await?)
            .await?;
        Ok(())
    }

    pub async fn delete_share(&self, share: &Share) -> Result<()> {
        sqlx::query("DELETE FROM shares WHERE id = ?")
            .bind(&share.id)
            .execute(&mut *self.writer.acquire().await?)
            .await?;
        Ok(())
    }
}

#[derive(FromRow)]
struct ShareRow {
    id: String,
    token: String,
    kind: ShareKind,
    title: String,
    revoked: bool,
    transcripts: bool,
    created_by: String,
    created_at: Text<Timestamp>,
    expires_at: Option<Text<Timestamp>>,
}

impl From<ShareRow> for Share {
    fn from(row: ShareRow) -> Self {
        let expires_at = row.expires_at.map(Text::into_inner);
        let state = if row.revoked {
            ShareState::Revoked
        } else if expires_at.is_some_and(|end| end <= Timestamp::now()) {
            ShareState::Expired
        } else {
            ShareState::Open
        };
        Self {
            id: row.id,
            token: row.token,
            kind: row.kind,
            title: row.title,
            state,
            transcripts: row.transcripts,
            created_by: row.created_by,
            created_at: row.created_at.0,
            expires_at,
        }
    }
}
