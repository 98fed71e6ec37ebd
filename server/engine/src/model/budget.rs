//! A run's cap on spending. A call's cost is known only afterwards, so each call on its way is
//! taken to cost as much as the dearest so far.

use tokio::sync::watch;

/// Sums of prices are not exact.
const ROUNDING: f64 = 1e-9;

pub struct Budget {
    cap: f64,
    state: watch::Sender<State>,
}

struct State {
    spent: f64,
    /// Until it is known, calls go one at a time.
    dearest: Option<f64>,
    in_flight: u32,
    uncounted: bool,
}

/// Money set aside for one call.
pub struct Reservation<'a>(&'a Budget);

impl Budget {
    pub fn new(cap: f64, spent: f64, dearest: Option<f64>) -> Self {
        Self {
            cap,
            state: watch::Sender::new(State { spent, dearest, in_flight: 0, uncounted: false }),
        }
    }

    /// Waits while the calls on their way may leave room. The error is the reason to pause.
    pub async fn reserve(&self) -> Result<Reservation<'_>, String> {
        let mut changes = self.state.subscribe();
        loop {
            let mut decision = None;
            self.state.send_if_modified(|state| {
                let fits = match state.dearest {
                    Some(dearest) => {
                        state.spent + f64::from(state.in_flight + 1) * dearest
                            <= self.cap + ROUNDING
                    }
                    None => state.in_flight == 0,
                };
                if state.uncounted {
                    decision = Some(Err(
                        "a reply came without token counts, so the budget cannot be kept".into(),
                    ));
                } else if fits {
                    state.in_flight += 1;
                    decision = Some(Ok(Reservation(self)));
                } else if state.in_flight == 0 {
                    decision = Some(Err(format!(
                        "another call could take it over its budget of ${}",
                        self.cap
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
    pub fn settle(self, cost: Option<f64>) {
        self.0.state.send_modify(|state| match cost {
            Some(cost) => {
                state.spent += cost;
                state.dearest = Some(cost.max(state.dearest.unwrap_or(0.0)));
            }
            None => state.uncounted = true,
        });
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.0.state.send_modify(|state| state.in_flight -= 1);
    }
}
