//! The runtime for a function in a team's own repository. It runs the project's own test command.

mod pinning;
mod remote;
mod rules;
mod runner;
mod toolchain;
mod verdict;

use std::sync::Arc;

use async_trait::async_trait;
use moka::sync::Cache;
use tokio::sync::OnceCell;
use turnproof_domain::{
    BASE, Check, CheckResult, Digest, Failure, Measure, Outcome, Reason, Repository,
    TargetFunction, Task, VisibleTests, Workspace,
};
use turnproof_queue::Queue;
use turnproof_sandbox::command::{CommandExit, Limit};

use crate::python_function::PythonRuntimes;
use crate::{CheckOptions, PreparedTask, Runtime, RuntimeFault, RuntimeIdentity};
pub use pinning::{Changes, is_pinned};
pub(crate) use remote::{JOB_NAME, Worker};
pub use runner::{Host, TestRunner, forget_caches};
pub use toolchain::{Discovery, Trust, languages_under_test};
pub use verdict::{TestRun, is_doc_test};

/// A candidate has this many times as long as the unchanged tests took, and never under the minimum.
const TIME_FACTOR: f64 = 10.0;
const MIN_SECONDS: f64 = 20.0;
const MAX_CACHED_RESULTS: u64 = 2_000;

pub struct ProjectCommand {
    repository: Arc<Repository>,
    place: Place,
    python: Arc<PythonRuntimes>,
    /// Results by the digest of their changes. Every conversation starts with no change at all.
    results: Cache<Digest, Arc<OnceCell<CheckResult>>>,
}

enum Place {
    Here(Box<TestRunner>),
    Workers(remote::Sender),
}

impl ProjectCommand {
    pub(crate) async fn start(
        repository: Arc<Repository>,
        host: &Host,
        queue: Option<Arc<Queue>>,
        python: Arc<PythonRuntimes>,
    ) -> Result<Self, RuntimeFault> {
        let place = match queue {
            Some(queue) => Place::Workers(remote::Sender::new(queue)),
            None => Place::Here(TestRunner::start(&repository, host).await?.into()),
        };
        Ok(Self { repository, place, python, results: Cache::new(MAX_CACHED_RESULTS) })
    }

    async fn run(&self, changes: &Changes, seconds: f64) -> Result<TestRun, RuntimeFault> {
        let repository = &*self.repository;
        let exit: CommandExit = match &self.place {
            Place::Here(runner) => {
                runner.run(repository, &repository.tests.command, changes, seconds).await?
            }
            Place::Workers(sender) => sender.run(repository, changes, seconds).await?,
        };
        Ok(TestRun::of(repository, exit))
    }

    /// A failure stands only once it is known not to come from a flaky test or a slow machine.
    async fn examine(&self, changes: &Changes) -> Result<CheckResult, RuntimeFault> {
        let tests = &self.repository.tests;
        let mut limit = MIN_SECONDS.max(TIME_FACTOR * tests.seconds);
        let mut first = self.run(changes, limit).await?;
        if first.exit.limit == Some(Limit::Time) {
            let unchanged = self.run(&Changes::default(), TIME_FACTOR * limit).await?;
            if unchanged.exit.limit.is_some() {
                return Err(RuntimeFault::Unavailable(
                    "the machine is too busy to run even the unchanged tests".into(),
                ));
            } else if unchanged.exit.seconds > limit / 4.0 {
                limit = TIME_FACTOR * unchanged.exit.seconds;
                first = self.run(changes, limit).await?;
            }
        }
        let result = verdict::of(tests, std::slice::from_ref(&first));
        if result.outcome != Outcome::Fail(Failure::WrongAnswer) {
            return Ok(result);
        }
        let second = self.run(changes, limit).await?;
        Ok(if second.exit.limit.is_some() { result } else { verdict::of(tests, &[first, second]) })
    }

