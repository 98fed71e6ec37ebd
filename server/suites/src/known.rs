//! A suite that Turnproof knows by name.

use async_trait::async_trait;
use turnproof_domain::{
    Error, LeftOut, OnProgress, ProtocolId, PythonEnv, Result, Suite, Task, TaskKind,
};
use turnproof_formats::import::SuiteHint;
use turnproof_runtimes::Runtimes;

pub struct KnownSuite {
    pub name: &'static str,
    pub description: &'static str,
    /// How many tasks the suite's source has, or 0 if the source is not pinned. A self-check may
    /// leave some out.
    pub tasks: u32,
    /// The prefix of the suite's task ids, if it distinguishes them from other suites' ids.
    pub(crate) prefix: Option<&'static str>,
    pub(crate) source: &'static dyn Source,
}

/// Where a known suite's tasks come from.
#[async_trait]
pub(crate) trait Source: Sync {
    /// Returns the protocol that the tasks are run under by default.
    fn protocol(&self) -> ProtocolId;

    /// Says whether the tasks are inside this program, and so need no download.
    fn is_built_in(&self) -> bool;

    /// Returns the tasks that can be used here, and what was left out.
    async fn load(&self, loading: &Loading<'_>) -> Result<(Vec<Task>, Vec<LeftOut>)>;

    /// Says whether the tasks are within projects, which a user can choose among.
    fn has_projects(&self) -> bool {
        false
    }

    /// Says whether the tasks are in frameworks, some of which a user can have prepared at once.
    fn has_frameworks(&self) -> bool {
        false
    }

    /// Adds what an importer must know beside the suite's name and protocol.
    fn complete_hint(&self, hint: SuiteHint) -> SuiteHint {
        hint
    }
}

/// The parts of a known suite that a user names.
#[derive(Clone, Copy, Default)]
pub struct Parts<'a> {
    /// The names of the projects to take tasks from. If there are none, all are taken.
    pub projects: &'a [String],
    /// The frameworks to prepare now. The others are prepared when they are first needed.
    pub frameworks: &'a [String],
}

pub(crate) struct Loading<'a> {
    pub name: &'a str,
    pub runtimes: &'a Runtimes,
    pub parts: Parts<'a>,
    pub on_progress: OnProgress<'a>,
}

impl KnownSuite {
    pub fn is_built_in(&self) -> bool {
        self.source.is_built_in()
    }

    pub fn hint(&self) -> SuiteHint {
        self.source.complete_hint(SuiteHint {
            name: self.name,
            task_prefix: self.prefix,
            protocol: self.source.protocol(),
            has_reply_files: false,
            has_task: |_| false,
            weakness: |_| None,
        })
    }

    /// Loads the suite afresh.
    pub async fn load(
        &self,
        runtimes: &Runtimes,
        parts: Parts<'_>,
        on_progress: OnProgress<'_>,
    ) -> Result<Suite> {
        let name = self.name;
        if !parts.frameworks.is_empty() && !self.source.has_frameworks() {
            return Err(Error::Input(format!("{name} has no frameworks to prepare")));
        }
        if !parts.projects.is_empty() && !self.source.has_projects() {
            return Err(Error::Input(format!("{name} has no projects to choose among")));
        }
        let (mut tasks, left_out) =
            self.source.load(&Loading { name, runtimes, parts, on_progress }).await?;
        // A built-in suite never sees the packages, so that its verdicts are the same on every
        // host.
        for task in tasks.iter_mut().filter(|_| self.is_built_in()) {
            task.kind = TaskKind::PythonFunction(PythonEnv::Bare);
        }
        Ok(Suite { left_out, ..Suite::new(name, tasks) })
    }
}
