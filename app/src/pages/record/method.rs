//! How a record's figures were made.

use leptos::prelude::*;
use turnproof_domain::metrics::Metric;
use turnproof_domain::review::Scorecard;
use turnproof_domain::{Run, Subject};

use super::RecordPage;
use crate::components::layout::{Panel, facts};
use crate::headline::Wording;
use crate::protocols::{self, Method};
use crate::recommendation;

const CHECKING: (&str, &str) = (
    "Checking it",
    "The bundle that goes with this record holds every turn's verdict, and a script that recomputes the main figures offline.",
);

/// Published verdicts are scored as streaks, but came from conversations of their own kind.
fn method_of(run: &Run) -> Method {
    match run.manifest.published.filter(|source| !source.has_replies()) {
        Some(source) => Method {
            conversations: "An agent works on one project over several rounds, each of which adds requirements and tests.",
            source: source.credit(),
        },
        None => protocols::view(run.manifest.protocol).method(),
    }
}

fn of_review(card: &Scorecard) -> AnyView {
    let of_benchmark = |benchmark: usize| {
        let Method { conversations, source } =
            method_of(card.rows[0].cells[benchmark].run.as_ref()?);
        let figure = Wording::of(card.columns[benchmark].metric).about;
        Some((recommendation::suite(card, benchmark), format!("{conversations} {figure} {source}")))
    };
    let steps = [
        (
            "The recommendation",
            "The highest scorer that fails no must-have is recommended only if it meets them all, and is clearly ahead of every other such candidate however the missing verdicts turn out. Each gap is paired by task, and the benchmarks' margins are combined as the root of the sum of their squares. A leaderboard allows for every pair of runs, so it can be less sure.",
        ),
        CHECKING,
    ];
    let steps = (0..card.columns.len())
        .filter_map(of_benchmark)
        .chain(steps.map(|(name, text)| (name, text.into())));
    let steps = facts("facts prose", steps);
    view! { <Panel id="method" title="Method" about="How each benchmark is run, and how they are put together.">{steps}</Panel> }.into_any()
}

pub fn panel(record: &RecordPage<'_>) -> AnyView {
    if let Subject::Review(card, _) = &record.findings.subject {
        return of_review(card);
    }
    let protocol = record.findings.runs[0].run.manifest.protocol;
    let Method { conversations, source } = method_of(&record.findings.runs[0].run);
    let wording = Wording::of(match &record.findings.subject {
        Subject::Comparison(both) => both.metric,
        _ => protocol.scoring().metric(),
    });
    let mut steps = vec![
        ("Conversations", conversations),
        (
            "Verdicts",
            "A turn passes if its code passes all the task's original tests. An outage leaves a \
             turn without a verdict, which never counts as a failure.",
        ),
        (wording.name, wording.about),
    ];
    let has_delivered = record.findings.runs.iter().any(|one| one.metrics.delivered.is_some());
    let delivered = Wording::of(Metric::Delivered);
    let beside = if wording.name == delivered.name { Wording::of(Metric::Mst) } else { delivered };
    steps.extend(has_delivered.then_some((beside.name, beside.about)));
    steps.extend(match record.findings.subject {
        Subject::Comparison(_) if has_delivered => Some((
            "The verdict",
            "Each gap is paired by task, with a t interval. Nobody wins if that holds zero, or if \
             the missing verdicts could reverse the order. A run that is clearly behind on \
             delivered turns wins nothing.",
        )),
        Subject::Comparison(_) => Some((
            "The verdict",
            "The gap is paired by task, with a t interval. Nobody wins if that holds zero, or if \
             the missing verdicts could reverse the order.",
        )),
        Subject::Leaderboard(_) => Some((
            "Ranks",
            "Each pair of runs gets a t test paired by task, with Holm's correction. A rank is \
             the range of places that those tests leave open.",
        )),
        Subject::Run | Subject::Review(..) => None,
    });
    steps.push(CHECKING);
    let steps = facts("facts", steps.into_iter().map(|(name, text)| (name, text.into())));
    view! {
        <Panel id="method" title="Method" about=source>
            {steps}
        </Panel>
    }
    .into_any()
}
