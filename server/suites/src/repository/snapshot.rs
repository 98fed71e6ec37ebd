//! Reads a project's tracked files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::process::Command;

use turnproof_domain::{Error, FileKind, Result, Snapshot, SnapshotFile, is_plain_path};
use turnproof_runtimes::command::Trust;

use super::secrets;

const MAX_FILES: usize = 20_000;
const MAX_BYTES: u64 = 256 << 20;
/// Folders that tools fill, which a project without git may not have listed as ignored.
const TOOL_FOLDERS: [&str; 10] = [
    ".git",
    ".hg",
    ".svn",
    ".turnproof",
    "node_modules",
    "__pycache__",
    ".pytest_cache",
    ".tox",
    ".nox",
    ".gradle",
];

/// Returns the snapshot, and the files that are left out of it with the reason for each.
pub fn take(
    folder: &Path,
    trust: Trust,
    links: &[PathBuf],
    hidden: &[PathBuf],
) -> Result<(Snapshot, BTreeMap<String, String>)> {
    let own_data = hidden
        .iter()
        .filter_map(|path| path.canonicalize().ok())
        .filter(|path| !folder.starts_with(path));
    let skipped: Vec<_> = links.iter().map(|path| folder.join(path)).chain(own_data).collect();
    // An upload's git settings could name a program for git to run.
    let tracked = (trust != Trust::Upload).then(|| tracked(folder)).flatten();
    let mut paths = tracked.unwrap_or_else(|| walked(folder, &skipped));
    // Cargo needs its lock file to work offline with the same versions, and libraries often ignore it.
    paths.extend(folder.join("Cargo.lock").exists().then(|| "Cargo.lock".into()));
    paths.retain(|path| {
        !path.iter().any(|name| name == "node_modules")
            && !skipped.iter().any(|one| folder.join(path).starts_with(one))
    });
    let too_large = |what: String| {
        Error::Input(format!(
            "the repository has over {what}, which is the limit; name one project's folder within it, or leave its large folders in place with --link"
        ))
    };
    if paths.len() > MAX_FILES {
        return Err(too_large(format!("{MAX_FILES} files")));
    }
    let mut snapshot = Snapshot::default();
    let mut withheld = BTreeMap::new();
    let mut bytes = 0;
    for path in paths {
        // Git still lists a file that has been deleted.
        let Ok(about) = fs::symlink_metadata(folder.join(&path)) else { continue };
        bytes += about.len();
        if bytes > MAX_BYTES {
            return Err(too_large(format!(
                "{} MiB of files, reached at {}",
                MAX_BYTES >> 20,
                path.display()
            )));
        }
        let name = path.to_string_lossy().into_owned();
        match read(folder, &path, &about) {
            Ok(Some(file)) => _ = snapshot.0.insert(name, file),
            Ok(None) => {}
            Err(why) => _ = withheld.insert(name, why),
        }
    }
    Ok((snapshot, withheld))
}

/// Returns nothing unless git tracks some file in this folder.
fn tracked(folder: &Path) -> Option<BTreeSet<PathBuf>> {
    let mut git = Command::new("git");
    git.args([
        "-c",
        "core.fsmonitor=false",
        "-c",
        "safe.directory=*",
        "ls-files",
        "-z",
        "--recurse-submodules",
    ]);
    let output = git
        .current_dir(folder)
        .env_remove("GIT_DIR")
        .env_remove("GIT_INDEX_FILE")
        .env_remove("GIT_WORK_TREE")
        .output()
        .ok()?;
    let names = output.stdout.split(|byte| *byte == 0).filter(|name| !name.is_empty());
    let paths: BTreeSet<PathBuf> =
        names.map(|name| std::ffi::OsStr::from_bytes(name).into()).collect();
    (output.status.success() && !paths.is_empty()).then_some(paths)
}

/// Lists what git would track, stopping just past the limit.
fn walked(folder: &Path, skipped: &[PathBuf]) -> BTreeSet<PathBuf> {
    let skipped = skipped.to_vec();
    let is_a_tools = |path: &Path| {
        TOOL_FOLDERS.iter().any(|name| path.ends_with(name))
            || ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"]
                .iter()
                .any(|mark| path.join(mark).exists())
            || (path.ends_with("target") && path.with_file_name("pom.xml").exists())
    };
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false).git_ignore(true).require_git(false);
    walk.filter_entry(move |entry| {
        !is_a_tools(entry.path()) && !skipped.iter().any(|one| entry.path() == one)
    });
    let files =
        walk.build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
    files
        .filter_map(|entry| Some(entry.path().strip_prefix(folder).ok()?.to_owned()))
        .take(MAX_FILES + 1)
        .collect()
}

/// An error is the reason for leaving the file out.
fn read(folder: &Path, path: &Path, about: &fs::Metadata) -> Result<Option<SnapshotFile>, String> {
    const LEAVES: &str = "it is a link that leads out of the repository";
    let whole = folder.join(path);
    let unreadable = |error: std::io::Error| format!("it could not be read: {error}");
    let name =
        path.to_str().filter(|name| is_plain_path(name)).ok_or("its name is not plain text")?;
    let real_folder = whole.parent().and_then(|parent| parent.canonicalize().ok());
    if real_folder.as_deref() != whole.parent() {
        return Err(LEAVES.into());
    } else if about.is_symlink() {
        let target = fs::read_link(&whole).map_err(unreadable)?;
        let ups = target.components().filter(|part| *part == Component::ParentDir).count();
        let stays = whole
            .canonicalize()
            .map_or(target.is_relative() && ups < path.components().count(), |real| {
                real.starts_with(folder)
            });
        let content = target.as_os_str().as_bytes().into();
        return if stays {
            Ok(Some(SnapshotFile { kind: FileKind::Link, content }))
        } else {
            Err(LEAVES.into())
        };
    } else if !about.is_file() {
        return Ok(None);
    }
    let content = fs::read(&whole).map_err(unreadable)?;
    if let Some(why) = secrets::sign_of(name, &content) {
        return Err(why);
    }
    let kind = if about.permissions().mode() & 0o100 == 0 {
        FileKind::Plain
    } else {
        FileKind::Executable
    };
    Ok(Some(SnapshotFile { kind, content }))
}
