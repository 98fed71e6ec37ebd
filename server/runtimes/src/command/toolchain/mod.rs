//! Finds the tools and the installed dependencies that a project's tests need, wherever a developer
//! usually has them. Nothing of the project is run to find them.

mod languages;

use std::collections::BTreeSet;
use std::fs;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use turnproof_domain::{Error, Repository, Result, Toolchain};
use turnproof_syntax::Language;

pub use languages::languages_under_test;

const SYSTEM_PATH: [&str; 3] = ["/usr/local/bin", "/usr/bin", "/bin"];
const MAX_HOPS: usize = 16;

/// How far the paths that a request or a project names may lead. What is mounted can be read by
/// the project's tests, and so by whoever wrote those.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trust {
    /// A user of this machine asked, so any path that they name is mounted.
    Operator,
    /// The folder is one that the operator allows. Its virtual environment may lead to its Python.
    Folder,
    /// The project was uploaded. Only the programs on this process's path are mounted.
    Upload,
}

pub struct Discovery<'a> {
    /// A repository that has its snapshot and its tests, and no toolchain yet.
    pub repository: &'a Repository,
    /// Where the project is on this machine.
    pub folder: &'a Path,
    /// Further files and folders that the tests need. A relative path is within the project.
    pub links: &'a [PathBuf],
    pub trust: Trust,
    pub hidden: &'a [PathBuf],
}

/// A toolchain while it is being put together.
struct Finder<'a> {
    given: &'a Discovery<'a>,
    toolchain: Toolchain,
    mounts: BTreeSet<PathBuf>,
    /// The folders of the programs that were found, which go on the path before the system's.
    path: Vec<PathBuf>,
}

impl Discovery<'_> {
    pub fn toolchain(&self) -> Result<Toolchain> {
        let root = if self.trust == Trust::Upload {
            Path::new("/home/sandbox/project")
        } else {
            self.folder
        };
        let toolchain = Toolchain { root: root.into(), ..Toolchain::default() };
        let mut finder =
            Finder { given: self, toolchain, mounts: BTreeSet::new(), path: Vec::new() };
        finder.link_installed_packages();
        for path in self.links {
            finder.link(path)?;
        }
        let tests = &self.repository.tests;
        let program = tests.command.iter().find(|word| *word != "env" && !word.contains('='));
        let program = finder
            .require(&program.map(|word| word.replace("{root}/", "./")).unwrap_or_default())?;
        for language in languages_under_test(self.repository) {
            finder.add_language(language, program.as_deref())?;
        }
        Ok(finder.finish())
    }
}

fn home() -> PathBuf {
    dirs::home_dir().unwrap_or_else(|| "/root".into())
}

/// Resolves `..` and `.` without looking at the disk.
fn normalised(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut so_far, part| {
        if part == Component::ParentDir {
            so_far.pop();
        } else {
            so_far.push(part);
        }
        so_far
    })
}

