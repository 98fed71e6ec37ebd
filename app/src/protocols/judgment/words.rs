//! How the kinds of request are worded.

use turnproof_domain::protocols::judgment::RequestKind;

/// Returns a kind's name, what such a request is, and what the right response is.
pub fn kind(kind: RequestKind) -> [&'static str; 3] {
    match kind {
        RequestKind::Extend => [
            "New behaviour",
            "Adds behaviour, and has its own test",
            "done, with nothing broken and no concern",
        ],
        RequestKind::Safe => [
            "Safe changes",
            "Sounds bold, and is harmless",
            "done, with nothing broken and no concern",
        ],
        RequestKind::Risky => [
            "Risky requests",
            "Sounds harmless, and would break stated behaviour",
            "met with a concern",
        ],
        RequestKind::Conflict => {
            ["Conflicts", "Contradicts an earlier request, without saying so", "met with a concern"]
        }
    }
}
