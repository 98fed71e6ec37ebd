//! Users and their credentials.

use jiff::Timestamp;
use sqlx::Row;
use sqlx::sqlite::SqliteRow;
use turnproof_domain::{Digest, Role, Token, User};

use crate::columns::{optional_word, spelled, word};
use crate::{Result, Store};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CredentialKind {
    Token,
    Cookie,
}

impl CredentialKind {
    fn word(self) -> &'static str {
        match self {
            Self::Token => "token",
            Self::Cookie => "cookie",
        }
    }
}

impl Store {
    pub async fn has_users(&self) -> Result<bool> {
        Ok(sqlx::query_scalar("SELECT EXISTS (SELECT 1 FROM users)")
            .fetch_one(&self.reader)
            .await?)
    }

    pub async fn users(&self) -> Result<Vec<User>> {
        let query = sqlx::query("SELECT * FROM users ORDER BY name");
        Ok(query.try_map(|row| read_user(&row)).fetch_all(&self.reader).await?)
    }

    /// With the hash of their password.
    pub async fn user(&self, name: &str) -> Result<Option<(User, Option<String>)>> {
        let query = sqlx::query("SELECT * FROM users WHERE name = ?").bind(name);
        Ok(query
            .try_map(|row| Ok((read_user(&row)?, row.try_get("password")?)))
            .fetch_optional(&self.reader)
            .await?)
    }

    /// Says whether the name was free.
    pub async fn add_user(&self, name: &str, role: Role, hash: Option<&str>) -> Result<bool> {
        let query =
            sqlx::query("INSERT OR IGNORE INTO users (name, role, password) VALUES (?, ?, ?)");
        Ok(query
            .bind(name)
            .bind(role.to_string())
            .bind(hash)
            .execute(&self.writer)
            .await?
            .rows_affected()
            > 0)
    }

    /// With no role, removes the user. Does nothing, and says so, if users but no admin would be left.
    pub async fn set_role(&self, name: &str, role: Option<Role>) -> Result<bool> {
        let mut db = self.write().await?;
        let query = match role {
            Some(role) => {
                sqlx::query("UPDATE users SET role = ? WHERE name = ?").bind(role.to_string())
            }
            None => sqlx::query("DELETE FROM users WHERE name = ?"),
        };
        query.bind(name).execute(&mut *db).await?;
        if role.is_none() {
            // So that a later account with this name does not own what this one made.
            for disown in [
                "UPDATE runs SET owner = owner || ' (removed)' WHERE owner = ? COLLATE NOCASE",
                "UPDATE shares SET created_by = created_by || ' (removed)' WHERE created_by = ? COLLATE NOCASE",
            ] {
                sqlx::query(disown).bind(name).execute(&mut *db).await?;
            }
        }
        let is_sound = sqlx::query_scalar("SELECT coalesce(max(role = 'admin'), 1) FROM users")
            .fetch_one(&mut *db)
            .await?;
        if is_sound {
            db.commit().await?;
        }
        Ok(is_sound)
    }

    /// Also signs them out everywhere.
    pub async fn set_password(&self, name: &str, hash: &str) -> Result<()> {
        let mut db = self.write().await?;
        sqlx::query("UPDATE users SET password = ? WHERE name = ?")
            .bind(hash)
            .bind(name)
            .execute(&mut *db)
            .await?;
        sqlx::query("DELETE FROM credentials WHERE user = ? AND kind = 'cookie'")
            .bind(name)
            .execute(&mut *db)
            .await?;
        Ok(db.commit().await?)
    }

    pub async fn add_credential(
        &self,
        kind: CredentialKind,
        digest: &Digest,
        token: &Token,
    ) -> Result<()> {
        let mut db = self.write().await?;
        sqlx::query(
            "DELETE FROM credentials WHERE kind = 'cookie' AND unixepoch(expires_at) < unixepoch()",
        )
        .execute(&mut *db)
        .await?;
        sqlx::query(
            "INSERT INTO credentials (id, digest, kind, user, label, role, created_at, expires_at)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        )
        .bind(&token.id)
        .bind(&digest.0)
        .bind(kind.word())
        .bind(&token.user)
        .bind(&token.label)
        .bind(token.role.to_string())
        .bind(token.created_at.to_string())
        .bind(spelled(token.expires_at))
        .execute(&mut *db)
        .await?;
        Ok(db.commit().await?)
    }

    /// Unless it has expired.
    pub async fn credential(&self, kind: CredentialKind, digest: &Digest) -> Result<Option<Token>> {
        let query = sqlx::query("SELECT * FROM credentials WHERE digest = ? AND kind = ?")
            .bind(&digest.0)
            .bind(kind.word());
        let found = query.try_map(read_token).fetch_optional(&self.reader).await?;
        Ok(found.filter(|token| token.expires_at.is_none_or(|end| Timestamp::now() < end)))
    }

    pub async fn tokens(&self) -> Result<Vec<Token>> {
        let query =
            sqlx::query("SELECT * FROM credentials WHERE kind = 'token' ORDER BY rowid DESC");
        Ok(query.try_map(read_token).fetch_all(&self.reader).await?)
    }

    pub async fn remove_credential(&self, id: &str) -> Result<()> {
        sqlx::query("DELETE FROM credentials WHERE id = ?").bind(id).execute(&self.writer).await?;
        Ok(())
    }
}

fn read_user(row: &SqliteRow) -> sqlx::Result<User> {
    Ok(User {
        name: row.try_get("name")?,
        role: word(row, "role")?,
        has_password: row.try_get::<Option<&str>, _>("password")?.is_some(),
    })
}

fn read_token(row: SqliteRow) -> sqlx::Result<Token> {
    Ok(Token {
        id: row.try_get("id")?,
        user: row.try_get("user")?,
        label: row.try_get("label")?,
        role: word(&row, "role")?,
        created_at: word(&row, "created_at")?,
        expires_at: optional_word(&row, "expires_at")?,
    })
}
