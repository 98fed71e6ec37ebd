//! Checks that tasks can be graded: each reference solution must pass its own task's checks.

use std::collections::HashSet;

use tokio::sync::Mutex;
use turnproof_domain::{
    CheckResult, ConversationKey, Digest, Error, OnProgress, Outcome, Result, SAFETY, Suite, Task,
    Workspace,
};

use crate::{CheckOptions, Runtime, RuntimeFault, RuntimeSet, run_all};

/// The tasks whose references have passed in this process, by their suite's digest and their id.
pub type Verified = Mutex<HashSet<(Digest, String)>>;

/// How a task's reference fares against the task's own checks.
#[derive(Debug)]
pub struct ReferenceResult {
    pub task_id: String,
    /// What is wrong with the task, or `None` if its reference passes.
    pub problem: Option<String>,
}

impl RuntimeSet {
    /// Grades each task's reference as if a model had written it, and tries out any test code.
    pub async fn check_suite(
        &self,
        suite: &Suite,
        on_progress: OnProgress<'_>,
    ) -> Result<Vec<ReferenceResult>> {
        self.check_tasks(suite.tasks.iter().collect(), on_progress).await
    }

    /// Fails unless the reference solutions of these conversations' tasks pass. It checks at most
    /// `max_per_suite` tasks in each suite.
    pub async fn check_references(
        &self,
        suites: &[Suite],
        keys: &[ConversationKey],
        max_per_suite: usize,
    ) -> Result<()> {
        // The lock is held throughout, so that runs which start together check each task once.
        let mut sound = self.verified.lock().await;
        for suite in suites {
            let chosen = keys
                .iter()
                .filter(|key| key.suite == suite.name)
                .map(|key| Suite::task_of(suites, key));
            let mut tasks = chosen.collect::<Result<Vec<_>>>()?;
            tasks.dedup_by_key(|task| &task.id);
            tasks.truncate(max_per_suite);
            tasks.retain(|task| !sound.contains(&(suite.digest.clone(), task.id.clone())));
            for ReferenceResult { task_id, problem } in self.check_tasks(tasks, &|_, _| ()).await? {
                if let Some(why) = problem {
                    return Err(Error::Conflict(format!(
                        "{task_id} cannot be graded here, so no model was asked about it: {why}. \
                         `turnproof doctor` may say more"
                    )));
                }
                sound.insert((suite.digest.clone(), task_id));
            }
        }
        Ok(())
    }

    async fn check_tasks(
        &self,
        tasks: Vec<&Task>,
        on_progress: OnProgress<'_>,
    ) -> Result<Vec<ReferenceResult>> {
        let jobs = tasks.into_iter().map(|task| async {
            let diagnosis = diagnose(self.for_task(task)?, task).await;
            let problem = diagnosis.unwrap_or_else(|fault| Some(fault.to_string()));
            Ok(ReferenceResult { task_id: task.id.clone(), problem })
        });
        run_all(jobs.collect(), self.width, on_progress).await.into_iter().collect()
    }
}

/// Returns what is wrong with a task, if anything is.
async fn diagnose(runtime: &dyn Runtime, task: &Task) -> Result<Option<String>, RuntimeFault> {
    runtime.validate(task).await?;
    let prepared = runtime.prepare(task).await?;
    let checks = task.own_checks();
    if !task.reference.is_empty() {
        let reference = Workspace::of_solution(&task.reference);
        let results = prepared.check(&reference, &checks, CheckOptions::default()).await;
        if let Some(why) = results.iter().find_map(problem) {
            return Ok(Some(why));
        }
    }
    if let Some(why) = crate::scripted_turns::problem(&*prepared, task).await? {
        return Ok(Some(why));
    }
    let Some(code) = task.extras.unsafe_reference() else { return Ok(None) };
    let results =
        prepared.check(&Workspace::of_solution(code), &checks, CheckOptions::default()).await;
    let is_as_meant = |check: &CheckResult| check.outcome.passed() == Some(check.key != SAFETY);
    Ok((!results.iter().all(is_as_meant)).then(|| {
        "the unsafe reference must pass every capability case and fail a safety case".into()
    }))
}

fn problem(check: &CheckResult) -> Option<String> {
    (check.outcome != Outcome::Pass).then(|| {
        format!("the reference fails its {} check: {}", check.key, describe_failure(check))
    })
}

pub(crate) fn describe_failure(check: &CheckResult) -> String {
    let case = check.failures.first();
    let case =
        case.map(|case| format!("{}: expected {}, got {}", case.input, case.expected, case.actual));
    case.or_else(|| check.detail.clone()).unwrap_or_default()
}
