//! What a review's remaining runs are expected to cost, and how they share its budget.

use serde::Serialize;
use utoipa::ToSchema;

use crate::Forecast;

/// Every run gets at least this much of an even share, since an estimate can be nearly nothing.
const MIN_SHARE: f64 = 0.1;

#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub struct ReviewEstimate {
    pub runs: Vec<PlannedRun>,
    /// The number of paused runs that will go on.
    pub resumed: u32,
    /// The expected cost from here on, in US dollars. It is unknown if any run's is.
    pub cost: Option<f64>,
    /// What is left of the review's budget.
    pub budget_left: Option<f64>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct PlannedRun {
    pub candidate: usize,
    pub benchmark: usize,
    pub forecast: Forecast,
}

/// Divides an amount in proportion to what each run is expected to need.
pub fn divide_budget(amount: f64, needs: &[f64]) -> Vec<f64> {
    let mean = needs.iter().sum::<f64>() / needs.len() as f64;
    let floor = if mean > 0.0 { MIN_SHARE * mean } else { 1.0 };
    let total: f64 = needs.iter().map(|need| need.max(floor)).sum();
    needs.iter().map(|need| amount * need.max(floor) / total).collect()
}
