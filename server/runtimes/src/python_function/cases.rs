//! Tests' expected values, computed on first need and kept in the user's cache folder.

use std::io::{self, Read, Write};
use std::path::PathBuf;

use turnproof_domain::Digest;
use turnproof_sandbox::{Error, IoSpec, Prepared, Sandbox, cache_dir};

/// A cache file holds the reference solution's running time, the digest of the cases and then the
/// cases. A damaged file is regenerated.
const TIME_BYTES: usize = 8;
const DIGEST_BYTES: usize = 64;

fn folder() -> PathBuf {
    cache_dir().join("cases")
}

pub async fn load(sandbox: &Sandbox, spec: IoSpec<'_>) -> Result<Vec<u8>, Error> {
    let path = folder().join(sandbox.cases_key(spec));
    if let Ok(mut file) = tokio::fs::read(&path).await
        && let Some((head, cases)) = file.split_at_checked(TIME_BYTES + DIGEST_BYTES)
        && head.ends_with(Digest::of(cases).0.as_bytes())
    {
        return Ok(file.split_off(TIME_BYTES + DIGEST_BYTES));
    }
    let prepared = sandbox.prepare(spec).await?;
    if let Err(error) = save(path, &prepared) {
        tracing::debug!("expected values were not cached in {}: {error}", folder().display());
    }
    Ok(prepared.cases)
}

/// Returns the reference solution's cached running time, if it has been run on this machine.
pub fn seconds(sandbox: &Sandbox, spec: IoSpec<'_>) -> Option<f64> {
    let mut bytes = [0; TIME_BYTES];
    std::fs::File::open(folder().join(sandbox.cases_key(spec)))
        .ok()?
        .read_exact(&mut bytes)
        .ok()?;
    Some(f64::from_le_bytes(bytes))
}

fn save(path: PathBuf, Prepared { seconds, cases }: &Prepared) -> io::Result<()> {
    std::fs::create_dir_all(folder())?;
    let mut file = tempfile::NamedTempFile::new_in(folder())?;
    [&seconds.to_le_bytes()[..], Digest::of(cases).0.as_bytes(), cases]
        .iter()
        .try_for_each(|part| file.write_all(part))?;
    file.persist(path)?;
    Ok(())
}
