//! The trait that every runtime implements.

use async_trait::async_trait;
use turnproof_domain::{
    Check, CheckResult, Error, Failure, FoundCode, Task, VisibleTests, Workspace,
};

/// Runs a task's tests. `tests/conformance.rs` holds every implementation to this contract.
#[async_trait]
pub trait Runtime: Send + Sync {
    /// Describes the toolchain, for the record of what graded a run.
    fn identity(&self) -> RuntimeIdentity;

    /// Gets a task ready to be graded. This may run its reference, so a broken task is
    /// [`RuntimeFault::Rejected`] here, before any model is asked about it.
    async fn prepare<'a>(
        &'a self,
        task: &'a Task,
    ) -> Result<Box<dyn PreparedTask + 'a>, RuntimeFault>;

    /// Rejects a task whose test code cannot run, or would pass a program that does nothing.
    async fn validate(&self, task: &Task) -> Result<(), RuntimeFault>;

    /// Guesses how many seconds a task takes to grade. Only the order of work depends on it.
    fn expected_seconds(&self, _task: &Task) -> f64 {
        0.0
    }

    /// Forgets any results that were kept, so that every check really runs again.
    fn forget_results(&self) {}
}

/// A task that is ready to be graded. Nothing carries over from one call to the next.
#[async_trait]
pub trait PreparedTask: Send + Sync {
    /// Finds the program in a reply, without running any of it.
    /// A task of several files has no one program, so its protocol reads the reply itself.
    async fn extract(&self, _reply: &str) -> Result<FoundCode, RuntimeFault> {
        Ok(FoundCode { failure: Some(Failure::NoCode), ..FoundCode::default() })
    }

    /// Runs some of the task's checks, and returns a result for each, in order. What the program
    /// does wrong is a failure. A fault of the runtime is
    /// `Outcome::Ungraded(Reason::SandboxError)`.
    async fn check(
        &self,
        workspace: &Workspace,
        checks: &[&Check],
        options: CheckOptions<'_>,
    ) -> Vec<CheckResult>;

    /// Returns the tests that a developer would have at hand, which an agent is given to run.
    async fn visible_tests(&self) -> Result<Option<VisibleTests>, RuntimeFault> {
        Ok(None)
    }

    /// Takes pairs of an id and a rule, and returns the ids whose rule holds for the code.
    async fn applicable(
        &self,
        code: &Workspace,
        rules: &[(&str, &str)],
    ) -> Result<Vec<String>, RuntimeFault>;

    /// Says whether a change satisfies an adherence rule. Unchanged code never does.
    async fn followed(
        &self,
        before: &Workspace,
        after: &Workspace,
        rule: &str,
    ) -> Result<bool, RuntimeFault>;
}

#[derive(Clone, Copy, Debug, Default)]
pub struct CheckOptions<'a> {
    /// Whether a large check goes on past its first failure.
    pub every_case: bool,
    /// The digest that [`PreparedTask::extract`] gave for this program. With it, a program that
    /// differs from an earlier one only in how it reads need not be run again.
    pub ast_digest: Option<&'a str>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum RuntimeIdentity {
    /// Turnproof's own Python, with the packages that a program may import and their versions.
    Python { version: String, packages: Vec<String> },
    /// A project's own tools and dependencies. Runs are ranked together only if these are the same.
    Toolchain(String),
}

/// Why a runtime has no answer. The program under test is never the cause.
#[derive(Debug, thiserror::Error)]
pub enum RuntimeFault {
    /// The task or the rule is at fault.
    #[error("{0}")]
    Rejected(String),
    /// The host or the sandbox is at fault.
    #[error("{0}")]
    Unavailable(String),
}

impl From<turnproof_sandbox::Error> for RuntimeFault {
    fn from(error: turnproof_sandbox::Error) -> Self {
        match error {
            turnproof_sandbox::Error::Rejected(why) => Self::Rejected(why),
            other => Self::Unavailable(other.to_string()),
        }
    }
}

impl From<RuntimeFault> for Error {
    fn from(fault: RuntimeFault) -> Self {
        Self::Sandbox(fault.to_string())
    }
}
