//! Running the user's test command once. Anything but a whole report is an error.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::junit::{self, Report, Status};
use turnproof_domain::text::clipped;

use crate::{Error, Result, at};

pub const JUNIT: &str = "{junit}";
/// Stands for the repository in a command, which then means the copy.
pub const ROOT: &str = "{root}";
const MOST_REPORT_BYTES: u64 = 256 << 20;
const LINES_SHOWN: usize = 20;
/// Ends a process group when its input closes, which happens however this process ends.
const WATCHDOG: &str = "read -r line; kill -s KILL 0";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Runner {
    pub command: Vec<String>,
    /// A file or a folder of them, for a command that cannot be told where to write.
    pub report: Option<PathBuf>,
    pub timeout_seconds: u32,
}

impl Runner {
    pub fn run(&self, root: &Path, copy: &Path) -> Result<Report> {
        let scratch = tempfile::tempdir().map_err(at(&std::env::temp_dir()))?;
        let (junit, log) = (scratch.path().join("junit.xml"), scratch.path().join("output"));
        let in_copy = |text: &str| text.replace(&format!("{}/", copy.display()), "");
        let failed =
            |why: &str| Error::Runner(in_copy(&format!("the test command {why}{}", tail(&log))));
        let status = self
            .wait_for(self.command(root, copy, &junit), &log)
            .map_err(|error| failed(&format!("could not be started: {error}")))?;
        let status = status.ok_or_else(|| {
            failed(&format!("ran past its limit of {} s, and was stopped", self.timeout_seconds))
        })?;
        if status.code().is_none() {
            return Err(failed(&format!("was ended by a {status}")));
        }
        let (place, mut all) =
            (self.report.as_ref().map_or(junit, |report| copy.join(report)), Report::default());
        let files = walkdir::WalkDir::new(&place).sort_by_file_name().into_iter().flatten();
        let reports: Vec<_> = files
            .filter(|file| {
                file.file_type().is_file()
                    && (file.depth() == 0 || crate::tree::is_report(file.path()))
            })
            .collect();
        if reports.is_empty() {
            return Err(failed(&format!("ended with {status} and wrote no report")));
        }
        for report in reports {
            let mut xml = Vec::new();
            File::open(report.path())
                .and_then(|file| file.take(MOST_REPORT_BYTES).read_to_end(&mut xml))
                .map_err(at(report.path()))?;
            all.read(&in_copy(&String::from_utf8_lossy(&xml)))
                .map_err(|why| failed(&format!("wrote a report that is not JUnit XML: {why}")))?;
        }
        if all.cases.is_empty() {
            return Err(failed("found no tests"));
        }
        if !status.success() && all.cases.values().all(|case| case.status != Status::Failed) {
            return Err(failed(&format!("ended with {status}, though its report has no failure")));
        }
        Ok(all)
    }

    fn command(&self, root: &Path, copy: &Path, junit: &Path) -> Command {
        let mut words = self.command.iter().map(|word| {
            word.replace(JUNIT, &junit.to_string_lossy()).replace(ROOT, &copy.to_string_lossy())
        });
        let program = words.next().unwrap_or_default();
        let mut command =
            Command::new(if program.contains('/') { copy.join(program) } else { program.into() });
        command.args(words).current_dir(copy).env("PWD", copy);
        // An editable install imports from the repository itself, which must get no new files.
        command.env("PYTHONDONTWRITEBYTECODE", "1");
        // In a shared folder, cargo would take the build of the edited tests for that of the pinned ones.
        command.env("CARGO_TARGET_DIR", copy.join("target"));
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

    /// Absent if it ran out of time. Nothing that it started is left running.
    fn wait_for(&self, mut command: Command, log: &Path) -> io::Result<Option<ExitStatus>> {
        let mut watchdog = Command::new("/bin/sh")
            .args(["-c", WATCHDOG])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let (output, deadline) =
            (File::create(log)?, Instant::now() + Duration::from_secs(self.timeout_seconds.into()));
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

/// The end of the output, to follow a message.
fn tail(log: &Path) -> String {
    let mut bytes = Vec::new();
    let start = fs::metadata(log).map_or(0, |about| about.len().saturating_sub(16 << 10));
    drop(File::open(log).and_then(|mut file| {
        file.seek(SeekFrom::Start(start)).and_then(|_| file.read_to_end(&mut bytes))
    }));
    let text = junit::without_colours(&String::from_utf8_lossy(&bytes));
    let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    let shown: String = lines[lines.len().saturating_sub(LINES_SHOWN)..]
        .iter()
        .map(|line| format!("\n  {}", clipped(line, 200)))
        .collect();
    if shown.is_empty() { shown } else { format!(". Its output ends:{shown}") }
}
