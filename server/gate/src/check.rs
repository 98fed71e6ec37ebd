//! Runs the pinned tests against the current code. A failure that no pinned test explains is an
//! error.

use std::path::PathBuf;
use std::time::Instant;

use turnproof_domain::Digest;
use turnproof_formats::test_reports::{Cases, Comparison, Status};

use crate::findings::accept_command;
use crate::layer::{Layer, Overlaid};
use crate::mirror::{Mirror, Update};
use crate::pin::Pin;
use crate::runner::TestRun;
use crate::tree::Tree;
use crate::{Error, Findings, Repository, Result, read_text, write_file};

/// The state file that holds the digest of the files, or of the error, that a hook last reported
/// on.
const LAST_REPORTED_FILE: &str = "hooked";
const FAILURES_SHOWN: usize = 3;

/// One check in progress: the pin, and the repository as it is now.
pub(crate) struct Checker<'a> {
    pub repository: &'a Repository,
    pub mirror: &'a Mirror,
    pub pin: Pin,
    pub tree: Tree,
    /// The tests as they are now, with no baseline.
    pub current: Layer,
    /// Whether a person has accepted some files as they are now.
    pub has_accepted_files: bool,
}

impl Repository {
    /// Runs the pinned tests. `note` says what change was asked for, and is saved in the history.
    pub fn check(&self, note: Option<&str>) -> Result<Findings> {
        self.run_check(note, false, &[]).map(Option::unwrap_or_default)
    }

    /// Runs the pinned tests, or returns nothing if nothing has changed since the last call. An
    /// agent thus hears of each state once, and one that gives up is not held in a loop.
    pub fn check_once(&self) -> Result<Option<Findings>> {
        self.run_check(None, true, &[])
    }

    /// Accepts that these tests or test files have changed or gone, and pins them again as they are
    /// now. Nothing is accepted unless the tests then give a verdict.
    pub fn accept(&self, tests: &[String]) -> Result<Findings> {
        self.run_check(
            Some(&format!("A change to {} was accepted", tests.join(", "))),
            false,
            tests,
        )
        .map(Option::unwrap_or_default)
    }

    fn run_check(
        &self,
        note: Option<&str>,
        only_once: bool,
        accepted: &[String],
    ) -> Result<Option<Findings>> {
        let mirror = self.mirror()?;
        let started = Instant::now();
        let prepared =
            Checker::begin(self, &mirror).and_then(|checker| Ok((checker.sync_mirror()?, checker)));
        let mut state = match &prepared {
            Ok(((update, _), checker)) => checker.state_digest(update),
            Err(error) => Digest::of(error.to_string()),
        };
        if only_once && read_text(&self.state_path(LAST_REPORTED_FILE))? == state.0 {
            return Ok(None);
        }
        let outcome = prepared.and_then(|((mut update, mut overlaid), mut checker)| {
            let saved = Digest::of_json(&checker.pin);
            let names = checker.accept_files(accepted);
            let names = checker.retire(&names)?;
            if checker.has_accepted_files {
                overlaid = checker.sync_mirror()?.1;
            }
            let found = checker
                .run(&overlaid, &names)
                .map_err(|error| with_accept_hint(error, &overlaid.edited));
            if found.is_err() {
                checker.pin = self.load_pin()?;
            } else if Digest::of_json(&checker.pin) != saved {
                self.save_pin(&checker.pin)?;
            }
            // Sync the mirror again, so that the next check's edits are those since this check, and
            // not since another layer's run.
            if checker.has_other_tests_than_the_first()
                || found.as_ref().is_ok_and(|found| !found.joined.is_empty())
            {
                update = Update { edits: update.edits, ..checker.sync_mirror()?.0 };
                state = checker.state_digest(&update);
            }
            self.remove_unused_copies(checker.pin.layers());
            let found =
                found.map(|found| Findings { seconds: started.elapsed().as_secs_f64(), ..found });
            self.record_check(update, note, &found)?;
            found
        });
        if only_once {
            write_file(&self.state_path(LAST_REPORTED_FILE), state.0.as_bytes())?;
        }
        outcome.map(Some)
    }
}

/// Adds a hint about `gate accept` to a runner error if tests were edited. A pinned test may not
/// even load once what it tests has been renamed on purpose.
fn with_accept_hint(error: Error, edited: &[PathBuf]) -> Error {
    match error {
        Error::Runner(why) if !edited.is_empty() => Error::Runner(format!(
            "{why}\nThe pinned tests ran, and not the edited ones. A person can accept an intended change with `{}`",
            accept_command(edited.iter().map(|path| path.display().to_string()))
        )),
        other => other,
    }
}

impl<'a> Checker<'a> {
    fn begin(repository: &'a Repository, mirror: &'a Mirror) -> Result<Self> {
        let pin = repository.load_pin()?;
        let tree = repository.current_tree(&pin)?;
        // Detect a pinned copy that has been tampered with, before `copy_tests` overwrites it.
        pin.layers().try_for_each(|layer| repository.overlay(layer, &tree).map(drop))?;
        let current = repository.copy_tests(repository.test_paths(&pin, &tree), &tree)?;
        Ok(Self { repository, mirror, pin, tree, current, has_accepted_files: false })
    }

