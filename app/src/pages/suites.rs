//! What a run can be made from, and how a team adds its own.

use leptos::prelude::*;
use turnproof_domain::{Instruction, Role};

use super::{Page, SuiteChoice};
use crate::components::layout::{Heading, Panel, Table, columns, confirmed_button, link_button};
use crate::format::count;
use crate::links;
use crate::reader::may;

const SUITE_EXAMPLE: &str = include_str!("../../../docs/examples/billing.toml");
const INSTRUCTIONS_EXAMPLE: &str = include_str!("../../../docs/examples/house-style.toml");

pub struct SuitesPage {
    pub suites: Vec<SuiteChoice>,
    pub instruction_sets: Vec<(String, Vec<Instruction>)>,
    /// The names of the suites that cannot be removed.
    pub built_in: Vec<&'static str>,
}

impl Page for SuitesPage {
    const SECTION: &'static str = "/suites";

    fn title(&self) -> String {
        "Suites".into()
    }

    fn body(self) -> AnyView {
        let suites = self.suites.into_iter().map(|suite| {
            let page = suite.is_ready.then(|| links::suite(&suite.name));
            let is_own = !self.built_in.contains(&&*suite.name);
            let removal = is_own.then(|| format!("/suites/{}/remove", links::encode(&suite.name)));
            row(
                suite.name,
                page,
                format!("{}.", suite.description),
                if suite.tasks > 0 { count(suite.tasks) } else { crate::format::UNDEFINED.into() },
                "suite",
                removal,
            )
        });
        let sets = self.instruction_sets.into_iter().map(|(name, all)| {
            let ruled = all.iter().filter(|one| one.rules.is_some()).count() as u32;
            let removal = format!("/suites/instructions/{}/remove", links::encode(&name));
            row(
                name,
                None,
                format!(
                    "Instructions: {} with rules, {} for a judge.",
                    count(ruled),
                    count(all.len() as u32 - ruled)
                ),
                String::new(),
                "instructions",
                Some(removal),
            )
        });
        let rows: Vec<_> = suites.chain(sets).collect();
        let forms = may(Role::Member).then(|| view! {
            <div class="pair">
                <Panel
                    id="suite"
                    title="Add your own tasks"
                    about="A TOML or JSON Lines file. Each task has a prompt, an entry point, and either inputs with a reference or test code. Every task is tried before the suite is added."
                >
                    {form("suite", "Suite file", "Check and add the suite", SUITE_EXAMPLE)}
                </Panel>
                <Panel
                    id="instructions"
                    title="Add your own instructions"
                    about="A TOML file. They join the built-in ones in the runs that choose them. One without rules needs a judge model."
                >
                    {form(
                        "instructions",
                        "Instructions file",
                        "Check and add the instructions",
                        INSTRUCTIONS_EXAMPLE,
                    )}
                </Panel>
            </div>
        });
        let answer =
            "Models have seen the public tasks. Your own tell you more about your own work.";
        view! {
            <Heading title="Suites" answer=answer>
                <span class="actions">
                    {link_button(Role::Admin, "/repositories".into(), "Add a repository")}
                </span>
            </Heading>
            <section class="panel">
                <Table label="Suites" head=columns(["Name", "About", ">Tasks", ">Start", ">Remove"])>
                    {rows}
                </Table>
            </section>
            {forms}
        }
        .into_any()
    }
}

fn row(
    name: String,
    page: Option<String>,
    about: String,
    tasks: String,
    field: &str,
    removal: Option<String>,
) -> AnyView {
    let (href, label) =
        (links::with_query("/runs/new", &[(field, Some(name.clone()))]), format!("Run {name}"));
    view! {
        <tr>
            <th scope="row">
                <a href=page>
                    <b>{name}</b>
                </a>
            </th>
            <td>{about}</td>
            <td class="num">{tasks}</td>
            <td class="num">
                {may(Role::Member)
                    .then(|| {
                        view! {
                            <a href=href aria-label=label>
                                "Run"
                            </a>
                        }
                    })}
            </td>
            <td class="num">
                {removal.map(|action| confirmed_button(action, "Remove…", "Remove; its runs stay"))}
            </td>
        </tr>
    }
    .into_any()
}

fn form(
    kind: &'static str,
    label: &'static str,
    action: &'static str,
    example: &'static str,
) -> AnyView {
    view! {
        <form class="fields single" method="post" action="/suites" enctype="multipart/form-data">
            <input type="hidden" name="kind" value=kind />
            <div class="field">
                <label for=format!("{kind}-file")>{label}</label>
                <input id=format!("{kind}-file") type="file" name="file" required />
            </div>
            <label class="tick">
                <input type="checkbox" name="replace" value="true" />
                "Replace any with the same name"
            </label>
            <div>
                <button class="button">{action}</button>
            </div>
        </form>
        <details class="example">
            <summary>"An example"</summary>
            <pre tabindex="0">{example}</pre>
            <a
                download=format!("{kind}.toml")
                href=format!("data:application/toml,{}", links::encode(example))
            >
                "Download it"
            </a>
        </details>
    }
    .into_any()
}
