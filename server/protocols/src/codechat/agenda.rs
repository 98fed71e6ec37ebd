//! The random part of agenda-guided dynamic instruction selection (AGDIS).
//!
//! Two models get the same instruction whenever it applies to both.

use turnproof_domain::{ConversationKey, Instruction, Scope};

use super::TURNS;
use crate::instructions::Catalogue;
use crate::shuffle::shuffled;

/// Returns the instructions in the scope that is scheduled for this follow-up, in the order to try.
pub fn order<'a>(
    catalogue: &'a Catalogue,
    seed: u32,
    key: &ConversationKey,
    turn: u32,
) -> Vec<&'a Instruction> {
    // Turn 0 chooses no instruction, so its random stream is free for shuffling the scopes.
    let slots = Scope::ALL.into_iter().cycle().take(TURNS as usize - 1);
    let scope = shuffled(slots, seed, key, 0)[turn as usize - 1];
    shuffled(catalogue.instructions.iter().filter(|one| one.scope == scope), seed, key, turn)
}
