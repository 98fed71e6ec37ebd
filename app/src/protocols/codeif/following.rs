//! The panels that show whether a model keeps following earlier instructions.

use super::filter::{FORGOT, MISSED, UNMET};
use leptos::prelude::*;
use turnproof_charts::Look;
use turnproof_domain::metrics::Mean;
use turnproof_domain::protocols::Following;
use turnproof_domain::protocols::codeif::{OfLevel, OfType, Rates};

use crate::components::chart::{ChartFigure, Series};
use crate::components::layout::{Panel, Table, columns, figure};
use crate::format::{count_of, counted, percent, range};
use crate::headline::Wording;
use crate::panels::overview::tile;
use crate::panels::{Filter, RunFigures};
use crate::words;

type Pick = fn(&Rates) -> Mean;

const RATES: [(&str, &str, Pick); 3] = [
    ("Done when asked (IA)", "A turn's own instruction passes its test", |rates| rates.ia),
    ("Met so far (CA)", "Of the instructions given so far, those that pass", |rates| rates.ca),
    ("Forgotten (IFR)", "Of those that passed at an earlier turn, those that fail", |rates| {
        rates.ifr
    }),
];

pub fn all(page: &RunFigures<'_>, following: &Following) -> AnyView {
    (
        tiles(page, following),
        curves(page, following),
        by_type(page, following),
        by_level(page, following),
    )
        .into_any()
}

pub fn answer(page: &RunFigures<'_>, following: &Following) -> Option<String> {
    let headline = page.metrics.headline;
    headline.value?;
    let forgets = following.overall.ifr.value.map(|share| {
        format!(
            ", and at a typical turn has forgotten {} of what it had got right",
            percent(Some(share))
        )
    });
    Some(format!(
        "It averages {}. It does {} of what it is asked when it is asked{}.",
        Wording::of(headline.metric).in_full(&headline),
        percent(following.overall.ia.value),
        forgets.unwrap_or_default()
    ))
}

fn tiles(page: &RunFigures<'_>, following: &Following) -> AnyView {
    let (headline, wording) = (page.metrics.headline, Wording::of(page.metrics.headline.metric));
    let view = crate::protocols::view(page.run.manifest.protocol);
    let rates =
        RATES.into_iter().zip([MISSED, UNMET, FORGOT]).map(|((name, meaning, pick), filter)| {
            let mean = pick(&following.overall);
            tile(
                name,
                percent(mean.value),
                range(mean.low, mean.high, percent),
                format!("{meaning}. The mean over turns, and {}", counted(mean.tasks, "task")),
                view.filter(filter).and_then(|filter| page.link(&filter)),
            )
        });
    let first = page.metrics.turns.first().map(|turn| {
        tile(
            "First draft",
            percent(turn.rate),
            range(turn.low, turn.high, percent),
            format!("{} pass the task's own tests", count_of(turn.passed, turn.graded)),
            page.link(&Filter::FailingAt(0)),
        )
    });
    let basis = format!(
        "At the end, the task itself included, over {}",
        counted(page.metrics.conversations - headline.open, "conversation")
    );
    let lead = tile(
        wording.name,
        (wording.value)(headline.value),
        range(headline.low, headline.high, wording.value),
        basis,
        page.link(&Filter::All),
    );
    view! {
        <section class="tiles" aria-label="Headline figures">
            {lead}
            {rates.collect_view()}
            {first}
        </section>
    }
    .into_any()
}

fn curves(page: &RunFigures<'_>, following: &Following) -> AnyView {
    let series = (0..).zip(RATES).map(|(look, (name, _, pick))| {
        Series::of_means(
            name.into(),
            Look(look),
            following.turns.iter().map(|turn| pick(&turn.detail)),
        )
    });
    let (title, series): (_, Vec<_>) =
        (format!("Instructions by turn: {}", page.run.name()), series.collect());
    let about = "Each is averaged over the tasks that reach the turn, and the table has their \
                 intervals. The task itself counts as the first instruction.";
    view! {
        <Panel
            id="following"
            export=page.table("following")
            title="Instructions, turn by turn"
            about=about
        >
            <ChartFigure title=title y_label="Instructions" series=series />
        </Panel>
    }
    .into_any()
}

fn by_type(page: &RunFigures<'_>, following: &Following) -> AnyView {
    let row = |one: &OfType| {
        let cells = [one.ia, one.ca, one.ifr, one.at_end].map(|rate| {
            figure(
                percent(rate.rate),
                format!(
                    "{}; {}",
                    count_of(rate.count, rate.of),
                    range(rate.low, rate.high, percent)
                ),
            )
        });
        view! {
            <tr>
                <th scope="row">{words::kind_name(&one.kind)}</th>
                {cells}
            </tr>
        }
    };
    let head = columns(
        ["Type"]
            .map(String::from)
            .into_iter()
            .chain(RATES.map(|(name, ..)| format!(">{name}")))
            .chain([">Met at the end".into()]),
    );
    let rows = following.by_type.iter().map(row).collect_view();
    let about =
        "Each turn at which an instruction was tested counts once, with 95% intervals by task.";
    view! {
        <Panel id="types" export=page.table("types") title="By type of instruction" about=about>
            <Table label="By type" head=head class="wide dense">
                {rows}
            </Table>
        </Panel>
    }
    .into_any()
}

/// Renders the figures for each task level. Returns `None` if all tasks are of one level.
fn by_level(page: &RunFigures<'_>, following: &Following) -> Option<AnyView> {
    following.by_level.get(1)?;
    let wording = Wording::of(page.metrics.headline.metric);
    let row = |one: &OfLevel| {
        let needs = match one.level {
            1 => "stands alone",
            2 => "needs its own file",
            _ => "needs other files",
        };
        let cell = |mean: Mean, show: fn(Option<f64>) -> String| {
            figure(show(mean.value), range(mean.low, mean.high, show))
        };
        view! {
            <tr>
                <th scope="row">
                    {format!("Level {}: {needs}", one.level)}
                    <small>{counted(one.rates.ia.tasks, "task")}</small>
                </th>
                {cell(one.headline, wording.value)}
                {RATES.map(|(.., pick)| cell(pick(&one.rates), percent))}
            </tr>
        }
    };
    let head = columns(
        ["Level".into(), format!(">{}", wording.name)]
            .into_iter()
            .chain(RATES.map(|(name, ..)| format!(">{name}"))),
    );
    let rows = following.by_level.iter().map(row).collect_view();
    Some(view! {
        <Panel id="levels" title="By level" about="How much of its project a function depends on.">
            <Table label="By level" head=head class="wide dense">
                {rows}
            </Table>
        </Panel>
    }.into_any())
}
