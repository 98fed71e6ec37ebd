//! The choices that make a run.

use leptos::prelude::*;
use turnproof_domain::{Effort, Gate, ProtocolId, Run};

use super::{NewRunPage, SuiteChoice};
use crate::components::form::{Field, Kind, hidden};
use crate::format::counted;
use crate::{links, protocols};

pub fn all(page: &NewRunPage) -> AnyView {
    let own_fields = |protocol| protocols::view(protocol).form_fields(&page.form);
    let own = page.repeated.is_none().then(|| ProtocolId::all().map(own_fields).collect_view());
    (
        models(page),
        page.repeated.as_ref().map_or_else(|| tasks(page), repeated),
        manner(page),
        remedies(page),
        own,
        options(page),
    )
        .into_any()
}

fn choices(all: &[(&str, &str)]) -> Vec<(String, String)> {
    all.iter().map(|(value, text)| (value.to_string(), text.to_string())).collect()
}

fn manner(page: &NewRunPage) -> AnyView {
    let replies = choices(&[
        ("", "Whole programs"),
        ("diff", "Diffs, applied leniently"),
        ("strict-diff", "Diffs, applied strictly"),
    ]);
    let agents = choices(&[("", "None: the model itself")])
        .into_iter()
        .chain(page.agents.iter().map(|name| (name.clone(), name.clone())));
    let levels = Effort::ALL.map(|effort| (effort.to_string(), crate::words::capitalised(effort)));
    let efforts = choices(&[("", "The model's or the agent's own")]).into_iter().chain(levels);
    let fields = (
        page.form.select(
            "replies",
            "Replies",
            replies,
            "A diff that is empty or does not apply fails its turn.",
        ),
        page.form.select(
            "agent",
            "Coding agent",
            agents.collect(),
            "Claude Code, Codex, Gemini CLI and others appear once they are installed.",
        ),
        page.form.select(
            "reasoning_effort",
            "Reasoning effort",
            efforts.collect(),
            "It holds for an agent's calls too. Not every model takes every level.",
        ),
        added_files(page),
    );
    let names = ["replies", "agent", "reasoning_effort", "file_text_1"];
    page.form.aside(
        "How it is asked",
        "An agent, its AGENTS.md, reasoning effort, or diffs",
        &names,
        fields,
    )
}

fn added_files(page: &NewRunPage) -> AnyView {
    let rows = NewRunPage::file_rows(&page.form).max(1)
        + usize::from(page.form.get("action") == Some("add-file"));
    let row = |row: usize| {
        let (path, text) = NewRunPage::file_fields(row);
        let hints = if row == 0 {
            [
                "Its path in the agent's working copy.",
                "Compare the run with one that lacks the file to see what it buys.",
            ]
        } else {
            ["", ""]
        };
        let field = Field {
            name: &path,
            label: "File to add",
            kind: Kind::Text,
            default: Some(super::DEFAULT_FILE),
            hint: hints[0],
        };
        (page.form.input(field), page.form.text_area(&text, "Its text", hints[1]))
    };
    view! {
        <div class="fields two whole-row">{(0..rows).map(row).collect_view()}</div>
        <div><button class="button" name="action" value="add-file" formnovalidate>"Add another file"</button></div>
    }
    .into_any()
}

fn remedies(page: &NewRunPage) -> AnyView {
    let gates = choices(&[
        ("", "None"),
        ("base", "On the base tests, as a developer has them"),
        ("all", "On all tests"),
    ]);
    let prompt = Field {
        name: "system_prompt",
        label: "Your own system prompt",
        kind: Kind::Text,
        default: Some("None"),
        hint: "Added to the protocol's, such as: Say what you keep the same.",
    };
    let fields = (
        page.form.select(
            "gate",
            "Regression gate",
            gates,
            "A turn that newly fails a test is sent back, and then rolled back.",
        ),
        whole(
            page,
            "gate_retries",
            "Retries before a rollback",
            &Gate::RETRIES.to_string(),
            "Compare the run with an ungated one to see what it buys.",
        ),
        page.form.input(prompt),
    );
    page.form.aside(
        "Remedies",
        "The regression gate, or a system prompt",
        &["gate", "gate_retries", "system_prompt"],
        fields,
    )
}

fn endpoint(page: &NewRunPage, name: &str, label: &str, hint: &str) -> AnyView {
    let choices =
        page.endpoints.iter().map(|(name, host)| (name.clone(), format!("{name} ({host})")));
    page.form.select(name, label, choices.collect(), hint)
}

fn models(page: &NewRunPage) -> AnyView {
    let is_filled = |row: &usize| page.form.get(&NewRunPage::model_fields(*row).1).is_some();
    let filled = (0..page.max_models).rfind(is_filled).map_or(1, |last| last + 1);
    let rows = (filled + usize::from(page.form.get("action") == Some("add"))).min(page.max_models);
    let row = |row: usize| {
        let (endpoint_name, name) = NewRunPage::model_fields(row);
        let (number, hints) = match row {
            0 => (
                String::new(),
                ["A vendor appears when its key is set.", "Its name, as that server knows it."],
            ),
            _ => (format!(" {}", row + 1), ["", ""]),
        };
        let model = Field {
            name: &name,
            label: &format!("Model{number}"),
            kind: Kind::Text,
            default: (row > 0).then_some("None"),
            hint: hints[1],
        };
        (
            endpoint(page, &endpoint_name, &format!("Endpoint{number}"), hints[0]),
            page.form.input(model),
        )
    };
    let add = (rows < page.max_models).then(|| {
        view! {
            <button class="button more" name="action" value="add" formnovalidate>
                "Add a model to compare"
            </button>
        }
    });
    view! {
        <fieldset class="panel">
            <legend>"The models"</legend>
            <div class="fields two">{(0..rows).map(row).collect_view()}</div>
            {add}
            {super::endpoint_help(page.settings_file.as_deref())}
        </fieldset>
    }
    .into_any()
}

