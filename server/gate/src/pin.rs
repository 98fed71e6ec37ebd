//! Keeping a copy of the tests, and their baseline.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use turnproof_domain::Digest;
use walkdir::WalkDir;

use crate::discovery::{like_tests, usual_tests};
use crate::junit::Status;
use crate::runner::{JUNIT, ROOT, Runner};
use crate::tree::{Entry, Tree, is_cache, is_hidden};
use crate::{Error, Repository, Result, at, read_text, write_file};

pub const FILE: &str = "pin.json";
/// Its files are named by digest, so that no runner collects them and no search finds them.
const COPIES: &str = "tests";
const VERSION: u32 = 1;

pub struct PinOptions {
    /// Found by their names if there are none.
    pub tests: Vec<PathBuf>,
    pub linked: Vec<PathBuf>,
    pub command: Vec<String>,
    pub report: Option<PathBuf>,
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
    /// As they were given. Nothing else within them takes part in a check.
    pub tests: Vec<PathBuf>,
    pub found_by_name: bool,
    pub linked: Vec<PathBuf>,
    pub files: BTreeMap<PathBuf, PinnedFile>,
    /// The files that looked like tests at the time. Any new one is left out of a check.
    pub like_tests: BTreeSet<PathBuf>,
    pub baseline: BTreeMap<String, Status>,
    /// See [`crate::junit::Report`].
    pub unnamed_failures: u32,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct PinnedFile {
    pub digest: Digest,
    pub mode: u32,
}

#[derive(Debug, Serialize)]
pub struct Pinned {
    pub tests: Vec<PathBuf>,
    pub files: usize,
    pub passing: usize,
    pub failing: Vec<String>,
    pub skipped: Vec<String>,
    pub flaky: Vec<String>,
    /// For one run of the tests, at its fastest.
    pub seconds: f64,
}

impl PinnedFile {
    fn name(&self) -> String {
        format!("{COPIES}/{}-{:o}", self.digest.0, self.mode)
    }
}

impl Repository {
    /// An earlier pin stands until this one is whole.
    pub fn pin(&self, options: PinOptions) -> Result<Pinned> {
        let mirror = self.mirror()?;
        let mut pin = self.draft(&options)?;
        let mut tree = self.tree(&pin.linked)?;
        if pin.found_by_name {
            pin.tests = usual_tests(&tree);
        }
        pin.like_tests = like_tests(&tree).into_iter().collect();
        let contents = self.read_tests(&mut pin)?;
        write_file(&self.state(".gitignore"), b"*\n")?;
        for (file, content) in pin.files.values().zip(contents.values()) {
            let path = self.state(&file.name());
            write_file(&path, content)?;
            fs::set_permissions(&path, fs::Permissions::from_mode(file.mode)).map_err(at(&path))?;
        }
        self.overlay(&pin, &mut tree)?;

        let (mut runs, mut seconds) = (Vec::new(), f64::MAX);
        for _ in 0..options.runs {
            mirror.update(&tree)?;
            let started = Instant::now();
            let report = pin.runner.run(&self.root, &mirror.folder)?;
            pin.unnamed_failures = pin.unnamed_failures.max(report.unnamed_failures);
            runs.push(report.cases);
            seconds = seconds.min(started.elapsed().as_secs_f64());
        }
        for (name, case) in runs.iter().flatten() {
            let is_steady = runs
                .iter()
                .all(|run| run.get(name).is_some_and(|other| other.status == case.status));
            pin.baseline.insert(name.clone(), if is_steady { case.status } else { Status::Flaky });
        }
        let named = |wanted| -> Vec<String> {
            pin.baseline
                .iter()
                .filter(|(_, status)| **status == wanted)
                .map(|(name, _)| name.clone())
                .collect()
        };
        let passing = named(Status::Passed).len();
        if passing == 0 {
            let example = runs
                .iter()
                .flatten()
                .next()
                .map(|(name, case)| format!(" ({name}: {})", case.message))
                .unwrap_or_default();
            return Err(Error::Runner(format!(
                "no test passes every time{example}, so a gate would guard nothing"
            )));
        }
        let json = serde_json::to_vec_pretty(&pin)
            .map_err(|error| Error::Input(format!("the tests cannot be pinned: {error}")))?;
        write_file(&self.state(FILE), &json)?;
        self.record_pin(&pin, mirror.update(&tree)?.source)?;
        self.remove_unused_copies(&pin);
        self.remove_old_mirrors();
        let [failing, skipped, flaky] = [Status::Failed, Status::Skipped, Status::Flaky].map(named);
        Ok(Pinned {
            files: pin.files.len(),
            passing,
            failing,
            skipped,
            flaky,
            seconds,
            tests: pin.tests,
        })
    }

