//! The suites that Turnproof knows, added on first use.

mod codeif;
mod codeif_projects;
mod derive;
mod dialogues;
mod download;
mod evalplus;
mod known;
mod official;
mod official_rows;
mod own_instructions;
mod own_suite;
mod own_task;
mod replacing;
mod secodeplt;
mod security_task;
mod starter;

use turnproof_domain::{
    Check, IoTest, Measure, OnProgress, PythonEnv, Suite, SuiteRef, TaskKind, Test,
};

use crate::{Engine, Error, Result};

pub use codeif_projects::chosen_projects;
pub use derive::{Derivation, Derived};
pub(crate) use known::Source;
pub use known::{KNOWN_SUITES, KnownSuite};
pub use replacing::Replacing;
pub(crate) use secodeplt::cwe_and_family;

/// Of a team's own suite or instructions.
pub const MAX_DEFINITION_BYTES: usize = 32 << 20;

impl Engine {
    /// The suite with this name, added if it is a known one and not there yet.
    pub async fn suite(&self, name: &str) -> Result<Suite> {
        let known = KnownSuite::named(name);
        // The built-in suite is always this program's own, whatever an older one stored.
        if !known.is_some_and(KnownSuite::is_built_in)
            && let Some(suite) = self.store.suite(name, None).await?
        {
            return Ok(suite);
        }
        let Some(known) = known else {
            let own = self
                .store
                .suites()
                .await?
                .into_iter()
                .map(|suite| suite.name)
                .filter(|name| KnownSuite::named(name).is_none());
            let names = KNOWN_SUITES
                .iter()
                .map(|known| known.name.to_owned())
                .chain(own)
                .collect::<Vec<_>>()
                .join(", ");
            return Err(Error::Input(format!(
                "there is no suite named {name:?}; there are {names}"
            )));
        };
        self.add_known_suite(known, &[], &|_, _| ()).await
    }

    /// Like [`Self::suite`], and never a download.
    pub async fn ready_suite(&self, name: &str) -> Result<Suite> {
        if KnownSuite::named(name).is_some_and(KnownSuite::is_built_in) {
            return self.suite(name).await;
        }
        self.store
            .suite(name, None)
            .await?
            .ok_or_else(|| Error::NotFound(format!("no suite named {name:?} has been added")))
    }

    /// Loads it afresh. `projects` narrows a suite of repository tasks.
    pub async fn add_known_suite(
        &self,
        known: &KnownSuite,
        projects: &[String],
        on_progress: OnProgress<'_>,
    ) -> Result<Suite> {
        let (mut tasks, left_out) = match &known.source {
            Source::CodeifProjects(releases) => {
                self.project_tasks(known.name, releases, projects, on_progress).await?
            }
            _ if !projects.is_empty() => {
                return Err(Error::Input(format!(
                    "{} has no projects to choose among",
                    known.name
                )));
            }
            Source::Starter => (starter::tasks(), Vec::new()),
            Source::EvalPlus(release) => (evalplus::tasks(&release.fetch().await?)?, Vec::new()),
            Source::MtsecStarter => (security_task::starter(), Vec::new()),
            Source::Secodeplt(release) => secodeplt::tasks(&release.fetch().await?)?,
            Source::MtsecOfficial => {
                self.official_tasks(known.name, &official_rows::fetch().await?, on_progress).await?
            }
            Source::CodeifStarter => (codeif::starter(), Vec::new()),
            Source::CodeifMbpp { release, repaired } => {
                codeif::mbpp(&release.fetch().await?, *repaired)?
            }
        };
        // A built-in suite never sees the packages, so that its verdicts are the same on every host.
        for task in tasks.iter_mut().filter(|_| known.is_built_in()) {
            task.kind = TaskKind::PythonFunction(PythonEnv::Bare);
        }
        let suite = Suite { left_out, ..Suite::new(known.name, tasks) };
        self.store.add_suite(&suite).await?;
        Ok(suite)
    }

    /// The very suites that a run used where they are here, or else today's of those names.
    pub(crate) async fn suites_for(&self, used: &[SuiteRef]) -> Result<Vec<Suite>> {
        let mut suites = Vec::new();
        for SuiteRef { name, digest, .. } in used {
            let stored = match digest {
                Some(digest) => self.store.suite(name, Some(digest)).await?,
                None => None,
            };
            suites.push(match stored {
                Some(suite) => suite,
                None => self.suite(name).await?,
            });
        }
        Ok(suites)
    }
}

/// The few `base` inputs all run. The many `plus` inputs stop at the first failure.
fn base_and_plus(base: IoTest, plus_inputs: String) -> Vec<Check> {
    let plus = IoTest { inputs: plus_inputs, exhaustive: false, ..base.clone() };
    let check = |(key, test): (&str, _)| Check {
        key: key.into(),
        measure: Measure::Correctness,
        test: Test::Io(test),
    };
    [("base", IoTest { exhaustive: true, ..base }), ("plus", plus)].map(check).into()
}
