//! A run's cap on spending. A call's cost is known only afterwards, so each call in flight is
//! assumed to cost as much as that model's most expensive call so far. So is each call whose
//! answer never arrived whole.

use std::sync::Arc;

use tokio::sync::watch;
use turnproof_domain::Price;
use turnproof_domain::metrics::Call;
use turnproof_domain::stats::ROUNDING;

pub struct Budget {
    cap: f64,
    state: watch::Sender<State>,
}

#[derive(Default)]
struct State {
    models: Vec<Account>,
    uncounted: bool,
}

/// One model's calls, and what they cost at its price.
struct Account {
    price: Price,
    calls: Vec<Call>,
    confirmed_cost: f64,
    unconfirmed: u32,
    /// The highest cost of a call so far. Until it is known, the model's calls go one at a time.
    dearest: Option<f64>,
    in_flight: u32,
}

impl Account {
    fn new(price: Price, calls: impl IntoIterator<Item = Call>, in_flight: u32) -> Self {
        let mut account = Self {
            price,
            calls: Vec::new(),
            confirmed_cost: 0.0,
            unconfirmed: 0,
            dearest: None,
            in_flight,
        };
        calls.into_iter().for_each(|call| account.add(call));
        account
    }

    fn add(&mut self, call: Call) {
        self.calls.push(call);
        self.unconfirmed += u32::from(!call.is_confirmed);
        if let Some(cost) = self.price.cost_of_call(call.usage) {
            self.dearest = Some(cost.max(self.dearest.unwrap_or(0.0)));
            self.confirmed_cost += if call.is_confirmed { cost } else { 0.0 };
        }
    }

    fn spent(&self) -> f64 {
        self.confirmed_cost + f64::from(self.unconfirmed) * self.dearest.unwrap_or(0.0)
    }
}

/// One model's access to a budget.
pub struct BudgetShare {
    budget: Arc<Budget>,
    model: usize,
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
        calls: impl IntoIterator<Item = Call>,
    ) -> BudgetShare {
        self.state.send_modify(|state| state.models.push(Account::new(price, calls, 0)));
        BudgetShare { budget: self.clone(), model: self.state.borrow().models.len() - 1 }
    }
}

impl BudgetShare {
    /// Works out the spending so far again if the price has changed. The error is the reason to
    /// pause the run.
    pub(super) fn set_price(&self, price: Option<Price>) -> Result<(), String> {
        let price = price.ok_or("a model's price was removed, so the budget cannot be kept")?;
        self.budget.state.send_if_modified(|state| {
            let account = &mut state.models[self.model];
            let is_changed = account.price != price;
            if is_changed {
                *account =
                    Account::new(price, std::mem::take(&mut account.calls), account.in_flight);
            }
            is_changed
        });
        Ok(())
    }

    /// Reserves money for one call, waiting if calls in flight may yet leave room for it. The error
    /// is the reason to pause the run.
    pub(super) async fn reserve(&self) -> Result<Reservation<'_>, String> {
        let Budget { cap, state } = &*self.budget;
        let mut changes = state.subscribe();
        loop {
            let mut decision = None;
            state.send_if_modified(|state| {
                let mut busy = state.models.iter().filter(|calls| calls.in_flight > 0).peekable();
                let spent: f64 = state.models.iter().map(Account::spent).sum();
                let is_idle = busy.peek().is_none();
                let reserved: Option<f64> =
                    busy.map(|calls| Some(calls.dearest? * f64::from(calls.in_flight))).sum();
                let fits = match (state.models[self.model].dearest, reserved) {
                    (Some(dearest), Some(reserved)) => spent + reserved + dearest <= cap + ROUNDING,
                    _ => is_idle && spent < *cap,
                };
                if state.uncounted {
                    decision = Some(Err("a reply came without token counts, so the budget \
                                         cannot be kept"
                        .into()));
                } else if fits {
                    state.models[self.model].in_flight += 1;
                    decision = Some(Ok(Reservation(self)));
                } else if is_idle {
                    decision = Some(Err(format!(
                        "another call could take it over its budget of {}",
                        turnproof_domain::text::exact_dollars(*cap)
                    )));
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
    pub fn settle(self, call: Call) {
        self.0.budget.state.send_modify(|state| {
            state.uncounted |= call.is_confirmed && !call.usage.is_counted();
            state.models[self.0.model].add(call);
        });
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.0.budget.state.send_modify(|state| state.models[self.0.model].in_flight -= 1);
    }
}
