//! Running the pinned tests against the current code.

use std::time::Instant;

use turnproof_domain::Digest;

use crate::junit::Report;
use crate::mirror::Mirror;
use crate::pin::Pin;
use crate::tree::Tree;
use crate::{Error, Findings, Repository, Result, read_text, write_file};

/// The digest of the files, or of the error, that a hook last reported on.
const HOOKED: &str = "hooked";

impl Repository {
    /// `note` says what was asked for, and goes into the history.
    pub fn check(&self, note: Option<&str>) -> Result<Findings> {
        self.examine(note, false).map(Option::unwrap_or_default)
    }

    /// Absent if nothing has changed since the last call. So an agent hears of each state once, and
    /// one that gives up is not held in a loop.
    pub fn check_once(&self) -> Result<Option<Findings>> {
        self.examine(None, true)
    }

    fn examine(&self, note: Option<&str>, only_once: bool) -> Result<Option<Findings>> {
        let (mirror, started) = (self.mirror()?, Instant::now());
        let prepared = self.load_pin().and_then(|pin| {
            let mut tree = self.tree(&pin.linked)?;
            let edited_tests = self.overlay(&pin, &mut tree)?;
            Ok((mirror.update(&tree)?, pin, tree, edited_tests))
        });
        let state = prepared
            .as_ref()
            .map_or_else(|error| Digest::of(error.to_string()), |(update, ..)| update.all.clone());
        if only_once && read_text(&self.state(HOOKED))? == state.0 {
            return Ok(None);
        }
        let outcome = prepared.and_then(|(update, pin, tree, edited_tests)| {
            let found = self.confirmed(&pin, &mirror, &tree);
            let found = found.map(|found| Findings {
                edited_tests,
                seconds: started.elapsed().as_secs_f64(),
                ..found
            });
            self.record_check(update, note, &found)?;
            found
        });
        if only_once {
            write_file(&self.state(HOOKED), state.0.as_bytes())?;
        }
        outcome.map(Some)
    }

    fn confirmed(&self, pin: &Pin, mirror: &Mirror, tree: &Tree) -> Result<Findings> {
        let Report { cases, mut unnamed_failures } = pin.runner.run(&self.root, &mirror.folder)?;
        let mut runs = vec![cases];
        if !Findings::of(&pin.baseline, &runs).passed() || unnamed_failures > pin.unnamed_failures {
            mirror.update(tree)?;
            let again = pin.runner.run(&self.root, &mirror.folder)?;
            unnamed_failures = unnamed_failures.min(again.unnamed_failures);
            runs.push(again.cases);
        }
        let found = Findings::of(&pin.baseline, &runs);
        if found.passed() && unnamed_failures > pin.unnamed_failures {
            return Err(Error::Runner(
                "the runner counts a new failure that its report does not name, as when a test \
                 fails after its subtests; run it to see which"
                    .into(),
            ));
        }
        Ok(found)
    }
}
