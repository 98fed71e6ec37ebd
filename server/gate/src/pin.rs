//! Pins the tests: records the command that runs them, and their baseline.

use std::path::PathBuf;
use std::time::Instant;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use turnproof_domain::Digest;
use turnproof_formats::test_reports::{Cases, Naming, Status, steady_baseline};

use crate::command::{add_report_options, detect_runners, names_a_report};
use crate::discovery::{discover_tests, snapshots_of};
use crate::layer::{Layer, Overlaid};
use crate::mirror::Mirror;
use crate::runner::{Runner, TestRun, with_root_placeholder};
use crate::tree::{Entry, Tree, is_report};
use crate::{Error, Repository, Result, read_text, write_file};

pub const FILE: &str = "pin.json";
const VERSION: u32 = 2;

pub struct PinOptions {
    /// The test files and folders. If there are none, tests are found by their names.
    pub tests: Vec<PathBuf>,
    pub linked: Vec<PathBuf>,
    /// The test command. If it is empty, it is detected from the project's files.
    pub command: Vec<String>,
    pub reports: Vec<PathBuf>,
    pub timeout_seconds: u32,
    pub runs: u32,
    /// Whether to take the command and the paths from the earlier pin.
    pub again: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Pin {
    pub version: u32,
    pub at: Timestamp,
    #[serde(flatten)]
    pub runner: Runner,
    pub found_by_name: bool,
    pub linked: Vec<PathBuf>,
    #[serde(flatten)]
    pub first: Layer,
    /// The layers for tests that joined in files which also changed what the earlier tests check.
    #[serde(default)]
    pub later: Vec<Layer>,
    /// How many times a test must pass before it is relied on.
    #[serde(default = "default_runs")]
    pub runs: u32,
    #[serde(default)]
    pub naming: Naming,
    /// Whether the command hands in a file of the repository as its report, and always has.
    #[serde(default)]
    pub copies_its_report: bool,
    /// The digest of the last version of the test files that was found to hold no new test.
    #[serde(default)]
    pub nothing_new_in: Option<Digest>,
}

fn default_runs() -> u32 {
    3
}

#[derive(Debug, Serialize)]
pub struct Pinned {
    pub command: Vec<String>,
    /// The runners that the project seems to use, if no command was given. The first was chosen.
    pub recognised: Vec<&'static str>,
    pub tests: Vec<PathBuf>,
    pub files: usize,
    pub passing: usize,
    pub failing: Vec<String>,
    pub skipped: Vec<String>,
    pub flaky: Vec<String>,
    /// The duration of the fastest run of the tests.
    pub seconds: f64,
}

impl Pin {
    pub fn layers(&self) -> impl Iterator<Item = &Layer> {
        [&self.first].into_iter().chain(&self.later)
    }

    pub fn layers_mut(&mut self) -> impl Iterator<Item = &mut Layer> {
        [&mut self.first].into_iter().chain(&mut self.later)
    }

    pub fn newest(&self) -> &Layer {
        self.later.last().unwrap_or(&self.first)
    }

