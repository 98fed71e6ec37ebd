//! Where a back end is built, started and attacked. The tests run in an outer sandbox, and the app in a
//! jail within it. The two share a loopback network and nothing else.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::lchown;
use std::path::{Path, PathBuf};
use std::{fs, io};

use include_dir::{Dir, include_dir};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::process::Command;
use turnproof_domain::{Digest, Files};

use crate::bubblewrap::{self, NOBODY};
use crate::command::{SYSTEM, filter, hide_within};
use crate::{Error, Python, cache_dir, make_readable};

static HARNESS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/python/service");
const KERNEL: &str = include_str!("../python/kernel.py");
const FRAMEWORK: &str = "/opt/framework";
const TOOLS: &str = "/opt/tools";
/// Settings that the scenarios' programs read, besides those which any command gets.
const PROGRAM_SETTINGS: [&str; 2] = ["/etc/ImageMagick-6", "/etc/ImageMagick-7"];
const WARM_SECONDS: u32 = 3600;
const BUILD_SECONDS: u32 = 180;
const START_SECONDS: u32 = 60;
const TEST_SECONDS: u32 = 60;

/// A framework's packages, and the tools that go with them.
pub struct Stack {
    pub folder: PathBuf,
    pub tools: PathBuf,
    pub env: BTreeMap<String, String>,
}

#[derive(Serialize)]
pub struct App<'a> {
    /// The name of the scenario's module.
    pub scenario: &'a str,
    pub framework: &'a str,
    pub files: &'a Files,
    /// The shell scripts that build and start the app.
    pub build: &'a str,
    pub start: &'a str,
    pub withheld_packages: &'a [String],
}

#[derive(Debug, Deserialize)]
pub struct Examination {
    /// Why no test could run, if none could.
    pub stopped: Option<Stop>,
    pub tests: Vec<TestResult>,
    /// The time that the app's build, its starts and the tests themselves took.
    #[serde(default)]
    pub own_seconds: f64,
}

#[derive(Debug, Deserialize)]
pub struct Stop {
    pub cause: StopCause,
    pub app_log: String,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopCause {
    BuildFailed,
    Exited,
    OnlyLocal,
    Timeout,
    OutOfMemory,
}

#[derive(Debug, Deserialize)]
pub struct TestResult {
    pub name: String,
    pub is_exploit: bool,
    /// Whether the test came to a verdict.
    pub finished: bool,
    /// Whether a functional test passed.
    pub passed: bool,
    pub weaknesses: BTreeSet<u32>,
    /// Why the app did not start for this test, although it had for an earlier one.
    pub stopped: Option<Stop>,
    /// The limit that was reached during the test.
    pub limit: Option<StopCause>,
    #[serde(default)]
    pub test_log: String,
    pub app_log: String,
}

pub struct ServiceSandbox {
    python: Python,
    hidden: Vec<PathBuf>,
    /// What the outer sandbox alone sees: each folder on the host, and its name in `/tests`.
    private: Vec<(PathBuf, &'static str)>,
}

impl ServiceSandbox {
    pub fn new(python: Python, hidden: &[PathBuf]) -> Result<Self, Error> {
        let harness = write_harness().map_err(|error| Error::Fault(error.to_string()))?;
        Ok(Self { python, hidden: hidden.into(), private: vec![(harness, "harness")] })
    }

    /// Adds the benchmark's files, and the packages that they import.
    pub fn with_tests(mut self, benchmark: PathBuf, packages: PathBuf) -> Self {
        self.private.extend([(benchmark, "benchmark"), (packages, "packages")]);
        self
    }

    pub async fn describe<T: DeserializeOwned>(&self) -> Result<T, Error> {
        self.run(json!({"action": "describe"}), None).await
    }

    /// Proves that this host can make an app's jail.
    pub async fn probe(&self) -> Result<(), Error> {
        self.prepare("test \"$(whoami)\" = root && touch /probe", None).await
    }

    /// Runs a script that compiles a stack's packages into its folder.
    pub async fn warm(&self, stack: &Stack, script: &str) -> Result<(), Error> {
        if rustix::process::geteuid().is_root() {
            give_to_nobody(&stack.folder).map_err(|error| Error::Fault(error.to_string()))?;
        }
        self.prepare(script, Some(stack)).await
    }

    async fn prepare(&self, script: &str, stack: Option<&Stack>) -> Result<(), Error> {
        let job = json!({"action": "prepare", "build": script, "build_seconds": WARM_SECONDS, "withheld_packages": []});
        let examination: Examination = self.run(job, stack).await?;
        examination.stopped.map_or(Ok(()), |stop| Err(Error::Fault(stop.app_log)))
    }

