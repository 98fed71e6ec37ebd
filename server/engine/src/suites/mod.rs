//! The suites that Turnproof knows, added on first use.

mod download;
mod evalplus;
mod own_instructions;
mod own_suite;
mod own_task;
mod starter;

use turnproof_domain::{Check, IoTest, Measure, Suite, SuiteRef, Test};

use crate::{Engine, Error, Result};
use download::Release;

/// Of a team's own suite or instructions.
pub const MOST_DEFINITION_BYTES: usize = 32 << 20;

#[derive(Debug)]
pub struct KnownSuite {
    pub name: &'static str,
    pub description: &'static str,
    pub tasks: u32,
    /// How its task ids begin.
    prefix: &'static str,
    /// Absent for the suite that is built in.
    release: Option<Release>,
}

pub static KNOWN_SUITES: [KnownSuite; 3] = [
    KnownSuite {
        name: "starter",
        description: "Short tasks for a first try. Built in, and works offline",
        tasks: 20,
        prefix: "Starter/",
        release: None,
    },
    KnownSuite {
        name: "humaneval-plus",
        description: "HumanEval with EvalPlus's tests. Downloaded on first use",
        tasks: 164,
        prefix: "HumanEval/",
        release: Some(Release {
            url: "https://github.com/evalplus/humanevalplus_release/releases/download/v0.1.10/HumanEvalPlus.jsonl.gz",
            unpacked_digest: "42526ec0e7d5f3ee0b06d6ced98f8c8bae3d76519151bfb3d36f79010645bd7f",
        }),
    },
    KnownSuite {
        name: "mbpp-plus",
        description: "MBPP with EvalPlus's tests. Downloaded on first use",
        tasks: 378,
        prefix: "Mbpp/",
        release: Some(Release {
            url: "https://github.com/evalplus/mbppplus_release/releases/download/v0.2.0/MbppPlus.jsonl.gz",
            unpacked_digest: "b54e762755248ca411b523c917fa9f93c07b5ff2966bf60b3917b853926a3dad",
        }),
    },
];

impl KnownSuite {
    pub fn named(name: &str) -> Option<&'static Self> {
        KNOWN_SUITES.iter().find(|known| known.name == name)
    }

    /// The suite whose ids look like this one.
    pub fn of_task(task_id: &str) -> Option<&'static Self> {
        KNOWN_SUITES.iter().find(|known| task_id.starts_with(known.prefix))
    }

    pub fn is_built_in(&self) -> bool {
        self.release.is_none()
    }
}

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
        let tasks = match &known.release {
            None => starter::tasks(),
            Some(release) => evalplus::tasks(&release.fetch().await?)?,
        };
        let suite = Suite::new(name, tasks);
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
