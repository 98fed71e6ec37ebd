//! Gathering the results that a shared record shows.

use std::fs::File;

use turnproof_domain::{Findings, Frozen, Run, RunCounts, RunId, Subject};
use turnproof_suites::KnownSuite;

use super::{NewShare, ReviewRecord, Shares};
use crate::{Error, Result};

impl Shares<'_> {
    /// Gathers a record's results, and returns them with the runs' locks. While those are held no
    /// turn or grading can arrive, so the page, the bundle and the transcripts all agree.
    pub(super) async fn findings(&self, new: &NewShare) -> Result<(Findings, Vec<File>)> {
        let ranked = |board: &turnproof_domain::Board| -> Vec<RunId> {
            board.ranking.standings.iter().map(|one| one.run.id.clone()).collect()
        };
        let (mut runs, mut locks) = (Vec::new(), Vec::new());
        let reviews = self.engine.reviews();
        let ids = match (&new.leaderboard, &new.runs[..]) {
            (None, []) if let Some(ReviewRecord { id, .. }) = &new.review => {
                let (mut review, lock) = reviews.open(id).await?;
                locks.push(lock);
                review.runs.sort_by_key(|one| (one.candidate, one.benchmark));
                review.runs.into_iter().map(|one| one.run).collect()
            }
            (Some(choice), []) => ranked(self.engine.boards().leaderboard(choice).await?.as_ref()),
            (None, [_] | [_, _]) => {
                let mut ids = Vec::new();
                for name in &new.runs {
                    ids.push(self.engine.runs().resolve(name).await?);
                }
                if ids.first() == ids.get(1) {
                    return Err(Error::Input("choose two different runs".into()));
                }
                ids
            }
            _ => return Err(Error::Input("share one run, two runs or a leaderboard".into())),
        };
        if ids.is_empty() {
            return Err(Error::Conflict("there is no run to share there".into()));
        }
        let ever = self.engine.boards().runs_ever(&self.engine.all_runs().await?).await?;
        for id in &ids {
            self.engine.store.existing_run(id).await?;
            locks.push(self.engine.store.lock(id).await?);
            let run = self.engine.store.existing_run(id).await?;
            // Count the runs before redacting, since hiding a system prompt changes the cohort.
            let run_counts = RunCounts::of(&run, &ever);
            let run = run.for_outsiders(new.transcripts);
            let mut metrics = self.engine.store.summary(&run).await?.metrics;
            if !new.transcripts {
                metrics.regression.by_instruction.clear();
            }
            runs.push(Frozen {
                metrics,
                judge_usage: self.engine.store.judge_usage(&run).await?,
                run_counts,
                has_public_tasks: run
                    .manifest
                    .suites
                    .iter()
                    .any(|used| KnownSuite::named(&used.name).is_some()),
                conversations: self.engine.store.conversation_keys(&run).await?,
                run,
            });
        }
        Run::tell_apart(runs.iter_mut().map(|one| &mut one.run));
        let subject = match (&new.leaderboard, &runs[..]) {
            (None, _) if let Some(ReviewRecord { id, breakages }) = &new.review => {
                let scorecard = reviews.scorecard(id).await?;
                if scorecard.signatures().next().is_none() {
                    return Err(Error::Conflict(
                        "nobody has signed the scorecard as it now stands; sign it first".into(),
                    ));
                }
                let breakages =
                    if *breakages { reviews.breakages(&scorecard).await? } else { Vec::new() };
                Subject::Review(scorecard.into(), breakages)
            }
            (Some(choice), _) => {
                let board = self.engine.boards().leaderboard(choice).await?;
                if ranked(&board) != ids {
                    return Err(Error::Conflict(
                        "the leaderboard changed just now; look at it again".into(),
                    ));
                }
                Subject::Leaderboard(board)
            }
            (None, [a, b]) => Subject::Comparison(
                self.engine.boards().compare(&a.run, &b.run, new.k).await?.into(),
            ),
            (None, _) => Subject::Run,
        };
        Ok((Findings { runs, subject }, locks))
    }
}
