//! The pinned packages that candidates may import, kept in the user's cache folder.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use tokio::process::Command;

use crate::{Error, Python};

const REQUIREMENTS: &str = include_str!("../python/requirements.txt");

/// Where things that can be made again are kept, for all data folders.
pub fn cache_dir() -> PathBuf {
    std::env::var_os("TURNPROOF_CACHE_DIR").map_or_else(
        || dirs::cache_dir().unwrap_or_else(std::env::temp_dir).join("turnproof"),
        PathBuf::from,
    )
}

#[derive(Clone, Debug)]
pub struct Packages {
    pub folder: PathBuf,
    /// As `name-version`.
    pub names: Vec<String>,
}

impl Packages {
    /// The packages, if they have been installed for this interpreter.
    pub fn installed(python: &Python) -> Option<Self> {
        let folder = folder(python).canonicalize().ok()?;
        let mut names: Vec<String> = (fs::read_dir(&folder).ok()?.flatten())
            .filter_map(|entry| {
                Some(entry.file_name().to_str()?.strip_suffix(".dist-info")?.into())
            })
            .collect();
        names.sort();
        Some(Self { folder, names })
    }

    /// Installs the packages unless they are there. Two processes may do so at once.
    pub async fn ensure(python: &Python) -> Result<Self, Error> {
        if let Some(packages) = Self::installed(python) {
            return Ok(packages);
        }
        let destination = folder(python);
        tracing::info!("installing numpy for the sandbox into {}", destination.display());
        let outcome = install(python, &destination).await;
        Self::installed(python).ok_or_else(|| {
            Error::Packages(outcome.err().map_or_else(String::new, |error| error.to_string()))
        })
    }
}

fn folder(python: &Python) -> PathBuf {
    let pins = hex::encode(&Sha256::digest(REQUIREMENTS)[..4]);
    cache_dir().join(format!("packages-{}-{pins}", python.version))
}

async fn install(python: &Python, destination: &Path) -> std::io::Result<()> {
    fs::create_dir_all(cache_dir())?;
    let staging = tempfile::tempdir_in(cache_dir().canonicalize()?)?;
    let [tools, target, pins] =
        ["tools", "target", "pins.txt"].map(|name| staging.path().join(name));
    fs::write(&pins, REQUIREMENTS)?;
    // A system Python often has no pip of its own. A virtual environment brings one, and failing
    // that another Python's pip can install for it.
    let made = run(Command::new(&python.executable).args(["-I", "-m", "venv"]).arg(&tools)).await;
    let mut pip =
        Command::new(if made.is_ok() { tools.join("bin/python") } else { "python3".into() });
    pip.args(["-m", "pip"]).current_dir(staging.path());
    if made.is_err() {
        pip.arg("--python").arg(&python.executable);
    }
    pip.args(["install", "--no-deps", "--only-binary", ":all:", "--target"]).arg(&target);
    run(pip.arg("--requirement").arg(&pins)).await?;
    make_readable(&target)?;
    fs::rename(target, destination)
}

async fn run(command: &mut Command) -> std::io::Result<()> {
    let output = command.kill_on_drop(true).output().await?;
    if output.status.success() {
        return Ok(());
    }
    let said = if output.stderr.is_empty() { output.stdout } else { output.stderr };
    Err(std::io::Error::other(String::from_utf8_lossy(&said).trim().to_owned()))
}

/// Started by root, the sandbox runs as another user, whom a strict umask would shut out.
fn make_readable(path: &Path) -> std::io::Result<()> {
    fs::set_permissions(path, fs::Permissions::from_mode(0o755))?;
    if path.is_dir() {
        for entry in fs::read_dir(path)? {
            make_readable(&entry?.path())?;
        }
    }
    Ok(())
}
