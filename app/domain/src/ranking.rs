//! One cohort's runs in order of their headline figure, with ranks no sharper than the evidence.

use serde::Serialize;
use utoipa::ToSchema;

use crate::Run;
use crate::metrics::{Gap, Metrics, Summary};

const ALPHA: f64 = 0.05;

/// The places that a run could hold, given the runs that it can be told apart from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema)]
pub struct Rank {
    pub best: u32,
    pub worst: u32,
}

/// How many runs a model has had, so that one picked from many shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, ToSchema)]
pub struct RunCounts {
    /// In this cohort, whether unfinished, archived or deleted.
    pub here: u32,
    /// Of those, the ones that no leaderboard shows.
    pub unranked: u32,
    /// In other cohorts, such as with another seed.
    pub elsewhere: u32,
}

/// A run that was ever stored.
pub struct RunEver {
    pub model: String,
    pub cohort: String,
    pub is_ranked: bool,
}

impl RunCounts {
    pub fn of(run: &Run, all: &[RunEver]) -> Self {
        let cohort = run.cohort().id;
        let (here, elsewhere): (Vec<_>, Vec<_>) =
            all.iter().filter(|one| one.model == run.model).partition(|one| one.cohort == cohort);
        Self {
            here: here.len() as u32,
            unranked: here.iter().filter(|one| !one.is_ranked).count() as u32,
            elsewhere: elsewhere.len() as u32,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Standing {
    pub run: Run,
    pub metrics: Metrics,
    /// Absent where the headline figure is undefined.
    pub rank: Option<Rank>,
    pub run_counts: RunCounts,
}

#[derive(Clone, Debug, Default)]
pub struct Ranking {
    /// The highest first.
    pub standings: Vec<Standing>,
    /// The first run's figure minus the second's.
    pub lead: Option<Gap>,
}

impl Ranking {
    pub fn of(mut runs: Vec<(Run, Summary)>, all: &[RunEver]) -> Self {
        let figure = |summary: &Summary| summary.metrics.headline.value.unwrap_or(-1.0);
        runs.sort_by(|(_, a), (_, b)| figure(b).total_cmp(&figure(a)));
        let ranked: Vec<&Summary> =
            runs.iter().map(|(_, summary)| summary).filter(|one| figure(one) >= 0.0).collect();
        let lead = ranked.first().zip(ranked.get(1)).and_then(|(a, b)| Gap::between(a, b));
        let mut ranks = Rank::among(&ranked).into_iter();
        let standing = |(run, summary): (Run, Summary)| Standing {
            run_counts: RunCounts::of(&run, all),
            run,
            metrics: summary.metrics,
            rank: ranks.next(),
        };
        Self { standings: runs.into_iter().map(standing).collect(), lead }
    }
}

impl Rank {
    /// Tests every pair, with Holm's correction for their number. The highest must come first.
    /// A pair whose order the missing verdicts could reverse is never told apart.
    pub fn among(summaries: &[&Summary]) -> Vec<Self> {
        let mut pairs = Vec::new();
        for (above, a) in summaries.iter().enumerate() {
            for (below, b) in summaries.iter().enumerate().skip(above + 1) {
                let difference = Gap::between(a, b)
                    .filter(|_| a.metrics.headline.surely_above(&b.metrics.headline));
                pairs.push((
                    difference.and_then(|difference| difference.p).unwrap_or(1.0),
                    above,
                    below,
                ));
            }
        }
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut ranks = vec![Self { best: 1, worst: summaries.len() as u32 }; summaries.len()];
        for (position, (p, above, below)) in pairs.iter().enumerate() {
            if *p > ALPHA / (pairs.len() - position) as f64 {
                break;
            }
            ranks[*above].worst -= 1;
            ranks[*below].best += 1;
        }
        ranks
    }
}
