//! A suite's page, which shows its tasks and what was left out of it.

use leptos::prelude::*;
use turnproof_domain::{LeftOut, Measure, Suite, Task, TaskKind};

use super::Page;
use crate::components::layout::{Heading, Panel, Table, columns};
use crate::format::{count, counted};
use crate::protocols::{self, ProtocolView};
use crate::words;

const MAX_REPEATS: usize = 20;

pub struct SuitePage {
    pub suite: Suite,
}

impl Page for SuitePage {
    const SECTION: &'static str = "/suites";

    fn title(&self) -> String {
        self.suite.name.clone()
    }

    fn body(self) -> AnyView {
        let suite = &self.suite;
        let (tasks, instructions): (Vec<_>, Vec<_>) =
            suite.left_out.iter().partition(|one| one.instruction.is_none());
        if let Some(repository) = suite.repository() {
            return super::repository::suite::body(
                suite,
                repository,
                left_out("tasks-left-out", "Functions left out", tasks),
            );
        }
        let checks = suite.tasks.iter().flat_map(|task| &task.checks);
        let tests = checks.filter(|check| check.measure == Measure::Adherence).count();
        let with = if tests > 0 {
            format!(", with {}", counted(tests as u32, "instruction"))
        } else {
            String::new()
        };
        let without = match suite.left_out.is_empty() {
            true => "Nothing is left out.".into(),
            false if instructions.is_empty() => format!("Left out: {}.", count(tasks.len() as u64)),
            false => format!(
                "Left out: {} and {}.",
                counted(tasks.len() as u32, "task"),
                counted(instructions.len() as u32, "instruction")
            ),
        };
        let answer = format!("{}{with}. {without}", counted(suite.tasks.len() as u32, "task"));
        let are_apps = suite.tasks.iter().all(|task| task.kind == TaskKind::Service);
        let program = if are_apps { "Main file" } else { "Function" };
        let view = protocols::view(suite.protocol());
        let rows = suite.tasks.iter().map(|one| task(view, one)).collect_view();
        let panels = (
            left_out("tasks-left-out", "Tasks left out", tasks),
            left_out("instructions-left-out", "Instructions left out", instructions),
        );
        view! {
            <Heading
                title=self.title()
                answer=answer
                trail=vec![("Suites".into(), "/suites".into())]
            />
            {panels}
            <Panel id="tasks" title="Tasks" about=format!("Version {}.", suite.digest.short())>
                <Table
                    label="Tasks"
                    head=columns(["Task", program, "Checks"])
                    class="dense listing"
                >
                    {rows}
                </Table>
            </Panel>
        }
        .into_any()
    }
}

fn task(view: &dyn ProtocolView, task: &Task) -> AnyView {
    let checks = view.describe_task(task);
    view! {
        <tr>
            <th scope="row">{task.id.clone()}</th>
            <td>
                <code>{task.entry_point.clone()}</code>
            </td>
            <td>{checks}</td>
        </tr>
    }
    .into_any()
}

fn left_out(id: &'static str, title: &'static str, all: Vec<&LeftOut>) -> Option<AnyView> {
    let row = |alike: &[&LeftOut]| {
        let one = alike[0];
        let ids: Vec<_> = alike[1..].iter().map(|other| &*other.task_id).collect();
        let more = (!ids.is_empty()).then(|| format!("and {}", ids.join(", ")));
        view! {
            <tr>
                <th scope="row">
                    {one.task_id.clone()}<small>{one.instruction.clone().or(more)}</small>
                </th>
                <td>{words::capitalised(&one.reason)}</td>
            </tr>
        }
    };
    // A whole framework can be left out for one reason, which is then given once.
    let runs = all.chunk_by(|a, b| a.reason == b.reason && a.instruction.is_none());
    let rows = runs.flat_map(|run| run.chunks(if run.len() > MAX_REPEATS { run.len() } else { 1 }));
    let rows = rows.map(row).collect_view();
    let about = format!("{}, each with its reason.", count(all.len() as u64));
    (!all.is_empty()).then(|| {
        view! {
            <Panel id=id title=title about=about>
                <Table label=title head=columns(["Task", "Why"]) class="dense listing">
                    {rows}
                </Table>
            </Panel>
        }
        .into_any()
    })
}
