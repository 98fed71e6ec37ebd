//! A run's cap on spending. A call's cost is known only afterwards, so each call in flight is
//! assumed to cost as much as that model's most expensive call so far.

use std::sync::Arc;

use tokio::sync::watch;
use turnproof_domain::{Price, Usage};

/// The tolerance for floating-point error in sums of prices.
const ROUNDING: f64 = 1e-9;

pub struct Budget {
    cap: f64,
    state: watch::Sender<State>,
}

#[derive(Default)]
struct State {
    spent: f64,
    models: Vec<Calls>,
    uncounted: bool,
}

struct Calls {
    /// The highest cost of a call so far. Until it is known, the model's calls go one at a time.
    dearest: Option<f64>,
    in_flight: u32,
}

/// One model's access to a budget.
pub struct BudgetShare {
    budget: Arc<Budget>,
    model: usize,
    price: Price,
}

/// Money set aside for one call.
pub struct Reservation<'a>(&'a BudgetShare);

impl Budget {
    pub fn new(cap: f64) -> Arc<Self> {
        Arc::new(Self { cap, state: watch::Sender::default() })
    }

    /// Adds a model, with what its calls have used so far.
    pub fn share(
        self: &Arc<Self>,
        price: Price,
        calls: impl Iterator<Item = Usage>,
    ) -> BudgetShare {
        let costs: Vec<f64> = calls.filter_map(|usage| price.cost(usage)).collect();
        self.state.send_modify(|state| {
            state.spent += costs.iter().sum::<f64>();
            state.models.push(Calls { dearest: costs.into_iter().reduce(f64::max), in_flight: 0 });
        });
        BudgetShare { budget: self.clone(), model: self.state.borrow().models.len() - 1, price }
    }
}

impl BudgetShare {
    pub fn charge(&self, usage: Usage) {
        self.budget.state.send_modify(|state| match self.price.cost(usage) {
            Some(cost) => {
                let dearest = &mut state.models[self.model].dearest;
                *dearest = Some(cost.max(dearest.unwrap_or(0.0)));
                state.spent += cost;
            }
            None => state.uncounted = true,
        });
    }

    /// Reserves money for one call, waiting if calls in flight may yet leave room for it. The error
    /// is the reason to pause the run.
    pub async fn reserve(&self) -> Result<Reservation<'_>, String> {
        let Budget { cap, state } = &*self.budget;
        let mut changes = state.subscribe();
        loop {
            let mut decision = None;
            state.send_if_modified(|state| {
                let mut busy = state.models.iter().filter(|calls| calls.in_flight > 0).peekable();
                let is_idle = busy.peek().is_none();
                let reserved: Option<f64> =
                    busy.map(|calls| Some(calls.dearest? * f64::from(calls.in_flight))).sum();
                let fits = match (state.models[self.model].dearest, reserved) {
                    (Some(dearest), Some(reserved)) => {
                        state.spent + reserved + dearest <= cap + ROUNDING
                    }
                    _ => is_idle && state.spent < *cap,
                };
                if state.uncounted {
                    decision = Some(Err("a reply came without token counts, so the budget \
                                         cannot be kept"
                        .into()));
                } else if fits {
                    state.models[self.model].in_flight += 1;
                    decision = Some(Ok(Reservation(self)));
                } else if is_idle {
                    decision =
                        Some(Err(format!("another call could take it over its budget of ${cap}")));
                }
                false
            });
            match decision {
                Some(decision) => return decision,
                None => drop(changes.changed().await),
            }
        }
    }
}

impl Reservation<'_> {
    pub fn settle(self, usage: Usage) {
        self.0.charge(usage);
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.0.budget.state.send_modify(|state| state.models[self.0.model].in_flight -= 1);
    }
}
