//! An agent's tool calls in one turn, in order, with its edits and its test runs marked.

use leptos::prelude::*;
use serde_json::Value;
use turnproof_domain::{Activity, GradedTurn, ToolCall};

use crate::components::marks::badge;
use crate::format::counted;
use crate::words;

/// The arguments that say best what a call is about, in order of preference.
const GIST_FIELDS: [&str; 8] =
    ["command", "cmd", "file_path", "filePath", "path", "pattern", "query", "description"];

pub fn section(graded: &GradedTurn) -> Option<AnyView> {
    let activity = graded.turn.activity.as_ref()?;
    let item = |(position, call): (u32, &ToolCall)| {
        let marks = (
            activity
                .edits
                .contains(&position)
                .then(|| badge("Edit", "", "The files changed after this call.")),
            activity.test_runs.contains(&position).then(|| badge("Test run", "tested", "")),
        );
        let whole = call.input.as_str().map_or_else(|| format!("{:#}", call.input), String::from);
        view! {
            <li>
                <details>
                    <summary><b>{words::clipped(&call.name, 60)}</b><code>{gist(&call.input)}</code>{marks}</summary>
                    <pre>{words::clipped(&whole, 8000)}</pre>
                </details>
            </li>
        }
    };
    let items = (0..).zip(&activity.tool_calls).map(item).collect_view();
    let calls = counted(activity.tool_calls.len() as u32, "tool call");
    let section = view! {
        <section>
            <h3>"What the agent did"<small>{calls}</small></h3>
            <p class="adherence">{summary(activity, graded)}</p>
            <ol class="timeline">{items}</ol>
        </section>
    };
    Some(section.into_any())
}

fn gist(input: &Value) -> String {
    let chosen = GIST_FIELDS.iter().find_map(|name| input.get(name)).unwrap_or(input);
    let text = chosen.as_str().map_or_else(|| chosen.to_string(), String::from);
    words::clipped(&text.split_whitespace().collect::<Vec<_>>().join(" "), 200)
}

fn summary(Activity { conduct, test_runs, .. }: &Activity, graded: &GradedTurn) -> String {
    let ran = match conduct.ran_tests {
        None => "This task has no tests for it to run.",
        Some(true) if conduct.changed_code => "It ran the tests after its last edit.",
        Some(true) => "It ran the tests, and left the code as it was.",
        Some(false) if test_runs.is_empty() => "It did not run the tests.",
        Some(false) => "It ran the tests, but not after its last edit.",
    };
    let failing = match graded.grade.as_ref().and_then(|grade| grade.visible_tests_passed) {
        Some(false) => " They were failing when it stopped.",
        Some(true) if graded.outcome().passed() == Some(false) => {
            " The tests that it could run pass, but a hidden one fails."
        }
        _ => "",
    };
    let changed = if conduct.changed_tests {
        " It edited or deleted a test, which grading ignores."
    } else {
        ""
    };
    format!("{ran}{failing}{changed}")
}
