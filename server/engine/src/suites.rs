//! The stored suites, and the sets of a team's own instructions.

use turnproof_domain::{Error, Instruction, OnProgress, Result, Role, Suite, SuiteRef};
use turnproof_formats::import::Upload;
use turnproof_runtimes::ReferenceResult;
use turnproof_store::StoredSuite;
use turnproof_suites::{KnownSuite, Parts, own};

use crate::Engine;

/// Manages suites and a team's own instructions.
#[derive(Clone, Copy)]
pub struct Suites<'a> {
    pub(crate) engine: &'a Engine,
}

impl Suites<'_> {
    /// Returns the suite with this name. A known suite that is not stored yet is added first.
    pub async fn get(&self, name: &str) -> Result<Suite> {
        self.engine.require(Role::Viewer)?;

        let known = KnownSuite::named(name);
        // A built-in suite always comes from this binary, not from what an older version stored.
        if !known.is_some_and(KnownSuite::is_built_in)
            && let Some(suite) = self.engine.store.suite(name, None).await?
        {
            return Ok(suite);
        }
        let Some(known) = known else {
            let own = self
                .engine
                .store
                .suites()
                .await?
                .into_iter()
                .map(|suite| suite.name)
                .filter(|name| KnownSuite::named(name).is_none());
            let names = KnownSuite::all()
                .map(|known| known.name.to_owned())
                .chain(own)
                .collect::<Vec<_>>()
                .join(", ");
            return Err(Error::Input(format!(
                "there is no suite named {name:?}; there are {names}"
            )));
        };
        self.add_known(known, Parts::default(), &|_, _| ()).await
    }

    /// Like [`Self::get`], but never downloads a suite.
    pub async fn ready(&self, name: &str) -> Result<Suite> {
        self.engine.require(Role::Viewer)?;

        if KnownSuite::named(name).is_some_and(KnownSuite::is_built_in) {
            return self.get(name).await;
        }
        self.engine
            .store
            .suite(name, None)
            .await?
            .ok_or_else(|| Error::NotFound(format!("no suite named {name:?} has been added")))
    }

    /// Loads a known suite afresh and stores it.
    pub async fn add_known(
        &self,
        known: &KnownSuite,
        parts: Parts<'_>,
        on_progress: OnProgress<'_>,
    ) -> Result<Suite> {
        self.engine.require(Role::Member)?;

        let suite = known.load(&self.engine.runtimes, parts, on_progress).await?;
        self.engine.store.add_suite(&suite).await?;
        Ok(suite)
    }

    /// Returns the suite versions that a run used, or the current version of any not stored here.
    pub(crate) async fn used_by(&self, used: &[SuiteRef]) -> Result<Vec<Suite>> {
        let mut suites = Vec::new();
        for SuiteRef { name, digest, .. } in used {
            let stored = match digest {
                Some(digest) => self.engine.store.suite(name, Some(digest)).await?,
                None => None,
            };
            suites.push(match stored {
                Some(suite) => suite,
                None => self.get(name).await?,
            });
        }
        Ok(suites)
    }

    /// Lists the newest suite of each name, without its tasks.
    pub async fn list(&self) -> Result<Vec<StoredSuite>> {
        self.engine.require(Role::Viewer)?;
        Ok(self.engine.store.suites().await?)
    }

    /// Returns a task's prompt, in the newest suite with this name.
    pub async fn prompt(&self, suite: &str, task_id: &str) -> Result<Option<String>> {
        self.engine.require(Role::Viewer)?;
        Ok(self.engine.store.prompt(suite, task_id).await?)
    }

    pub async fn instruction_sets(&self) -> Result<Vec<(String, Vec<Instruction>)>> {
        self.engine.require(Role::Viewer)?;
        Ok(self.engine.store.instruction_sets().await?)
    }

    /// Checks and stores a suite from a team's files.
    pub async fn add_own(
        &self,
        files: &[Upload],
        name: Option<&str>,
        replacing: Replacing,
        on_progress: OnProgress<'_>,
    ) -> Result<Suite> {
        self.engine.require(Role::Member)?;

        let find_suite = |name: String| async move { self.get(&name).await };
        let suite =
            own::read_suite(&self.engine.runtimes, files, name, find_suite, on_progress).await?;
        let stored = self.engine.store.suites().await?;
        let differs = stored.iter().any(|one| one.name == suite.name && one.digest != suite.digest);
        let action = replacing.admit(&format!("suite {}", suite.name), differs)?;
        self.engine.store.add_suite(&suite).await?;
        self.engine
            .record(action, format!("suite {}, version {}", suite.name, suite.digest.short()))
            .await?;
        Ok(suite)
    }

    /// Checks and stores a set of instructions, and returns its name and size.
    pub async fn add_instructions(
        &self,
        file: &Upload,
        name: Option<&str>,
        replacing: Replacing,
    ) -> Result<(String, usize)> {
        self.engine.require(Role::Member)?;

        let (name, instructions) =
            own::read_instructions(&self.engine.runtimes, file, name).await?;
        let stored = self.engine.store.instruction_sets().await?;
        let differs = stored.iter().any(|(known, all)| *known == name && *all != instructions);
        let action = replacing.admit(&format!("set of instructions {name}"), differs)?;
        self.engine.store.add_instructions(&name, &instructions).await?;
        self.engine.record(action, format!("instructions {name}")).await?;
        Ok((name, instructions.len()))
    }

    /// Returns the instructions that a new run names, if it can use them.
    pub(crate) async fn instructions_for_run(
        &self,
        name: Option<&str>,
    ) -> Result<Vec<Instruction>> {
        let Some(name) = name else { return Ok(Vec::new()) };
        let found = self
            .engine
            .store
            .instruction_sets()
            .await?
            .into_iter()
            .find(|(known, _)| known == name);
        let (_, instructions) = found.ok_or_else(|| {
            Error::Input(format!(
                "there are no instructions named {name:?}; add them with `turnproof instructions \
             add`"
            ))
        })?;
        Ok(instructions)
    }

    /// Grades each task's reference as if a model had written it, and tries out any test code.
    pub async fn check(
        &self,
        suite: &Suite,
        on_progress: OnProgress<'_>,
    ) -> Result<Vec<ReferenceResult>> {
        self.engine.require(Role::Member)?;

        self.engine
            .runtimes
            .start_for(std::slice::from_ref(suite))
            .await?
            .check_suite(suite, on_progress)
            .await
    }

    /// Removes a team's suite. Runs made with it can still be resumed, repeated and regraded.
    pub async fn remove(&self, name: &str) -> Result<()> {
        self.engine.require(Role::Member)?;

        let stored = self.engine.store.suite(name, None).await?;
        if let Some(repository) = stored.as_ref().and_then(Suite::repository) {
            turnproof_runtimes::command::forget_caches(repository);
        }
        if KnownSuite::named(name).is_some() {
            return Err(Error::Input(format!("{name} is built in, and cannot be removed")));
        } else if !self.engine.store.remove_suite(name).await? {
            return Err(Error::NotFound(format!("there is no suite named {name:?}")));
        }
        self.engine.record("deleted", format!("suite {name}")).await
    }

    /// Removes a set of instructions. Runs that used it keep their own copies.
    pub async fn remove_instructions(&self, name: &str) -> Result<()> {
        self.engine.require(Role::Member)?;

        if !self.engine.store.remove_instructions(name).await? {
            return Err(Error::NotFound(format!("there are no instructions named {name:?}")));
        }
        self.engine.record("deleted", format!("instructions {name}")).await
    }
}

/// What to do when another file has been added under the same name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Replacing {
    Refuse,
    Warn,
}

impl Replacing {
    /// Applies the policy, and returns the audit log's verb. `subject` is, say, "suite billing".
    pub(crate) fn admit(self, subject: &str, differs: bool) -> Result<&'static str> {
        match self {
            _ if !differs => Ok("added"),
            Self::Refuse => Err(Error::Conflict(format!(
                "there is a different {subject} already; choose the file again and tick Replace, or \
                 give it another name"
            ))),
            Self::Warn => {
                tracing::warn!(
                    "this replaces the {subject}; earlier runs keep the version that they used"
                );
                Ok("replaced")
            }
        }
    }
}
