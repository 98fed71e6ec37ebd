//! What a team wants of a candidate.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::ReviewPlan;
use crate::metrics::{Headline, Metric};
use crate::{Error, Result, word_enum};

/// No weight, price or threshold may be larger than this, so that sums of them stay finite.
const MAX_AMOUNT: f64 = 1e9;

/// The lists have an entry for each benchmark or each candidate, in the plan's order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Criteria {
    /// Each benchmark's weight. Only their proportions matter.
    pub weights: Vec<f64>,
    /// The least that each benchmark's headline figure must be, in turns or as a fraction.
    pub at_least: Vec<Option<f64>>,
    /// The most that a candidate may cost the team in a month, in US dollars.
    pub max_monthly_cost: Option<f64>,
    pub seats: Option<u32>,
    /// The requests that one person makes in a month.
    pub requests_per_seat: Option<u32>,
    /// Each candidate's price for a seat for a month, where it is bought by the seat.
    pub seat_prices: Vec<Option<f64>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CriteriaVersion {
    pub criteria: Criteria,
    pub by: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    /// Why the criteria were changed. The first version has no reason.
    pub reason: Option<String>,
    /// Whether the review had had a run by then, so that a result could have been seen.
    pub after_results: bool,
}

word_enum! {
    "snake_case",
    pub enum MustHave {
        Met,
        NotMet,
        /// The evidence does not settle it either way.
        Undecided,
    }
}

impl MustHave {
    /// A threshold is met or missed only if the whole interval lies on that side of it, however the
    /// missing verdicts turn out.
    pub(super) fn at_least(threshold: f64, figure: Option<&Headline>) -> Self {
        let Some(Headline {
            low: Some(low),
            high: Some(high),
            worst: Some(worst),
            best: Some(best),
            ..
        }) = figure
        else {
            return Self::Undecided;
        };
        if low.min(*worst) >= threshold {
            Self::Met
        } else if high.max(*best) < threshold {
            Self::NotMet
        } else {
            Self::Undecided
        }
    }
}

impl Criteria {
    /// Returns each benchmark's share of the weight.
    pub fn shares(&self) -> Vec<f64> {
        let total: f64 = self.weights.iter().sum();
        self.weights.iter().map(|weight| weight / total).collect()
    }

    pub fn validate(&self, plan: &ReviewPlan) -> Result<()> {
        let refuse = |why: &str| Err(Error::Input(why.into()));
        let benchmarks = plan.benchmarks.len();
        if [self.weights.len(), self.at_least.len()] != [benchmarks; 2]
            || self.seat_prices.len() != plan.candidates.len()
        {
            return refuse("the criteria need an entry for each benchmark and each candidate");
        }
        let optional =
            self.at_least.iter().chain(&self.seat_prices).chain([&self.max_monthly_cost]);
        if !self
            .weights
            .iter()
            .chain(optional.flatten())
            .all(|amount| (0.0..=MAX_AMOUNT).contains(amount))
        {
            return refuse("weights, must-haves and prices must be numbers from 0 to a billion");
        }
        if self.weights.iter().all(|weight| *weight == 0.0) {
            return refuse("give at least one benchmark a weight above 0");
        }
        if self.seats == Some(0) || self.requests_per_seat == Some(0) {
            return refuse("the seats and the requests for a seat must be at least 1");
        }
        let has_costs = self.max_monthly_cost.is_some()
            || self.requests_per_seat.is_some()
            || self.seat_prices.iter().any(Option::is_some);
        if has_costs && self.seats.is_none() {
            return refuse("a cost a month needs the number of seats");
        }
        if self.max_monthly_cost.is_some()
            && self.requests_per_seat.is_none()
            && self.seat_prices.contains(&None)
        {
            return refuse(
                "a limit on the cost a month needs the requests for a seat, or a seat price for every candidate",
            );
        }
        Ok(())
    }

    /// Reads a must-have for a figure. A share is written as 80% or as 0.8.
    pub fn read_threshold(suite: &str, metric: Metric, text: &str) -> Result<f64> {
        let percent = text.trim().strip_suffix('%');
        let number = percent.unwrap_or(text).trim().parse::<f64>().ok();
        let value = number.map(|number| if percent.is_some() { number / 100.0 } else { number });
        let (value, wanted) = if metric.is_share() {
            (value.filter(|share| (0.0..=1.0).contains(share)), "a share, such as 80% or 0.8")
        } else if metric.counts_turns() {
            (value.filter(|_| percent.is_none()), "a number of turns, such as 6.5")
        } else {
            (value.filter(|_| percent.is_none()), "a number of instructions, such as 6.5")
        };
        value.ok_or_else(|| {
            Error::Input(format!("the must-have for {suite} cannot be {text:?}; it is {wanted}"))
        })
    }
}
