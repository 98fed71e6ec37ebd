//! The traces that were last read, since readers page through, filter and reload the same few runs.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use turnproof_domain::Trace;

/// About twenty runs of both EvalPlus suites, or 25 MB.
const MAX_STEPS: usize = 110_000;

/// A grading's id, which is never used again, and its revision.
pub type Version = (i64, i64);
type Entries = VecDeque<(Version, Arc<[Trace]>)>;

/// The most recently used first.
#[derive(Default)]
pub struct Recent(Mutex<Entries>);

impl Recent {
    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn get(&self, version: Version) -> Option<Arc<[Trace]>> {
        let mut entries = self.entries();
        let position = entries.iter().position(|(kept, _)| *kept == version)?;
        let (_, traces) = entries.remove(position)?;
        entries.push_front((version, traces.clone()));
        Some(traces)
    }

    pub fn keep(&self, version: Version, traces: Arc<[Trace]>) {
        let mut entries = self.entries();
        entries.retain(|((grading, _), _)| *grading != version.0);
        entries.push_front((version, traces));
        let mut room = MAX_STEPS;
        entries.retain(|(_, traces)| {
            let steps = traces.iter().map(|trace| trace.steps.len().max(1)).sum();
            room.checked_sub(steps).inspect(|left| room = *left).is_some()
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unstarted(conversations: usize) -> Arc<[Trace]> {
        vec![Trace { key: Default::default(), steps: Vec::new() }; conversations].into()
    }

    #[test]
    fn the_least_recently_used_go_first_and_so_do_other_revisions() {
        let recent = Recent::default();
        recent.keep((1, 0), unstarted(MAX_STEPS / 2));
        recent.keep((2, 0), unstarted(MAX_STEPS / 2));
        recent.get((1, 0));
        recent.keep((3, 0), unstarted(1));
        recent.keep((3, 1), unstarted(1));
        recent.keep((4, 0), unstarted(MAX_STEPS + 1));
        let kept =
            [(1, 0), (2, 0), (3, 0), (3, 1), (4, 0)].map(|version| recent.get(version).is_some());
        assert_eq!(kept, [true, false, false, true, false]);
    }
}
