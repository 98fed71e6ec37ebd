//! One model's page, across benchmarks and dates.

use std::collections::BTreeSet;

use leptos::prelude::*;
use turnproof_domain::metrics::Drift;
use turnproof_domain::{HistoryPoint, ModelHistory, Rank, Role, Run, RunSeries};

use super::Page;
use crate::components::layout::{Heading, Table, columns, link_button, notice};
use crate::components::marks::{badge, run_badges, run_link};
use crate::components::scores::{drift_in_words, headline_figure};
use crate::format::{UNDEFINED, counted};
use crate::headline::Wording;
use crate::links;

pub struct ModelPage {
    pub history: ModelHistory,
}

impl Page for ModelPage {
    fn title(&self) -> String {
        self.history.model.clone()
    }

    fn body(self) -> AnyView {
        let sources: BTreeSet<_> =
            self.points().filter_map(|(_, point)| point.run.manifest.published).collect();
        let credits =
            sources.into_iter().map(|source| notice("", source.credit(), ())).collect_view();
        view! {
            <Heading title=self.title() answer=self.answer() trail=vec![("Runs".into(), "/runs".into())] />
            {credits}
            {self.history.series.iter().map(series).collect_view()}
            <p class="about">
                "Runs are held against each other only on the same tasks and with the same set-up. Each is paired by task \
                 with the run before it and with the first. A drop is marked if it is still beyond chance after allowing \
                 for the number of such tests on this page, and if missing verdicts could not explain it."
            </p>
        }
        .into_any()
    }
}

impl ModelPage {
    fn points(&self) -> impl Iterator<Item = (&RunSeries, &HistoryPoint)> {
        self.history
            .series
            .iter()
            .flat_map(|series| series.points.iter().map(move |point| (series, point)))
    }

    fn answer(&self) -> String {
        let falls =
            self.points().filter_map(|(series, point)| Some((series, point, point.fall()?)));
        if let Some((series, point, drift)) = falls.max_by_key(|(_, point, _)| point.run.number) {
            let wording = Wording::of(drift.metric);
            let since = if point.since_previous == Some(drift) {
                "the run before"
            } else {
                "its first run"
            };
            return format!(
                "It dropped on {} by more than chance explains: on {}, its {} figure was {} lower than in {since}.",
                series.cohort.title,
                day(&point.run),
                wording.name,
                wording.amount(drift.gap.value)
            );
        }
        let runs = counted(self.points().count() as u32, "complete run");
        if self.points().any(|(_, point)| point.since_previous.is_some()) {
            format!("No drop is beyond chance in its {runs}.")
        } else if self.points().count() == 1 {
            "It has one complete run, so nothing shows yet whether it has changed.".into()
        } else {
            format!(
                "It has {runs}, and no two on the same tasks, so nothing shows yet whether it has changed."
            )
        }
    }
}

fn day(run: &Run) -> String {
    run.run_on().unwrap_or(run.stored_on()).strftime("%-d %b %Y").to_string()
}

fn series(series: &RunSeries) -> Option<AnyView> {
    let newest = series.points.last()?;
    let benchmark = crate::words::benchmark(&newest.run);
    let rank = series.rank.map(|(Rank { best, worst }, of)| {
        let place = if best == worst { best.to_string() } else { format!("{best} to {worst}") };
        format!(". Its newest run ranks {place} of {of}")
    });
    let row = |(position, point): (usize, &HistoryPoint)| {
        let against = |earlier: usize, drift: Option<Drift>| {
            let Some(drift) = drift else {
                return view! { <td class="num">{UNDEFINED}</td> }.into_any();
            };
            let [gap, interval] = drift_in_words(drift);
            view! {
                <td class="num">
                    {drift.is_drop.then(|| badge("▼ Drop", "broke", "It fell by more than chance explains."))} " "
                    <a href=links::comparison(&point.run.id, &series.points[earlier].run.id)>{gap}</a>
                    <small>{interval}</small>
                </td>
            }
            .into_any()
        };
        let undated =
            point.run.run_on().is_none().then(|| view! { <small>"when it was added"</small> });
        view! {
            <tr>
                <th scope="row">{run_link(&point.run)}{run_badges(&point.run)}</th>
                <td>{day(&point.run)}{undated}</td>
                <td class="mst">{headline_figure(point.headline, None)}</td>
                {against(position.saturating_sub(1), point.since_previous)}
                {against(0, point.since_first)}
            </tr>
        }
    };
    let rows = series.points.iter().enumerate().rev().map(row).collect_view();
    let head = columns([
        "Run",
        "Date",
        Wording::of(newest.headline.metric).name,
        ">Since the run before",
        ">Since the first",
    ]);
    let repeat = newest.run.manifest.subject.as_ref().map(|_| {
        link_button(Role::Member, format!("/runs/new?repeat={}", newest.run.id), "Run it again")
    });
    let panel = view! {
        <section class="panel">
            <h2>{series.cohort.title.clone()}</h2>
            <p class="about">{format!("{benchmark}: {}{}.", series.cohort.settings, rank.unwrap_or_default())}</p>
            <Table label=format!("Runs up to {}", newest.run.id) head=head class="wide">{rows}</Table>
            <div class="actions below">
                {link_button(Role::Viewer, links::cohort(&series.cohort.id), "Leaderboard")}{repeat}
            </div>
        </section>
    };
    Some(panel.into_any())
}
