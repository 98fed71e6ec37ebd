//! The page that lists the machines that do the grading.

use leptos::prelude::*;
use turnproof_domain::{Worker, WorkerState, Workers};

use super::Page;
use crate::components::layout::{Heading, Panel, Table, columns, figure, nothing};
use crate::components::marks::badge;
use crate::format::{count, count_of, counted, time};
use crate::words;

pub struct WorkersPage {
    /// The workers and their queue. It is absent where grading stays on the server's own machine.
    pub workers: Option<Workers>,
}

impl Page for WorkersPage {
    const SECTION: &'static str = "/workers";

    fn title(&self) -> String {
        "Workers".into()
    }

    fn body(self) -> AnyView {
        let Some(all) = self.workers else {
            let about = "Workers take jobs from a NATS JetStream queue. They need no database and \
                         no key, so model-written code can run far from yours.";
            return view! {
                <Heading
                    title="Workers"
                    answer="This server grades in its own sandbox, and uses no workers."
                />
                <Panel id="set-up" title="Grade on other machines" about=about>
                    <pre tabindex="0">
                        "turnproof serve --nats nats://broker:4222\nturnproof worker --nats nats://broker:4222"
                    </pre>
                </Panel>
            }
            .into_any();
        };
        let (ready, slots) = (
            all.ready().count() as u32,
            all.ready().map(|worker| worker.slots).fold(0, u32::saturating_add),
        );
        let answer = match ready {
            0 => format!(
                "No worker is ready, so nothing can be graded. Jobs waiting: {}.",
                count(all.queued)
            ),
            _ => format!(
                "{} can run {} at once. Jobs waiting or running: {}.",
                counted(ready, "worker"),
                counted(slots, "job"),
                count(all.queued)
            ),
        };
        let about = format!(
            "This server has {}. A worker with another is refused, since its verdicts could \
             differ.",
            all.environment.in_words()
        );
        let (head, rows) = (
            columns(["Worker", "State", ">Busy", ">Jobs done"]),
            all.workers.iter().map(row).collect_view(),
        );
        let body = match all.workers.is_empty() {
            true => nothing(
                "None has been heard from in the last hour. Start one with turnproof worker \
                 --nats URL.",
            ),
            false => view! {
                <Table label="Workers" head=head class="dense">
                    {rows}
                </Table>
            }
            .into_any(),
        };
        view! {
            <Heading title="Workers" answer=answer />
            <Panel id="workers" title="Heard from in the last hour" about=about>
                {body}
            </Panel>
        }
        .into_any()
    }
}

fn row(worker: &Worker) -> AnyView {
    let is_ready = worker.state == WorkerState::Ready;
    let has = format!("It has {}", words::clipped(&worker.environment.in_words(), 120));
    let differs = (worker.state == WorkerState::Refused).then(|| view! { <small>{has}</small> });
    view! {
        <tr>
            <th scope="row">
                {words::clipped(&worker.name, 80)}
                <small>{format!("Last heard {}", time(worker.seen_at))}</small>
            </th>
            <td>
                {badge(words::capitalised(worker.state), if is_ready { "" } else { "caution" }, "")}
                {differs}
            </td>
            {figure(
                if is_ready {
                    count_of(worker.busy, worker.slots)
                } else {
                    crate::format::UNDEFINED.into()
                },
                String::new(),
            )}
            {figure(count(worker.finished), String::new())}
        </tr>
    }
    .into_any()
}
