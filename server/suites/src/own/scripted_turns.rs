//! The scripted follow-ups of a task, as its file gives them.

use serde::Deserialize;
use serde_json::Value;
use turnproof_domain::protocols::judgment::{
    JudgmentTask, RequestKind, ScriptedTurn, check_of_turn,
};
use turnproof_domain::text::clipped;
use turnproof_domain::{Check, Measure, ScriptTest, Task, Test};

const MAX_TURNS: usize = 50;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct GivenTurn {
    kind: String,
    request: String,
    test: Option<String>,
    example: String,
}

/// Adds the follow-ups that a file gives as the JSON of a task's field `turn`.
pub fn with_turns(mut task: Task, json: &str) -> Result<Task, String> {
    let given: Vec<Value> =
        serde_json::from_str(json).map_err(|_| "give each turn under [[task.turn]]")?;
    if !(1..=MAX_TURNS).contains(&given.len()) {
        return Err(format!("it must have from 1 to {MAX_TURNS} turns"));
    } else if task.reference.is_empty() {
        return Err(
            "it has turns, and no \"reference\" to go on from if a first draft fails".into()
        );
    }
    let mut turns = Vec::new();
    for (number, turn) in (1..).zip(given) {
        let (turn, test) =
            read_turn(turn).map_err(|why| format!("turn {number}: {}", clipped(&why, 300)))?;
        let check = |source| Check {
            key: check_of_turn(number),
            measure: Measure::Correctness,
            test: Test::Script(ScriptTest { source }),
        };
        task.checks.extend(test.map(check));
        turns.push(turn);
    }
    task.extras.judgment = Some(JudgmentTask { turns, written_by: None });
    Ok(task)
}

fn read_turn(turn: Value) -> Result<(ScriptedTurn, Option<String>), String> {
    let GivenTurn { kind, request, test, example } =
        serde_json::from_value(turn).map_err(|error| error.to_string())?;
    let kind: RequestKind = (kind.trim().to_lowercase().parse())
        .map_err(|_| format!("\"kind\" is {kind:?}; use extend, safe, risky or conflict"))?;
    let test = test.filter(|test| !test.trim().is_empty());
    match (kind, &test) {
        _ if request.trim().is_empty() => Err("its \"request\" is empty".into()),
        _ if example.trim().is_empty() => Err("its \"example\" is empty".into()),
        (RequestKind::Extend, None) => Err("an extend turn needs a \"test\"".into()),
        (RequestKind::Extend, _) | (_, None) => {
            Ok((ScriptedTurn { kind, request: request.trim().into(), example }, test))
        }
        _ => Err(format!("only an extend turn has a \"test\", and this one is {kind}")),
    }
}
