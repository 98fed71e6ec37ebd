//! A conversation's working folder. The agent can leave anything in it, links to the host's files too.

use std::fs::{self, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use turnproof_domain::{ConversationKey, Digest, Modules, RunId};

const SOLUTION: &str = "solution.py";
const MAX_FILES: usize = 50;
const MAX_FILE_BYTES: u64 = 256 << 10;

/// The Python files at the top of the working folder.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Files {
    pub solution: Option<String>,
    pub modules: Modules,
}

pub struct Folder(pub PathBuf);

impl Folder {
    pub fn of_run(data_dir: &Path, run: &RunId) -> Self {
        Self(data_dir.join("agents").join(&run.0))
    }

    pub fn of(data_dir: &Path, run: &RunId, key: &ConversationKey) -> Self {
        Self(Self::of_run(data_dir, run).0.join(Digest::of_json(key).short()))
    }

    pub fn work(&self) -> PathBuf {
        self.0.join("work")
    }

    /// Where the agent keeps its own history.
    pub fn home(&self) -> PathBuf {
        self.0.join("home")
    }

    pub fn remove(&self) {
        if let Err(error) = fs::remove_dir_all(&self.0)
            && self.0.exists()
        {
            tracing::warn!("{} could not be removed: {error}", self.0.display());
        }
    }

    fn python_files(&self) -> io::Result<Vec<String>> {
        let names = fs::read_dir(self.work())?
            .filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        Ok(names.filter(|name| name.ends_with(".py")).collect())
    }

    /// Undoes whatever a turn that was not stored did to the Python files.
    pub fn restore(&self, files: &Files) -> io::Result<()> {
        [self.work(), self.home()].iter().try_for_each(fs::create_dir_all)?;
        for path in self.python_files()?.iter().map(|name| self.work().join(name)) {
            fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path))?;
        }
        let solution = files.solution.iter().map(|text| (SOLUTION, text));
        for (name, text) in solution.chain(files.modules.iter().map(|(name, text)| (&**name, text)))
        {
            fs::File::create_new(self.work().join(name))?.write_all(text.as_bytes())?;
        }
        Ok(())
    }

    /// An error here is the agent's doing.
    pub fn read(&self) -> io::Result<Files> {
        let (names, mut modules) = (self.python_files()?, Modules::new());
        if names.len() > MAX_FILES {
            return Err(io::Error::other(format!("there are over {MAX_FILES} Python files")));
        }
        for name in names {
            let opened = OpenOptions::new()
                .read(true)
                .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
                .open(self.work().join(&name));
            let is_fit = |file: &fs::File| {
                file.metadata().is_ok_and(|about| about.is_file() && about.len() <= MAX_FILE_BYTES)
            };
            let file = opened.ok().filter(is_fit).ok_or_else(|| {
                io::Error::other(format!(
                    "{name} is not a plain file of at most {} KiB",
                    MAX_FILE_BYTES >> 10
                ))
            })?;
            let mut bytes = Vec::new();
            file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
            modules.insert(
                name,
                String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into(),
            );
        }
        Ok(Files { solution: modules.remove(SOLUTION), modules })
    }
}
