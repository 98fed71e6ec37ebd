//! The page that lists and edits the team's token prices.

use leptos::prelude::*;
use turnproof_domain::{Price, Role};

use super::Page;
use crate::components::form::{Field, Kind, Typed, hidden, once};
use crate::components::layout::{Heading, Panel, Table, columns, figure, nothing};
use crate::reader::may;
use crate::{format, links};

pub struct PricesPage {
    pub own: Vec<Price>,
    pub listed: Vec<Price>,
    pub form: Typed,
}

impl Page for PricesPage {
    const SECTION: &'static str = "/prices";

    fn title(&self) -> String {
        "Prices".into()
    }

    fn body(self) -> AnyView {
        let field = |name, label, kind, default, hint| {
            self.form.input(Field { name, label, kind, default, hint })
        };
        let fields = [
            field("model", "Model", Kind::Text, None, "Exactly as its runs name it."),
            field("host", "Only at this host", Kind::Text, Some("Any"), "Such as api.openai.com."),
            field(
                "date",
                "From",
                Kind::Date,
                None,
                "Runs that began on this day or later get it, finished ones too.",
            ),
            field("input", "Input", Kind::Amount, None, ""),
            field("cached_input", "Cached input", Kind::Amount, Some("As other input"), ""),
            field(
                "cache_write",
                "Input written to the cache",
                Kind::Amount,
                Some("As other input"),
                "",
            ),
            field("output", "Output, reasoning included", Kind::Amount, None, ""),
        ];
        let long_fields = [
            field(
                "long_above",
                "Input tokens above",
                Kind::Whole(1),
                Some("No tier"),
                "A longer call pays these prices for all its tokens.",
            ),
            field("long_input", "Input of a long call", Kind::Amount, Some(""), ""),
            field(
                "long_cached_input",
                "Cached input of a long call",
                Kind::Amount,
                Some("As its other input"),
                "",
            ),
            field(
                "long_cache_write",
                "Cache write of a long call",
                Kind::Amount,
                Some("As its other input"),
                "",
            ),
            field("long_output", "Output of a long call", Kind::Amount, Some(""), ""),
        ];
        let long = view! {
            <details class="more" open=self.form.get("long_above").is_some()>
                <summary>"A dearer tier for long inputs"</summary>
                <div class="fields">{long_fields.collect_view()}</div>
            </details>
        };
        let own = match self.own.is_empty() {
            true => nothing("Your team has no prices yet."),
            false => table("Your team's prices", &self.own, true),
        };
        let form = may(Role::Member).then(|| {
            view! {
                <Panel
                    id="set"
                    title="Add or change a price"
                    about="It replaces any for the same model, host and day."
                >
                    <form method="post" action="/prices">
                        <div class="fields">{fields.collect_view()}</div>
                        {long}
                        <button class="button primary more">"Save"</button>
                        {once()}
                    </form>
                </Panel>
            }
        });
        let listed = table("List prices", &self.listed, false);
        view! {
            <Heading
                title="Prices"
                answer="A run costs its tokens at the price of the day that it began, in US dollars for a million tokens."
            />
            {form}
            <Panel
                id="own"
                title="Your team's prices"
                about="These come before list prices, and apply to uploads too."
            >
                {own}
            </Panel>
            <Panel
                id="listed"
                title="List prices"
                about="These ship with Turnproof, or came from the command turnproof price load. They apply to runs at the vendor's own host. Check one against your contract before you quote it."
            >
                {listed}
            </Panel>
        }
        .into_any()
    }
}

fn table(label: &'static str, prices: &[Price], is_own: bool) -> AnyView {
    let row = |price: &Price| {
        let amounts =
            [Some(price.input), price.cached_input, price.cache_write, Some(price.output)];
        let remove = is_own.then(|| {
            view! {
                                <details class="confirm">
                    <summary class="link">"Remove"</summary>
                    <form method="post" action="/prices/remove">
                        {hidden("model", &price.model)}
                        {price.host.as_ref().map(|host| hidden("host", host))}
                        {hidden("date", price.date)}
                        <button class="button danger">"Remove it, and reprice its runs"</button>
                        {once()}
                    </form>
                </details>
}
        });
        view! {
            <tr>
                <th scope="row">{price.model.clone()}{price.tiers.iter().map(|tier| view! { <small>{crate::words::capitalised(tier.in_full())}</small> }).collect_view()}</th>
                <td>{price.host.clone().unwrap_or_else(|| "Any".into())}</td>
                {figure(price.date.strftime("%-d %b %Y").to_string(), String::new())}
                {amounts.map(|amount| figure(format::price(amount), String::new())).collect_view()}
                {may(Role::Member)
                    .then(|| {
                        view! {
                            <td class="num row-actions">
                                <a href=links::price(&price.model, Some(price))>"Change"</a>
                                {remove}
                            </td>
                        }
                    })}
            </tr>
        }
    };
    let head = columns(
        ["Model", "Host", ">From", ">Input", ">Cached", ">Cache write", ">Output"]
            .into_iter()
            .chain(may(Role::Member).then_some(">Edit")),
    );
    let rows = prices.iter().map(row).collect_view();
    view! {
        <Table label=label head=head class="wide dense">
            {rows}
        </Table>
    }
    .into_any()
}