impl Finder<'_> {
    fn set(&mut self, name: &str, value: impl AsRef<Path>) {
        self.toolchain.env.insert(name.into(), value.as_ref().display().to_string());
    }

    fn mount(&mut self, path: impl Into<PathBuf>) {
        let path = path.into();
        if path.exists() && path.is_absolute() && !path.starts_with(self.given.folder) {
            self.mounts.insert(path);
        }
    }

    /// Links `node_modules` beside each `package.json`, and the virtual environments at the top.
    fn link_installed_packages(&mut self) {
        let files = self.given.repository.snapshot.0.keys();
        let node = files
            .filter_map(|path| Some(format!("{}node_modules", path.strip_suffix("package.json")?)));
        let top = fs::read_dir(self.given.folder).into_iter().flatten().flatten();
        let python = top.filter(|entry| {
            ["pyvenv.cfg", "conda-meta"].iter().any(|mark| entry.path().join(mark).exists())
        });
        for path in node
            .chain(python.filter_map(|entry| entry.file_name().into_string().ok()))
            .collect::<Vec<_>>()
        {
            let real = self.given.folder.join(&path).canonicalize();
            let is_allowed = |real: &PathBuf| {
                self.given.trust == Trust::Operator || real.starts_with(self.given.folder)
            };
            if let Some(real) = real.ok().filter(is_allowed).filter(|real| real.is_dir()) {
                self.toolchain.links.insert(path, real);
            }
        }
    }

    fn link(&mut self, given: &Path) -> Result<()> {
        let path = normalised(&self.given.folder.join(given));
        let real = path
            .canonicalize()
            .map_err(|_| Error::Input(format!("there is no {} to link", given.display())))?;
        let is_hidden = self
            .given
            .hidden
            .iter()
            .filter_map(|one| one.canonicalize().ok())
            .any(|one| real.starts_with(one));
        if self.given.folder.starts_with(&real) || (is_hidden && self.given.trust != Trust::Upload)
        {
            return Err(Error::Input(format!(
                "{} cannot be linked: it holds the project itself, or Turnproof's own data",
                given.display()
            )));
        } else if self.given.trust != Trust::Operator && !real.starts_with(self.given.folder) {
            return Err(Error::Input(format!(
                "{} is outside the project; only the command line can link it",
                given.display()
            )));
        }
        match path.strip_prefix(self.given.folder) {
            Ok(inside) => _ = self.toolchain.links.insert(inside.display().to_string(), real),
            Err(_) => self.mount(path),
        }
        Ok(())
    }

    /// Makes a program available, and returns its path on this machine unless it is in the snapshot.
    fn require(&mut self, name: &str) -> Result<Option<PathBuf>> {
        let is_in_snapshot =
            self.given.repository.snapshot.0.contains_key(name.trim_start_matches("./"));
        if name.contains('/') && is_in_snapshot {
            return Ok(None);
        }
        let found = if name.contains('/') {
            Some(normalised(&self.given.folder.join(name))).filter(|path| path.exists())
        } else {
            which::which(name).ok()
        };
        let way_out = if name.starts_with("node_modules/") {
            "install the project's dependencies, as with `npm install`"
        } else {
            "install it, activate the project's environment, or give another test command"
        };
        let path = found.ok_or_else(|| {
            Error::Input(format!("the tests need {name}, which was not found; {way_out}"))
        })?;
        let is_followed = match self.given.trust {
            _ if !name.contains('/') => true,
            Trust::Operator => true,
            Trust::Folder => path.starts_with(self.given.folder),
            Trust::Upload => false,
        };
        if is_followed {
            self.follow(&path, MAX_HOPS);
        }
        self.path.extend(path.parent().map(Path::to_owned));
        Ok(Some(path))
    }

    /// Mounts a program's installation, and those of any link's target and any script's interpreter.
    fn follow(&mut self, program: &Path, hops: usize) {
        let Some(folder) = program.parent().filter(|_| hops > 0) else { return };
        let prefix = folder
            .parent()
            .filter(|_| ["bin", "shims", "sbin"].iter().any(|name| folder.ends_with(name)));
        match prefix.filter(|prefix| self.holds_only_a_tool(prefix)) {
            Some(prefix) => self.mount(prefix),
            None if folder.ends_with(".cargo/bin") => self.mount(folder),
            None => self.mount(program),
        }
        if let Ok(target) = fs::read_link(program) {
            return self.follow(&normalised(&folder.join(target)), hops - 1);
        }
        // A folder on the way may itself be a link.
        if let Some(real) = program.canonicalize().ok().filter(|real| real != program) {
            return self.follow(&real, hops - 1);
        }
        let mut start = Vec::new();
        drop(fs::File::open(program).and_then(|file| file.take(256).read_to_end(&mut start)));
        let start = String::from_utf8_lossy(&start);
        let words =
            start.lines().next().and_then(|line| line.strip_prefix("#!")).unwrap_or_default();
        let interpreter =
            words.split_whitespace().find(|word| !word.ends_with("/env") && !word.starts_with('-'));
        if let Some(path) = interpreter.and_then(|name| which::which(name).ok()) {
            self.follow(&path, hops - 1);
        }
    }

    /// A folder such as `~/.local` or `~/.cargo` holds much beside programs, tokens included.
    fn holds_only_a_tool(&self, prefix: &Path) -> bool {
        let shared =
            [home().join(".local"), languages::cargo_home(), "/opt".into(), std::env::temp_dir()];
        !home().starts_with(prefix)
            && !self.given.folder.starts_with(prefix)
            && !shared.iter().any(|one| one == prefix)
    }

    fn finish(mut self) -> Toolchain {
        let inherited: Vec<_> =
            std::env::var_os("PATH").iter().flat_map(std::env::split_paths).collect();
        let is_visible = |folder: &&PathBuf| {
            self.mounts
                .iter()
                .any(|mount| folder.starts_with(mount) || mount.parent() == Some(folder))
        };
        let is_system =
            |folder: &&PathBuf| folder.starts_with("/usr") || folder.starts_with("/bin");
        let own = self.path.iter().filter_map(|folder| {
            Some(self.toolchain.root.join(folder.strip_prefix(self.given.folder).ok()?))
        });
        let others =
            self.path.iter().filter(|folder| !inherited.contains(folder)).chain(&inherited);
        let others = others.filter(|folder| is_visible(folder) || is_system(folder)).cloned();
        let mut folders: Vec<String> = Vec::new();
        for folder in own
            .chain(others)
            .chain(SYSTEM_PATH.map(PathBuf::from))
            .map(|folder| folder.display().to_string())
        {
            if !folders.contains(&folder) {
                folders.push(folder);
            }
        }
        for (name, value) in [
            ("PATH", &*folders.join(":")),
            ("LANG", "C.UTF-8"),
            ("NO_COLOR", "1"),
            ("USER", "sandbox"),
        ] {
            self.set(name, value);
        }
        Toolchain { mounts: self.mounts.into_iter().collect(), ..self.toolchain }
    }

    fn add_language(&mut self, language: Language, program: Option<&Path>) -> Result<()> {
        match language {
            Language::Python => self.add_python(program),
            Language::JavaScript | Language::TypeScript => self.add_node(),
            Language::Go => self.add_go(),
            Language::Rust => self.add_rust(),
            Language::Java => self.add_java(),
        }
    }
}
