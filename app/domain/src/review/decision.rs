//! Which candidate to recommend, if any.
//!
//! A candidate's overall score is the weighted mean of its headline figures, each as a share of the
//! most that it could be. Margins of error are combined as the root of the sum of their squares
//! (Zou and Donner's MOVER), which errs on the wide side for few tasks.

use serde::Serialize;
use utoipa::ToSchema;

use super::{Criteria, MustHave};
use crate::comparison::tasks_to_settle;
use crate::metrics::{Gap, Score};
use crate::stats::{FOR_80_PERCENT_POWER, ROUNDING, Z_95};
use crate::word_enum;

word_enum! {
    "snake_case",
    pub enum DecisionKind {
        Recommended,
        /// Some run is not complete, or cannot be compared with the others.
        Waiting,
        /// Too many verdicts are missing to score a candidate, or they could change the order.
        MissingVerdicts,
        /// Every candidate fails a must-have.
        NoneQualifies,
        /// The leader cannot be told apart from its rivals.
        TooClose,
        /// The leader is clearly ahead, but has not been shown to meet a must-have.
        MustHaveUndecided,
    }
}

/// Candidates are given by their positions in the plan.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct Decision {
    pub kind: DecisionKind,
    /// The highest scorer among those that fail no must-have.
    pub leader: Option<usize>,
    /// The candidates that stand in the way of a recommendation, the highest scorer first.
    pub rivals: Vec<usize>,
    /// Roughly how many times as many tasks would settle leads of this size, with 80% power.
    pub times_the_tasks: Option<f64>,
}

/// A weighted score from 0 to 1, or the difference of two, with its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema)]
pub struct Overall {
    pub value: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

/// The share of the weight for one benchmark at which another candidate would take the lead, if the
/// other weights kept their proportions.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema)]
pub struct TippingPoint {
    pub benchmark: usize,
    pub share: f64,
    pub candidate: usize,
}

/// What is known of one candidate.
#[derive(Clone)]
pub(super) struct Evidence<'a> {
    /// Its score on each benchmark, where it has one.
    pub scores: Vec<Option<&'a Score>>,
    pub cost_must_have: Option<MustHave>,
}

pub(super) struct Weighing<'a> {
    pub criteria: &'a Criteria,
    pub candidates: Vec<Evidence<'a>>,
}

