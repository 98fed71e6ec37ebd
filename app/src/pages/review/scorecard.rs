//! The table of candidates by benchmarks.

use leptos::prelude::*;
use turnproof_charts::Look;
use turnproof_domain::Role;
use turnproof_domain::metrics::Metric;
use turnproof_domain::review::{Cell, CellState, DecisionKind, MustHave, Scorecard};
use turnproof_domain::stats::Rate;

use crate::components::layout::{Panel, Table, columns};
use crate::components::marks::{badge, bar, swatch};
use crate::components::scores::{drift_in_words, headline_figure};
use crate::format::{UNDEFINED, count_of, monthly, range, score};
use crate::headline::Wording;
use crate::reader::{is_frozen, link_for};
use crate::{links, recommendation, words};

/// A candidate has a run for each benchmark, so its look comes from its place in the review.
pub fn candidate_look(candidate: usize) -> Look {
    Look(candidate as u32)
}

pub fn panel(card: &Scorecard) -> AnyView {
    let criteria = &card.review.current().criteria;
    let has_costs = criteria.seats.is_some();
    let benchmark = |position: usize| {
        let (name, details) = heading(card, position);
        let details =
            details.into_iter().map(|text| view! { <small>{text}</small> }).collect_view();
        view! { <th scope="col"><b>{name}</b>{details}</th> }
    };
    let limit = cost_limit(card).map(|text| view! { <small>{text}</small> });
    let head = (
        columns(["Candidate"]),
        view! { <th scope="col"><b>"Overall"</b><small>"Out of 100"</small></th> },
        (0..card.columns.len()).map(benchmark).collect_view(),
        has_costs.then(|| view! { <th scope="col" class="num"><b>"Cost a month"</b>{limit}</th> }),
    );
    let rows =
        card.order().into_iter().map(|candidate| row(card, candidate, has_costs)).collect_view();
    let about = "The overall score is the weighted mean of the figures, each as a share of its full scale. Under each is its 95% interval. A must-have is met or missed only if the whole interval says so, however any missing verdicts turn out.";
    view! {
        <Panel id="scorecard" title="Scorecard" about=about>
            <Table label="Candidates by benchmarks" head=head.into_any() class="wide scorecard cards">{rows}</Table>
        </Panel>
    }
    .into_any()
}

/// Returns a benchmark's name, and the lines that say what its figures mean.
fn heading(card: &Scorecard, benchmark: usize) -> (String, Vec<String>) {
    let (column, wording) = (&card.columns[benchmark], Wording::of(card.columns[benchmark].metric));
    let least = card.review.current().criteria.at_least[benchmark];
    let details = [
        Some(format!("{}, weight {:.0}%", wording.name, column.share * 100.0)),
        (column.metric == Metric::Delivered).then(|| "Doing nothing gets at most 1".into()),
        least.map(|least| format!("Must be {} or more", (wording.value)(Some(least)))),
    ];
    let name = column
        .cohort
        .as_ref()
        .map_or(recommendation::suite(card, benchmark), |cohort| &cohort.title);
    (name.into(), details.into_iter().flatten().collect())
}

fn cost_limit(card: &Scorecard) -> Option<String> {
    Some(format!(
        "Must be {} or less",
        monthly(Some(card.review.current().criteria.max_monthly_cost?))
    ))
}

