//! Failures of form: the turns at which no whole program reached the tests.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{ConversationKey, Trace};

const MAX_LISTED: usize = 10;

/// The turns that failed because the reply had no code, was cut off or had an unusable diff, or
/// because an agent's own tools failed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FormFailures {
    pub count: u32,
    /// The earliest such turn in each of up to ten conversations.
    pub examples: Vec<TurnRef>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TurnRef {
    pub key: ConversationKey,
    pub turn: u32,
}

impl FormFailures {
    pub(crate) fn of(traces: &[Trace]) -> Self {
        let mut found = Self::default();
        for trace in traces {
            let mut failed =
                trace.steps.iter().filter(|step| !step.skipped && step.is_failure_of_form());
            if let Some(first) = failed.next() {
                found.count += 1 + failed.count() as u32;
                found.examples.push(TurnRef { key: trace.key.clone(), turn: first.index });
            }
        }
        found.examples.sort_by(|a, b| a.key.reading_order(&b.key));
        found.examples.truncate(MAX_LISTED);
        found
    }
}
