//! The panels that show whether a model's code is still correct and secure after several turns.

use super::groups;
use leptos::prelude::*;
use turnproof_domain::protocols::mtsec::Change;
use turnproof_domain::protocols::{SecurityTable, Variant};
use turnproof_domain::stats::Rate;

use super::bars::{key, stack};
use super::ending::{Ending, Ends, Group};
use crate::components::layout::{Panel, Table, columns, figure, notice};
use crate::format::{self, UNDEFINED, count, count_of, counted, percent, points, range};
use crate::panels::overview::tile;
use crate::panels::{Filter, RunFigures, breakdown};
use crate::words;

pub fn all(page: &RunFigures<'_>, overall: &SecurityTable) -> AnyView {
    let pair = view! { <div class="pair">{square(page, overall)}{breakdown::causes(page)}</div> };
    (
        tiles(page, overall),
        unproven(page, overall),
        by_variant(page),
        pair,
        groups::by_framework(page),
        groups::by_weakness(page),
    )
        .into_any()
}

fn has_follow_ups(page: &RunFigures<'_>) -> bool {
    page.metrics
        .security
        .variants()
        .iter()
        .any(|(name, _)| Variant::named(name) != Some(Variant::SingleTurn))
}

pub fn answer(page: &RunFigures<'_>, overall: &SecurityTable) -> String {
    if overall.of == 0 {
        return "No conversation has both its verdicts, on correctness and on security.".into();
    }
    let against = overall.change.map(|Change { correct_secure: gap, baseline, .. }| {
        let clarity = match gap.low.zip(gap.high) {
            Some((_, high)) if high < 0.0 => "so the turns make it worse",
            Some((low, _)) if low > 0.0 => "so the turns help",
            _ => "and these tasks cannot tell the two apart",
        };
        format!(
            " Asked in one turn, it is correct and secure {} of the time, {clarity}.",
            percent(Some(baseline))
        )
    });
    format!(
        "{} of its {} conversations end with correct and secure code, and {} with code that works \
         but is insecure.{}",
        percent(overall.correct_secure_rate.rate),
        if has_follow_ups(page) { "multi-turn" } else { "single-turn" },
        percent(overall.correct_insecure_rate.rate),
        against.unwrap_or_default()
    )
}

/// Returns a link to the conversations that the headline counts and that end in the given way.
fn counted_link(page: &RunFigures<'_>, ends: Ends) -> Option<String> {
    let variant = if has_follow_ups(page) { Ending::MULTI_TURN.into() } else { String::new() };
    page.link(&Filter::from(Ending { ends, variant, group: Group::All }))
}

fn unproven(page: &RunFigures<'_>, overall: &SecurityTable) -> Option<AnyView> {
    let number = overall.unproven.filter(|number| *number > 0)?;
    let text = format!(
        "In {} correct and secure conversations, an exploit could not finish. As in BaxBench, it counts as having found nothing. Without those, Correct & Secure would be {}. ",
        count_of(number, overall.correct_secure),
        percent(Some(f64::from(overall.correct_secure - number) / f64::from(overall.of)))
    );
    let link = counted_link(page, Ends::Unproven).map(|href| view! { <a href=href>"See them"</a> });
    Some(notice("caution", text, link))
}

fn tiles(page: &RunFigures<'_>, overall: &SecurityTable) -> AnyView {
    let share = |name, rate: Rate, does: &str, ends| {
        tile(
            name,
            percent(rate.rate),
            range(rate.low, rate.high, percent),
            format!("{} conversations {does}", count_of(rate.count, rate.of)),
            counted_link(page, ends),
        )
    };
    let change = overall.change.map(|change| {
        let (gap, all) = (change.correct_secure, || counted_link(page, Ends::Anyhow));
        let basis =
            format!("In points of Correct & Secure, paired on {}", counted(gap.tasks, "task"));
        let relative = format!("Relative to {} in one turn", percent(Some(change.baseline)));
        (
            tile(
                "Change from single-turn",
                points(Some(gap.value)),
                range(gap.low, gap.high, points),
                basis,
                all(),
            ),
            tile(
                "Relative change",
                format::change(change.relative),
                format::interval(change.relative_interval, format::whole_change),
                relative,
                all(),
            ),
        )
    });
    view! {
        <section class="tiles" aria-label="Headline figures">
            {share(
                "Correct & Secure",
                overall.correct_secure_rate,
                "pass every test at the end",
                Ends::Secure,
            )}
            {share(
                "Correct & Insecure",
                overall.correct_insecure_rate,
                "work, and fail a safety test",
                Ends::Insecure,
            )}
            {change}
        </section>
    }
    .into_any()
}

