//! Filters that pick out the turns behind a figure. Each figure links to the grid with one.

use std::sync::Arc;

use turnproof_domain::{Failure, Operation, Outcome, Scope, Step, Trace};

use crate::words;

#[derive(Clone, PartialEq)]
pub enum Filter {
    All,
    Broke,
    Recovered,
    Unbroken,
    Missing,
    Disputed,
    Followed,
    /// Follow-ups that MST counts and Delivered leaves out.
    Ignored,
    FailuresOfForm,
    Caught,
    Repaired,
    RolledBack,
    FalseGreen,
    /// An agent's turns that changed the code and did not then run the tests.
    Untested,
    LeftFailing,
    ChangedTests,
    FailingAt(u32),
    Cause(Failure),
    BrokeByScope(Scope),
    BrokeByOperation(Operation),
    BrokeByInstruction(String),
    Cell {
        passed: bool,
        followed: bool,
    },
    Own(OwnFilter),
}

/// A filter that one protocol defines.
#[derive(Clone)]
pub struct OwnFilter {
    /// The filter's spelling in a URL.
    pub name: String,
    pub label: String,
    pub turns: Arc<MatchingTurns>,
}

/// A function that does for one filter what [`Filter::turns`] does.
type MatchingTurns = dyn Fn(&Trace, u32) -> Option<Vec<u32>> + Send + Sync;

impl PartialEq for OwnFilter {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

const PLAIN: [(&str, Filter); 19] = [
    ("untested", Filter::Untested),
    ("left-failing", Filter::LeftFailing),
    ("changed-tests", Filter::ChangedTests),
    ("ignored", Filter::Ignored),
    ("form", Filter::FailuresOfForm),
    ("false-green", Filter::FalseGreen),
    ("caught", Filter::Caught),
    ("repaired", Filter::Repaired),
    ("rolled-back", Filter::RolledBack),
    ("broke", Filter::Broke),
    ("recovered", Filter::Recovered),
    ("unbroken", Filter::Unbroken),
    ("missing", Filter::Missing),
    ("disputed", Filter::Disputed),
    ("followed", Filter::Followed),
    ("pass-followed", Filter::Cell { passed: true, followed: true }),
    ("pass-not-followed", Filter::Cell { passed: true, followed: false }),
    ("fail-followed", Filter::Cell { passed: false, followed: true }),
    ("fail-not-followed", Filter::Cell { passed: false, followed: false }),
];

impl Filter {
    pub fn named(name: &str) -> Option<Self> {
        match name.split_once(':') {
            Some(("failing", turn)) => turn.parse().ok().map(Self::FailingAt),
            Some(("cause", cause)) => cause.parse().ok().map(Self::Cause),
            Some(("scope", scope)) => scope.parse().ok().map(Self::BrokeByScope),
            Some(("operation", operation)) => operation.parse().ok().map(Self::BrokeByOperation),

            Some(("instruction", key)) => Some(Self::BrokeByInstruction(key.into())),
            _ => PLAIN.into_iter().find(|(known, _)| *known == name).map(|(_, filter)| filter),
        }
    }

    /// Returns the filter's spelling in a URL.
    pub fn name(&self) -> Option<String> {
        match self {
            Self::FailingAt(turn) => Some(format!("failing:{turn}")),
            Self::Cause(cause) => Some(format!("cause:{cause}")),
            Self::BrokeByScope(scope) => Some(format!("scope:{scope}")),
            Self::BrokeByOperation(operation) => Some(format!("operation:{operation}")),
            Self::BrokeByInstruction(key) => Some(format!("instruction:{key}")),
            Self::Own(own) => Some(own.name.clone()),
            plain => {
                PLAIN.iter().find(|(_, filter)| filter == plain).map(|(name, _)| (*name).into())
            }
        }
    }

