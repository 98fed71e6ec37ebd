//! Each turn where an upload's verdict and our grader's disagree.

use leptos::prelude::*;
use turnproof_domain::{Outcome, Trace};

use super::RunPage;
use crate::components::layout::{Panel, Table, columns};
use crate::format::count;
use crate::panels::Filter;
use crate::{links, words};

const MAX_ROWS: usize = 100;

pub fn panel(page: &RunPage) -> Option<AnyView> {
    let in_trace = |trace| {
        Filter::Disputed
            .turns(trace, page.run.manifest.turns)
            .into_iter()
            .flatten()
            .map(move |turn| (trace, turn))
    };
    let disputed: Vec<(&Trace, u32)> = page.traces.iter().flat_map(in_trace).collect();
    let row = |(trace, turn): &(&Trace, u32)| {
        let ours = trace.outcome(*turn);
        view! {
            <tr>
                <th scope="row">
                    <a href=links::turn(
                        &page.run.id,
                        &trace.key,
                        *turn,
                    )>{format!("{}, turn {turn}", words::conversation(&trace.key))}</a>
                </th>
                <td>{if ours == Outcome::Pass { "Failed" } else { "Passed" }}</td>
                <td>{words::outcome(ours)}</td>
            </tr>
        }
    };
    let rows = disputed.iter().take(MAX_ROWS).map(row).collect_view();
    let overclaimed =
        disputed.iter().filter(|(trace, turn)| trace.outcome(*turn) != Outcome::Pass).count();
    let about = format!(
        "Claimed passes that fail here: {}. Claimed failures that pass here: {}.",
        count(overclaimed as u64),
        count((disputed.len() - overclaimed) as u64)
    );
    let rest = (disputed.len() > MAX_ROWS).then(|| {
        view! {
            <p class="about after">
                <a href=page.figures().link(&Filter::Disputed)>"See all of them in the grid"</a>
            </p>
        }
    });
    (!disputed.is_empty()).then(|| {
        view! {
            <Panel id="disputes" title="Where the upload and our grader disagree" about=about>
                <Table
                    label="Disagreements"
                    head=columns(["Turn", "The upload says", "Our grader says"])
                    class="compact"
                >
                    {rows}
                </Table>
                {rest}
            </Panel>
        }
        .into_any()
    })
}
