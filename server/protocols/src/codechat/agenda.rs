//! The random part of agenda-guided dynamic instruction selection (AGDIS).
//!
//! It depends on (seed, task, sample, turn) and never on the model, so two models get the same
//! instruction whenever it applies to both.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};
use sha2::{Digest, Sha256};
use turnproof_domain::{ConversationKey, Instruction, Scope};

use super::{Catalogue, TURNS};

/// The instructions of the scope that a follow-up's slot holds, in the order to try them.
pub fn order<'a>(
    catalogue: &'a Catalogue,
    seed: u32,
    key: &ConversationKey,
    turn: u32,
) -> Vec<&'a Instruction> {
    // Turn 0 chooses no instruction, so its stream is free for the agenda.
    let slots = Scope::ALL.into_iter().cycle().take(TURNS as usize - 1);
    let scope = shuffled(slots, seed, key, 0)[turn as usize - 1];
    shuffled(catalogue.instructions.iter().filter(|one| one.scope == scope), seed, key, turn)
}

/// Sorts by raw draws. A library's shuffle may change between its releases, and ChaCha may not.
fn shuffled<T>(
    items: impl Iterator<Item = T>,
    seed: u32,
    key: &ConversationKey,
    turn: u32,
) -> Vec<T> {
    let name = format!("{seed}\n{}\n{turn}\n{}", key.sample, key.task_id);
    let mut generator = ChaCha8Rng::from_seed(Sha256::digest(name).into());
    let mut drawn: Vec<_> = items.map(|item| (generator.next_u64(), item)).collect();
    drawn.sort_by_key(|(draw, _)| *draw);
    drawn.into_iter().map(|(_, item)| item).collect()
}
