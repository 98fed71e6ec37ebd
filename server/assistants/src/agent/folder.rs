//! A conversation's working folder. The agent can leave anything there, even links to host files.

use std::fs::{self, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Component, Path, PathBuf};
use turnproof_sandbox::AgentSandbox;

use turnproof_domain::{ConversationKey, Digest, Files, RunId, Workspace};
use turnproof_protocols::reply::MAX_PROGRAM_BYTES;
use walkdir::{DirEntry, WalkDir};

pub const MAX_FILES: usize = 200;
pub const MAX_FILE_BYTES: u64 = 256 << 10;
pub const MAX_DEPTH: usize = 16;
/// Folders that tools fill, and whose files are no part of the agent's answer.
const TOOL_FOLDERS: [&str; 2] = ["__pycache__", "node_modules"];

/// Removes the working folders of a run that is being deleted.
pub fn remove_agent_folders(data_dir: &Path, run: &RunId) {
    Folder::of_run(data_dir, run).remove();
}

pub struct Folder(pub PathBuf);

impl Folder {
    pub fn of_run(data_dir: &Path, run: &RunId) -> Self {
        Self(data_dir.join("agents").join(&run.0))
    }

    pub fn of_conversation(&self, key: &ConversationKey) -> Self {
        Self(self.0.join(Digest::of_json(key).short()))
    }

    pub fn work(&self) -> PathBuf {
        self.0.join("work")
    }

    /// Returns the agent's home folder, where it keeps its own history.
    pub fn home(&self) -> PathBuf {
        self.0.join("home")
    }

    pub fn create(&self) -> io::Result<()> {
        [self.work(), self.home(), self.0.join(AgentSandbox::BUILD_CACHE)]
            .iter()
            .try_for_each(fs::create_dir_all)
    }

    /// Keeps a copy of the agent's home from the start of an attempt. If that same attempt was begun
    /// before and lost, the copy is put back, so that the agent does not remember edits that are gone.
    pub async fn checkpoint_home(&self, attempt: &str) -> io::Result<()> {
        let (copy, label) = (self.0.join("home-before"), self.0.join("attempt"));
        let is_repeat = fs::read_to_string(&label).is_ok_and(|last| last == attempt);
        let (from, to) = if is_repeat { (copy, self.home()) } else { (self.home(), copy) };
        if !is_repeat {
            remove_entry(&label)?;
        }
        remove_entry(&to)?;
        // This copies a link as a link, and a pipe as a pipe.
        let copied = tokio::process::Command::new("cp")
            .args(["-a", "--reflink=auto"])
            .args([from, to])
            .output()
            .await?;
        if copied.status.success() { fs::write(label, attempt) } else { Ok(()) }
    }

    pub fn remove(&self) {
        if let Err(error) = fs::remove_dir_all(&self.0)
            && self.0.exists()
        {
            tracing::warn!("{} could not be removed: {error}", self.0.display());
        }
    }

    /// Resets the folder's tracked files to match `workspace`. That rolls a turn back, or undoes
    /// one that was not stored. Untracked files, such as the agent's own notes, are left alone.
    pub fn restore(&self, workspace: &Workspace) -> io::Result<()> {
        self.create()?;
        let (python, others) = self.list();
        // A Python file that cannot be read is removed too.
        let kept = self.read().unwrap_or_else(|_| self.read_others(&others, Files::new()).into());
        let tracked = python.iter().chain(kept.files().keys());
        for path in tracked.filter(|path| !workspace.files().contains_key(*path)) {
            let path = self.work().join(path);
            remove_entry(&path)?;
            // An empty folder that was left behind could still be imported as a package.
            for parent in path.ancestors().skip(1).take_while(|parent| *parent != self.work()) {
                drop(fs::remove_dir(parent));
            }
        }
        workspace.files().iter().try_for_each(|(path, text)| self.write(path, text.as_bytes()))
    }

    /// Reads the files that the agent left. An error means that its Python files cannot be graded.
    pub fn read(&self) -> io::Result<Workspace> {
        let (python, others) = self.list();
        if python.len() > MAX_FILES {
            return Err(io::Error::other(format!("there are over {MAX_FILES} Python files")));
        }
        let mut files = Files::new();
        for path in python {
            let bytes = self.read_plain_file(&path, MAX_FILE_BYTES).ok_or_else(|| {
                let limit = MAX_FILE_BYTES >> 10;
                io::Error::other(format!("{path} is not a plain file of at most {limit} KiB"))
            })?;
            let text = String::from_utf8_lossy(&bytes);
            files.insert(path, text.trim_start_matches('\u{feff}').into());
        }
        Ok(self.read_others(&others, files).into())
    }

    /// Lists the Python files and the other files, without following a link.
    pub fn list(&self) -> (Vec<String>, Vec<String>) {
        let work = self.work();
        let walk = WalkDir::new(&work).min_depth(1).max_depth(MAX_DEPTH).sort_by_file_name();
        let entries = walk.into_iter().filter_entry(|entry| !belongs_to_a_tool(entry)).flatten();
        entries
            .filter(|entry| !entry.file_type().is_dir())
            .filter_map(|entry| Some(entry.path().strip_prefix(&work).ok()?.to_str()?.to_owned()))
            .partition(|path| path.ends_with(".py"))
    }

