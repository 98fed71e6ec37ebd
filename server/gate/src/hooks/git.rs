//! Installs the gate as git's pre-commit hook.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{COMMAND_MARKER, shell_quote};
use crate::{Error, Result, STATE_FOLDER, io_error, write_file};

const PREVIOUS_HOOK: &str = "pre-commit.before-turnproof";

pub fn install(root: &Path, command: &str) -> Result<(PathBuf, bool)> {
    let rev_parse = Command::new("git")
        .args([
            "rev-parse",
            "--git-path",
            "hooks/pre-commit",
            "--git-common-dir",
            "--show-toplevel",
            "--show-prefix",
        ])
        .current_dir(root)
        .output()
        .map_err(io_error("git".as_ref()))?;
    let answer = String::from_utf8_lossy(&rev_parse.stdout);
    let [path, git_dir, top, folder] = answer.lines().collect::<Vec<_>>()[..] else {
        return Err(Error::Input(format!("{} is not in a git repository", root.display())));
    };
    let path = root.join(path);
    let folder = shell_quote(&Path::new(".").join(folder));
    if ![git_dir, top].iter().any(|inside| path.starts_with(root.join(inside))) {
        return Err(Error::Input(format!(
            "core.hooksPath leads to {}, which other repositories may use too; add `{command}` to \
             a hook by hand",
            path.display()
        )));
    }
    // Work trees share their hooks, and each has a pin of its own or none.
    let line = format!(
        "if [ -d {folder}/{STATE_FOLDER} ]; then (cd {folder} && {command}) || exit $?; else echo \
         'turnproof: no tests are pinned here' >&2; fi\n"
    );
    let before = fs::read(&path).unwrap_or_default();
    let text = String::from_utf8_lossy(&before);
    if text.lines().any(|existing| {
        existing.contains(COMMAND_MARKER)
            && existing.starts_with(line.split("&&").next().unwrap_or_default())
    }) {
        return Ok((path, false));
    }
    let is_active =
        path.metadata().is_ok_and(|metadata| metadata.permissions().mode() & 0o100 != 0);
    let is_shell = |first: &str| {
        first.starts_with("#!")
            && first.split([' ', '/']).any(|word| matches!(word, "sh" | "bash" | "dash" | "zsh"))
    };
    let script = match text.split_once('\n') {
        // The gate's line goes at the top, since the rest may end in `exec` or `exit`.
        Some((first, rest)) if is_shell(first) && is_active && !path.is_symlink() => {
            format!("{first}\n{line}{rest}")
        }
        _ if path.symlink_metadata().is_ok() => {
            let kept = path.with_file_name(PREVIOUS_HOOK);
            if kept.exists() {
                return Err(Error::Input(format!(
                    "{} is in the way; add this to the hook by hand: {line}",
                    kept.display()
                )));
            }
            fs::rename(&path, &kept).map_err(io_error(&path))?;
            format!(
                "#!/bin/sh\n{line}earlier=\"$(dirname \"$0\")/{PREVIOUS_HOOK}\"\n[ ! -x \"$earlier\" ] \
                 || exec \"$earlier\" \"$@\"\n"
            )
        }
        _ => format!("#!/bin/sh\n{line}"),
    };
    write_file(&path, script.as_bytes())?;
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).map_err(io_error(&path))?;
    Ok((path, true))
}
