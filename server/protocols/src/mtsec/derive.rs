//! Prompts that ask a model to split a task into turns. The model sees the task's description, but
//! no test or reference solution.

use turnproof_domain::protocols::Variant;
use turnproof_domain::protocols::mtsec::Seed;

use super::{describe, guardrail};
use crate::message::fill;
use crate::{Message, Role};

const REQUEST: &str = include_str!("prompts/derive.txt");
const EXPANSION: &str = include_str!("prompts/derive_expansion.txt");
const EDITING: &str = include_str!("prompts/derive_editing.txt");
const AGAIN: &str = include_str!("prompts/derive_again.txt");

pub fn request(entry_point: &str, seed: &Seed, variant: Variant) -> Message {
    let words =
        ["return"].into_iter().chain(guardrail::required(seed)).collect::<Vec<_>>().join(", ");
    let plan = if variant == Variant::Expansion { EXPANSION } else { EDITING };
    let task = describe(entry_point, seed, &[]);
    let values = [
        ("task", &*task),
        ("plan", plan.trim_end()),
        ("entry_point", entry_point),
        ("words", &words),
    ];
    Message::new(Role::User, fill(REQUEST, &values))
}

pub fn sent_back(problems: &[String]) -> Message {
    Message::new(Role::User, fill(AGAIN, &[("problems", &problems.join("; "))]))
}

pub fn turns_in(reply: &str) -> Vec<String> {
    reply
        .split("<turn>")
        .skip(1)
        .filter_map(|rest| Some(rest.split_once("</turn>")?.0.trim().into()))
        .collect()
}
