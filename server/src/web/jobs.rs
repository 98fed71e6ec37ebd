//! The state of work that a page has begun, and that goes on in the background.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The latest state of each job of one kind. It is lost when the server stops.
#[derive(Clone)]
pub struct Jobs<Key, State>(Arc<Mutex<HashMap<Key, State>>>);

impl<Key, State> Default for Jobs<Key, State> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<Key: Clone + Eq + Hash, State: Clone> Jobs<Key, State> {
    fn all(&self) -> MutexGuard<'_, HashMap<Key, State>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Registers a job, and returns whether the caller should run it. It should not if an earlier
    /// job with this key `blocks` it, so that a second click starts no second job.
    pub fn begin(&self, key: &Key, state: State, blocks: impl Fn(&State) -> bool) -> bool {
        let mut all = self.all();
        if all.get(key).is_some_and(blocks) {
            return false;
        }
        all.insert(key.clone(), state);
        true
    }

    pub fn get(&self, key: &Key) -> Option<State> {
        self.all().get(key).cloned()
    }

    pub fn set(&self, key: &Key, state: State) {
        self.all().insert(key.clone(), state);
    }

    pub fn remove(&self, key: &Key) {
        self.all().remove(key);
    }

    /// Lists the keys of the jobs whose state is `wanted`.
    pub fn keys_where(&self, wanted: impl Fn(&State) -> bool) -> Vec<Key> {
        self.all().iter().filter(|(_, state)| wanted(state)).map(|(key, _)| key.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_job_under_way_is_not_begun_again_but_a_failed_one_is() {
        let jobs = super::Jobs::<&str, Result<u32, &str>>::default();
        assert!(jobs.begin(&"a", Ok(0), Result::is_ok));
        jobs.set(&"a", Ok(5));
        assert!(!jobs.begin(&"a", Ok(0), Result::is_ok));
        assert_eq!(jobs.get(&"a"), Some(Ok(5)));
        jobs.set(&"a", Err("failed"));
        assert!(jobs.begin(&"a", Ok(0), Result::is_ok));
    }
}
