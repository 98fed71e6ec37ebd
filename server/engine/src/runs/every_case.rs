//! Running the cases that a large check left out, for a reader who asks.

use turnproof_domain::{CheckResult, ConversationKey, GradedTurn, RunId, Suite};
use turnproof_runtimes::CheckOptions;

use crate::{Engine, Result};

impl Engine {
    /// No verdict changes: a result that now differs, as a slow program's may, is not stored.
    pub async fn run_every_case(&self, id: &RunId, key: &ConversationKey) -> Result<()> {
        let _lock = self.lock(id).await?;
        let run = self.store.existing_run(id).await?;
        let stored =
            self.store.conversation(&run, key).await?.map(|one| one.turns).unwrap_or_default();
        let suites = self.suites_for(&run.manifest.suites).await?;
        let task = Suite::task_of(&suites, key)?;
        let runtime = self.runtimes.get(task.kind).await?;
        let prepared = runtime.prepare(task).await?;
        let options = CheckOptions { every_case: true, ..CheckOptions::default() };
        let grading = self.store.current_grading(&run).await?;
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
            self.store.save_grade(&run, grading, key, &turn, &grade).await?;
        }
        Ok(())
    }
}
