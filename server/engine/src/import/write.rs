//! The second reading, which stores the turns that the first one counted.

use std::io;
use std::sync::Arc;

use tokio::sync::mpsc;
use turnproof_domain::{ConversationKey, GradedTurn, OnProgress, RunId, Turn, TurnKind};

use super::reading::{Entry, Reading, Taken};
use super::row::Row;
use super::survey::Survey;
use super::{ImportOptions, reader_stopped};
use crate::{Engine, Error, Result};

/// Turns to a transaction. Few enough that a run under way never waits long to store a reply.
const BATCH: usize = 256;

type Ready = (usize, ConversationKey, GradedTurn);

impl Engine {
    /// Gives each surveyed run's id, or that of the run that it had made before. What is left as a
    /// draft, by an error or a crash, is never seen and is swept away.
    pub(super) async fn write(
        &self,
        survey: &Arc<Survey>,
        options: &ImportOptions,
        on_progress: OnProgress<'_>,
    ) -> Result<Vec<RunId>> {
        let mut earlier = Vec::new();
        for run in &survey.runs {
            earlier.extend(self.store.run_from(&run.source).await?);
        }
        if earlier.len() == survey.runs.len() {
            return Ok(earlier);
        }
        let (mut drafts, mut locks) = (Vec::new(), Vec::new());
        for run in &survey.runs {
            locks.push(self.lock(&run.new.id).await?);
            drafts.push(self.store.draft_run(&run.new, self.owner()).await?);
        }

        let extraction = options.extraction;
        let (sender, mut receiver) = mpsc::channel(BATCH);
        let (shared, regrade, options) = (survey.clone(), options.regrade, options.clone());
        let reader = tokio::task::spawn_blocking(move || read_again(&shared, &options, &sender));
        let total = survey.runs.iter().flat_map(|run| run.turns.values()).map(Vec::len).sum();
        let (mut batch, mut done): (Vec<Ready>, usize) = (Vec::new(), 0);
        loop {
            while batch.len() < BATCH && receiver.recv_many(&mut batch, BATCH).await > 0 {}
            if batch.is_empty() {
                break;
            }
            let turns: Vec<_> =
                batch.iter().map(|(run, key, turn)| (&drafts[*run], key, turn)).collect();
            self.store.fill_drafts(&turns).await?;
            done += std::mem::take(&mut batch).len();
            on_progress(done, total);
        }
        if reader.await.map_err(reader_stopped)?.is_err() || done != total {
            return Err(Error::Conflict(
                "a file changed while it was being imported; try again".into(),
            ));
        }
        for run in survey.runs.iter().filter(|_| regrade) {
            self.grade_stored(self.store.existing_run(&run.new.id).await?, extraction, on_progress)
                .await?;
        }
        let whole: Vec<_> = drafts
            .iter()
            .zip(&survey.runs)
            .map(|(draft, run)| (draft, Some(&run.source)))
            .collect();
        Ok(self.store.publish(&whole).await?)
    }
}

fn read_again(
    survey: &Survey,
    options: &ImportOptions,
    sender: &mpsc::Sender<Ready>,
) -> io::Result<()> {
    let mut take = |Entry { run, key, mut turn, rejected, ordinal, disputed_claim, .. }| {
        let surveyed = survey.runs.get(run).ok_or(io::ErrorKind::InvalidData)?;
        let seen = surveyed
            .turns
            .get(&key)
            .and_then(|turns| turns.iter().find(|seen| seen.index == turn.index));
        let seen = seen.ok_or(io::ErrorKind::InvalidData)?;
        // Any other is a repeat.
        if seen.ordinal == ordinal {
            let mut grade = Row::claimed_grade(&turn);
            grade.outcome = seen.outcome;
            if let Some(claim) = &mut turn.claim {
                claim.passed = disputed_claim.or(claim.passed);
            }
            surveyed.complete(&key, &mut grade.facets);
            turn.index -= surveyed.shift;
            if turn.index == 0 {
                turn.kind = TurnKind::Initial;
            }
            let attempt = |earlier: Turn| {
                let grade = Row::claimed_grade(&earlier);
                GradedTurn::new(Turn { index: turn.index, ..earlier }, Some(grade))
            };
            let rejected = rejected.into_iter().map(attempt).collect();
            sender
                .blocking_send((run, key, GradedTurn { turn, grade: Some(grade), rejected }))
                .map_err(|_| io::ErrorKind::BrokenPipe)?;
        }
        Ok(Taken::Kept)
    };
    let mut reading = Reading::new(options, survey.prompts.clone(), &mut take);
    survey.files.iter().try_for_each(|file| file.read(&mut reading))
}
