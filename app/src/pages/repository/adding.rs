//! The form that adds a repository, and the page that follows its progress.

use leptos::prelude::*;

use crate::after_form::typed_for;
use crate::components::form::{Field, Kind};
use crate::components::layout::{Heading, Panel, notice, working};
use crate::format::{count, count_of};
use crate::pages::Page;
use crate::{links, words};

const ACTION: &str = "/repositories";

pub struct AddRepositoryPage {
    /// The folders on the server in which a repository may be named.
    pub folders: Vec<String>,
    pub default_tasks: u32,
    pub max_bytes: u64,
    /// The names of the suites that are being made now.
    pub under_way: Vec<String>,
}

fn trail() -> Vec<(String, String)> {
    vec![("Suites".into(), "/suites".into())]
}

impl Page for AddRepositoryPage {
    const SECTION: &'static str = "/suites";

    fn title(&self) -> String {
        "Add a repository".into()
    }

    fn body(self) -> AnyView {
        let form = typed_for(ACTION);
        let text = |name, label, default, hint: &str| {
            form.input(Field { name, label, kind: Kind::Text, default, hint })
        };
        let folder = if self.folders.is_empty() {
            let how = "To use a folder on the server instead, list it under repository_folders in turnproof.toml.";
            view! { <p class="about">{how}</p> }.into_any()
        } else {
            let hint = format!(
                "It must be within {}. Nothing in it is changed.",
                self.folders.join(" or ")
            );
            text("folder", "Or a folder on the server", Some(""), &hint)
        };
        let tasks = form.input(Field {
            name: "tasks",
            label: "Functions to make tasks of",
            kind: Kind::Whole(1),
            default: Some(&self.default_tasks.to_string()),
            hint: "Each costs about six runs of the tests.",
        });
        let more = (
            text(
                "command",
                "Test command",
                Some("Recognised from the project"),
                "As in: npx tape test/*.js",
            ),
            text(
                "only",
                "Take functions only from",
                Some("The whole project"),
                "Files or folders, separated by spaces.",
            ),
            text(
                "tests",
                "More tests to pin",
                Some("Those found by name"),
                "Files or folders, separated by spaces.",
            ),
            text(
                "link",
                "Untracked files that the tests need",
                Some("None"),
                "They are read in place.",
            ),
            text(
                "report",
                "The command's report",
                Some("Found by itself"),
                "A file, a folder or a pattern.",
            ),
            form.tick("allow_failing", "Set aside the tests that already fail"),
        );
        let names = ["command", "only", "tests", "link", "report", "allow_failing"];
        let more = form.aside(
            "Tests and files",
            "For a project that is not recognised by itself",
            &names,
            more,
        );
        let archive = format!(
            "A .zip or .tar.gz file of up to {} MiB. Include node_modules; other dependencies must be installed on the server.",
            count(self.max_bytes >> 20)
        );
        let under_way = self.under_way.into_iter().map(|name| {
            let link = view! { <a href=links::adding_repository(&name)>"See its progress"</a> };
            notice("", format!("{name} is being added."), link)
        });
        let name = text("name", "Name of the suite", None, "");
        let replace = form.tick("replace", "Replace any suite with the same name");
        view! {
            <Heading title="Add a repository" answer="It needs only tests that pass. They run in a sandbox, and no model is called." trail=trail() />
            {under_way.collect_view()}
            <form class="new-repository" method="post" action=ACTION enctype="multipart/form-data">
                <Panel id="project" title="The project" about="Python, JavaScript, TypeScript, Go, Rust or Java. Likely secrets are left out, and you will see which.">
                    <div class="fields two">
                        {name}
                        {tasks}
                        <div class="field">
                            <label for="archive">"An archive"</label>
                            <input id="archive" type="file" name="archive" aria-describedby="archive-hint" />
                            <small id="archive-hint">{archive}</small>
                        </div>
                        {folder}
                        {replace}
                    </div>
                </Panel>
                {more}
                <div>
                    <button class="button primary">"Make the suite"</button>
                </div>
            </form>
        }
        .into_any()
    }
}

#[derive(Clone, Debug)]
pub enum Adding {
    UnderWay { stage: &'static str, done: usize, total: usize },
    Failed(String),
}

pub struct AddingRepositoryPage {
    pub name: String,
    pub state: Adding,
}

impl Page for AddingRepositoryPage {
    const SECTION: &'static str = "/suites";

    fn title(&self) -> String {
        format!("Adding {}", self.name)
    }

    fn is_waiting(&self) -> bool {
        matches!(self.state, Adding::UnderWay { .. })
    }

    fn body(self) -> AnyView {
        let title = self.title();
        let (answer, state) = match self.state {
            Adding::UnderWay { stage, done, total } => {
                let so_far = if total > 0 {
                    format!(": {}", count_of(done as u32, total as u32))
                } else {
                    String::new()
                };
                (
                    "This takes some minutes, and goes on if you leave the page.",
                    working(done, total, format!("{stage}{so_far}.")),
                )
            }
            Adding::Failed(why) => {
                let (cause, output) = why.split_once('\n').unwrap_or((&why, ""));
                let cause = format!("{}.", words::capitalised(cause.trim_end_matches(':')));
                let output = (!output.is_empty())
                    .then(|| view! { <pre class="panel" tabindex="0">{output.to_owned()}</pre> });
                let again = view! { <a class="button" href=ACTION>"Try again"</a> };
                ("No suite was made.", (notice("bad", cause, again), output).into_any())
            }
        };
        view! {
            <Heading title=title answer=answer trail=trail() />
            {state}
        }
        .into_any()
    }
}
