//! Runs the user's test command once. Anything but a complete report is an error.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use turnproof_domain::Digest;
use walkdir::WalkDir;

use turnproof_domain::text::clipped;

use turnproof_formats::test_reports::{Report, without_colours};

use crate::command::{names_a_report, with_second_reporter};
use crate::mirror::bytecode_folder;
use crate::tree::is_report;
use crate::{Error, Result, io_error};

/// The placeholder for the report's path in a command, whatever the report's format.
pub const REPORT_PLACEHOLDER: &str = "{junit}";
/// The placeholder for the repository's path in a command. It expands to the mirror's path.
pub const ROOT_PLACEHOLDER: &str = "{root}";
const MAX_REPORT_BYTES: u64 = 256 << 20;
const LINES_SHOWN: usize = 20;
/// A shell script that kills its process group when its input closes, which happens however this
/// process ends.
const WATCHDOG: &str = "read -r line; kill -s KILL 0";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Runner {
    pub command: Vec<String>,
    /// The report's file, folder or glob pattern, for a command that cannot be told where to write.
    pub report: Option<PathBuf>,
    #[serde(default)]
    pub more_reports: Vec<PathBuf>,
    pub timeout_seconds: u32,
}

/// The result of one run of the tests.
pub struct TestRun {
    pub report: Report,
    pub exit_code: i32,
    /// The digest of each file that was read as a report.
    pub digests: Vec<Digest>,
}

impl Runner {
    /// Runs the tests in `copy`. `finds_all_errors` also looks beyond the report for errors outside
    /// any test. It is off for legacy pins, whose baselines lack those errors.
    pub fn run(&self, root: &Path, copy: &Path, finds_all_errors: bool) -> Result<TestRun> {
        let scratch = tempfile::tempdir().map_err(io_error(&std::env::temp_dir()))?;
        let [junit, second, log] =
            ["junit.xml", "second.tap", "output"].map(|name| scratch.path().join(name));
        let in_copy = |text: &str| text.replace(&format!("{}/", copy.display()), "");
        let error_message = |why: &str| in_copy(&format!("the test command {why}{}", tail(&log)));
        let failed = |why: &str| Error::Runner(error_message(why));
        for stale in self.reports(copy) {
            fs::remove_file(&stale).map_err(io_error(&stale))?;
        }
        let words = if finds_all_errors {
            with_second_reporter(&self.command, &second)
        } else {
            self.command.clone()
        };
        let status = self
            .run_with_timeout(self.command(&words, root, copy, &junit), &log)
            .map_err(|error| failed(&format!("could not be started: {error}")))?;
        let status = status.ok_or_else(|| {
            failed(&format!("ran past its limit of {} s, and was stopped", self.timeout_seconds))
        })?;
        let exit_code = status.code().ok_or_else(|| failed(&format!("was ended by a {status}")))?;

        let text_of = |path: &Path| {
            read_report(path)
                .map(|bytes| (Digest::of(&bytes), in_copy(&String::from_utf8_lossy(&bytes))))
        };
        let files = if self.report.is_some() { self.reports(copy) } else { reports_at(&junit) };
        let mut test_run = TestRun { report: Report::default(), exit_code, digests: Vec::new() };
        if !names_a_report(self) {
            test_run.report.read(&text_of(&log)?.1).map_err(|why| {
                Error::Input(error_message(&format!(
                    "printed output that is {why}. It must write JUnit XML or another of these: \
                     put {REPORT_PLACEHOLDER} where it takes the file's path, or name the file with --report"
                )))
            })?;
        } else if files.is_empty() {
            return Err(failed(&format!("ended with {status} and wrote no report")));
        }
        for file in files {
            let (digest, text) = text_of(&file)?;
            test_run
                .report
                .read(&text)
                .map_err(|why| failed(&format!("wrote a report that is {why}")))?;
            test_run.digests.push(digest);
        }
        if finds_all_errors {
            test_run.report.read_summary(&text_of(&log)?.1);
            if let Ok((_, tap)) = text_of(&second) {
                test_run.report.read_errors(&tap);
            }
        }
        if test_run.report.has_no_tests() {
            let why = "found no tests, or could not build them";
            return Err(
                match test_run.report.first_failure().filter(|message| !message.is_empty()) {
                    Some(message) => Error::Runner(format!("the test command {why}: {message}")),
                    None => failed(why),
                },
            );
        } else if !status.success() && test_run.report.first_failure().is_none() {
            return Err(failed(&format!("ended with {status}, though its report has no failure")));
        }
        Ok(test_run)
    }

    /// Returns the report files in the places that the command is configured to write to.
    pub fn reports(&self, folder: &Path) -> Vec<PathBuf> {
        let places = self
            .report
            .iter()
            .chain(&self.more_reports)
            .flat_map(|place| expand_glob(folder, place));
        let files: BTreeSet<_> = places.flat_map(|place| reports_at(&place)).collect();
        files.into_iter().collect()
    }

