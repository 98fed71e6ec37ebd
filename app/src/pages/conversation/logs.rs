//! What a back end and its test wrote during a test that failed.

use leptos::prelude::*;
use turnproof_domain::{CaseFailure, CheckResult, SAFETY};

use crate::words;

pub fn of(check: &CheckResult) -> AnyView {
    let log = |title: &'static str, text: &str| {
        let text = if text.is_empty() { "It wrote nothing." } else { text };
        view! {
            <h4>{title}</h4>
            <pre tabindex="0">{text.to_owned()}</pre>
        }
    };
    let one = |case: &CaseFailure| {
        let logs = case.logs.as_ref()?;
        Some(view! {
            <details class="logs" open=check.key == SAFETY && case.index == check.failures[0].index>
                <summary>
                    {format!("The logs of {}", words::clipped(&case.input, 200))}
                    <small>{case.actual.clone()}</small>
                </summary>
                {log("The test's log", &logs.test)}
                {log("The app's log", &logs.app)}
            </details>
        })
    };
    check.failures.iter().filter_map(one).collect_view().into_any()
}