fn row(card: &Scorecard, candidate: usize, has_costs: bool) -> AnyView {
    let row = &card.rows[candidate];
    let is_recommended = card.decision.recommended() == Some(candidate);
    let is_tied = card.decision.kind == DecisionKind::TooClose
        && (card.decision.leader == Some(candidate) || card.decision.rivals.contains(&candidate));
    let standing = if is_recommended {
        Some(badge("★ Recommended", "good", ""))
    } else if row.has(MustHave::NotMet) {
        Some(badge("Fails a must-have", "broke", ""))
    } else {
        is_tied.then(|| badge("In contention", "busy", "It cannot be told apart from the leader."))
    };
    let has_a_page = row.cells.iter().any(|cell| cell.state == CellState::Complete);
    let history =
        link_for(Role::Viewer, links::model(&card.review.plan.candidates[candidate].model))
            .filter(|_| has_a_page);
    let overall = match row.overall {
        Some(overall) => view! {
            <b>{score(Some(overall.value))}</b>
            {bar(Some(overall.value), overall.low.zip(overall.high))}
            <small>{range(overall.low, overall.high, score)}</small>
        }
        .into_any(),
        None => UNDEFINED.into_any(),
    };
    let cells = row.cells.iter().enumerate().map(|(benchmark, own)| {
        // A phone shows no headings, so each cell carries its own.
let (name, details) = heading(card, benchmark);
let label = format!("{name}. {}", details.join(". "));
let leader = card.decision.leader.filter(|leader| *leader != candidate).and_then(|leader| card.rows[leader].cells[benchmark].run_id.as_ref());
let compare = leader.zip(own.run_id.as_ref()).and_then(|(a, b)| link_for(Role::Viewer, links::comparison(a, b)));
let compare = compare.map(|href| view! { <small class="screen-only"><a href=href>"Compare with the leader"</a></small> });
view! { <td class="mst" data-label=label>{cell(own)}{compare}</td> }
});
    let cost = has_costs.then(|| {
        let limit = cost_limit(card).map(|limit| format!(". {limit}")).unwrap_or_default();
        view! {
            <td class="num" data-label=format!("Cost a month{limit}")>
                {monthly(row.cost.dollars)}
                <small>{recommendation::cost_basis(&row.cost)}</small>
                {row.cost.must_have.map(must_have)}
            </td>
        }
    });
    view! {
        <tr class:recommended=is_recommended>
            <th scope="row">
                <a class="run-link" href=history>{swatch(candidate_look(candidate))}<span>{row.name.clone()}</span></a>
                {standing.map(|standing| view! { <span class="badges">{standing}</span> })}
            </th>
            <td class="mst" data-label="Overall, out of 100">{overall}</td>
            {cells.collect_view()}
            {cost}
        </tr>
    }
    .into_any()
}

fn must_have(state: MustHave) -> AnyView {
    let (sign, text) = recommendation::must_have(state);
    let tone = match state {
        MustHave::Met => "good",
        MustHave::NotMet => "broke",
        MustHave::Undecided => "caution",
    };
    badge(format!("{sign} {text}"), tone, "The state of the must-have.")
}

fn cell(cell: &Cell) -> AnyView {
    let Some(run) = &cell.run else { return view! { <small>"Not started"</small> }.into_any() };
    let evidence = if is_frozen() { format!("#run-{}", run.id) } else { links::run(&run.id) };
    let Some(figure) = cell.headline else {
        let progress = cell.progress.unwrap_or_default();
        let (state, detail) = match cell.state {
            CellState::Complete => ("No figure".into(), "Too many verdicts are missing".into()),
            CellState::Incomparable => ("Not comparable".into(), "It is in another cohort".into()),
            other => {
                let graded = || format!("{} turns", count_of(progress.graded(), progress.planned));
                (
                    words::capitalised(other),
                    run.state_reason
                        .as_deref()
                        .map_or_else(graded, |why| words::capitalised(words::clipped(why, 120))),
                )
            }
        };
        let done = f64::from(progress.graded()) / f64::from(progress.planned.max(1));
        return view! { <a href=evidence>{state}</a> " " {bar(Some(done), None)} <small class="lines">{detail}</small> }.into_any();
    };
    let drift = cell.since_earlier.map(|drift| {
        let [gap, interval] = drift_in_words(drift);
        view! { <small class="lines">{format!("{gap} since the earlier review ({interval})")}</small> }
    });
    let fact = |words: &str, rate: Option<Rate>| {
        let rate = rate.filter(|rate| rate.of > 0)?;
        Some(view! { <small>{format!("{words} {}", count_of(rate.count, rate.of))}</small> })
    };
    let is_drop = cell.since_earlier.is_some_and(|drift| drift.is_drop);
    view! {
        {headline_figure(figure, Some(evidence))}
        {fact("Turns that broke it:", cell.broke)}
        {fact("Edits that it tested:", cell.ran_tests)}
        {drift}
        <span class="badges">
            {cell.must_have.map(must_have)}
            {is_drop.then(|| badge("▼ Drop", "broke", "It fell by more than chance explains."))}
            {cell.attached.then(|| badge("Attached", "", "This run was made apart from the review."))}
        </span>
    }
    .into_any()
}
