//! A headline figure with its bar and its interval, and a change in one.

use leptos::prelude::*;
use turnproof_domain::metrics::{Drift, Headline};

use super::marks::bar;
use crate::format::range;
use crate::headline::Wording;

/// Renders the content of a table cell. The figure links to `evidence`, if that is given.
pub fn headline_figure(figure: Headline, evidence: Option<String>) -> AnyView {
    let show = Wording::of(figure.metric).value;
    let share = |value: Option<f64>| value.map(|value| value / figure.most);
    let interval = range(figure.low, figure.high, show);
    let basis = match (figure.metric.counts_turns(), figure.low) {
        (true, Some(_)) => format!("of {} ({interval})", figure.most),
        (true, None) => format!("of {}", figure.most),
        (false, _) => interval,
    };
    let value = match evidence {
        Some(href) => view! { <a href=href>{show(figure.value)}</a> }.into_any(),
        None => show(figure.value).into_any(),
    };
    view! {
        <b>{value}</b>
        {bar(share(figure.value), share(figure.low).zip(share(figure.high)))}
        <small>{basis}</small>
    }
    .into_any()
}

/// Returns the change with its unit, and then its interval.
pub fn drift_in_words(Drift { metric, gap, .. }: Drift) -> [String; 2] {
    let wording = Wording::of(metric);
    [
        format!("{} {}", (wording.gap)(Some(gap.value)), wording.unit),
        range(gap.low, gap.high, wording.gap),
    ]
}
