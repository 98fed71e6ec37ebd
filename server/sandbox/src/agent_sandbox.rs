//! The sandbox in which a coding agent runs. Unlike code under test, an agent may start programs.
//! It has no network, and of the host's files it sees only the system's programs and its own.

use std::path::{Path, PathBuf};

use tokio::process::Command;

use crate::Python;
use crate::command::{BUILD_CACHE, View, hide_within};

const LAUNCHER: &str =
    concat!(include_str!("../python/resource_use.py"), include_str!("../python/agent_launcher.py"));
const SYSTEM: [&str; 8] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib64",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/ssl/certs",
];
const SOCKET: &str = "/run/relay";
/// The files from which a program learns its user's name and its host's.
const IDENTITY: [(&str, &str); 3] = [
    ("/etc/passwd", "sandbox:x:1000:1000::/agent/home:/bin/bash\n"),
    ("/etc/group", "sandbox:x:1000:\n"),
    ("/etc/hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n"),
];

pub struct AgentSandbox<'a> {
    pub python: &'a Python,
    /// The agent's working folder. Only this and `home` outlast a call.
    pub work: &'a Path,
    pub home: &'a Path,
    /// The host's Unix socket to which connections to [`Self::PORT`] are forwarded.
    pub socket: &'a Path,
    /// Host paths that are mounted read-only, at the same paths inside the sandbox.
    pub mounts: &'a [PathBuf],
    /// Paths that the agent must not see, even if they are within a mount.
    pub hidden: &'a [PathBuf],
    /// The toolchain of a team's repository.
    pub project: Option<&'a View>,
    /// A folder for the settings files that are mounted. It must last as long as the process.
    pub scratch: &'a Path,
}

impl AgentSandbox<'_> {
    /// The port at which the agent reaches its model, on the sandbox's own loopback interface.
    pub const PORT: u16 = 8471;
    /// The folder beside `work` that holds the compilers' caches, for a team's repository.
    pub const BUILD_CACHE: &'static str = "build-cache";

    /// Builds the command that runs `program` in the sandbox. The caller adds the agent's arguments
    /// and environment. Killing the process ends everything that it started.
    pub fn command(&self, program: &Path) -> std::io::Result<Command> {
        let mut command = Command::new(which::which("bwrap").unwrap_or_else(|_| "bwrap".into()));
        command
            .env_clear()
            .args([
                "--unshare-all",
                "--unshare-user",
                "--uid",
                "1000",
                "--gid",
                "1000",
                "--cap-drop",
                "ALL",
            ])
            .args(["--die-with-parent", "--as-pid-1", "--new-session", "--hostname", "sandbox"])
            .args(["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]);
        let interpreter = [self.python.prefix.join("lib"), self.python.executable.clone()];
        let mut visible: Vec<&Path> = Vec::new();
        for path in SYSTEM
            .iter()
            .map(Path::new)
            .chain(interpreter.iter().chain(self.mounts).map(AsRef::as_ref))
        {
            if !visible.iter().any(|outer| path.starts_with(outer)) {
                command.arg("--ro-bind-try").args([path, path]);
                visible.push(path);
            }
        }
        for outer in &visible {
            hide_within(&mut command, outer, outer, self.hidden);
        }
        let work = self.project.map_or(Path::new("/agent/work"), |view| &view.root);
        let mut binds = vec![("--bind", self.work.to_owned(), work.to_owned())];
        let mut path: Vec<_> = self.mounts.iter().map(|mount| mount.join("bin")).collect();
        let mut settings = self.project.map(|view| view.settings.clone()).unwrap_or_default();
        settings.extend(IDENTITY.map(|(path, text)| (path.into(), text.into())));
        let mut read_only = self.project.map(|view| view.mounts.clone()).unwrap_or_default();
        for (position, (target, text)) in settings.into_iter().enumerate() {
            let source = self.scratch.join(position.to_string());
            std::fs::write(&source, text)?;
            read_only.push((source, target));
        }
        read_only.retain(|(_, target)| {
            target.starts_with(work) || !visible.iter().any(|outer| target.starts_with(outer))
        });
        binds.extend(read_only.into_iter().map(|(source, target)| ("--ro-bind", source, target)));
        if let Some(view) = self.project {
            binds.push(("--bind", self.work.with_file_name(Self::BUILD_CACHE), BUILD_CACHE.into()));
            command.envs(&view.env);
            path.splice(..0, view.env.get("PATH").into_iter().flat_map(std::env::split_paths));
        }
        binds.sort_by_key(|(.., target)| target.components().count());
        for (option, source, target) in &binds {
            command.arg(option).args([source, target]);
            if *option == "--ro-bind" {
                hide_within(&mut command, source, target, self.hidden);
            }
        }
        for (outside, inside) in [(self.home, "/agent/home"), (self.socket, SOCKET)] {
            command.arg("--bind").arg(outside).arg(inside);
        }
        let folders =
            path.into_iter().chain(["/usr/local/bin", "/usr/bin", "/bin"].map(PathBuf::from));
        command
            .envs([
                ("HOME", "/agent/home"),
                ("LANG", "C.UTF-8"),
                ("TERM", "dumb"),
                ("NO_COLOR", "1"),
            ])
            .envs(std::env::join_paths(folders).ok().map(|path| ("PATH", path)))
            .arg("--chdir")
            .arg(work)
            .arg(&self.python.executable)
            .args(["-I", "-S", "-c", LAUNCHER, &Self::PORT.to_string(), SOCKET])
            .arg(program)
            // A separate process group does not get the terminal's Ctrl-C; the server handles that.
            .process_group(0)
            .kill_on_drop(true);
        Ok(command)
    }
}
