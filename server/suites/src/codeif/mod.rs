//! CodeIF-Bench's suites, and the built-in starter suite in the same style.

mod projects;
mod standalone;

use async_trait::async_trait;
use turnproof_domain::{LeftOut, ProtocolId, Result, Task};
use turnproof_formats::import::SuiteHint;

use crate::KnownSuite;
use crate::download::Release;
use crate::known::{Loading, Source};

pub use projects::chosen_projects;
pub use replies::{PUBLISHED_REPLIES, PublishedReplies};

macro_rules! release {
    ($commit:literal, $path:expr, $name:literal, $digest:literal) => {
        Release {
            url: concat!(
                "https://raw.githubusercontent.com/zhu-zhu-ding/CodeIF-Bench/",
                $commit,
                "/",
                $path
            ),
            name: $name,
            unpacked_digest: $digest,
        }
    };
    ($path:literal, $name:literal, $digest:literal) => {
        release!("34750fb340eb8c26e77e0093a6ea55b813dfd720", $path, $name, $digest)
    };
}

// This module uses the macro above, so it must follow it.
mod replies;

const JULY_MBPP: Release = release!(
    "data/L_1_part_1.jsonl",
    "codeif-l1-mbpp.jsonl",
    "198bbd931946cdd614b4b53239a003ccdf33a440fec8af921db612e75b5f1bac"
);

pub static SUITES: [KnownSuite; 5] = [
    KnownSuite {
        name: "codeif-starter",
        description: "Short tasks whose instructions each have a test. Built in, and works offline",
        tasks: 6,
        prefix: Some("CodeIF-Starter/"),
        source: &CodeifSource::Starter,
    },
    KnownSuite {
        name: "codeif-mbpp",
        description: "CodeIF-Bench's standalone tasks, with repaired tests. Downloaded on first use",
        tasks: 50,
        prefix: None,
        source: &CodeifSource::Mbpp { release: JULY_MBPP, repaired: true },
    },
    KnownSuite {
        name: "codeif-mbpp-published",
        description: "The same with the tests as published, some of which check nothing",
        tasks: 50,
        prefix: None,
        source: &CodeifSource::Mbpp { release: JULY_MBPP, repaired: false },
    },
    KnownSuite {
        name: "codeif-mbpp-2025-02",
        description: "Their February version as published, which the authors' reply files answer",
        tasks: 50,
        prefix: None,
        source: &CodeifSource::Mbpp {
            release: release!(
                "93b17ef28de52d5c2822922943c13208653e1dfe",
                "function/L_1_part_1.jsonl",
                "codeif-l1-mbpp-2025-02.jsonl",
                "2710a5b421e510b46fa10a9697a9307f39e341cf73e0cafe0ea78cf008981e48"
            ),
            repaired: false,
        },
    },
    KnownSuite {
        name: "codeif-repo",
        description: "CodeIF-Bench's tasks within real projects. The first use fetches and checks them, which takes a while",
        tasks: 74,
        prefix: None,
        source: &CodeifSource::Projects([
            release!(
                "data/L_1_part_2.jsonl",
                "codeif-l1-deveval.jsonl",
                "06bb7ff27741fa73d3f79913811f8c08a5a51177cedd12891dd0c3605ab00cbe"
            ),
            release!(
                "data/L_2.jsonl",
                "codeif-l2.jsonl",
                "b343c78dd64559d93a952192e84b7d7b51e0bab9dbe8deac55d44f29386a8015"
            ),
            release!(
                "data/L_3.jsonl",
                "codeif-l3.jsonl",
                "c51aa987f8dba3a2532657626e88e7f02306a8f96a6d16f1634480e1e3c6f0e2"
            ),
        ]),
    },
];

enum CodeifSource {
    Starter,
    Mbpp {
        release: Release,
        repaired: bool,
    },
    /// There is one file for each level.
    Projects([Release; 3]),
}

#[async_trait]
impl Source for CodeifSource {
    fn protocol(&self) -> ProtocolId {
        ProtocolId::CodeifStatic
    }

    fn is_built_in(&self) -> bool {
        matches!(self, Self::Starter)
    }

    async fn load(&self, loading: &Loading<'_>) -> Result<(Vec<Task>, Vec<LeftOut>)> {
        match self {
            Self::Starter => Ok((standalone::starter(), Vec::new())),
            Self::Mbpp { release, repaired } => {
                standalone::mbpp(&release.fetch().await?, *repaired)
            }
            Self::Projects(releases) => projects::tasks(releases, loading).await,
        }
    }

    fn has_projects(&self) -> bool {
        matches!(self, Self::Projects(_))
    }

    fn complete_hint(&self, hint: SuiteHint) -> SuiteHint {
        SuiteHint { has_reply_files: true, ..hint }
    }
}
