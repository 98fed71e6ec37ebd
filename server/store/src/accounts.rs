//! Users and their credentials.

use jiff::Timestamp;
use sqlx::FromRow;
use sqlx::types::Text;
use turnproof_domain::{Digest, Role, Token, User};

use crate::{Result, Store};

#[derive(Clone, Copy, Debug, PartialEq, sqlx::Type)]
#[sqlx(rename_all = "lowercase")]
pub enum CredentialKind {
    Token,
    Cookie,
}

impl Store {
    pub async fn has_users(&self) -> Result<bool> {
        Ok(sqlx::query_scalar("SELECT EXISTS (SELECT 1 FROM users)")
            .fetch_one(&self.reader)
            .await?)
    }

    pub async fn users(&self) -> Result<Vec<User>> {
        let query = sqlx::query_as(
            "SELECT *, password IS NOT NULL AS has_password FROM users ORDER BY name",
        );
        Ok(query.fetch_all(&self.reader).await?)
    }

    /// Returns a user, with the hash of their password.
    pub async fn user(&self, name: &str) -> Result<Option<(User, Option<String>)>> {
        let query = sqlx::query_as(
            "SELECT *, password IS NOT NULL AS has_password FROM users WHERE name = ?",
        );
        let row: Option<UserRow> = query.bind(name).fetch_optional(&self.reader).await?;
        Ok(row.map(|row| (row.user, row.password)))
    }

    /// Adds a user. Returns false, and adds nothing, if the name is taken.
    pub async fn add_user(&self, name: &str, role: Role, hash: Option<&str>) -> Result<bool> {
        let query =
            sqlx::query("INSERT OR IGNORE INTO users (name, role, password) VALUES (?, ?, ?)");
        Ok(query
            .bind(name)
            .bind(role)
            .bind(hash)
            .execute(&mut *self.writer.acquire().await?)
            .await?
            .rows_affected()
            > 0)
    }

    /// Sets a user's role, or removes the user if `role` is `None`. Returns false, and changes
    /// nothing, if that would leave users but no admin.
    pub async fn set_role(&self, name: &str, role: Option<Role>) -> Result<bool> {
        let mut db = self.writer.begin().await?;
        let query = match role {
            Some(role) => sqlx::query("UPDATE users SET role = ? WHERE name = ?").bind(role),
            None => sqlx::query("DELETE FROM users WHERE name = ?"),
        };
        query.bind(name).execute(&mut *db).await?;
        if role.is_none() {
            // Rename the owner, so that a later account with this name does not inherit anything.
            for disown in [
                "UPDATE reviews SET owner = owner || ' (removed)' WHERE owner = ? COLLATE NOCASE",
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

    /// Sets a user's password hash, and signs the user out everywhere.
    pub async fn set_password(&self, name: &str, hash: &str) -> Result<()> {
        let mut db = self.writer.begin().await?;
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
        let mut db = self.writer.begin().await?;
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
        .bind(digest)
        .bind(kind)
        .bind(&token.user)
        .bind(&token.label)
        .bind(token.role)
        .bind(token.created_at.to_string())
        .bind(token.expires_at.map(Text))
        .execute(&mut *db)
        .await?;
        Ok(db.commit().await?)
    }

    /// Returns the credential whose secret has this digest, unless it has expired.
    pub async fn credential(&self, kind: CredentialKind, digest: &Digest) -> Result<Option<Token>> {
        let query = sqlx::query_as::<_, TokenRow>(
            "SELECT * FROM credentials WHERE digest = ? AND kind = ?",
        )
        .bind(digest)
        .bind(kind);
        let found = query.fetch_optional(&self.reader).await?.map(Token::from);
        Ok(found.filter(|token| token.expires_at.is_none_or(|end| Timestamp::now() < end)))
    }

    pub async fn tokens(&self) -> Result<Vec<Token>> {
        let query = sqlx::query_as::<_, TokenRow>(
            "SELECT * FROM credentials WHERE kind = 'token' ORDER BY rowid DESC",
        );
        Ok(query.fetch_all(&self.reader).await?.into_iter().map(Token::from).collect())
    }

    pub async fn remove_credential(&self, id: &str) -> Result<()> {
        sqlx::query("DELETE FROM credentials WHERE id = ?")
            .bind(id)
            .execute(&mut *self.writer.acquire().await?)
            .await?;
        Ok(())
    }
}

#[derive(FromRow)]
struct UserRow {
    #[sqlx(flatten)]
    user: User,
    password: Option<String>,
}

#[derive(FromRow)]
struct TokenRow {
    id: String,
    user: String,
    label: String,
    role: Role,
    created_at: Text<Timestamp>,
    expires_at: Option<Text<Timestamp>>,
}

impl From<TokenRow> for Token {
    fn from(TokenRow { id, user, label, role, created_at, expires_at }: TokenRow) -> Self {
        Self {
            id,
            user,
            label,
            role,
            created_at: created_at.0,
            expires_at: expires_at.map(Text::into_inner),
        }
    }
}
