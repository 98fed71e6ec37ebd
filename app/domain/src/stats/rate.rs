//! Proportions whose trials come in clusters.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Interval, Z_95 as Z};

/// Successes out of trials, within one cluster.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    pub count: u32,
    pub of: u32,
}

impl Tally {
    pub fn add(&mut self, success: bool) {
        self.count += u32::from(success);
        self.of += 1;
    }
}

impl FromIterator<bool> for Tally {
    fn from_iter<I: IntoIterator<Item = bool>>(trials: I) -> Self {
        let mut tally = Self::default();
        trials.into_iter().for_each(|success| tally.add(success));
        tally
    }
}

/// A proportion with its numerator, denominator and 95% interval. It is undefined if `of` is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Rate {
    pub count: u32,
    pub of: u32,
    pub rate: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

impl Rate {
    /// Wilson's interval on the effective sample size: the number of independent trials that would
    /// give the variance seen between clusters, kept between the number of clusters and the number
    /// of trials. With one trial per cluster that is the plain Wilson interval.
    pub fn clustered(clusters: impl IntoIterator<Item = Tally>) -> Self {
        let clusters: Vec<Tally> = clusters.into_iter().filter(|tally| tally.of > 0).collect();
        let count: u32 = clusters.iter().map(|tally| tally.count).sum();
        let of: u32 = clusters.iter().map(|tally| tally.of).sum();
        if of == 0 {
            return Self::default();
        }
        let (trials, groups) = (f64::from(of), clusters.len() as f64);
        let rate = f64::from(count) / trials;
        let effective = if count == 0 || count == of || clusters.len() == 1 {
            groups
        } else {
            let residual = |tally: &Tally| f64::from(tally.count) - rate * f64::from(tally.of);
            let squares: f64 = clusters.iter().map(|tally| residual(tally).powi(2)).sum();
            let variance = squares / trials.powi(2) * groups / (groups - 1.0);
            (rate * (1.0 - rate) / variance).clamp(groups, trials)
        };
        let Interval { low, high } = wilson(rate, effective);
        Self { count, of, rate: Some(rate), low: Some(low), high: Some(high) }
    }
}

fn wilson(rate: f64, n: f64) -> Interval {
    let shrink = 1.0 + Z * Z / n;
    let centre = (rate + Z * Z / (2.0 * n)) / shrink;
    let margin = Z * (rate * (1.0 - rate) / n + Z * Z / (4.0 * n * n)).sqrt() / shrink;
    // Rounding must not push a bound past a rate of exactly 0 or 1.
    Interval { low: (centre - margin).clamp(0.0, rate), high: (centre + margin).clamp(rate, 1.0) }
}
