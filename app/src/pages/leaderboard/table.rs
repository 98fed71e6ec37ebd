//! The ranking itself.

use leptos::prelude::*;
use turnproof_domain::metrics::Metrics;
use turnproof_domain::{Progress, Rank, Role, Standing};

use super::LeaderboardPage;
use crate::components::chart::Series;
use crate::components::layout::{Panel, Table, columns, facts, figure};
use crate::components::marks::{bar, run_badges, run_link};
use crate::format::{self, UNDEFINED, count, count_of, percent, range, turns};
use crate::reader::may;
use crate::{links, words};

/// A column's name in the URL, its heading, and its value. The highest comes first, so cost is negated.
type Sortable = (&'static str, &'static str, fn(&Metrics) -> Option<f64>);

const SORTABLE: [Sortable; 6] = [
    ("mst", "Sustainable turns", |metrics| metrics.mst.value),
    ("first", "First draft", |metrics| metrics.turns.first()?.rate),
    ("last", "Last turn", |metrics| metrics.turns.last()?.rate),
    ("change", "Change", |metrics| metrics.relative_change),
    ("adherence", "Followed", |metrics| metrics.adherence.overall.rate),
    ("cost", "Cost a turn", |metrics| metrics.spending.cost_per_sustained_turn.map(|cost| -cost)),
];

const KEY: [(&str, &str); 6] = [
    (
        "Runs",
        "All that the model has had here, deleted ones too, so that one picked from many shows.",
    ),
    ("Rank", "A range where runs cannot be told apart: paired by task, with Holm's correction."),
    ("First draft, last turn", "Conversations that pass all their tests, of those graded."),
    ("Change", "The last turn's pass rate, relative to the first draft's."),
    (
        "Followed",
        "Follow-ups in which the model made the change that was asked for, of those judged.",
    ),
    (
        "Cost a turn",
        "What the model's calls cost for each sustained turn, and in all. It is unknown without a price or token counts.",
    ),
];

pub fn panel(page: &LeaderboardPage) -> AnyView {
    let (sorted, _, value) = *SORTABLE
        .iter()
        .find(|(name, ..)| page.sort.as_deref() == Some(name))
        .unwrap_or(&SORTABLE[0]);
    let mut standings: Vec<&Standing> = page.board.ranking.standings.iter().collect();
    let key = |one: &Standing| value(&one.metrics).unwrap_or(f64::MIN);
    standings.sort_by(|a, b| key(b).total_cmp(&key(a)));

    let heading = |(name, text, _): Sortable| {
        view! {
            <th scope="col" class:num=name != "mst" aria-sort=(name == sorted).then_some(if name == "cost" { "ascending" } else { "descending" })>
                <a href=page.link(None, Some(name.into())).map(|link| link + "#ranking")>{text}</a>
            </th>
        }
    };
    let head = (
        columns(["Rank", "Model"]),
        SORTABLE.map(heading).collect_view(),
        columns([">Graded", "Curve"]),
    )
        .into_any();
    let rows = standings.into_iter().map(|one| row(page, one)).collect_view();
    let key = facts("key", KEY.map(|(term, meaning)| (term, meaning.into())));
    view! {
        <Panel id="ranking" export=links::board("/api/v1/leaderboard/export", &page.choice, &[]) title="Ranking" about=words::MST>
            <Table label="Ranking" head=head class="wide ranking">{rows}</Table>
            {key}
        </Panel>
    }
    .into_any()
}

fn row(page: &LeaderboardPage, standing: &Standing) -> AnyView {
    let Standing { run, metrics, rank, attempts } = standing;
    let rank = match rank {
        Some(Rank { best, worst }) if best == worst => best.to_string(),
        Some(Rank { best, worst }) => format!("{best}–{worst}"),
        None => UNDEFINED.into(),
    };
    let (mst, progress, followed) =
        (&metrics.mst, Progress::of(metrics), metrics.adherence.overall);
    let share = |value: Option<f64>| value.map(|value| value / f64::from(mst.k));
    let pass_rate = |turn: &turnproof_domain::metrics::TurnRate| {
        figure(percent(turn.rate), count_of(turn.passed, turn.graded))
    };
    let cap = run.manifest.subject.as_ref().and_then(|subject| subject.max_tokens);
    let cap = cap.map(|most| view! { <small class="cap">{format!("Replies up to {} tokens", count(most))}</small> });
    let missing = progress.planned - progress.graded();
    view! {
        <tr>
            <td class="rank">{rank}</td>
            <th scope="row">{run_link(run)}{run_badges(run)}{cap}<small class="cap" class:picked=attempts.unranked != 0>{words::attempts(*attempts)}</small></th>
            <td class="mst">
                <b>{turns(mst.value)}</b>
                {bar(share(mst.value), share(mst.low).zip(share(mst.high)))}
                <small>{format!("of {}{}", mst.k, mst.low.map(|_| format!(" ({})", range(mst.low, mst.high, turns))).unwrap_or_default())}</small>
            </td>
            {metrics.turns.first().map(pass_rate)}
            {metrics.turns.last().map(pass_rate)}
            {figure(format::change(metrics.relative_change), format::interval(metrics.relative_change_interval, format::whole_change))}
            {figure(percent(followed.rate), count_of(followed.count, followed.of))}
            {cost(standing)}
            {figure(count(progress.graded()), if missing == 0 { "all turns".into() } else { format!("{} missing", count(missing)) })}
            {curve(page, standing)}
        </tr>
    }
    .into_any()
}

fn cost(Standing { run, metrics, .. }: &Standing) -> AnyView {
    let (usage, each) = (metrics.spending.usage, metrics.spending.cost_per_sustained_turn);
    if usage.cost.is_some() {
        let each = each.map_or_else(|| UNDEFINED.into(), |each| format::dollars(Some(each)));
        return figure(each, format!("{} in all", format::dollars(usage.cost)));
    }
    let why = match usage.uncounted {
        0 if !may(Role::Member) => "no price".into_any(),
        0 => view! { <a href=links::price(&run.model, None)>"Add a price"</a> }.into_any(),
        _ => "tokens missing".into_any(),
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
    let toggle = page
        .link(Some(ids.join(",")), None)
        .map(|href| view! { <small><a href=href>{label}</a></small> });
    let sparkline =
        turnproof_charts::sparkline(&Series::pass_rates(&standing.run, &standing.metrics).curve);
    view! {
        <td class="spark">
            <span aria-hidden="true" inner_html=sparkline></span>
            {toggle}
        </td>
    }
    .into_any()
}
