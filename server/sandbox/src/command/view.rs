//! What a project's tests see of the machine: the system's programs, and their own toolchain.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use tokio::process::Command;
use turnproof_domain::Toolchain;

use crate::Error;

pub const HOME: &str = "/home/sandbox";
/// The folder for compilers' caches, which is kept from the first run for all later ones.
pub const BUILD_CACHE: &str = "/var/cache/turnproof";
pub const SYSTEM: [&str; 16] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/ssl/certs",
    "/etc/localtime",
    "/etc/mime.types",
    "/etc/protocols",
    "/etc/services",
    "/etc/os-release",
    "/etc/fonts",
    "/etc/debian_version",
];
/// Files in a toolchain's folder that can hold a registry's token.
const CREDENTIALS: [&str; 5] =
    ["etc/npmrc", "local/etc/npmrc", "pip.conf", ".condarc", "conf/settings.xml"];
/// Tools write their caches into these folders of `node_modules`.
const NODE_CACHES: [&str; 4] = [".cache", ".tmp", ".vite", ".vite-temp"];

/// Vitest's type checker writes into its own package.
const NODE_SCRATCH: [&str; 1] = ["vitest/dist"];

pub struct View {
    pub root: PathBuf,
    /// Each read-only mount's path on the host, and its path in the sandbox.
    pub mounts: Vec<(PathBuf, PathBuf)>,
    /// The links to make in the project, by their paths in it.
    pub symlinks: Vec<(String, PathBuf)>,
    /// The small files to make outside the project.
    pub settings: BTreeMap<PathBuf, String>,
    pub env: BTreeMap<String, String>,
    /// The folders within the mounts in which a tool must be able to make a file, for one run.
    pub private_folders: Vec<PathBuf>,
}

impl View {
    pub fn of(toolchain: &Toolchain) -> Result<Self, Error> {
        let needed = toolchain.mounts.iter().chain(toolchain.links.values());
        if let Some(gone) = needed.into_iter().find(|path| !path.exists()) {
            return Err(Error::Rejected(format!(
                "its tests need {}, which is gone; put it back, or make the suite again",
                gone.display()
            )));
        }
        let mut view = Self {
            root: toolchain.root.clone(),
            mounts: Vec::new(),
            symlinks: Vec::new(),
            private_folders: Vec::new(),
            settings: toolchain.settings.clone(),
            env: toolchain.env.clone(),
        };
        let system = SYSTEM.iter().map(PathBuf::from).filter(|path| path.exists());
        for path in system.chain(toolchain.mounts.iter().cloned()) {
            if !view.mounts.iter().any(|(outer, _)| path.starts_with(outer)) {
                view.mounts.push((path.clone(), path));
            }
        }
        for (path, source) in &toolchain.links {
            if source.ends_with("node_modules") {
                let packages = Path::new("/dependencies").join(path);
                view.link_packages(source, path, &packages);
                let written = NODE_SCRATCH
                    .iter()
                    .filter_map(|folder| source.join(folder).canonicalize().ok());
                view.private_folders.extend(
                    written.filter_map(|real| Some(packages.join(real.strip_prefix(source).ok()?))),
                );
                view.mounts.push((source.clone(), packages));
            } else {
                view.mounts.push((source.clone(), toolchain.root.join(path)));
            }
        }
        view.env.insert("HOME".into(), HOME.into());
        view.settings.extend([
            ("/etc/passwd".into(), format!("sandbox:x:1000:1000::{HOME}:/bin/sh\n")),
            ("/etc/group".into(), "sandbox:x:1000:\n".into()),
            ("/etc/hosts".into(), "127.0.0.1 localhost sandbox\n::1 localhost\n".into()),
        ]);
        Ok(view)
    }

    /// Makes `node_modules` a folder of links, so that tools can write their caches into it. A link
    /// that is there already is copied, so that a workspace's own packages lead into the copy.
    fn link_packages(&mut self, source: &Path, path: &str, packages: &Path) {
        for entry in fs::read_dir(source).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let inner = format!("{path}/{name}");
            match fs::read_link(entry.path()) {
                _ if NODE_CACHES.contains(&&*name) => {}
                Ok(target) => self.symlinks.push((inner, target)),
                Err(_) if name.starts_with('@') => {
                    self.link_packages(&entry.path(), &inner, &packages.join(name))
                }
                Err(_) => self.symlinks.push((inner, packages.join(name))),
            }
        }
    }
}

/// Covers the hidden files and folders, and any registry tokens, that lie within a mount.
pub fn hide_within(command: &mut Command, source: &Path, target: &Path, hidden: &[PathBuf]) {
    let Ok(real) = source.canonicalize() else { return };
    let tokens = CREDENTIALS.iter().filter_map(|name| real.join(name).canonicalize().ok());
    let mut covered: Vec<PathBuf> = Vec::new();
    for secret in hidden.iter().filter_map(|path| path.canonicalize().ok()).chain(tokens) {
        let Ok(inner) = secret.strip_prefix(&real) else { continue };
        if covered.iter().any(|outer| secret.starts_with(outer)) {
            continue;
        }
        let path = target.join(inner);
        if secret.is_dir() {
            command.arg("--tmpfs").arg(&path).arg("--remount-ro").arg(&path);
        } else {
            command.args(["--dev-bind", "/dev/null"]).arg(path);
        }
        covered.push(secret);
    }
}
