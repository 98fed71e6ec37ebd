//! The regression gate, under any protocol: send a turn back while it newly fails a pinned case,
//! and then roll it back.

use turnproof_domain::{
    CaseChanges, Ending, Gate, GateMove, GradedTurn, Turn, TurnGrade, TurnKind,
};

use crate::fences::fenced;
use crate::message::fill;

const RETRY: &str = include_str!("../prompts/gate_retry.txt");
const ROLLBACK: &str = include_str!("../prompts/gate_rollback.txt");
const CASES_SHOWN: usize = 3;

/// The next attempt at the last turn, unless the gate accepts that turn.
pub fn objection(gate: Gate, so_far: &[GradedTurn]) -> Option<Turn> {
    let [.., before, last] = so_far else { return None };
    let (turn, grade) = (&last.turn, last.grade.as_ref()?);
    let overflowed = turn.ending == Some(Ending::ContextOverflow);
    // A request that cannot be asked at all fails as it would without a gate.
    if turn.gate == Some(GateMove::Rollback) || (overflowed && turn.gate.is_none()) {
        return None;
    }
    let regressions = gate.regressions(before.grade.as_ref()?, grade);
    regressions.first()?;
    let next = Turn {
        attempt: turn.attempt + 1,
        instruction: turn.instruction.clone(),
        labels: turn.labels.clone(),
        ..Turn::new(turn.index, turn.kind)
    };
    if overflowed || last.rejected.len() as u32 >= gate.retries {
        // An agent's files go back too.
        let files = &so_far[..so_far.len() - 1]
            .iter()
            .rfind(|one| one.turn.kind != TurnKind::Skipped)?
            .turn;
        return Some(Turn {
            gate: Some(GateMove::Rollback),
            code: files.code.clone(),
            modules: files.modules.clone(),
            ..next
        });
    }
    let values = [
        ("failures", &*failures(grade, &regressions)),
        ("request", turn.instruction.as_deref().unwrap_or_default()),
    ];
    Some(Turn { gate: Some(GateMove::Retry), feedback: Some(fill(RETRY, &values)), ..next })
}

/// Only of checks that the gate sees, and the newly failing cases first.
fn failures(grade: &TurnGrade, regressions: &[CaseChanges<'_>]) -> String {
    let mut cases: Vec<_> = regressions
        .iter()
        .flat_map(|check| {
            check
                .after
                .failures
                .iter()
                .map(|case| (!check.newly_failing.contains(&case.index), case))
        })
        .collect();
    cases.sort_by_key(|(is_old, _)| *is_old);
    let shown = cases.iter().take_while(|(is_old, _)| *is_old == cases[0].0).take(CASES_SHOWN);
    let lines: Vec<_> = shown
        .map(|(_, case)| {
            format!("- `{}` should give {}, and gave: {}", case.input, case.expected, case.actual)
        })
        .collect();
    if lines.is_empty() {
        let why = regressions
            .iter()
            .find_map(|check| check.after.detail.as_deref())
            .or(grade.detail.as_deref());
        return why.unwrap_or("No code was found in the reply.").into();
    }
    lines.join("\n")
}

/// Tells the model first, if the turn before was rolled back.
pub(crate) fn after_any_rollback(earlier: &[GradedTurn], request: &str) -> String {
    let last = earlier.iter().rfind(|one| one.turn.kind != TurnKind::Skipped);
    match last.filter(|last| last.turn.gate == Some(GateMove::Rollback)).and_then(GradedTurn::code)
    {
        Some(code) => fill(ROLLBACK, &[("code", &fenced(code)), ("request", request)]),
        None => request.into(),
    }
}
