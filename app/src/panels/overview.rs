//! The headline figures and the three curves.

use leptos::prelude::*;
use turnproof_domain::metrics::Metric;
use turnproof_domain::stats::{Rate, Trend};

use super::{Filter, RunFigures};
use crate::components::chart::{ChartFigure, Series};
use crate::components::layout::{Panel, nothing};
use crate::format::{self, count, count_of, counted, percent, range, turns};

pub fn all(page: &RunFigures<'_>) -> AnyView {
    (
        tiles(page),
        super::gate::tiles(page),
        pass_rate(page),
        view! { <div class="pair">{survival(page)}{adherence(page)}</div> },
    )
        .into_any()
}

fn tasks(page: &RunFigures<'_>) -> u32 {
    page.run.manifest.suites.iter().map(|suite| suite.tasks).sum()
}

pub fn tile(
    name: &'static str,
    value: String,
    interval: String,
    basis: String,
    href: Option<String>,
) -> AnyView {
    view! {
        <a class="tile" href=href>
            <span class="name">{name}</span>
            <b>{value}</b>
            <span class="interval">{interval}</span>
            <span class="basis">{basis}</span>
        </a>
    }
    .into_any()
}

fn tiles(page: &RunFigures<'_>) -> AnyView {
    let (metrics, mst) = (page.metrics, &page.metrics.mst);
    let rate = |name, rate: Rate, counts: &str, filter| {
        let basis = format!("{} {counts}", count_of(rate.count, rate.of));
        tile(
            name,
            percent(rate.rate),
            range(rate.low, rate.high, percent),
            basis,
            page.link(&filter),
        )
    };
    let suites: Vec<_> =
        mst.by_suite.iter().map(|(suite, value)| format!("{} on {suite}", turns(*value))).collect();
    let over = match suites.len() {
        1 => format!("averaged over {}", counted(tasks(page), "task")),
        _ => format!("the mean of {}", suites.join(" and ")),
    };
    let ends = [metrics.turns.first(), Some(&metrics.at_the_end)];
    let [first, last] =
        ends.map(|turn| turn.map(|turn| count_of(turn.passed, turn.graded)).unwrap_or_default());
    let is_six = metrics.delivered.is_some();
    let is_led_by_delivered = metrics.headline.metric == Metric::Delivered;
    let (start, same) = if is_led_by_delivered {
        ("the code as it stands", "Passes in a row")
    } else {
        ("the first draft", "The same")
    };
    let sustained = tile(
        "Mean Sustainable Turns",
        turns(mst.value),
        range(mst.low, mst.high, turns),
        format!("Passes in a row from {start}, at most {}, {over}", mst.k),
        page.grid_link(&Filter::All, Some("streak".into()), None),
    );
    let delivered = metrics.delivered.map(|one| {
        tile(
            "Delivered turns",
            turns(one.value),
            range(one.low, one.high, turns),
            format!(
                "{same}, less the {} such turns that did not do as asked",
                count_of(one.ignored, one.ignored + one.turns)
            ),
            page.link(&Filter::Ignored),
        )
    });
    let mut headlines = [Some(sustained), delivered];
    if is_led_by_delivered {
        headlines.reverse();
    }
    view! {
        <section class="tiles" class:six=is_six aria-label="Headline figures">
            {headlines}
            {tile(
                "Change in pass rate",
                format::change(metrics.relative_change),
                format::interval(metrics.relative_change_interval, format::change),
                format!("From {first} passing at first to {last} at the end"),
                page.link(&Filter::FailingAt(mst.k - 1)),
            )}
            {rate(
                "Regression rate",
                metrics.regression.overall,
                "follow-ups to passing code broke it",
                Filter::Broke,
            )}
            {rate(
                "Self-correction",
                metrics.self_correction,
                "follow-ups to failing code repaired it",
                Filter::Recovered,
            )}
            {rate(
                "Instructions followed",
                metrics.adherence.overall,
                "judged follow-ups made the change asked for",
                Filter::Followed,
            )}
        </section>
    }
    .into_any()
}

fn trend(trend: Option<Trend>) -> String {
    let Some(Trend { s, p }) = trend else { return String::new() };
    let direction = match (p < 0.05, s < 0) {
        (true, true) => "It falls over the turns",
        (true, false) => "It rises over the turns",
        (false, _) => "It has no clear trend",
    };
    format!(" {direction} (Mann-Kendall, {}).", format::p_value(p))
}

pub fn pass_rate(page: &RunFigures<'_>) -> AnyView {
    let about = format!(
        "The share of conversations whose code passes the task's own tests after each request, \
         with its 95% interval.{}",
        trend(page.metrics.trend)
    );
    let (title, series) = (
        format!("Pass rate by turn: {}", page.run.name()),
        vec![Series::pass_rates(page.run, page.metrics)],
    );
    view! {
        <Panel
            id="pass-rate"
            export=page.table("curves")
            title="Pass rate, turn by turn"
            about=about
        >
            <ChartFigure title=title y_label="Pass rate" series=series />
        </Panel>
    }
    .into_any()
}

fn survival(page: &RunFigures<'_>) -> AnyView {
    let mst = &page.metrics.mst;
    let estimated = if mst.censored > 0 { ", estimated" } else { "" };
    let basis = format!("of {}{estimated}", count(tasks(page)));
    let weights = if mst.by_suite.len() > 1 { " Each suite weighs the same." } else { "" };
    let ended = crate::words::uneven_lengths(mst)
        .map_or("", |_| " A task drops out when its conversation ends.");
    let about = format!(
        "The share of tasks that have passed at every turn so far.{ended} These shares add up to \
         the Mean Sustainable Turns.{weights}"
    );
    let (title, series) = (
        format!("Never broken: {}", page.run.name()),
        vec![Series::of_shares(page.run, &mst.survival, &basis)],
    );
    view! {
        <Panel id="survival" title="Never broken" about=about>
            <ChartFigure title=title y_label="Never broken" series=series half_width=true />
        </Panel>
    }
    .into_any()
}

fn adherence(page: &RunFigures<'_>) -> AnyView {
    let adherence = &page.metrics.adherence;
    let about = format!(
        "The share of requests that were carried out, whether or not the code works.{}",
        trend(adherence.trend)
    );
    let title = format!("Instructions followed: {}", page.run.name());
    let series = vec![Series::of_rates(page.run, adherence.turns.iter().copied())];
    let chart = match adherence.overall.of {
        0 => nothing("No follow-up has a verdict on whether it was followed."),
        _ => view! { <ChartFigure title=title y_label="Followed" series=series half_width=true /> }
            .into_any(),
    };
    view! {
        <Panel id="adherence" title="Instructions followed" about=about>
            {chart}
        </Panel>
    }
    .into_any()
}
