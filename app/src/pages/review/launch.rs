//! Estimating, starting and pausing a review's runs, and attaching existing ones.

use leptos::prelude::*;
use turnproof_domain::Run;
use turnproof_domain::review::{CellState, PlannedRun, ReviewEstimate};

use super::ReviewPage;
use super::fields::{field_name, optional};
use crate::after_form::typed_for;
use crate::components::form::{Kind, Typed, hidden, once};
use crate::components::layout::{Panel, Table, columns, facts, figure, notice, post_button};
use crate::format::{count, counted, day, dollars};
use crate::{links, recommendation};

pub fn panel(page: &ReviewPage) -> Option<AnyView> {
    let card = &page.card;
    if let Some((estimate, budget)) = &page.estimate {
        return Some(estimated(page, estimate, budget));
    }
    let spent = card.cost().map(|cost| format!(" They have cost {} so far.", dollars(Some(cost))));
    if page.is_running() {
        let text = format!(
            "The runs are under way, and this page keeps up with them.{}",
            spent.unwrap_or_default()
        );
        return Some(notice("", text, post_button(page.action("pause"), "Pause all")));
    }
    let is_left =
        |state| matches!(state, CellState::NotStarted | CellState::Paused | CellState::Cancelled);
    let left = card.cells().filter(|cell| is_left(cell.state)).count() as u32;
    if left == 0 || !page.can_change() {
        return None;
    }
    let mut form = typed_for(&page.action("estimate"));
    if form.0.is_empty() {
        form.0.extend(card.review.budget.map(|budget| ("budget".into(), budget.to_string())));
    }
    let (title, about, label) = if card.cells().any(|cell| cell.state == CellState::Paused) {
        (
            "Paused".into(),
            format!(
                "The runs go on from where they stopped, and no turn is paid for twice.{}",
                spent.unwrap_or_default()
            ),
            "Go on…",
        )
    } else {
        (
            format!("{} to go", counted(left, "run")),
            "The estimate makes one short call for each, and starts nothing.".into(),
            "Check and estimate",
        )
    };
    let (action, attach) = (page.action("estimate"), attach(page));
    let panel = view! {
        <Panel id="launch" title=title about=about>
            <form class="fields row" method="post" action=action>
                {optional(&form, "budget", "Budget for the review, in US dollars", Kind::Amount, "None", "")}
                <div><button class="button primary">{label}</button></div>
                {once()}
            </form>
            {attach}
        </Panel>
    };
    Some(panel.into_any())
}

fn estimated(page: &ReviewPage, estimate: &ReviewEstimate, budget: &str) -> AnyView {
    let card = &page.card;
    let row = |PlannedRun { candidate, benchmark, forecast }: &PlannedRun| {
        let own = forecast.models.first()?;
        let basis = match (&own.measured_on, own.through_agent || own.reasons) {
            (Some(_), _) => "from an earlier run",
            (None, true) => "assumed; it can be many times more",
            (None, false) => "assumed",
        };
        let cost = match own.price {
            Some(_) => figure(dollars(forecast.cost), basis.into()),
            None => view! { <td class="num"><a href=links::price(&own.settings.model, None)>"Add a price"</a></td> }.into_any(),
        };
        Some(view! {
            <tr>
                <th scope="row">{card.rows[*candidate].name.clone()}</th>
                <td>{recommendation::suite(card, *benchmark).to_owned()}</td>
                <td class="num">{count(forecast.conversations)}</td>
                <td class="num">{count(own.calls)}</td>
                {cost}
            </tr>
        })
    };
    let rows = estimate.runs.iter().filter_map(row).collect_view();
    let head = columns(["Candidate", "Suite", ">Conversations", ">Requests", ">Cost"]);
    let table = estimate
        .runs
        .first()
        .map(|_| view! { <Table label="Estimate" head=head class="wide dense">{rows}</Table> });
    let totals = [
        Some(("Expected cost from here", dollars(estimate.cost))),
        (estimate.resumed > 0).then(|| ("Paused runs that go on", count(estimate.resumed))),
        Some((
            "Left of the budget",
            estimate.budget_left.map_or("No budget".into(), |left| dollars(Some(left))),
        )),
    ];
    let warnings = estimate.warnings.iter().map(|text| notice("caution", text, ())).collect_view();
    let label = format!(
        "{} {}",
        if estimate.runs.is_empty() { "Go on with" } else { "Start" },
        counted(estimate.runs.len() as u32 + estimate.resumed, "run")
    );
    let (action, back, budget) =
        (page.action("start"), links::review(&card.review.id), hidden("budget", budget));
    view! {
        <Panel id="launch" title="What will this cost?" about="The checks passed. Nothing more is spent until you say so.">
            <div class="stack-up">
                {warnings}
                {table}
                {facts("facts narrow", totals.into_iter().flatten())}
                <form class="ways-in" method="post" action=action>
                    <button class="button primary">{label}</button>
                    <a href=back>"Not now"</a>
                    {budget}
                    {once()}
                </form>
            </div>
        </Panel>
    }
    .into_any()
}

/// Renders a choice for each empty cell that some existing run fits.
fn attach(page: &ReviewPage) -> Option<AnyView> {
    let card = &page.card;
    let plan = &card.review.plan;
    let mut selects = Vec::new();
    for (candidate, row) in card.rows.iter().enumerate() {
        for (benchmark, _) in row.cells.iter().enumerate().filter(|(_, cell)| cell.run.is_none()) {
            let cohort = card.columns[benchmark].cohort.as_ref();
            let fits = |run: &&Run| {
                plan.candidates[candidate].made(run)
                    && plan.benchmarks[benchmark].covers(run)
                    && cohort.is_none_or(|cohort| cohort.id == run.cohort().id)
            };
            let describe = |run: &Run| {
                (
                    run.id.to_string(),
                    format!("{}, {}: {}", run.name(), day(run.created_at), run.cohort().title),
                )
            };
            let mut choices: Vec<_> = page.runs.iter().filter(fits).map(describe).collect();
            if choices.is_empty() {
                continue;
            }
            // The first choice is the default, and a candidate that can be run should be.
            let position =
                if plan.candidates[candidate].endpoint.is_some() { 0 } else { choices.len() };
            choices.insert(position, (String::new(), "None".into()));
            let label = format!("{} on {}", row.name, recommendation::suite(card, benchmark));
            selects.push(Typed::default().select(
                &format!("{}.{benchmark}", field_name("run", candidate)),
                &label,
                choices,
                "",
            ));
        }
    }
    selects.first()?;
    let form = view! {
        <details class="more" open=plan.candidates.iter().any(|one| one.endpoint.is_none())>
            <summary>"Or attach existing runs, which are marked as such"</summary>
            <form class="fields" method="post" action=page.action("attach")>
                {selects}
                <div class="whole-row"><button class="button">"Attach"</button></div>
                {once()}
            </form>
        </details>
    };
    Some(form.into_any())
}
