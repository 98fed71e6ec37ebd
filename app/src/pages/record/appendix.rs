//! A record's appendix: the caveats, the method and the provenance.

use std::collections::BTreeSet;
use turnproof_domain::review::Benchmark;

use leptos::prelude::*;

use turnproof_domain::{
    Board, ConversationKey, Frozen, Progress, Provenance, RunState, Setting, Subject,
};

use super::{RecordPage, method};
use crate::components::layout::{Panel, Table, columns, facts};
use crate::format::{count, count_of, counted};
use crate::headline::Wording;
use crate::protocols;
use crate::words;

pub fn all(record: &RecordPage<'_>) -> AnyView {
    (caveats(record), method::panel(record), provenance(record), transcripts(record)).into_any()
}

/// Describes how the person who shared a leaderboard narrowed it.
pub fn choices(board: &Board) -> Vec<String> {
    let filtered = (board.filtered_out > 0).then(|| {
        format!(
            "A filter leaves out {} of this cohort.",
            counted(board.filtered_out, "complete run")
        )
    });
    let cut = (board.k < board.turns).then(|| {
        format!("The figures use only the first {} turns.", count_of(board.k, board.turns))
    });
    filtered.into_iter().chain(cut).collect()
}

fn caveats_of(
    Frozen { run, metrics, run_counts, .. }: &Frozen,
    is_in_a_review: bool,
) -> Vec<String> {
    let is_published = run.manifest.published.is_some();
    // Each candidate of a review has runs on its other benchmarks, which are no second tries.
    let other_tries =
        if is_in_a_review { run_counts.here } else { run_counts.here + run_counts.elsewhere };
    let (progress, headline, show) =
        (Progress::of(metrics), metrics.headline, Wording::of(metrics.headline.metric).value);
    let cap = run.manifest.subject.as_ref().and_then(|subject| subject.max_tokens);
    let cut_off = metrics.failures.get(&turnproof_domain::Failure::Truncated);
    let found = [
        (run.provenance == Provenance::SelfReported && !is_published)
            .then(|| words::provenance(run.provenance).1.into()),
        (run.state != RunState::Complete).then(|| format!("The run is {}.", run.state)),
        run.needs_regrading()
            .then(|| "It was graded by rules that have since been corrected.".into()),
        (run.run_on().is_none() && !is_published)
            .then(|| "Its upload does not state when it was run.".into()),
        run.example.then(|| "It is a recorded example of a small open model.".into()),
        (progress.graded() < progress.planned).then(|| {
            let [worst, best] = [headline.worst, headline.best].map(show);
            let effect = if headline.worst.is_some() && worst == best {
                format!("Its figure would be {worst} however the rest turned out.")
            } else {
                format!(
                    "Its figure would be {worst} if the rest failed, and {best} if they passed."
                )
            };
            format!(
                "{} turns have a verdict. {effect}",
                count_of(progress.graded(), progress.planned)
            )
        }),
        words::left_open(&headline).filter(|_| progress.graded() == progress.planned),
        cap.zip(cut_off).map(|(most, failed)| {
            format!(
                "Replies were limited to {} tokens, and {} failed after being cut off.",
                count(most),
                counted(*failed, "turn")
            )
        }),
        (other_tries > 1).then(|| format!("The model has had {}.", words::run_counts(*run_counts))),
        words::cut_histories(&run.manifest, &metrics.spending),
        words::gate(metrics),
    ];
    let name = if is_in_a_review {
        format!("{} on {}", run.name(), run.cohort().title)
    } else {
        run.name()
    };
    found.into_iter().flatten().map(|text| format!("{name}: {text}")).collect()
}

