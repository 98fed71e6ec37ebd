//! One figure minus another, paired by task.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::mean::{average, influences, missed_share};
use super::{RankBy, Score, Scores, related};
use crate::stats::{Interval, StandardError};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Gap {
    pub value: f64,
    /// The number of tasks that have a verdict on both sides.
    pub tasks: u32,
    /// The interval's lower bound. It is absent, like the fields below, when a suite has fewer than
    /// two paired tasks or task families.
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub p: Option<f64>,
    /// The gap's standard error. It is also absent when every task differs by the same amount.
    pub standard_error: Option<f64>,
}

impl Gap {
    pub fn in_figure(a: &Scores, b: &Scores, figure: RankBy) -> Option<Self> {
        Self::paired(a.by(figure)?, b.by(figure)?)
    }

    /// Averages differences from −1 to 1, each given with its task and that task's family. The
    /// family is the unit of the interval.
    pub(crate) fn by_family(differences: &[((u32, u32), f64)]) -> Option<Self> {
        let values: Vec<f64> = differences.iter().map(|(_, value)| *value).collect();
        let (mut tasks, mut families) = (BTreeSet::new(), BTreeMap::<u32, f64>::new());
        for (((task, family), _), influence) in differences.iter().zip(influences(&values)) {
            tasks.insert(task);
            *families.entry(*family).or_default() += influence;
        }
        let gap = Self::of(average(values)?, &[families.into_values().collect()], None, 1.0)?;
        Some(Self { tasks: tasks.len() as u32, ..gap })
    }

    /// Returns `a` minus `b`, paired by task, or `None` if either figure is undefined.
    pub(crate) fn paired(a: &Score, b: &Score) -> Option<Self> {
        let Score { headline: a, influences: ours } = a;
        let Score { headline: b, influences: theirs } = b;
        let mut value = a.value? - b.value?;
        let gaps: Vec<_> =
            ours.strata.iter().zip(&theirs.strata).map(|(a, b)| gaps(a, b)).collect();
        if !ours.groups.is_empty() {
            let grouped = ours.groups.iter().zip(gaps.first()?);
            let differences = grouped.filter_map(|(group, gap)| Some((*group, value + (*gap)?)));
            return Self::by_family(&differences.collect::<Vec<_>>());
        }
        let by_file = (!ours.files.is_empty()).then(|| {
            let centred: Vec<_> = gaps.iter().map(|gaps| influences_where_known(gaps)).collect();
            related::summed(&centred, &ours.files)
        });
        let gaps: Vec<Vec<f64>> =
            gaps.into_iter().map(|gaps| gaps.into_iter().flatten().collect()).collect();
        // MST allows for missing verdicts. A plain mean leaves them out, so it is compared only on
        // the tasks that both runs have a verdict on.
        if !a.metric.counts_turns() {
            value += average(gaps.iter().flatten().copied())?;
        }
        let strata: Vec<_> = gaps.iter().map(|gaps| influences(gaps)).collect();
        Self::of(value, &strata, by_file.as_deref(), a.most.max(b.most))
    }

    /// The t interval, from how far each independent unit moves its stratum's difference.
    ///
    /// When no unit's difference varies there is no t statistic. `p` is then the sign test's, and
    /// the interval allows for unseen units that go as far the other way, so the two agree.
    fn of(
        value: f64,
        strata: &[Vec<f64>],
        by_file: Option<&[Vec<f64>]>,
        most: f64,
    ) -> Option<Self> {
        let units = strata.iter().map(Vec::len).min()?;
        let error = StandardError::stratified(strata)
            .map(|error| by_file.map_or(error, |files| error.allowing_for(files)));
        let around = |margin: f64| Interval { low: value - margin, high: value + margin };
        let (interval, p) = match error {
            _ if units < 2 => None,
            Some(error) => Some((error.interval(value), error.p_value(value))),
            None if value.abs() < 1e-9 => Some((around(most * missed_share(units)), 1.0)),
            None => Some((
                around(2.0 * value.abs() * missed_share(units)),
                2.0 * 0.5_f64.powi(units as i32),
            )),
        }
        .map(|(interval, p)| (interval.within(-most, most), p))
        .unzip();
        Some(Self {
            value,
            tasks: strata.iter().map(Vec::len).sum::<usize>() as u32,
            low: interval.map(|interval| interval.low),
            high: interval.map(|interval| interval.high),
            p,
            standard_error: error.map(|error| error.value),
        })
    }
}

/// Returns each task's difference minus the difference of the runs' figures. The entry is `None`
/// unless both runs have a verdict on the task.
fn gaps(a: &[Option<f64>], b: &[Option<f64>]) -> Vec<Option<f64>> {
    let [in_a, in_b] = [a, b].map(|side| side.iter().flatten().count() as f64);
    a.iter().zip(b).map(|(a, b)| Some((*a)? * in_a - (*b)? * in_b)).collect()
}

/// Returns how far each known value moves their mean, in that value's place.
fn influences_where_known(values: &[Option<f64>]) -> Vec<Option<f64>> {
    let known: Vec<f64> = values.iter().flatten().copied().collect();
    let mut influences = influences(&known).into_iter();
    values.iter().map(|value| value.and_then(|_| influences.next())).collect()
}