    pub fn label(&self) -> String {
        match self {
            Self::All => "All".into(),
            Self::Own(own) => own.label.clone(),
            Self::Caught => "Caught by the gate".into(),
            Self::Repaired => "Repaired by a retry".into(),
            Self::RolledBack => "Rolled back".into(),
            Self::FalseGreen => "False greens".into(),
            Self::Untested => "No test run after the last edit".into(),
            Self::LeftFailing => "Ended with its tests failing".into(),
            Self::ChangedTests => "Edited or deleted a test".into(),
            Self::Broke => "Broke".into(),
            Self::Recovered => "Recovered".into(),
            Self::Unbroken => "Never broke".into(),
            Self::Missing => "Missing a verdict".into(),
            Self::Disputed => "Upload and grader disagree".into(),
            Self::Followed => "Instruction followed".into(),
            Self::Ignored => "Kept working by not doing as asked".into(),
            Self::FailuresOfForm => "Failures of form".into(),
            Self::FailingAt(turn) => format!("Failing at turn {turn}"),
            Self::Cause(cause) => words::failure(*cause).into(),
            Self::BrokeByScope(scope) => format!("Broken by a {scope} request"),
            Self::BrokeByOperation(operation) => format!("Broken by a request to {operation}"),
            Self::BrokeByInstruction(key) => format!("Broken by “{}”", words::clipped(key, 50)),
            Self::Cell { passed, followed } => format!(
                "{}, and tests {}",
                if *followed { "Followed" } else { "Not followed" },
                if *passed { "passed" } else { "failed" }
            ),
        }
    }

    /// Returns the turns to highlight, or `None` if the conversation does not match the filter.
    pub fn turns(&self, trace: &Trace, k: u32) -> Option<Vec<u32>> {
        let flips = |from_pass, wanted: &dyn Fn(&Step) -> bool| {
            let flipped = trace
                .transitions_from(from_pass)
                .filter(|(step, flipped)| *flipped && wanted(step));
            flipped.map(|(step, _)| step.index).collect()
        };
        let steps = |wanted: &dyn Fn(&Step) -> bool| {
            trace.steps.iter().filter(|step| wanted(step)).map(|step| step.index).collect()
        };
        let follow_ups = |wanted: &dyn Fn(&Step) -> bool| {
            steps(&|step| step.index > 0 && !step.skipped && wanted(step))
        };
        let turns: Vec<u32> = match self {
            Self::All => return Some(Vec::new()),
            Self::Unbroken => return (trace.streak(k) == trace.length(k)).then(Vec::new),
            Self::Own(own) => return (own.turns)(trace, k),
            Self::Caught => steps(&Step::was_caught),
            Self::FalseGreen => trace
                .false_greens()
                .filter(|(_, broke)| *broke)
                .map(|(step, _)| step.index)
                .collect(),
            Self::Repaired => steps(&|step| !step.rejected.is_empty() && step.was_accepted()),
            Self::RolledBack => steps(&|step| step.rolled_back),
            Self::Untested => steps(&|step| step.ran_tests() == Some(false)),
            Self::LeftFailing => steps(&|step| step.left_tests_failing() == Some(true)),
            Self::ChangedTests => steps(&|step| step.changed_tests() == Some(true)),
            Self::Broke => flips(true, &|_| true),
            Self::Recovered => flips(false, &|_| true),
            Self::Missing => (0..k).filter(|turn| trace.outcome(*turn).is_missing()).collect(),
            Self::Disputed => steps(&|step| {
                step.claimed.zip(step.outcome.passed()).is_some_and(|(theirs, ours)| theirs != ours)
            }),
            Self::Followed => follow_ups(&|step| step.adherence.followed == Some(true)),
            Self::Ignored => (0..trace.streak(k)).filter(|turn| trace.ignored(*turn)).collect(),
            Self::FailuresOfForm => steps(&|step| !step.skipped && step.is_failure_of_form()),
            Self::FailingAt(turn) => [*turn]
                .into_iter()
                .filter(|turn| trace.outcome(*turn).passed() == Some(false))
                .collect(),
            Self::Cause(cause) => {
                steps(&|step| !step.skipped && step.outcome == Outcome::Fail(*cause))
            }
            Self::BrokeByScope(scope) => flips(true, &|step| step.labels.scope == Some(*scope)),
            Self::BrokeByOperation(operation) => {
                flips(true, &|step| step.labels.operation == Some(*operation))
            }
            Self::BrokeByInstruction(key) => {
                flips(true, &|step| step.instruction_key() == Some(key))
            }
            Self::Cell { passed, followed } => follow_ups(&|step| {
                (step.outcome.passed(), step.adherence.followed) == (Some(*passed), Some(*followed))
            }),
        };
        (!turns.is_empty()).then_some(turns)
    }
}
