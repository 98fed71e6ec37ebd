//! Whether a series rises or falls.

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, Normal};
use utoipa::ToSchema;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Trend {
    /// The Mann-Kendall statistic: the number of rising pairs minus the number of falling pairs.
    pub s: i32,
    pub p: f64,
}

/// The two-sided Mann-Kendall test, with the tie and continuity corrections.
/// Undefined for fewer than three values.
pub fn mann_kendall(series: &[f64]) -> Option<Trend> {
    if series.len() < 3 {
        return None;
    }
    let mut s = 0;
    for (position, earlier) in series.iter().enumerate() {
        s +=
            series[position + 1..].iter().map(|later| later.total_cmp(earlier) as i32).sum::<i32>();
    }
    if s == 0 {
        return Some(Trend { s, p: 1.0 });
    }
    let term = |n: usize| (n * (n - 1) * (2 * n + 5)) as f64;
    let mut sorted = series.to_vec();
    sorted.sort_by(f64::total_cmp);
    let ties: f64 = sorted.chunk_by(|a, b| a == b).map(|group| term(group.len())).sum();
    let z = f64::from(s.abs() - 1) / ((term(series.len()) - ties) / 18.0).sqrt();
    Some(Trend { s, p: 2.0 * Normal::standard().sf(z) })
}
