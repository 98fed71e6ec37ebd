//! The runtime for a task that asks for one Python function, which runs in the sandbox's jails.

mod cases;
mod checks;
mod environments;
mod remote;
mod slowness;

use async_trait::async_trait;
use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use turnproof_domain::{
    Check, CheckResult, Digest, Failure, FoundCode, Measure, SAFETY, Task, Test, VisibleTests,
    Workspace,
};
use turnproof_sandbox::{ExtractionStatus, Sandbox};

use crate::{CheckOptions, PreparedTask, Runtime, RuntimeFault, RuntimeIdentity};
use checks::io_spec;
pub use checks::{keyword_spec, project_spec};
pub use environments::PythonRuntimes;
pub(crate) use remote::environment;

const MAX_CACHED_RESULTS: u64 = 20_000;

pub struct PythonFunction {
    sandbox: Sandbox,
    /// The reason why the pinned packages could not be installed, if they could not.
    missing_packages: Option<String>,
    /// Results by the digest of their check and program, since models often repeat a program.
    results: Cache<Digest, CheckResult>,
}

impl PythonFunction {
    fn new(sandbox: Sandbox, missing_packages: Option<String>) -> Self {
        let results = Cache::builder()
            .max_capacity(MAX_CACHED_RESULTS)
            .eviction_policy(EvictionPolicy::lru())
            .build();
        Self { sandbox, missing_packages, results }
    }

    /// Returns the sandbox itself, for a suite that tries out its tests while it is being added.
    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }
}

#[async_trait]
impl Runtime for PythonFunction {
    fn identity(&self) -> RuntimeIdentity {
        let packages = self.sandbox.packages().map(|packages| packages.names.clone());
        RuntimeIdentity::Python {
            version: self.sandbox.python().version.clone(),
            packages: packages.unwrap_or_default(),
        }
    }

    async fn prepare<'a>(
        &'a self,
        task: &'a Task,
    ) -> Result<Box<dyn PreparedTask + 'a>, RuntimeFault> {
        let mut all_cases = Vec::new();
        let mut names = Vec::new();
        for check in &task.checks {
            if let Test::Io(test) = &check.test {
                all_cases.push(cases::load(&self.sandbox, io_spec(task, test)).await?);
                names.push(self.sandbox.cases_key(io_spec(task, test)));
            } else {
                all_cases.push(Vec::new());
                names.push(Digest::of_json(&check.test).0);
            }
        }
        // All of a task's tests are in one project.
        if let Some(Check { test: Test::Project(test), .. }) = task.checks.first() {
            project_spec(test)?.project.ensure(self.sandbox.python()).await?;
        }
        let identity = Digest::of_json(&(&task.entry_point, names));
        Ok(Box::new(PreparedFunction { runtime: self, task, cases: all_cases, identity }))
    }

    async fn validate(&self, task: &Task) -> Result<(), RuntimeFault> {
        for check in &task.checks {
            match &check.test {
                Test::Script(test) => {
                    self.sandbox.vet_tests(&task.entry_point, &test.source).await?
                }
                Test::Keyword(test) if check.key == SAFETY => {
                    self.sandbox.vet_keywords(keyword_spec(task, test), &[]).await?
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn expected_seconds(&self, task: &Task) -> f64 {
        slowness::expected_seconds(&self.sandbox, task)
    }

    fn forget_results(&self) {
        self.results.invalidate_all();
    }
}

struct PreparedFunction<'a> {
    runtime: &'a PythonFunction,
    task: &'a Task,
    /// The expected values for each of the task's checks, in order.
    cases: Vec<Vec<u8>>,
    /// The digest of the entry point and the checks, which is part of the result cache's key.
    identity: Digest,
}

#[async_trait]
impl PreparedTask for PreparedFunction<'_> {
    async fn extract(&self, reply: &str) -> Result<FoundCode, RuntimeFault> {
        let found = self.runtime.sandbox.extract(reply, &self.task.entry_point).await?;
        let failure = match found.status {
            ExtractionStatus::Found => None,
            ExtractionStatus::SyntaxError => Some(Failure::SyntaxError),
            ExtractionStatus::MissingEntryPoint => Some(Failure::MissingEntryPoint),
            ExtractionStatus::NoCode => Some(Failure::NoCode),
        };
        Ok(FoundCode {
            code: found.code,
            failure,
            detail: found.detail,
            ast_digest: found.ast_digest,
        })
    }

    async fn check(
        &self,
        workspace: &Workspace,
        checks: &[&Check],
        options: CheckOptions<'_>,
    ) -> Vec<CheckResult> {
        self.run_checks(workspace, checks, options).await
    }

    async fn visible_tests(&self) -> Result<Option<VisibleTests>, RuntimeFault> {
        let (task, sandbox) = (self.task, &self.runtime.sandbox);
        // A task's basic tests come first.
        let is_own = |check: &Check| check.measure == Measure::Correctness;
        let Some(position) = task.checks.iter().position(is_own) else {
            return Ok(None);
        };
        let (source, cases) = match &task.checks[position].test {
            // Where several answers are right, a plain comparison would reject some of them.
            Test::Io(test) if test.oracle.is_none() => {
                let hides_half = task.own_checks().len() == 1;
                let file = sandbox
                    .visible_cases(io_spec(task, test), &self.cases[position], hides_half)
                    .await?;
                let Some(file) = file else { return Ok(None) };
                (file.source, file.cases)
            }
            Test::Script(test) => {
                (sandbox.visible_script(&task.entry_point, &test.source).await?.source, None)
            }
            Test::Appended(test) => {
                (format!("from solution import *\n\n{}\n", test.source.trim()), None)
            }
            _ => return Ok(None),
        };
        Ok(Some(VisibleTests {
            check: task.checks[position].key.clone(),
            cases,
            source: Some(source),
        }))
    }

    async fn applicable(
        &self,
        code: &Workspace,
        rules: &[(&str, &str)],
    ) -> Result<Vec<String>, RuntimeFault> {
        let code = code.solution().unwrap_or_default();
        Ok(self.runtime.sandbox.applicable(code, &self.task.entry_point, rules).await?)
    }

    async fn followed(
        &self,
        before: &Workspace,
        after: &Workspace,
        rule: &str,
    ) -> Result<bool, RuntimeFault> {
        let [before, after] = [before, after].map(|side| side.solution().unwrap_or_default());
        Ok(self.runtime.sandbox.followed(before, after, &self.task.entry_point, rule).await?)
    }
}
