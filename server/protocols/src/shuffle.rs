//! The only source of randomness in a conversation. It depends on the seed, task, sample and turn,
//! and never on the model.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};
use sha2::{Digest, Sha256};
use turnproof_domain::ConversationKey;

/// Shuffles by sorting on raw ChaCha output, which is stable. A library's shuffle may change
/// between its releases.
pub fn shuffled<T>(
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
