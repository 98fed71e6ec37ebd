//! A paired test of every two runs on one figure, with Holm's correction for their number.
//!
//! There are 125,000 pairs among 500 runs, and an exact p-value is slow. So each pair's t statistic
//! is found first, which settles all but the few that lie near the threshold.

use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use super::Rank;
use crate::metrics::{Gap, Score};
use crate::stats::ALPHA;

/// No t statistic below this is significant at 5%.
const MIN_SIGNIFICANT_T: f64 = 1.95;
/// A statistic this near a critical value, as a share of it, gets the exact test.
const SAFETY_MARGIN: f64 = 1e-3;
/// Sums are kept in this many parts, so that the compiler can use vector instructions.
const LANES: usize = 8;

/// A run's score, prepared for being tested against many others.
pub(super) struct Contestant<'a> {
    score: &'a Score,
    /// This is absent unless every task has a verdict and is independent of the others.
    position: Option<Position>,
}

/// A point whose distance from another is the standard error of the gap between their scores.
struct Position {
    value: f64,
    coordinates: Vec<[f64; LANES]>,
    /// The number of tasks in each suite.
    sizes: Vec<usize>,
}

impl Position {
    fn of(score: &Score) -> Option<Self> {
        let Score { headline, influences } = score;
        let sizes: Vec<_> = influences.strata.iter().map(Vec::len).collect();
        if !influences.groups.is_empty() || !influences.files.is_empty() || sizes.iter().min()? < &2
        {
            return None;
        }
        let (mut value, mut flat) = (headline.value?, Vec::new());
        for stratum in &influences.strata {
            let tasks = stratum.len() as f64;
            let total = stratum.iter().copied().sum::<Option<f64>>()?;
            let scale = (tasks / (tasks - 1.0)).sqrt() / sizes.len() as f64;
            flat.extend(
                stratum.iter().flatten().map(|influence| (influence - total / tasks) * scale),
            );
            // `Gap::paired` takes a plain mean over the tasks themselves.
            if !headline.metric.counts_turns() {
                value += total * tasks / sizes.iter().sum::<usize>() as f64;
            }
        }
        flat.resize(flat.len().next_multiple_of(LANES), 0.0);
        Some(Self { value, coordinates: flat.as_chunks().0.to_vec(), sizes })
    }

    fn distance(&self, other: &Self) -> f64 {
        let mut sums = [0.0; LANES];
        for (ours, theirs) in self.coordinates.iter().zip(&other.coordinates) {
            for lane in 0..LANES {
                sums[lane] += (ours[lane] - theirs[lane]) * (ours[lane] - theirs[lane]);
            }
        }
        sums.iter().sum::<f64>().sqrt()
    }
}

impl<'a> Contestant<'a> {
    pub fn new(score: &'a Score) -> Self {
        Self { score, position: Position::of(score) }
    }

    /// Returns the t statistic of standing above `other`, if it can be found quickly. It is 0 if
    /// the missing verdicts could reverse that order.
    fn t_above(&self, other: &Self) -> Option<f64> {
        if !self.score.headline.surely_above(&other.score.headline) {
            return Some(0.0);
        }
        let (ours, theirs) = self.position.as_ref().zip(other.position.as_ref())?;
        let error = (ours.sizes == theirs.sizes).then(|| ours.distance(theirs))?;
        // Where no task's difference varies, the exact test is the sign test.
        (error > 1e-8).then(|| (ours.value - theirs.value) / error)
    }

    /// Returns false only where an uncorrected test would certainly not put this run above `other`.
    pub fn may_be_clearly_above(&self, other: &Self) -> bool {
        self.t_above(other).is_none_or(|t| t >= MIN_SIGNIFICANT_T)
    }

    fn exact_p_above(&self, other: &Self) -> f64 {
        Gap::paired(self.score, other.score).and_then(|gap| gap.p).unwrap_or(1.0)
    }
}

/// The t statistics between which a pair needs its exact p-value.
#[derive(Clone, Copy)]
struct Doubt {
    from: f64,
    to: f64,
}

