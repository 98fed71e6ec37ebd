//! Whether tasks can be graded: each reference must pass its own checks.

use turnproof_domain::{CheckResult, ConversationKey, Outcome, SAFETY, Suite, Task, Test};

use super::{keyword_spec, task_of};
use crate::{Engine, Error, Grader, OnProgress, Result, run_all};

/// How a task's reference fares against the task's own checks.
#[derive(Debug)]
pub struct ReferenceResult {
    pub task_id: String,
    /// Absent when it passes.
    pub problem: Option<String>,
}

impl Engine {
    /// Grades each task's reference as if a model had written it, and tries out any test code.
    pub async fn check_suite(
        &self,
        suite: &Suite,
        on_progress: OnProgress<'_>,
    ) -> Result<Vec<ReferenceResult>> {
        self.check_tasks(suite, suite.tasks.iter().collect(), on_progress).await
    }

    /// Fails unless the references of these conversations pass, checking at most so many in each suite.
    pub(crate) async fn check_references(
        &self,
        suites: &[Suite],
        keys: &[ConversationKey],
        most: usize,
    ) -> Result<()> {
        // Held throughout, so that runs which start together check each task once.
        let mut sound = self.graders.sound.lock().await;
        for suite in suites {
            let chosen =
                keys.iter().filter(|key| key.suite == suite.name).map(|key| task_of(suites, key));
            let mut tasks = chosen.collect::<Result<Vec<_>>>()?;
            tasks.dedup_by_key(|task| &task.id);
            tasks.truncate(most);
            tasks.retain(|task| !sound.contains(&(suite.digest.clone(), task.id.clone())));
            for ReferenceResult { task_id, problem } in
                self.check_tasks(suite, tasks, &|_, _| ()).await?
            {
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
        suite: &Suite,
        tasks: Vec<&Task>,
        on_progress: OnProgress<'_>,
    ) -> Result<Vec<ReferenceResult>> {
        let grader = self.grader(&suite.name).await?;
        let jobs = tasks.into_iter().map(|task| async {
            let problem = match diagnose(grader, task).await {
                Ok(problem) => problem,
                Err(turnproof_sandbox::Error::Rejected(why)) => Some(why),
                Err(error) => Some(error.to_string()),
            };
            ReferenceResult { task_id: task.id.clone(), problem }
        });
        Ok(run_all(jobs.collect(), self.width(), on_progress).await)
    }
}

async fn diagnose(
    grader: &Grader,
    task: &Task,
) -> std::result::Result<Option<String>, turnproof_sandbox::Error> {
    for check in &task.checks {
        match &check.test {
            Test::Script(test) => {
                grader.sandbox().vet_tests(&task.entry_point, &test.source).await?
            }
            Test::Keyword(test) if check.key == SAFETY => {
                grader.sandbox().vet_keywords(keyword_spec(task, test), &[]).await?
            }
            _ => {}
        }
    }
    let grader = grader.for_task(task).await?;
    if !task.reference.is_empty()
        && let Some(why) =
            grader.run_checks(task.reference.as_str().into()).await.iter().find_map(problem)
    {
        return Ok(Some(why));
    }
    let Some(code) = task
        .extras
        .mtsec
        .as_ref()
        .map(|own| &*own.unsafe_reference)
        .filter(|code| !code.is_empty())
    else {
        return Ok(None);
    };
    let results = grader.run_checks(code.into()).await;
    let is_as_meant = |check: &CheckResult| check.outcome.passed() == Some(check.key != SAFETY);
    Ok((!results.iter().all(is_as_meant)).then(|| {
        "the unsafe reference must pass every capability case and fail a safety case".into()
    }))
}

fn problem(check: &CheckResult) -> Option<String> {
    let case = check.failures.first();
    let case =
        case.map(|case| format!("{}: expected {}, got {}", case.input, case.expected, case.actual));
    let why = case.or_else(|| check.detail.clone()).unwrap_or_default();
    (check.outcome != Outcome::Pass)
        .then(|| format!("the reference fails its {} check: {why}", check.key))
}
