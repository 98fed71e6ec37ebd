//! An agent's working copy of a team's repository.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use turnproof_domain::{FileKind, Overlay, Repository, is_plain_path};
use turnproof_sandbox::command::View;
use walkdir::{DirEntry, WalkDir};

use super::folder::{
    Folder, MAX_DEPTH, MAX_FILE_BYTES, MAX_FILES, belongs_to_a_tool, remove_entry,
};

/// Folders that builds and test runs fill. They count only where the snapshot has files in them.
const OUTPUT_FOLDERS: [&str; 6] = ["target", "build", "dist", "coverage", "htmlcov", "out"];
/// Files that a build writes beside the sources.
const OUTPUT_FILES: [&str; 4] = ["Cargo.lock", "package-lock.json", ".log", ".tsbuildinfo"];

pub struct Checkout<'a> {
    pub folder: &'a Folder,
    pub repository: &'a Repository,
}

impl Checkout<'_> {
    /// Makes the working copy the snapshot with these edits. What builds have left there stays.
    pub fn restore(&self, overlay: &Overlay, view: &View) -> io::Result<()> {
        self.folder.create()?;
        let snapshot = &self.repository.snapshot;
        let deleted =
            overlay.iter().filter(|(_, edit)| edit.text.is_none()).map(|(path, _)| path.clone());
        let stale = self.new_files().into_iter().filter(|path| !overlay.contains_key(path));
        for path in deleted.chain(stale) {
            remove_entry(&self.folder.make_way_for(&path)?)?;
        }
        for (path, file) in snapshot.0.iter().filter(|(path, _)| !overlay.contains_key(*path)) {
            if file.kind == FileKind::Link {
                self.link(path, Path::new(std::ffi::OsStr::from_bytes(&file.content)))?;
            } else {
                self.write(path, &file.content)?;
            }
        }
        for (path, text) in
            overlay.iter().filter_map(|(path, edit)| Some((path, edit.text.as_ref()?)))
        {
            self.write(path, text.as_bytes())?;
        }
        // A mount's place must not be a link that the agent has left.
        for path in self.repository.toolchain.links.keys() {
            remove_entry(&self.folder.make_way_for(path)?)?;
        }
        view.symlinks.iter().try_for_each(|(path, target)| self.link(path, target))
    }

    fn write(&self, path: &str, content: &[u8]) -> io::Result<()> {
        self.folder.write(path, content)?;
        if self
            .repository
            .snapshot
            .0
            .get(path)
            .is_some_and(|file| file.kind == FileKind::Executable)
        {
            fs::set_permissions(self.folder.work().join(path), fs::Permissions::from_mode(0o755))?;
        }
        Ok(())
    }

    fn link(&self, path: &str, target: &Path) -> io::Result<()> {
        let place = self.folder.make_way_for(path)?;
        remove_entry(&place)?;
        symlink(target, place)
    }

    /// Reads how the agent has changed the text files. An error is its own doing.
    pub fn read(&self) -> io::Result<Overlay> {
        let snapshot = &self.repository.snapshot;
        let present: BTreeSet<String> = self.files().collect();
        let mut overlay = Overlay::new();
        let text_of = |path: &str, most: u64| {
            String::from_utf8(self.folder.read_plain_file(path, most)?)
                .ok()
                .filter(|text| !text.contains('\0'))
        };
        for (path, original) in
            snapshot.0.keys().filter_map(|path| Some((path, snapshot.text(path)?)))
        {
            let unreadable = || {
                io::Error::other(format!(
                    "{path} is no longer text, or has grown by over {} KiB",
                    MAX_FILE_BYTES >> 10
                ))
            };
            let text = present.contains(path).then(|| {
                text_of(path, original.len() as u64 + MAX_FILE_BYTES).ok_or_else(unreadable)
            });
            let text = text.transpose()?;
            if text.as_deref() != Some(original) {
                snapshot.edit(&mut overlay, path, text);
            }
        }
        for path in self.new_files() {
            if let Some(text) = text_of(&path, MAX_FILE_BYTES) {
                snapshot.edit(&mut overlay, &path, Some(text));
            }
            if overlay.len() > MAX_FILES {
                break;
            }
        }
        if overlay.len() > MAX_FILES {
            return Err(io::Error::other(format!("over {MAX_FILES} files were changed")));
        }
        Ok(overlay)
    }

    fn new_files(&self) -> Vec<String> {
        let is_output = |path: &str| OUTPUT_FILES.iter().any(|end| path.ends_with(end));
        self.files()
            .filter(|path| !self.repository.snapshot.0.contains_key(path) && !is_output(path))
            .collect()
    }

    /// Lists the plain files, without following a link and without what tools have made.
    pub fn files(&self) -> impl Iterator<Item = String> {
        let work = self.folder.work();
        let relative = move |entry: &DirEntry| {
            Some(entry.path().strip_prefix(&work).ok()?.to_str()?.to_owned())
        };
        let is_wanted = {
            let relative = relative.clone();
            move |entry: &DirEntry| {
                let Some(path) = relative(entry) else { return false };
                let files = &self.repository.snapshot.0;
                let prefix = format!("{path}/");
                let is_tracked = files.contains_key(&path)
                    || files
                        .range(prefix.clone()..)
                        .next()
                        .is_some_and(|(first, _)| first.starts_with(&prefix));
                let is_output = entry.file_type().is_dir()
                    && (OUTPUT_FOLDERS.iter().any(|name| entry.path().ends_with(name))
                        || path.ends_with(".egg-info"));
                is_tracked
                    || (is_plain_path(&path)
                        && entry.depth() <= 2 * MAX_DEPTH
                        && !is_output
                        && !belongs_to_a_tool(entry)
                        && !self.repository.toolchain.links.contains_key(&path))
            }
        };
        let entries =
            WalkDir::new(self.folder.work()).min_depth(1).into_iter().filter_entry(is_wanted);
        entries
            .flatten()
            .filter(|entry| entry.file_type().is_file())
            .filter_map(move |entry| relative(&entry))
    }
}
