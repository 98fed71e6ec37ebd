//! Statistics that know nothing of runs. Every interval is a two-sided 95% one.

mod association;
mod interval;
mod rate;
mod trend;

pub use association::{kappa, phi};
pub use interval::{Interval, StandardError, jackknife};
pub use rate::{Rate, Tally};
pub use trend::{Trend, mann_kendall};
