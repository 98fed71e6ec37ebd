//! What the model is shown for a turn, under any protocol.

use turnproof_domain::{GateMove, GradedTurn, History, Task, Turn, TurnKind};

use crate::fences::fenced;
use crate::gate::after_any_rollback;
use crate::message::fill;
use crate::{Dialogue, Message, Protocol, Role};

const RECAP: &str = include_str!("../prompts/recap.txt");
const DIFF: &str = include_str!("../prompts/diff.txt");
const AGENT: &str = include_str!("../prompts/agent.txt");

/// Returns the history that a chat model is sent. `asking` has the attempts that the gate has
/// rejected. Once a turn is settled, only its last reply is shown.
pub fn messages(
    protocol: &dyn Protocol,
    dialogue: &Dialogue<'_>,
    asking: &GradedTurn,
) -> Vec<Message> {
    let Dialogue { manifest, task, so_far, .. } = *dialogue;
    let asked: Vec<usize> =
        (0..so_far.len()).filter(|at| so_far[*at].turn.kind != TurnKind::Skipped).collect();
    let system = protocol
        .system_message(manifest.replies)
        .into_iter()
        .chain(manifest.system_prompt.as_deref())
        .collect::<Vec<_>>()
        .join("\n\n");
    let mut messages: Vec<_> =
        (!system.is_empty()).then(|| Message::new(Role::System, system)).into_iter().collect();
    let user = |earlier, text: &str| {
        Message::new(
            Role::User,
            with_form(protocol, &Dialogue { so_far: earlier, ..*dialogue }, text),
        )
    };
    let assistant = |reply: Option<&str>| Message::new(Role::Assistant, reply.unwrap_or_default());
    if manifest.history == History::Recap && !asked.is_empty() {
        let asked: Vec<_> = asked.iter().map(|at| &so_far[*at]).collect();
        messages.push(user(so_far, &recap(protocol, task, &asked, &asking.turn)));
    } else {
        let kept =
            if let History::Last(turns) = manifest.history { turns as usize } else { asked.len() };
        for at in &asked[asked.len().saturating_sub(kept)..] {
            let earlier = &so_far[..*at];
            let one = &so_far[*at];
            messages.push(user(earlier, &after_any_rollback(earlier, request(&one.turn))));
            messages.push(assistant(
                one.attempts().filter_map(|attempt| attempt.turn.reply.as_deref()).last(),
            ));
        }
        messages.push(user(so_far, &after_any_rollback(so_far, request(&asking.turn))));
    }
    for (rejected, next) in asking.attempts().zip(asking.attempts().skip(1)) {
        messages.extend([
            assistant(rejected.turn.reply.as_deref()),
            user(so_far, next.turn.feedback.as_deref().unwrap_or_default()),
        ]);
    }
    messages
}

/// Returns the message that an agent is sent. An agent keeps its own history and has its own system
/// message, so the run's system prompt goes at the start of its first request.
pub fn for_agent(protocol: &dyn Protocol, dialogue: &Dialogue<'_>, asking: &Turn) -> String {
    let Dialogue { manifest, so_far, .. } = *dialogue;
    let mut text =
        asking.feedback.clone().unwrap_or_else(|| after_any_rollback(so_far, request(asking)));
    match &manifest.system_prompt {
        Some(own) if asking.index == 0 => text = format!("{own}\n\n{text}"),
        _ if asking.index > 0
            && let Some(reminder) = protocol.agent_reminder() =>
        {
            text = format!("{text} {reminder}")
        }
        _ => {}
    }
    fill(AGENT, &[("request", &text)])
}

fn request(turn: &Turn) -> &str {
    turn.instruction.as_deref().unwrap_or_default()
}

/// Adds the required reply format to a request. A request for a diff quotes the code to patch.
fn with_form(protocol: &dyn Protocol, earlier: &Dialogue<'_>, request: &str) -> String {
    match earlier.diff_base() {
        Some(code) => fill(DIFF, &[("request", request), ("code", &fenced(code))]),
        None => protocol.ask_for_code(request),
    }
}

fn recap(protocol: &dyn Protocol, task: &Task, asked: &[&GradedTurn], asking: &Turn) -> String {
    let given = asked[1..]
        .iter()
        .filter(|one| one.turn.gate != Some(GateMove::Rollback) || protocol.is_cumulative())
        .filter_map(|one| protocol.recap_line(task, &one.turn));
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