    fn command(&self, words: &[String], root: &Path, copy: &Path, junit: &Path) -> Command {
        let mut words = words.iter().flat_map(|word| {
            let word = word
                .replace(REPORT_PLACEHOLDER, &junit.to_string_lossy())
                .replace(ROOT_PLACEHOLDER, &copy.to_string_lossy());
            // Node 20 leaves the patterns of a test script to the shell.
            let is_pattern = self.command.iter().any(|word| word == "--test")
                && word.contains('*')
                && !word.starts_with('-');
            let found: Vec<_> = is_pattern
                .then(|| expand_glob(copy, Path::new(&word)))
                .into_iter()
                .flatten()
                .map(|path| path.display().to_string())
                .collect();
            if found.is_empty() { vec![word] } else { found }
        });
        let program = words.next().unwrap_or_default();
        let mut command =
            Command::new(if program.contains('/') { copy.join(program) } else { program.into() });
        command.args(words).current_dir(copy).env("PWD", copy);
        // An editable install imports from the repository itself, which must get no new files.
        command
            .env("PYTHONPYCACHEPREFIX", bytecode_folder(copy))
            .env_remove("PYTHONDONTWRITEBYTECODE");
        // In a shared folder, cargo would take the build of the edited tests for that of the pinned ones.
        command.env("CARGO_TARGET_DIR", copy.join("target"));
        // Cargo's quiet output names no test.
        command.env("CARGO_TERM_QUIET", "false");
        // git sets these for its hooks, and they would lead a test's own git to the repository.
        for name in ["GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"] {
            command.env_remove(name);
        }
        for name in ["PYTHONPATH", "NODE_PATH"] {
            // Tests that are found by import would otherwise come from an editable install, edits and all.
            let by_import =
                name == "PYTHONPATH" && self.command.iter().any(|word| word.contains("--pyargs"));
            let own = [copy.join("src"), copy.into()].into_iter().filter(|_| by_import);
            let given: Vec<_> =
                std::env::var_os(name).iter().flat_map(std::env::split_paths).collect();
            let moved = given.iter().map(|path| {
                path.strip_prefix(root).map_or_else(|_| path.clone(), |inside| copy.join(inside))
            });
            command.envs(
                std::env::join_paths(own.chain(moved))
                    .ok()
                    .filter(|paths| !paths.is_empty())
                    .map(|paths| (name, paths)),
            );
        }
        command
    }

    /// Runs the command and returns its exit status, or nothing if it timed out. Nothing that it
    /// started is left running.
    fn run_with_timeout(&self, mut command: Command, log: &Path) -> io::Result<Option<ExitStatus>> {
        let mut watchdog = Command::new("/bin/sh")
            .args(["-c", WATCHDOG])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let output = File::create(log)?;
        let deadline = Instant::now() + Duration::from_secs(self.timeout_seconds.into());
        let mut child = command
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(output)
            .process_group(watchdog.id() as i32)
            .spawn()?;
        while child.try_wait()?.is_none() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(5));
        }
        let status = child.try_wait()?;
        watchdog.wait()?;
        child.kill().and_then(|()| child.wait())?;
        Ok(status)
    }
}

/// Puts the placeholder where a command names the repository's own folder.
pub fn with_root_placeholder(command: &[String], root: &Path) -> Vec<String> {
    let root = root.to_string_lossy();
    let replaced = |word: &String| {
        if *word == root {
            ROOT_PLACEHOLDER.into()
        } else {
            word.replace(&format!("{root}/"), &format!("{ROOT_PLACEHOLDER}/"))
        }
    };
    command.iter().map(replaced).collect()
}

/// Returns the path itself if it exists or has no wildcard, and otherwise what it matches as a
/// glob. No link is followed.
fn expand_glob(folder: &Path, path: &Path) -> Vec<PathBuf> {
    let pattern = glob::Pattern::new(&path.to_string_lossy()).ok();
    let Some(pattern) = pattern
        .filter(|pattern| pattern.as_str().contains(['*', '?']) && !folder.join(path).exists())
    else {
        return vec![folder.join(path)];
    };
    let options = glob::MatchOptions { require_literal_separator: true, ..Default::default() };
    let all = WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .flatten()
        .map(walkdir::DirEntry::into_path);
    all.filter(|found| {
        found.strip_prefix(folder).is_ok_and(|inside| pattern.matches_path_with(inside, options))
    })
    .collect()
}

/// Returns `place` if it is a file, and otherwise the files in it that look like reports.
fn reports_at(place: &Path) -> Vec<PathBuf> {
    let files = WalkDir::new(place).sort_by_file_name().into_iter().flatten();
    let reports = files
        .filter(|file| file.file_type().is_file() && (file.depth() == 0 || is_report(file.path())));
    reports.map(walkdir::DirEntry::into_path).collect()
}

fn read_report(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_REPORT_BYTES + 1).read_to_end(&mut bytes))
        .map_err(io_error(path))?;
    if bytes.len() as u64 > MAX_REPORT_BYTES {
        return Err(Error::Runner(format!(
            "the test command wrote over {} MiB",
            MAX_REPORT_BYTES >> 20
        )));
    }
    Ok(bytes)
}

/// Returns the last lines of the output, worded to follow an error message.
fn tail(log: &Path) -> String {
    let mut bytes = Vec::new();
    let start = fs::metadata(log).map_or(0, |metadata| metadata.len().saturating_sub(16 << 10));
    drop(File::open(log).and_then(|mut file| {
        file.seek(SeekFrom::Start(start)).and_then(|_| file.read_to_end(&mut bytes))
    }));
    let text = without_colours(&String::from_utf8_lossy(&bytes));
    let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    let shown: String = lines[lines.len().saturating_sub(LINES_SHOWN)..]
        .iter()
        .map(|line| format!("\n  {}", clipped(line, 200)))
        .collect();
    if shown.is_empty() { shown } else { format!(". Its output ends:{shown}") }
}
