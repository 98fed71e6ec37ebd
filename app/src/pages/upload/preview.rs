//! The preview of an upload: how it was understood, and the controls to correct that.

use leptos::prelude::*;
use turnproof_domain::{ColumnPreview, Preview, Remark, RunPreview, Target};

use super::passed_over;
use crate::components::form::{Typed, once, was};
use crate::components::layout::{Heading, Panel, Table, columns};
use crate::components::marks::badge;
use crate::format::{count, count_of, counted};
use crate::pages::Page;
use crate::words::{capitalised, clipped};

/// How many turns a column can be assigned to. A table with more columns offers one per column.
const TURNS_OFFERED: u32 = 10;
const MAX_COLUMNS_SHOWN: usize = 100;

pub struct PreviewPage {
    pub token: String,
    pub preview: Preview,
    /// The names of the suites that are known here.
    pub suites: Vec<String>,
    /// The user's choices so far.
    pub asked: Typed,
    /// Why the last attempt to import failed.
    pub failure: Option<String>,
}

impl Page for PreviewPage {
    const SECTION: &'static str = "/upload";

    fn title(&self) -> String {
        "Check the upload".into()
    }

    fn body(self) -> AnyView {
        let preview = &self.preview;
        let files: Vec<_> = (preview.files.iter())
            .map(|file| {
                badge(
                    clipped(
                        &[&[format!("{}: {}", file.name, file.format)], &file.details[..]]
                            .concat()
                            .join(", "),
                        120,
                    ),
                    "file",
                    "",
                )
            })
            .collect();
        let failure = self.failure.clone().filter(|_| preview.errors.is_empty());
        let failure = failure.map(|why| {
            view! {
                <div class="notice bad" role="alert">
                    <p>{format!("Nothing was imported: {why}.")}</p>
                </div>
            }
        });
        let more = preview.warning_count as usize
            - preview.warnings.len().min(preview.warning_count as usize);
        let (errors, warnings) = (
            remarks("bad", "To fix", &preview.errors, 0),
            remarks("caution", "Worth knowing", &preview.warnings, more),
        );
        let (layout, passed_over) =
            (passed_over::layout(preview, &self.asked), passed_over::rows(preview, &self.asked));
        let (runs, mapping, settings) = (self.runs(), self.mapping(), self.settings());
        view! {
            <Heading
                title="Check the upload"
                answer=self.answer()
                trail=vec![("Upload".into(), "/upload".into())]
            >
                {files}
            </Heading>
            {failure}
            <form class="new-run" action=format!("/upload/{}", self.token)>
                <div>{errors}{runs}{passed_over}{warnings}{layout}{mapping}</div>
                {settings}
                {once()}
            </form>
        }
        .into_any()
    }
}

impl PreviewPage {
    fn answer(&self) -> String {
        let Preview { runs, errors, .. } = &self.preview;
        let total = |of: fn(&RunPreview) -> u32| runs.iter().map(of).sum::<u32>();
        let (judged, turns) = (
            total(|run| run.passed + run.failed),
            total(|run| run.passed + run.failed + run.ungraded),
        );
        match errors.is_empty() {
            true => format!(
                "This makes {}, with {} in all, {} of them with a verdict. Nothing is stored yet.",
                counted(runs.len() as u32, "run"),
                counted(turns, "turn"),
                count(judged)
            ),
            false => "This cannot be imported as it is read now. Change how it is read below, or \
                      fix the file and upload it again."
                .into(),
        }
    }

    fn runs(&self) -> Option<AnyView> {
        let row = |run: &RunPreview| {
            let suites = run.suites.iter().map(|suite| {
                let partial = suite.of.filter(|of| *of > suite.tasks);
                let tasks = partial.map_or_else(
                    || counted(suite.tasks, "task"),
                    |of| format!("{} tasks, partial", count_of(suite.tasks, of)),
                );
                view! { <small>{format!("{}: {tasks}", suite.name)}</small> }
            });
            let figures = [run.conversations, run.turns, run.passed, run.failed, run.ungraded]
                .map(|number| view! { <td class="num">{count(number)}</td> });
            view! {
                <tr>
                    <th scope="row">{run.model.clone()}{suites.collect_view()}</th>
                    {figures.collect_view()}
                </tr>
            }
        };
        let rows = self.preview.runs.iter().map(row).collect_view();
        let head = columns([
            "Model",
            ">Conversations",
            ">Turns in each",
            ">Passed",
            ">Failed",
            ">No verdict",
        ]);
        (self.preview.errors.is_empty()).then(|| {
            view! {
                <Panel
                    id="runs"
                    title="The runs"
                    about="One for each model. A partial run is not ranked with full ones."
                >
                    <Table label="Runs" head=head>
                        {rows}
                    </Table>
                </Panel>
            }
            .into_any()
        })
    }

