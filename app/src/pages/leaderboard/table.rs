//! The leaderboard's table of ranked runs.

use crate::components::scores::headline_figure;
use leptos::prelude::*;
use turnproof_domain::metrics::{Headline, Metric, RankBy};
use turnproof_domain::{BoardChoice, Progress, Rank, Role, Standing};

use super::LeaderboardPage;
use crate::components::layout::{Panel, Table, columns, facts, figure, pager};
use crate::components::marks::{badge, run_badges, run_link};
use crate::format::{UNDEFINED, count};
use crate::headline::Wording;
use crate::panels::columns::Column;
use crate::reader::{is_frozen, link_for, may};
use crate::{links, words};

const KEY: [(&str, &str); 2] = [
    (
        "Rank",
        "The place by score. Under it are the places that the run could hold, where it cannot be told from others: paired by task, with Holm's correction.",
    ),
    (
        "Runs",
        "All that the model has had here, deleted ones too, so that one picked from many shows.",
    ),
];

pub fn panel(page: &LeaderboardPage) -> AnyView {
    let (all, by) = (page.columns(), page.board.ranking.by);
    let (sorted, standings) = (page.sorted_by(), page.standings());
    let wording = |figure: RankBy| {
        Wording::of(if figure == RankBy::Mst { page.metric() } else { Metric::Delivered })
    };
    let ranking_heading = |figure: &RankBy| {
        let rank = (page.figures().len() > 1).then_some(*figure);
        let choice = BoardChoice { rank, ..page.choice.clone() };
        let link = links::board("/", &choice, &[("show", page.show.clone())]) + "#ranking";
        let is_sorted = *figure == by && sorted.is_none();
        view! {
            <th scope="col" aria-sort=is_sorted.then_some("descending")>
                <a href=(!is_frozen()).then_some(link)>{wording(*figure).name}</a>
            </th>
        }
    };
    let heading = |column: &&Column| {
        let direction = if column.is_lower_better { "ascending" } else { "descending" };
        let is_sorted = sorted.is_some_and(|sorted| sorted.name == column.name);
        let link = page.link(None, Some(column.name.into())).map(|link| link + "#ranking");
        view! {
            <th scope="col" class="num" aria-sort=is_sorted.then_some(direction)>
                <a href=link>{column.heading}</a>
            </th>
        }
    };
    let headings = (
        page.figures().iter().map(ranking_heading).collect_view(),
        all.iter().map(heading).collect_view(),
    );
    let about: Vec<_> = page.figures().iter().map(|figure| wording(*figure).about).collect();
    let exported = BoardChoice { rank: Some(by), ..page.choice.clone() };
    let head = (
        columns(["Rank", "Model"]),
        headings,
        columns([">Graded"]),
        page.has_curves().then(|| {
            view! {
                <th scope="col" class="spark">
                    "Curve"
                </th>
            }
        }),
    )
        .into_any();
    let rows = standings.into_iter().map(|one| row(page, one)).collect_view();
    let meanings = KEY.into_iter().chain(all.iter().map(|column| (column.heading, column.meaning)));
    let address = |to: usize| {
        let view = [
            ("show", page.show.clone()),
            ("sort", page.sort.clone()),
            ("page", Some(to.to_string())),
        ];
        Some(links::board("/", &page.choice, &view) + "#ranking")
    };
    let pager = pager(page.page.unwrap_or(1).clamp(1, page.pages()), page.pages(), address);
    let key = facts("key", meanings.map(|(term, meaning)| (term, meaning.into())));
    view! {
        <Panel
            id="ranking"
            export=links::board("/api/v1/leaderboard/export", &exported, &[])
            title="Ranking"
            about=about.join(" ")
        >
            <Table label="Ranking" head=head class="wide ranking">
                {rows}
            </Table>
            {pager}
            {key}
        </Panel>
    }
    .into_any()
}

