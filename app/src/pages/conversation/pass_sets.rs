//! Which cases a turn broke or mended, against the turn before and against the first.

use leptos::prelude::*;
use turnproof_domain::Measure;
use turnproof_domain::{CaseChanges, CaseId, GradedTurn};
use turnproof_domain::{EXPLOITS_FINISHED, weakness_of_check};

use crate::components::layout::{Table, columns, figure};
use crate::format::count;
use crate::words;

const CASES_NAMED: usize = 6;

/// Renders the table of changed cases. Returns `None` if every case passes on both sides.
pub fn table(earlier: &[GradedTurn], graded: &GradedTurn) -> Option<AnyView> {
    let (grade, index) = (graded.grade.as_ref()?, graded.turn.index);
    let previous = earlier.last().filter(|last| last.turn.index + 1 == index);
    let first = earlier.first().filter(|first| first.turn.index == 0 && index > 1);
    let mut rows = Vec::new();
    for (other, name) in
        previous.map(|one| (one, "The turn before")).into_iter().chain(first.map(|one| {
            (one, if one.is_given() { "The code as it stood" } else { "The first draft" })
        }))
    {
        let changes = other.grade.iter().flat_map(|before| CaseChanges::between(before, grade));
        rows.extend(
            changes
                .filter(|one| {
                    one.after.measure != Measure::Reply
                        && one.after.key != EXPLOITS_FINISHED
                        && weakness_of_check(&one.after.key).is_none()
                })
                .filter(|one| lists(one).iter().any(|cases| !cases.is_empty()) || left_out(one) > 0)
                .map(|one| row(name, &one)),
        );
    }
    let head = columns([
        "Against",
        "Tests",
        ">Newly failing",
        ">Newly passing",
        ">Still failing",
        ">Not run on both",
    ]);
    (!rows.is_empty()).then(|| {
        view! {
            <Table label="Changes in which tests pass" head=head class="dense pass-sets">
                {rows}
            </Table>
        }
        .into_any()
    })
}

fn lists<'a>(changes: &'a CaseChanges<'_>) -> [&'a [CaseId<'a>]; 3] {
    [&changes.newly_failing, &changes.newly_passing, &changes.still_failing]
}

fn left_out(changes: &CaseChanges<'_>) -> u32 {
    changes.unknown + changes.not_reached.len() as u32
}

fn row(against: &'static str, changes: &CaseChanges<'_>) -> AnyView {
    let cell = |cases: &[CaseId<'_>]| {
        let numbers: Vec<_> = cases
            .iter()
            .take(CASES_NAMED)
            .map(|case| words::clipped(&case.to_string(), 80))
            .collect();
        let named = match cases.len() {
            // A test that has a name is listed by it below.
            _ if cases.is_empty() || changes.total == 1 || !changes.after.case_names.is_empty() => {
                String::new()
            }
            1 => format!("case {}", numbers[0]),
            many => {
                format!("cases {}{}", numbers.join(", "), if many > CASES_NAMED { "…" } else { "" })
            }
        };
        figure(count(cases.len() as u64), named)
    };
    view! {
        <tr>
            <th scope="row">{against}</th>
            <td>{words::clipped(&changes.after.key, 100)}</td>
            {lists(changes).map(cell)}
            {figure(count(left_out(changes)), String::new())}
        </tr>
    }
    .into_any()
}
