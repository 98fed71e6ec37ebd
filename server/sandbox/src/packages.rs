//! The pinned packages that candidates may import, kept in the user's cache folder.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use tempfile::TempDir;
use tokio::process::Command;

use crate::{Error, Python, integrity};

pub const REQUIREMENTS: &str = include_str!("../python/requirements.txt");

/// Returns the cache folder, which holds files that can be regenerated. All data folders share it.
pub fn cache_dir() -> PathBuf {
    std::env::var_os("TURNPROOF_CACHE_DIR").map_or_else(
        || dirs::cache_dir().unwrap_or_else(std::env::temp_dir).join("turnproof"),
        PathBuf::from,
    )
}

#[derive(Clone, Debug)]
pub struct Packages {
    pub folder: PathBuf,
    /// The installed packages, each as `name-version`.
    pub names: Vec<String>,
    /// Whether the folder holds projects, each with packages of its own.
    pub(crate) are_projects: bool,
}

impl Packages {
    pub fn pinned() -> impl Iterator<Item = &'static str> {
        REQUIREMENTS.lines().filter_map(|line| Some(line.split_once("==")?.0))
    }

    /// Returns the packages, if they have been installed for this interpreter.
    pub fn installed(python: &Python) -> Option<Self> {
        let folder = folder(python).canonicalize().ok()?;
        let mut names: Vec<String> = (fs::read_dir(&folder).ok()?.flatten())
            .filter_map(|entry| {
                Some(entry.file_name().to_str()?.strip_suffix(".dist-info")?.into())
            })
            .collect();
        names.sort();
        Some(Self { folder, names, are_projects: false })
    }

    /// Says what is wrong with the installed files, if anything is.
    pub fn damage(&self) -> Option<String> {
        integrity::damage(&self.folder, Self::pinned())
    }

    /// Installs the packages unless they are there and intact. Two processes may do so at once.
    pub async fn ensure(python: &Python) -> Result<Self, Error> {
        let whole = || Self::installed(python).filter(|packages| packages.damage().is_none());
        if let Some(packages) = whole() {
            return Ok(packages);
        }
        let destination = folder(python);
        tracing::info!("installing the sandbox's packages into {}", destination.display());
        let install = async {
            let pip = Pip::new(python).await?;
            pip.install(REQUIREMENTS, &pip.made()).await?;
            if whole().is_some() { Ok(()) } else { pip.publish(&destination) }
        };
        let outcome = install.await;
        whole().ok_or_else(|| {
            Error::Packages(outcome.err().map_or_else(String::new, |error| error.to_string()))
        })
    }
}

fn folder(python: &Python) -> PathBuf {
    let pins = hex::encode(&Sha256::digest(REQUIREMENTS)[..4]);
    cache_dir().join(format!("packages-{}-{pins}", python.version))
}

/// Installs packages into a staging folder, so that a half-finished installation is never seen.
pub struct Pip<'a> {
    python: &'a Python,
    staging: TempDir,
    has_own: bool,
}

impl<'a> Pip<'a> {
    /// Creates the staging folder and a virtual environment, since a system Python often has no
    /// pip. If no environment can be made, the pip of the `python3` on the path is used.
    pub async fn new(python: &'a Python) -> std::io::Result<Self> {
        fs::create_dir_all(cache_dir())?;
        let staging = tempfile::tempdir_in(cache_dir().canonicalize()?)?;
        let made = run_quietly(
            Command::new(&python.executable)
                .args(["-I", "-m", "venv"])
                .arg(staging.path().join("tools")),
        )
        .await;
        Ok(Self { python, staging, has_own: made.is_ok() })
    }

    pub fn made(&self) -> PathBuf {
        self.staging.path().join("made")
    }

    /// Returns a Python that can import pip.
    pub fn interpreter(&self) -> PathBuf {
        if self.has_own { self.staging.path().join("tools/bin/python") } else { "python3".into() }
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(self.interpreter());
        command.current_dir(&self.staging);
        command
    }

    /// Installs the requirements from wheels only, so that no package's code runs.
    pub async fn install(&self, requirements: &str, target: &Path) -> std::io::Result<()> {
        let pins = self.staging.path().join("pins.txt");
        fs::write(&pins, requirements)?;
        let mut pip = self.command();
        pip.args(["-m", "pip"]);
        if !self.has_own {
            pip.arg("--python").arg(&self.python.executable);
        }
        pip.args(["install", "--no-deps", "--only-binary", ":all:", "--target"]).arg(target);
        run_quietly(pip.arg("--requirement").arg(&pins)).await
    }

    /// Moves the finished installation to `destination`. A damaged folder there is moved aside, and
    /// removed with the staging folder.
    pub fn publish(self, destination: &Path) -> std::io::Result<()> {
        make_readable(&self.made())?;
        if destination.exists() {
            fs::rename(destination, self.staging.path().join("damaged"))?;
        }
        fs::rename(self.made(), destination)
    }
}

/// Runs a command to its end. If it fails, the error is what it said.
pub async fn run_quietly(command: &mut Command) -> std::io::Result<()> {
    let output = command.kill_on_drop(true).output().await?;
    if output.status.success() {
        return Ok(());
    }
    let said = if output.stderr.is_empty() { output.stdout } else { output.stderr };
    Err(std::io::Error::other(String::from_utf8_lossy(&said).trim().to_owned()))
}

/// Lets every user read the files. When root starts the sandbox, it runs as another user, whom a
/// strict umask would shut out.
pub fn make_readable(path: &Path) -> std::io::Result<()> {
    fs::set_permissions(path, fs::Permissions::from_mode(0o755))?;
    if path.is_dir() {
        for entry in fs::read_dir(path)? {
            make_readable(&entry?.path())?;
        }
    }
    Ok(())
}
