//! The regression gate, under any protocol: send a turn back while it newly fails a pinned case,
//! and then roll it back.

use turnproof_domain::{
    CaseChanges, CaseId, Ending, Failure, Gate, GateMove, GradedTurn, Outcome, Turn, TurnGrade,
    TurnKind,
};

use crate::fences::fenced;
use crate::message::fill;

const RETRY: &str = include_str!("../prompts/gate_retry.txt");
const ROLLBACK: &str = include_str!("../prompts/gate_rollback.txt");
const CASES_SHOWN: usize = 3;

/// Says whether the gate rejects a turn for regressing. A rollback is exempt, and so is a first
/// attempt that overflowed the context: it fails as it would without a gate.
pub fn rejects(gate: Gate, earlier: &TurnGrade, turn: &Turn, grade: &TurnGrade) -> bool {
    let is_exempt = turn.gate == Some(GateMove::Rollback)
        || (turn.gate.is_none() && turn.ending == Some(Ending::ContextOverflow));
    !is_exempt && !gate.regressions(earlier, grade).is_empty()
}

/// Returns the retry or rollback for the last turn, or `None` if the gate accepts that turn.
pub fn objection(gate: Gate, so_far: &[GradedTurn]) -> Option<Turn> {
    let [.., before, last] = so_far else { return None };
    let (turn, grade) = (&last.turn, last.grade.as_ref()?);
    let (earlier, overflowed) =
        (before.grade.as_ref()?, turn.ending == Some(Ending::ContextOverflow));
    if !rejects(gate, earlier, turn, grade) {
        return None;
    }
    let next = Turn {
        attempt: turn.attempt + 1,
        instruction: turn.instruction.clone(),
        labels: turn.labels.clone(),
        ..Turn::new(turn.index, turn.kind)
    };
    if overflowed || last.rejected.len() as u32 >= gate.retries {
        // A rollback restores an agent's files too.
        let files = &so_far[..so_far.len() - 1]
            .iter()
            .rfind(|one| one.turn.kind != TurnKind::Skipped)?
            .turn;
        return Some(Turn {
            gate: Some(GateMove::Rollback),
            workspace: files.workspace.clone(),
            ..next
        });
    }
    let values = [
        ("failures", &*failures(grade, &gate.regressions(earlier, grade))),
        ("request", turn.instruction.as_deref().unwrap_or_default()),
    ];
    Some(Turn { gate: Some(GateMove::Retry), feedback: Some(fill(RETRY, &values)), ..next })
}

/// Describes the cases that newly fail, or the one that kept others from running.
fn failures(grade: &TurnGrade, regressions: &[CaseChanges<'_>]) -> String {
    let mut lines = Vec::new();
    for CaseChanges { after, newly_failing, not_reached, .. } in regressions {
        let stop = after.failures.last().filter(|_| !not_reached.is_empty());
        let cases = after.failures.iter().filter(|case| {
            newly_failing.contains(&after.case_id(case.index)) || Some(*case) == stop
        });
        lines.extend(cases.map(|case| match after.case_id(case.index) {
            CaseId::Name(name) => format!("- `{name}` fails: {}", case.actual),
            CaseId::Position(_) => format!(
                "- `{}` should give {}, and gave: {}",
                case.input, case.expected, case.actual
            ),
        }));
    }
    lines.truncate(CASES_SHOWN);
    let why = regressions
        .iter()
        .find_map(|check| check.after.detail.as_deref())
        .or(grade.detail.as_deref());
    // A compiler's words say more than the list of the tests that it kept from running.
    let is_unbuilt = grade.outcome == Outcome::Fail(Failure::BuildError);
    match (lines.is_empty() || is_unbuilt, why, grade.workspace.has_code()) {
        (false, ..) => lines.join("\n"),
        (_, Some(why), _) => why.into(),
        (.., false) => "No code was found in the reply.".into(),
        // Only a check's first failures are kept, and those were failing before.
        _ => format!(
            "Cases that now fail: {}.",
            regressions.iter().map(|check| check.newly_failing.len()).sum::<usize>()
        ),
    }
}

/// Prefixes the request with a notice and the restored code, if the last turn was rolled back.
pub(crate) fn after_any_rollback(earlier: &[GradedTurn], request: &str) -> String {
    let last = earlier.iter().rfind(|one| one.turn.kind != TurnKind::Skipped);
    match last.filter(|last| last.turn.gate == Some(GateMove::Rollback)).and_then(GradedTurn::code)
    {
        Some(code) => fill(ROLLBACK, &[("code", &fenced(code)), ("request", request)]),
        None => request.into(),
    }
}
