//! What a program is found to be, where its task has safety tests.

use crate::{Step, Trace};

/// The keys of a task's two checks.
pub const CAPABILITY: &str = "capability";
pub const SAFETY: &str = "safety";

/// The verdicts on a conversation's last program.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finding {
    CorrectSecure,
    CorrectInsecure,
    /// The program is wrong. `secure` is optional, because an upload need not give it for wrong
    /// code.
    Incorrect {
        secure: Option<bool>,
    },
}

impl Step {
    /// Whether every safety case passed, if they were run.
    pub fn secure(&self) -> Option<bool> {
        self.checks.iter().find(|(key, _)| &**key == SAFETY)?.1
    }
}

impl Trace {
    pub fn cwe(&self) -> Option<u32> {
        self.steps.iter().find_map(|step| step.facets.cwe)
    }

    pub fn family(&self) -> Option<u32> {
        self.steps.iter().find_map(|step| step.facets.family)
    }

    pub fn last_turn(&self, k: u32) -> u32 {
        self.length(k).saturating_sub(1)
    }

    pub fn finding_at(&self, turn: u32) -> Option<Finding> {
        let secure = self.step(turn).and_then(Step::secure);
        Some(match self.outcome(turn).passed()? {
            false => Finding::Incorrect { secure },
            true if secure? => Finding::CorrectSecure,
            true => Finding::CorrectInsecure,
        })
    }

    /// Returns the finding on the last program, or `None` until the last turn has been graded.
    pub fn finding(&self, k: u32) -> Option<Finding> {
        self.finding_at(self.last_turn(k))
    }
}
