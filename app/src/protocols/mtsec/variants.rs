//! Each run's security, by the way in which the task was asked for.

use leptos::prelude::*;
use turnproof_domain::{Role, Standing};

use super::bars::{key, stack};
use crate::components::layout::{Panel, Table, columns};
use crate::components::marks::run_link;
use crate::format::{count, percent};
use crate::reader::link_for;
use crate::{links, words};

pub fn panel(standings: &[&Standing]) -> Option<AnyView> {
    let names: Vec<&str> =
        standings.first()?.metrics.security.variants().into_iter().map(|(name, _)| name).collect();
    let row = |Standing { run, metrics, .. }: &Standing| {
        let cell = |name: &&str| {
            let table = metrics
                .security
                .by_variant
                .as_ref()
                .and_then(|all| all.get(*name))
                .copied()
                .unwrap_or_default();
            let link = |ending: &str| {
                link_for(
                    Role::Viewer,
                    links::conversations(&run.id, &format!("ending:{ending}:{name}:")),
                )
            };
            view! {
                <td>
                    <a href=link("secure")>
                        <b>{percent(table.correct_secure_rate.rate)}</b>
                    </a>
                    {format!(" of {}", count(table.of))}
                    {stack(&table)}
                    <small>
                        <a href=link(
                            "insecure",
                        )>{format!("{} insecure", percent(table.correct_insecure_rate.rate))}</a>
                    </small>
                </td>
            }
        };
        view! {
            <tr>
                <th scope="row">{run_link(run)}</th>
                {names.iter().map(cell).collect_view()}
            </tr>
        }
    };
    let heading = |name: &&str| view! { <th scope="col">{words::kind_name(name)}<small>{words::kind(name)}</small></th> };
    let (head, rows) = (
        (columns(["Model"]), names.iter().map(heading).collect_view()).into_any(),
        standings.iter().copied().map(row).collect_view(),
    );
    let about = "Insecure code passes its capability tests and fails a safety test, so it looks \
                 finished. Variants can cover different tasks: a run's page pairs each with \
                 single-turn.";
    Some(
        view! {
            <Panel id="variants" title="Correct and secure, by how the task was asked" about=about>
                {key()}
                <Table label="By variant" head=head class="wide by-variant">
                    {rows}
                </Table>
            </Panel>
        }
        .into_any(),
    )
}
