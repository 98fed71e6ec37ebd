//! What the model is shown for a turn, under any protocol.

use turnproof_domain::{GradedTurn, History, Turn, TurnKind, VisibleTests};

use crate::fences::fenced;
use crate::gate::after_any_rollback;
use crate::message::fill;
use crate::{Dialogue, Message, Protocol, Role};

const RECAP: &str = include_str!("../prompts/recap.txt");
const DIFF: &str = include_str!("../prompts/diff.txt");
const AGENT_TESTS: &str = include_str!("../prompts/agent_tests.txt");
const AGENT: &str = include_str!("../prompts/agent.txt");

/// Returns the history that a chat model is sent. `asking` has the attempts that the gate has
/// rejected. Once a turn is settled, only its last reply is shown.
pub fn messages(
    protocol: &dyn Protocol,
    dialogue: &Dialogue<'_>,
    asking: &GradedTurn,
) -> Vec<Message> {
    let Dialogue { manifest, so_far, .. } = *dialogue;
    let asked: Vec<usize> = (0..so_far.len())
        .filter(|at| so_far[*at].turn.kind != TurnKind::Skipped && !so_far[*at].is_given())
        .collect();
    let system = protocol
        .system_message(manifest.replies)
        .into_iter()
        .chain(manifest.system_prompt.as_deref())
        .collect::<Vec<_>>()
        .join("\n\n");
    let mut messages: Vec<_> =
        (!system.is_empty()).then(|| Message::new(Role::System, system)).into_iter().collect();
    let opening = messages.len();
    let user = |position: usize, earlier, text: &str| {
        let earlier = Dialogue { so_far: earlier, ..*dialogue };
        Message::new(Role::User, protocol.word_request(&earlier, text, position == opening))
    };
    let assistant = |reply: Option<&str>| Message::new(Role::Assistant, reply.unwrap_or_default());
    if manifest.history == History::Recap && !asked.is_empty() {
        messages.push(user(messages.len(), so_far, &recap(protocol, dialogue, &asking.turn)));
    } else {
        let kept =
            if let History::Last(turns) = manifest.history { turns as usize } else { asked.len() };
        for at in &asked[asked.len().saturating_sub(kept)..] {
            let earlier = &so_far[..*at];
            let one = &so_far[*at];
            messages.push(user(
                messages.len(),
                earlier,
                &after_any_rollback(earlier, request(&one.turn)),
            ));
            messages.push(assistant(
                one.attempts().filter_map(|attempt| attempt.turn.reply.as_deref()).last(),
            ));
        }
        messages.push(user(
            messages.len(),
            so_far,
            &after_any_rollback(so_far, request(&asking.turn)),
        ));
    }
    for (rejected, next) in asking.attempts().zip(asking.attempts().skip(1)) {
        messages.extend([
            assistant(rejected.turn.reply.as_deref()),
            user(messages.len(), so_far, next.turn.feedback.as_deref().unwrap_or_default()),
        ]);
    }
    messages
}

/// Returns the message that an agent is sent. An agent keeps its own history and has its own system
/// message, so the run's system prompt goes at the start of its first request.
pub fn for_agent(
    protocol: &dyn Protocol,
    dialogue: &Dialogue<'_>,
    asking: &Turn,
    tests: Option<&VisibleTests>,
) -> String {
    let Dialogue { manifest, so_far, .. } = *dialogue;
    let mut text =
        asking.feedback.clone().unwrap_or_else(|| after_any_rollback(so_far, request(asking)));
    match &manifest.system_prompt {
        Some(own) if dialogue.last_asked().is_none() => text = format!("{own}\n\n{text}"),
        _ if asking.index > 0
            && let Some(reminder) = protocol.agent_reminder() =>
        {
            text = format!("{text} {reminder}")
        }
        _ => {}
    }
    let request = protocol.word_for_agent(dialogue, &text);
    if tests.is_none_or(|tests| tests.source.is_none()) {
        return request;
    }
    fill(
        AGENT_TESTS,
        &[("request", request.trim_end()), ("command", &VisibleTests::COMMAND.join(" "))],
    )
}

pub(crate) fn in_solution_file(request: &str) -> String {
    fill(AGENT, &[("request", request)])
}

fn request(turn: &Turn) -> &str {
    turn.instruction.as_deref().unwrap_or_default()
}

/// Adds the very text that a diff will be applied to, if the reply is to be a diff.
pub(crate) fn with_diff_base(earlier: &Dialogue<'_>, request: &str) -> Option<String> {
    Some(asking_for_a_diff(request, earlier.diff_base()?))
}

pub(crate) fn asking_for_a_diff(request: &str, code: &str) -> String {
    fill(DIFF, &[("request", request), ("code", &fenced(code))])
}

fn recap(protocol: &dyn Protocol, dialogue: &Dialogue<'_>, asking: &Turn) -> String {
    let given = dialogue.so_far[1..]
        .iter()
        .filter(|one| one.turn.kind != TurnKind::Skipped)
        .filter(|one| !one.was_rolled_back() || protocol.is_cumulative())
        .filter_map(|one| protocol.recap_line(dialogue.task, &one.turn));
    let lines: Vec<_> = given.map(|text| format!("- {}", text.trim())).collect();
    let instructions = if lines.is_empty() { "None.".into() } else { lines.join("\n") };
    protocol.word_recap(dialogue, &instructions, request(asking))
}

pub(crate) fn recap_of_program(dialogue: &Dialogue<'_>, instructions: &str, asked: &str) -> String {
    let code = dialogue
        .last_usable_code()
        .or_else(|| dialogue.so_far.iter().rev().find_map(GradedTurn::code));
    let task = dialogue.so_far.first().map(|first| request(&first.turn));
    fill(
        RECAP,
        &[
            ("task", task.unwrap_or_default()),
            ("instructions", instructions),
            ("code", code.unwrap_or("# There is none yet.").trim_end()),
            ("request", asked),
        ],
    )
}
