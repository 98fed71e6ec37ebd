//! The sandbox in which a coding agent runs. Unlike code under test, an agent may start programs.
//! It has no network, and of the host's files it sees only the system's programs and its own.

use std::path::{Path, PathBuf};

use tokio::process::Command;

use crate::Python;

const LAUNCHER: &str = include_str!("../python/agent_launcher.py");
const SYSTEM: [&str; 9] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib64",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/hosts",
    "/etc/ssl/certs",
];
const SOCKET: &str = "/run/relay";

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
}

impl AgentSandbox<'_> {
    /// The port at which the agent reaches its model, on the sandbox's own loopback interface.
    pub const PORT: u16 = 8471;

    /// Builds the command that runs `program` in the sandbox. The caller adds the agent's arguments
    /// and environment. Killing the process ends everything that it started.
    pub fn command(&self, program: &Path) -> Command {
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
            .args(["--die-with-parent", "--new-session", "--hostname", "sandbox"])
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
            let Ok(real) = outer.canonicalize() else { continue };
            for inner in self.hidden.iter().filter_map(|secret| secret.strip_prefix(&real).ok()) {
                let path = outer.join(inner);
                if path.is_dir() {
                    command.arg("--tmpfs")
                } else {
                    command.args(["--ro-bind", "/dev/null"])
                }
                .arg(path);
            }
        }
        for (outside, inside) in
            [(self.work, "/agent/work"), (self.home, "/agent/home"), (self.socket, SOCKET)]
        {
            command.arg("--bind").arg(outside).arg(inside);
        }
        let folders = self
            .mounts
            .iter()
            .map(|mount| mount.join("bin"))
            .chain(["/usr/local/bin", "/usr/bin", "/bin"].map(PathBuf::from));
        command
            .envs([
                ("HOME", "/agent/home"),
                ("LANG", "C.UTF-8"),
                ("TERM", "dumb"),
                ("NO_COLOR", "1"),
            ])
            .envs(std::env::join_paths(folders).ok().map(|path| ("PATH", path)))
            .args(["--chdir", "/agent/work"])
            .arg(&self.python.executable)
            .args(["-I", "-S", "-c", LAUNCHER, &Self::PORT.to_string(), SOCKET])
            .arg(program)
            // A separate process group does not get the terminal's Ctrl-C; the server handles that.
            .process_group(0)
            .kill_on_drop(true);
        command
    }
}
