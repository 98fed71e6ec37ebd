//! The bubblewrap command, the outer layer of isolation. It limits what the sandbox can see.

use std::io;
use std::path::Path;
use std::process::Stdio;

use serde::de::DeserializeOwned;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::{Error, Packages, Python};

const BOOT: &str = include_str!("../python/boot.py");
/// The user that a sandbox runs as when root starts it.
pub const NOBODY: u32 = 65534;
pub const PACKAGES_PATH: &str = "/packages";

/// Only libraries are mounted. The rest of `/usr` and of Python's prefix can hold users' files.
const SYSTEM_LIBRARIES: [&str; 5] =
    ["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/etc/ld.so.cache"];

/// Starts the arguments for a sandbox that has nothing in it but Python.
pub fn with_python(python: &Python) -> Command {
    let mut command = Command::new("bwrap");
    command
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
        .args(["--unshare-net", "--unshare-pid", "--unshare-ipc", "--unshare-uts"])
        .args(["--unshare-cgroup-try", "--new-session", "--hostname", "sandbox", "--clearenv"]);
    if rustix::process::geteuid().is_root() {
        // The harness keeps these capabilities just long enough to become an unprivileged user.
        command.args(["--cap-drop", "ALL", "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]);
    } else {
        command.args(["--unshare-user", "--uid", "1000", "--gid", "1000"]);
    }

    let own = [python.prefix.join("lib"), python.prefix.join("lib64"), python.executable.clone()];
    for path in SYSTEM_LIBRARIES.iter().map(Path::new).chain(own.iter().map(AsRef::as_ref)) {
        // Parent folders that bubblewrap creates implicitly can be closed to the unprivileged user.
        command.arg("--dir").args(path.parent());
        command.arg("--ro-bind-try").args([path, path]);
    }
    command.args(["--setenv", "LD_LIBRARY_PATH"]).arg(python.prefix.join("lib"));
    command
}

pub fn command(python: &Python, packages: Option<&Packages>) -> Command {
    let mut command = with_python(python);
    if let Some(packages) = packages {
        command.arg("--ro-bind").arg(&packages.folder).arg(PACKAGES_PATH);
    }
    command.args(["--dir", "/dev"]);
    for device in ["/dev/null", "/dev/urandom"] {
        command.args(["--dev-bind", device, device]);
    }
    command
        .args(["--proc", "/proc", "--dir", "/tmp", "--remount-ro", "/", "--chdir", "/"])
        // Fix the hash seed, so that the order of a set cannot change a verdict.
        .args(["--setenv", "PYTHONHASHSEED", "0"])
        // Otherwise each thread reserves 64 MiB of the memory limit.
        .args(["--setenv", "MALLOC_ARENA_MAX", "1"])
        .arg(&python.executable)
        .args(["-S", "-s", "-B", "-X", "utf8", "-c", BOOT]);
    command
}

/// Gives a launcher its job, and reads its answer. Dropping the future ends all that it started.
pub async fn launch<T: DeserializeOwned>(mut command: Command, job: &[u8]) -> Result<T, Error> {
    let fault = |error: io::Error| match error.kind() {
        io::ErrorKind::NotFound => Error::NoBubblewrap,
        _ => Error::Fault(error.to_string()),
    };
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // Ctrl-C in the terminal is the server's to handle.
    let mut child = command.process_group(0).spawn().map_err(fault)?;
    // The launcher ends when this closes, so it is held until the answer has come.
    let mut stdin = child.stdin.take();
    let feed = async {
        if let Some(stdin) = &mut stdin {
            drop(stdin.write_all(job).await);
        }
    };
    let (output, ()) = tokio::join!(child.wait_with_output(), feed);
    let output = output.map_err(fault)?;
    serde_json::from_slice(&output.stdout).map_err(|_| {
        let said = String::from_utf8_lossy(&output.stderr);
        tracing::debug!("the sandbox said: {said}");
        Error::Fault(said.lines().last().unwrap_or("bubblewrap gave no reason").into())
    })
}
