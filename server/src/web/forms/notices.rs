//! Flash messages. A form's result is kept here until the page that it redirects to shows it, once.
//! The URL holds only a key, so nobody can put words on a page with a link.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use turnproof_app::after_form::AfterForm;
use turnproof_engine::random_text;
use url::form_urlencoded;

const KEY: &str = "notice";
/// The most notices kept for one user. Visitors who are not signed in share one such allowance.
const MAX_WAITING: usize = 32;

struct Waiting {
    key: String,
    /// The user who may see the notice. With `None`, anyone who has the key may.
    user: Option<String>,
    after_form: AfterForm,
}

#[derive(Clone, Default)]
pub struct Notices(Arc<Mutex<VecDeque<Waiting>>>);

impl Notices {
    /// Stores a notice, and returns the URL at which `page` shows it.
    pub fn leave(&self, user: Option<&str>, page: &str, after_form: AfterForm) -> String {
        let (key, mut all) = (random_text::<16>(), self.all());
        let theirs: Vec<_> = (0..all.len()).filter(|at| all[*at].user.as_deref() == user).collect();
        if theirs.len() >= MAX_WAITING {
            all.remove(theirs[0]);
        }
        let address = format!("{page}{}{KEY}={key}", if page.contains('?') { '&' } else { '?' });
        all.push_back(Waiting { key, user: user.map(str::to_owned), after_form });
        address
    }

    pub fn take(&self, user: Option<&str>, query: &str) -> Option<AfterForm> {
        let (_, key) =
            form_urlencoded::parse(query.as_bytes()).filter(|(name, _)| name == KEY).last()?;
        let mut all = self.all();
        let is_theirs =
            |one: &Waiting| one.key == key && (one.user.is_none() || one.user.as_deref() == user);
        let at = all.iter().position(is_theirs)?;
        Some(all.remove(at)?.after_form)
    }

    fn all(&self) -> MutexGuard<'_, VecDeque<Waiting>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
