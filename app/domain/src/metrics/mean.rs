//! The mean over tasks of a score that each conversation may have.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::stats::{Interval, StandardError};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Mean {
    pub value: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    /// The number of tasks that have a score.
    pub tasks: u32,
}

impl Mean {
    /// Averages scores from 0 to `most`, one for each task, and gives a t interval.
    pub(crate) fn of(scores: &[Option<f64>], most: f64) -> Self {
        let known: Vec<f64> = scores.iter().flatten().copied().collect();
        let value = average(known.iter().copied());
        let interval = value.filter(|_| known.len() > 1).map(|value| {
            let error = StandardError::stratified(&[influences(&known)]);
            error
                .map_or_else(|| unanimous(value, most, known.len()), |error| error.interval(value))
                .within(0.0, most)
        });
        Self {
            value,
            low: interval.map(|one| one.low),
            high: interval.map(|one| one.high),
            tasks: known.len() as u32,
        }
    }
}

pub(crate) fn average(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) =
        values.into_iter().fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / f64::from(count))
}

/// How far each value moves their mean.
pub(crate) fn influences(values: &[f64]) -> Vec<f64> {
    let mean = average(values.iter().copied()).unwrap_or_default();
    values.iter().map(|value| (value - mean) / values.len() as f64).collect()
}

/// Returns the interval for when every task has the same score, where a t interval would have no
/// width. It allows for the largest share of other tasks that a sample of this size could miss.
pub(crate) fn unanimous(value: f64, most: f64, tasks: usize) -> Interval {
    let missed = missed_share(tasks);
    Interval { low: value * (1.0 - missed), high: value + (most - value) * missed }
}

pub(crate) fn missed_share(tasks: usize) -> f64 {
    1.0 - 0.025_f64.powf(1.0 / tasks as f64)
}
