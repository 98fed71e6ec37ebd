//! Expected values, computed on first need and kept in the user's cache folder.

use std::io::{self, Write};
use std::path::Path;

use turnproof_domain::Digest;
use turnproof_sandbox::{Error, IoSpec, Sandbox, cache_dir};

/// A file begins with the digest of the rest, so that a damaged one is made again.
const DIGEST_BYTES: usize = 64;

pub async fn load(sandbox: &Sandbox, spec: IoSpec<'_>) -> Result<Vec<u8>, Error> {
    let folder = cache_dir().join("cases");
    let name = sandbox.cases_key(spec);
    if let Ok(file) = tokio::fs::read(folder.join(&name)).await
        && let Some((digest, cases)) = file.split_at_checked(DIGEST_BYTES)
        && Digest::of(cases).0.as_bytes() == digest
    {
        return Ok(cases.to_vec());
    }
    let cases = sandbox.prepare(spec).await?;
    if let Err(error) = save(&folder, &name, &cases) {
        tracing::debug!("expected values were not cached in {}: {error}", folder.display());
    }
    Ok(cases)
}

fn save(folder: &Path, name: &str, cases: &[u8]) -> io::Result<()> {
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(Digest::of(cases).0.as_bytes())?;
    file.write_all(cases)?;
    file.persist(folder.join(name))?;
    Ok(())
}
