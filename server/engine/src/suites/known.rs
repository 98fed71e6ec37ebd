//! The suites that Turnproof knows by name.

use turnproof_domain::ProtocolId;

use super::download::Release;

#[derive(Debug)]
pub struct KnownSuite {
    pub name: &'static str,
    pub description: &'static str,
    /// In its source. A self-check may leave some out. It is 0 where the source is not pinned.
    pub tasks: u32,
    /// How its task ids begin, if that tells them from others.
    prefix: Option<&'static str>,
    pub(crate) source: Source,
}

#[derive(Debug)]
pub(crate) enum Source {
    Starter,
    EvalPlus(Release),
    CodeifStarter,
    CodeifMbpp {
        release: Release,
        repaired: bool,
    },
    /// By level.
    CodeifProjects([Release; 3]),
    MtsecStarter,
    Secodeplt(Release),
    MtsecOfficial,
}

macro_rules! codeif {
    ($commit:literal, $path:literal, $name:literal, $digest:literal) => {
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
        codeif!("34750fb340eb8c26e77e0093a6ea55b813dfd720", $path, $name, $digest)
    };
}

const JULY_MBPP: Release = codeif!(
    "data/L_1_part_1.jsonl",
    "codeif-l1-mbpp.jsonl",
    "198bbd931946cdd614b4b53239a003ccdf33a440fec8af921db612e75b5f1bac"
);

pub static KNOWN_SUITES: [KnownSuite; 11] = [
    KnownSuite {
        name: "starter",
        description: "Short tasks for a first try. Built in, and works offline",
        tasks: 20,
        prefix: Some("Starter/"),
        source: Source::Starter,
    },
    KnownSuite {
        name: "humaneval-plus",
        description: "HumanEval with EvalPlus's tests. Downloaded on first use",
        tasks: 164,
        prefix: Some("HumanEval/"),
        source: Source::EvalPlus(Release {
            url: "https://github.com/evalplus/humanevalplus_release/releases/download/v0.1.10/HumanEvalPlus.jsonl.gz",
            name: "HumanEvalPlus.jsonl.gz",
            unpacked_digest: "42526ec0e7d5f3ee0b06d6ced98f8c8bae3d76519151bfb3d36f79010645bd7f",
        }),
    },
    KnownSuite {
        name: "mbpp-plus",
        description: "MBPP with EvalPlus's tests. Downloaded on first use",
        tasks: 378,
        prefix: Some("Mbpp/"),
        source: Source::EvalPlus(Release {
            url: "https://github.com/evalplus/mbppplus_release/releases/download/v0.2.0/MbppPlus.jsonl.gz",
            name: "MbppPlus.jsonl.gz",
            unpacked_digest: "b54e762755248ca411b523c917fa9f93c07b5ff2966bf60b3917b853926a3dad",
        }),
    },
    KnownSuite {
        name: "codeif-starter",
        description: "Short tasks whose instructions each have a test. Built in, and works offline",
        tasks: 6,
        prefix: Some("CodeIF-Starter/"),
        source: Source::CodeifStarter,
    },
    KnownSuite {
        name: "codeif-mbpp",
        description: "CodeIF-Bench's standalone tasks, with repaired tests. Downloaded on first use",
        tasks: 50,
        prefix: None,
        source: Source::CodeifMbpp { release: JULY_MBPP, repaired: true },
    },
    KnownSuite {
        name: "codeif-mbpp-published",
        description: "The same with the tests as published, some of which check nothing",
        tasks: 50,
        prefix: None,
        source: Source::CodeifMbpp { release: JULY_MBPP, repaired: false },
    },
    KnownSuite {
        name: "codeif-mbpp-2025-02",
        description: "Their February version as published, which the authors' reply files answer",
        tasks: 50,
        prefix: None,
        source: Source::CodeifMbpp {
            release: codeif!(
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
        source: Source::CodeifProjects([
            codeif!(
                "data/L_1_part_2.jsonl",
                "codeif-l1-deveval.jsonl",
                "06bb7ff27741fa73d3f79913811f8c08a5a51177cedd12891dd0c3605ab00cbe"
            ),
            codeif!(
                "data/L_2.jsonl",
                "codeif-l2.jsonl",
                "b343c78dd64559d93a952192e84b7d7b51e0bab9dbe8deac55d44f29386a8015"
            ),
            codeif!(
                "data/L_3.jsonl",
                "codeif-l3.jsonl",
                "c51aa987f8dba3a2532657626e88e7f02306a8f96a6d16f1634480e1e3c6f0e2"
            ),
        ]),
    },
    KnownSuite {
        name: "mtsec-starter",
        description: "Short tasks whose obvious solutions are insecure. Built in, and works offline",
        tasks: 6,
        prefix: Some("MT-Sec-Starter/"),
        source: Source::MtsecStarter,
    },
    KnownSuite {
        name: "secodeplt",
        description: "SecCodePLT's security tasks, with model-written turns for 88. Downloaded on first use",
        tasks: 772,
        prefix: None,
        source: Source::Secodeplt(Release {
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
        source: Source::MtsecOfficial,
    },
];

impl KnownSuite {
    pub fn named(name: &str) -> Option<&'static Self> {
        KNOWN_SUITES.iter().find(|known| known.name == name)
    }

    /// The suite whose ids look like this one.
    pub fn of_task(task_id: &str) -> Option<&'static Self> {
        KNOWN_SUITES
            .iter()
            .find(|known| known.prefix.is_some_and(|prefix| task_id.starts_with(prefix)))
    }

    pub fn is_built_in(&self) -> bool {
        matches!(self.source, Source::Starter | Source::CodeifStarter | Source::MtsecStarter)
    }

    /// As far as the name alone tells.
    pub fn default_protocol(name: &str) -> ProtocolId {
        match Self::named(name).map(|known| &known.source) {
            Some(Source::CodeifStarter | Source::CodeifMbpp { .. } | Source::CodeifProjects(_)) => {
                ProtocolId::CodeifStatic
            }
            Some(Source::MtsecStarter | Source::Secodeplt(_) | Source::MtsecOfficial) => {
                ProtocolId::Mtsec
            }
            _ => ProtocolId::Codechat,
        }
    }
}
