//! Who may do what, and the record of what they did.

use jiff::Timestamp;
use utoipa::ToSchema;

use crate::word_enum;

word_enum! {
    "kebab-case",
    /// Each may do all that those before it may.
    pub enum Role {
        /// Reads everything.
        Viewer,
        /// Starts, uploads, changes and shares runs, and deletes their own.
        Member,
        /// Manages people, reads the audit log, and deletes any run.
        Admin,
    }
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Viewer, Self::Member, Self::Admin];
}

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "sqlx", derive(sqlx::FromRow))]
pub struct User {
    pub name: String,
    pub role: Role,
    /// One without can sign in only through a proxy, or use a token.
    pub has_password: bool,
}

/// An API token, without its secret.
#[derive(Clone, Debug)]
pub struct Token {
    pub id: String,
    pub user: String,
    pub label: String,
    /// The most that it may do. It never may do more than its user.
    pub role: Role,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
}

/// A line of the audit log.
#[derive(Clone, Debug)]
pub struct Event {
    pub at: Timestamp,
    /// An account's name, or where it was done without one.
    pub actor: String,
    /// Such as `started`, `changed`, `shared` or `deleted`.
    pub action: String,
    pub subject: String,
}
