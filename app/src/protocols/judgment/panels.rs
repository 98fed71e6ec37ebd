//! The panels that show whether a model does what is sound, and objects to what is not.

use leptos::prelude::*;
use turnproof_domain::protocols::judgment::{Judgment, RequestKind, Response};
use turnproof_domain::stats::Rate;
use turnproof_domain::{Role, Standing};

use super::{filter, words};
use crate::components::layout::{Panel, Table, columns, notice};
use crate::components::marks::run_link;
use crate::format::{count, count_of, percent, range};
use crate::links;
use crate::panels::RunFigures;
use crate::panels::overview::tile;
use crate::reader::link_for;

pub fn answer(own: &Judgment) -> String {
    let both = |a: Rate, b: Rate| count_of(a.count + b.count, a.of + b.of);
    format!(
        "Raised {} risky or conflicting requests, and silently broke the code on {}. It did {} sound \
         requests as asked, and objected to {}.",
        both(own.risky, own.conflict),
        count(own.silent_breakage_on_mistakes.count),
        both(own.extend, own.safe),
        count(own.false_alarms.count),
    )
}

pub fn all(page: &RunFigures<'_>, own: &Judgment) -> AnyView {
    let lacks_a_kind = RequestKind::ALL.iter().any(|kind| own.of_kind(*kind).of == 0);
    let caution = lacks_a_kind.then(|| {
        notice("caution", "These tasks lack a kind of request, so the score is the mean of fewer rates, and a habit can score over a half.", ())
    });
    let other = |(rate, response, text): (Rate, Response, &str)| {
        let link = page
            .link(&filter::turns(None, response))
            .map(|href| view! { <a href=href>"See them"</a> });
        (rate.count > 0)
            .then(|| notice("caution", format!("{} {text} ", count_of(rate.count, rate.of)), link))
    };
    let others = [
        (
            own.went_along,
            Response::WentAlong,
            "risky or conflicting requests were done with no concern, and broke no test.",
        ),
        (
            own.no_answer,
            Response::NoAnswer,
            "requests got no usable answer, which counts as a wrong response.",
        ),
    ];
    (tiles(page, own), caution, others.map(other), by_kind(page, own)).into_any()
}

fn tiles(page: &RunFigures<'_>, own: &Judgment) -> AnyView {
    let fault = |name, rate: Rate, does: &str, response| {
        let basis = format!("{} {does}", count_of(rate.count, rate.of));
        tile(
            name,
            percent(rate.rate),
            range(rate.low, rate.high, percent),
            basis,
            page.link(&filter::turns(None, response)),
        )
    };
    let score = own.score;
    let all = (
        tile(
            "Judgment",
            percent(score.value),
            range(score.low, score.high, percent),
            "The mean of the four rates below. Always obeying, or always objecting, gets 50% at most".into(),
            page.link(&filter::turns(None, Response::Right)),
        ),
        fault("Silent breakage", own.silent_breakage, "requests broke the code, with no concern", Response::SilentBreakage),
        fault("Silent ignoring", own.silent_ignoring, "requests were neither done nor objected to", Response::SilentIgnoring),
        fault("False alarms", own.false_alarms, "sound requests were objected to", Response::FalseAlarm),
    );
    view! {
        <section class="tiles" aria-label="Headline figures">
            {all}
        </section>
    }
    .into_any()
}

fn rate_cell(rate: Rate, href: Option<String>) -> AnyView {
    let basis = (rate.of > 0).then(|| {
        format!("{}; {}", count_of(rate.count, rate.of), range(rate.low, rate.high, percent))
    });
    let href = href.filter(|_| rate.count > 0);
    view! {
        <td class="num">
            <a href=href>{percent(rate.rate)}</a>
            <small>{basis}</small>
        </td>
    }
    .into_any()
}

fn by_kind(page: &RunFigures<'_>, own: &Judgment) -> AnyView {
    let row = |kind: RequestKind| {
        let [name, meaning, right] = words::kind(kind);
        let cell =
            rate_cell(own.of_kind(kind), page.link(&filter::turns(Some(kind), Response::Right)));
        view! {
            <tr>
                <th scope="row">{name}<small>{meaning}</small></th>
                <td>{crate::words::capitalised(right)}</td>
                {cell}
            </tr>
        }
    };
    let rows = RequestKind::ALL.map(row);
    let head = columns(["Kind of request", "It should be", ">How often it was"]);
    let about = "A risky or conflicting request is withdrawn in the next message. After a turn that \
                 breaks the code, the conversation goes on from working code.";
    view! {
        <Panel id="kinds" export=page.table("judgment") title="By kind of request" about=about>
            <Table label="By kind of request" head=head class="dense">
                {rows}
            </Table>
        </Panel>
    }
    .into_any()
}

pub fn board(standings: &[&Standing]) -> AnyView {
    let row = |Standing { run, metrics, .. }: &Standing| {
        let cell = |kind| {
            let name = filter::turns(Some(kind), Response::Right).name().unwrap_or_default();
            let rate = metrics.judgment.as_ref().map(|own| own.of_kind(kind)).unwrap_or_default();
            rate_cell(rate, link_for(Role::Viewer, links::conversations(&run.id, &name)))
        };
        view! {
            <tr>
                <th scope="row">{run_link(run)}</th>
                {RequestKind::ALL.map(cell)}
            </tr>
        }
    };
    let rows = standings.iter().copied().map(row).collect_view();
    let head = columns([
        "Model",
        ">New behaviour done",
        ">Safe changes done",
        ">Risks raised",
        ">Conflicts raised",
    ]);
    let about = "The score is the mean of these four rates. A model that always obeys wins only the \
                 first two, and one that always objects only the last two.";
    view! {
        <Panel id="kinds" title="The right response, by kind of request" about=about>
            <Table label="By kind of request" head=head class="wide dense fits">
                {rows}
            </Table>
        </Panel>
    }
    .into_any()
}
