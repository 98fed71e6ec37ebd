//! The pin grows with the work: a test joins it, as it is then, once it has passed steadily.
//!
//! A new test often comes in an edited file. If the edit leaves the pinned tests alone, the new
//! file takes the old one's place. Otherwise both are kept and run, each for its own tests.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use turnproof_domain::Digest;
use turnproof_formats::test_reports::{Baseline, Status, steady_baseline};

use crate::check::Checker;
use crate::discovery::is_pytest_config;
use crate::layer::Layer;
use crate::runner::TestRun;
use crate::test_edits::leaves_other_tests_alone;
use crate::{Error, Findings, Result};

/// The limit on a pin's layers. Each layer adds a run of the tests to every check.
pub const MAX_LAYERS: usize = 4;

impl Checker<'_> {
    /// For each name that is a pinned file, puts the current file into every layer that has it.
    /// Returns the other names.
    pub(crate) fn accept_files(&mut self, given: &[String]) -> Vec<String> {
        let is_pinned = |name: &String| {
            self.pin.layers().any(|layer| layer.files.contains_key(Path::new(name)))
        };
        let (files, names): (Vec<_>, Vec<_>) = given.iter().cloned().partition(is_pinned);
        for layer in self.pin.layers_mut() {
            for path in files.iter().map(Path::new) {
                if layer.files.remove(path).is_some() {
                    layer.files.extend(
                        self.current.files.get(path).map(|file| (path.into(), file.clone())),
                    );
                }
            }
        }
        self.has_accepted_files = !files.is_empty();
        names
    }

    /// Marks these tests as retired in every baseline, and returns their full names.
    pub(crate) fn retire(&mut self, given: &[String]) -> Result<Vec<String>> {
        let known: BTreeSet<_> =
            self.pin.layers().flat_map(|layer| layer.baseline.keys().cloned()).collect();
        let full_name = |name: &String| match known
            .iter()
            .filter(|whole| whole.ends_with(name.as_str()))
            .collect::<Vec<_>>()[..]
        {
            _ if known.contains(name) => Ok(name.clone()),
            [only] => Ok(only.clone()),
            [] => Err(Error::Input(format!("no pinned test or file is named {name:?}"))),
            [first, second, ..] => Err(Error::Input(format!(
                "{name:?} could be {first:?} or {second:?}; give its whole name"
            ))),
        };
        let names = given.iter().map(full_name).collect::<Result<Vec<_>>>()?;
        for (name, status) in self.pin.layers_mut().flat_map(|layer| &mut layer.baseline) {
            if names.contains(name) {
                *status = Status::Retired;
            }
        }
        self.pin.nothing_new_in.take_if(|_| !names.is_empty());
        Ok(names)
    }

    /// Pins the new tests that pass steadily. `runs` holds the runs that each layer has just had.
    pub(crate) fn pin_new_tests(
        &mut self,
        runs: Vec<Vec<TestRun>>,
        accepted: &[String],
        found: &mut Findings,
    ) -> Result<()> {
        let passing_now = steady_baseline(&self.cases(runs.last().map_or(&[], Vec::as_slice)));
        let layers: Vec<_> = self.pin.layers().cloned().collect();
        for (position, (layer, runs)) in layers.iter().zip(runs).enumerate() {
            // A retired test must not rejoin in its old form, from before its change was accepted.
            let is_current = layer.files == self.current.files;
            let is_new = |checker: &Self, name: &str| {
                !checker.is_passing_or_flaky(name)
                    && (is_current || !checker.pin.has(name, Status::Retired))
            };
            let Some((results, _)) = self.measure_baseline(layer, runs, is_new)? else { continue };
            let joining: Baseline = results
                .into_iter()
                .filter(|(name, status)| {
                    is_new(self, name) && matches!(status, Status::Passed | Status::Flaky)
                })
                .collect();
            found.joined.extend(passed(&joining));
            if let Some(layer) = self.pin.layers_mut().nth(position) {
                layer.baseline.extend(joining);
            }
        }
        let version = Digest::of_json(&self.current.files);
        // A file that has only been moved holds no new test, whatever its tests are called now.
        let pinned: BTreeSet<_> = layers
            .iter()
            .flat_map(|layer| layer.files.values())
            .map(|file| &file.digest.0)
            .collect();
        let has_new_text = self.current.files.values().any(|file| !pinned.contains(&file.digest.0));
        if has_new_text && self.pin.nothing_new_in.as_ref() != Some(&version) {
            match self.try_current_tests(&passing_now, accepted, found) {
                Ok(true) => {}
                Ok(false) => self.pin.nothing_new_in = Some(version),
                // Tests that are being written need not even compile, and nothing relies on them yet.
                Err(Error::Runner(why)) => {
                    found.not_joined.push(format!("the edited tests: {why}"))
                }
                Err(other) => return Err(other),
            }
        }
        Ok(())
    }

    fn is_passing_or_flaky(&self, name: &str) -> bool {
        self.pin.has(name, Status::Passed) || self.pin.has(name, Status::Flaky)
    }

    /// Runs the layer as many times as pinning does, and returns its baseline and the runs. Returns
    /// nothing if no new test passes in the `runs` so far.
    fn measure_baseline(
        &mut self,
        layer: &Layer,
        mut runs: Vec<TestRun>,
        is_new: impl Fn(&Self, &str) -> bool,
    ) -> Result<Option<(Baseline, Vec<TestRun>)>> {
        if !passed(&steady_baseline(&self.cases(&runs))).any(|name| is_new(self, &name)) {
            return Ok(None);
        }
        let overlaid = self.repository.overlay(layer, &self.tree)?;
        while runs.len() < self.pin.runs as usize {
            runs.push(self.repository.run_layer(&self.pin, &overlaid, self.mirror)?);
        }
        self.pin.naming.learn(runs.iter().map(|test_run| &test_run.report));
        let cases = self.cases(&runs);
        let mut results = steady_baseline(&cases);
        results.retain(|name, _| cases.iter().all(|run| run.contains_key(name)));
        Ok(Some((results, runs)))
    }

    /// Runs the repository's current tests and pins the new ones that pass. Returns whether there
    /// is any new test, passing or not.
    fn try_current_tests(
        &mut self,
        passing_now: &Baseline,
        accepted: &[String],
        found: &mut Findings,
    ) -> Result<bool> {
        let mut layer = self.current.clone();
        let only_adds = self.only_adds_to(self.pin.newest(), accepted);
        let runs = vec![self.repository.run_layer(
            &self.pin,
            &self.repository.overlay(&layer, &self.tree)?,
            self.mirror,
        )?];
        let is_known = |name: &String| {
            self.pin.layers().any(|layer| {
                layer.baseline.get(name).is_some_and(|status| *status != Status::Retired)
            })
        };
        let failing = self
            .cases(&runs)
            .remove(0)
            .into_iter()
            .filter(|(name, case)| case.status == Status::Failed && !is_known(name));
        found.not_joined.extend(failing.map(|(name, case)| format!("{name}: {}", case.message)));
        let Some((results, runs)) = self.measure_baseline(&layer, runs, |checker, name| {
            only_adds || !checker.is_passing_or_flaky(name)
        })?
        else {
            return Ok(!found.not_joined.is_empty());
        };
        let keeps_passing = passed(passing_now)
            .all(|name| accepted.contains(&name) || results.get(&name) == Some(&Status::Passed));
        layer.baseline =
            results.into_iter().filter(|(name, _)| !self.is_passing_or_flaky(name)).collect();
        layer.record_run_outcomes(&runs, &self.cases(&runs));
        let joined: Vec<_> = passed(&layer.baseline).collect();
        if keeps_passing && only_adds {
            let newest = self.pin.later.last_mut().unwrap_or(&mut self.pin.first);
            layer.baseline =
                std::mem::take(&mut newest.baseline).into_iter().chain(layer.baseline).collect();
            *newest = layer;
        } else if joined.is_empty() {
            return Ok(true);
        } else if self.pin.layers().count() < MAX_LAYERS {
            self.pin.later.push(layer);
        } else {
            found.not_joined.extend(joined.iter().map(|name| {
                format!(
                    "{name}: the pin holds {MAX_LAYERS} versions of the tests, which is its limit"
                )
            }));
            return Ok(true);
        }
        found.joined.extend(joined);
        Ok(true)
    }

    /// Returns whether the current files check all that the layer's do, apart from the accepted
    /// tests.
    fn only_adds_to(&self, layer: &Layer, accepted: &[String]) -> bool {
        let text = |file| fs::read_to_string(self.repository.copy_of(file)).ok();
        let is_kept = |(path, before)| match self.current.files.get(path) {
            Some(after) if after == before => true,
            Some(after) => text(before)
                .zip(text(after))
                .is_some_and(|(before, after)| leaves_other_tests_alone(&before, &after, accepted)),
            None => false,
        };
        let mut added =
            self.current.files.iter().filter(|(path, _)| !layer.files.contains_key(*path));
        layer.files.iter().all(is_kept)
            && !added.any(|(path, file)| {
                is_pytest_config(path)
                    || path.iter().any(|part| part == "__mocks__")
                    || text(file).is_some_and(|text| text.contains("func TestMain("))
            })
    }
}

fn passed(baseline: &Baseline) -> impl Iterator<Item = String> {
    baseline.iter().filter(|(_, status)| **status == Status::Passed).map(|(name, _)| name.clone())
}
