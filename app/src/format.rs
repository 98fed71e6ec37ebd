//! Figures as text, the same on pages and on the command line. What is undefined is a dash.

use turnproof_domain::stats::Interval;
pub use turnproof_domain::text::{count, counted, listed};
use turnproof_domain::text::{exact_dollars, money};

pub const UNDEFINED: &str = "–";

fn defined(value: Option<f64>, show: impl Fn(f64) -> String) -> String {
    value.map_or_else(|| UNDEFINED.into(), show)
}

/// Formats a share as a percentage. It never rounds to 0% or 100%: those are shown only when exact.
pub fn percent(rate: Option<f64>) -> String {
    defined(rate, |rate| match rate * 100.0 {
        near if near > 0.0 && near < 0.05 => "<0.1%".into(),
        near if (99.95..100.0).contains(&near) => ">99.9%".into(),
        share => format!("{share:.1}%"),
    })
}

/// A relative change, with its sign.
pub fn change(change: Option<f64>) -> String {
    defined(change, |change| format!("{}%", with_sign(change * 100.0, 1)))
}

/// A relative change to the nearest percent, where there is little room.
pub fn whole_change(change: Option<f64>) -> String {
    defined(change, |change| format!("{}%", with_sign(change * 100.0, 0)))
}

/// A number of turns, such as an MST.
pub fn turns(value: Option<f64>) -> String {
    defined(value, |value| format!("{value:.2}"))
}

/// A coefficient or a difference, with its sign.
pub fn signed(value: Option<f64>) -> String {
    defined(value, |value| with_sign(value, 2))
}

fn with_sign(value: f64, decimals: usize) -> String {
    let digits = format!("{:.decimals$}", value.abs());
    let is_zero = digits.bytes().all(|digit| matches!(digit, b'0' | b'.'));
    let sign = if is_zero {
        ""
    } else if value < 0.0 {
        "−"
    } else {
        "+"
    };
    format!("{sign}{digits}")
}

pub fn range(low: Option<f64>, high: Option<f64>, show: fn(Option<f64>) -> String) -> String {
    low.and(high).map_or_else(|| UNDEFINED.into(), |_| format!("{} to {}", show(low), show(high)))
}

pub fn interval(interval: Option<Interval>, show: fn(Option<f64>) -> String) -> String {
    range(interval.map(|interval| interval.low), interval.map(|interval| interval.high), show)
}

pub fn p_value(p: f64) -> String {
    if p < 0.001 { "p\u{a0}<\u{a0}0.001".into() } else { format!("p\u{a0}=\u{a0}{p:.3}") }
}

/// Formats dollars to the cent, or to three significant digits where that is finer. An unknown cost
/// is written "Unknown", so that it cannot be mistaken for zero.
pub fn dollars(amount: Option<f64>) -> String {
    let Some(amount) = amount else { return "Unknown".into() };
    let decimals = if amount > 0.0 { (2.0 - amount.log10().floor()).clamp(2.0, 12.0) } else { 2.0 };
    money(amount, decimals as usize)
}

/// Formats an amount that may be only a lower bound.
pub fn dollars_at_least(amount: Option<f64>, is_lower_bound: bool) -> String {
    let prefix = if is_lower_bound && amount.is_some() { "at least " } else { "" };
    format!("{prefix}{}", dollars(amount))
}

/// Formats what some calls cost. It says "at least" if any may have been billed without telling us.
pub fn cost(spend: &turnproof_domain::metrics::Spend) -> String {
    dollars_at_least(spend.cost, spend.unconfirmed > 0)
}

/// Formats a price with up to six decimals, so that it reads as it was entered.
pub fn price(amount: Option<f64>) -> String {
    defined(amount, exact_dollars)
}

/// Formats a review's overall score, which is shown out of 100.
pub fn score(share: Option<f64>) -> String {
    defined(share, |share| format!("{:.1}", share * 100.0))
}

/// Formats a monthly amount, leaving out the cents where they would be false precision.
pub fn monthly(amount: Option<f64>) -> String {
    match amount {
        Some(amount) if amount >= 100.0 || amount.fract() == 0.0 => {
            format!("${}", count(amount.round() as u64))
        }
        _ => dollars(amount),
    }
}

pub fn seconds(milliseconds: Option<f64>) -> String {
    defined(milliseconds, |ms| {
        if ms < 999.5 { format!("{ms:.0}\u{a0}ms") } else { format!("{:.1}\u{a0}s", ms / 1000.0) }
    })
}

pub fn time(at: jiff::Timestamp) -> String {
    at.strftime("%-d %B %Y at %H:%M UTC").to_string()
}

pub fn day(at: jiff::Timestamp) -> String {
    at.strftime("%-d %b %Y").to_string()
}

/// A difference of two shares, in percentage points.
pub fn points(difference: Option<f64>) -> String {
    defined(difference, |difference| with_sign(difference * 100.0, 1))
}

pub fn tokens(tokens: Option<u64>) -> String {
    tokens.map_or_else(|| UNDEFINED.into(), count)
}

/// Formats a part of a whole, as in "1,200 of 3,000".
pub fn count_of(part: u32, whole: u32) -> String {
    format!("{} of {}", count(part), count(whole))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_never_turns_some_into_all_or_none() {
        let shown = [0.0, 0.0004, 0.5, 0.9996, 1.0].map(|rate| percent(Some(rate)));
        assert_eq!(shown, ["0.0%", "<0.1%", "50.0%", ">99.9%", "100.0%"]);
        assert_eq!(percent(None), UNDEFINED);
    }

    #[test]
    fn a_change_that_rounds_to_nothing_has_no_sign() {
        assert_eq!(
            [-0.24, -0.0001, 0.5].map(|value| change(Some(value))),
            ["−24.0%", "0.0%", "+50.0%"]
        );
    }

    #[test]
    fn a_small_cost_never_rounds_to_nothing() {
        let shown = [0.0, 0.0008, 0.012_345, 0.5, 1234.567].map(|amount| dollars(Some(amount)));
        assert_eq!(shown, ["$0.00", "$0.0008", "$0.0123", "$0.50", "$1,234.57"]);
        assert_eq!([dollars(None), price(Some(3.125))], ["Unknown", "$3.125"]);
    }

    #[test]
    fn digits_are_grouped_from_the_right() {
        assert_eq!([0_u32, 999, 1000, 1_234_567].map(count), ["0", "999", "1,000", "1,234,567"]);
    }
}
