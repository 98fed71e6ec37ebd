//! An adaptive limit on concurrent calls. It halves when the server throttles, and grows by about
//! one for each round of calls that succeed.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::Instant;

pub struct Throttle {
    most: f64,
    state: watch::Sender<State>,
}

struct State {
    limit: f64,
    in_flight: u32,
    /// How often the limit has been halved.
    cuts: u32,
    not_before: Instant,
}

/// A permit to make one call.
pub struct Slot<'a> {
    throttle: &'a Throttle,
    cuts: u32,
}

impl Throttle {
    pub fn new(most: u32) -> Self {
        let most = f64::from(most);
        Self {
            most,
            state: watch::Sender::new(State {
                limit: most,
                in_flight: 0,
                cuts: 0,
                not_before: Instant::now(),
            }),
        }
    }

    pub async fn enter(&self) -> Slot<'_> {
        let mut changes = self.state.subscribe();
        loop {
            let not_before = changes.borrow_and_update().not_before;
            if not_before > Instant::now() {
                tokio::time::sleep_until(not_before).await;
                continue;
            }
            let mut slot = None;
            self.state.send_if_modified(|state| {
                if f64::from(state.in_flight + 1) <= state.limit {
                    state.in_flight += 1;
                    slot = Some(Slot { throttle: self, cuts: state.cuts });
                }
                // Taking a slot lets nobody else in, so nobody is woken.
                false
            });
            match slot {
                Some(slot) => return slot,
                None => drop(changes.changed().await),
            }
        }
    }
}

impl Slot<'_> {
    pub fn succeeded(self) {
        let most = self.throttle.most;
        self.throttle
            .state
            .send_modify(|state| state.limit = (state.limit + 1.0 / state.limit).min(most));
    }

    /// Halves the limit, and delays every call by the server's hint. Calls that were sent together
    /// halve it only once.
    pub fn throttled(self, hint: Option<Duration>) {
        self.throttle.state.send_modify(|state| {
            state.not_before = state.not_before.max(Instant::now() + hint.unwrap_or_default());
            if state.cuts == self.cuts {
                state.cuts += 1;
                state.limit = (state.limit / 2.0).max(1.0);
            }
        });
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.throttle.state.send_modify(|state| state.in_flight -= 1);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn all_slots(throttle: &Throttle) -> Vec<Slot<'_>> {
        std::iter::from_fn(|| throttle.enter().now_or_never()).collect()
    }

    #[tokio::test]
    async fn the_limit_halves_once_for_calls_sent_together_and_then_recovers() {
        let throttle = Throttle::new(8);
        let round = |throttled: bool| {
            let slots = all_slots(&throttle);
            let width = slots.len();
            slots
                .into_iter()
                .for_each(|slot| if throttled { slot.throttled(None) } else { slot.succeeded() });
            width
        };
        assert_eq!([true; 5].map(round), [8, 4, 2, 1, 1]);
        assert_eq!([false; 11].map(round), [1, 2, 2, 3, 4, 5, 6, 7, 7, 8, 8]);
    }

    #[tokio::test]
    async fn a_hint_holds_back_every_call() {
        let throttle = Throttle::new(8);
        throttle.enter().await.throttled(Some(Duration::from_secs(100)));
        assert_eq!(all_slots(&throttle).len(), 0);
    }
}
