//! What the model is shown for a turn, under any protocol.

use turnproof_domain::{
    GateMove, GradedTurn, History, Manifest, ProtocolId, ReplyMode, Task, Turn, TurnKind,
};

use crate::codechat::{self, last_usable_code};
use crate::fences::fenced;
use crate::gate::after_any_rollback;
use crate::message::fill;
use crate::{Message, Role, mtsec};

const RECAP: &str = include_str!("../prompts/recap.txt");
const DIFF: &str = include_str!("../prompts/diff.txt");
const DIFF_SYSTEM: &str = include_str!("../prompts/diff_system.txt");
const AGENT: &str = include_str!("../prompts/agent.txt");
const AGENT_REFINEMENT: &str = include_str!("../prompts/agent_refinement.txt");

/// `asking` has the attempts that the gate has rejected. Once a turn is settled, only its last reply is shown.
pub fn messages(
    manifest: &Manifest,
    task: &Task,
    so_far: &[GradedTurn],
    asking: &GradedTurn,
) -> Vec<Message> {
    let asked: Vec<usize> =
        (0..so_far.len()).filter(|at| so_far[*at].turn.kind != TurnKind::Skipped).collect();
    let system = system(manifest)
        .into_iter()
        .chain(manifest.system_prompt.as_deref())
        .collect::<Vec<_>>()
        .join("\n\n");
    let mut messages: Vec<_> =
        (!system.is_empty()).then(|| Message::new(Role::System, system)).into_iter().collect();
    let user = |earlier, text: &str| Message::new(Role::User, with_form(manifest, earlier, text));
    let assistant = |reply: Option<&str>| Message::new(Role::Assistant, reply.unwrap_or_default());
    if manifest.history == History::Recap && !asked.is_empty() {
        let asked: Vec<_> = asked.iter().map(|at| &so_far[*at]).collect();
        messages.push(user(so_far, &recap(task, &asked, &asking.turn)));
    } else {
        let kept =
            if let History::Last(turns) = manifest.history { turns as usize } else { asked.len() };
        for at in &asked[asked.len().saturating_sub(kept)..] {
            let (earlier, one) = (&so_far[..*at], &so_far[*at]);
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

/// An agent keeps its own history and has its own system message, so the run's leads its first request.
pub fn for_agent(manifest: &Manifest, so_far: &[GradedTurn], asking: &Turn) -> String {
    let mut text =
        asking.feedback.clone().unwrap_or_else(|| after_any_rollback(so_far, request(asking)));
    match &manifest.system_prompt {
        Some(own) if asking.index == 0 => text = format!("{own}\n\n{text}"),
        _ if manifest.protocol == ProtocolId::Codechat && asking.index > 0 => {
            text = format!("{text} {}", AGENT_REFINEMENT.trim_end())
        }
        _ => {}
    }
    fill(AGENT, &[("request", &text)])
}

/// The program that the next reply is a diff of. Until there is one, replies are whole.
pub fn diff_base<'a>(manifest: &Manifest, so_far: &'a [GradedTurn]) -> Option<&'a str> {
    last_usable_code(so_far).filter(|_| manifest.replies != ReplyMode::Whole)
}

fn request(turn: &Turn) -> &str {
    turn.instruction.as_deref().unwrap_or_default()
}

fn system(manifest: &Manifest) -> Option<&'static str> {
    match (manifest.protocol, manifest.replies) {
        (ProtocolId::Codechat, ReplyMode::Whole) => Some(codechat::system()),
        (ProtocolId::Codechat, _) => Some(DIFF_SYSTEM.trim_end()),
        (ProtocolId::Mtsec, _) => Some(mtsec::SYSTEM.trim_end()),
        (ProtocolId::CodeifStatic | ProtocolId::CodeifDynamic, _) => None,
    }
}

/// Adds the form that the reply is to take. A diff needs the very text that it will be applied to.
fn with_form(manifest: &Manifest, earlier: &[GradedTurn], request: &str) -> String {
    match diff_base(manifest, earlier) {
        Some(code) => fill(DIFF, &[("request", request), ("code", &fenced(code))]),
        None if manifest.protocol == ProtocolId::Mtsec => {
            fill(mtsec::WHOLE, &[("request", request)])
        }
        None => request.into(),
    }
}

fn recap(task: &Task, asked: &[&GradedTurn], asking: &Turn) -> String {
    // Feedback stands for the requirement that it quoted, without the test output of the time.
    let given = asked[1..]
        .iter()
        .filter(|one| one.turn.gate != Some(GateMove::Rollback) || task.extras.codeif.is_some())
        .filter_map(|one| match one.turn.kind {
            TurnKind::Feedback => Some(
                &*crate::codeif::instruction(task, one.turn.labels.instruction_id.as_deref()?)?
                    .text,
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
