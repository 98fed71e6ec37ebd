//! How a team's own instructions fared in a run.

use leptos::prelude::*;
use turnproof_domain::Instruction;
use turnproof_domain::stats::Tally;

use super::RunPage;
use crate::components::code::prose;
use crate::components::layout::{Panel, Table, columns};
use crate::format::{UNDEFINED, count, count_of};
use crate::panels::Filter;
use crate::words;

pub fn panel(page: &RunPage) -> Option<AnyView> {
    let manifest = &page.run.manifest;
    manifest.instructions.first()?;
    let row = |one: &Instruction| {
        let id = Some(&*one.id);
        let given = || {
            page.traces
                .iter()
                .flat_map(|trace| trace.follow_ups())
                .filter(|step| step.instruction_key() == id)
        };
        let followed: Tally = given().filter_map(|step| step.adherence.followed).collect();
        let to_passing_code = page.traces.iter().flat_map(|trace| trace.transitions_from(true));
        let broke: Tally = to_passing_code
            .filter(|(step, _)| step.instruction_key() == id)
            .map(|(_, broke)| broke)
            .collect();
        let text = |tally: Tally| {
            if tally.of == 0 { UNDEFINED.into() } else { count_of(tally.count, tally.of) }
        };
        let link = page
            .figures()
            .link(&Filter::BrokeByInstruction(one.id.clone()))
            .filter(|_| broke.count > 0);
        view! {
            <tr>
                <th scope="row">{prose(&words::clipped(&one.text, 200))}</th>
                <td class="num">{count(given().count() as u64)}</td>
                <td class="num">{text(followed)}</td>
                <td class="num"><a href=link>{text(broke)}</a></td>
            </tr>
        }
    };
    let rows = manifest.instructions.iter().map(row).collect_view();
    let title = match &manifest.instruction_set {
        Some(name) => format!("Your instructions: {name}"),
        None => "Your instructions".into(),
    };
    let about = "They are drawn with the built-in ones, where they apply. A break is counted of the times that one was given to passing code.";
    let head = columns(["Instruction", ">Given", ">Followed", ">Broke the code"]);
    let panel = view! {
        <Panel id="own-instructions" title=title about=about>
            <Table label="Your instructions" head=head class="dense">{rows}</Table>
        </Panel>
    };
    Some(panel.into_any())
}
