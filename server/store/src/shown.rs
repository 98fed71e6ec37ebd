//! The programs that a model was shown when it was asked for diffs.
//!
//! A diff makes sense only against the text that its author saw. If regrading applies an earlier diff
//! that had failed, the later ones must still be applied to what was shown at the time.

use std::collections::BTreeMap;

use turnproof_domain::{ConversationKey, Failure, GradedTurn, Outcome, ReplyMode, Run};

use crate::{Result, Store};

/// The program shown at each turn, by index. `None` means that a whole program was asked for.
type Shown = BTreeMap<u32, Option<String>>;

impl Store {
    /// Reads each turn's program from the grading that was current when the turn was asked.
    pub async fn shown_programs(&self, run: &Run, key: &ConversationKey) -> Result<Shown> {
        let mut shown = Shown::new();
        if run.manifest.replies == ReplyMode::Whole {
            return Ok(shown);
        }
        let gradings = self.gradings(run).await?;
        for grading in &gradings {
            let conversation = self.conversation_in(run, key, Some(*grading)).await?;
            let turns = conversation.map(|one| one.turns).unwrap_or_default();
            // Skip a grading that has no programs, as an upload's may not.
            if turns.iter().all(|one| one.code().is_none()) {
                continue;
            }
            for (position, one) in turns.iter().enumerate() {
                if one.grade.is_some() || Some(grading) == gradings.last() {
                    let program = turns[..position].iter().rev().find_map(usable_code);
                    shown.entry(one.turn.index).or_insert_with(|| program.map(str::to_owned));
                }
            }
        }
        Ok(shown)
    }
}

/// Returns a turn's usable code. Uploaded code is always marked usable, so check its verdict too.
fn usable_code(one: &GradedTurn) -> Option<&str> {
    let is_broken = one.turn.claim.is_some()
        && matches!(
            one.outcome(),
            Outcome::Fail(Failure::SyntaxError | Failure::MissingEntryPoint)
        );
    one.usable_code().filter(|_| !is_broken)
}
