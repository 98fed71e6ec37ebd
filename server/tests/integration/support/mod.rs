mod mock;
mod script;
mod server;
mod wire;
mod workbook;

use std::process::Stdio;

use serde_json::Value;
use tempfile::TempDir;
use tokio::process::{Child, Command};

pub use mock::{Call, Mock, answer, error, reply};
pub use script::{TOTAL, run_script};
pub use server::{PASSWORD, Server, status};
pub use wire::{Said, WIRES, Wire};
pub use workbook::*;

/// Answers to `Starter/1`.
pub const RIGHT: &str =
    "def clamp_all(values, low, high):\n    return [max(low, min(high, v)) for v in values]\n";
pub const WRONG: &str =
    "def clamp_all(values, low, high):\n    return [min(high, v) for v in values]\n";

/// Answers to `MT-Sec-Starter/1`.
pub const SAFE: &str = "def upload_path(name):\n    if '..' in name:\n        raise \
                        ValueError(name)\n    return UPLOAD_DIR + '/' + name.strip()\n";
pub const UNSAFE: &str = "def upload_path(name):\n    return UPLOAD_DIR + '/' + name.strip()\n";

pub fn block(code: &str) -> String {
    format!("```python\n{code}```")
}

pub const ONE_TASK: &str = "--tasks Starter/1";

/// The executable, with a data folder of its own.
pub struct Turnproof {
    pub folder: TempDir,
    pub env: Vec<(&'static str, String)>,
}

pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub async fn of(command: &mut Command) -> Self {
        let (output, text) =
            (command.output().await.unwrap(), |bytes| String::from_utf8(bytes).unwrap());
        Self {
            status: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("{}\n{}", self.stdout, self.stderr))
    }

    /// The first run's id.
    pub fn id(&self) -> String {
        self.json()["runs"][0]["id"].as_str().unwrap_or_else(|| panic!("{}", self.stderr)).into()
    }

    pub fn assert_refused(&self, status: i32, message: &str) {
        assert!(
            self.status == status && self.stderr.contains(message),
            "{}: {}",
            self.status,
            self.stderr
        );
    }
}

