//! Pass, fail or ungraded, and why.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::word_enum;

word_enum! {
    "snake_case",
    /// Why a turn failed. A failure is always attributed to the model.
    pub enum Failure {
        WrongAnswer,
        Exception,
        Timeout,
        OutOfMemory,
        Crash,
        SyntaxError,
        MissingEntryPoint,
        NoCode,
        Truncated,
        ContextOverflow,
        Refusal,
        /// A hunk of the reply's diff could not be applied.
        FailedDiff,
        /// A diff was asked for, and the reply changes nothing.
        EmptyDiff,
        /// An agent crashed, ran out of time or could not make its edit.
        ToolFailure,
        /// The program is larger than the limit for grading.
        TooLarge,
        /// An upload said that the turn failed, and not why.
        Unspecified,
/// A repository no longer compiles or loads.
BuildError,
    }
}

impl Failure {
    /// Whether no whole program reached the tests. A limit, a tool or our reading of the reply can
    /// cause such a failure of form as easily as the model can.
    pub fn is_of_form(self) -> bool {
        matches!(
            self,
            Self::NoCode | Self::Truncated | Self::FailedDiff | Self::EmptyDiff | Self::ToolFailure
        )
    }

    /// Says whether the model's answer never came, or was too large to be read.
    pub fn is_of_the_call(self) -> bool {
        matches!(self, Self::ContextOverflow | Self::Refusal | Self::TooLarge)
    }
}

word_enum! {
    "snake_case",
    /// Why a turn has no verdict. These reasons are never attributed to the model.
    pub enum Reason {
        ProviderError,
        SandboxError,
        /// An upload gave no verdict, or nothing to grade.
        NotReported,
        /// The turn has not been reached, or not been graded yet.
        Pending,
        /// The conversation was over before this turn, so nothing is missing.
        Over,
        /// The task has not been asked for in full yet, so nothing is missing.
        Interim,
    }
}

word_enum! {
    "snake_case",
    /// An outcome without its cause.
    pub enum Verdict {
        Pass,
        Fail,
        Ungraded,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "verdict", content = "cause", rename_all = "snake_case")]
pub enum Outcome {
    Pass,
    Fail(Failure),
    Ungraded(Reason),
}

impl Outcome {
    /// Rebuilds an outcome from its two words. A cause that does not fit the verdict is ignored.
    pub fn from_parts(verdict: Verdict, cause: Option<&str>) -> Self {
        let cause = cause.unwrap_or_default();
        match verdict {
            Verdict::Pass => Self::Pass,
            Verdict::Fail => Self::Fail(cause.parse().unwrap_or(Failure::Unspecified)),
            Verdict::Ungraded => Self::Ungraded(cause.parse().unwrap_or(Reason::NotReported)),
        }
    }

    pub fn verdict(self) -> Verdict {
        match self {
            Self::Pass => Verdict::Pass,
            Self::Fail(_) => Verdict::Fail,
            Self::Ungraded(_) => Verdict::Ungraded,
        }
    }

    pub fn cause(self) -> Option<String> {
        match self {
            Self::Pass => None,
            Self::Fail(failure) => Some(failure.to_string()),
            Self::Ungraded(reason) => Some(reason.to_string()),
        }
    }

    /// Whether the turn should have a verdict but has none.
    pub fn is_missing(self) -> bool {
        self.passed().is_none() && !matches!(self, Self::Ungraded(Reason::Over | Reason::Interim))
    }

    /// Whether the turn passed, if it was graded.
    pub fn passed(self) -> Option<bool> {
        match self {
            Self::Pass => Some(true),
            Self::Fail(_) => Some(false),
            Self::Ungraded(_) => None,
        }
    }

    /// The outcome of several checks together: one failure settles it, even beside an ungraded check.
    pub fn all(outcomes: impl IntoIterator<Item = Self>) -> Self {
        let rank = |outcome: &Self| match outcome {
            Self::Fail(_) => 0,
            Self::Ungraded(_) => 1,
            Self::Pass => 2,
        };
        outcomes.into_iter().min_by_key(rank).unwrap_or(Self::Ungraded(Reason::NotReported))
    }
}

impl From<Option<bool>> for Verdict {
    fn from(passed: Option<bool>) -> Self {
        match passed {
            Some(true) => Self::Pass,
            Some(false) => Self::Fail,
            None => Self::Ungraded,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_outweighs_an_ungraded_check_and_that_outweighs_a_pass() {
        let broken = Outcome::Ungraded(Reason::SandboxError);
        let wrong = Outcome::Fail(Failure::WrongAnswer);
        assert_eq!(Outcome::all([broken, wrong, Outcome::Fail(Failure::Timeout)]), wrong);
        assert_eq!(Outcome::all([Outcome::Pass, broken]), broken);
        assert_eq!(Outcome::all([Outcome::Pass]), Outcome::Pass);
    }

    #[test]
    fn no_checks_are_not_a_pass() {
        assert_eq!(Outcome::all([]).passed(), None);
    }
}
