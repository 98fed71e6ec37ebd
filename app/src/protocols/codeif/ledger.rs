//! A table of instructions by turns, which shows where each was met, forgotten or regained.

use leptos::prelude::*;
use turnproof_domain::protocols::codeif::{Entry, Ledger};
use turnproof_domain::{Run, Trace};

use crate::components::grid::turn_numbers;
use crate::components::layout::{Panel, Table, columns};
use crate::format::{count_of, counted};
use crate::{links, words};

/// How a cell of the table is shown: its CSS class, its symbol and its meaning.
type Mark = (&'static str, &'static str, &'static str);

const MET: Mark = ("pass", "✓", "Met");
const REGAINED: Mark = ("pass regained", "↺", "Regained");
const FORGOTTEN: Mark = ("fail broke", "!", "Forgotten");
const UNMET: Mark = ("fail", "✕", "Not met");
const DROPPED: Mark = ("ungraded", "–", "Given up");

fn mark(entry: &Entry, before: Option<&Entry>) -> Mark {
    match entry.passes {
        _ if before.is_some_and(|before| before.is_dropped) => DROPPED,
        true if before.is_some_and(Entry::is_forgotten) => REGAINED,
        true => MET,
        false if entry.passed_before => FORGOTTEN,
        false => UNMET,
    }
}

pub fn answer(ledger: &Ledger) -> Option<String> {
    let (met, of) = ledger.met()?;
    let lapses =
        ledger.turns.iter().enumerate().find_map(|(turn, entries)| {
            Some((turn, entries.iter().position(Entry::is_forgotten)?))
        });
    let lapse = lapses.map_or_else(
        || "Nothing that passed was forgotten.".into(),
        |(turn, key)| {
            format!(
                "Turn {turn} was the first to forget one: {}.",
                words::kind_name(&ledger.keys[key]).to_lowercase()
            )
        },
    );
    Some(format!(
        "{} instructions are met after {}. {lapse}",
        count_of(met, of),
        counted(ledger.turns.len() as u32, "turn")
    ))
}

pub fn panel(run: &Run, trace: &Trace, ledger: &Ledger) -> AnyView {
    let row = |(position, key): (usize, &str)| {
        let at = |turn: usize| ledger.turns[turn].get(position);
        let cell = |turn: usize| {
            let Some(entry) = at(turn) else {
                return view! { <span class="cell"></span> }.into_any();
            };
            let (class, sign, meaning) = mark(entry, turn.checked_sub(1).and_then(at));
            let label = format!(
                "Turn {turn}. {}{meaning}",
                if entry.is_target { "Asked for. " } else { "" }
            );
            view! {
                <a
                    class=format!("cell {class}")
                    class:marked=entry.is_target
                    href=links::turn(&run.id, &trace.key, turn as u32)
                    title=label.clone()
                    tabindex="-1"
                >
                    <span aria-hidden="true">{sign}</span>
                    <span class="unseen">{label.clone()}</span>
                </a>
            }
            .into_any()
        };
        view! {
            <tr>
                <th scope="row">{words::kind_name(key)}</th>
                <td>
                    <div class="cells">{(0..ledger.turns.len()).map(cell).collect_view()}</div>
                </td>
            </tr>
        }
    };
    let rows = ledger.keys.iter().map(|key| &**key).enumerate().map(row).collect_view();
    let has_dropped = ledger.turns.iter().flatten().any(|entry| entry.is_dropped);
    let marks = [MET, UNMET, FORGOTTEN, REGAINED].into_iter().chain(has_dropped.then_some(DROPPED));
    let key = marks
        .map(|(class, sign, meaning)| {
            view! {
                <li>
                    <span class=format!("cell {class}") aria-hidden="true">
                        {sign}
                    </span>
                    {meaning}
                </li>
            }
        })
        .collect_view();
    let head = (columns(["Instruction"]), turn_numbers(ledger.turns.len() as u32)).into_any();
    view! {
        <Panel
            id="ledger"
            title="Instructions by turn"
            about="Whether each one's test passes. An outline marks the turn that asked for it."
        >
            <ul class="legend">{key}</ul>
            <Table label="Instructions by turn" head=head class="ledger">
                {rows}
            </Table>
        </Panel>
    }
    .into_any()
}
