//! The pages for signing in, for one's own account, and for admins.

mod audit;
mod own;
mod people;
mod sign_in;

use turnproof_domain::Role;

use crate::components::form::{Field, Kind};
use crate::words::capitalised;
pub use audit::AuditPage;
pub use own::AccountPage;
pub use people::PeoplePage;
pub use sign_in::SignInPage;

fn roles(up_to: Role) -> Vec<(String, String)> {
    Role::ALL
        .into_iter()
        .filter(|role| *role <= up_to)
        .map(|role| (role.to_string(), capitalised(role)))
        .collect()
}

fn new_password(label: &'static str, default: Option<&'static str>) -> Field<'static> {
    Field {
        name: "password",
        label,
        kind: Kind::Password("new-password"),
        default,
        hint: "At least 12 characters.",
    }
}
