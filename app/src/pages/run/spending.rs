//! The panel that shows what a run cost, and how long it took.

use leptos::prelude::*;
use turnproof_domain::metrics::{Latency, Spend};
use turnproof_domain::{Price, Role};

use super::RunPage;
use crate::components::layout::{Panel, Table, columns, figure};
use crate::format::{self, UNDEFINED, count, counted, dollars, seconds, tokens};
use crate::links;
use crate::reader::link_for;

/// The most turns that the table lists. An upload can have hundreds; the export has them all.
const MAX_ROWS: usize = 30;

pub fn panel(page: &RunPage) -> Option<AnyView> {
    let (run, spending) = (&page.run, &page.metrics.spending);
    if spending.usage.tokens == Default::default() && spending.latency.is_none() {
        return None;
    }
    let turns = spending
        .usage_by_turn
        .iter()
        .filter(|one| one.spend.calls + one.spend.unconfirmed > 0)
        .take(MAX_ROWS);
    let rows = turns.map(|one| row(format!("Turn {}", one.turn), &one.spend, one.latency, false));
    let judge = (page.judge_usage.calls + page.judge_usage.unconfirmed > 0)
        .then(|| row("The judge, apart".into(), &page.judge_usage, None, false));
    let rows = (
        rows.collect_view(),
        row("All turns".into(), &spending.usage, spending.latency, true),
        judge,
    );
    let head = columns([
        "Calls for",
        ">Calls",
        ">Tokens in",
        ">Cached",
        ">Tokens out",
        ">Reasoning",
        ">Cost",
        ">Median time",
        ">95th percentile",
    ]);
    let priced = |name: &str, price: Option<&Price>| {
        let text = price.map_or_else(
            || format!("{name} has no price. "),
            |price| format!("{name}: {}. ", price.in_words()),
        );
        let link = link_for(Role::Member, links::price(name, price));
        let link = link.map(|link| view! { <a href=link>{if price.is_some() { "Change it" } else { "Add one" }}</a> });
        view! { <p>{text}{link}</p> }
    };
    let judge = run
        .manifest
        .judge
        .as_ref()
        .map(|judge| priced(&judge.model.model, run.judge_price.as_ref()));
    let prices = (priced(&run.model, run.price.as_ref()), judge);
    let view = view! {
        <Panel id="spending" export=page.figures().table("usage") title="Cost and time" about=answer(page)>
            <Table label="Cost and time by turn" head=head class="wide dense">
                {rows}
            </Table>
            <div class="about after">{prices}</div>
        </Panel>
    };
    Some(view.into_any())
}

fn answer(page: &RunPage) -> String {
    let spending = &page.metrics.spending;
    let cost =
        match (spending.usage.cost, spending.cost_per_sustained_turn.zip(spending.sustained_turns))
        {
            (Some(_), Some((each, turns @ 2..))) if page.metrics.headline.metric.counts_turns() => {
                format!(
                    "The model's calls cost {}: {} for each of its {}.",
                    format::cost(&spending.usage),
                    dollars(Some(each)),
                    counted(turns, "sustained turn")
                )
            }
            (Some(_), _) => format!("The model's calls cost {}.", format::cost(&spending.usage)),
            (None, _) if spending.usage.uncounted > 0 => {
                format!(
                    "The cost is unknown, since {} came without token counts.",
                    counted(spending.usage.uncounted, "call")
                )
            }
            (None, _) => "The cost is unknown, since the model has no price.".into(),
        };
    let budget = page
        .run
        .budget
        .map(|cap| format!(" The budget is {}, any judge included.", dollars(Some(cap))));
    let delivered = spending.cost_per_delivered_turn.zip(page.metrics.delivered);
    let delivered = delivered.map(|(each, delivered)| {
        let turns = counted(delivered.turns, "delivered turn");
        format!(" Over its {turns}, that is {} each.", dollars(Some(each)))
    });
    let lost = spending.lost_usage;
    let unconfirmed = (lost.unconfirmed > 0).then(|| {
        format!(
            " The answer to {} never arrived whole, so the vendor may have billed more.",
            counted(lost.unconfirmed, "call")
        )
    });
    let lost = lost.cost.filter(|cost| *cost > 0.0).map(|cost| format!(" The total includes {} for turns that were cut short and not kept, which the cost of a turn leaves out.", dollars(Some(cost))));
    let is_running = page.run.state == turnproof_domain::RunState::Running;
    let lost = lost.into_iter().chain(unconfirmed).filter(|_| !is_running).collect::<String>();
    format!(
        "{cost}{}{lost}{} Times leave out failed tries and the waits between them.",
        delivered.unwrap_or_default(),
        budget.unwrap_or_default()
    )
}

fn row(name: String, spend: &Spend, latency: Option<Latency>, is_total: bool) -> AnyView {
    let used = spend.tokens;
    let cells = [
        count(spend.calls),
        tokens(used.input_tokens),
        tokens(used.cached_tokens),
        tokens(used.output_tokens),
        tokens(used.reasoning_tokens),
        spend.cost.map_or_else(|| UNDEFINED.into(), |_| format::cost(spend)),
        seconds(latency.map(|time| time.median_ms)),
        seconds(latency.map(|time| time.p95_ms)),
    ];
    view! {
        <tr class:total=is_total>
            <th scope="row">{name}</th>
            {cells.map(|cell| figure(cell, String::new())).collect_view()}
        </tr>
    }
    .into_any()
}
