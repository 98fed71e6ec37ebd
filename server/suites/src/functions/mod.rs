//! Suites of plain Python functions, whose results are compared with a reference's.

mod evalplus;
mod starter;

use async_trait::async_trait;
use turnproof_domain::{Check, IoTest, LeftOut, Measure, ProtocolId, Result, Task, Test};

use crate::KnownSuite;
use crate::download::Release;
use crate::known::{Loading, Source};

pub static SUITES: [KnownSuite; 3] = [
    KnownSuite {
        name: "starter",
        description: "Short tasks for a first try. Built in, and works offline",
        tasks: 20,
        prefix: Some("Starter/"),
        source: &FunctionSource::Starter,
    },
    KnownSuite {
        name: "humaneval-plus",
        description: "HumanEval with EvalPlus's tests. Downloaded on first use",
        tasks: 164,
        prefix: Some("HumanEval/"),
        source: &FunctionSource::EvalPlus(Release {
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
        source: &FunctionSource::EvalPlus(Release {
            url: "https://github.com/evalplus/mbppplus_release/releases/download/v0.2.0/MbppPlus.jsonl.gz",
            name: "MbppPlus.jsonl.gz",
            unpacked_digest: "b54e762755248ca411b523c917fa9f93c07b5ff2966bf60b3917b853926a3dad",
        }),
    },
];

enum FunctionSource {
    Starter,
    EvalPlus(Release),
}

#[async_trait]
impl Source for FunctionSource {
    fn protocol(&self) -> ProtocolId {
        ProtocolId::default()
    }

    fn is_built_in(&self) -> bool {
        matches!(self, Self::Starter)
    }

    async fn load(&self, _: &Loading<'_>) -> Result<(Vec<Task>, Vec<LeftOut>)> {
        let tasks = match self {
            Self::Starter => starter::tasks(),
            Self::EvalPlus(release) => evalplus::tasks(&release.fetch().await?)?,
        };
        Ok((tasks, Vec::new()))
    }
}

/// Builds two checks. The few `base` inputs all run; the many `plus` ones stop at the first
/// failure.
fn base_and_plus(base: IoTest, plus_inputs: String) -> Vec<Check> {
    let plus = IoTest { inputs: plus_inputs, exhaustive: false, ..base.clone() };
    let check = |(key, test): (&str, _)| Check {
        key: key.into(),
        measure: Measure::Correctness,
        test: Test::Io(test),
    };
    [("base", IoTest { exhaustive: true, ..base }), ("plus", plus)].map(check).into()
}