fn row(page: &LeaderboardPage, standing: &Standing) -> AnyView {
    let Standing { run, metrics, run_counts, .. } = standing;
    let ranking = &page.board.ranking;
    let place =
        ranking.standings.iter().position(|one| one.run.id == run.id).unwrap_or_default() + 1;
    let rank = match standing.rank_by(ranking.by) {
        Some(Rank { best, worst }) => {
            let range =
                (best != worst).then(|| view! { <small>{format!("{best}–{worst}")}</small> });
            view! { <b>{place}</b>{range} }.into_any()
        }
        None => UNDEFINED.into_any(),
    };
    let on_chart =
        page.shown().iter().position(|one| one.run.id == run.id).filter(|_| page.has_curves());
    let progress = Progress::of(metrics);
    let does_less = standing.out_delivered_by.as_ref().map(|_| {
        badge("Does less", "caution", "A run with no higher MST delivers clearly more turns.")
    });
    let cap = run.manifest.subject.as_ref().and_then(|subject| subject.max_tokens);
    let cap = cap.map(|most| view! { <small class="cap">{format!("Replies up to {} tokens", count(most))}</small> });
    let missing = progress.planned - progress.graded();
    view! {
        <tr data-curve=on_chart>
            <td class="rank">{rank}</td>
            <th scope="row">
                {run_link(run)}{run_badges(run)}{does_less}{cap}
                <small class="cap" class:picked=run_counts.unranked != 0>
                    <a href=link_for(Role::Viewer, links::model(&run.model)) title="This model over time">
                        {words::run_counts(*run_counts)}
                    </a>
                </small>
            </th>
            {page.figures().iter().map(|figure| score(metrics.figure(*figure))).collect_view()}
            {page.columns().iter().map(|column| cell(column, standing)).collect_view()}
            {figure(
                count(progress.graded()),
                if missing == 0 {
                    "all turns".into()
                } else {
                    format!("{} missing", count(missing))
                },
            )}
            {page.has_curves().then(|| curve(page, standing))}
        </tr>
    }
    .into_any()
}

/// A figure that runs are ranked by, with its bar and its interval.
fn score(figure: Option<Headline>) -> AnyView {
    let Some(figure) = figure else {
        return view! { <td class="mst">{UNDEFINED}<small>"No follow-up was judged"</small></td> }
            .into_any();
    };
    view! { <td class="mst">{headline_figure(figure, None)}</td> }.into_any()
}

fn cell(column: &Column, Standing { run, metrics, .. }: &Standing) -> AnyView {
    let usage = metrics.spending.usage;
    if column.name != "cost" || usage.cost.is_some() {
        let (value, basis) = (column.text)(metrics);
        return figure(value, basis);
    }
    let why = match usage.uncounted {
        0 if !may(Role::Member) => "no price".into_any(),
        0 => view! { <a href=links::price(&run.model, None)>"Add a price"</a> }.into_any(),
        _ => "no token counts".into_any(),
    };
    view! { <td class="num">"Unknown"<small>{why}</small></td> }.into_any()
}

/// A small curve, and a link that puts it on the chart or takes it off.
fn curve(page: &LeaderboardPage, standing: &Standing) -> AnyView {
    let mut ids: Vec<&str> = page.shown().iter().map(|one| &*one.run.id.0).collect();
    let position = ids.iter().position(|id| *id == standing.run.id.0);
    match position {
        Some(position) => drop(ids.remove(position)),
        None => ids.push(&standing.run.id.0),
    }
    let label = if position.is_some() { "Hide on chart" } else { "Show on chart" };
    let toggle = page.link(Some(ids.join(",")), None).map(|href| {
        view! {
            <small>
                <a href=href + "#curves" data-swap=standing.run.id.to_string()>{label}</a>
            </small>
        }
    });
    let sparkline = turnproof_charts::sparkline(&page.curve(standing).curve);
    view! {
        <td class="spark">
            <span aria-hidden="true" inner_html=sparkline></span>
            {toggle}
        </td>
    }
    .into_any()
}
