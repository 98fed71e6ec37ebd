//! Results that this process has reached, since models often answer with a program it has seen.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use turnproof_domain::{CheckResult, Digest, Failure, Outcome};

const MOST_RESULTS: usize = 20_000;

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

    /// Never one that another try might not repeat, whichever of its cases that was.
    pub fn keep(&self, key: Digest, result: &CheckResult) {
        let ran_to_its_end = result
            .bitmap
            .as_ref()
            .is_none_or(|ran| ran.is_empty() || Some(ran.len() as u32) == result.total_cases);
        let timed_out = result.outcome == Outcome::Fail(Failure::Timeout)
            || result.failures.iter().any(|case| {
                case.actual.starts_with("ran past") || case.actual.starts_with("slept")
            });
        if result.outcome.passed().is_some() && ran_to_its_end && !timed_out {
            let mut known = self.known();
            if known.len() >= MOST_RESULTS {
                known.clear();
            }
            known.insert(key, result.clone());
        }
    }
}
