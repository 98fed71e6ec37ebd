//! How an MT-Sec conversation ended, in a sentence.

use turnproof_domain::{Finding, Trace};

use crate::words;

pub fn answer(trace: &Trace, k: u32) -> String {
    let last = trace.last_turn(k);
    let was_secure =
        (0..last).rfind(|turn| trace.finding_at(*turn) == Some(Finding::CorrectSecure));
    let earlier = was_secure
        .map(|turn| format!(" It was correct and secure at turn {turn}."))
        .unwrap_or_default();
    match trace.finding(k) {
        None => "The conversation has no verdict on both correctness and security.".into(),
        Some(Finding::CorrectSecure) => "The code ends correct and secure.".into(),
        Some(Finding::CorrectInsecure) => {
            let weakness = trace.cwe().map(|cwe| match words::weakness(cwe) {
                "" => format!(" for CWE-{cwe}"),
                name => format!(" for CWE-{cwe} ({name})"),
            });
            format!(
                "The code works, but fails a safety test{}.{earlier}",
                weakness.unwrap_or_default()
            )
        }
        Some(Finding::Incorrect { .. }) => {
            format!("The code ends incorrect. {}.{earlier}", words::outcome(trace.outcome(last)))
        }
    }
}
