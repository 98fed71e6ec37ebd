//! What each language's tools need in order to work offline, with their caches where they are kept.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use turnproof_domain::{Repository, Result};
use turnproof_sandbox::command::{BUILD_CACHE, HOME};
use turnproof_syntax::Language;

use super::{Finder, MAX_HOPS, Trust, home};

const PYTHON_PROBE: &str = include_str!("python_probe.py");
const NODE: &[Language] = &[Language::JavaScript, Language::TypeScript];
const RUNNERS: [(&[&str], &[Language]); 5] = [
    (&["pytest", "python", "python3", "uv", "tox"], &[Language::Python]),
    (&["node", "npm", "npx", "pnpm", "yarn", "jest", "vitest", "tape", "tap", "mocha"], NODE),
    (&["go", "gotestsum"], &[Language::Go]),
    (&["cargo"], &[Language::Rust]),
    (&["mvn", "mvnw", "gradle", "gradlew"], &[Language::Java]),
];

/// Returns the languages of the code that a project's tests run. A known runner tells that, and
/// otherwise the test files do.
pub fn languages_under_test(repository: &Repository) -> BTreeSet<Language> {
    let tests = &repository.tests;
    let runner = |word: &String| {
        RUNNERS.iter().find(|(names, _)| names.iter().any(|name| Path::new(word).ends_with(name)))
    };
    if let Some((_, languages)) = tests.command.iter().find_map(runner) {
        return languages.iter().copied().collect();
    }
    let paths = || repository.snapshot.0.keys();
    let of_tests =
        paths().filter(|path| tests.pinned.iter().any(|test| Path::new(path).starts_with(test)));
    let mut languages: BTreeSet<_> = of_tests.filter_map(|path| Language::of_path(path)).collect();
    if languages.is_empty() {
        languages.extend(paths().filter_map(|path| Language::of_path(path)));
    }
    if NODE.iter().any(|one| languages.contains(one)) {
        languages.extend(NODE);
    }
    languages
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub fn cargo_home() -> PathBuf {
    variable("CARGO_HOME").unwrap_or_else(|| home().join(".cargo"))
}

impl Finder<'_> {
    fn inherit(&mut self, name: &str) {
        if let Some(value) = variable(name) {
            self.set(name, value);
        }
    }

    fn probe(&mut self, command: &[&str]) {
        let command: Vec<String> = command.iter().map(|word| (*word).into()).collect();
        if !self.toolchain.probes.contains(&command) {
            self.toolchain.probes.push(command);
        }
    }

    /// Sets a search path, with the folders that the operator has on it after the project's own.
    fn set_search_path(&mut self, name: &str, mut folders: Vec<PathBuf>) {
        let inherited = variable(name).filter(|_| self.given.trust == Trust::Operator);
        for folder in inherited.iter().flat_map(std::env::split_paths) {
            self.mount(&folder);
            folders.push(folder);
        }
        if let Some(joined) = std::env::join_paths(folders).ok().filter(|all| !all.is_empty()) {
            self.set(name, joined);
        }
    }

    pub(super) fn add_python(&mut self, program: Option<&Path>) -> Result<()> {
        let is_python = |path: &&Path| {
            path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("python"))
        };
        let beside =
            program.map(|program| program.with_file_name("python3")).filter(|path| path.exists());
        let in_project = self
            .toolchain
            .links
            .keys()
            .map(|path| self.given.folder.join(path).join("bin/python3"))
            .find(|path| path.exists());
        let chosen = program
            .filter(is_python)
            .map(Path::to_owned)
            .or(beside.filter(|path| !path.starts_with("/usr") || in_project.is_none()))
            .or(in_project);
        let python = match chosen {
            Some(path) if which::which("python3").is_ok_and(|usual| usual == path) => {
                self.require("python3")?
            }
            Some(path) => self.require(&path.to_string_lossy())?,
            None => self.require("python3")?,
        }
        .unwrap_or_default();
        // A virtual environment that copied its interpreter still needs that one's library.
        let settings = python
            .parent()
            .and_then(|bin| fs::read_to_string(bin.with_file_name("pyvenv.cfg")).ok());
        let base = settings
            .iter()
            .flat_map(|text| text.lines())
            .find_map(|line| line.strip_prefix("home = "));
        if let Some(base) = base.filter(|_| self.given.trust != Trust::Upload) {
            self.follow(&Path::new(base).join("python3"), MAX_HOPS);
        }
        let user_base = home().join(".local");
        for entry in fs::read_dir(user_base.join("lib")).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with("python3") {
                self.mount(entry.path());
            }
        }
        self.set("PYTHONUSERBASE", user_base);
        self.set("PYTHONPYCACHEPREFIX", format!("{BUILD_CACHE}/python"));
        self.set("PYTHONHASHSEED", "0");
        self.inherit("PYENV_VERSION");
        // The copy comes first, or the tests might import a version of the project that is installed.
        let files = &self.given.repository.snapshot.0;
        let has_source_folder = files.keys().any(|path| path.starts_with("src/"))
            && !files.contains_key("src/__init__.py");
        let root = self.toolchain.root.clone();
        self.set_search_path(
            "PYTHONPATH",
            has_source_folder.then(|| root.join("src")).into_iter().chain([root.clone()]).collect(),
        );
        let inside = python
            .strip_prefix(self.given.folder)
            .map_or(python.clone(), |inside| root.join(inside));
        self.probe(&[&inside.to_string_lossy(), "-E", "-c", PYTHON_PROBE]);
        Ok(())
    }

    pub(super) fn add_node(&mut self) -> Result<()> {
        self.require("node")?;
        self.set("NODE_COMPILE_CACHE", format!("{BUILD_CACHE}/node"));
        self.set("npm_config_offline", "true");
        self.set("npm_config_update_notifier", "false");
        self.set_search_path("NODE_PATH", Vec::new());
        self.probe(&["node", "--print", "'Node ' + process.version"]);
        Ok(())
    }

    pub(super) fn add_go(&mut self) -> Result<()> {
        let go = self.require("go")?.unwrap_or_default();
        let asked = std::process::Command::new(go)
            .args(["env", "GOMODCACHE"])
            .current_dir("/")
            .env("GOTOOLCHAIN", "local")
            .output();
        let modules = asked
            .map(|output| String::from_utf8_lossy(&output.stdout).trim().to_owned())
            .unwrap_or_default();
        self.mount(&modules);
        self.set("GOMODCACHE", modules);
        self.set("GOCACHE", format!("{BUILD_CACHE}/go"));
        self.set("GOPROXY", "off");
        self.set("GOFLAGS", "-buildvcs=false");
        self.toolchain
            .settings
            .insert(format!("{HOME}/.config/go/telemetry/mode").into(), "off".into());
        self.probe(&["go", "version"]);
        Ok(())
    }

    pub(super) fn add_rust(&mut self) -> Result<()> {
        self.require("cargo")?;
        self.require("rustc")?;
        // A toolchain from conda or Nix brings its own linker.
        drop(self.require("cc"));
        let cargo = cargo_home();
        let rustup = variable("RUSTUP_HOME").unwrap_or_else(|| home().join(".rustup"));
        for folder in [cargo.join("bin"), cargo.join("registry"), cargo.join("git"), rustup.clone()]
        {
            self.mount(folder);
        }
        // Cargo knows a downloaded crate by its registry, so that much of the settings is needed.
        let text = ["config.toml", "config"]
            .iter()
            .find_map(|name| fs::read_to_string(cargo.join(name)).ok());
        let mut settings: toml::Table = text.and_then(|text| text.parse().ok()).unwrap_or_default();
        settings.retain(|name, _| ["source", "registries"].contains(&name));
        let registries = settings
            .iter_mut()
            .filter_map(|(_, group)| group.as_table_mut())
            .flat_map(|group| group.iter_mut());
        for registry in registries.filter_map(|(_, one)| one.as_table_mut()) {
            registry.remove("token");
        }
        self.toolchain.settings.insert(cargo.join("config.toml"), settings.to_string());
        self.set("CARGO_HOME", cargo);
        self.set("RUSTUP_HOME", rustup);
        self.inherit("RUSTUP_TOOLCHAIN");
        self.set("CARGO_TARGET_DIR", format!("{BUILD_CACHE}/cargo"));
        self.set("CARGO_NET_OFFLINE", "true");
        // Cargo's quiet output names no test, and debug information would fill the disk's limit.
        self.set("CARGO_TERM_QUIET", "false");
        self.set("CARGO_PROFILE_DEV_DEBUG", "false");
        self.probe(&["rustc", "--version"]);
        Ok(())
    }

    pub(super) fn add_java(&mut self) -> Result<()> {
        let java = match variable("JAVA_HOME") {
            Some(folder) => {
                self.follow(&folder.join("bin/java"), MAX_HOPS);
                self.set("JAVA_HOME", &folder);
                folder.join("bin/java")
            }
            None => self.require("java")?.unwrap_or_default(),
        };
        // Debian keeps the JDK's and Maven's own settings here.
        let system = fs::read_dir("/etc").into_iter().flatten().flatten();
        let system = system
            .filter(|entry| entry.file_name().to_string_lossy().starts_with("java"))
            .map(|entry| entry.path());
        for path in system.chain(["/etc/maven/m2.conf", "/etc/maven/logging"].map(PathBuf::from)) {
            self.mount(path);
        }
        // The settings file itself can hold passwords, so only the repository's place is taken from it.
        let maven = home().join(".m2");
        let settings = fs::read_to_string(maven.join("settings.xml")).unwrap_or_default();
        let stated =
            settings.split_once("<localRepository>").and_then(|(_, rest)| rest.split_once('<'));
        let stated = stated.map(|(path, _)| {
            PathBuf::from(path.trim().replace("${user.home}", &home().to_string_lossy()))
        });
        let repository =
            stated.filter(|path| path.is_dir()).unwrap_or_else(|| maven.join("repository"));
        // Maven itself is short-lived, so its own JVM is set to start quickly. That of the tests is not.
        self.set("MAVEN_OPTS",
            format!(
                "-XX:TieredStopAtLevel=1 -Dmaven.repo.local={} -Daether.enhancedLocalRepository.trackingFilename=none",
                repository.display()
            ),
        );
        self.mount(repository);
        self.mount(maven.join("wrapper"));
        self.set("MAVEN_USER_HOME", maven);
        self.probe(&[&java.to_string_lossy(), "-version"]);
        Ok(())
    }
}
