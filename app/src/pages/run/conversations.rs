//! The grid of tasks by turns.

use leptos::prelude::*;
use turnproof_domain::Trace;

use super::RunPage;
use crate::components::layout::{Panel, Table, columns, nothing, pager};
use crate::components::{code, grid};
use crate::format::{count, counted};
use crate::panels::Filter;
use crate::{links, words};

const CELLS_PER_PAGE: usize = 1000;

pub fn panel(page: &RunPage) -> AnyView {
    let k = page.run.manifest.turns;
    let filter =
        page.query.show.as_deref().and_then(|name| page.view().filter(name)).unwrap_or(Filter::All);
    let mut rows: Vec<_> =
        page.traces.iter().filter_map(|trace| Some((trace, filter.turns(trace, k)?))).collect();
    let by_streak = page.query.sort.as_deref() == Some("streak");
    if by_streak {
        rows.sort_by_key(|(trace, _)| std::cmp::Reverse(trace.streak(k)));
    }
    let sort = by_streak.then(|| "streak".to_owned());

    let marked: usize = rows.iter().map(|(_, turns)| turns.len()).sum();
    let about = match marked {
        0 => format!(
            "{}, one to a row. Choose a task or a turn to read it.",
            counted(rows.len() as u32, "conversation")
        ),
        _ => format!(
            "{} outlined, in {}. Choose one to read it.",
            counted(marked as u32, "turn"),
            counted(rows.len() as u32, "conversation")
        ),
    };
    let pages: Vec<_> = rows.chunks((CELLS_PER_PAGE / k as usize).clamp(5, 100)).collect();
    let number = page.query.page.unwrap_or(1).clamp(1, pages.len().max(1));
    let pager =
        pager(number, pages.len(), |to| page.figures().grid_link(&filter, sort.clone(), Some(to)));
    let order = |text: &'static str, streak: bool| {
        let href = page.figures().grid_link(&filter, streak.then(|| "streak".into()), None);
        let direction =
            (streak == by_streak).then_some(if streak { "descending" } else { "ascending" });
        view! {
            <th scope="col" class:num=streak class:story=streak aria-sort=direction>
                <a href=href>{text}</a>
            </th>
        }
    };
    let head = (
        order("Task", false),
        grid::turn_numbers(k),
        if let Some(heading) = page.view().grid_heading() {
            view! {
                <th scope="col" class="story">
                    {heading}
                </th>
            }
            .into_any()
        } else {
            order("Passes in a row", true).into_any()
        },
        columns(["What happened"]),
    )
        .into_any();
    let table = match pages.get(number - 1) {
        None => nothing("No conversation matches."),
        Some(rows) => {
            let rows = rows.iter().map(|(trace, marked)| row(page, trace, marked)).collect_view();
            view! {
                <Table label="Conversations by turn" head=head class="grid">
                    {rows}
                </Table>
            }
            .into_any()
        }
    };
    let key = grid::key(Some(page.run.manifest.protocol), page.run.manifest.gate.is_some());
    let chips = chips(page, &filter, sort.as_ref());
    view! {
        <Panel
            id="conversations"
            export=links::with_query(&page.figures().table("conversations"), &[("show", filter.name())])
            title="Every conversation"
            about=about
        >
            {chips}
            {key}
            {table}
            {pager}
        </Panel>
    }
    .into_any()
}

/// Names a filter. An instruction is named by its words, since its id means nothing to a reader.
fn label(page: &RunPage, filter: &Filter) -> String {
    let Filter::BrokeByInstruction(key) = filter else { return filter.label() };
    let known = page.metrics.regression.by_instruction.iter().find(|one| one.key == *key);
    Filter::BrokeByInstruction(known.map_or(key, |one| &one.text).replace('`', "")).label()
}

fn chips(page: &RunPage, chosen: &Filter, sort: Option<&String>) -> AnyView {
    let middle = page.view().usual_filters();
    let usual: Vec<_> = [Filter::All].into_iter().chain(middle).chain([Filter::Missing]).collect();
    let other = (!usual.contains(chosen)).then_some(chosen);
    let chip = |filter: &Filter| {
        let matching = page
            .traces
            .iter()
            .filter_map(|trace| filter.turns(trace, page.run.manifest.turns))
            .count();
        (matching > 0 || filter == chosen).then(|| {
            view! {
                <a
                    href=page.figures().grid_link(filter, sort.cloned(), None)
                    aria-current=(filter == chosen).then_some("true")
                >
                    {label(page, filter)}
                    <span>{count(matching as u64)}</span>
                </a>
            }
        })
    };
    view! {
        <nav class="chips" aria-label="Filter">
            {usual.iter().chain(other).map(chip).collect_view()}
        </nav>
    }
    .into_any()
}

fn row(page: &RunPage, trace: &Trace, marked: &[u32]) -> AnyView {
    let (run, k) = (&page.run, page.run.manifest.turns);
    let streak = trace.streak(k);
    let view = page.view();
    let score = view.grid_score(trace, k).map(|score| view! { <b>{score}</b> });
    let figure = view.grid_figure(trace, k);
    let culprit = trace
        .first_regression()
        .filter(|step| step.index == streak)
        .and_then(|step| step.instruction.as_deref());
    view! {
        <tr>
            <th scope="row">
                <a href=links::conversation(
                    &run.id,
                    &trace.key,
                )>{words::conversation(&trace.key)}</a>
            </th>
            {grid::cells(run, trace, marked)}
            <td class="story" class:num=view.grid_heading().is_none()>
                {figure}
            </td>
            <td class="story">
                {score}{view.story(trace, k)}
                {culprit.map(|text| view! { <q>{code::prose(&words::clipped(text, 60))}</q> })}
            </td>
        </tr>
    }
    .into_any()
}
