//! Statistics that know nothing of runs. Every interval is a two-sided 95% one.

mod association;
mod interval;
mod rate;
mod trend;

pub use association::{kappa, phi};
pub use interval::{Interval, StandardError, jackknife};
pub use rate::{Rate, Tally};
pub use trend::{Trend, mann_kendall};

/// The significance level of every test.
pub const ALPHA: f64 = 0.05;
/// The normal distribution's 97.5th percentile: a 95% margin is this many standard errors.
pub const Z_95: f64 = 1.959_963_984_540_054;
/// How many standard errors wide a gap must be for a test to find it four times in five. It is the
/// sum of the normal distribution's 97.5th and 80th percentiles.
pub const FOR_80_PERCENT_POWER: f64 = 2.801_585;
/// Equal figures can differ by this much, having been summed in another order.
pub const ROUNDING: f64 = 1e-9;
