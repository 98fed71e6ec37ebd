//! Packs the folder of a Harbor job, so that it is read as its ZIP file would be.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use tempfile::NamedTempFile;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::{MAX_UNPACKED_BYTES, too_large};

pub const RESULT: &str = "result.json";
/// A trial's own folders, in which a task can leave a file of any name.
const INNER: [&str; 4] = ["agent", "verifier", "artifacts", "steps"];
const MAX_DEPTH: usize = 8;

pub fn is_result(path: &str) -> bool {
    let mut names = path.rsplit(['/', '\\']);
    names.next() == Some(RESULT) && !names.any(|folder| INNER.contains(&folder))
}

/// Makes an archive of what is read of a job's folder. The same files give the same archive.
pub fn pack_job(folder: &Path) -> io::Result<NamedTempFile> {
    let mut archive = ZipWriter::new(NamedTempFile::new()?);
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    let (mut waiting, mut room, mut has_result) = (vec![String::new()], MAX_UNPACKED_BYTES, false);
    while let Some(prefix) = waiting.pop() {
        let mut entries =
            std::fs::read_dir(folder.join(&prefix))?.collect::<io::Result<Vec<_>>>()?;
        entries.sort_by_key(std::fs::DirEntry::file_name);
        for entry in entries {
            let (name, kind) =
                (entry.file_name().to_string_lossy().into_owned(), entry.file_type()?);
            let path = format!("{prefix}{name}");
            if kind.is_dir() && name != "artifacts" && path.split('/').count() < MAX_DEPTH {
                waiting.push(path + "/");
            } else if kind.is_file()
                && (is_result(&path) || ["trial.log", "trajectory.json"].contains(&&*name))
            {
                has_result |= name == RESULT;
                archive.start_file(path, options)?;
                room -= io::copy(&mut File::open(entry.path())?.take(room), &mut archive)?;
            }
            if room == 0 {
                return Err(too_large("its results and trajectories are", MAX_UNPACKED_BYTES));
            }
        }
    }
    if !has_result {
        return Err(io::Error::other("it is a folder, and no Harbor job's; name the files in it"));
    }
    Ok(archive.finish()?)
}
