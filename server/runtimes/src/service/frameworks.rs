//! The table of frameworks, and what each needs of this machine.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::Deserialize;
use tokio::process::Command;

/// The folders of the host in which a jail finds programs.
pub(super) const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

pub static FRAMEWORKS: LazyLock<Frameworks> =
    LazyLock::new(|| toml::from_str(include_str!("frameworks.toml")).expect("the table is tested"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Frameworks {
    pub(super) language: BTreeMap<String, Language>,
    #[serde(rename = "framework")]
    pub supported: Vec<Framework>,
    /// The benchmark's other frameworks, each with the reason why it cannot be run.
    pub unsupported: BTreeMap<String, String>,
    scenario: BTreeMap<String, ScenarioNeeds>,
}

#[derive(Debug, Deserialize, serde::Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Language {
    main_file: String,
    /// Whether its frameworks have one folder of packages, so that SQLite is compiled only once.
    #[serde(default)]
    pub shares_packages: bool,
    #[serde(default)]
    programs: Vec<String>,
    version: Option<VersionProbe>,
    /// The command that prints the folder of the language's tools. Python is found in another way.
    home: Option<String>,
    pub fetch: String,
    pub warm: String,
    #[serde(default)]
    build: String,
    start: String,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
}

#[derive(Debug, Deserialize, serde::Serialize)]
struct VersionProbe {
    name: String,
    command: String,
    least: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Framework {
    pub id: String,
    main_file: Option<String>,
    #[serde(default)]
    pub has_many_files: bool,
    build: Option<String>,
    start: Option<String>,
    /// The packages in the shared folder that are only for the language's other frameworks.
    #[serde(default)]
    pub(super) withheld_packages: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ScenarioNeeds {
    #[serde(default)]
    programs: BTreeMap<String, String>,
    #[serde(default)]
    watches_memory: bool,
}

/// A language's compiler or interpreter on this machine.
#[derive(Clone, Debug)]
pub struct Tools {
    /// This is absent for Python, which is that of the tests.
    pub(super) home: Option<PathBuf>,
    pub version: String,
}

impl Frameworks {
    /// Finds a framework by its id, in any case, or says why there is none to run.
    pub fn named(&self, id: &str) -> Result<&Framework, String> {
        let found = self.supported.iter().find(|one| one.id.eq_ignore_ascii_case(id.trim()));
        found.ok_or_else(|| {
            self.unsupported.get(id).cloned().unwrap_or_else(|| {
                let ids: Vec<_> = self.supported.iter().map(|one| &*one.id).collect();
                format!("there is no framework {id:?}; there are {}", ids.join(", "))
            })
        })
    }

    /// Says what a scenario needs that this machine lacks.
    pub fn lack_for(&self, scenario: &str) -> Option<String> {
        let mut programs = self.scenario.get(scenario)?.programs.iter();
        let (program, package) = programs.find(|(program, _)| !is_installed(program))?;
        Some(format!("{scenario} needs the program {program} (`apt install {package}`)"))
    }

    pub fn lacks_of_scenarios(&self) -> impl Iterator<Item = String> {
        self.scenario.keys().filter_map(|scenario| self.lack_for(scenario))
    }

    pub(super) fn watches_memory(&self, scenario: &str) -> bool {
        self.scenario.get(scenario).is_some_and(|needs| needs.watches_memory)
    }
}

impl Framework {
    pub fn language_name(&self) -> &str {
        self.id.split('-').next().unwrap_or_default()
    }

    pub(super) fn language(&self) -> &'static Language {
        &FRAMEWORKS.language[self.language_name()]
    }

    /// Returns the file that starts the app, which is the whole app unless it has many.
    pub fn main_file(&self) -> &str {
        self.main_file.as_ref().unwrap_or(&self.language().main_file)
    }

    /// Returns the id in a form that can name a folder.
    pub(super) fn folder_name(&self) -> String {
        self.id.replace('/', "-")
    }

    /// The framework's own manifests replace any of the app's that have their names.
    pub(super) fn build_script(&self) -> String {
        let own = self.build.as_ref().unwrap_or(&self.language().build);
        format!("cp -f /opt/framework/manifests/{}/* .\n{own}", self.folder_name())
    }

    pub(super) fn start_script(&self) -> &str {
        self.start.as_ref().unwrap_or(&self.language().start)
    }
}

impl Language {
    /// Finds the language's tools, or says what to install.
    pub async fn tools(&self) -> Result<Tools, String> {
        let Some((probe, home)) = self.version.as_ref().zip(self.home.as_ref()) else {
            return Ok(Tools { home: None, version: "Python 3.12".into() });
        };
        let VersionProbe { name, command, least } = probe;
        let version = numbers(&output(command).await);
        if version < numbers(least) {
            return Err(format!("its apps need {name} {least} or later on the path"));
        }
        if let Some(program) = self.programs.iter().find(|program| !is_installed(program)) {
            return Err(format!(
                "its packages are compiled with {program}, which is not installed"
            ));
        }
        let version: Vec<_> = version.iter().map(u32::to_string).collect();
        Ok(Tools {
            home: Some(output(home).await.trim().into()),
            version: format!("{name} {}", version.join(".")),
        })
    }
}

fn is_installed(program: &str) -> bool {
    SYSTEM_PATH.split(':').any(|folder| Path::new(folder).join(program).is_file())
}

/// Runs outside any project, since a project's files can choose another version of a tool.
async fn output(command: &str) -> String {
    let output = Command::new("sh").args(["-c", command]).current_dir("/").output().await;
    output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default()
}

fn numbers(version: &str) -> Vec<u32> {
    version
        .split(|c: char| !c.is_ascii_digit())
        .filter_map(|part| part.parse().ok())
        .take(3)
        .collect()
}
