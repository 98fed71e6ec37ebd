//! Sentences about streaks, which are unbroken runs of passes from the first draft.

use turnproof_domain::{Metrics, Trace};

use crate::format::{counted, percent, turns};

/// Says how long a run keeps code working.
pub fn run_answer(metrics: &Metrics) -> String {
    let mst = &metrics.mst;
    let [first, last] = [metrics.turns.first(), metrics.turns.last()].map(|turn| turn?.rate);
    let delivered = metrics.delivered.map(|one| match one.ignored {
        0 => " It ignores no request on the way, so it delivers as many.".into(),
        _ => {
            format!(" Leaving out the requests that it ignores, it delivers {}.", turns(one.value))
        }
    });
    let delivered = delivered.unwrap_or_default();
    match (mst.value, first.zip(last)) {
        (Some(_), _) if let Some(uneven) = crate::words::uneven_lengths(mst) => format!(
            "It keeps code working for {} turns on average, and {} of its first drafts pass. \
                 {uneven}{delivered}",
            turns(mst.value),
            percent(first)
        ),
        (_, Some(_)) if mst.k == 1 => {
            format!("{} of its first drafts pass. There are no follow-ups.", percent(first))
        }
        (Some(_), Some(_)) => format!(
            "It keeps code working for {} of {} turns on average: {} of its first drafts \
                 pass, and {} of its programs after {}.{delivered}",
            turns(mst.value),
            mst.k,
            percent(first),
            percent(last),
            counted(mst.k - 1, "follow-up")
        ),
        _ => "Too many verdicts are missing to say how long it keeps code working.".into(),
    }
}

/// Says which turn broke a conversation's code.
pub fn conversation_answer(trace: &Trace, k: u32) -> String {
    let streak = trace.streak(k);
    if let Some(step) = trace.first_regression() {
        let before = match streak {
            0 if trace.outcome(0).passed() == Some(false) => {
                "The first draft was wrong and a later turn repaired it.".into()
            }
            0 => String::new(),
            _ => format!("The code passed for {}.", counted(streak, "turn")),
        };
        let manner = match step.adherence.followed {
            Some(true) => ", while doing what was asked",
            Some(false) => ", without doing what was asked",
            None => "",
        };
        return format!("{before} Turn {} broke it{manner}.", step.index).trim_start().into();
    }
    let repaired = trace.transitions_from(false).find(|(_, repaired)| *repaired);
    match (streak, trace.censored(k), repaired) {
        _ if streak == trace.length(k) => {
            format!("The code never broke, in {}.", counted(streak, "turn"))
        }
        (0, true, _) => "The first draft has no verdict.".into(),
        (0, false, Some((step, _))) => {
            format!("The first draft was wrong, and turn {} repaired it.", step.index)
        }
        (0, false, None) => {
            "The first draft was already wrong, so no follow-up is to blame.".into()
        }
        (_, true, _) => format!(
            "The code passed for {}. Turn {streak} has no verdict.",
            counted(streak, "turn")
        ),
        (_, false, _) => {
            format!("The code passed for {}, and failed at turn {streak}.", counted(streak, "turn"))
        }
    }
}

/// Says what happened in a conversation, in a few words.
pub fn story(trace: &Trace, k: u32) -> String {
    match (trace.streak(k), trace.censored(k)) {
        (streak, _) if streak == trace.length(k) => "Never broke".into(),
        (0, true) => "No verdict on the first draft".into(),
        (0, false) if trace.transitions_from(false).any(|(_, recovered)| recovered) => {
            "Wrong at first, passed later".into()
        }
        (0, false) => "Wrong from the first draft".into(),
        (streak, true) => format!("No verdict at turn {streak}"),
        (streak, false) => format!("Broke at turn {streak}"),
    }
}
