//! Adding a team's own repository as a suite.

use std::fs;
use std::path::PathBuf;

use turnproof_domain::{Error, Result, Role, Suite};
use turnproof_runtimes::command::Trust;
use turnproof_suites::own::check_suite_name;
use turnproof_suites::repository::{OnStage, RepositoryOptions, make_suite, unpack};

use crate::{Replacing, Suites};

/// The folder for unpacked archives. One is kept only if its tests need the dependencies in it.
const UNPACKED: &str = "repositories";

pub enum RepositorySource {
    /// A folder that a user of this machine names on the command line.
    Folder(PathBuf),
    /// A folder that is named in the browser, and so must be one that the settings allow.
    AllowedFolder(PathBuf),
    Archive(PathBuf),
}

impl Suites<'_> {
    /// Makes and stores a suite. That runs the project's tests many times, and can take minutes.
    pub async fn add_repository(
        &self,
        source: RepositorySource,
        options: &RepositoryOptions,
        replacing: Replacing,
        on_stage: OnStage<'_>,
    ) -> Result<Suite> {
        let engine = self.engine;
        engine.require(Role::Admin)?;

        check_suite_name(&options.name)?;
        let exists = engine.store.suites().await?.iter().any(|one| one.name == options.name);
        let action = replacing.admit(&format!("suite {}", options.name), exists)?;
        let mut unpacked = None;
        let (folder, trust) = match source {
            RepositorySource::Folder(folder) => (folder, Trust::Operator),
            RepositorySource::AllowedFolder(folder) => {
                (engine.config()?.allowed_repository(&folder)?, Trust::Folder)
            }
            RepositorySource::Archive(file) => {
                on_stage("Unpacking the archive", 0, 0);
                let parent = engine.data_dir.join(UNPACKED);
                let unusable = |source| Error::io("the folder for repositories", source);
                let into = fs::create_dir_all(&parent)
                    .and_then(|()| tempfile::tempdir_in(parent))
                    .map_err(unusable)?;
                let path = unpacked.insert(into).path().to_owned();
                let unpacking = tokio::task::spawn_blocking(move || unpack(&file, &path));
                (unpacking.await.map_err(|error| unusable(error.into()))??, Trust::Upload)
            }
        };
        let suite = make_suite(&folder, trust, options, &engine.runtimes.host, on_stage).await?;
        engine.store.add_suite(&suite).await?;
        let is_needed = suite.repository().is_some_and(|one| !one.toolchain.links.is_empty());
        drop(unpacked.filter(|_| is_needed).map(tempfile::TempDir::keep));
        engine
            .record(
                action,
                format!(
                    "suite {}, version {}, from a repository",
                    suite.name,
                    suite.digest.short()
                ),
            )
            .await?;
        Ok(suite)
    }
}
