//! The page that starts a run, and first estimates what it will cost.

mod estimate;
mod fields;

use leptos::prelude::*;
use turnproof_domain::{Digest, Forecast, Run};

use super::Page;
use crate::components::form::{Typed, once, refusal};
use crate::components::layout::Heading;
use crate::format::dollars;

const DEFAULT_FILE: &str = "AGENTS.md";

pub struct SuiteChoice {
    pub name: String,
    pub description: &'static str,
    pub tasks: u32,
    /// Whether the suite can be used without a download.
    pub is_ready: bool,
}

pub enum FormState {
    Unchecked,
    Checked(Box<Forecast>),
    Refused(String),
}

pub struct NewRunPage {
    /// The name and host of each endpoint.
    pub endpoints: Vec<(String, String)>,
    /// The path of `turnproof.toml`, if the reader may know it.
    pub settings_file: Option<String>,
    pub suites: Vec<SuiteChoice>,
    pub instruction_sets: Vec<String>,
    /// The names of the installed agents.
    pub agents: Vec<String>,
    /// The earlier run that is being repeated, if any.
    pub repeated: Option<Run>,

    pub default_concurrency: u32,
    pub max_models: usize,
    pub form: Typed,
    pub state: FormState,
}

impl NewRunPage {
    /// The names of the fields for a model's endpoint and for the model, counting from 0.
    pub fn model_fields(row: usize) -> (String, String) {
        let suffix = if row == 0 { String::new() } else { format!("_{}", row + 1) };
        (format!("endpoint{suffix}"), format!("model{suffix}"))
    }

    /// The names of the fields for an added file's path and for its text, counting from 0.
    pub fn file_fields(row: usize) -> (String, String) {
        (format!("file_path_{}", row + 1), format!("file_text_{}", row + 1))
    }

    /// Counts the added files that a form has fields for.
    fn file_rows(form: &Typed) -> usize {
        form.0.iter().filter(|(name, _)| name.starts_with("file_text_")).count()
    }

    /// Lists the path and the text of each added file. A browser sends every line break as CRLF.
    pub fn added_files(form: &Typed) -> impl Iterator<Item = (String, String)> {
        (0..Self::file_rows(form))
            .map(Self::file_fields)
            .filter(|(_, text)| form.get(text).is_some())
            .map(|(path, text)| {
                (
                    form.get(&path).unwrap_or(DEFAULT_FILE).into(),
                    form.or_stored(&text, None).replace("\r\n", "\n"),
                )
            })
    }

    /// Returns a digest of the form that changes with any choice that could change the estimate.
    pub fn fingerprint(form: &Typed) -> String {
        let is_idle = |name: &str| {
            let model = name.replace("endpoint", "model");
            matches!(name, "action" | "checked" | "budget") || form.get(&model).is_none()
        };
        Digest::of_json(&form.0.iter().filter(|(name, _)| !is_idle(name)).collect::<Vec<_>>()).0
    }
}

impl Page for NewRunPage {
    const SECTION: &'static str = "/runs/new";

    fn title(&self) -> String {
        "New run".into()
    }

    fn body(self) -> AnyView {
        let outcome = match &self.state {
            FormState::Unchecked => None,
            FormState::Checked(forecast) => {
                let text = format!(
                    "The checks passed and each model answered. Nothing has started.{}",
                    forecast
                        .cost
                        .map(|cost| format!(" It should cost about {}.", dollars(Some(cost))))
                        .unwrap_or_default()
                );
                let text = [text]
                    .into_iter()
                    .chain(forecast.warnings.clone())
                    .collect::<Vec<_>>()
                    .join(" ");
                let tone = if forecast.warnings.is_empty() { "good" } else { "caution" };
                Some(
                    view! {
                        <div class=format!("notice {tone}") role="status">
                            <p>{text}</p>
                            <a href="#estimate">"See the estimate, and start"</a>
                        </div>
                    }
                    .into_any(),
                )
            }
            FormState::Refused(why) => Some(refusal(why)),
        };
        let answer = "Each task is a conversation of up to about ten calls: your own code or a \
                      first draft, and then requests to change it.";
        let (fields, estimate) = (fields::all(&self), estimate::panel(&self));
        view! {
            <Heading title="New run" answer=answer />
            {outcome}
            <form class="new-run" method="post" action="/runs/new">
                // Enter presses a form's first button, so this hidden one only checks and starts no
                // run.
                <button name="action" value="check" hidden></button>
                <div>{fields}</div>
                {estimate}
                {once()}
            </form>
        }
        .into_any()
    }
}

pub(super) fn endpoint_help(settings_file: Option<&str>) -> AnyView {
    let place = settings_file.unwrap_or("turnproof.toml, in the server's data folder").to_owned();
    view! {
        <details class="example">
            <summary>"How to add an endpoint"</summary>
            <p>
                "OpenAI, Anthropic and Gemini appear when the server starts with " <code>"OPENAI_API_KEY"</code> ", "
                <code>"ANTHROPIC_API_KEY"</code> " or " <code>"GEMINI_API_KEY"</code>
                " set. For any other, whoever runs the server adds these lines to " <b class="paths">{place}</b>
                " and restarts it. The provider can also be openai-responses, azure, anthropic or gemini."
            </p>
            <pre>{include_str!("endpoint.toml")}</pre>
        </details>
    }
    .into_any()
}