fn caveats(record: &RecordPage<'_>) -> AnyView {
    let runs = &record.findings.runs;
    let any =
        |test: fn(&Frozen) -> bool, text: &str| runs.iter().any(test).then(|| text.to_owned());
    let first = [
        any(|one| one.run.manifest.is_partial(), "Only part of a suite was used."),
        any(
            |one| one.has_public_tasks,
            "The tasks are public Python functions. A model may have seen them, and your own work \
             may differ.",
        ),
    ];
    let is_a_review = matches!(record.findings.subject, Subject::Review(..));
    let of_benchmark = |one: &Frozen| {
        let collected = one.run.how_collected().filter(|_| is_a_review);
        let credit = one
            .run
            .manifest
            .published
            .map(|source| source.credit())
            .filter(|_| matches!(record.findings.subject, Subject::Run));
        [protocols::view(one.run.manifest.protocol).caveat(&one.run), collected, credit]
    };
    let own: BTreeSet<_> = runs.iter().flat_map(of_benchmark).flatten().collect();
    let own = own.into_iter().map(|text| Some(text.to_owned()));
    let last = [
        any(
            |one| one.metrics.spending.usage.cost.is_some(),
            "Costs are token counts at the stated prices, without any judge. They are not \
             invoices.",
        ),
        Some(
            "A vendor can change a model under the same name. These figures hold only for the \
             days on which the runs were made."
                .into(),
        ),
    ];
    let all = runs
        .iter()
        .flat_map(|one| caveats_of(one, is_a_review))
        .chain(first.into_iter().chain(own).chain(last).flatten());
    let items = all.map(|text| view! { <li>{text}</li> }).collect_view();
    view! {
        <Panel id="caveats" title="Caveats" about="What these figures do not show.">
            <ul class="points">{items}</ul>
        </Panel>
    }
    .into_any()
}

fn provenance(record: &RecordPage<'_>) -> AnyView {
    let runs = &record.findings.runs;
    let groups = match &record.findings.subject {
        Subject::Review(card, _) => {
            let group = |benchmark: &Benchmark| {
                let own: Vec<_> = runs.iter().filter(|one| benchmark.covers(&one.run)).collect();
                view! { <section class="change"><h3>{benchmark.suite.clone()}</h3>{setups(&benchmark.suite, &own)}</section> }
            };
            card.review.plan.benchmarks.iter().map(group).collect_view().into_any()
        }
        _ => setups("this record", &Vec::from_iter(runs)),
    };
    view! {
        <Panel id="provenance" title="Provenance" about="What the runs share, and then what is particular to each.">
            {groups}
        </Panel>
    }
    .into_any()
}

/// Renders the settings that all the runs share, once, and then those that differ.
fn setups(subject: &str, runs: &[&Frozen]) -> AnyView {
    let setups: Vec<Vec<Setting>> = runs.iter().map(|one| one.run.setup()).collect();
    let is_shared = |position: &usize| {
        setups.iter().all(|setup| setup[*position].value == setups[0][*position].value)
    };
    let (shared, differing): (Vec<_>, Vec<_>) =
        (0..setups.first().map_or(0, Vec::len)).partition(is_shared);
    let fact =
        |setting: &Setting| Some((setting.name, words::clipped(setting.value.as_ref()?, 1000)));
    let common = facts("facts", shared.iter().filter_map(|position| fact(&setups[0][*position])));
    let row = |(one, setup): (&&Frozen, &Vec<Setting>)| {
        let judge =
            (one.judge_usage.calls > 0).then(|| ("The judge used", words::spend(&one.judge_usage)));
        let own = [("Run", one.run.id.to_string())]
            .into_iter()
            .chain(differing.iter().filter_map(|position| fact(&setup[*position])))
            .chain(judge);
        view! {
            <tr id=format!("run-{}", one.run.id)>
                <th scope="row">{one.run.name()}</th>
                <td>{facts("key", own)}</td>
            </tr>
        }
    };
    let rows = runs.iter().zip(&setups).map(row).collect_view();
    view! {
        {common}
        <Table label=format!("Runs of {subject}") head=columns(["Run", "Its own set-up"]) class="dense own-setup">
            {rows}
        </Table>
    }
    .into_any()
}

fn transcripts(record: &RecordPage<'_>) -> Option<AnyView> {
    let keys: BTreeSet<_> =
        record.findings.runs.iter().flat_map(|one| &one.conversations).collect();
    let mut keys: Vec<&ConversationKey> = keys.into_iter().collect();
    keys.sort_by(|a, b| a.reading_order(b));
    let link = |key: &ConversationKey| {
        record
            .transcript(key, None)
            .map(|href| view! { <a href=href>{words::conversation(key)}</a> })
    };
    let links = keys.into_iter().map(link).collect::<Option<Vec<_>>>()?;
    let view = view! {
        <details class="panel aside" id="transcripts">
            <summary>
                <h2>"Transcripts"</h2>
                <span>{counted(links.len() as u32, "conversation")}</span>
            </summary>
            <nav class="chips" aria-label="Transcripts">
                {links}
            </nav>
        </details>
    };
    Some(view.into_any())
}
