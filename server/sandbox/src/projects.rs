//! The pinned projects of the repository tasks, kept in the user's cache folder. None is built:
//! a source archive is only unpacked, and its code runs only in the sandbox.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::sync::Mutex;

use crate::packages::{Pip, run_quietly};
use crate::{Error, Packages, Python, cache_dir, integrity};

const FETCH: &str = include_str!("../python/fetch.py");

#[derive(Deserialize)]
struct List {
    common: Vec<String>,
    project: Vec<Project>,
}

static LIST: LazyLock<List> =
    LazyLock::new(|| toml::from_str(include_str!("../projects.toml")).expect("the list is fixed"));

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Project {
    /// The project's path in the benchmark's data.
    pub path: String,
    pub name: String,
    archive: String,
    sha256: String,
    pub(crate) roots: Vec<String>,
    requirements: Vec<String>,
    /// The reason why no archive of the project can be used, if none can.
    pub unusable: Option<String>,
}

impl Project {
    pub fn all() -> &'static [Self] {
        &LIST.project
    }

    /// Returns the project that a job's request refers to, if any.
    pub fn needed_by(request: &[u8]) -> Option<&'static Self> {
        let request: serde_json::Value = serde_json::from_slice(request).ok()?;
        let folder = request["test"]["folder"].as_str()?;
        Self::all().iter().find(|project| folder.ends_with(&project.environment()))
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        Self::all().iter().find(|project| project.name.eq_ignore_ascii_case(name))
    }

    /// Returns the name of the project's folder, which changes with any of its pins.
    pub fn environment(&self) -> String {
        let pins = serde_json::json!([self, LIST.common]).to_string();
        format!("{}-{}", self.name, hex::encode(&Sha256::digest(pins)[..4]))
    }

    /// Fetches the project unless it is there and intact. Two processes may do so at once.
    pub async fn ensure(&self, python: &Python) -> Result<(), Error> {
        static FETCHING: Mutex<()> = Mutex::const_new(());
        let destination = Packages::of_projects(python)?.folder.join(self.environment());
        let pins = [&LIST.common[..], &self.requirements].concat();
        let is_whole = || {
            // A pin with a marker may not apply to this Python.
            let unconditional = pins.iter().filter(|pin| !pin.contains(';'));
            let names = unconditional.filter_map(|pin| Some(pin.split_once("==")?.0));
            destination.join("tree").exists()
                && integrity::damage(&destination.join("packages"), names).is_none()
        };
        if is_whole() {
            return Ok(());
        }
        let _one_at_a_time = FETCHING.lock().await;
        let fetch = async {
            if is_whole() {
                return Ok(());
            }
            let pip = Pip::new(python).await?;
            run_quietly(
                pip.command()
                    .args(["-c", FETCH, &self.name, &self.archive, &self.sha256])
                    .arg(pip.made().join("tree")),
            )
            .await?;
            pip.install(&pins.join("\n"), &pip.made().join("packages")).await?;
            if is_whole() { Ok(()) } else { pip.publish(&destination) }
        };
        match fetch.await {
            Err(error) if !is_whole() => {
                let said = error.to_string();
                Err(Error::Packages(format!(
                    "{}: {}",
                    self.name,
                    said.lines().last().unwrap_or_default()
                )))
            }
            _ => Ok(()),
        }
    }
}

impl Packages {
    /// Returns the folder of all projects. A sandbox that mounts it also sees those fetched later.
    pub fn of_projects(python: &Python) -> Result<Self, Error> {
        let folder = cache_dir().join(format!("projects-{}", python.version));
        let made = || -> std::io::Result<PathBuf> {
            fs::create_dir_all(&folder)?;
            fs::set_permissions(&folder, fs::Permissions::from_mode(0o755))?;
            folder.canonicalize()
        };
        Ok(Self {
            folder: made().map_err(|error| Error::Packages(error.to_string()))?,
            names: Vec::new(),
            are_projects: true,
        })
    }
}
