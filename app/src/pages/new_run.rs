//! What will this cost?

use leptos::prelude::*;

use super::Page;
use crate::components::layout::{Heading, Panel};
use crate::format::{count, counted};
use crate::words::capitalised;

/// The tokens assumed for an estimate: the opening messages, each instruction and each reply.
const OPENING_TOKENS: u64 = 250;
const INSTRUCTION_TOKENS: u64 = 50;
const REPLY_TOKENS: u64 = 250;

pub struct SuiteChoice {
    pub name: String,
    pub description: &'static str,
    pub tasks: u32,
}

/// The form as it was typed, so that a mistake loses nothing.
#[derive(Clone, Debug, Default)]
pub struct RunForm(pub Vec<(String, String)>);

impl RunForm {
    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        let values =
            self.0.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.trim());
        values.filter(|value| !value.is_empty())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }
}

pub struct NewRunPage {
    /// Names and addresses.
    pub endpoints: Vec<(String, String)>,
    pub suites: Vec<SuiteChoice>,
    pub instruction_sets: Vec<String>,
    pub turns: u32,
    pub default_concurrency: u32,
    pub form: RunForm,
    /// The name of the model that answered a test, or what went wrong.
    pub outcome: Option<Result<String, String>>,
}

impl Page for NewRunPage {
    const SECTION: &'static str = "/runs/new";

    fn title(&self) -> String {
        "New run".into()
    }

    fn body(self) -> AnyView {
        let outcome = self.outcome.as_ref().map(|outcome| match outcome {
            Ok(served) => view! { <div class="notice good" role="status"><p>{format!("Connected: {served} answered.")}</p></div> },
            Err(why) => view! { <div class="notice bad" role="alert"><p>{format!("{}.", capitalised(why))}</p></div> },
        });
        let (model, tasks, options, estimate) =
            (self.model(), self.tasks(), self.options(), self.estimate());
        let answer = format!(
            "Each task takes {} calls: a first draft, then {} requests to refine it.",
            self.turns,
            self.turns - 1
        );
        view! {
            <Heading title="New run" answer=answer />
            {outcome}
            <form class="new-run" method="post" action="/runs/new">
                <div>{model}{tasks}{options}</div>
                <Panel id="estimate" title="What will this cost?" about="Check to test the connection and update this estimate. A test is one short call.">
                    {estimate}
                    // Enter presses the first button, so that is the one that spends least.
                    <div class="buttons">
                        <button class="button" name="action" value="check">"Check"</button>
                        <button class="button primary" name="action" value="start">"Start the run"</button>
                    </div>
                </Panel>
            </form>
        }
        .into_any()
    }
}

impl NewRunPage {
    fn field(
        &self,
        name: &'static str,
        label: &'static str,
        placeholder: impl ToString,
        hint: &'static str,
    ) -> AnyView {
        let is_text = name.ends_with("model");
        view! {
            <div class="field">
                <label for=name>{label}</label>
                <input
                    id=name
                    name=name
                    type=if is_text { "text" } else { "number" }
                    min=(!is_text).then_some(u8::from(name != "seed"))
                    value=self.form.get(name).map(str::to_owned)
                    placeholder=placeholder.to_string()
                    required=name == "model"
                    spellcheck="false"
                    aria-describedby=format!("{name}-hint")
                />
                <small id=format!("{name}-hint")>{hint}</small>
            </div>
        }
        .into_any()
    }

    fn select(
        &self,
        name: &'static str,
        label: &'static str,
        choices: Vec<(String, String)>,
        hint: &'static str,
    ) -> AnyView {
        let option = |(value, text): (String, String)| {
            let selected = self.form.get(name) == Some(&value);
            view! { <option value=value selected=selected>{text}</option> }
        };
        view! {
            <div class="field">
                <label for=name>{label}</label>
                <select id=name name=name aria-describedby=format!("{name}-hint")>{choices.into_iter().map(option).collect_view()}</select>
                <small id=format!("{name}-hint")>{hint}</small>
            </div>
        }
        .into_any()
    }

    fn endpoint_choices(&self) -> Vec<(String, String)> {
        self.endpoints.iter().map(|(name, url)| (name.clone(), format!("{name} ({url})"))).collect()
    }

