//! Signing in, one's own account, and an admin's pages.

mod audit;
mod own;
mod people;
mod sign_in;

use leptos::prelude::*;
use turnproof_domain::Role;

use crate::components::form::{Field, Kind, refusal};
use crate::words::capitalised;
pub use audit::AuditPage;
pub use own::AccountPage;
pub use people::PeoplePage;
pub use sign_in::SignInPage;

/// What was done, or why it was not.
type Outcome = Option<Result<String, String>>;

fn outcome(outcome: &Outcome) -> Option<AnyView> {
    outcome.as_ref().map(|outcome| match outcome {
        Ok(done) => view! {
            <div class="notice good" role="status">
                <p>{done.clone()}</p>
            </div>
        }
        .into_any(),
        Err(why) => refusal(why),
    })
}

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
