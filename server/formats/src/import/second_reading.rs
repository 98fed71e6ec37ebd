//! The second reading, which hands over the turns that the first one counted.

use std::io;

use turnproof_domain::{ConversationKey, GradedTurn, Turn, TurnKind};

use super::ImportOptions;
use super::reading::{Entry, Reading, Taken};
use super::row::Row;
use super::survey::Survey;

/// A turn, with the position of its run in the survey and its conversation.
pub type ImportedTurn = (usize, ConversationKey, GradedTurn);

/// Reads the surveyed files again, and gives each turn to `emit`, whose error ends the reading.
pub fn read_again(
    survey: &Survey,
    options: &ImportOptions,
    mut emit: impl FnMut(ImportedTurn) -> io::Result<()>,
) -> io::Result<()> {
    let mut take = |Entry { run, key, mut turn, rejected, ordinal, disputed_claim, .. }| {
        let surveyed = survey.runs.get(run).ok_or(io::ErrorKind::InvalidData)?;
        let seen = surveyed
            .turns
            .get(&key)
            .and_then(|turns| turns.iter().find(|seen| seen.index == turn.index));
        let seen = seen.ok_or(io::ErrorKind::InvalidData)?;
        // Any other entry for this turn is a duplicate, and is skipped.
        if seen.ordinal == ordinal {
            let mut grade = Row::claimed_grade(&turn);
            grade.outcome = seen.outcome;
            if let Some(claim) = &mut turn.claim {
                claim.passed = disputed_claim.or(claim.passed);
            }
            surveyed.complete(options, &key, &mut grade.facets);
            turn.index -= surveyed.shift;
            if turn.index == 0 {
                turn.kind = TurnKind::Initial;
            }
            let attempt = |earlier: Turn| {
                let grade = Row::claimed_grade(&earlier);
                GradedTurn::new(Turn { index: turn.index, ..earlier }, Some(grade))
            };
            let rejected = rejected.into_iter().map(attempt).collect();
            emit((run, key, GradedTurn { turn, grade: Some(grade), rejected }))?;
        }
        Ok(Taken::Kept)
    };
    let mut reading = Reading::new(options, survey.prompts.clone(), &mut take);
    survey.files.iter().try_for_each(|file| file.read(&mut reading))
}