    fn model(&self) -> AnyView {
        let hint =
            "To add one, start the server with --endpoint NAME=URL, or list it in turnproof.toml.";
        view! {
            <fieldset class="panel">
                <legend>"The model"</legend>
                <div class="fields">
                    {self.select("endpoint", "Endpoint", self.endpoint_choices(), hint)}
                    {self.field("model", "Model", "", "Its name, as that server knows it.")}
                </div>
            </fieldset>
        }
        .into_any()
    }

    fn is_chosen(&self, suite: &SuiteChoice) -> bool {
        self.form.all("suite").any(|name| name == suite.name)
    }

    fn tasks(&self) -> AnyView {
        let choice = |suite: &SuiteChoice| {
            view! {
                <label class="choice">
                    <input type="checkbox" name="suite" value=suite.name.clone() checked=self.is_chosen(suite) />
                    <span><b>{suite.name.clone()}</b><small>{format!("{}.", suite.description)}</small></span>
                    <span class="num">{counted(suite.tasks, "task")}</span>
                </label>
            }
        };
        let sets = self
            .instruction_sets
            .iter()
            .map(|name| (name.clone(), format!("The built-in ones and {name}")));
        let sets: Vec<_> =
            [(String::new(), "The built-in ones".into())].into_iter().chain(sets).collect();
        let instructions = (sets.len() > 1).then(|| {
            self.select(
                "instructions",
                "Instructions",
                sets,
                "Runs are ranked together only with the same ones.",
            )
        });
        let protocol = vec![("codechat".into(), "CodeChat-Eval".into())];
        view! {
            <fieldset class="panel">
                <legend>"The tasks"</legend>
                {self.suites.iter().map(choice).collect_view()}
                <div class="fields">
                    {self.field("limit", "Tasks from each suite", "All", "A run on part of a suite is ranked only with runs on the same part.")}
                    {self.select("protocol", "Protocol", protocol, "Refinements that must keep the behaviour, each followed by the task's tests.")}
                    {instructions}
                </div>
            </fieldset>
        }
        .into_any()
    }

    fn options(&self) -> AnyView {
        let in_use = ["seed", "concurrency", "max_tokens", "judge_model"]
            .iter()
            .any(|name| self.form.get(name).is_some());
        let scopes = vec![
            ("rest".into(), "Instructions without a rule".into()),
            ("all".into(), "Every instruction".into()),
        ];
        view! {
            <details class="panel aside" open=in_use>
                <summary><h2>"More options"</h2><span>"Seed, speed, reply length, a judge"</span></summary>
                <div class="fields">
                    {self.field("seed", "Seed", 0, "Fixes the instructions. Use the same one for runs that you will compare.")}
                    {self.field("concurrency", "Conversations at once", self.default_concurrency, "Lower it if the server is slow or limits your rate.")}
                    {self.field("max_tokens", "Longest reply, in tokens", "The server's own limit", "A reply that is cut off usually fails its turn.")}
                    {self.field("judge_model", "Judge model", "None", "Adds the instructions that syntax rules cannot decide.")}
                    {self.select("judge_endpoint", "Judge's endpoint", self.endpoint_choices(), "Used only with a judge model.")}
                    {self.select("judge_scope", "The judge decides", scopes, "The paper's judge decides every instruction.")}
                </div>
            </details>
        }
        .into_any()
    }

    fn estimate(&self) -> AnyView {
        let limit = self.form.get("limit").and_then(|text| text.parse().ok()).unwrap_or(u32::MAX);
        let chosen = self.suites.iter().filter(|suite| self.is_chosen(suite));
        let (tasks, turns) = (
            chosen.map(|suite| u64::from(suite.tasks.min(limit))).sum::<u64>(),
            u64::from(self.turns),
        );
        let read: u64 = (0..turns)
            .map(|turn| OPENING_TOKENS + turn * (INSTRUCTION_TOKENS + REPLY_TOKENS))
            .sum();
        let facts = [
            ("Conversations", count(tasks)),
            ("Calls", count(tasks * turns)),
            ("Tokens in", format!("about {}", count(tasks * read))),
            ("Tokens out", format!("about {}", count(tasks * turns * REPLY_TOKENS))),
        ];
        let basis = format!(
            "This assumes {REPLY_TOKENS} tokens a reply, with the whole history sent each turn. Reasoning and a judge \
             come on top. For a cost, multiply by your provider's prices."
        );
        let facts = facts
            .map(|(name, value)| view! { <div><dt>{name}</dt><dd>{value}</dd></div> })
            .collect_view();
        view! { <dl class="totals">{facts}</dl><p class="about after">{basis}</p> }.into_any()
    }
}
