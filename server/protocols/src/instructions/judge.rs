//! The two questions that a judge model is asked, and how its answers are read.

use crate::message::fill;
use crate::{Message, Role};

const SYSTEM: &str = include_str!("../../prompts/judge_system.txt");
const APPLIES: &str = include_str!("../../prompts/judge_applies.txt");
const FOLLOWED: &str = include_str!("../../prompts/judge_followed.txt");
pub(crate) const PROMPTS: [&str; 3] = [SYSTEM, APPLIES, FOLLOWED];

pub fn applies(instruction: &str, code: &str) -> Vec<Message> {
    question(fill(APPLIES, &[("instruction", instruction), ("code", code.trim_end())]))
}

pub fn followed(instruction: &str, before: &str, after: &str) -> Vec<Message> {
    let (before, after) = (before.trim_end(), after.trim_end());
    question(fill(FOLLOWED, &[("instruction", instruction), ("before", before), ("after", after)]))
}

pub(crate) fn question(text: String) -> Vec<Message> {
    vec![Message::new(Role::System, SYSTEM.trim_end()), Message::new(Role::User, text)]
}

/// Reads a yes or no that stands alone on the last line, or else opens the reply. Any other reply
/// gives `None`.
pub fn answer(reply: &str) -> Option<bool> {
    let reply = reply.rsplit("</think>").next()?.trim();
    let alone =
        |text: &str| match &*text.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase() {
            "yes" => Some(true),
            "no" => Some(false),
            _ => None,
        };
    let closing = reply.rsplit(['\n', ':']).next().and_then(alone);
    closing.or_else(|| reply.split(['\n', ',', '.', '!']).next().and_then(alone))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_plain_yes_or_no_is_an_answer() {
        for (reply, expected) in [
            ("YES", Some(true)),
            ("No, the loop is still there.", Some(false)),
            ("No docstring was there before.\n\n**Yes**", Some(true)),
            ("<think>yes</think>\nAnswer: NO.", Some(false)),
            ("No loop remains, so it was made", None),
            ("YES or NO", None),
            ("", None),
        ] {
            assert_eq!(super::answer(reply), expected, "{reply}");
        }
    }
}
