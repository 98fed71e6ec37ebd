//! The first steps of reading a reply under any protocol: setting its reasoning aside, and bounding
//! its size. The sandbox then finds the program in what is left.

use std::borrow::Cow;

use crate::fences::{blocks, fenced_as};

/// The size limit for a program and its modules. It is far above any limit on a reply's tokens.
pub const MAX_PROGRAM_BYTES: usize = 1 << 20;

const REASONING_TAGS: [(&str, &str); 3] =
    [("<think>", "</think>"), ("<thinking>", "</thinking>"), ("[THINK]", "[/THINK]")];

/// Splits a reply into its reasoning and its answer. Servers that have no parser for a model's
/// reasoning leave it in the reply, in tags or in the channels of OpenAI's Harmony format.
pub fn split_reasoning(reply: &str) -> (&str, &str) {
    let (reasoning, answer) = channels(reply).or_else(|| tagged(reply)).unwrap_or(("", reply));
    if reasoning.is_empty() && answer.len() == reply.len() {
        return ("", reply);
    }
    (reasoning.trim(), answer.trim_start_matches('\n'))
}

fn tagged(reply: &str) -> Option<(&str, &str)> {
    REASONING_TAGS.into_iter().find_map(|(opening, closing)| {
        if let Some(rest) = reply.trim_start().strip_prefix(opening) {
            return Some(rest.split_once(closing).unwrap_or((rest, "")));
        }
        // Some chat templates write the opening tag themselves.
        reply.split_once(&format!("\n{closing}\n")).filter(|(before, _)| !before.contains(opening))
    })
}

/// Splits a Harmony reply. One that was cut off before its final channel has an empty answer.
fn channels(reply: &str) -> Option<(&str, &str)> {
    const FINAL: &str = "<|channel|>final";
    const MESSAGE: &str = "<|message|>";
    let start = reply.trim_start();
    // This is what remains where a server drops the special tokens.
    if let Some(parts) =
        start.strip_prefix("analysis").and_then(|rest| rest.rsplit_once("assistantfinal"))
    {
        return Some(parts);
    }
    let opens_a_channel = ["<|channel|>", "<|start|>", "analysis<|message|>"]
        .iter()
        .any(|token| start.starts_with(token));
    if !opens_a_channel && !reply.contains("<|end|><|start|>assistant<|channel|>final") {
        return None;
    }
    let (reasoning, rest) = start.rsplit_once(FINAL).unwrap_or((start, ""));
    let answer = rest.split_once(MESSAGE).map_or("", |(_, answer)| answer);
    let end = ["<|return|>", "<|end|>"].iter().filter_map(|token| answer.find(token)).min();
    let reasoning = reasoning.split_once(MESSAGE).map_or("", |(_, text)| text);
    let reasoning = reasoning.trim_end_matches("<|start|>assistant").trim_end_matches("<|end|>");
    Some((reasoning, &answer[..end.unwrap_or(answer.len())]))
}

/// Returns the answer, or only its fenced blocks if it is too long to search whole. Returns `None`
/// if the blocks are too long as well, or if there are none.
pub fn within_size(answer: &str) -> Option<Cow<'_, str>> {
    if answer.len() <= MAX_PROGRAM_BYTES {
        return Some(answer.into());
    }
    let mut kept = String::new();
    for block in blocks(answer) {
        kept += &fenced_as(&block.language, &block.text);
        kept.push('\n');
    }
    (1..=MAX_PROGRAM_BYTES).contains(&kept.len()).then_some(kept.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reasoning_is_kept_apart_and_its_marks_within_code_are_not() {
        let code = "s = \"\"\"<think>\n</think>\n<|channel|>final<|message|>\"\"\"";
        let analysis = "<|channel|>analysis<|message|>a<|end|><|start|>assistant";
        for (reply, reasoning, answer) in [
            ("<think>a</think>\n\nb", "a", "b"),
            ("a\n</think>\nb", "a", "b"),
            ("[THINK]a[/THINK]b", "a", "b"),
            ("<think>cut sho", "cut sho", ""),
            ("<think>\n</think>b", "", "b"),
            (&format!("{analysis}<|channel|>final<|message|>b<|return|>"), "a", "b"),
            (&format!("{analysis}<|channel|>final <|constrain|>code<|message|>b"), "a", "b"),
            ("<|channel|>analysis<|message|>cut sho", "cut sho", ""),
            ("<|channel|>final<|message|>b", "", "b"),
            ("analysisA draft.assistantfinalb", "A draft.", "b"),
            ("analysis = 1", "", "analysis = 1"),
            (code, "", code),
        ] {
            assert_eq!(split_reasoning(reply), (reasoning, answer), "{reply}");
        }
    }

    #[test]
    fn long_prose_is_dropped_and_long_code_is_refused() {
        let long = "x = 1\n".repeat(MAX_PROGRAM_BYTES / 5);
        let short = "```python\nx = 1\n```\n";
        assert_eq!(within_size(&format!("{short}{long}")).as_deref(), Some(short));
        assert_eq!(within_size(&format!("```python\n{long}```")), None);
        assert_eq!(within_size(&long), None);
    }
}
