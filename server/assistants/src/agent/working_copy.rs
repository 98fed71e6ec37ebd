//! The files that an agent works on in one turn: a function task's, or a repository's.

use std::io;
use turnproof_syntax::Language;

use turnproof_domain::{Error, Files, VisibleTests, Workspace, is_plain_path};
use turnproof_sandbox::command::View;

use super::activity::{self, Fingerprint};
use super::checkout::Checkout;
use super::folder::{Folder, MAX_FILE_BYTES};
use crate::Request;

const MAX_ADDED_FILES: usize = 20;
const MAX_ADDED_BYTES: usize = 64 << 10;

/// Checks the files that a run adds to each working copy. They are notes and settings, which no
/// grading sees.
pub fn check_added_files(files: &Files) -> Result<(), Error> {
    if files.len() > MAX_ADDED_FILES {
        return Err(Error::Input(format!("a run can add at most {MAX_ADDED_FILES} files")));
    }
    for (path, text) in files {
        let why = if !is_plain_path(path) {
            "must be a path within the working copy, such as AGENTS.md"
        } else if files.keys().any(|other| other.starts_with(&format!("{path}/"))) {
            "is also the folder of another added file"
        } else if Language::of_path(path).is_some() {
            "is source code, which the agent could use but the tests would not find"
        } else if text.len() > MAX_ADDED_BYTES || text.contains('\0') {
            "must be plain text of at most 64 KiB"
        } else {
            continue;
        };
        return Err(Error::Input(format!("the added file {path:?} {why}")));
    }
    Ok(())
}

pub struct WorkingCopy<'a> {
    folder: &'a Folder,
    checkout: Option<Checkout<'a>>,
    added_files: &'a Files,
    pub main_file: &'a str,
    /// The text of the file of tests that a function task gives.
    test_file: Option<&'a str>,
    /// The command that runs the tests, if there are any.
    pub test_command: Option<Vec<String>>,
    /// The files that the turn starts from.
    pub before: Workspace,
}

impl<'a> WorkingCopy<'a> {
    pub fn new(folder: &'a Folder, request: &'a Request<'a>) -> Self {
        let checkout = request.project.map(|(repository, _)| Checkout { folder, repository });
        let test_file = request.visible_tests.as_ref().and_then(|tests| tests.source.as_deref());
        let test_command = match &checkout {
            Some(checkout) => Some(checkout.repository.tests.plain_command.clone()),
            None => test_file.map(|_| VisibleTests::COMMAND.map(String::from).into()),
        };
        let untouched =
            if checkout.is_some() { Workspace::unchanged() } else { Workspace::default() };
        let before = request.workspace.cloned().unwrap_or(untouched);
        Self {
            folder,
            checkout,
            added_files: &request.added_files,
            main_file: request.main_file,
            test_file,
            test_command,
            before,
        }
    }

    /// Writes the files that the turn starts from. Returns a repository's toolchain.
    pub fn restore(&self) -> io::Result<Option<View>> {
        let overlay = self.before.overlay().cloned().unwrap_or_default();
        let mut view = None;
        if let Some(checkout) = &self.checkout {
            let toolchain = View::of(&checkout.repository.toolchain).map_err(io::Error::other)?;
            checkout.restore(&overlay, view.insert(toolchain))?;
        } else {
            self.folder.restore(&self.before)?;
        }
        for (path, text) in self.added_files {
            // An added file that the agent has changed is part of its workspace from then on.
            if !overlay.contains_key(path) && !self.before.files().contains_key(path) {
                self.folder.write(path, text.as_bytes())?;
            }
        }
        if let Some(text) = self.test_file {
            self.folder.write(VisibleTests::FILE, text.as_bytes())?;
        }
        Ok(view)
    }

    pub fn fingerprint(&self) -> Fingerprint {
        let paths: Vec<String> = match &self.checkout {
            Some(checkout) => checkout.files().collect(),
            None if self.main_file.ends_with(".py") => self.folder.list().0,
            None => vec![self.main_file.into()],
        };
        Fingerprint::of(&self.folder.work(), paths)
    }

    /// Reads what the agent has left, without the files that it was given. An error is its own doing.
    pub fn read(&self) -> io::Result<Workspace> {
        let is_given = |path: &String, text: Option<&String>| {
            (self.test_file.is_some() && path == VisibleTests::FILE)
                || (text.is_some() && self.added_files.get(path) == text)
        };
        if let Some(checkout) = &self.checkout {
            let mut overlay = checkout.read()?;
            overlay.retain(|path, edit| !is_given(path, edit.text.as_ref()));
            return Ok(Workspace::over_snapshot(overlay));
        }
        let mut files = self.folder.read()?.files().clone();
        files.retain(|path, text| !is_given(path, Some(text)));
        Ok(files.into())
    }

    /// Says whether the agent changed, skipped or deleted a test in leaving these files.
    pub fn has_changed_tests(&self, after: &Workspace) -> bool {
        if let Some(checkout) = &self.checkout {
            return activity::changes_tests(checkout.repository, [&self.before, after]);
        }
        let left =
            self.folder.read_plain_file(VisibleTests::FILE, MAX_FILE_BYTES).unwrap_or_default();
        self.test_file
            .is_some_and(|given| activity::tampers(given, &String::from_utf8_lossy(&left)))
    }
}
