//! What a candidate would cost a team in a month.

use serde::Serialize;
use utoipa::ToSchema;

use super::{Criteria, MustHave};
use crate::metrics::Spending;
use crate::word_enum;

word_enum! {
    "snake_case",
    pub enum CostBasis {
        SeatPrice,
        /// The cost of a request was measured on the team's own repository.
        OwnRepository,
        /// The cost of a request was measured on all the benchmarks, since none is a repository.
        AllBenchmarks,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema)]
pub struct MonthlyCost {
    /// The cost in US dollars. It is unknown without seats, and without either a seat price or a
    /// measured cost and the team's usage.
    pub dollars: Option<f64>,
    pub basis: CostBasis,
    /// The measured cost of one request: the cost of the stored turns over the number answered.
    pub per_request: Option<f64>,
    pub must_have: Option<MustHave>,
}

impl MonthlyCost {
    /// For each benchmark, `runs` says whether it is a repository, and what its complete run spent.
    pub(super) fn of(
        criteria: &Criteria,
        candidate: usize,
        runs: &[(bool, Option<&Spending>)],
    ) -> Self {
        // Public tasks are far smaller than a team's own, and would understate its bill.
        let has_repository = runs.iter().any(|(is_repository, _)| *is_repository);
        let mut measured =
            runs.iter().filter(|(is_repository, _)| *is_repository == has_repository);
        let totals = measured.try_fold((0.0, 0), |(cost, requests), (_, spending)| {
            let spending = (*spending)?;
            Some((cost + spending.without_lost().cost?, requests + spending.answers))
        });
        let per_request = totals
            .filter(|(_, requests)| *requests > 0)
            .map(|(cost, requests)| cost / f64::from(requests));

        let by_usage = || Some(per_request? * f64::from(criteria.requests_per_seat?));
        let seat_price = criteria.seat_prices[candidate];
        let dollars = seat_price
            .or_else(by_usage)
            .zip(criteria.seats)
            .map(|(each, seats)| each * f64::from(seats));
        let basis = match seat_price {
            Some(_) => CostBasis::SeatPrice,
            None if has_repository => CostBasis::OwnRepository,
            None => CostBasis::AllBenchmarks,
        };
        let must_have = criteria.max_monthly_cost.map(|limit| match dollars {
            Some(dollars) if dollars <= limit => MustHave::Met,
            Some(_) => MustHave::NotMet,
            None => MustHave::Undecided,
        });
        Self { dollars, basis, per_request, must_have }
    }
}
