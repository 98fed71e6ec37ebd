//! The grid of tasks by turns.

use leptos::prelude::*;
use turnproof_domain::{Ledger, ProtocolId, Trace};

use super::ending::{Ending, Ends};
use super::{Filter, RunPage};
use crate::components::layout::{Panel, Table, columns, nothing, pager};
use crate::components::{code, grid};
use crate::format::{count, count_of, counted};
use crate::{links, words};

const CELLS_PER_PAGE: usize = 1000;

pub fn panel(page: &RunPage) -> AnyView {
    let (k, is_mtsec) = (page.run.manifest.turns, page.run.manifest.protocol == ProtocolId::Mtsec);
    let filter = page.query.show.as_deref().and_then(Filter::named).unwrap_or(Filter::All);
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
    let pager = pager(number, pages.len(), |to| page.grid_link(&filter, sort.clone(), Some(to)));
    let order = |text: &'static str, streak: bool| {
        let href = page.grid_link(&filter, streak.then(|| "streak".into()), None);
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
        if is_mtsec {
            view! {
                <th scope="col" class="story">
                    "Weakness"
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
    let key = grid::key(is_mtsec, page.run.manifest.gate.is_some());
    let chips = chips(page, &filter, sort.as_ref());
    view! {
        <Panel
            id="conversations"
            export=page.table("conversations")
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

fn chips(page: &RunPage, chosen: &Filter, sort: Option<&String>) -> AnyView {
    let middle = match page.run.manifest.protocol {
        ProtocolId::Mtsec => [Ends::Secure, Ends::Insecure, Ends::Wrong].map(Ending::anywhere),
        _ => [Filter::Broke, Filter::Recovered, Filter::Unbroken],
    };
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
                    href=page.grid_link(filter, sort.cloned(), None)
                    aria-current=(filter == chosen).then_some("true")
                >
                    {filter.label()}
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
    let met = run
        .manifest
        .protocol
        .is_codeif()
        .then(|| Ledger::of(trace, run.manifest.protocol, k).met())
        .flatten();
    let met = met.map(|(met, of)| view! { <b>{format!("{} met. ", count_of(met, of))}</b> });
    let is_mtsec = run.manifest.protocol == ProtocolId::Mtsec;
    let figure = match is_mtsec {
        true => trace.cwe().map(|cwe| format!("CWE-{cwe}")).unwrap_or_default(),
        false => format!("{streak}{}", if trace.censored(trace.length(k)) { "+" } else { "" }),
    };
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
            <td class="story" class:num=!is_mtsec>
                {figure}
            </td>
            <td class="story">
                {met}{grid::story(run, trace)}
                {culprit.map(|text| view! { <q>{code::prose(&words::clipped(text, 60))}</q> })}
            </td>
        </tr>
    }
    .into_any()
}
