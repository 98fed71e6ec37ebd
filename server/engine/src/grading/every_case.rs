//! Running the cases that a large check left out, for a reader who asks.

use turnproof_domain::{CheckResult, ConversationKey, GradedTurn, RunId};
use turnproof_sandbox::Program;

use super::task_of;
use crate::{Engine, Result};

impl Engine {
    /// No verdict changes: a result that now differs, as a slow program's may, is not stored.
    pub async fn run_every_case(&self, id: &RunId, key: &ConversationKey) -> Result<()> {
        let _lock = self.lock(id).await?;
        let run = self.stored_run(id).await?;
        let stored =
            self.store.conversation(&run, key).await?.map(|one| one.turns).unwrap_or_default();
        let suites = self.suites_for(&run.manifest.suites).await?;
        let mut grader = self.grader(&key.suite).await?.for_task(task_of(&suites, key)?).await?;
        grader.runs_every_case = true;
        let grading = self.store.current_grading(&run).await?;
        for GradedTurn { turn, grade, .. } in stored {
            let Some(mut grade) =
                grade.filter(|grade| grade.checks.iter().any(CheckResult::was_cut_short))
            else {
                continue;
            };
            let modules = grade.workspace.other_files();
            let program = Program { source: grade.code().unwrap_or_default(), modules: &modules };
            for whole in grader.run_checks(program).await {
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
