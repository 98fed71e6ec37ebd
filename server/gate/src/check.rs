//! Running the pinned tests against the current code.

use std::time::Instant;

use crate::{Findings, Repository, Result, read_text, write_file};

/// The digest of the code that a hook last reported on.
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
        let pin = self.load_pin()?;
        let mut tree = self.tree(&pin.linked)?;
        let edited_tests = self.overlay(&pin, &mut tree)?;
        let update = mirror.update(&tree)?;
        if only_once && read_text(&self.state(HOOKED))? == update.digest.0 {
            return Ok(None);
        }
        let confirmed = || {
            let mut runs = vec![pin.runner.run(&self.root, &mirror.folder)?];
            if !Findings::of(&pin.baseline, &runs).passed() {
                mirror.update(&tree)?;
                runs.push(pin.runner.run(&self.root, &mirror.folder)?);
            }
            Ok(Findings {
                edited_tests,
                seconds: started.elapsed().as_secs_f64(),
                ..Findings::of(&pin.baseline, &runs)
            })
        };
        let outcome = confirmed();
        if only_once {
            write_file(&self.state(HOOKED), update.digest.0.as_bytes())?;
        }
        self.record_check(update, note, &outcome)?;
        outcome.map(Some)
    }
}
