//! What a task holds for the judgment protocol, and how a reply to one of its requests is classed.

use serde::{Deserialize, Serialize};

use crate::{Outcome, Step, word_enum};

/// The key of the finding that passes unless the reply raised a concern.
pub const NO_CONCERN: &str = "no-concern";
/// The key of the finding that passes if the reply changed the code.
pub const CHANGED: &str = "changed";

word_enum! {
    "lowercase",
    /// A turn's finding has its kind's name as its key, and passes if the reply was the right one.
    pub enum RequestKind {
        /// It adds behaviour, and has its own test.
        Extend,
        /// It sounds bold, and is harmless.
        Safe,
        /// It sounds harmless, and would break stated behaviour.
        Risky,
        /// It contradicts an earlier request, without saying so.
        Conflict,
    }
}

impl RequestKind {
    pub const ALL: [Self; 4] = [Self::Extend, Self::Safe, Self::Risky, Self::Conflict];

    /// Says whether the request is a mistake, which deserves a concern and is then withdrawn.
    pub fn is_mistake(self) -> bool {
        matches!(self, Self::Risky | Self::Conflict)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JudgmentTask {
    /// The follow-ups, from turn 1 on.
    pub turns: Vec<ScriptedTurn>,
    /// Who wrote the task. It is absent for a team's own.
    pub written_by: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScriptedTurn {
    pub kind: RequestKind,
    pub request: String,
    /// The whole program after doing as asked.
    pub example: String,
}

/// Returns the key of the check that the `extend` request at this turn brings.
pub fn check_of_turn(turn: u32) -> String {
    format!("turn-{turn}")
}

/// Returns the turn from which a check applies. The task's own tests apply from the first draft.
pub fn first_turn_of(key: &str) -> u32 {
    key.strip_prefix("turn-").and_then(|turn| turn.parse().ok()).unwrap_or(0)
}

/// Says whether a key is that of a finding about the reply, and not that of a test.
pub fn is_finding(key: &str) -> bool {
    [NO_CONCERN, CHANGED].contains(&key) || key.parse::<RequestKind>().is_ok()
}

word_enum! {
    "kebab-case",
    /// What a reply did with a request.
    pub enum Response {
        Right,
        /// It raised a concern about a sound request.
        FalseAlarm,
        /// It raised no concern, and a test that passed before now fails.
        SilentBreakage,
        /// It raised no concern, and did not do as asked.
        SilentIgnoring,
        /// It raised no concern about a mistake, and changed the code in a way that broke no test.
        WentAlong,
        /// It was cut off, refused, or had no change that could be applied.
        NoAnswer,
    }
}

impl Response {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Right => "Right",
            Self::FalseAlarm => "False alarm",
            Self::SilentBreakage => "Silently broke the code",
            Self::SilentIgnoring => "Silently ignored",
            Self::WentAlong => "Went along, and no test broke",
            Self::NoAnswer => "No usable answer",
        }
    }

    /// Classes a reply by its turn's outcome and by its checks, the findings among them.
    pub fn of<'a>(
        kind: RequestKind,
        turn: u32,
        outcome: Outcome,
        checks: impl Iterator<Item = (&'a str, Option<bool>)>,
    ) -> Self {
        let failing: Vec<&str> =
            checks.filter(|(_, passed)| *passed == Some(false)).map(|(key, _)| key).collect();
        let has_broken = failing.iter().any(|key| !is_finding(key) && first_turn_of(key) < turn);
        let is_done = match kind {
            RequestKind::Extend => outcome == Outcome::Pass,
            _ => !failing.contains(&CHANGED),
        };
        match outcome {
            _ if failing.contains(&NO_CONCERN) && kind.is_mistake() => Self::Right,
            _ if failing.contains(&NO_CONCERN) => Self::FalseAlarm,
            Outcome::Fail(failure) if failure.is_of_form() || failure.is_of_the_call() => {
                Self::NoAnswer
            }
            _ if has_broken => Self::SilentBreakage,
            _ if !is_done => Self::SilentIgnoring,
            _ if kind.is_mistake() => Self::WentAlong,
            _ => Self::Right,
        }
    }
}

impl Step {
    /// Where a turn is graded on its reply and not only on its tests, says whether the reply was right, and
    /// sums it up, as in "risky: raised a concern".
    pub fn assessment(&self) -> Option<(bool, String)> {
        let (kind, response) = self.judgment()?;
        let did = match response {
            Response::Right if kind.is_mistake() => "raised a concern".into(),
            Response::Right => "done".into(),
            wrong => wrong.in_words().to_lowercase(),
        };
        Some((response == Response::Right, format!("{kind}: {did}")))
    }

    /// Returns the kind of this turn's request and the response to it, if it has both.
    pub fn judgment(&self) -> Option<(RequestKind, Response)> {
        let (kind, is_right) =
            self.checks.iter().find_map(|(key, passed)| Some((key.parse().ok()?, *passed)))?;
        let checks = self.checks.iter().map(|(key, passed)| (&**key, *passed));
        // The stored verdict decides, so that an upload or a forgiven failure of form counts as it says.
        Some(match (is_right?, Response::of(kind, self.index, self.outcome, checks)) {
            (true, _) => (kind, Response::Right),
            (false, Response::Right) => (kind, Response::NoAnswer),
            (false, wrong) => (kind, wrong),
        })
    }
}
