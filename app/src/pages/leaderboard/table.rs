//! The ranking itself.

use leptos::prelude::*;
use turnproof_domain::metrics::Metric;
use turnproof_domain::{Progress, Rank, Role, Standing};

use super::LeaderboardPage;
use super::columns::{self as figures, Column};
use crate::components::chart::Series;
use crate::components::layout::{Panel, Table, columns, facts, figure, pager};
use crate::components::marks::{bar, run_badges, run_link};
use crate::format::{UNDEFINED, count, range};
use crate::headline::Wording;
use crate::reader::may;
use crate::{links, words};

const KEY: [(&str, &str); 2] = [
    ("Rank", "A range where runs cannot be told apart: paired by task, with Holm's correction."),
    (
        "Runs",
        "All that the model has had here, deleted ones too, so that one picked from many shows.",
    ),
];

pub fn panel(page: &LeaderboardPage) -> AnyView {
    let (all, wording) = (figures::of(&page.board), Wording::of(page.metric()));
    let (sorted, standings) = (page.sorted_by(), page.standings());
    let heading = |column: Option<&Column>| {
        let (name, text) =
            column.map_or(("headline", wording.name), |column| (column.name, column.heading));
        let direction = if column.is_some_and(|column| column.is_lower_better) {
            "ascending"
        } else {
            "descending"
        };
        let is_sorted = column.map(|column| column.name) == sorted.map(|column| column.name);
        view! {
            <th scope="col" class:num=column.is_some() aria-sort=is_sorted.then_some(direction)>
                <a href=page.link(None, Some(name.into())).map(|link| link + "#ranking")>{text}</a>
            </th>
        }
    };
    let headings =
        [None].into_iter().chain(all.iter().copied().map(Some)).map(heading).collect_view();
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
            export=links::board("/api/v1/leaderboard/export", &page.choice, &[])
            title="Ranking"
            about=wording.about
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
    let Standing { run, metrics, rank, run_counts } = standing;
    let rank = match rank {
        Some(Rank { best, worst }) if best == worst => best.to_string(),
        Some(Rank { best, worst }) => format!("{best}–{worst}"),
        None => UNDEFINED.into(),
    };
    let (headline, progress, show) =
        (metrics.headline, Progress::of(metrics), Wording::of(page.metric()).value);
    let share = |value: Option<f64>| value.map(|value| value / headline.most);
    let interval = range(headline.low, headline.high, show);
    let basis = match (headline.metric, headline.low) {
        (Metric::Mst, Some(_)) => format!("of {} ({interval})", headline.most),
        (Metric::Mst, None) => format!("of {}", headline.most),
        _ => interval,
    };
    let cap = run.manifest.subject.as_ref().and_then(|subject| subject.max_tokens);
    let cap = cap.map(|most| view! { <small class="cap">{format!("Replies up to {} tokens", count(most))}</small> });
    let missing = progress.planned - progress.graded();
    view! {
        <tr>
            <td class="rank">{rank}</td>
            <th scope="row">
                {run_link(run)}{run_badges(run)}{cap}
                <small class="cap" class:picked=run_counts.unranked != 0>
                    {words::run_counts(*run_counts)}
                </small>
            </th>
            <td class="mst">
                <b>{show(headline.value)}</b>
                {bar(share(headline.value), share(headline.low).zip(share(headline.high)))}
                <small>{basis}</small>
            </td>
            {figures::of(&page.board).iter().map(|column| cell(column, standing)).collect_view()}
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
                <a href=href>{label}</a>
            </small>
        }
    });
    let sparkline =
        turnproof_charts::sparkline(&Series::leading(&standing.run, &standing.metrics).curve);
    view! {
        <td class="spark">
            <span aria-hidden="true" inner_html=sparkline></span>
            {toggle}
        </td>
    }
    .into_any()
}
