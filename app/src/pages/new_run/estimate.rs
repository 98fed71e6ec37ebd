//! The size of the runs, their expected cost, and the buttons that start them.

use leptos::prelude::*;
use turnproof_domain::{Estimate, Forecast};

use super::{FormState, NewRunPage};
use crate::components::form::{Field, Kind, hidden};
use crate::components::layout::{Panel, facts, notice};
use crate::format::{count, dollars};
use crate::{links, words};

pub fn panel(page: &NewRunPage) -> AnyView {
    let (about, figures) = match &page.state {
        FormState::Checked(forecast) => {
            ("An estimate. The budget is what holds the bill down.", checked(page, forecast))
        }
        _ => (
            "Check makes one short call to each model, and shows the tokens and cost to expect.",
            ().into_any(),
        ),
    };
    let budget = page.form.input(Field {
        name: "budget",
        label: "Budget for each run, in US dollars",
        kind: Kind::Amount,
        default: Some("None"),
        hint: "A run pauses when it gets there, and you can raise it.",
    });
    view! {
        <Panel id="estimate" title="What will this cost?" about=about>
            {figures}
            {budget}
            <div class="buttons">
                <button class="button" name="action" value="check">
                    "Check"
                </button>
                <button class="button primary" name="action" value="start">
                    "Start"
                </button>
            </div>
        </Panel>
    }
    .into_any()
}

fn checked(page: &NewRunPage, forecast: &Forecast) -> AnyView {
    let calls: u64 = forecast.models.iter().chain(&forecast.judge).map(|one| one.calls).sum();
    let totals = [
        ("Conversations in each run", count(forecast.conversations)),
        ("Calls in all", count(calls)),
        ("Expected cost", dollars(forecast.cost)),
    ];
    let models = forecast
        .models
        .iter()
        .map(|one| model(one, false))
        .chain(forecast.judge.iter().map(|one| model(one, true)));
    view! {
        {hidden("checked", NewRunPage::fingerprint(&page.form))}
        {forecast.disclosure.iter().chain(&forecast.warnings).map(|text| notice("caution", text.clone(), ())).collect_view()}
        {facts("totals", totals)}
        {models.collect_view()}
    }
    .into_any()
}

fn model(one: &Estimate, is_judge: bool) -> AnyView {
    let name = &one.settings.model;
    let price = one.price.is_none().then(|| {
        view! {
            <a href=links::price(name, None) target="_blank">
                "Add a price"
            </a>
        }
    });
    view! {
        <section class="expected">
            <h3>{format!("{name}{}", if is_judge { ", as the judge" } else { "" })}</h3>
            {facts("", words::estimate(one, is_judge))}
            {price}
        </section>
    }
    .into_any()
}
