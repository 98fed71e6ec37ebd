//! One process at a time works on a run. The kernel frees a dead process's lock at once, so a
//! crashed run can be resumed with no wait and a stale holder cannot exist.

use std::fs::{File, TryLockError};
use std::time::Duration;

use turnproof_domain::{Run, RunId, RunState};

use crate::{Engine, Error, Result};

/// A reader holds a lock for a moment when it looks for stopped runs.
const LOCK_RETRIES: (u32, Duration) = (20, Duration::from_millis(50));

impl Engine {
    pub(crate) async fn lock(&self, id: &RunId) -> Result<File> {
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

    /// A run that says it is running, and that nobody holds, has lost its process.
    pub(crate) async fn notice_stopped(&self, run: Run) -> Result<Run> {
        if run.state == RunState::Running
            && let Some(_lock) = self.try_lock(&run.id.0)?
        {
            let why = "the process that was running it ended";
            return match self.store.interrupt(&run.id, why).await {
                Ok(_) => self.store.existing_run(&run.id).await,
                // Reading must not fail for want of room to note this.
                Err(_) if self.is_disk_full() => {
                    Ok(Run { state: RunState::Paused, state_reason: Some(why.into()), ..run })
                }
                Err(error) => Err(error.into()),
            };
        }
        Ok(run)
    }

    pub(crate) fn try_lock(&self, name: &str) -> Result<Option<File>> {
        let path = self.data_dir.join("locks").join(name);
        let unusable = |source| Error::io(path.display().to_string(), source);
        let file = File::create(&path).map_err(unusable)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(source)) => Err(unusable(source)),
        }
    }
}
