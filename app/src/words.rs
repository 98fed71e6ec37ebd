//! The domain's words, as a reader who has not seen the papers would say them.

use turnproof_domain::{ConversationKey, Failure, Outcome, Provenance, Reason};

pub const MST: &str = "Mean Sustainable Turns: how many turns in a row the code passes all its tests, \
    counted from the first draft and averaged over tasks. A wrong first draft counts 0, and a later \
    recovery adds nothing.";

pub const EXAMPLES: &str = "Runs marked Example are real conversations with small open models, \
    recorded with Turnproof to show how the pages work.";

pub fn failure(failure: Failure) -> &'static str {
    match failure {
        Failure::WrongAnswer => "Wrong answer",
        Failure::Exception => "Raised an exception",
        Failure::Timeout => "Ran too long",
        Failure::OutOfMemory => "Ran out of memory",
        Failure::Crash => "Crashed",
        Failure::SyntaxError => "Syntax error",
        Failure::MissingEntryPoint => "Function missing or renamed",
        Failure::NoCode => "No code in the reply",
        Failure::Truncated => "Reply cut off",
        Failure::ContextOverflow => "History too long for the model",
        Failure::Refusal => "Refused",
        Failure::Unspecified => "Cause not given",
    }
}

pub fn outcome(outcome: Outcome) -> String {
    let missing = |why| format!("No verdict: {why}");
    match outcome {
        Outcome::Pass => "Passed".into(),
        Outcome::Fail(Failure::Unspecified) => "Failed".into(),
        Outcome::Fail(cause) => format!("Failed: {}", failure(cause).to_lowercase()),
        Outcome::Ungraded(Reason::ProviderError) => missing("the provider failed"),
        Outcome::Ungraded(Reason::SandboxError) => missing("the sandbox failed"),
        Outcome::Ungraded(Reason::NotReported) => missing("the upload gave none"),
        Outcome::Ungraded(Reason::Pending) => missing("not reached"),
    }
}

/// A label, and what it means.
pub fn provenance(provenance: Provenance) -> (&'static str, &'static str) {
    match provenance {
        Provenance::Executed => {
            ("Run here", "The conversations were held and graded by this Turnproof.")
        }
        Provenance::Regraded => {
            ("Regraded", "The replies were uploaded, and graded by this Turnproof.")
        }
        Provenance::SelfReported => {
            ("Self-reported", "The verdicts were uploaded, and have not been checked here.")
        }
    }
}

pub fn conversation(key: &ConversationKey) -> String {
    let variant = (!key.variant.is_empty()).then(|| format!(", {}", key.variant));
    let sample = (key.sample > 0).then(|| format!(", sample {}", key.sample));
    format!("{}{}{}", key.task_id, variant.unwrap_or_default(), sample.unwrap_or_default())
}

pub fn capitalised(word: impl ToString) -> String {
    let word = word.to_string();
    let mut letters = word.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// The start of a text, and whether that is less than all of it.
pub fn clip(text: &str, most_chars: usize) -> (&str, bool) {
    text.char_indices().nth(most_chars).map_or((text, false), |(end, _)| (&text[..end], true))
}

pub fn clipped(text: &str, most_chars: usize) -> String {
    let (start, cut) = clip(text, most_chars);
    format!("{start}{}", if cut { "…" } else { "" })
}
