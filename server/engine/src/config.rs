//! `turnproof.toml` in the data folder, which only the operator can write.

use std::io::ErrorKind;
use std::path::Path;

use serde::Deserialize;

use crate::agent::AgentSpec;
use crate::{EndpointSpec, Error, Result};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    #[serde(default)]
    pub endpoint: Vec<EndpointSpec>,
    #[serde(default)]
    pub agent: Vec<AgentSpec>,
}

impl Config {
    pub fn load(data_dir: &Path) -> Result<Self> {
        let path = data_dir.join("turnproof.toml");
        let text = match std::fs::read_to_string(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            read => read.map_err(|source| Error::io(path.display().to_string(), source))?,
        };
        // Never the quoted line, which could be a key that was put there by mistake.
        toml::from_str(&text).map_err(|error| {
            let line = error.span().map_or(1, |span| text[..span.start].matches('\n').count() + 1);
            Error::Input(format!("{} line {line}: {}", path.display(), error.message()))
        })
    }
}