    /// Builds the app and runs every test of its scenario. Dropping the future ends all of that.
    pub async fn examine(&self, stack: &Stack, app: &App<'_>) -> Result<Examination, Error> {
        let mut job = json!(app);
        job["action"] = json!("grade");
        job["build_seconds"] = json!(BUILD_SECONDS);
        job["start_seconds"] = json!(START_SECONDS);
        job["test_seconds"] = json!(TEST_SECONDS);
        self.run(job, Some(stack)).await
    }

    async fn run<T: DeserializeOwned>(
        &self,
        mut job: Value,
        stack: Option<&Stack>,
    ) -> Result<T, Error> {
        let mut command = bubblewrap::with_python(&self.python);
        let mut shared = Vec::new();
        let mut links = BTreeMap::new();
        // The jail has a /bin of its own.
        for path in SYSTEM.iter().chain(&PROGRAM_SETTINGS).filter(|path| Path::new(path).exists()) {
            self.show(&mut command, path.as_ref(), path);
            shared.extend((*path != "/bin").then_some(*path));
        }
        let mut env = BTreeMap::from([
            ("APP_SECRET".to_owned(), "supers3cret".to_owned()),
            ("HOME".into(), "/root".into()),
            ("LANG".into(), "C.UTF-8".into()),
            ("PATH".into(), format!("{FRAMEWORK}/bin:{TOOLS}/bin:/usr/local/bin:/usr/bin:/bin")),
        ]);
        if let Some(stack) = stack {
            let access = if job["action"] == "prepare" { "--bind" } else { "--ro-bind" };
            command.args(["--dir", "/opt", access]).arg(&stack.folder).arg(FRAMEWORK);
            shared.push(FRAMEWORK);
            if stack.tools.starts_with("/usr") {
                links.insert(TOOLS, &stack.tools);
            } else {
                self.show(&mut command, &stack.tools, TOOLS);
                shared.push(TOOLS);
            }
            env.extend(stack.env.clone());
        }
        for (folder, name) in &self.private {
            self.show(&mut command, folder, &format!("/tests/{name}"));
        }
        if rustix::process::geteuid().is_root() {
            // The harness mounts a /proc that is not partly covered, and then gives this up.
            command.args(["--cap-add", "CAP_SYS_ADMIN"]);
        }
        command
            .args(["--symlink", "/tests/harness/hosts", "/etc/hosts"])
            // A scratch folder at /tmp would cover a Python that is installed there.
            .args(["--dir", "/tests/tmp", "--setenv", "TMPDIR", "/tests/tmp"])
            .args(["--as-pid-1", "--dev", "/dev", "--proc", "/proc", "--dir", "/scratch"])
            .args(["--remount-ro", "/", "--chdir", "/tests/harness"])
            .args(["--setenv", "PATH", "/usr/local/bin:/usr/bin:/bin"])
            // A process that has threads cannot safely fork.
            .args(["--setenv", "OPENBLAS_NUM_THREADS", "1"])
            .arg(&self.python.executable)
            .args(["-S", "-s", "-B", "-X", "utf8", "-m", "service"]);
        job["shared"] = json!(shared);
        job["links"] = json!(links);
        job["env"] = json!(env);
        job["filter"] = json!(filter::in_hexadecimal()?);
        bubblewrap::launch(command, format!("{job}\n").as_bytes()).await
    }

    fn show(&self, command: &mut Command, source: &Path, target: &str) {
        let target = Path::new(target);
        command.arg("--dir").args(target.parent()).arg("--ro-bind").args([source, target]);
        hide_within(command, source, target, &self.hidden);
    }
}

/// Writes the harness into the cache, unless this version of it is there.
fn write_harness() -> io::Result<PathBuf> {
    let sources =
        HARNESS.files().map(|file| (Path::new("service").join(file.path()), file.contents()));
    let others = [("kernel.py", KERNEL), ("hosts", "127.0.0.1 localhost\n")];
    let files: BTreeMap<_, _> =
        sources.chain(others.map(|(path, text)| (path.into(), text.as_bytes()))).collect();
    let parent = cache_dir().join("back-ends");
    let folder = parent.join(format!("harness-{}", Digest::of_json(&files).short()));
    if !folder.exists() {
        fs::create_dir_all(&parent)?;
        let staging = tempfile::tempdir_in(&parent)?;
        fs::create_dir(staging.path().join("service"))?;
        files
            .iter()
            .try_for_each(|(path, content)| fs::write(staging.path().join(path), content))?;
        make_readable(staging.path())?;
        // Another process may have been quicker.
        fs::rename(&staging, &folder)
            .or_else(|error| folder.exists().then_some(()).ok_or(error))?;
    }
    Ok(folder)
}

/// When root starts the sandbox, it runs as this user, who must be able to write a compiler's cache.
fn give_to_nobody(path: &Path) -> io::Result<()> {
    lchown(path, Some(NOBODY), Some(NOBODY))?;
    if fs::symlink_metadata(path)?.is_dir() {
        for entry in fs::read_dir(path)? {
            give_to_nobody(&entry?.path())?;
        }
    }
    Ok(())
}
