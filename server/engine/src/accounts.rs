//! Users, signing in, and API tokens.

use futures_util::future::OptionFuture;
use jiff::Timestamp;
use turnproof_domain::{Digest, Event, Role, Token, User, check_name};

use crate::secrets::{expiry, hash_password, random_text, verify_password};
use crate::{Engine, Error, Result};
pub use turnproof_store::CredentialKind;

pub const SIGN_IN_DAYS: u32 = 14;
/// The prefix of every secret, so that a scanner for leaked secrets can recognise one.
pub const TOKEN_PREFIX: &str = "tp_";

/// Manages users, tokens and the audit log.
#[derive(Clone, Copy)]
pub struct Accounts<'a> {
    pub(crate) engine: &'a Engine,
}

impl Accounts<'_> {
    pub async fn has_users(&self) -> Result<bool> {
        Ok(self.engine.store.has_users().await?)
    }

    pub async fn users(&self) -> Result<Vec<User>> {
        self.engine.require(Role::Admin)?;
        Ok(self.engine.store.users().await?)
    }

    pub async fn find_user(&self, name: &str) -> Result<Option<User>> {
        self.engine.require(Role::Admin)?;
        Ok(self.engine.store.user(name).await?.map(|(user, _)| user))
    }

    /// Returns the number of lines in the audit log, and a page of them, newest first.
    pub async fn events(&self, offset: u32, limit: u32) -> Result<(u32, Vec<Event>)> {
        self.engine.require(Role::Admin)?;
        Ok(self.engine.store.events(offset, limit).await?)
    }

    pub async fn user(&self, name: &str) -> Result<User> {
        let found = self.engine.store.user(name).await?.map(|(user, _)| user);
        found.ok_or_else(|| Error::NotFound(format!("there is no user named {name:?}")))
    }

    pub async fn add_user(&self, name: &str, role: Role, password: Option<String>) -> Result<User> {
        self.engine.require(Role::Admin)?;

        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._@+-".contains(c);
        if name.len() > 200
            || !name.starts_with(|c: char| c.is_ascii_alphanumeric())
            || !name.chars().all(is_plain)
        {
            return Err(Error::Input(
                "a user's name begins with a letter or digit, has only those and . _ @ + -, and \
                 is at most 200 long"
                    .into(),
            ));
        }
        if role != Role::Admin && !self.engine.store.has_users().await? {
            return Err(Error::Input("the first user must be an admin".into()));
        }
        let hash = hashed(password).await?;
        if !self.engine.store.add_user(name, role, hash.as_deref()).await? {
            return Err(Error::Conflict(format!("there is already a user named {name}")));
        }
        self.engine.record("added", format!("user {name}, as {role}")).await?;
        self.user(name).await
    }

    /// Changes a user's role or password. A new password signs the user out everywhere.
    pub async fn change_user(
        &self,
        name: &str,
        role: Option<Role>,
        password: Option<String>,
    ) -> Result<User> {
        // Anyone may change their own password.
        if role.is_some() || !self.engine.actor.has_rights_of(Some(name)) {
            self.engine.require(Role::Admin)?;
        }
        let User { name, role: before, .. } = self.user(name).await?;
        let hash = hashed(password).await?;
        if let Some(role) = role.filter(|role| *role != before) {
            if !self.engine.store.set_role(&name, Some(role)).await? {
                return Err(only_admin(&name));
            }
            self.engine.record("changed", format!("user {name}, to {role}")).await?;
        }
        if let Some(hash) = hash {
            self.engine.store.set_password(&name, &hash).await?;
            self.engine.record("changed", format!("the password of {name}")).await?;
            if self.engine.store.tokens().await?.iter().any(|token| token.user == name) {
                tracing::warn!(
                    "the API tokens of {name} still work; revoke any that may have leaked"
                );
            }
        }
        self.user(&name).await
    }

    /// Removes a user and their tokens. Their runs and shared records stay.
    pub async fn remove_user(&self, name: &str) -> Result<()> {
        self.engine.require(Role::Admin)?;

        let name = self.user(name).await?.name;
        // Only the command line may remove the last user, as that opens a local server to anyone.
        let is_last =
            self.engine.actor.account().is_some() && self.engine.store.users().await?.len() == 1;
        if is_last || !self.engine.store.set_role(&name, None).await? {
            return Err(only_admin(&name));
        }
        self.engine.record("deleted", format!("user {name}")).await
    }

    pub async fn check_password(&self, name: &str, password: String) -> Result<Option<User>> {
        let (user, hash) = self.engine.store.user(name).await?.unzip();
        let is_right = verify_password(password, hash.flatten()).await?;
        Ok(user.filter(|_| is_right))
    }

    /// Starts a browser session, and returns the secret to put in its cookie.
    pub async fn sign_in(&self, user: &User) -> Result<String> {
        let issued =
            self.issue(CredentialKind::Cookie, user, "", Role::Admin, Some(SIGN_IN_DAYS)).await?;
        Ok(issued.1)
    }

    pub async fn sign_out(&self, secret: &str) -> Result<()> {
        if let Some(cookie) =
            self.engine.store.credential(CredentialKind::Cookie, &Digest::of(secret)).await?
        {
            self.engine.store.remove_credential(&cookie.id).await?;
        }
        Ok(())
    }

    /// Returns the user that a secret belongs to, with their role capped at the credential's.
    pub async fn holder_of(&self, kind: CredentialKind, secret: &str) -> Result<Option<User>> {
        let Some(credential) = self.engine.store.credential(kind, &Digest::of(secret)).await?
        else {
            return Ok(None);
        };
        let user = self.engine.store.user(&credential.user).await?;
        Ok(user.map(|(user, _)| User { role: user.role.min(credential.role), ..user }))
    }

    /// Creates an API token, and returns it with its secret. Only the secret's digest is stored.
    pub async fn add_token(
        &self,
        user: &str,
        label: &str,
        role: Option<Role>,
        days: Option<u32>,
    ) -> Result<(Token, String)> {
        check_name(label).map_err(|why| Error::Input(format!("the token's label {why}")))?;
        if !self.engine.actor.has_rights_of(Some(user)) {
            self.engine.require(Role::Admin)?;
        }
        let user = self.user(user).await?;
        let role = role.unwrap_or(user.role);
        if role > user.role {
            return Err(Error::Input(format!(
                "{} is a {}, and a token cannot be more",
                user.name, user.role
            )));
        }
        let (token, secret) = self.issue(CredentialKind::Token, &user, label, role, days).await?;
        self.engine
            .record("added", format!("token {} of {}, as {role}", token.id, user.name))
            .await?;
        Ok((token, secret))
    }

    /// Lists the actor's own API tokens, or everyone's for an admin or the command line.
    pub async fn tokens(&self) -> Result<Vec<Token>> {
        self.engine.require(Role::Viewer)?;

        let all = self.engine.store.tokens().await?.into_iter();
        Ok(all.filter(|token| self.engine.actor.has_rights_of(Some(&token.user))).collect())
    }

    pub async fn revoke_token(&self, id: &str) -> Result<()> {
        self.engine.require(Role::Viewer)?;

        let token = self.tokens().await?.into_iter().find(|token| token.id == id);
        let token =
            token.ok_or_else(|| Error::NotFound("there is no token with that id".into()))?;
        self.engine.store.remove_credential(id).await?;
        self.engine.record("revoked", format!("token {id} of {}", token.user)).await
    }

    async fn issue(
        &self,
        kind: CredentialKind,
        user: &User,
        label: &str,
        role: Role,
        days: Option<u32>,
    ) -> Result<(Token, String)> {
        let token = Token {
            id: random_text::<6>(),
            user: user.name.clone(),
            label: label.into(),
            role,
            created_at: Timestamp::now(),
            expires_at: expiry(days)?,
        };
        let secret = format!("{TOKEN_PREFIX}{}", random_text::<32>());
        self.engine.store.add_credential(kind, &Digest::of(&secret), &token).await?;
        Ok((token, secret))
    }
}

async fn hashed(password: Option<String>) -> Result<Option<String>> {
    OptionFuture::from(password.map(hash_password)).await.transpose()
}

fn only_admin(name: &str) -> Error {
    Error::Conflict(format!("{name} is the only admin; make another one first"))
}
