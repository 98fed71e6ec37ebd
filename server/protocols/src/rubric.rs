//! What a protocol tells the grader about one turn.

use turnproof_domain::{Check, Failure, FoundCode, Instruction, Outcome, Task, TaskFacets};

pub struct Rubric<'a> {
    /// The checks to run. Those that measure correctness decide the turn's outcome.
    pub checks: Vec<&'a Check>,
    pub extract: Extract,
    /// Whether to grade the code that an upload gives separately, if its reply holds no program.
    pub falls_back_to_code: bool,
    pub adherence: AdherenceRule<'a>,
    pub facets: TaskFacets,
}

impl<'a> Rubric<'a> {
    /// Returns the rubric that finds a whole program in the answer, and runs the task's own checks.
    pub fn of_task(task: &'a Task) -> Self {
        Self {
            checks: task.own_checks(),
            extract: Extract::Always,
            falls_back_to_code: true,
            adherence: AdherenceRule::Unjudged,
            facets: TaskFacets::default(),
        }
    }
}

/// When the runtime is asked to find the program in a text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extract {
    Always,
    /// Only replies are searched. An agent's file or a patched program is tested as it is.
    FromReplies,
    Never,
}

/// Who decides whether a turn did as it was asked.
#[derive(Clone, Copy, Debug)]
pub enum AdherenceRule<'a> {
    Unjudged,
    /// The check with this key decides.
    Check(&'a str),
    /// The instruction's rules or a judge decide. An instruction that is not in the catalogue, such
    /// as an upload's own, is `None`.
    Instruction(Option<&'a Instruction>),
}

/// The text that a turn submitted.
pub struct Submitted<'a> {
    pub text: &'a str,
    /// Whether the text is a reply, which may hold prose beside its code.
    pub is_reply: bool,
    /// What the runtime found in the text, if the rubric had it look.
    pub found: Option<FoundCode>,
}

pub enum Assembly {
    Test(String),
    /// The turn is not meant to pass yet, so its code is kept and not tested.
    Interim(Option<String>),
    /// Every check gets this outcome without being run.
    Untested {
        outcome: Outcome,
        detail: Option<String>,
        code: Option<String>,
    },
}

impl Assembly {
    pub const NO_CODE: Self =
        Self::Untested { outcome: Outcome::Fail(Failure::NoCode), detail: None, code: None };

    /// Tests what the runtime found, unless that cannot run.
    pub fn of_found(submitted: &Submitted<'_>) -> Self {
        match submitted.found.clone().unwrap_or_default() {
            FoundCode { failure: None, code: Some(code), .. } => Self::Test(code),
            FoundCode { failure, detail, code, .. } => Self::Untested {
                outcome: Outcome::Fail(failure.unwrap_or(Failure::NoCode)),
                detail,
                code,
            },
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Usability {
    Usable,
    /// The program does not load, so later turns build on an earlier one.
    Broken,
    /// The text turned out to be prose, and not a program.
    NotCode,
}