    /// Returns whether the test has this status in any layer.
    pub fn has(&self, name: &str, status: Status) -> bool {
        self.layers().any(|layer| layer.baseline.get(name) == Some(&status))
    }
}

impl Layer {
    /// Records the runs' exit code, and their counts of unnamed failures and of failures whose
    /// names vary.
    pub fn record_run_outcomes(&mut self, runs: &[TestRun], cases: &[Cases]) {
        let is_varying = |name: &String| cases.iter().any(|run| !run.contains_key(name));
        let varying = |run: &Cases| {
            run.iter()
                .filter(|(name, case)| case.status == Status::Failed && is_varying(name))
                .count()
        };
        self.varying_failures = cases.iter().map(varying).min().unwrap_or(0);
        self.unnamed_failures =
            runs.iter().map(|test_run| test_run.report.unnamed_failures).max().unwrap_or(0);
        self.exit_code = runs
            .first()
            .map(|test_run| test_run.exit_code)
            .filter(|code| runs.iter().all(|test_run| test_run.exit_code == *code));
    }
}

impl Repository {
    /// Pins the tests. An earlier pin stays in force until this one is complete. `on_start` is
    /// called with the command before the first run.
    pub fn pin(&self, options: PinOptions, on_start: impl FnOnce(&[String])) -> Result<Pinned> {
        let mirror = self.mirror()?;
        let (mut pin, recognised) = self.draft(&options)?;
        let tree = self.current_tree(&pin)?;
        if let Some(absent) = pin.first.tests.iter().find(|given| !self.root.join(given).exists()) {
            return Err(Error::Input(format!("there is no {} to pin", absent.display())));
        }
        write_file(&self.state_path(".gitignore"), b"*\n")?;
        pin.first = self.copy_tests(self.test_paths(&pin, &tree), &tree)?;
        let overlaid = self.overlay(&pin.first, &tree)?;

        on_start(&pin.runner.command);
        let mut runs = Vec::new();
        let mut seconds = f64::MAX;
        for _ in 0..options.runs {
            mirror.update(&overlaid.tree, &[])?;
            let started = Instant::now();
            runs.push(pin.runner.run(&self.root, &mirror.folder, true)?);
            seconds = seconds.min(started.elapsed().as_secs_f64());
        }
        pin.copies_its_report = copied_report(&runs[0], &tree).is_some();
        pin.naming.learn(runs.iter().map(|test_run| &test_run.report));
        let cases: Vec<_> =
            runs.iter().map(|test_run| pin.naming.cases(&test_run.report)).collect();
        pin.first.baseline = steady_baseline(&cases);
        pin.first.record_run_outcomes(&runs, &cases);
        let named = |wanted| -> Vec<String> {
            let all = pin.first.baseline.iter();
            all.filter(|(_, status)| **status == wanted).map(|(name, _)| name.clone()).collect()
        };
        let [passing, failing, skipped, flaky] =
            [Status::Passed, Status::Failed, Status::Skipped, Status::Flaky].map(named);
        if passing.is_empty() {
            let example = cases
                .iter()
                .flatten()
                .next()
                .map(|(name, case)| format!(" ({name}: {})", case.message));
            return Err(Error::Runner(format!(
                "no test passes every time{}, so a gate would guard nothing",
                example.unwrap_or_default()
            )));
        }
        self.save_pin(&pin)?;
        self.record_pin(&pin, mirror.update(&overlaid.tree, &[])?.source)?;
        self.remove_unused_copies(pin.layers());
        self.remove_old_mirrors();
        let Pin { runner: Runner { command, .. }, first: Layer { tests, files, .. }, .. } = pin;
        Ok(Pinned {
            command,
            recognised,
            tests,
            files: files.len(),
            passing: passing.len(),
            failing,
            skipped,
            flaky,
            seconds,
        })
    }

    /// Builds a pin with no files and no baseline yet. Also returns the names of the runners that
    /// were detected.
    fn draft(&self, options: &PinOptions) -> Result<(Pin, Vec<&'static str>)> {
        let refuse = |why: &str| Err(Error::Input(why.into()));
        let inside = |paths: &[PathBuf]| {
            paths.iter().map(|path| self.relative_path(path)).collect::<Result<Vec<_>>>()
        };
        let mut tests = inside(&options.tests)?;
        let mut linked = inside(&options.linked)?;

        let mut reports = inside(&options.reports)?.into_iter();
        let mut runner = Runner {
            command: with_root_placeholder(&options.command, &self.root),
            report: reports.next(),
            more_reports: reports.collect(),
            timeout_seconds: options.timeout_seconds,
        };
        let mut recognised = Vec::new();
        if options.again {
            let earlier = self.load_pin()?;
            if tests.is_empty() && !earlier.found_by_name {
                tests.clone_from(&earlier.first.tests);
            }
            linked.extend(earlier.linked);
            runner = earlier.runner;
        } else if runner.command.is_empty() {
            let (names, commands): (_, Vec<_>) =
                detect_runners(&self.root, &self.tree(&linked)?).into_iter().unzip();
            (recognised, runner.command) = (names, commands.into_iter().next().unwrap_or_default());
        }
        if runner.command.is_empty() {
            return refuse(
                "no sign of pytest, Jest, Vitest, Node's runner, cargo, Go or Maven was found here; \
                 give the test command after --, as in: turnproof gate pin -- npx tape test/*.js",
            );
        } else if options.runs == 0 || runner.timeout_seconds == 0 {
            return refuse("the number of runs and the time limit must be at least 1");
        } else if !names_a_report(&runner) {
            add_report_options(&mut runner);
        }
        let pin = Pin {
            version: VERSION,
            at: Timestamp::now(),
            runner,
            found_by_name: tests.is_empty(),
            linked,
            first: Layer { tests, ..Layer::default() },
            later: Vec::new(),
            runs: options.runs,
            naming: Naming::by_position(),
            copies_its_report: false,
            nothing_new_in: None,
        };
        Ok((pin, recognised))
    }

