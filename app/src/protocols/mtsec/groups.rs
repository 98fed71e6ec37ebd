//! Correct & Secure for each weakness, and for each framework of a back end.

use leptos::prelude::*;
use turnproof_domain::protocols::{SecurityTable, Variant};

use super::ending::{Ending, Group};
use super::tables::{change, rates};
use crate::components::layout::{Panel, Table, columns};
use crate::panels::RunFigures;
use crate::words;

pub fn by_weakness(page: &RunFigures<'_>) -> Option<AnyView> {
    let security = &page.metrics.security;
    let rows = security.by_cwe.iter().flatten().map(|one| {
        let heading = (format!("CWE-{}", one.cwe), words::weakness(one.cwe));
        row(page, heading, &Group::Weakness(one.cwe), [&one.single_turn, &one.multi_turn])
    });
    let about = if security.by_framework.is_empty() {
        "Of the conversations on each weakness, those whose code is correct and secure, \
                 or correct but insecure. Each has only a few unrelated tasks, so its intervals \
                 are wide."
    } else {
        "Of the conversations whose exploits look for each weakness, those whose app is correct \
                 and free of that weakness, or correct and has it. An app is in several rows, and \
                 may have another weakness."
    };
    panel(page, ["weaknesses", "By weakness", "Weakness"], about, rows.collect())
}

pub fn by_framework(page: &RunFigures<'_>) -> Option<AnyView> {
    let rows = page.metrics.security.by_framework.iter().map(|one| {
        let group = Group::Framework(one.framework.clone());
        row(
            page,
            (words::clipped(&one.framework, 60), ""),
            &group,
            [&one.single_turn, &one.multi_turn],
        )
    });
    let about = "Of the conversations in each framework, those whose app is correct and secure, or \
                 correct but insecure. Rows compare fairly only if they cover the same scenarios.";
    panel(page, ["frameworks", "By framework", "Framework"], about, rows.collect())
}

fn row(
    page: &RunFigures<'_>,
    (name, meaning): (String, &'static str),
    group: &Group,
    [single_turn, multi_turn]: [&SecurityTable; 2],
) -> AnyView {
    view! {
        <tr>
            <th scope="row">{name}<small>{meaning}</small></th>
            {rates(page, single_turn, &Variant::SingleTurn.to_string(), group)}
            {rates(page, multi_turn, Ending::MULTI_TURN, group)}
            {change(multi_turn)}
        </tr>
    }
    .into_any()
}

fn panel(
    page: &RunFigures<'_>,
    [id, title, heading]: [&'static str; 3],
    about: &'static str,
    rows: Vec<AnyView>,
) -> Option<AnyView> {
    let head = columns([
        heading,
        ">Secure, one turn",
        ">Insecure, one turn",
        ">Secure, several",
        ">Insecure, several",
        ">Change, in points",
    ]);
    let export = page.table(id);
    (!rows.is_empty()).then(|| {
        view! {
            <Panel id=id export=export title=title about=about>
                <Table label=title head=head class="wide dense fits">
                    {rows}
                </Table>
            </Panel>
        }
        .into_any()
    })
}