    /// Updates the mirror to hold the current code and the first layer's tests.
    fn sync_mirror(&self) -> Result<(Update, Overlaid)> {
        let overlaid = self.repository.overlay(&self.pin.first, &self.tree)?;
        Ok((self.mirror.update(&overlaid.tree, &overlaid.edited)?, overlaid))
    }

    fn state_digest(&self, update: &Update) -> Digest {
        Digest::of_json(&(&update.all, &self.current.files))
    }

    fn has_other_tests_than_the_first(&self) -> bool {
        !self.pin.later.is_empty() || self.current.files != self.pin.first.files
    }

    fn run(&mut self, first: &Overlaid, accepted: &[String]) -> Result<Findings> {
        let mut comparison = Comparison::default();
        let mut last_runs = Vec::new();
        let mut unexplained_failure = None;
        for (position, layer) in self.pin.layers().enumerate() {
            let later =
                (position > 0).then(|| self.repository.overlay(layer, &self.tree)).transpose()?;
            let mut runs = vec![match &later {
                Some(later) => self.repository.run_layer(&self.pin, later, self.mirror)?,
                None => self.repository.run_without_sync(&self.pin, &first.tree, self.mirror)?,
            }];
            let mut compared = self.compare_with_baseline(layer, &runs);
            if !compared.0.passed() || compared.1.is_some() {
                runs.push(self.repository.run_layer(
                    &self.pin,
                    later.as_ref().unwrap_or(first),
                    self.mirror,
                )?);
                compared = self.compare_with_baseline(layer, &runs);
            }
            comparison.extend(compared.0);
            unexplained_failure = unexplained_failure.or(compared.1);
            last_runs.push(runs);
        }
        // A test that is gone with no error to explain it was taken out of an accepted file.
        if self.has_accepted_files && comparison.other_failures.is_empty() {
            self.retire(&std::mem::take(&mut comparison.missing))?;
        }
        if let Some(why) = unexplained_failure.filter(|_| comparison.passed()) {
            return Err(Error::Runner(why));
        }
        let mut found = Findings { comparison, ..Findings::default() };
        if found.passed() || !accepted.is_empty() || self.has_accepted_files {
            self.pin_new_tests(last_runs, accepted, &mut found)?;
        }
        if self
            .pin
            .layers()
            .flat_map(|layer| layer.baseline.values())
            .all(|status| *status != Status::Passed)
        {
            return Err(Error::Runner(
                "no pinned test would be left to pass, so the gate would guard nothing".into(),
            ));
        }
        let edited =
            |layer| self.repository.overlay(layer, &self.tree).map(|overlaid| overlaid.edited);
        found.edited_tests = self.pin.layers().map(edited).collect::<Result<Vec<_>>>()?.concat();
        found.edited_tests.sort();
        found.edited_tests.dedup();
        found.versions = self.pin.layers().count();
        Ok(found)
    }

    pub(crate) fn cases(&self, runs: &[TestRun]) -> Vec<Cases> {
        runs.iter().map(|test_run| self.pin.naming.cases(&test_run.report)).collect()
    }

    /// Compares the runs with the layer's baseline. Also describes any failure that every run
    /// showed and that no pinned test explains.
    fn compare_with_baseline(
        &self,
        layer: &Layer,
        runs: &[TestRun],
    ) -> (Comparison, Option<String>) {
        let cases = self.cases(runs);
        let mut found = Comparison::of(&layer.baseline, &cases);
        // A test that belongs to another layer is judged by that layer.
        let is_unknown =
            |name: &String| self.pin.layers().all(|layer| !layer.baseline.contains_key(name));
        found.other_failures.retain(|name, _| is_unknown(name));
        found.still_failing.retain(|name| !self.pin.has(name, Status::Passed));
        found.newly_passing.retain(|name| !self.pin.has(name, Status::Passed));
        let others = |run: &Cases| {
            found
                .other_failures
                .keys()
                .filter(|name| run.get(*name).is_some_and(|case| case.status == Status::Failed))
                .count()
        };
        // Some runners exit with the number of their failures.
        let failed = |name: &String| layer.baseline.get(name) == Some(&Status::Failed);
        let is_as_pinned = |run: &Cases| {
            run.iter().all(|(name, case)| failed(name) == (case.status == Status::Failed))
        };
        let has_unexpected_exit_code = |(test_run, run): (&TestRun, &Cases)| {
            test_run.exit_code != 0
                && layer.exit_code.is_some_and(|code| code != test_run.exit_code)
                && is_as_pinned(run)
        };
        let unexplained_failure = if cases.iter().all(|run| others(run) > layer.varying_failures) {
            let shown = found
                .other_failures
                .iter()
                .take(FAILURES_SHOWN)
                .map(|(name, why)| format!("\n- {name}: {why}"));
            Some(format!(
                "the pinned tests pass, but something else fails that did not before:{}",
                shown.collect::<String>()
            ))
        } else if runs
            .iter()
            .all(|test_run| test_run.report.unnamed_failures > layer.unnamed_failures)
        {
            Some("the runner counts a new failure that its report does not name, as when a test fails after its subtests; run it to see which".into())
        } else {
            runs.iter().zip(&cases).all(has_unexpected_exit_code).then(|| {
                format!("the test command now exits with {}, though its report has no new failure; run it to see why", runs[0].exit_code)
            })
        };
        (found, unexplained_failure)
    }
}
