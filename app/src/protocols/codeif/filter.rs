//! Filters for the conversations behind CodeIF-Bench's figures.

use std::sync::Arc;

use turnproof_domain::protocols::codeif::{CodeIfScoring, Entry, Ledger};

use crate::panels::{Filter, OwnFilter};

pub const MISSED: &str = "missed";
pub const UNMET: &str = "unmet";
pub const FORGOT: &str = "forgot";

pub fn named(name: &str, mode: CodeIfScoring) -> Option<Filter> {
    let (label, is_wanted): (_, fn(&Entry) -> bool) = match name {
        MISSED => ("Not done when asked", |entry| entry.is_target && !entry.passes),
        UNMET => ("An instruction is not met", |entry| entry.is_given && !entry.passes),
        FORGOT => ("Forgot an instruction", Entry::is_forgotten),
        _ => return None,
    };
    Some(Filter::Own(OwnFilter {
        name: name.into(),
        label: label.into(),
        turns: Arc::new(move |trace, k| {
            let all = (0..).zip(Ledger::of(trace, mode, k).turns);
            let turns: Vec<_> = all
                .filter(|(_, entries)| entries.iter().any(is_wanted))
                .map(|(turn, _)| turn)
                .collect();
            (!turns.is_empty()).then_some(turns)
        }),
    }))
}
