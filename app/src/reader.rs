//! Whom a page is rendered for. This only hides what they cannot use: the server enforces access.

use leptos::prelude::use_context;
use turnproof_domain::{Role, User};

#[derive(Clone, Debug)]
pub enum Reader {
    /// Anyone who uses a server that has no accounts.
    Local,
    SignedIn(User),
    Stranger,
    /// Whoever reads a frozen record, from which no link leads into the site.
    OfRecord,
}

impl Reader {
    pub fn role(&self) -> Option<Role> {
        match self {
            Self::Local => Some(Role::Admin),
            Self::SignedIn(user) => Some(user.role),
            Self::Stranger | Self::OfRecord => None,
        }
    }
}

pub(crate) fn current() -> Reader {
    use_context().unwrap_or(Reader::Stranger)
}

pub(crate) fn may(role: Role) -> bool {
    current().role() >= Some(role)
}

/// Whether the reader is an admin, or this user.
pub(crate) fn has_rights_of(owner: Option<&str>) -> bool {
    may(Role::Admin) || matches!(current(), Reader::SignedIn(user) if owner == Some(&user.name))
}

pub(crate) fn is_frozen() -> bool {
    matches!(current(), Reader::OfRecord)
}

/// Returns the address if the reader has the role that is needed to follow it.
pub(crate) fn link_for(role: Role, address: String) -> Option<String> {
    may(role).then_some(address)
}
