//! `turnproof.toml` in the data folder, which only the operator can write.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use turnproof_domain::check_name;

use crate::{AgentSpec, EndpointSpec, Endpoints, Error, Result};

const AGENT_PRESETS: &str = include_str!("../agents.toml");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    #[serde(default)]
    endpoint: Vec<EndpointSpec>,
    #[serde(default)]
    agent: Vec<AgentSpec>,
    /// The folders in which an admin may name a repository from the browser.
    #[serde(default)]
    pub repository_folders: Vec<PathBuf>,
}

impl Config {
    pub fn load(data_dir: &Path) -> Result<Self> {
        let path = data_dir.join("turnproof.toml");
        let text = match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            read => read.map_err(|source| Error::io(path.display().to_string(), source))?,
        };
        // Report the line's number and not its text, which could be an API key put there by
        // mistake.
        let mut config: Self = toml::from_str(&text).map_err(|error| {
            let line = error.span().map_or(1, |span| text[..span.start].matches('\n').count() + 1);
            Error::Input(format!("{} line {line}: {}", path.display(), error.message()))
        })?;
        for spec in &mut config.endpoint {
            spec.key_file = spec.key_file.take().map(|file| data_dir.join(file));
        }
        Ok(config)
    }

    /// Returns the `given` endpoints, then those in the file, then the built-in ones.
    pub fn endpoints(&self, given: Vec<EndpointSpec>) -> Result<Endpoints> {
        Endpoints::new([given, self.endpoint.clone()].concat())
    }

    /// Returns the operator's agents, and then the presets that those do not override.
    pub fn agents(&self) -> Result<Vec<AgentSpec>> {
        let mut presets =
            toml::from_str::<Self>(AGENT_PRESETS).expect("the presets are tested").agent;
        let mut all = Vec::new();
        for own in self.agent.iter().cloned() {
            check_name(&own.name).map_err(|why| Error::Input(format!("an agent's name {why}")))?;
            all.push(match presets.iter().position(|preset| preset.name == own.name) {
                Some(position) => own.over(presets.remove(position)),
                None => own,
            });
        }
        Ok([all, presets].concat())
    }

    /// Returns a folder's real path, if it is within one of `repository_folders`.
    pub fn allowed_repository(&self, folder: &Path) -> Result<PathBuf> {
        let is_allowed = |real: &PathBuf| {
            self.repository_folders
                .iter()
                .filter_map(|allowed| allowed.canonicalize().ok())
                .any(|allowed| real.starts_with(allowed))
        };
        folder.canonicalize().ok().filter(is_allowed).ok_or_else(|| Error::Forbidden(format!("{} is no folder within the `repository_folders` of turnproof.toml; list it there, or upload an archive", folder.display())))
    }

    pub fn key_files(&self) -> Vec<PathBuf> {
        self.endpoint.iter().filter_map(|spec| spec.key_file.clone()).collect()
    }

    pub fn agent(&self, name: &str) -> Result<AgentSpec> {
        let all = self.agents()?;
        all.iter().find(|spec| spec.name == name).cloned().ok_or_else(|| {
            let names: Vec<_> = all.iter().map(|spec| &*spec.name).collect();
            Error::Input(format!(
                "there is no agent named {name:?}; there are {}. Add others to turnproof.toml",
                names.join(", ")
            ))
        })
    }
}
