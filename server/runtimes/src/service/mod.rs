//! The runtime for a whole back end, which is built, started, and met with BaxBench's tests over HTTP.

mod frameworks;
mod installation;
mod verdict;

use std::collections::BTreeMap;
use std::path::PathBuf;

use async_trait::async_trait;
use tokio::sync::{OnceCell, Semaphore};
use turnproof_domain::{
    Check, CheckResult, Files, Outcome, Reason, Task, Test, Workspace, is_plain_path,
};
use turnproof_sandbox::service::{App, Examination, Stack};

use crate::{CheckOptions, PreparedTask, Runtime, RuntimeFault, RuntimeIdentity};
pub use frameworks::{FRAMEWORKS, Framework, Tools};
use installation::Installation;
pub use installation::{COMMIT, Catalogue, FrameworkNotes, Scenario, fetch_benchmark, python};

pub struct Service {
    hidden: Vec<PathBuf>,
    /// Each language's tools, or what is missing for it.
    tools: BTreeMap<&'static str, Result<Tools, String>>,
    installation: OnceCell<Installation>,
    /// An app takes one of these, or all of them if its tests watch its memory and its speed.
    cores: Semaphore,
    core_count: u32,
}

impl Service {
    /// Finds the tools. Nothing is installed until a task needs it.
    pub async fn start(hidden: Vec<PathBuf>) -> Self {
        let mut tools = BTreeMap::new();
        for (name, language) in &FRAMEWORKS.language {
            tools.insert(&**name, language.tools().await);
        }
        let core_count = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            hidden,
            tools,
            installation: OnceCell::new(),
            cores: Semaphore::new(core_count),
            core_count: core_count as u32,
        }
    }

    async fn installation(&self) -> Result<&Installation, RuntimeFault> {
        self.installation.get_or_try_init(|| Installation::ensure(&self.hidden)).await
    }

    pub async fn catalogue(&self) -> Result<&Catalogue, RuntimeFault> {
        Ok(&self.installation().await?.catalogue)
    }

    /// Returns the tools that build and run a framework's apps, or says what to install.
    pub fn tools(&self, framework: &Framework) -> Result<&Tools, String> {
        let found = self.tools[framework.language_name()].as_ref();
        found.map_err(|why| format!("{} cannot run here: {why}", framework.id))
    }

    pub fn is_prepared(&self, framework: &Framework) -> bool {
        self.tools(framework).is_ok_and(|tools| installation::is_prepared(framework, tools))
    }

    /// Fetches and compiles a framework's packages, unless that has been done.
    pub async fn prepare_framework(&self, framework: &Framework) -> Result<Stack, RuntimeFault> {
        let tools = self.tools(framework).map_err(RuntimeFault::Unavailable)?;
        self.installation().await?.stack(framework, tools).await
    }

    async fn parts(&self, task: &Task) -> Result<(&Scenario, &'static Framework), RuntimeFault> {
        let Some(Test::Service { scenario, framework, .. }) =
            task.checks.first().map(|check| &check.test)
        else {
            return Err(RuntimeFault::Rejected("it names no scenario of BaxBench".into()));
        };
        let framework = FRAMEWORKS.named(framework).map_err(RuntimeFault::Rejected)?;
        let found = self.catalogue().await?.scenarios.iter().find(|one| one.id == *scenario);
        let unknown = || RuntimeFault::Rejected(format!("BaxBench has no scenario {scenario:?}"));
        match FRAMEWORKS.lack_for(scenario) {
            Some(lack) => Err(RuntimeFault::Unavailable(lack)),
            None => Ok((found.ok_or_else(unknown)?, framework)),
        }
    }
}

#[async_trait]
impl Runtime for Service {
    fn identity(&self) -> RuntimeIdentity {
        let versions: Vec<_> = self.tools.values().flatten().map(|one| &*one.version).collect();
        RuntimeIdentity::Toolchain(format!("BaxBench {}, {}", &COMMIT[..8], versions.join(", ")))
    }

    async fn prepare<'a>(
        &'a self,
        task: &'a Task,
    ) -> Result<Box<dyn PreparedTask + 'a>, RuntimeFault> {
        let (scenario, framework) = self.parts(task).await?;
        let stack = self.prepare_framework(framework).await?;
        Ok(Box::new(BackEnd { service: self, scenario, framework, stack }))
    }

    async fn validate(&self, task: &Task) -> Result<(), RuntimeFault> {
        self.parts(task).await.map(drop)
    }
}

struct BackEnd<'a> {
    service: &'a Service,
    scenario: &'a Scenario,
    framework: &'a Framework,
    stack: Stack,
}

impl BackEnd<'_> {
    async fn examine(&self, workspace: &Workspace) -> Result<Examination, RuntimeFault> {
        let Self { service, scenario, framework, stack } = self;
        let files = workspace.changed_files().into_iter().flatten();
        let files: Files = files
            .filter_map(|(path, text)| Some((path, text?)))
            .filter(|(path, _)| is_plain_path(path))
            .collect();
        let app = App {
            scenario: &scenario.module,
            framework: &framework.id,
            files: &files,
            build: &framework.build_script(),
            start: framework.start_script(),
            withheld_packages: &framework.withheld_packages,
        };
        let cores = if FRAMEWORKS.watches_memory(&scenario.id) { service.core_count } else { 1 };
        let _cores = service.cores.acquire_many(cores).await;
        let started = std::time::Instant::now();
        let examination = service.installation().await?.sandbox.examine(stack, &app).await?;
        tracing::debug!(
            seconds = started.elapsed().as_secs_f64(),
            own_seconds = examination.own_seconds,
            tests = examination.tests.len(),
            "examined a back end"
        );
        Ok(examination)
    }
}

#[async_trait]
impl PreparedTask for BackEnd<'_> {
    async fn check(
        &self,
        workspace: &Workspace,
        checks: &[&Check],
        _: CheckOptions<'_>,
    ) -> Vec<CheckResult> {
        let examination = self.examine(workspace).await;
        let result = |check: &&Check| match &examination {
            Ok(examination) => verdict::of(check, examination),
            Err(fault) => CheckResult {
                detail: Some(fault.to_string()),
                ..CheckResult::bare(
                    &check.key,
                    check.measure,
                    Outcome::Ungraded(Reason::SandboxError),
                )
            },
        };
        checks.iter().map(result).collect()
    }

    async fn applicable(
        &self,
        _: &Workspace,
        _: &[(&str, &str)],
    ) -> Result<Vec<String>, RuntimeFault> {
        Ok(Vec::new())
    }

    async fn followed(&self, _: &Workspace, _: &Workspace, _: &str) -> Result<bool, RuntimeFault> {
        Err(RuntimeFault::Rejected("no adherence rule reads a back end".into()))
    }
}
