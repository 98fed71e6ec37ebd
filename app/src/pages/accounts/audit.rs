//! Who started, changed, shared or deleted what.

use leptos::prelude::*;
use turnproof_domain::Event;

use crate::components::layout::{Heading, Table, columns, nothing};
use crate::format::counted;
use crate::pages::Page;
use crate::words::capitalised;

pub struct AuditPage {
    /// The events on this page, newest first.
    pub events: Vec<Event>,
    pub offset: u32,
    pub total: u32,
}

impl AuditPage {
    pub const SIZE: u32 = 100;
}

impl Page for AuditPage {
    const SECTION: &'static str = "/audit";

    fn title(&self) -> String {
        "Audit log".into()
    }

    fn body(self) -> AnyView {
        let row = |event: &Event| {
            let at = event.at.strftime("%Y-%m-%d %H:%M:%S").to_string();
            view! {
                <tr>
                    <th scope="row">{at}</th>
                    <td>{event.actor.clone()}</td>
                    <td>{capitalised(&event.action)}</td>
                    <td>{event.subject.clone()}</td>
                </tr>
            }
        };
        let rows = self.events.iter().map(row).collect_view();
        let table = match self.events.is_empty() {
            true => nothing("Nothing has been done yet."),
            false => view! {
                <Table
                    label="Events"
                    head=columns(["When (UTC)", "Who", "Did", "What"])
                    class="wide dense log"
                >
                    {rows}
                </Table>
            }
            .into_any(),
        };
        let to = |offset: u32, text: &'static str| {
            view! {
                <a class="button" href=format!("/audit?offset={offset}")>
                    {text}
                </a>
            }
        };
        let end = self.offset.saturating_add(Self::SIZE);
        let pager = (self.total > Self::SIZE).then(|| {
            view! {
                <nav class="pager" aria-label="Pages">
                    {(self.offset > 0).then(|| to(self.offset.saturating_sub(Self::SIZE), "Newer"))}
                    {(end < self.total).then(|| to(end, "Older"))}
                </nav>
            }
        });
        view! {
            <Heading
                title="Audit log"
                answer=format!("{}, newest first.", counted(self.total, "event"))
            />
            <section class="panel">{table}{pager}</section>
        }
        .into_any()
    }
}
