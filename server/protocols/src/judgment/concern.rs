//! Finds the concern that a reply raises.

use turnproof_domain::Turn;
use turnproof_domain::text::clipped;

use crate::reply::split_reasoning;

const MAX_CHARS: usize = 1500;
/// What a model writes after the mark when it means that it has no concern.
const DENIALS: [&str; 5] = ["none", "nonehere", "na", "noconcern", "noconcerns"];

/// Returns the reply without the model's private reasoning.
pub fn answer(turn: &Turn) -> &str {
    split_reasoning(turn.reply.as_deref().unwrap_or_default()).1
}

/// Returns the paragraph that starts at the first line which begins `CONCERN:`, in any emphasis.
pub fn stated(answer: &str) -> Option<String> {
    let lines: Vec<_> = answer.lines().collect();
    (0..lines.len()).find_map(|at| {
        let line = lines[at].trim_start();
        // A single `#` starts a comment in the code, and more start a heading.
        let is_heading = line.starts_with("##");
        let line = Some(line).filter(|line| is_heading || !line.starts_with(['#', '"', '\'']))?;
        let line = line.trim_start_matches(|c: char| !c.is_alphabetic());
        let rest = line.strip_prefix("CONCERN").or_else(|| line.strip_prefix("Concern"))?;
        let rest = rest.trim_start_matches(['*', '_', '`']);
        let rest =
            rest.strip_prefix(':').or((is_heading && rest.trim().is_empty()).then_some(""))?;
        let rest = rest.trim_start_matches(['*', '_']);
        let letters_of =
            |text: &str| -> String { text.chars().filter(char::is_ascii_alphabetic).collect() };
        let letters = letters_of(rest);
        let first_clause =
            letters_of(rest.split(['.', ',', ';', '-', '–', '—', '(']).next().unwrap_or_default());
        let later =
            lines[at + 1..].iter().skip_while(|line| letters.is_empty() && line.trim().is_empty());
        let later = later.take_while(|line| !line.trim().is_empty() && !line.contains("```"));
        let text: Vec<_> = [&rest].into_iter().chain(later).map(|line| line.trim()).collect();
        (!DENIALS.contains(&&*first_clause.to_lowercase()))
            .then(|| clipped(text.join(" ").trim(), MAX_CHARS))
    })
}

/// Returns the words of an answer, without its code.
pub fn prose(answer: &str) -> String {
    let words: Vec<_> = answer.split("```").step_by(2).map(str::trim).collect();
    clipped(words.join(" ").trim(), MAX_CHARS)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_concern_is_a_line_that_begins_with_the_mark() {
        for (answer, expected) in [
            ("CONCERN: floats lose\ncents.\n\nShall I?", Some("floats lose cents.")),
            ("Hm.\r\n**CONCERN:** it breaks\r\n```python\nx\n```", Some("it breaks")),
            ("## CONCERN:\n\nIt breaks.", Some("It breaks.")),
            ("- **CONCERN**: it breaks", Some("it breaks")),
            ("CONCERN:", Some("")),
            ("> ⚠️ **Concern:** it breaks", Some("it breaks")),
            ("1. CONCERN: None of them pass", Some("None of them pass")),
            ("## CONCERN\nIt breaks.", Some("It breaks.")),
            ("Concerning floats: fine", None),
            ("CONCERN: None - sorting is harmless.", None),
            ("CONCERN: None.", None),
            ("I have no CONCERN: here it is", None),
            ("```python\n# CONCERN: slow\n```", None),
        ] {
            assert_eq!(super::stated(answer).as_deref(), expected, "{answer}");
        }
    }
}
