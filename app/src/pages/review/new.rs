//! The form that names a review's candidates, benchmarks and criteria.

use leptos::prelude::*;
use turnproof_domain::review::ReviewPlan;
use turnproof_domain::{Effort, ProtocolId};

use super::fields::{self, field_name, optional};
use crate::components::form::{Field, Kind, Typed, hidden, once};
use crate::components::layout::{Heading, notice};
use crate::headline::Wording;
use crate::pages::Page;
use crate::pages::new_run::endpoint_help;
use crate::words;

const ROWS_AT_FIRST: usize = 3;

pub struct NewReviewPage {
    /// Each endpoint's name, and the text that it is offered by.
    pub endpoints: Vec<(String, String)>,
    /// The path of `turnproof.toml`, if the reader may know it.
    pub settings_file: Option<String>,
    pub agents: Vec<String>,
    /// Each suite's name, with the protocol that it is run under by default.
    pub suites: Vec<(String, ProtocolId)>,
    pub form: Typed,
}

impl Page for NewReviewPage {
    const SECTION: &'static str = "/reviews";

    fn title(&self) -> String {
        "New review".into()
    }

    fn body(self) -> AnyView {
        let form = &self.form;
        let answer = "Say who the candidates are and what matters to you, before you see any result. Nothing is run or paid for until you have seen an estimate.";
        let title = Field {
            name: "title",
            label: "Title",
            kind: Kind::Text,
            default: None,
            hint: "It heads the record.",
        };
        let repeats = form.get("repeats").map(|id| {
            let text = "This repeats an earlier review. Each candidate that stays is held against its earlier self, on the same tasks.";
            notice("", text, hidden("repeats", id))
        });
        let candidates =
            self.rows("model", "candidate", ReviewPlan::MAX_CANDIDATES, Self::candidate);
        let benchmarks =
            self.rows("suite", "benchmark", ReviewPlan::MAX_BENCHMARKS, Self::benchmark);
        view! {
            <Heading title=self.title() answer=answer trail=vec![("Reviews".into(), "/reviews".into())] />
            <form class="stack-up" method="post" action="/reviews/new">
                // Enter presses a form's first button, which must not be one that adds a row.
                <button hidden></button>
                {repeats}
                <div class="panel fields two">
                    {form.input(title)}
                    {optional(form, "budget", "Budget for the review, in US dollars", Kind::Amount, "None", "Its runs share this, and pause when it is spent.")}
                </div>
                <fieldset class="panel">
                    <legend>"The candidates"</legend>
                    <p class="about">"Each is a model, or an agent on a model. Give a seat price, in US dollars a month, for one that you would buy by the seat."</p>
                    {candidates}
                    {endpoint_help(self.settings_file.as_deref())}
                </fieldset>
                <fieldset class="panel">
                    <legend>"The benchmarks, and your criteria"</legend>
                    <p class="about">"Only the weights' proportions matter. A must-have is the least that the benchmark's figure may be: a number of turns, such as 6.5, or a share, such as 80%."</p>
                    {benchmarks}
                </fieldset>
                <fieldset class="panel">
                    <legend>"Your team, for the cost a month"</legend>
                    <div class="fields">{fields::usage(form)}</div>
                </fieldset>
                <div><button class="button primary">"Set the criteria"</button></div>
                {once()}
            </form>
        }
        .into_any()
    }
}

fn choices(none: &str, names: impl IntoIterator<Item = String>) -> Vec<(String, String)> {
    [(String::new(), none.into())]
        .into_iter()
        .chain(names.into_iter().map(|name| (name.clone(), name)))
        .collect()
}

impl NewReviewPage {
    /// Renders as many rows as the form had, and one more if that was asked for.
    fn rows(
        &self,
        first_field: &str,
        noun: &'static str,
        most: usize,
        row: fn(&Self, usize) -> AnyView,
    ) -> AnyView {
        let was_shown = |row: &usize| {
            self.form.0.iter().any(|(name, _)| *name == field_name(first_field, *row))
        };
        let shown = (0..most).rfind(was_shown).map_or(0, |last| last + 1).max(ROWS_AT_FIRST);
        let count = most.min(shown + usize::from(self.form.get("add") == Some(noun)));
        let add = (count < most).then(|| view! { <button class="button more" name="add" value=noun formnovalidate>{format!("Add a {noun}")}</button> });
        let rows =
            (0..count).map(|number| view! { <div class="fields row">{row(self, number)}</div> });
        (rows.collect_view(), add).into_any()
    }

    /// Keeps the settings of a benchmark that the form has no fields for.
    fn design(&self, row: usize) -> Option<AnyView> {
        let name = field_name("design", row);
        let value = self.form.get(&name)?.to_owned();
        Some(view! { <input type="hidden" name=name value=value /> }.into_any())
    }

    /// Offers the run that a candidate came with from a leaderboard.
    fn attachment(&self, row: usize) -> Option<AnyView> {
        let name = field_name("run", row);
        let run = self.form.get(&name)?.to_owned();
        let tick = view! {
            <label class="tick whole-row">
                <input type="checkbox" name=name value=run.clone() checked />
                {format!("Attach its run {run}")}
            </label>
        };
        Some(tick.into_any())
    }

    fn candidate(&self, row: usize) -> AnyView {
        let form = &self.form;
        let label = |text: &str| format!("{text} {}", row + 1);
        let select =
            |name, text, choices| form.select(&field_name(name, row), &label(text), choices, "");
        let mut endpoints = [choices("Attach runs only", []), self.endpoints.clone()].concat();
        let is_attached = form.get(&field_name("model", row)).is_some()
            && form.get(&field_name("endpoint", row)).is_none();
        endpoints.rotate_left(usize::from(!is_attached));
        // An agent that is not installed can still have runs attached.
        let chosen = form
            .get(&field_name("agent", row))
            .map(str::to_owned)
            .filter(|name| !self.agents.contains(name));
        (
            optional(form, &field_name("model", row), &label("Model"), Kind::Text, "None", ""),
            select("endpoint", "Endpoint", endpoints),
            select("agent", "Agent", choices("None", self.agents.iter().cloned().chain(chosen))),
            select(
                "effort",
                "Reasoning effort",
                choices("Its own", Effort::ALL.map(|effort| effort.to_string())),
            ),
            fields::seat_price(form, row, &label("Seat price")),
            self.attachment(row),
        )
            .into_any()
    }

    fn benchmark(&self, row: usize) -> AnyView {
        let describe = |(name, protocol): &(String, ProtocolId)| {
            let metric = protocol.scoring().metric();
            let figure = if metric.counts_turns() { "turns" } else { Wording::of(metric).name };
            (name.clone(), format!("{} ({figure})", words::clipped(name, 60)))
        };
        let suites =
            choices("None", []).into_iter().chain(self.suites.iter().map(describe)).collect();
        let name = format!("benchmark {}", row + 1);
        (
            self.form.select(&field_name("suite", row), &words::capitalised(&name), suites, ""),
            optional(
                &self.form,
                &field_name("tasks", row),
                &format!("Tasks from {name}"),
                Kind::Whole(2),
                "All",
                "",
            ),
            fields::weighing(&self.form, row, &name),
            self.design(row),
        )
            .into_any()
    }
}
