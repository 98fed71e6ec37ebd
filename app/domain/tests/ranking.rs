#![cfg(test)]

#[expect(dead_code, reason = "each test file uses a part of it")]
mod support;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use turnproof_domain::metrics::Gap;
use turnproof_domain::{ProtocolId, Rank, Summary};

use support::trace;

/// Holm's procedure as it is defined, with an exact test of every pair.
fn plain_ranks(all: &[Summary]) -> Vec<Rank> {
    let mut pairs = Vec::new();
    for (above, a) in all.iter().enumerate() {
        for (below, b) in all
            .iter()
            .enumerate()
            .filter(|(_, b)| a.metrics.headline.surely_above(&b.metrics.headline))
        {
            pairs.push((Gap::between(a, b).and_then(|gap| gap.p).unwrap_or(1.0), above, below));
        }
    }
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut ranks = vec![Rank { best: 1, worst: all.len() as u32 }; all.len()];
    let untold = (1..=all.len() * (all.len() - 1) / 2).rev();
    for ((_, above, below), _) in
        pairs.into_iter().zip(untold).take_while(|((p, ..), untold)| *p <= 0.05 / *untold as f64)
    {
        ranks[above].worst -= 1;
        ranks[below].best += 1;
    }
    ranks
}

#[test]
fn screening_the_pairs_changes_no_rank() {
    let mut random = ChaCha8Rng::seed_from_u64(7);
    let mut told_apart = 0;
    for trial in 0..60 {
        let sizes = [random.random_range(2..80), random.random_range(2..30)];
        let missing = if trial % 3 == 0 { 0.01 } else { 0.0 };
        let summary = |_| {
            let chance: f64 = random.random_range(0.0..1.1);
            let mut traces = Vec::new();
            for (suite, tasks) in ["a", "b"].into_iter().zip(sizes).take(1 + trial % 2) {
                for task in 0..tasks {
                    let mark = |_| {
                        if random.random_bool(missing) {
                            '?'
                        } else if random.random_bool(chance.min(1.0)) {
                            'P'
                        } else {
                            'F'
                        }
                    };
                    traces.push(trace(suite, task, &(0..4).map(mark).collect::<String>()));
                }
            }
            Summary::of(&traces, ProtocolId::Codechat, 4)
        };
        let mut all: Vec<_> = (0..2 + trial / 2).map(summary).collect();
        all.retain(|one| one.metrics.headline.value.is_some());
        let ranks = Rank::among(&all.iter().collect::<Vec<_>>());
        assert_eq!(ranks, plain_ranks(&all), "trial {trial}");
        told_apart += ranks.iter().map(|rank| rank.best - 1).sum::<u32>();
    }
    assert!(told_apart > 1000);
}