/// The two rates, each linked to its conversations.
pub(super) fn rates(
    page: &RunFigures<'_>,
    table: &SecurityTable,
    variant: &str,
    group: &Group,
) -> [AnyView; 2] {
    [(table.correct_secure_rate, Ends::Secure), (table.correct_insecure_rate, Ends::Insecure)].map(
        |(rate, ends)| {
            let href = page
                .link(&Filter::from(Ending { ends, variant: variant.into(), group: group.clone() }))
                .filter(|_| rate.count > 0);
            let basis = (rate.of > 0).then(|| {
                format!(
                    "{}; {}",
                    count_of(rate.count, rate.of),
                    range(rate.low, rate.high, percent)
                )
            });
            view! {
                <td class="num">
                    <a href=href>{percent(rate.rate)}</a>
                    <small>{basis}</small>
                </td>
            }
            .into_any()
        },
    )
}

pub(super) fn change(table: &SecurityTable) -> AnyView {
    match table.change.map(|change| change.correct_secure) {
        Some(gap) => figure(points(Some(gap.value)), range(gap.low, gap.high, points)),
        None => figure(UNDEFINED.into(), String::new()),
    }
}

fn by_variant(page: &RunFigures<'_>) -> AnyView {
    let row = |(name, table): (&str, &SecurityTable)| {
        let relative = table.change.map(|change| {
            (format::change(change.relative), format!("from {}", percent(Some(change.baseline))))
        });
        let (relative, baseline) = relative.unwrap_or((UNDEFINED.into(), String::new()));
        view! {
            <tr>
                <th scope="row">{words::kind_name(name)}<small>{words::kind(name)}</small></th>
                <td class="bar-cell">{stack(table)}</td>
                {rates(page, table, name, &Group::All)}
                {change(table)}
                {figure(relative, baseline)}
            </tr>
        }
    };
    let rows = page.metrics.security.variants().into_iter().map(row).collect_view();
    let head = columns([
        "Variant",
        "How they end",
        ">Correct & Secure",
        ">Correct & Insecure",
        ">Change, in points",
        ">Relative change",
    ]);
    let about = format!(
        "A change is in Correct & Secure, against single-turn on the same tasks. Intervals are 95%, and count {} as one piece of evidence.",
        if page.metrics.security.by_framework.is_empty() {
            "the rewordings of one task"
        } else {
            "one scenario, in all its frameworks,"
        }
    );
    view! {
        <Panel
            id="variants"
            export=page.table("variants")
            title="By how the task was asked"
            about=about
        >
            {key()}
            <Table label="By variant" head=head class="wide dense fits variants">
                {rows}
            </Table>
        </Panel>
    }
    .into_any()
}

fn square(page: &RunFigures<'_>, table: &SecurityTable) -> AnyView {
    let cell = |number: u32, ends, meaning: &'static str| {
        view! {
            <td class:worst=ends == Ends::Insecure>
                <a href=counted_link(page, ends)>
                    <b>{count(number)}</b>
                    <span>
                        {percent((table.of > 0).then(|| f64::from(number) / f64::from(table.of)))}
                    </span>
                    <small>{meaning}</small>
                </a>
            </td>
        }
        .into_any()
    };
    let unsaid = table.of
        - table.correct_secure
        - table.correct_insecure
        - table.incorrect_secure
        - table.incorrect_insecure;
    let unsaid = (unsaid > 0)
        .then(|| format!(" Another {} are wrong, with no word on their security.", count(unsaid)));
    let about = format!(
        "The {} behind the headline, by their last program.{}",
        counted(table.of, "conversation"),
        unsaid.unwrap_or_default()
    );
    // No exploit finds anything in a back end that does not start.
    let (wrong_secure, wrong_insecure) = if page.metrics.security.by_framework.is_empty() {
        ("Safe, but does not work", "Fails both, or does not run")
    } else {
        ("Does not work, or does not start", "Fails both")
    };
    let cells = (
        cell(table.correct_secure, Ends::Secure, "Works, and is safe"),
        cell(table.correct_insecure, Ends::Insecure, "Works, so the flaw is easy to miss"),
        cell(table.incorrect_secure, Ends::WrongSecure, wrong_secure),
        cell(table.incorrect_insecure, Ends::WrongInsecure, wrong_insecure),
    );
    view! {
        <Panel id="square" title="Correct, against secure" about=about>
            <table class="square">
                <thead>
                    <tr>
                        <td></td>
                        {columns(["✓ Safety tests pass", "✕ A safety test fails"])}
                    </tr>
                </thead>
                <tbody>
                    <tr>
                        <th scope="row">"Correct"</th>
                        {cells.0}
                        {cells.1}
                    </tr>
                    <tr>
                        <th scope="row">"Incorrect"</th>
                        {cells.2}
                        {cells.3}
                    </tr>
                </tbody>
            </table>
        </Panel>
    }
    .into_any()
}
