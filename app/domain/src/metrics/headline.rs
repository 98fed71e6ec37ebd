//! The one figure by which a protocol's runs are ranked, and the gap in it between two runs.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::following::Ledgers;
use super::mean::{Mean, average, influences, missed_share};
use super::{Mst, Summary};
use crate::stats::{Interval, StandardError};
use crate::{Ledger, Protocol, word_enum};

word_enum! {
    "snake_case",
    pub enum Metric {
        /// Mean Sustainable Turns.
        Mst,
        /// Conversation accuracy at each conversation's last turn.
        FinalCa,
        /// The number of instructions that pass at the end.
        Cif,
    }
}

impl Metric {
    pub fn of(protocol: Protocol) -> Self {
        match protocol {
            Protocol::Codechat => Self::Mst,
            Protocol::CodeifStatic => Self::FinalCa,
            Protocol::CodeifDynamic => Self::Cif,
        }
    }

    pub(super) fn score(self, ledger: &Ledger) -> Option<f64> {
        let (met, of) = ledger.met()?;
        Some(f64::from(met) / if self == Self::Cif { 1.0 } else { f64::from(of) })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Headline {
    pub metric: Metric,
    pub value: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    /// No run's can be higher.
    pub most: f64,
    /// Conversations whose score a missing verdict leaves open.
    pub open: u32,
    /// The value if every missing verdict were a failure.
    pub worst: Option<f64>,
    /// The value if every missing verdict were a pass.
    pub best: Option<f64>,
}

/// How far each task moves its stratum's figure, by stratum and in order of task id. It is
/// absent for a task that has no verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Influences(pub(super) Vec<Vec<Option<f64>>>);

impl Headline {
    /// Whether this one is the higher whatever the missing verdicts of either would have been.
    pub fn surely_above(&self, other: &Self) -> bool {
        self.worst.zip(other.best).is_some_and(|(worst, best)| worst > best)
    }

    pub(super) fn of_mst(mst: &Mst) -> Self {
        let Mst { value, low, high, worst, best, .. } = *mst;
        Self {
            metric: Metric::Mst,
            value,
            low,
            high,
            most: mst.k.into(),
            open: mst.censored,
            worst,
            best,
        }
    }

    /// A mean over all tasks. A conversation that is not whole is left out, unless it is `assumed`
    /// to have met all its instructions or none.
    pub(super) fn of_ledgers(
        metric: Metric,
        ledgers: &Ledgers,
        k: u32,
        assumed: Option<bool>,
    ) -> (Self, Influences) {
        let pools = ledgers.0.iter().flatten().map(|ledger| ledger.keys.len() as u32);
        let most = if metric == Metric::Cif {
            pools.fold(k.saturating_sub(1), u32::max).into()
        } else {
            1.0
        };
        let scores = |assumed: Option<bool>| {
            ledgers.scores(|ledger| {
                metric.score(ledger).or(assumed.map(|passes| most * f64::from(passes)))
            })
        };
        let [worst, best] =
            [false, true].map(|passes| average(scores(Some(passes)).into_iter().flatten()));
        let scores = scores(assumed);
        let Mean { value, low, high, tasks } = Mean::of(&scores, most);
        let influence = |score: &Option<f64>| {
            score.zip(value).map(|(score, mean)| (score - mean) / f64::from(tasks))
        };
        let open = ledgers.0.iter().flatten().filter(|ledger| !ledger.is_whole).count() as u32;
        (
            Self { metric, value, low, high, most, open, worst, best },
            Influences(vec![scores.iter().map(influence).collect()]),
        )
    }
}

/// One run's figure minus another's, paired by task.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema)]
pub struct Gap {
    pub value: f64,
    /// Those with a verdict in both runs.
    pub tasks: u32,
    /// Absent, like the rest, when a suite has fewer than two of them.
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub p: Option<f64>,
    /// Absent too when every task differs by the same amount.
    pub standard_error: Option<f64>,
}

impl Gap {
    /// In the headline figure. Both summaries must be of the same tasks.
    pub fn between(a: &Summary, b: &Summary) -> Option<Self> {
        let [a, b] = [a, b].map(|one| {
            (one.metrics.headline, one.headline_influences.as_ref().unwrap_or(&one.influences))
        });
        Self::paired(a, b)
    }

    pub fn in_mst(a: &Summary, b: &Summary) -> Option<Self> {
        let [a, b] = [a, b].map(|one| (Headline::of_mst(&one.metrics.mst), &one.influences));
        Self::paired(a, b)
    }

    /// The paired t interval, by stratum. Undefined when either figure is.
    ///
    /// When no task's difference varies there is no t statistic. `p` is then the sign test's, and
    /// the interval allows for unseen tasks that go as far the other way, so the two agree.
    fn paired(
        (a, ours): (Headline, &Influences),
        (b, theirs): (Headline, &Influences),
    ) -> Option<Self> {
        let (mut value, k) = (a.value? - b.value?, a.most.max(b.most));
        let gaps: Vec<_> = ours.0.iter().zip(&theirs.0).map(|(a, b)| gaps(a, b)).collect();
        // MST allows for what is missing. A plain mean leaves it out, so the other run's must too.
        if a.metric != Metric::Mst {
            value += average(gaps.iter().flatten().copied())?;
        }
        let differences: Vec<_> = gaps.iter().map(|gaps| influences(gaps)).collect();
        let tasks = differences.iter().map(Vec::len).min()?;
        let error = StandardError::stratified(&differences);
        let around = |margin: f64| Interval { low: value - margin, high: value + margin };
        let (interval, p) = match error {
            _ if tasks < 2 => None,
            Some(error) => Some((error.interval(value), error.p_value(value))),
            None if value.abs() < 1e-9 => Some((around(k * missed_share(tasks)), 1.0)),
            None => Some((
                around(2.0 * value.abs() * missed_share(tasks)),
                2.0 * 0.5_f64.powi(tasks as i32),
            )),
        }
        .map(|(interval, p)| (interval.within(-k, k), p))
        .unzip();
        Some(Self {
            value,
            tasks: differences.iter().map(Vec::len).sum::<usize>() as u32,
            low: interval.map(|interval| interval.low),
            high: interval.map(|interval| interval.high),
            p,
            standard_error: error.map(|error| error.value),
        })
    }
}

/// For each task that both runs have a verdict on, its difference less that of the runs' figures.
fn gaps(a: &[Option<f64>], b: &[Option<f64>]) -> Vec<f64> {
    let [in_a, in_b] = [a, b].map(|side| side.iter().flatten().count() as f64);
    a.iter().zip(b).filter_map(|(a, b)| Some((*a)? * in_a - (*b)? * in_b)).collect()
}