fn repeated(run: &Run) -> AnyView {
    let cohort = run.cohort();
    view! {
        <fieldset class="panel">
            <legend>"The tasks"</legend>
            <p>
                "The same as in "
                <a href=links::run(&run.id)>{format!("the run of {}", run.name())}</a>
                {format!(": {}; {}.", cohort.title, cohort.settings)}
            </p>
            {hidden("repeat", &run.id)}
        </fieldset>
    }
    .into_any()
}

fn whole(page: &NewRunPage, name: &str, label: &str, default: &str, hint: &str) -> AnyView {
    page.form.input(Field {
        name,
        label,
        kind: Kind::Whole((!matches!(name, "seed" | "gate_retries")).into()),
        default: Some(default),
        hint,
    })
}

fn tasks(page: &NewRunPage) -> AnyView {
    let choice = |suite: &SuiteChoice| {
        view! {
            <label class="choice">
                <input
                    type="checkbox"
                    name="suite"
                    value=suite.name.clone()
                    checked=page.form.all("suite").any(|name| name == suite.name)
                />
                <span>
                    <b>{suite.name.clone()}</b>
                    <small>{format!("{}.", suite.description)}</small>
                </span>
                <span class="num">{(suite.tasks > 0).then(|| counted(suite.tasks, "task"))}</span>
            </label>
        }
    };
    let sets = page
        .instruction_sets
        .iter()
        .map(|name| (name.clone(), format!("The built-in ones and {name}")));
    let sets: Vec<_> =
        [(String::new(), "The built-in ones".into())].into_iter().chain(sets).collect();
    let instructions = (sets.len() > 1).then(|| {
        page.form.select(
            "instructions",
            "Instructions",
            sets,
            "Runs are ranked together only with the same ones.",
        )
    });

    let named = ProtocolId::all().map(|id| (id.to_string(), id.scoring().title().into()));
    let protocol = choices(&[("", "The suite's own")]).into_iter().chain(named).collect();
    let fields = (
        whole(
            page,
            "limit",
            "Tasks from each suite",
            "All",
            "A run on part of a suite is ranked only with runs on the same part.",
        ),
        page.form.input(Field {
            name: "tasks",
            label: "Or only these ids",
            kind: Kind::Text,
            default: Some("All"),
            hint: "With commas between them. */Go-Gin is every back end in that framework.",
        }),
        whole(
            page,
            "samples",
            "Samples per task",
            "1",
            "Each is a conversation with instructions of its own.",
        ),
        page.form.select(
            "protocol",
            "Protocol",
            protocol,
            "Where a suite takes either, its own is static. Dynamic gives feedback on what fails.",
        ),
        instructions,
    );
    view! {
        <fieldset class="panel">
            <legend>"The tasks"</legend>
            {page.suites.iter().map(choice).collect_view()}
            <div class="fields two">{fields}</div>
        </fieldset>
    }
    .into_any()
}

fn options(page: &NewRunPage) -> AnyView {
    let text = |name, label, default, hint| {
        page.form.input(Field { name, label, kind: Kind::Text, default: Some(default), hint })
    };
    let scopes = vec![
        ("rest".into(), "Instructions without a rule".into()),
        ("all".into(), "Every instruction".into()),
    ];
    let settings = (
        whole(
            page,
            "concurrency",
            "Conversations at once",
            unless_repeated(page, &page.default_concurrency.to_string()),
            "At most. It falls while the server limits your rate.",
        ),
        whole(
            page,
            "max_tokens",
            "Longest reply, in tokens",
            unless_repeated(page, "The server's own limit"),
            "A reply that is cut off usually fails its turn.",
        ),
        text(
            "history",
            "Earlier turns shown",
            unless_repeated(page, "full"),
            "full, last-N such as last-2, or recap: the task, the instructions so far and the \
             latest code.",
        ),
        text(
            "temperature",
            "Temperature",
            unless_repeated(page, "0"),
            "From 0 to 2, or none. It is left out for a model that refuses it.",
        ),
    );
    let design = page.repeated.is_none().then(|| {
        (
            whole(
                page,
                "seed",
                "Seed",
                "0",
                "Fixes the instructions. Use the same one for runs that you will compare.",
            ),
            page.form.select(
                "context",
                "Repository context",
                vec![(String::new(), "In the prompt".into()), ("false".into(), "Left out".into())],
                "Only tasks within real projects have any.",
            ),
            endpoint(page, "judge_endpoint", "Judge's endpoint", "Used only with a judge model."),
            text(
                "judge_model",
                "Judge model",
                "None",
                "Adds the instructions that syntax rules cannot decide.",
            ),
            page.form.select(
                "judge_scope",
                "The judge decides",
                scopes,
                "The paper's judge decides every instruction.",
            ),
        )
    });
    let names =
        ["seed", "concurrency", "max_tokens", "temperature", "history", "context", "judge_model"];
    page.form.aside(
        "More options",
        "Speed, reply length, seed, a judge",
        &names,
        (settings, design),
    )
}

/// Returns what an empty field means: its default, or "As before" when a run is repeated.
fn unless_repeated<'a>(page: &NewRunPage, default: &'a str) -> &'a str {
    if page.repeated.is_some() { "As before" } else { default }
}
