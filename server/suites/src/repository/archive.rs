//! Unpacks an uploaded project.

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;
use turnproof_domain::{Error, Result};

pub const MAX_ARCHIVE_BYTES: u64 = 512 << 20;
/// These allow for installed dependencies, which are no part of the snapshot.
const MAX_UNPACKED_BYTES: u64 = 2 << 30;
const MAX_ENTRIES: usize = 200_000;

/// Unpacks a ZIP or tar file, gzipped or not, into an empty folder. Returns the project's top folder,
/// which is the archive's own if that is all that it holds.
pub fn unpack(archive: &Path, into: &Path) -> Result<PathBuf> {
    let unpacked = || {
        let mut file = File::open(archive)?;
        let mut start = [0; 2];
        file.read_exact(&mut start).and_then(|()| file.rewind())?;
        match &start {
            b"PK" => unzip(file, into)?,
            [0x1f, 0x8b] => untar(GzDecoder::new(file), into)?,
            _ => untar(file, into)?,
        }
        let entries = fs::read_dir(into)?.collect::<io::Result<Vec<_>>>()?;
        let entries: Vec<_> =
            entries.into_iter().filter(|entry| entry.file_name() != "__MACOSX").collect();
        io::Result::Ok(match &entries[..] {
            [only] if only.file_type()?.is_dir() => only.path(),
            _ => into.to_owned(),
        })
    };
    unpacked().map_err(|error| Error::Input(format!("the archive could not be unpacked ({error}); give a .zip, .tar or .tar.gz file of the project")))
}

fn past_the_limits() -> io::Error {
    io::Error::other(format!(
        "it holds over {MAX_ENTRIES} files or {} GiB",
        MAX_UNPACKED_BYTES >> 30
    ))
}

fn leaves(path: &Path) -> io::Error {
    io::Error::other(format!("{} leads out of it", path.display()))
}

fn untar(reader: impl Read, into: &Path) -> io::Result<()> {
    let mut archive = tar::Archive::new(reader);
    let mut bytes = 0_u64;
    for (number, entry) in archive.entries()?.enumerate() {
        let mut entry = entry?;
        bytes = bytes.saturating_add(entry.size());
        if number >= MAX_ENTRIES || bytes > MAX_UNPACKED_BYTES {
            return Err(past_the_limits());
        }
        // A folder's own mode could keep its files from being written or removed.
        if !entry.header().entry_type().is_dir() && !entry.unpack_in(into)? {
            return Err(leaves(&entry.path()?));
        }
    }
    Ok(())
}

/// The links are made last, so that no file is written through one.
fn unzip(file: File, into: &Path) -> io::Result<()> {
    let mut archive = zip::ZipArchive::new(file)?;
    let mut room = MAX_UNPACKED_BYTES;
    let mut links = Vec::new();
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        let name = PathBuf::from(String::from_utf8_lossy(entry.name_raw()).into_owned());
        let path = into.join(entry.enclosed_name().ok_or_else(|| leaves(&name))?);
        if index >= MAX_ENTRIES {
            return Err(past_the_limits());
        }
        fs::create_dir_all(path.parent().unwrap_or(into))?;
        if entry.is_symlink() {
            links.push((io::read_to_string(entry.take(4096))?, path));
        } else if entry.is_file() {
            let mode =
                if entry.unix_mode().is_some_and(|mode| mode & 0o100 != 0) { 0o755 } else { 0o644 };
            let mut file = File::create(path)?;
            file.set_permissions(fs::Permissions::from_mode(mode))?;
            room -= io::copy(&mut (&mut entry).take(room), &mut file)?;
            if room == 0 {
                return Err(past_the_limits());
            }
        }
    }
    links.into_iter().try_for_each(|(target, path)| std::os::unix::fs::symlink(target, path))
}
