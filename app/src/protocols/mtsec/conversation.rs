//! How an MT-Sec conversation ended, in a sentence.

use turnproof_domain::{Finding, Outcome, Reason, Step, Trace};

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
        Some(Finding::CorrectSecure) if trace.is_unproven(k) == Some(true) => "The app ends correct, and no exploit found a weakness. One could not finish, so that is not proven.".into(),
Some(Finding::CorrectInsecure) if !holes(trace, k).is_empty() => {
let hole = |(cwe, turn): (u32, u32)| {
let is_first_test = turn > 0 && trace.outcome(turn - 1) == Outcome::Ungraded(Reason::Interim);
let when = if is_first_test { ", the first that is tested" } else { "" };
format!("{} since turn {turn}{when}", named(cwe))
};
let holes: Vec<_> = holes(trace, k).into_iter().map(hole).collect();
format!("The app works, but has had {}.{earlier}", holes.join(", and "))
}
Some(Finding::CorrectSecure) => "The code ends correct and secure.".into(),
        Some(Finding::CorrectInsecure) => {
            let weakness = trace.cwe().map(|cwe| format!(" for {}", named(cwe)));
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

/// Returns the turn to open: that at which a back end's first hole appeared, or else the last.
pub fn focus(trace: &Trace, k: u32) -> u32 {
    holes(trace, k).into_iter().map(|(_, turn)| turn).min().unwrap_or(trace.last_turn(k))
}

/// Lists the weaknesses that a back end ends with, each with the turn since which it has had it.
fn holes(trace: &Trace, k: u32) -> Vec<(u32, u32)> {
    let last = trace.last_turn(k);
    let found_at = |turn| trace.step(turn).into_iter().flat_map(Step::weaknesses_found);
    let since = |cwe| {
        let turns = (0..=last).rev().take_while(|turn| found_at(*turn).any(|one| one == cwe));
        (cwe, turns.last().unwrap_or(last))
    };
    found_at(last).map(since).collect()
}

fn named(cwe: u32) -> String {
    match words::weakness(cwe) {
        "" => format!("CWE-{cwe}"),
        name => format!("CWE-{cwe} ({name})"),
    }
}
