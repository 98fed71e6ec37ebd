//! A task's page, which shows how each run did on it.

use leptos::prelude::*;
use turnproof_domain::{Run, SOLUTION, Trace};

use super::Page;
use crate::components::layout::{Heading, Panel, Table, columns};
use crate::components::marks::{badge, run_badges, run_link};
use crate::components::{code, grid};
use crate::format::{count_of, counted};
use crate::{links, protocols};

pub struct TaskPage {
    pub suite: String,
    pub task_id: String,
    /// The task's prompt. It is unknown for a suite that was only named in an upload.
    pub prompt: Option<String>,
    pub conversations: Vec<(Run, Trace)>,
}

impl Page for TaskPage {
    fn title(&self) -> String {
        crate::words::task(&self.task_id)
    }

    fn body(mut self) -> AnyView {
        self.conversations
            .sort_by_key(|(run, trace)| std::cmp::Reverse(trace.streak(run.manifest.turns)));
        let k = self.conversations.iter().map(|(run, _)| run.manifest.turns).max().unwrap_or(0);
        let head =
            (columns(["Model"]), grid::turn_numbers(k), columns(["What happened"])).into_any();
        let rows = self.conversations.iter().map(|(run, trace)| row(run, trace)).collect_view();
        let mut protocols = self.conversations.iter().map(|(run, _)| run.manifest.protocol);
        // Runs under different protocols have only their streaks in common.
        let common = protocols.next().filter(|first| protocols.all(|other| other == *first));
        let view = common.map(protocols::view);
        let is_gated = self.conversations.iter().any(|(run, _)| run.manifest.gate.is_some());
        let answer = view.and_then(|view| view.task_answer(&self.conversations));
        let answer = answer.unwrap_or_else(|| self.answer());
        let about = view
            .and_then(|view| view.task_note())
            .unwrap_or("One conversation to a row. Choose a turn to read it.");
        let export = links::with_query(
            &format!("/api/v1/tasks/{}/export", links::encode(&self.task_id)),
            &[("suite", Some(self.suite.clone()))],
        );
        let prompt = self.prompt.map(|prompt| {
            view! {
                <Panel id="prompt" title="The task" about="What every model was asked to write.">
                    {code::listing(SOLUTION, &prompt)}
                </Panel>
            }
        });
        view! {
            <Heading title=crate::words::task(&self.task_id) answer=answer>
                {badge(self.suite, "", "")}
            </Heading>
            <Panel id="runs" export=export title="Every run on this task" about=about>
                {grid::key(common, is_gated)}
                <Table label="Runs by turn" head=head class="grid">
                    {rows}
                </Table>
            </Panel>
            {prompt}
        }
        .into_any()
    }
}

impl TaskPage {
    fn answer(&self) -> String {
        let count = |wanted: &dyn Fn(&Trace, u32) -> bool| {
            self.conversations
                .iter()
                .filter(|(run, trace)| wanted(trace, run.manifest.turns))
                .count() as u32
        };
        let graded = count(&|trace, _| trace.outcome(0).passed().is_some());
        let solved = count(&|trace, k| trace.streak(k) > 0);
        let (held, open) = (
            count(&|trace, k| trace.streak(k) == trace.length(k)),
            count(&|trace, k| trace.streak(k) > 0 && trace.censored(trace.length(k))),
        );
        match (graded, solved) {
            (0, _) => "No first draft of this task has been graded yet.".into(),
            (_, 0) => format!("No first draft passed, in {}.", counted(graded, "conversation")),
            _ => {
                let unfinished = if open > 0 {
                    format!("; {open} had not broken when verdicts ran out")
                } else {
                    String::new()
                };
                format!(
                    "{} first drafts passed. Of those, {held} kept passing to the end{unfinished}.",
                    count_of(solved, graded)
                )
            }
        }
    }
}

fn row(run: &Run, trace: &Trace) -> AnyView {
    view! {
        <tr>
            <th scope="row">
                {run_link(run)}{run_badges(run)}<small>{trace.key.variant.clone()}</small>
            </th>
            {grid::cells(run, trace, &[])}
            <td class="story">
                <a href=links::conversation(&run.id, &trace.key)>{protocols::view(run.manifest.protocol).story(trace, run.manifest.turns)}</a>
                <small>{run.cohort().settings}</small>
            </td>
        </tr>
    }
    .into_any()
}