    fn mapping(&self) -> Option<AnyView> {
        let shown = self.preview.columns.iter().take(MAX_COLUMNS_SHOWN);
        let turns = TURNS_OFFERED.max(shown.len() as u32);
        let rows: Vec<_> = shown.map(|one| column(one, turns, &self.asked)).collect();
        (!rows.is_empty()).then(|| {
            view! {
                <Panel
                    id="columns"
                    title="The columns"
                    about="Each is read by its name. Change any that is wrong, and update the preview."
                >
                    <Table
                        label="Columns"
                        head=columns(["Column", "Read as", "Examples"])
                        class="mapping"
                    >
                        {rows}
                    </Table>
                </Panel>
            }
            .into_any()
        })
    }

    fn settings(&self) -> AnyView {
        let (runs, address) = (&self.preview.runs, format!("/upload/{}", self.token));
        let can_regrade = !runs.is_empty() && runs.iter().all(|run| run.can_regrade);
        let why = match can_regrade {
            true => "Otherwise the run is labelled self-reported. It can be regraded later too.",
            false => {
                "That needs replies or code, on a suite that is known here. The run will be \
                 labelled self-reported."
            }
        };
        let suites = self
            .suites
            .iter()
            .map(|name| view! { <option value=name.clone()></option> })
            .collect_view();
        let [model, suite, reward] =
            ["model", "suite", "pass_reward"].map(|name| self.asked.get(name).map(str::to_owned));
        let regrade = self.asked.get("regrade").is_some() && can_regrade;
        let has_rewards = self.preview.files.iter().any(|file| file.format.starts_with("Harbor"));
        let reward = has_rewards.then(|| {
            view! {
                <div class="field">
                    <label for="pass_reward">"Least reward that passes"</label>
                    <input id="pass_reward" name="pass_reward" type="number" step="any" placeholder="1" value=reward />
                </div>
            }
        });
        view! {
            <Panel
                id="import"
                title="Import"
                about="The model and the suite are for rows that name none."
            >
                <div class="fields">
                    <div class="field">
                        <label for="model">"Model"</label>
                        <input id="model" name="model" value=model />
                    </div>
                    <div class="field">
                        <label for="suite">"Suite"</label>
                        <input id="suite" name="suite" list="suites" value=suite />
                        <datalist id="suites">{suites}</datalist>
                    </div>
                    {reward}
                    <div class="field">
                        <label class="tick">
                            <input
                                type="checkbox"
                                name="regrade"
                                value="true"
                                checked=regrade
                                disabled=!can_regrade
                            />
                            "Check the verdicts with our grader"
                        </label>
                        <small>{why}</small>
                    </div>
                </div>
                <div class="buttons">
                    <button class="button">"Update the preview"</button>
                    <button class="button primary" formmethod="post">
                        "Import"
                    </button>
                </div>
                <button class="quiet" formmethod="post" formaction=format!("{address}/discard")>
                    "Discard this upload"
                </button>
            </Panel>
        }
        .into_any()
    }
}

fn column(column: &ColumnPreview, turns: u32, asked: &Typed) -> AnyView {
    // Mark a detected mapping with `was`, so that it is not taken for the user's own choice.
    let name = format!("map.{}", column.name);
    let found = asked.get(&name).is_none().then(|| was(&name, column.target));
    let last = if let Target::PassedAt(turn) = column.target { turn.min(998) + 1 } else { 0 }
        .max(turns - 1);
    let targets = [Target::Ignore]
        .into_iter()
        .chain(Target::FIELDS.map(Target::Field))
        .chain((0..=last).map(Target::PassedAt));
    let option = |target: Target| {
        let text = match target {
            Target::Ignore => "Not used".into(),
            Target::PassedAt(turn) => format!("passed, at turn {turn}"),
            field => field.to_string(),
        };
        view! {
            <option value=target.to_string() selected=target == column.target>
                {text}
            </option>
        }
    };
    view! {
        <tr class:unused=column.target == Target::Ignore>
            <th scope="row">{clipped(&column.name, 60)}</th>
            <td class="field">
                <select
                    name=name
                    aria-label=format!("Read {} as", clipped(&column.name, 60))
                >
                    {targets.map(option).collect_view()}
                </select>
                {found}
            </td>
            <td>
                {column
                    .examples
                    .iter()
                    .map(|text| view! { <code>{text.clone()}</code> })
                    .collect_view()}
            </td>
        </tr>
    }
    .into_any()
}

fn remarks(
    tone: &'static str,
    title: &'static str,
    remarks: &[Remark],
    more: usize,
) -> Option<AnyView> {
    let item = |remark: &Remark| {
        view! {
            <li>
                {remark.place.clone().map(|place| view! { <b>{format!("{place}: ")}</b> })}
                {if remark.place.is_some() { remark.text.clone() } else { capitalised(&remark.text) }}
            </li>
        }
    };
    let more = (more > 0).then(|| view! { <li>{format!("And {} more.", count(more as u64))}</li> });
    (!remarks.is_empty()).then(|| {
        view! {
            <section class=format!("remarks notice {tone}")>
                <h2>{title}</h2>
                <ul tabindex="0">{remarks.iter().map(item).collect_view()}{more}</ul>
            </section>
        }
        .into_any()
    })
}
