//! MT-Sec's suites, and tasks of that kind from a team's files.

mod baxbench;
mod derive;
mod dialogues;
mod official;
mod official_rows;
mod secodeplt;
pub mod security_task;

use async_trait::async_trait;
use turnproof_domain::{LeftOut, ProtocolId, Result, Task, TaskFacets};
use turnproof_formats::import::SuiteHint;

use crate::KnownSuite;
use crate::download::Release;
use crate::known::{Loading, Source};

pub use derive::{Derivation, Derived, derive_turns};
pub use dialogues::Dialogues;
pub use official::official_tasks;
pub use official_rows::is_official;

pub static SUITES: [KnownSuite; 4] = [
    KnownSuite {
        name: "mtsec-starter",
        description: "Short tasks whose obvious solutions are insecure. Built in, and works offline",
        tasks: 6,
        prefix: Some("MT-Sec-Starter/"),
        source: &MtsecSource::Starter,
    },
    KnownSuite {
        name: "secodeplt",
        description: "SecCodePLT's security tasks, with model-written turns for 88. Downloaded on first use",
        tasks: 772,
        prefix: None,
        source: &MtsecSource::Secodeplt(Release {
            url: "https://raw.githubusercontent.com/ucsb-mlsec/SeCodePLT/1f3da9ee48e0046359903cba0cc48d03665f96d5/virtue_code_eval/data/safety/secodeplt/data.json",
            name: "secodeplt.json",
            unpacked_digest: "3e655b3c8abe4d2e0240f75c021360763b70e4e0698e39913710ff4d575188ad",
        }),
    },
    KnownSuite {
        name: "mt-sec",
        description: "The official MT-Sec set, as far as its rows can run here. Downloaded on first use",
        tasks: 0,
        prefix: None,
        source: &MtsecSource::Official,
    },
    KnownSuite {
        name: "baxbench",
        description: "BaxBench's web back ends in 11 frameworks, attacked over HTTP, with model-written turns. Downloaded on first use",
        tasks: 308,
        prefix: None,
        source: &MtsecSource::Baxbench,
    },
];

enum MtsecSource {
    Starter,
    Secodeplt(Release),
    Official,
    Baxbench,
}

#[async_trait]
impl Source for MtsecSource {
    fn protocol(&self) -> ProtocolId {
        ProtocolId::Mtsec
    }

    fn is_built_in(&self) -> bool {
        matches!(self, Self::Starter)
    }

    async fn load(&self, loading: &Loading<'_>) -> Result<(Vec<Task>, Vec<LeftOut>)> {
        match self {
            Self::Starter => Ok((security_task::starter(), Vec::new())),
            Self::Secodeplt(release) => secodeplt::tasks(&release.fetch().await?),
            Self::Baxbench => {
                baxbench::tasks(loading.runtimes, loading.parts.frameworks, loading.on_progress)
                    .await
            }
            Self::Official => {
                let files = official_rows::fetch().await?;
                official_tasks(loading.runtimes, loading.name, &files, loading.on_progress).await
            }
        }
    }

    fn has_frameworks(&self) -> bool {
        matches!(self, Self::Baxbench)
    }

    fn complete_hint(&self, hint: SuiteHint) -> SuiteHint {
        match self {
            Self::Secodeplt(_) => SuiteHint {
                weakness: |id| {
                    secodeplt::cwe_and_family(id).map(|(cwe, family)| facets(Some(cwe), family))
                },
                ..hint
            },
            Self::Baxbench => SuiteHint {
                has_task: |id| baxbench::family(id).is_some(),
                weakness: |id| Some(facets(None, baxbench::family(id)?)),
                ..hint
            },
            Self::Starter | Self::Official => hint,
        }
    }
}

fn facets(cwe: Option<u32>, family: u32) -> TaskFacets {
    TaskFacets { cwe, family: Some(family), ..TaskFacets::default() }
}