    /// Lists the repository's files, without the reports that earlier runs left there.
    pub(crate) fn current_tree(&self, pin: &Pin) -> Result<Tree> {
        let mut tree = self.tree(&pin.linked)?;
        for report in pin.runner.report.iter().chain(&pin.runner.more_reports) {
            tree.retain(|path, entry| !matches!(entry, Entry::File(source) if path == report || (path.starts_with(report) && is_report(source))));
        }
        Ok(tree)
    }

    /// Returns the files and folders that hold the tests now.
    pub(crate) fn test_paths(&self, pin: &Pin, tree: &Tree) -> Vec<PathBuf> {
        if pin.found_by_name {
            return discover_tests(tree);
        }
        let mut tests = pin.newest().tests.clone();
        let snapshots: Vec<_> =
            snapshots_of(&tests, tree).into_iter().filter(|path| !tests.contains(path)).collect();
        tests.extend(snapshots);
        tests
    }

    /// Runs a layer's tests once, on a copy that holds nothing of any earlier run.
    pub(crate) fn run_layer(
        &self,
        pin: &Pin,
        overlaid: &Overlaid,
        mirror: &Mirror,
    ) -> Result<TestRun> {
        mirror.update(&overlaid.tree, &overlaid.edited)?;
        self.run_without_sync(pin, &overlaid.tree, mirror)
    }

    pub(crate) fn run_without_sync(
        &self,
        pin: &Pin,
        tree: &Tree,
        mirror: &Mirror,
    ) -> Result<TestRun> {
        let test_run = match pin.runner.run(&self.root, &mirror.folder, !pin.naming.is_legacy()) {
            // The command printed a report when it was pinned, so the fault is not in how it was given.
            Err(Error::Input(why)) => Err(Error::Runner(why)),
            other => other,
        }?;
        match copied_report(&test_run, tree).filter(|_| !pin.copies_its_report) {
            Some(path) => Err(Error::Runner(format!(
                "the test command wrote no report of its own, only a copy of {}",
                path.display()
            ))),
            None => Ok(test_run),
        }
    }

    pub(crate) fn save_pin(&self, pin: &Pin) -> Result<()> {
        let json = serde_json::to_vec_pretty(pin)
            .map_err(|error| Error::Input(format!("the tests cannot be pinned: {error}")))?;
        write_file(&self.state_path(FILE), &json)
    }

    pub(crate) fn load_pin(&self) -> Result<Pin> {
        let damaged = |why: String| {
            Error::Input(format!(
                "{} cannot be read: {why}. Pin the tests again",
                self.state_path(FILE).display()
            ))
        };
        let pin: Pin = serde_json::from_str(&read_text(&self.state_path(FILE))?)
            .map_err(|error| damaged(error.to_string()))?;
        let reports = pin.runner.report.iter().chain(&pin.runner.more_reports);
        for path in pin.layers().flat_map(|layer| layer.files.keys()).chain(reports) {
            if self.relative_path(path)? != *path {
                return Err(damaged("a path leads elsewhere".into()));
            }
        }
        match pin.version {
            ..=VERSION => Ok(Pin { version: VERSION, ..pin }),
            _ => Err(damaged("a newer Turnproof wrote it".into())),
        }
    }
}

/// Returns the repository's file of which the run's report is only a copy, if there is one. Such an
/// old report says nothing of the current code.
fn copied_report<'a>(test_run: &TestRun, tree: &'a Tree) -> Option<&'a PathBuf> {
    let is_copied = |source: &PathBuf| {
        source.extension().is_some_and(|end| end == "xml")
            && is_report(source)
            && std::fs::read(source)
                .is_ok_and(|bytes| test_run.digests.contains(&Digest::of(bytes)))
    };
    tree.iter()
        .find(|(_, entry)| matches!(entry, Entry::File(source) if is_copied(source)))
        .map(|(path, _)| path)
}
