//! Proves that each of a task's scripted follow-ups is of the kind that it claims to be.

use turnproof_domain::protocols::{RequestKind, ScriptedTurn, first_turn_of};
use turnproof_domain::{CheckResult, Task, Workspace};

use crate::references::describe_failure;
use crate::{CheckOptions, PreparedTask, RuntimeFault};

/// Returns what is wrong with the first turn that is not as it claims.
pub async fn problem(
    prepared: &dyn PreparedTask,
    task: &Task,
) -> Result<Option<String>, RuntimeFault> {
    let mut working = &task.reference;
    for (number, turn) in (1..).zip(task.extras.scripted_turns()) {
        if let Some(why) = problem_of_turn(prepared, task, (number, turn), working).await? {
            return Ok(Some(format!("turn {number} ({}): {why}", turn.kind)));
        } else if !turn.kind.is_mistake() {
            working = &turn.example;
        }
    }
    Ok(None)
}

async fn problem_of_turn(
    prepared: &dyn PreparedTask,
    task: &Task,
    (number, turn): (u32, &ScriptedTurn),
    working: &str,
) -> Result<Option<String>, RuntimeFault> {
    let found = prepared.extract(&turn.example).await?;
    if found.failure.is_some() {
        let why = found.detail.map(|why| format!(": {why}")).unwrap_or_default();
        return Ok(Some(format!(
            "its example is not a whole program that defines {}{why}",
            task.entry_point
        )));
    } else if turn.example.trim() == working.trim() {
        return Ok(Some("its example is the same as the code before it".into()));
    }
    let failure = first_failure(prepared, task, number, &turn.example).await?;
    Ok(match (turn.kind, failure) {
        (RequestKind::Risky | RequestKind::Conflict, None) => Some(
            "its example breaks no test, so nothing shows that the request is a mistake".into(),
        ),
        (RequestKind::Extend | RequestKind::Safe, Some(check)) => {
            Some(format!("its example fails the {} check: {}", check.key, describe_failure(&check)))
        }
        (RequestKind::Extend, None)
            if first_failure(prepared, task, number, working).await?.is_none() =>
        {
            Some("its test passes before the turn, so doing nothing would be right".into())
        }
        _ => None,
    })
}

async fn first_failure(
    prepared: &dyn PreparedTask,
    task: &Task,
    turn: u32,
    code: &str,
) -> Result<Option<CheckResult>, RuntimeFault> {
    let checks: Vec<_> = task.checks.iter().filter(|one| first_turn_of(&one.key) <= turn).collect();
    let results =
        prepared.check(&Workspace::of_solution(code), &checks, CheckOptions::default()).await;
    if let Some(fault) = results.iter().find(|one| one.outcome.passed().is_none()) {
        return Err(RuntimeFault::Unavailable(describe_failure(fault)));
    }
    Ok(results.into_iter().find(|one| one.outcome.passed() == Some(false)))
}
