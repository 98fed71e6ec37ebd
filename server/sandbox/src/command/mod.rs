//! Where a project's own test command runs. It may start programs, as a compiler must. It has no
//! network, a private copy of the project, a read-only toolchain, and limits on what it can use.

pub(crate) mod filter;
mod view;

use crate::bubblewrap::{self, NOBODY};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tokio::process::Command;
use turnproof_domain::{FileKind, Toolchain};

use crate::{Error, Python};
pub use view::{BUILD_CACHE, HOME, View};
pub(crate) use view::{SYSTEM, hide_within};

const LAUNCHER: &str = concat!(
    include_str!("../../python/kernel.py"),
    include_str!("../../python/resource_use.py"),
    include_str!("../../python/command_launcher.py")
);
/// The launcher's own name for the project's folder, which the command sees at the toolchain's root.
pub const PROJECT: &str = "/project";
/// The folder whose files all come back as reports.
pub const REPORTS: &str = "/run/reports";

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Limits {
    pub seconds: f64,
    /// The memory that all its processes have in use together.
    pub memory_bytes: u64,
    /// How many processes and threads it can have at once.
    pub tasks: u32,
    /// What it can write, and to how many files.
    pub disk_bytes: u64,
    pub files: u32,
    /// The size of its output, and that of its reports.
    pub output_bytes: u64,
}

impl Limits {
    pub const fn lasting(seconds: f64) -> Self {
        Self {
            seconds,
            memory_bytes: 4 << 30,
            tasks: 1024,
            disk_bytes: 4 << 30,
            files: 500_000,
            output_bytes: 64 << 20,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Limit {
    Time,
    Memory,
    Processes,
    Disk,
    Output,
}

/// A file to write into the project's copy, or without a kind one to delete from it.
#[derive(Clone, Copy)]
pub struct FileWrite<'a> {
    pub path: &'a str,
    pub kind: Option<FileKind>,
    pub content: &'a [u8],
}

/// What the project's copy starts as.
#[derive(Clone, Copy)]
pub enum Layer<'a> {
    Empty,
    /// The files and the warm caches in this folder. Nothing that the command does changes it.
    From(&'a Path),
    /// The copy starts empty. The files that are written into it go to this folder, and so do the
    /// paths that match `keep` once the command has ended.
    Build {
        folder: &'a Path,
        keep: &'a [String],
    },
}

pub struct CommandJob<'a> {
    pub command: &'a [String],
    pub layer: Layer<'a>,
    pub files: Vec<FileWrite<'a>>,
    /// Patterns of the files and folders in the project that the command writes reports to.
    pub reports: &'a [String],
    pub limits: Limits,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CommandExit {
    /// This is negative after a signal, and absent if the command was stopped at a limit.
    pub code: Option<i32>,
    pub limit: Option<Limit>,
    pub seconds: f64,
    /// Standard output and standard error, as they came.
    pub output: String,
    /// Each report's path and text.
    pub reports: Vec<(String, String)>,
}

pub struct CommandSandbox {
    python: Python,
    view: View,
    hidden: Vec<PathBuf>,
}

impl CommandSandbox {
    /// The `hidden` files and folders stay out of sight, even within a toolchain's folder.
    pub async fn new(toolchain: &Toolchain, hidden: &[PathBuf]) -> Result<Self, Error> {
        Ok(Self {
            python: Python::find().await?,
            view: View::of(toolchain)?,
            hidden: hidden.into(),
        })
    }

    /// Dropping the future ends the command and all that it started.
    pub async fn run(&self, job: CommandJob<'_>) -> Result<CommandExit, Error> {
        let command =
            self.bubblewrap(job.layer).map_err(|error| Error::Fault(error.to_string()))?;
        bubblewrap::launch(command, &self.input(&job)?).await
    }

    fn input(&self, job: &CommandJob<'_>) -> Result<Vec<u8>, Error> {
        let view = &self.view;
        let is_fresh = !matches!(job.layer, Layer::From(_));
        let links = view.symlinks.iter().filter(|_| is_fresh).map(|(path, target)| FileWrite {
            path,
            kind: Some(FileKind::Link),
            content: target.as_os_str().as_encoded_bytes(),
        });
        let in_project = links
            .chain(job.files.iter().copied())
            .map(|file| (format!("{PROJECT}/{}", file.path), file.kind, file.content));
        let settings = view.settings.iter().map(|(path, text)| {
            (path.display().to_string(), Some(FileKind::Plain), text.as_bytes())
        });
        let files: Vec<_> = in_project.chain(settings).collect();
        let header = serde_json::json!({
            "command": job.command,
            "env": view.env,
            "root": view.root,
            "mounts": view.mounts.iter().map(|(_, target)| target).collect::<Vec<_>>(),
            "private_folders": view.private_folders,
            "has_layer": !is_fresh,
            "keep": if let Layer::Build { keep, .. } = job.layer { Some(keep) } else { None },
            "files": files.iter().map(|(path, kind, content)| (path, kind, content.len())).collect::<Vec<_>>(),
            "reports": job.reports,
            "limits": job.limits,
            "filter": filter::in_hexadecimal()?,
        });
        let mut input = format!("{header}\n").into_bytes();
        for (.., content) in files {
            input.extend(content);
        }
        Ok(input)
    }

    fn bubblewrap(&self, layer: Layer<'_>) -> io::Result<Command> {
        let mut command = bubblewrap::with_python(&self.python);
        for (number, (source, _)) in self.view.mounts.iter().enumerate() {
            let staged = PathBuf::from(format!("/mounts/{number}"));
            command.args(["--dir", "/mounts", "--ro-bind"]).args([source, &staged]);
            hide_within(&mut command, source, &staged, &self.hidden);
        }
        match layer {
            Layer::Empty => {}
            Layer::From(folder) => _ = command.arg("--ro-bind").arg(folder).arg("/layer"),
            Layer::Build { folder, .. } => {
                if rustix::process::geteuid().is_root() {
                    std::os::unix::fs::chown(folder, Some(NOBODY), Some(NOBODY))?;
                }
                command.arg("--bind").arg(folder).arg("/kept");
            }
        }
        command
            .args(["--as-pid-1", "--dev", "/dev", "--proc", "/proc", "--dir", "/scratch"])
            .args(["--remount-ro", "/", "--chdir", "/"])
            .arg(&self.python.executable)
            .args(["-I", "-S", "-B", "-X", "utf8", "-c", LAUNCHER]);
        Ok(command)
    }
}

/// Returns the sources of this sandbox, which a worker must share with its server.
pub(crate) const fn sources() -> [&'static str; 3] {
    [LAUNCHER, include_str!("filter.rs"), include_str!("view.rs")]
}
