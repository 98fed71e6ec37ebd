//! Free space on the data folder's disk. Opening the database and deleting from it both need a
//! little space, so a reserve file holds some back for when the disk is full.

use std::fs::{self, File};
use std::path::Path;

use rustix::fs::FallocateFlags;

use crate::{Error, Result};

const RESERVE: &str = "reserve";
const MAX_RESERVED_BYTES: u64 = 8 << 20;
/// With less free space than this, the disk counts as full: writes fail now or soon will.
const MIN_FREE_BYTES: u64 = 256 << 10;

pub fn free_bytes(data_dir: &Path) -> Option<u64> {
    rustix::fs::statvfs(data_dir).ok().map(|disk| disk.f_bavail * disk.f_frsize)
}

/// Creates the reserve file, from at most an eighth of the free space. Failures are ignored, since
/// Turnproof works without it.
pub fn hold_reserve(data_dir: &Path) {
    let (path, bytes) = (data_dir.join(RESERVE), free_bytes(data_dir).unwrap_or(0) / 8);
    let (held, wanted) =
        (fs::metadata(&path).map_or(0, |about| about.len()), bytes.min(MAX_RESERVED_BYTES));
    if wanted >= MIN_FREE_BYTES
        && held < wanted / 2
        && let Ok(file) = File::create(&path)
    {
        _ = rustix::fs::fallocate(file, FallocateFlags::empty(), 0, wanted);
    }
}

/// Runs `work`. If it fails because the disk is full, deletes the reserve file and retries.
pub async fn with_reserve<T, F: Future<Output = Result<T>>>(
    data_dir: &Path,
    work: impl Fn() -> F,
) -> Result<T> {
    let first = work().await;
    let lacks_room = matches!(first, Err(Error::DiskFull)) || (first.is_err() && is_full(data_dir));
    if lacks_room && fs::remove_file(data_dir.join(RESERVE)).is_ok() {
        return work().await;
    }
    first
}

pub fn is_full(data_dir: &Path) -> bool {
    free_bytes(data_dir).is_some_and(|free| free < MIN_FREE_BYTES)
}
