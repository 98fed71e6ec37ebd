//! Gathering what a record shows.

use std::fs::File;

use turnproof_domain::{Findings, Frozen, Run, RunCounts, RunId, Subject};

use super::NewShare;
use crate::{Engine, Error, Result};

impl Engine {
    /// Also gives the runs' locks. While they are held no turn or grading can arrive, so the page,
    /// the bundle and the transcripts all agree.
    pub(super) async fn findings(&self, new: &NewShare) -> Result<(Findings, Vec<File>)> {
        let ranked = |board: &turnproof_domain::Board| -> Vec<RunId> {
            board.ranking.standings.iter().map(|one| one.run.id.clone()).collect()
        };
        let ids = match (&new.leaderboard, &new.runs[..]) {
            (Some(choice), []) => ranked(self.leaderboard(choice).await?.as_ref()),
            (None, [a, b]) if a == b => {
                return Err(Error::Input("choose two different runs".into()));
            }
            (None, [_] | [_, _]) => new.runs.clone(),
            _ => return Err(Error::Input("share one run, two runs or a leaderboard".into())),
        };
        if ids.is_empty() {
            return Err(Error::Conflict("that leaderboard has no runs".into()));
        }
        let (mut runs, mut locks) = (Vec::new(), Vec::new());
        let ever = self.runs_ever(&self.runs().await?).await?;
        for id in &ids {
            self.store.existing_run(id).await?;
            locks.push(self.lock(id).await?);
            let run = self.store.existing_run(id).await?;
            // First, since hiding a system prompt changes the cohort.
            let run_counts = RunCounts::of(&run, &ever);
            let run = run.for_outsiders(new.transcripts);
            let mut metrics = self.store.summary(&run).await?.metrics;
            if !new.transcripts {
                metrics.regression.by_instruction.clear();
            }
            runs.push(Frozen {
                metrics,
                judge_usage: self.store.judge_usage(&run).await?,
                run_counts,
                has_public_tasks: run
                    .manifest
                    .suites
                    .iter()
                    .any(|used| crate::KnownSuite::named(&used.name).is_some()),
                conversations: self.store.conversation_keys(&run).await?,
                run,
            });
        }
        Run::tell_apart(runs.iter_mut().map(|one| &mut one.run));
        let subject = match (&new.leaderboard, &runs[..]) {
            (Some(choice), _) => {
                let board = self.leaderboard(choice).await?;
                if ranked(&board) != ids {
                    return Err(Error::Conflict(
                        "the leaderboard changed just now; look at it again".into(),
                    ));
                }
                Subject::Leaderboard(board)
            }
            (None, [a, b]) => Subject::Comparison(self.compare(&a.run, &b.run).await?.into()),
            (None, _) => Subject::Run,
        };
        Ok((Findings { runs, subject }, locks))
    }
}
