//! Results that this process has reached, since models often answer with a program it has seen.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use turnproof_domain::{CheckResult, Digest};

const MAX_RESULTS: usize = 20_000;

/// By the digest of the check and the program.
#[derive(Default)]
pub struct Verdicts(Mutex<HashMap<Digest, CheckResult>>);

impl Verdicts {
    fn known(&self) -> MutexGuard<'_, HashMap<Digest, CheckResult>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn get(&self, key: &Digest) -> Option<CheckResult> {
        self.known().get(key).cloned()
    }

    pub fn keep(&self, key: Digest, result: &CheckResult) {
        let mut known = self.known();
        if known.len() >= MAX_RESULTS {
            known.clear();
        }
        known.insert(key, result.clone());
    }

    pub fn forget(&self) {
        self.known().clear();
    }
}
