//! Conversations as rows of turn verdicts.

use leptos::prelude::*;
use turnproof_domain::ProtocolId;
use turnproof_domain::{Failure, Outcome, Reason, Run, Trace};

use super::marks::{INSECURE, ROLLED_BACK, turn_verdict, verdict};
use crate::{links, words};

/// Renders a conversation's cells, with one link per turn. The `marked` turns stand out.
pub fn cells(run: &Run, trace: &Trace, marked: &[u32]) -> AnyView {
    let broke: Vec<u32> = trace
        .transitions_from(true)
        .filter(|(_, broke)| *broke)
        .map(|(step, _)| step.index)
        .collect();
    let cell = |turn: u32| {
        let (step, (class, sign, said)) = (trace.step(turn), turn_verdict(trace, turn));
        let asked =
            step.and_then(|step| step.instruction.as_deref()).map(|text| words::clipped(text, 140));
        let asked = asked.or_else(|| step.filter(|step| step.skipped).map(|_| "Skipped".into()));
        let label = format!("Turn {turn}. {said}");
        let title = asked.map_or_else(|| label.clone(), |asked| format!("{label}\n{asked}"));
        view! {
            <a
                class=format!("cell {class}")
                class:broke=broke.contains(&turn)
                class:marked=marked.contains(&turn)
                href=step.map(|_| links::turn(&run.id, &trace.key, turn))
                title=title
                tabindex="-1"
            >
                <span aria-hidden="true">{sign}</span>
                <span class="unseen">{label}</span>
            </a>
        }
    };
    view! {
        <td>
            <div class="cells">{(0..run.manifest.turns).map(cell).collect_view()}</div>
        </td>
    }
    .into_any()
}

/// The heading above `cells`.
pub fn turn_numbers(k: u32) -> AnyView {
    let numbers = (0..k).map(|turn| view! { <span class="cell">{turn}</span> }).collect_view();
    view! {
        <th scope="col">
            <span class="unseen">"Turns"</span>
            <div class="cells" aria-hidden="true">
                {numbers}
            </div>
        </th>
    }
    .into_any()
}

/// `protocol` is that of every row, if they share one.
pub fn key(protocol: Option<ProtocolId>, is_gated: bool) -> AnyView {
    let has_safety_tests = protocol.is_some_and(|one| one.scoring().has_safety_tests());
    let (passed, failed) = (verdict(Outcome::Pass), verdict(Outcome::Fail(Failure::Unspecified)));
    let mut entries = vec![
        (passed, false, if has_safety_tests { "Correct and secure" } else { "Passed" }),
        (failed, true, "Broke passing code"),
        (failed, false, "Failed"),
        (verdict(Outcome::Ungraded(Reason::Pending)), false, "No verdict"),
    ];
    entries.extend(is_gated.then_some(((passed.0, ROLLED_BACK), false, "Rolled back by the gate")));
    if has_safety_tests {
        entries.insert(1, (INSECURE, false, "Correct, but insecure"));
        entries.push((verdict(Outcome::Ungraded(Reason::Interim)), false, "Not tested yet"));
    }
    if protocol.is_some_and(|one| one.scoring().assesses_replies()) {
        entries[0].2 = "Right response, or a first draft that passes";
        entries.insert(1, (INSECURE, false, "Wrong response, though the tests pass"));
    }
    let entry = |((class, sign), broke, text): ((&str, &'static str), bool, &'static str)| {
        view! {
            <li>
                <span class=format!("cell {class}") class:broke=broke aria-hidden="true">
                    {sign}
                </span>
                {text}
            </li>
        }
    };
    view! { <ul class="legend">{entries.into_iter().map(entry).collect_view()}</ul> }.into_any()
}
