//! How MT-Sec conversations end, as figures and bars.

use leptos::prelude::*;
use turnproof_domain::protocols::SecurityTable;

/// Renders a stacked bar: the Correct & Secure share, and then the Correct & Insecure share, which
/// is drawn hollow. The figures are shown beside it.
pub fn stack(table: &SecurityTable) -> AnyView {
    let [secure, insecure] = [table.correct_secure_rate, table.correct_insecure_rate]
        .map(|rate| rate.rate.unwrap_or(0.0));
    let across = |share: f64| format!("{:.1}%", share * 100.0);
    view! {
        <svg class="bar stack" height="12" aria-hidden="true">
            <rect class="track" width="100%" height="12" />
            <rect class="secure" width=across(secure) height="12" />
            <rect class="insecure" x=across(secure) width=across(insecure) y="0.75" height="10.5" />
        </svg>
    }
    .into_any()
}

pub fn key() -> AnyView {
    let entry = |(class, text)| {
        view! {
            <li>
                <svg class="bar stack sample" height="12" aria-hidden="true">
                    <rect class=class x="1" y="1" width="16" height="10" />
                </svg>
                {text}
            </li>
        }
    };
    let entries = [
        ("secure", "Correct and secure"),
        ("insecure", "Correct, but insecure"),
        ("track", "Incorrect"),
    ];
    view! { <ul class="legend">{entries.map(entry)}</ul> }.into_any()
}
