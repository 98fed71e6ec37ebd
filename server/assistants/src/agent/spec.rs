//! What an agent is: a command that the operator configures, or a preset.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use turnproof_domain::Provider;
use which::which;

/// An agent's configuration. If it has a preset's name, the preset fills in what it leaves out.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentSpec {
    pub name: String,
    pub program: Option<PathBuf>,
    pub args: Option<Vec<String>>,
    /// Arguments put before `args` on a conversation's first call. Later calls use `later_args`.
    pub first_args: Option<Vec<String>>,
    pub later_args: Option<Vec<String>>,
    /// Arguments that make the agent print its version, which also shows that it can start.
    pub version_args: Option<Vec<String>>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Files to write in the agent's home before a conversation begins, by their paths there.
    #[serde(default)]
    pub home_files: BTreeMap<String, String>,
    /// Output that signals a failure, for an agent whose exit status does not.
    pub failure_text: Option<Vec<String>>,
    /// The wire formats that the agent supports. `None` means all of them.
    pub providers: Option<Vec<Provider>>,
    /// Paths that the agent must be able to read, besides its own installation.
    #[serde(default)]
    pub mounts: Vec<PathBuf>,
    pub timeout_seconds: Option<u32>,
}

impl AgentSpec {
    /// Fails unless the agent can call a model in this format.
    pub fn check_format(&self, provider: Provider) -> crate::Result<()> {
        let Some(spoken) = self.providers.as_ref().filter(|spoken| !spoken.contains(&provider))
        else {
            return Ok(());
        };
        let spoken: Vec<_> = spoken.iter().map(Provider::to_string).collect();
        Err(crate::Error::Input(format!(
            "the agent {} does not speak the {provider} format; choose an endpoint in the {} format",
            self.name,
            spoken.join(" or ")
        )))
    }

    /// Fills in what this leaves out from a preset.
    pub(crate) fn over(self, mut preset: Self) -> Self {
        preset.env.extend(self.env);
        preset.home_files.extend(self.home_files);
        Self {
            program: self.program.or(preset.program),
            args: self.args.or(preset.args),
            first_args: self.first_args.or(preset.first_args),
            later_args: self.later_args.or(preset.later_args),
            version_args: self.version_args.or(preset.version_args),
            env: preset.env,
            home_files: preset.home_files,
            failure_text: self.failure_text.or(preset.failure_text),
            providers: self.providers.or(preset.providers),
            ..self
        }
    }

    /// Returns the program's path, with symlinks resolved, if it is installed.
    pub fn locate(&self) -> Option<PathBuf> {
        let program = self.program.as_ref()?;
        // A file given by its path counts even if it is not executable, so that the attempt to
        // start it reports the real error.
        let found = if program.components().count() > 1 {
            program.is_file().then(|| program.clone())?
        } else {
            which(program).ok()?
        };
        // A virtual environment's interpreter knows its packages only by the link's own path.
        let is_in_venv =
            found.ancestors().nth(2).is_some_and(|root| root.join("pyvenv.cfg").exists());
        if is_in_venv { std::path::absolute(found).ok() } else { found.canonicalize().ok() }
    }
}

/// Lists the paths that must be readable for a program to start: the environment or package that
/// holds it, and the one that holds its interpreter.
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
        // Take a prefix only if it is one installation, and never a shared one like a home folder.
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
    which(words.next()?).ok()
}
