//! One process at a time works on a run. The kernel frees a dead process's lock at once, so a
//! crashed run can be resumed with no wait and a stale holder cannot exist.

use std::fs::{File, TryLockError};
use std::time::Duration;

use turnproof_domain::{Error, Result, RunId};

use crate::Store;

/// How many times to try for a run's lock, and the wait between tries. Retries are needed because a
/// reader holds the lock for a moment when it checks for crashed runs.
const LOCK_RETRIES: (u32, Duration) = (20, Duration::from_millis(50));

impl Store {
    /// Takes a run's lock, which is held until the file is dropped.
    pub async fn lock(&self, id: &RunId) -> Result<File> {
        let (tries, wait) = LOCK_RETRIES;
        for _ in 0..tries {
            if let Some(lock) = self.try_lock(&id.0)? {
                return Ok(lock);
            }
            tokio::time::sleep(wait).await;
        }
        Err(Error::Conflict(format!(
            "run {id} is busy: it is running, being graded, or waiting for the replies that were \
             on their way when it was paused. Try again when that is over"
        )))
    }

    /// Takes the lock with this name, unless someone holds it.
    pub fn try_lock(&self, name: &str) -> Result<Option<File>> {
        let path = self.locks.join(name);
        let unusable = |source| Error::io(path.display().to_string(), source);
        let file = File::create(&path).map_err(unusable)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(source)) => Err(unusable(source)),
        }
    }
}
