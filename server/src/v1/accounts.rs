//! Users, tokens and the audit log.

use jiff::Timestamp;
use serde::Serialize;
use turnproof_domain::{self as domain, Result, Role};
use turnproof_engine::Engine;
use utoipa::ToSchema;

#[derive(Serialize, ToSchema)]
pub struct User {
    pub name: String,
    pub role: Role,
    /// A user without one can sign in only through a proxy, or use a token.
    pub has_password: bool,
}

impl From<domain::User> for User {
    fn from(from: domain::User) -> Self {
        Self { name: from.name, role: from.role, has_password: from.has_password }
    }
}

/// An API token, without its secret.
#[derive(Serialize, ToSchema)]
pub struct Token {
    pub id: String,
    pub user: String,
    pub label: String,
    /// The most that the token may do. It never may do more than its user.
    pub role: Role,
    #[schema(value_type=String, format=DateTime)]
    pub created_at: Timestamp,
    #[schema(value_type=Option<String>, format=DateTime)]
    pub expires_at: Option<Timestamp>,
}

impl From<domain::Token> for Token {
    fn from(from: domain::Token) -> Self {
        Self {
            id: from.id,
            user: from.user,
            label: from.label,
            role: from.role,
            created_at: from.created_at,
            expires_at: from.expires_at,
        }
    }
}

/// A line of the audit log.
#[derive(Serialize, ToSchema)]
pub struct Event {
    #[schema(value_type=String, format=DateTime)]
    pub at: Timestamp,
    /// An account's name, or where the action was taken without one.
    pub actor: String,
    /// A word such as `started`, `changed`, `shared` or `deleted`.
    pub action: String,
    pub subject: String,
}

impl From<domain::Event> for Event {
    fn from(from: domain::Event) -> Self {
        Self { at: from.at, actor: from.actor, action: from.action, subject: from.subject }
    }
}

#[derive(Serialize, ToSchema)]
pub struct UserList {
    pub users: Vec<User>,
}

#[derive(Serialize, ToSchema)]
pub struct TokenList {
    pub tokens: Vec<Token>,
}

#[derive(Serialize, ToSchema)]
pub struct EventList {
    pub events: Vec<Event>,
    /// How many there are over all pages.
    pub total: u32,
}

impl UserList {
    pub async fn of(engine: &Engine) -> Result<Self> {
        Ok(Self { users: engine.accounts().users().await?.into_iter().map(User::from).collect() })
    }
}

impl TokenList {
    pub async fn of(engine: &Engine) -> Result<Self> {
        Ok(Self {
            tokens: engine.accounts().tokens().await?.into_iter().map(Token::from).collect(),
        })
    }
}

impl EventList {
    pub async fn of(engine: &Engine, offset: u32, limit: u32) -> Result<Self> {
        let (total, events) = engine.accounts().events(offset, limit).await?;
        Ok(Self { events: events.into_iter().map(Event::from).collect(), total })
    }
}
