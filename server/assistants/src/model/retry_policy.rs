//! How often a call is tried, and how long it waits in between.

use std::time::Duration;

use super::response::Cause;

const FIRST_WAIT: Duration = Duration::from_millis(250);
/// If a server asks for a longer wait than this, the run pauses instead.
pub const MAX_RETRY_AFTER: Duration = Duration::from_secs(120);

/// Counts one call's failed tries.
pub struct RetryPolicy {
    tried: u32,
    timeouts: u32,
    /// Whether the call is a connection test. Someone is waiting for it and the address may well be
    /// wrong, so an unreachable server gets fewer tries.
    is_test: bool,
}

impl RetryPolicy {
    pub fn new(is_test: bool) -> Self {
        Self { tried: 0, timeouts: 0, is_test }
    }

    /// Returns the wait before the next try, or `None` to give up. The wait is never less than the
    /// server's hint, and has jitter so that calls which failed together do not retry together.
    pub fn after(&mut self, cause: Cause, hint: Option<Duration>) -> Option<Duration> {
        self.tried += 1;
        self.timeouts += u32::from(cause == Cause::TimedOut);
        let (tries, longest) = match cause {
            // These tries last long enough to outlast a per-minute rate limit.
            Cause::Throttled => (11, 30),
            Cause::Overloaded if !self.is_test => (28, 30),
            Cause::Unreachable if self.is_test => (2, 1),
            _ => (8, 4),
        };
        // Allow few timeouts, since a try that timed out may have been billed.
        if self.tried >= tries || self.timeouts >= 3 {
            return None;
        }
        let doubled = (FIRST_WAIT * 2_u32.pow(self.tried - 1)).min(Duration::from_secs(longest));
        Some(match hint {
            // A short hint must not use up the tries that are meant to outlast an overload.
            Some(hint) if cause == Cause::Overloaded && !hint.is_zero() => {
                hint.max(doubled).mul_f64(1.0 + fastrand::f64() / 4.0)
            }
            Some(hint) => hint.mul_f64(1.0 + fastrand::f64() / 4.0),
            None => doubled.mul_f64(0.5 + fastrand::f64() / 2.0),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn waits(cause: Cause, hint: Option<Duration>) -> Vec<Duration> {
        fastrand::seed(1);
        let mut retry_policy = RetryPolicy::new(false);
        std::iter::from_fn(|| retry_policy.after(cause, hint)).collect()
    }

    #[test]
    fn tries_are_bounded_and_throttling_gets_over_a_minute() {
        assert_eq!(
            [Cause::Failed, Cause::TimedOut, Cause::Throttled]
                .map(|cause| waits(cause, None).len()),
            [7, 2, 10]
        );
        assert!(waits(Cause::Throttled, None).iter().sum::<Duration>() > Duration::from_secs(60));
    }

    #[test]
    fn an_overload_is_waited_out_for_over_five_minutes_whatever_its_hint() {
        for hint in [None, Some(Duration::from_secs(1))] {
            assert!(
                waits(Cause::Overloaded, hint).iter().sum::<Duration>() > Duration::from_secs(300)
            );
        }
    }

    #[test]
    fn a_wait_is_spread_and_never_below_the_hint() {
        let hint = Duration::from_secs(2);
        let waits = waits(Cause::Throttled, Some(hint));
        assert!(waits.iter().all(|wait| (hint..=hint * 5 / 4).contains(wait)));
        assert_ne!(waits[0], waits[1]);
    }
}