impl Weighing<'_> {
    /// Adds up one figure from each benchmark that has a weight. Each is a value, its interval, and
    /// the most that it could be.
    fn combine(
        &self,
        figure: impl Fn(usize) -> Option<(f64, Option<(f64, f64)>, f64)>,
    ) -> Option<Overall> {
        let (mut total, mut squares) = (0.0, Some((0.0, 0.0)));
        for (benchmark, share) in
            self.criteria.shares().into_iter().enumerate().filter(|(_, share)| *share > 0.0)
        {
            let (value, interval, most) = figure(benchmark)?;
            let scale = share / most;
            total += scale * value;
            squares = squares.zip(interval).map(|((below, above), (low, high))| {
                (below + (scale * (value - low)).powi(2), above + (scale * (high - value)).powi(2))
            });
        }
        let (low, high) = squares
            .map(|(below, above): (f64, f64)| (total - below.sqrt(), total + above.sqrt()))
            .unzip();
        Some(Overall { value: total, low, high })
    }

    pub fn overall(&self, candidate: usize) -> Option<Overall> {
        self.combine(|benchmark| {
            let figure = self.candidates[candidate].scores[benchmark]?.headline;
            Some((figure.value?, figure.low.zip(figure.high), figure.most))
        })
    }

    fn gap(&self, a: usize, b: usize, benchmark: usize) -> Option<(Gap, f64)> {
        let (ours, theirs) =
            self.candidates[a].scores[benchmark].zip(self.candidates[b].scores[benchmark])?;
        Some((Gap::paired(ours, theirs)?, ours.headline.most))
    }

    /// Returns the overall score of `a` minus that of `b`, paired by task within each benchmark.
    pub fn lead(&self, a: usize, b: usize) -> Option<Overall> {
        self.combine(|benchmark| {
            let (gap, most) = self.gap(a, b, benchmark)?;
            Some((gap.value, gap.low.zip(gap.high), most))
        })
    }

    /// Says whether `a` would score higher than `b` however the missing verdicts turned out.
    fn is_surely_above(&self, a: usize, b: usize) -> bool {
        let least = self.combine(|benchmark| {
            let [ours, theirs] = [a, b].map(|side| self.candidates[side].scores[benchmark]);
            Some((ours?.headline.worst? - theirs?.headline.best?, None, ours?.headline.most))
        });
        least.is_some_and(|least| least.value > 0.0)
    }

    pub fn must_have(&self, candidate: usize, benchmark: usize) -> Option<MustHave> {
        let figure = self.candidates[candidate].scores[benchmark].map(|score| &score.headline);
        Some(MustHave::at_least(self.criteria.at_least[benchmark]?, figure))
    }

    fn has(&self, candidate: usize, state: MustHave) -> bool {
        self.candidates[candidate].cost_must_have == Some(state)
            || (0..self.criteria.weights.len())
                .any(|benchmark| self.must_have(candidate, benchmark) == Some(state))
    }

    /// Lists the candidates that fail no must-have, the highest scorer first.
    pub fn contenders(&self) -> Vec<usize> {
        let mut all: Vec<_> =
            (0..self.candidates.len()).filter(|one| !self.has(*one, MustHave::NotMet)).collect();
        let value = |one: &usize| self.overall(*one).map_or(-1.0, |overall| overall.value);
        all.sort_by(|a, b| value(b).total_cmp(&value(a)));
        all
    }

    /// Recommends the leader only if it is clearly ahead of every other contender. Each test is
    /// two-sided, so among any number of equal candidates one is recommended at most 5% of the time.
    pub fn decide(&self) -> Decision {
        let decision =
            |kind, leader, rivals| Decision { kind, leader, rivals, times_the_tasks: None };
        let contenders = self.contenders();
        let Some((&leader, others)) = contenders.split_first() else {
            return decision(DecisionKind::NoneQualifies, None, Vec::new());
        };
        let those = |all: &[usize], wanted: &dyn Fn(usize) -> bool| {
            all.iter().copied().filter(|one| wanted(*one)).collect::<Vec<_>>()
        };

        let unscored = those(&contenders, &|one| self.overall(one).is_none());
        if !unscored.is_empty() {
            return decision(DecisionKind::MissingVerdicts, None, unscored);
        }
        let close = those(others, &|one| {
            self.lead(leader, one).and_then(|lead| lead.low).is_none_or(|low| low <= 0.0)
        });
        if !close.is_empty() {
            let needed = |one: &usize| {
                let lead = self.lead(leader, *one).filter(|lead| lead.value > ROUNDING)?;
                // With one benchmark this is a comparison, and must ask for as many tasks as that does.
                if let Some(only) = self.criteria.shares().iter().position(|share| *share == 1.0) {
                    let (gap, _) = self.gap(leader, *one, only)?;
                    return Some(f64::from(tasks_to_settle(gap)?) / f64::from(gap.tasks));
                }
                let standard_error = (lead.value - lead.low?) / Z_95;
                Some((FOR_80_PERCENT_POWER * standard_error / lead.value).powi(2))
            };
            let times_the_tasks =
                close.iter().map(needed).try_fold(0.0, |most: f64, one| Some(most.max(one?)));
            return Decision {
                times_the_tasks,
                ..decision(DecisionKind::TooClose, Some(leader), close)
            };
        }
        let open = those(others, &|one| !self.is_surely_above(leader, one));
        let kind = if !open.is_empty() {
            DecisionKind::MissingVerdicts
        } else if self.has(leader, MustHave::Undecided) {
            DecisionKind::MustHaveUndecided
        } else {
            DecisionKind::Recommended
        };
        decision(kind, Some(leader), open)
    }

    /// Finds, for each benchmark, the least share of the weight at which the leader is overtaken. A
    /// weighted mean is linear, so if there is none the leader is first under every weighting.
    pub fn tipping_points(&self, leader: usize) -> Vec<TippingPoint> {
        let share_of = |candidate: usize, benchmark: usize| {
            let figure = self.candidates[candidate].scores[benchmark]?.headline;
            Some(figure.value? / figure.most)
        };
        let contenders = self.contenders();
        let tipping_point = |(benchmark, now): (usize, f64)| {
            let against = |&candidate: &usize| {
                let deficit = share_of(candidate, benchmark)? - share_of(leader, benchmark)?;
                let lead = self.overall(leader)?.value - self.overall(candidate)?.value;
                let share = now + (1.0 - now) * lead / (lead + deficit);
                (deficit > ROUNDING).then_some(TippingPoint { benchmark, share, candidate })
            };
            contenders.iter().filter_map(against).min_by(|a, b| a.share.total_cmp(&b.share))
        };
        self.criteria.shares().into_iter().enumerate().filter_map(tipping_point).collect()
    }

    /// Lists the benchmarks on which the leader, taken on that one alone, is not clearly first.
    pub fn unclear_alone(&self, leader: usize) -> Vec<usize> {
        let contenders = self.contenders();
        let is_clear = |benchmark, other| {
            self.gap(leader, other, benchmark).and_then(|(gap, _)| gap.low) > Some(0.0)
        };
        (0..self.criteria.weights.len())
            .filter(|benchmark| {
                contenders.iter().any(|other| *other != leader && !is_clear(*benchmark, *other))
            })
            .collect()
    }
}