impl Doubt {
    /// The level of the test will be between `strictest` and `laxest`. Welch's degrees of freedom are
    /// at least the smallest suite's, and the normal distribution is the limit of many.
    fn new(strictest: f64, laxest: f64, min_tasks: usize) -> Self {
        let student = StudentsT::new(0.0, 1.0, min_tasks as f64 - 1.0).ok();
        // The quantile is found from the tail itself, which is exact where an inverse need not be.
        let mut critical = (0..400).map(|step| MIN_SIGNIFICANT_T * 1.02_f64.powi(step));
        let to = student.and_then(|student| critical.find(|t| 2.0 * student.sf(*t) < strictest));
        Self {
            from: -Normal::standard().inverse_cdf(laxest / 2.0) * (1.0 - SAFETY_MARGIN),
            to: to.unwrap_or(f64::INFINITY) * (1.0 + SAFETY_MARGIN),
        }
    }

    /// Returns a p-value that passes or fails the test as the exact one would.
    fn p_value(self, t: Option<f64>, exact: impl FnOnce() -> f64) -> f64 {
        match t {
            Some(t) if t < self.from => 1.0,
            Some(t) if t > self.to => 0.0,
            _ => exact(),
        }
    }
}

pub(super) struct PairTests<'a> {
    contestants: Vec<Option<Contestant<'a>>>,
    /// Holm's procedure tells a pair apart if its p-value is at most this.
    threshold: f64,
    doubt: Doubt,
    pub ranks: Vec<Option<Rank>>,
}

impl<'a> PairTests<'a> {
    pub fn of(scores: Vec<Option<&'a Score>>) -> Self {
        let contestants: Vec<_> = scores.iter().map(|score| score.map(Contestant::new)).collect();
        let ranked: Vec<_> = contestants
            .iter()
            .enumerate()
            .filter_map(|(at, one)| Some((at, one.as_ref()?)))
            .collect();
        let mut untold = ranked.len() * ranked.len().saturating_sub(1) / 2;
        let level = |pairs: usize| ALPHA / pairs.max(1) as f64;

        // Of a pair's two orders, at most one can be significant.
        let mut possible = Vec::new();
        for above in &ranked {
            for below in &ranked {
                let t = above.1.t_above(below.1);
                if t.is_none_or(|t| t >= MIN_SIGNIFICANT_T) {
                    possible.push((t, above, below));
                }
            }
        }
        let sizes =
            ranked.iter().filter_map(|(_, one)| one.position.as_ref()).flat_map(|one| &one.sizes);
        let min_tasks = sizes.copied().min().unwrap_or(0);
        let doubt =
            Doubt::new(level(untold), level(untold.saturating_sub(possible.len())), min_tasks);

        let mut ranks = vec![Rank { best: 1, worst: ranked.len() as u32 }; scores.len()];
        let mut tell_apart = |above: usize, below: usize| {
            ranks[above].worst -= 1;
            ranks[below].best += 1;
        };
        let mut doubtful = Vec::new();
        for (t, (above, ours), (below, theirs)) in possible {
            let p = doubt.p_value(t, || ours.exact_p_above(theirs));
            if p == 0.0 {
                tell_apart(*above, *below);
                untold -= 1;
            } else if p < 1.0 {
                doubtful.push((p, *above, *below));
            }
        }
        doubtful.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (p, above, below) in doubtful {
            if p > level(untold) {
                break;
            }
            tell_apart(above, below);
            untold -= 1;
        }

        let threshold = level(untold);
        let ranks =
            ranks.into_iter().zip(&scores).map(|(rank, score)| score.and(Some(rank))).collect();
        Self { contestants, threshold, doubt: Doubt::new(threshold, threshold, min_tasks), ranks }
    }

    /// Returns the rank that a run would have with another score.
    pub fn rank_with(&self, position: usize, score: &Score) -> Option<Rank> {
        let ours = Contestant::new(score);
        let is_above = |a: &Contestant<'_>, b: &Contestant<'_>| {
            self.doubt.p_value(a.t_above(b), || a.exact_p_above(b)) <= self.threshold
        };
        let others = self.contestants.iter().enumerate().filter(|(other, _)| *other != position);
        let mut rank = Rank { best: 1, worst: 1 };
        for theirs in others.filter_map(|(_, one)| one.as_ref()) {
            rank.best += u32::from(is_above(theirs, &ours));
            rank.worst += u32::from(!is_above(&ours, theirs));
        }
        Some(rank)
    }
}
