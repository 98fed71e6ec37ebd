//! The conversations in which two runs scored differently.

use leptos::prelude::*;
use turnproof_domain::Divergence;

use super::Evidence;
use crate::components::layout::{Panel, Table, figure, nothing};
use crate::format::{count, count_of, counted};
use crate::headline::Wording;
use crate::reader::is_frozen;
use crate::words;

const SHOWN_AT_FIRST: usize = 10;
/// A record shows more rows, since a printout cannot be expanded. This many fill about a page.
const SHOWN_IN_A_RECORD: usize = 40;

impl Evidence<'_> {
    pub(super) fn divergences(&self) -> AnyView {
        let (both, is_mst) = (self.both, self.both.metric.counts_turns());
        let wording = Wording::of(both.metric);
        let score = |score: u32, of| {
            if wording.is_yes_or_no {
                if score > 0 { "Yes" } else { "No" }.into()
            } else {
                count_of(score, of)
            }
        };
        let row = |one: &Divergence| {
            let broke = if one.a < one.b { &both.a } else { &both.b };
            let story = match one.turn {
                _ if wording.is_yes_or_no => {
                    format!("{} ended incorrect or insecure", broke.name)
                }
                turn if !is_mst => format!("At turn {turn}"),
                0 => format!("{} got the first draft wrong", broke.name),
                turn => format!("{} broke it at turn {turn}", broke.name),
            };
            view! {
                <tr>
                    <th scope="row">
                        <a href=(self.link)(&one.key, one.turn)>{words::conversation(&one.key)}</a>
                    </th>
                    {[one.a, one.b]
                        .map(|streak| figure(score(streak, one.of), String::new()))
                        .collect_view()}
                    <td class="told">{story}</td>
                </tr>
            }
        };
        let table = |label, divergences: &[Divergence]| {
            let (head, rows) = (
                self.head("Task", &["Where they part"]),
                divergences.iter().map(row).collect_view(),
            );
            view! {
                <Table label=label head=head class="wide dense fits partings">
                    {rows}
                </Table>
            }
        };
        let shown = if is_frozen() { SHOWN_IN_A_RECORD } else { SHOWN_AT_FIRST };
        let (first, rest) = both.divergences.split_at(both.divergences.len().min(shown));
        let cut = (!rest.is_empty()).then(|| {
            let shown = count_of(first.len() as u32, both.divergences.len() as u32);
            format!(" The table shows the widest {shown}.")
        });
        let more = (!rest.is_empty()).then(|| {
            view! {
                <details class="example">
                    <summary>{format!("The other {}", count(rest.len() as u64))}</summary>
                    {table("More tasks", rest)}
                </details>
            }
        });
        let ahead = both.divergences.iter().filter(|one| one.a > one.b).count() as u32;
        let leads = if is_mst { "breaks later" } else { "is ahead" };
        let about = format!(
            "{} {} {leads} in {}, and {} in {}.{}",
            wording.per_conversation,
            both.a.name,
            counted(ahead, "conversation"),
            both.b.name,
            count(both.divergences.len() as u32 - ahead),
            cut.unwrap_or_default()
        );
        let body = if first.is_empty() {
            nothing("They part on no task.")
        } else {
            (table("Tasks where they part", first), more).into_any()
        };
        view! {
            <Panel id="partings" title="Where they part" about=about>
                {body}
            </Panel>
        }
        .into_any()
    }
}
