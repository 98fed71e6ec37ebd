//! What an agent is: a command that the operator configures, or a preset.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use turnproof_domain::{Provider, check_name};
use turnproof_sandbox::find_program;
use utoipa::ToSchema;

use crate::config::Config;
use crate::{Engine, Error, Result};

const PRESETS: &str = include_str!("../../agents.toml");

/// One with a preset's name takes what it leaves out from the preset.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentSpec {
    pub name: String,
    pub program: Option<PathBuf>,
    pub args: Option<Vec<String>>,
    /// Put before `args`, on a conversation's first call and on its later ones.
    pub first_args: Option<Vec<String>>,
    pub later_args: Option<Vec<String>>,
    /// Make it print its version, which also shows that it can start.
    pub version_args: Option<Vec<String>>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Output that means a failure, from an agent whose exit status does not.
    pub failure_text: Option<Vec<String>>,
    /// The wire formats that it speaks, if not all.
    pub providers: Option<Vec<Provider>>,
    /// What it must read beside its own installation.
    #[serde(default)]
    pub mounts: Vec<PathBuf>,
    pub timeout_seconds: Option<u32>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct AgentListing {
    pub name: String,
    pub installed: bool,
}

impl AgentSpec {
    fn over(self, mut preset: Self) -> Self {
        preset.env.extend(self.env);
        Self {
            program: self.program.or(preset.program),
            args: self.args.or(preset.args),
            first_args: self.first_args.or(preset.first_args),
            later_args: self.later_args.or(preset.later_args),
            version_args: self.version_args.or(preset.version_args),
            env: preset.env,
            failure_text: self.failure_text.or(preset.failure_text),
            providers: self.providers.or(preset.providers),
            ..self
        }
    }

    /// Past any links.
    pub fn locate(&self) -> Option<PathBuf> {
        let found = find_program(self.program.as_ref()?)?;
        // A virtual environment's interpreter knows its packages only by the link's own path.
        let is_in_venv =
            found.ancestors().nth(2).is_some_and(|root| root.join("pyvenv.cfg").exists());
        if is_in_venv { std::path::absolute(found).ok() } else { found.canonicalize().ok() }
    }
}

/// What must be readable for a program to start: its environment or package, and its interpreter's.
pub fn installation(program: &Path) -> Vec<PathBuf> {
    let interpreter = interpreter_of(program);
    let real = |path: &Path| path.canonicalize().ok();
    let files = [
        Some(program.into()),
        real(program),
        interpreter.clone(),
        interpreter.as_deref().and_then(real),
    ];
    let root = |file: PathBuf| {
        let packages = file.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
        // Never a prefix that holds more than one installation, such as a home folder.
        let prefix = file.ancestors().nth(2).filter(|prefix| {
            ["pyvenv.cfg", "conda-meta", "include/node", "lib/pkgconfig/python3.pc"]
                .iter()
                .any(|mark| prefix.join(mark).exists())
        });
        packages.or(prefix).unwrap_or(&file).to_owned()
    };
    files.into_iter().flatten().map(root).collect()
}

fn interpreter_of(script: &Path) -> Option<PathBuf> {
    let line = BufReader::new(std::fs::File::open(script).ok()?.take(512)).lines().next()?.ok()?;
    let mut words = line
        .strip_prefix("#!")?
        .split_whitespace()
        .filter(|word| !word.ends_with("/env") && !word.starts_with('-'));
    find_program(words.next()?.as_ref())
}

impl Engine {
    /// The operator's, and then the presets that they leave alone.
    fn agent_specs(&self) -> Result<Vec<AgentSpec>> {
        let mut presets = toml::from_str::<Config>(PRESETS).expect("the presets are tested").agent;
        let mut all = Vec::new();
        for own in Config::load(&self.data_dir)?.agent {
            check_name(&own.name).map_err(|why| Error::Input(format!("an agent's name {why}")))?;
            all.push(match presets.iter().position(|preset| preset.name == own.name) {
                Some(position) => own.over(presets.remove(position)),
                None => own,
            });
        }
        Ok([all, presets].concat())
    }

    pub fn agents(&self) -> Result<Vec<AgentListing>> {
        let listed =
            |spec: AgentSpec| AgentListing { installed: spec.locate().is_some(), name: spec.name };
        Ok(self.agent_specs()?.into_iter().map(listed).collect())
    }

    pub(super) fn agent_spec(&self, name: &str) -> Result<AgentSpec> {
        let all = self.agent_specs()?;
        all.iter().find(|spec| spec.name == name).cloned().ok_or_else(|| {
            let names: Vec<_> = all.iter().map(|spec| &*spec.name).collect();
            Error::Input(format!(
                "there is no agent named {name:?}; there are {}. Add others to turnproof.toml",
                names.join(", ")
            ))
        })
    }
}