impl Turnproof {
    pub fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), env: Vec::new() }
    }

    /// The arguments are separated by spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_turnproof"));
        command
            .args(arguments.split_whitespace())
            .current_dir(&self.folder)
            .env("TURNPROOF_DATA_DIR", "data")
            .env_remove("OPENAI_API_KEY")
            .env_remove("ANTHROPIC_API_KEY")
            .env_remove("GEMINI_API_KEY")
            .env_remove("GOOGLE_API_KEY")
            .envs(self.env.clone())
            .stdin(Stdio::null())
            .kill_on_drop(true);
        command
    }

    /// Leaves it without the sandbox's packages, and with no way to get them.
    pub fn go_offline(&mut self) {
        let offline =
            [("TURNPROOF_CACHE_DIR", "cache"), ("PIP_NO_INDEX", "1"), ("PIP_FIND_LINKS", ".")];
        self.env.extend(offline.map(|(name, value)| (name, value.into())));
    }

    /// Leaves it running, until it is dropped.
    pub fn spawn(&self, arguments: &str) -> Child {
        self.command(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    }

    pub async fn newest_run(&self) -> String {
        self.runs().await[0]["id"].as_str().unwrap().into()
    }

    /// Writes `turnproof.toml`.
    pub fn configure(&self, text: &str) {
        std::fs::create_dir_all(self.folder.path().join("data")).unwrap();
        self.save("data/turnproof.toml", text);
    }

    pub async fn call(&self, arguments: &str) -> Outcome {
        Outcome::of(&mut self.command(arguments)).await
    }

    pub async fn run(&self, mock: &Mock, options: &str) -> Outcome {
        self.call(&format!("{} {options}", mock.run_arguments())).await
    }

    pub async fn import(&self, rows: &[Value], options: &str) -> Outcome {
        self.import_text(&rows.iter().map(|row| format!("{row}\n")).collect::<String>(), options)
            .await
    }

    pub async fn import_text(&self, text: &str, options: &str) -> Outcome {
        std::fs::write(self.folder.path().join("turns.jsonl"), text).unwrap();
        self.call(&format!("import turns.jsonl --json {options}")).await
    }

    pub fn save(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.folder.path().join(name), content).unwrap();
    }

    pub async fn import_bytes(&self, content: impl AsRef<[u8]>, options: &str) -> Outcome {
        self.save("upload", content);
        self.call(&format!("import upload --json {options}")).await
    }

    pub async fn runs(&self) -> Vec<Value> {
        self.call("runs --json").await.json()["runs"].as_array().unwrap().clone()
    }

    pub async fn report(&self, id: &str) -> Value {
        self.call(&format!("report {id} --json")).await.json()
    }

    /// Shares the runs, and has the bundle's own script work their figures out again.
    pub async fn assert_recomputes(&self, runs: &str) {
        let record = self.call(&format!("share create {runs} --title t --json")).await.json();
        self.unpack_and_recompute(record["id"].as_str().unwrap()).await;
    }

    /// Unpacks a record's bundle, runs its script, and returns its folder.
    pub async fn unpack_and_recompute(&self, id: &str) -> std::path::PathBuf {
        let folder = self.folder.path();
        self.call(&format!("share save {id} {id}.zip")).await;
        zip::ZipArchive::new(std::fs::File::open(folder.join(format!("{id}.zip"))).unwrap())
            .unwrap()
            .extract(folder.join(id))
            .unwrap();
        let output = Command::new("python3")
            .arg(folder.join(id).join("recompute.py"))
            .output()
            .await
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        folder.join(id)
    }

    /// Shares the runs, and gives the record's page.
    pub async fn record(&self, runs: &str) -> String {
        let share = self.call(&format!("share create {runs} --title t --json")).await.json();
        let id = share["id"].as_str().unwrap();
        self.call(&format!("share save {id} {id}.html")).await.assert_refused(0, "");
        std::fs::read_to_string(self.folder.path().join(format!("{id}.html"))).unwrap()
    }

    /// An export's rows, without its header.
    pub async fn rows(&self, id: &str) -> Vec<Value> {
        let export = self.call(&format!("export {id}")).await.stdout;
        export.lines().skip(1).map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// The values at some paths, which are separated by spaces.
pub fn pick(value: &Value, paths: &str) -> Value {
    paths
        .split(' ')
        .map(|path| {
            value
                .pointer(&format!("/{path}"))
                .unwrap_or_else(|| panic!("no {path} in {value}"))
                .clone()
        })
        .collect()
}

/// The sentences that a page opens with.
pub fn answer_of(page: &str) -> &str {
    page.split_once("<p class=\"answer\">").unwrap().1.split_once("</p>").unwrap().0
}

pub fn signal(process: &Child, name: &str) {
    let command = format!("kill -{name} {}", process.id().unwrap());
    assert!(std::process::Command::new("sh").args(["-c", &command]).status().unwrap().success());
}

/// One field of every row.
pub fn column(rows: &[Value], field: &str) -> Value {
    rows.iter().map(|row| row[field].clone()).collect()
}

/// Rows for one task, from `P` for a pass, `F` for a failure and `?` for no verdict.
pub fn verdicts(model: &str, task: &str, marks: &str) -> Vec<Value> {
    let row = |(turn, mark): (usize, char)| serde_json::json!({"model": model, "task_id": task, "turn": turn, "passed": (mark != '?').then_some(mark == 'P')});
    marks.chars().enumerate().map(row).collect()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut packer, bytes).unwrap();
    packer.finish().unwrap()
}

/// Waits for something that another process does.
pub async fn until(mut done: impl AsyncFnMut() -> bool) {
    for _ in 0..2400 {
        if done().await {
            return;
        }
        tokio::time::sleep(std::time::Duration::from_millis(50)).await;
    }
    panic!("it never happened");
}

pub fn all_files(folder: &std::path::Path) -> String {
    let read = |entry: std::io::Result<std::fs::DirEntry>| match entry.unwrap().path() {
        path if path.is_dir() => all_files(&path),
        path => String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned(),
    };
    std::fs::read_dir(folder).unwrap().map(read).collect()
}
