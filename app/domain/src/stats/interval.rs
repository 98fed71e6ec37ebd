//! Student's t intervals.

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    /// Cuts the interval to the values that are possible.
    pub fn within(self, least: f64, most: f64) -> Self {
        Self { low: self.low.max(least), high: self.high.min(most) }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct StandardError {
    pub value: f64,
    distribution: StudentsT,
}

impl StandardError {
    /// Below this, a variance is rounding error.
    const NEGLIGIBLE: f64 = 1e-20;

    /// The error of an unweighted mean of strata, from how far each unit moves its stratum's
    /// estimate, with Welch–Satterthwaite degrees of freedom.
    ///
    /// It is undefined when a stratum has one unit, or when nothing varies.
    pub fn stratified(influences: &[Vec<f64>]) -> Option<Self> {
        let (mut variance, mut spread) = (0.0, 0.0);
        for stratum in influences {
            if stratum.len() < 2 {
                return None;
            }
            let units = stratum.len() as f64;
            let squares: f64 = stratum.iter().map(|influence| influence * influence).sum();
            let share = squares * units / (units - 1.0) / (influences.len() as f64).powi(2);
            variance += share;
            spread += share * share / (units - 1.0);
        }
        Self::new(variance, variance * variance / spread)
    }

    /// Returns this error, or the one between groups of related units if that gives the wider interval.
    pub fn allowing_for(self, groups: &[Vec<f64>]) -> Self {
        let is_wider = |other: &Self| other.interval(0.0).high > self.interval(0.0).high;
        Self::stratified(groups).filter(is_wider).unwrap_or(self)
    }

    fn new(variance: f64, freedom: f64) -> Option<Self> {
        if variance < Self::NEGLIGIBLE {
            return None;
        }
        Some(Self { value: variance.sqrt(), distribution: StudentsT::new(0.0, 1.0, freedom).ok()? })
    }

    pub fn interval(&self, estimate: f64) -> Interval {
        let margin = self.distribution.inverse_cdf(0.975) * self.value;
        Interval { low: estimate - margin, high: estimate + margin }
    }

    /// The two-sided p-value of the estimate against zero.
    pub fn p_value(&self, estimate: f64) -> f64 {
        2.0 * self.distribution.sf((estimate / self.value).abs())
    }
}

/// A delete-one jackknife interval for a statistic of counts that add up over clusters.
///
/// It is undefined when the statistic depends on a single cluster, or when nothing varies.
pub fn jackknife<const N: usize>(
    clusters: &[[f64; N]],
    statistic: impl Fn([f64; N]) -> Option<f64>,
) -> Option<Interval> {
    let total: [f64; N] = std::array::from_fn(|i| clusters.iter().map(|counts| counts[i]).sum());
    let without: Vec<f64> = clusters
        .iter()
        .filter(|counts| counts.iter().any(|count| *count > 0.0))
        .map(|counts| statistic(std::array::from_fn(|i| total[i] - counts[i])))
        .collect::<Option<_>>()?;
    if without.len() < 2 {
        return None;
    }
    let n = without.len() as f64;
    let mean = without.iter().sum::<f64>() / n;
    let squares: f64 = without.iter().map(|value| (value - mean).powi(2)).sum();
    Some(StandardError::new(squares * (n - 1.0) / n, n - 1.0)?.interval(statistic(total)?))
}