    /// Adds the text files for which there is room. A log or a binary must not fail a turn.
    fn read_others(&self, paths: &[String], mut files: Files) -> Files {
        let mut bytes: usize = files.values().map(String::len).sum();
        for path in paths {
            if files.len() >= MAX_FILES {
                break;
            }
            let text = self
                .read_plain_file(path, MAX_FILE_BYTES)
                .and_then(|bytes| String::from_utf8(bytes).ok());
            if let Some(text) = text.filter(|text| !text.contains('\0'))
                && bytes + text.len() <= MAX_PROGRAM_BYTES
            {
                bytes += text.len();
                files.insert(path.clone(), text);
            }
        }
        files
    }

    /// Reads a regular file. Returns `None` for a link, a pipe, or a file that is too large.
    pub fn read_plain_file(&self, path: &str, max_bytes: u64) -> Option<Vec<u8>> {
        let file = OpenOptions::new()
            .read(true)
            .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
            .open(self.work().join(path))
            .ok()?;
        file.metadata().ok().filter(|about| about.is_file() && about.len() <= max_bytes)?;
        let mut bytes = Vec::new();
        file.take(max_bytes).read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }

    /// Makes the folders above a file, in place of whatever is in their way, and returns its path. The
    /// agent is not running, so nothing can put a link back before that path is used.
    pub fn make_way_for(&self, path: &str) -> io::Result<PathBuf> {
        let mut target = self.work();
        for component in Path::new(path).components() {
            let Component::Normal(name) = component else {
                return Err(io::Error::other(format!("{path} is outside the working folder")));
            };
            if !fs::symlink_metadata(&target).is_ok_and(|about| about.is_dir()) {
                remove_entry(&target)?;
                fs::create_dir(&target)?;
            }
            target.push(name);
        }
        Ok(target)
    }

    pub fn write(&self, path: &str, content: &[u8]) -> io::Result<()> {
        let target = self.make_way_for(path)?;
        // A file that is already right keeps its mode and its time.
        if self.read_plain_file(path, content.len() as u64).is_some_and(|bytes| bytes == content) {
            return Ok(());
        }
        remove_entry(&target)?;
        fs::File::create_new(target)?.write_all(content)
    }
}

/// Says whether an entry is a tool's state: a hidden file, a cache or a virtual environment.
pub fn belongs_to_a_tool(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    if !entry.file_type().is_dir() {
        return name.starts_with('.') && !name.ends_with(".py");
    }
    name.starts_with('.')
        || TOOL_FOLDERS.contains(&&*name)
        || fs::symlink_metadata(entry.path().join("pyvenv.cfg")).is_ok()
}

/// Removes a file, a link or a folder, if there is one.
pub fn remove_entry(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(about) if about.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn workspace(files: &[(&str, &str)]) -> Workspace {
        files
            .iter()
            .map(|(path, text)| (path.to_string(), text.to_string()))
            .collect::<Files>()
            .into()
    }

    fn folder_with(files: &[(&str, &str)]) -> (tempfile::TempDir, Folder) {
        let scratch = tempfile::tempdir().unwrap();
        let folder = Folder(scratch.path().join("conversation"));
        folder.restore(&workspace(files)).unwrap();
        (scratch, folder)
    }

    #[test]
    fn a_tools_state_and_files_that_are_not_small_texts_are_neither_read_nor_rolled_back() {
        let log = "x".repeat(MAX_FILE_BYTES as usize + 1);
        let untracked = [
            (".git/a.py", ""),
            (".notes", ""),
            ("env/pyvenv.cfg", ""),
            ("env/a.py", ""),
            ("a/__pycache__/b", ""),
            ("a.bin", "\0"),
            ("run.log", &log),
        ];
        let tracked = [("a/b.py", "1"), ("a/c.json", "{}")];
        let (_scratch, folder) = folder_with(&[&untracked[..], &tracked].concat());
        assert_eq!(folder.read().unwrap(), workspace(&tracked));
        folder.restore(&Workspace::default()).unwrap();
        assert_eq!(folder.read().unwrap(), Workspace::default());
        assert!(untracked.iter().all(|(path, _)| folder.work().join(path).exists()));
    }

    #[test]
    fn a_link_in_place_of_a_folder_is_never_followed() {
        let (scratch, folder) = folder_with(&[]);
        let outside = scratch.path().join("outside");
        fs::create_dir(&outside).unwrap();
        fs::write(outside.join("a.py"), "secret").unwrap();
        std::os::unix::fs::symlink(&outside, folder.work().join("pkg")).unwrap();
        assert_eq!(folder.read().unwrap(), Workspace::default());

        let wanted = workspace(&[("pkg/a.py", "ours")]);
        folder.restore(&wanted).unwrap();
        assert_eq!(folder.read().unwrap(), wanted);
        assert_eq!(fs::read_to_string(outside.join("a.py")).unwrap(), "secret");
        assert!(folder.restore(&workspace(&[("../escaped.py", "")])).is_err());
    }
}