    /// With no files and no baseline yet.
    fn draft(&self, options: &PinOptions) -> Result<Pin> {
        let refuse = |why: &str| Err(Error::Input(why.into()));
        let inside = |paths: &[PathBuf]| {
            paths.iter().map(|path| self.inside(path)).collect::<Result<Vec<_>>>()
        };
        let (mut tests, mut linked) = (inside(&options.tests)?, inside(&options.linked)?);
        let root = self.root.to_string_lossy();
        let command = options.command.iter().map(|word| {
            if *word == root {
                ROOT.into()
            } else {
                word.replace(&format!("{root}/"), &format!("{ROOT}/"))
            }
        });
        let mut runner = Runner {
            command: command.collect(),
            report: options.report.as_deref().map(|path| self.inside(path)).transpose()?,
            timeout_seconds: options.timeout_seconds,
        };
        if runner.command.is_empty() {
            if !(options.again && self.state(FILE).exists()) {
                return refuse(
                    "give the test command after --, as in: turnproof gate pin -- python -m \
                     pytest --junitxml={junit}. To pin an earlier command again, use --again",
                );
            }
            let earlier = self.load_pin()?;
            runner = earlier.runner;
            linked.extend(earlier.linked);
            if tests.is_empty() && !earlier.found_by_name {
                tests = earlier.tests;
            }
        }
        if runner.report.is_none() && runner.command.iter().all(|word| !word.contains(JUNIT)) {
            return refuse(
                "the command must write JUnit XML: put {junit} where it takes the file's path, or \
                 name the file with --report",
            );
        }
        if options.runs == 0 || runner.timeout_seconds == 0 {
            return refuse("the number of runs and the time limit must be at least 1");
        }
        Ok(Pin {
            version: VERSION,
            at: Timestamp::now(),
            runner,
            found_by_name: tests.is_empty(),
            tests,
            linked,
            files: BTreeMap::new(),
            like_tests: BTreeSet::new(),
            baseline: BTreeMap::new(),
            unnamed_failures: 0,
        })
    }

    fn read_tests(&self, pin: &mut Pin) -> Result<BTreeMap<PathBuf, Vec<u8>>> {
        let mut contents = BTreeMap::new();
        for given in &pin.tests {
            if !self.root.join(given).exists() {
                return Err(Error::Input(format!("there is no {} to pin", given.display())));
            }
            let walk = WalkDir::new(self.root.join(given)).into_iter();
            for file in walk
                .filter_entry(|entry| {
                    !is_hidden(entry.path())
                        && !is_cache(entry.path())
                        && !entry.path().ends_with("node_modules")
                })
                .flatten()
                .filter(|entry| {
                    entry.file_type().is_file() || (entry.depth() == 0 && entry.path().is_file())
                })
            {
                let (content, about) = (
                    fs::read(file.path()).map_err(at(file.path()))?,
                    fs::metadata(file.path()).map_err(at(file.path()))?,
                );
                let relative =
                    file.path().strip_prefix(&self.root).unwrap_or(file.path()).to_owned();
                pin.files.insert(
                    relative.clone(),
                    PinnedFile {
                        digest: Digest::of(&content),
                        mode: about.permissions().mode() & 0o777,
                    },
                );
                contents.insert(relative, content);
            }
        }
        Ok(contents)
    }

    pub(crate) fn load_pin(&self) -> Result<Pin> {
        let damaged = |why: String| {
            Error::Input(format!(
                "{} cannot be read: {why}. Pin the tests again",
                self.state(FILE).display()
            ))
        };
        let pin: Pin = serde_json::from_str(&read_text(&self.state(FILE))?)
            .map_err(|error| damaged(error.to_string()))?;
        pin.files.keys().try_for_each(|path| {
            if self.inside(path)? == *path {
                Ok(())
            } else {
                Err(damaged("a path leads elsewhere".into()))
            }
        })?;
        if pin.version > VERSION {
            Err(damaged("a newer Turnproof wrote it".into()))
        } else {
            Ok(pin)
        }
    }

    /// Puts the pinned tests in place of the current ones, and gives those that have been changed or removed.
    pub(crate) fn overlay(&self, pin: &Pin, tree: &mut Tree) -> Result<Vec<PathBuf>> {
        let is_pinned = |path: &Path| pin.tests.iter().any(|given| path.starts_with(given));
        let added: BTreeSet<_> =
            like_tests(tree).into_iter().filter(|path| !pin.like_tests.contains(path)).collect();
        tree.retain(|path, entry| {
            let is_file = matches!(entry, Entry::File(_));
            // A link among the tests may lead to the product, which must be the current one.
            !(is_file && (is_pinned(path) || added.contains(path)))
        });
        let mut edited = Vec::new();
        for (path, file) in &pin.files {
            let is_intact = |path: &Path| {
                fs::read(path).is_ok_and(|content| Digest::of(content) == file.digest)
            };
            let copy = self.state(&file.name());
            if !is_intact(&copy) {
                return Err(Error::Runner(format!(
                    "the pinned copy of {} has been changed or removed; pin the tests again",
                    path.display()
                )));
            }
            edited.extend((!is_intact(&self.root.join(path))).then(|| path.clone()));
            // Whatever stands there now, so that nothing is written through a link.
            tree.extend(
                path.ancestors()
                    .skip(1)
                    .filter(|folder| *folder != Path::new(""))
                    .map(|folder| (folder.into(), Entry::Folder)),
            );
            let within: Vec<_> = tree
                .range(path.clone()..)
                .map(|(other, _)| other.clone())
                .take_while(|other| other.starts_with(path))
                .collect();
            within.iter().for_each(|other| drop(tree.remove(other)));
            tree.insert(path.clone(), Entry::File(copy));
        }
        Ok(edited)
    }

    fn remove_unused_copies(&self, pin: &Pin) {
        let used: BTreeSet<_> = pin.files.values().map(|file| self.state(&file.name())).collect();
        let copies = fs::read_dir(self.state(COPIES))
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        copies.filter(|path| !used.contains(path)).for_each(|path| drop(fs::remove_file(path)));
    }
}
