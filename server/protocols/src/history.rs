//! What the model is shown for a turn, under any protocol.

use turnproof_domain::{GradedTurn, History, Task, Turn, TurnKind};

use crate::message::fill;
use crate::{Message, Role};

const RECAP: &str = include_str!("../prompts/recap.txt");

pub fn messages(
    strategy: History,
    system: Option<&str>,
    task: &Task,
    so_far: &[GradedTurn],
    asking: &Turn,
) -> Vec<Message> {
    let said = |role, text: &Option<String>| Message::new(role, text.as_deref().unwrap_or(""));
    let asked: Vec<&GradedTurn> =
        so_far.iter().filter(|one| one.turn.kind != TurnKind::Skipped).collect();
    let mut messages: Vec<_> =
        system.map(|text| Message::new(Role::System, text)).into_iter().collect();
    let kept = match strategy {
        History::Recap if !asked.is_empty() => {
            messages.push(Message::new(Role::User, recap(task, &asked, asking)));
            return messages;
        }
        History::Last(turns) => &asked[asked.len().saturating_sub(turns as usize)..],
        History::Full | History::Recap => &asked[..],
    };
    for GradedTurn { turn, .. } in kept {
        messages.extend([said(Role::User, &turn.instruction), said(Role::Assistant, &turn.reply)]);
    }
    messages.push(said(Role::User, &asking.instruction));
    messages
}

fn recap(task: &Task, asked: &[&GradedTurn], asking: &Turn) -> String {
    // Feedback stands for the requirement that it quoted, without the test output of the time.
    let given = asked[1..].iter().filter_map(|one| match one.turn.kind {
        TurnKind::Feedback => Some(
            &*crate::codeif::instruction(task, one.turn.labels.instruction_id.as_deref()?)?.text,
        ),
        _ => one.turn.instruction.as_deref(),
    });
    let instructions: Vec<_> = given.map(|text| format!("- {}", text.trim())).collect();
    let newest_first = || asked.iter().rev();
    let code = newest_first()
        .find_map(|one| one.usable_code())
        .or_else(|| newest_first().find_map(|one| one.code()));
    fill(
        RECAP,
        &[
            ("task", asked[0].turn.instruction.as_deref().unwrap_or_default()),
            (
                "instructions",
                &if instructions.is_empty() { "None.".into() } else { instructions.join("\n") },
            ),
            ("code", code.unwrap_or("# There is none yet.").trim_end()),
            ("request", asking.instruction.as_deref().unwrap_or_default()),
        ],
    )
}
