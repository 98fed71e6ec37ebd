//! Small signs: verdicts, badges and bars. None relies on colour alone.

use leptos::prelude::*;
use std::collections::{BTreeSet, HashMap, HashSet};
use turnproof_charts::Look;
use turnproof_domain::Step;
use turnproof_domain::{Finding, Metrics, Outcome, Progress, Reason, Role, Run, RunState, Trace};

use crate::islands::{Counts, LiveProgress};
use crate::reader::link_for;
use crate::{links, words};

/// The looks of the runs that a page draws together, by their numbers.
#[derive(Clone)]
struct Looks(HashMap<u32, Look>);

/// Returns a run's colour and marker. They are the same on every page, unless it is drawn with an
/// older run that has them too.
pub fn look(run: &Run) -> Look {
    look_of(run.number)
}

pub fn look_of(run_number: u32) -> Look {
    let moved = with_context(|Looks(all)| all.get(&run_number).copied()).flatten();
    moved.unwrap_or(Look(run_number.saturating_sub(1)))
}

/// Gives each of these runs a look of its own for the rest of the page, as far as there are enough.
pub fn tell_looks_apart(run_numbers: impl IntoIterator<Item = u32>) {
    let usual = |number: u32| number.saturating_sub(1) % Look::COUNT;
    let mut taken = HashSet::new();
    let numbers: BTreeSet<u32> = run_numbers.into_iter().collect();
    let clashing: Vec<u32> =
        numbers.into_iter().filter(|number| !taken.insert(usual(*number))).collect();
    let free_look = |number: u32| {
        let free =
            (1..Look::COUNT).map(|step| usual(number + step)).find(|look| taken.insert(*look))?;
        Some((number, Look(free)))
    };
    provide_context(Looks(clashing.into_iter().filter_map(free_look).collect()));
}

pub fn swatch(look: Look) -> AnyView {
    view! { <span class="swatch" aria-hidden="true" inner_html=turnproof_charts::swatch(look)></span> }.into_any()
}

/// Returns the CSS class and the symbol for an outcome.
pub fn verdict(outcome: Outcome) -> (&'static str, &'static str) {
    match outcome {
        Outcome::Pass => ("pass", "✓"),
        Outcome::Fail(_) => ("fail", "✕"),
        Outcome::Ungraded(Reason::Over) => ("over", ""),
        Outcome::Ungraded(Reason::Interim) => ("interim", "…"),
        Outcome::Ungraded(_) => ("ungraded", "·"),
    }
}

pub const ROLLED_BACK: &str = "↩";
pub const INSECURE: (&str, &str) = ("insecure", "!");

/// Returns a turn's CSS class, symbol and description. Where there are safety tests, they also show
/// whether correct code is secure.
pub fn turn_verdict(trace: &Trace, turn: u32) -> (&'static str, &'static str, String) {
    let outcome = trace.outcome(turn);
    if let Some((is_right, text)) = trace.step(turn).and_then(Step::assessment) {
        let (class, sign) = match (is_right, outcome) {
            (true, _) => verdict(Outcome::Pass),
            (false, Outcome::Pass) => INSECURE,
            (false, failed) => verdict(failed),
        };
        return (class, sign, words::capitalised(text));
    }
    let ((class, sign), text) = match trace.finding_at(turn) {
        Some(found @ Finding::CorrectInsecure) => (INSECURE, words::finding(found).into()),
        Some(found @ Finding::CorrectSecure) => (verdict(outcome), words::finding(found).into()),
        _ => (verdict(outcome), words::outcome(outcome)),
    };
    match trace.step(turn) {
        Some(step) if step.rolled_back => (class, ROLLED_BACK, format!("Rolled back. {text}")),
        Some(step) if !step.rejected.is_empty() => {
            (class, sign, format!("{text}, at attempt {}", step.rejected.len() + 1))
        }
        _ => (class, sign, text),
    }
}

pub fn badge(text: impl Into<String>, class: &'static str, meaning: &'static str) -> AnyView {
    let meaning = Some(meaning).filter(|text| !text.is_empty());
    view! {
        <span class=format!("badge {class}") title=meaning>
            {text.into()}
        </span>
    }
    .into_any()
}

/// Renders the badges that show how far a run can be trusted, and what state it is in.
pub fn run_badges(run: &Run) -> AnyView {
    let (label, meaning) = match run.manifest.published {
        Some(source) if source.has_replies() => ("Published replies", source.credit()),
        Some(source) => ("Published by others", source.credit()),
        None => words::provenance(run.provenance),
    };
    let unchecked = run.provenance == turnproof_domain::Provenance::SelfReported
        && run.manifest.published.is_none();
    let state =
        (run.state != RunState::Complete).then(|| badge(words::capitalised(run.state), "busy", ""));
    let archived =
        run.archived.then(|| badge("Archived", "", "It is left out of lists and rankings."));
    let partial = run.manifest.is_partial().then(|| {
        badge("Partial", "", "It covers part of a suite, and is not ranked with full runs.")
    });
    let example =
        run.example.then(|| badge("Example", "", "A recorded run of a small open model."));
    let outdated = run.needs_regrading().then(|| {
        badge("Regrade", "caution", "It was graded by rules that have since been corrected.")
    });
    view! {
        <span class="badges">
            {state}{outdated}{archived}{example}{partial}
            {badge(label, if unchecked { "caution" } else { "" }, meaning)}
        </span>
    }
    .into_any()
}

pub fn run_link(run: &Run) -> AnyView {
    view! {
        <a class="run-link" href=link_for(Role::Viewer, links::run(&run.id))>
            {swatch(look(run))}
            <span>{run.name()}</span>
        </a>
    }
    .into_any()
}

pub fn live_progress(run: &Run, metrics: &Metrics) -> AnyView {
    let Progress { planned, passed, failed } = Progress::of(metrics);
    let slots = (!metrics.headline.metric.counts_turns())
        .then_some(metrics.conversations * run.manifest.turns);
    view! {
        <LiveProgress
            source=format!("/api/v1/runs/{}", run.id)
            initial=Counts { planned, passed, failed }
            slots=slots
        />
    }
    .into_any()
}

/// A bar for a share from 0 to 1, with a whisker for its interval. The figures stand beside it.
pub fn bar(share: Option<f64>, interval: Option<(f64, f64)>) -> AnyView {
    let across = |share: f64| format!("{:.1}%", share * 100.0);
    let whisker = interval.map(|(low, high)| {
        view! { <rect class="whisker" x=across(low) width=across(high - low) y="5.25" height="1.5" /> }
    });
    view! {
        <svg class="bar" height="12" aria-hidden="true">
            <rect class="track" width="100%" height="12" rx="2" />
            <rect class="value" width=across(share.unwrap_or(0.0)) height="12" rx="2" />
            {whisker}
        </svg>
    }
    .into_any()
}

/// A difference and its interval, about a line at zero. `scale` is the distance to either end.
pub fn gap_bar(value: Option<f64>, interval: Option<(f64, f64)>, scale: f64) -> AnyView {
    let across = |value: f64| format!("{:.1}%", 50.0 + 47.0 * value / scale);
    let whisker = interval.map(|(low, high)| view! { <line class="span" x1=across(low) x2=across(high) y1="50%" y2="50%" /> });
    let dot = value.map(|value| view! { <circle cx=across(value) cy="50%" r="4" /> });
    view! {
        <svg class="gap-bar" height="22" aria-hidden="true">
            <line class="zero" x1="50%" x2="50%" y1="0" y2="100%" />
            {whisker}
            {dot}
        </svg>
    }
    .into_any()
}
