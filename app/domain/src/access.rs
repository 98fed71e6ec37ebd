//! Who may do what, and the record of what they did.

use jiff::Timestamp;

use crate::word_enum;

word_enum! {
    "kebab-case",
    /// A user's level of access. Each role may do everything that the roles before it may.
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
    /// Whether the user has a password. Without one, they need a proxy's sign-in or a token.
    pub has_password: bool,
}

/// An API token, without its secret.
#[derive(Clone, Debug)]
pub struct Token {
    pub id: String,
    pub user: String,
    pub label: String,
    /// The highest role that the token acts with. It never has more rights than its user.
    pub role: Role,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
}

/// A line of the audit log.
#[derive(Clone, Debug)]
pub struct Event {
    pub at: Timestamp,
    /// The name of the account that acted or, if there was none, where the action came from.
    pub actor: String,
    /// What was done, such as `started`, `changed`, `shared` or `deleted`.
    pub action: String,
    pub subject: String,
}
