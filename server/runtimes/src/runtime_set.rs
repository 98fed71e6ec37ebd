//! The runtimes that have been started for some suites.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use turnproof_domain::{Error, Extraction, GraderInfo, Result, Task, TaskKind};

use crate::references::Verified;
use crate::{Runtime, RuntimeIdentity};

#[derive(Clone)]
pub struct RuntimeSet {
    pub(crate) by_kind: HashMap<TaskKind, Arc<dyn Runtime>>,
    /// How many gradings to run at once.
    pub width: usize,
    pub(crate) verified: Arc<Verified>,
}

impl RuntimeSet {
    /// Returns a set of one runtime, which grades one turn at a time.
    pub fn of(kind: TaskKind, runtime: Arc<dyn Runtime>) -> Self {
        Self { by_kind: [(kind, runtime)].into(), width: 1, verified: Arc::default() }
    }

    pub fn for_task(&self, task: &Task) -> Result<&dyn Runtime> {
        let missing = || Error::Sandbox(format!("no runtime was started for {}", task.id));
        self.by_kind.get(&task.kind).map(AsRef::as_ref).ok_or_else(missing)
    }

    /// Describes the grader: its rules, extraction mode, Python version and packages.
    pub fn grader_info(&self, extraction: Extraction) -> GraderInfo {
        let mut python = String::new();
        let mut packages = BTreeSet::new();
        let mut toolchains = BTreeSet::new();
        for runtime in self.by_kind.values() {
            match runtime.identity() {
                RuntimeIdentity::Python { version, packages: own } => {
                    python = version;
                    packages.extend(own);
                }
                RuntimeIdentity::Toolchain(identity) => _ = toolchains.insert(identity),
            }
        }
        let toolchain = toolchains.into_iter().reduce(|a, b| format!("{a}; {b}"));
        GraderInfo {
            rules: GraderInfo::RULES,
            extraction,
            python,
            packages: packages.into_iter().collect(),
            toolchain,
        }
    }

    pub fn forget_results(&self) {
        for runtime in self.by_kind.values() {
            runtime.forget_results();
        }
    }
}
