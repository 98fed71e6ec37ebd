//! How strong are this repository's tests, and what do they miss?

use std::collections::BTreeMap;

use leptos::prelude::*;
use turnproof_domain::{Repository, Role, Suite, Survivor, Task};

use crate::components::layout::{Heading, Panel, Table, columns, facts, figure, link_button};
use crate::format::{count, count_of, counted, percent, seconds};
use crate::{links, words};

/// The longest list of files or tests that is shown.
const MAX_ROWS: usize = 500;

/// `left_out` is the panel of the functions that are no tasks.
pub fn body(suite: &Suite, repository: &Repository, left_out: Option<AnyView>) -> AnyView {
    let tests = &repository.tests;
    let answer = format!(
        "{} from your repository. Its {} catch {} of small mutations in them.",
        counted(suite.tasks.len() as u32, "function"),
        counted(tests.passing.len() as u32, "test"),
        percent(suite.mean_strength()),
    );
    let name = suite.name.clone();
    let run = link_button(
        Role::Member,
        links::with_query("/runs/new", &[("suite", Some(name.clone()))]),
        "Run",
    );
    let rows = suite.tasks.iter().filter_map(task).collect_view();
    let set_up = facts(
        "",
        [
            ("Test command", tests.plain_command.join(" ")),
            ("One run of the tests", seconds(Some(tests.seconds * 1000.0))),
            ("Toolchain", repository.toolchain.identity.clone()),
            ("Files in the snapshot", count(repository.snapshot.0.len() as u64)),
            ("Pinned tests", words::clipped(&tests.pinned.join(", "), 600)),
            ("Version", suite.digest.short().to_owned()),
        ],
    );
    let lists = (
        survivors(&repository.survivors),
        left_out,
        reasons(
            "files-left-out",
            "Files left out",
            "File",
            "No model sees these, and the tests run without them.",
            &repository.withheld,
        ),
        reasons(
            "tests-set-aside",
            "Tests set aside",
            "Test",
            "These decide nothing.",
            &tests.set_aside,
        ),
    );
    view! {
        <Heading title=name answer=answer trail=vec![("Suites".into(), "/suites".into())]>
            <span class="actions">{run}</span>
        </Heading>
        <Panel id="tasks" title="Tasks" about="Strength is the share of small mutations in a function that compile and that a test catches. A task needs half.">
            <Table label="Tasks" head=columns(["Function", ">Strength"]) class="dense listing">{rows}</Table>
        </Panel>
        {lists}
        <Panel id="set-up" title="How it is tested" about="Each turn runs on a private copy, without a network. The pinned tests and the runner's settings are laid over it.">
            {set_up}
        </Panel>
    }
    .into_any()
}

fn task(task: &Task) -> Option<AnyView> {
    let target = task.extras.target.as_ref()?;
    let strength =
        figure(percent(Some(target.strength())), count_of(target.caught, target.mutations));
    Some(view! { <tr>{function(&task.id, "")}{strength}</tr> }.into_any())
}

/// Renders a task's id as its function's name above its file.
fn function(id: &str, line: &str) -> AnyView {
    let (path, name) = id.split_once("::").unwrap_or(("", id));
    view! { <th scope="row" class="paths">{name.to_owned()}<small>{format!("{path}{line}")}</small></th> }.into_any()
}

fn survivors(all: &[Survivor]) -> Option<AnyView> {
    let row = |one: &Survivor| {
        view! {
            <tr>
                {function(&one.task_id, &format!(", line {}", one.line))}
                <td data-label="The code"><code>{one.before.clone()}</code></td>
                <td data-label="Became"><code>{one.after.clone()}</code></td>
            </tr>
        }
    };
    let rows = all.iter().map(row).collect_view();
    let about = format!(
        "Every test still passed after each of these {}. Most show a missing test, and a few do not change what the code does.",
        counted(all.len() as u32, "change")
    );
    let panel = view! {
        <Panel id="survivors" title="Mutations that survived" about=about>
            <Table label="Mutations that survived" head=columns(["Function", "The code", "Became"]) class="cases named">{rows}</Table>
        </Panel>
    };
    (!all.is_empty()).then(|| panel.into_any())
}

fn reasons(
    id: &'static str,
    title: &'static str,
    heading: &'static str,
    about: &str,
    all: &BTreeMap<String, String>,
) -> Option<AnyView> {
    let row = |(name, why): (&String, &String)| {
        view! { <tr><th scope="row" class="paths">{name.clone()}</th><td>{words::capitalised(why)}</td></tr> }
    };
    let rows = all.iter().take(MAX_ROWS).map(row).collect_view();
    let about = match all.len() {
        ..=MAX_ROWS => about.to_owned(),
        many => format!("{about} The first {} are shown.", count_of(MAX_ROWS as u32, many as u32)),
    };
    let panel = view! {
        <Panel id=id title=title about=about>
            <Table label=title head=columns([heading, "Why"]) class="dense listing">{rows}</Table>
        </Panel>
    };
    (!all.is_empty()).then(|| panel.into_any())
}