    async fn result(&self, changes: &Changes) -> CheckResult {
        let key = Digest::of_json(changes);
        let cell = self.results.get_with_by_ref(&key, Arc::default);
        // An error here is a result that might not repeat, which is not kept.
        let examine = async || match self.examine(changes).await {
            Ok(result)
                if matches!(
                    result.outcome,
                    Outcome::Pass | Outcome::Fail(Failure::WrongAnswer | Failure::BuildError)
                ) && (result.outcome == Outcome::Pass || !changes.is_empty()) =>
            {
                Ok(result)
            }
            Ok(result) => Err(Box::new(result)),
            Err(fault) => Err(ungraded(fault.to_string()).into()),
        };
        match cell.get_or_try_init(examine).await {
            Ok(result) => result.clone(),
            // The unchanged code passed when the suite was made, so its failure is nobody's doing.
            Err(result) if changes.is_empty() && result.outcome.passed().is_some() => {
                ungraded(format!(
                    "the project's unchanged tests no longer pass here ({}); if its dependencies have changed, make the suite again",
                    verdict::summary(&result)
                ))
            }
            Err(result) => *result,
        }
    }
}

fn ungraded(why: String) -> CheckResult {
    let outcome = Outcome::Ungraded(Reason::SandboxError);
    CheckResult { detail: Some(why), ..CheckResult::bare(BASE, Measure::Correctness, outcome) }
}

#[async_trait]
impl Runtime for ProjectCommand {
    fn identity(&self) -> RuntimeIdentity {
        RuntimeIdentity::Toolchain(match &self.place {
            Place::Here(runner) => runner.identity.clone(),
            Place::Workers(_) => self.repository.toolchain.identity.clone(),
        })
    }

    async fn prepare<'a>(
        &'a self,
        task: &'a Task,
    ) -> Result<Box<dyn PreparedTask + 'a>, RuntimeFault> {
        let is_there =
            |target: &&TargetFunction| self.repository.snapshot.text(&target.path).is_some();
        let target = task.extras.target.as_ref().filter(is_there);
        let target = target
            .ok_or_else(|| RuntimeFault::Rejected("its file is not in the repository".into()))?;
        // Until the unchanged code is seen to pass here, no candidate can be blamed for failing.
        let unchanged = self.result(&Changes::default()).await;
        if unchanged.outcome != Outcome::Pass {
            return Err(RuntimeFault::Unavailable(unchanged.detail.unwrap_or_default()));
        }
        let check_key = task.checks.first().map_or(BASE, |check| &check.key);
        Ok(Box::new(PreparedFunction { runtime: self, target, check_key }))
    }

    async fn validate(&self, _: &Task) -> Result<(), RuntimeFault> {
        Ok(())
    }

    fn forget_results(&self) {
        self.results.invalidate_all();
    }
}

struct PreparedFunction<'a> {
    runtime: &'a ProjectCommand,
    target: &'a TargetFunction,
    /// The key of the task's one check, which is the project's test command.
    check_key: &'a str,
}

#[async_trait]
impl PreparedTask for PreparedFunction<'_> {
    async fn check(
        &self,
        workspace: &Workspace,
        checks: &[&Check],
        _: CheckOptions<'_>,
    ) -> Vec<CheckResult> {
        let changes = Changes::of(&self.runtime.repository, workspace);
        let result = self.runtime.result(&changes).await;
        let named = |check: &&Check| CheckResult {
            key: check.key.clone(),
            measure: check.measure,
            ..result.clone()
        };
        checks.iter().map(named).collect()
    }

    async fn visible_tests(&self) -> Result<Option<VisibleTests>, RuntimeFault> {
        Ok(Some(VisibleTests { check: self.check_key.into(), cases: None, source: None }))
    }

    async fn applicable(
        &self,
        code: &Workspace,
        rules: &[(&str, &str)],
    ) -> Result<Vec<String>, RuntimeFault> {
        self.applicable_rules(code, rules).await
    }

    async fn followed(
        &self,
        before: &Workspace,
        after: &Workspace,
        rule: &str,
    ) -> Result<bool, RuntimeFault> {
        self.follows_rule([before, after], rule).await
    }
}
