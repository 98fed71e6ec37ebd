//! Running, on request, the test cases that a large check skipped during grading.

use turnproof_domain::{CheckResult, ConversationKey, GradedTurn, Role, RunId, Suite};
use turnproof_runtimes::CheckOptions;

use super::Runs;
use crate::Result;

impl Runs<'_> {
    /// Reruns in full the checks of a conversation that were cut short. No verdict changes: a
    /// result with a different outcome, as a slow program may give, is not stored.
    pub async fn run_every_case(&self, id: &RunId, key: &ConversationKey) -> Result<()> {
        self.engine.require(Role::Member)?;
        let id = &self.resolve(id).await?;

        let _lock = self.engine.store.lock(id).await?;
        let run = self.engine.store.existing_run(id).await?;
        let stored = self
            .engine
            .store
            .conversation(&run, key)
            .await?
            .map(|one| one.turns)
            .unwrap_or_default();
        let suites = self.engine.suites().used_by(&run.manifest.suites).await?;
        let task = Suite::task_of(&suites, key)?;
        let runtime = self.engine.runtimes.get(&task.kind).await?;
        let prepared = runtime.prepare(task).await?;
        let options = CheckOptions { every_case: true, ..CheckOptions::default() };
        let grading = self.engine.store.current_grading(&run).await?;
        for GradedTurn { turn, grade, .. } in stored {
            let Some(mut grade) =
                grade.filter(|grade| grade.checks.iter().any(CheckResult::was_cut_short))
            else {
                continue;
            };
            for whole in prepared.check(&grade.workspace, &task.own_checks(), options).await {
                if let Some(check) = grade
                    .checks
                    .iter_mut()
                    .find(|check| (&check.key, check.outcome) == (&whole.key, whole.outcome))
                {
                    *check = whole;
                }
            }
            self.engine.store.save_grade(&run, grading, key, &turn, &grade).await?;
        }
        Ok(())
    }
}
