//! Follow-ups that flip the verdict.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Cluster, rate};
use crate::stats::{Rate, Tally};
use crate::{Labels, Operation, Scope, Step};

/// The cap on the instructions listed. An upload may word every instruction differently, and a
/// summary has to stay small.
const MAX_INSTRUCTIONS: usize = 300;

/// The regression rate: of the graded follow-ups whose previous turn passed, the share that fail.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Regression {
    #[serde(flatten)]
    pub overall: Rate,
    pub by_scope: BTreeMap<Scope, Rate>,
    pub by_operation: BTreeMap<Operation, Rate>,
    /// The rates of up to 300 instructions, starting with those that broke the most code.
    pub by_instruction: Vec<InstructionRegression>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct InstructionRegression {
    /// The instruction's id in the catalogue, or its text if it has no id.
    pub key: String,
    pub text: String,
    pub scope: Option<Scope>,
    pub operation: Option<Operation>,
    #[serde(flatten)]
    pub rate: Rate,
}

impl Step {
    /// What tells this step's instruction from others: its id, or else its text.
    pub fn instruction_key(&self) -> Option<&str> {
        self.labels.instruction_id.as_deref().or(self.instruction.as_deref())
    }
}

pub(crate) fn regression(tasks: &[Cluster<'_>]) -> Regression {
    let scope = |scope| flips(tasks, true, |labels| labels.scope == Some(scope));
    let operation = |operation| flips(tasks, true, |labels| labels.operation == Some(operation));
    Regression {
        overall: flips(tasks, true, |_| true),
        by_scope: Scope::ALL.map(|key| (key, scope(key))).into(),
        by_operation: Operation::ALL.map(|key| (key, operation(key))).into(),
        by_instruction: by_instruction(tasks),
    }
}

pub(crate) fn self_correction(tasks: &[Cluster<'_>]) -> Rate {
    flips(tasks, false, |_| true)
}

fn flips(tasks: &[Cluster<'_>], from_pass: bool, wanted: impl Fn(&Labels) -> bool) -> Rate {
    rate(tasks, |trace| {
        trace
            .transitions_from(from_pass)
            .filter_map(|(step, flipped)| wanted(&step.labels).then_some(flipped))
    })
}

fn by_instruction(tasks: &[Cluster<'_>]) -> Vec<InstructionRegression> {
    let mut seen: BTreeMap<&str, (&Step, BTreeMap<usize, Tally>)> = BTreeMap::new();
    for (position, task) in tasks.iter().enumerate() {
        for (step, broke) in task.iter().flat_map(|trace| trace.transitions_from(true)) {
            if let Some(key) = step.instruction_key() {
                let (_, tallies) = seen.entry(key).or_insert((step, BTreeMap::new()));
                tallies.entry(position).or_default().add(broke);
            }
        }
    }
    let mut rows: Vec<_> = seen
        .into_iter()
        .map(|(key, (step, tallies))| InstructionRegression {
            key: key.to_owned(),
            text: step.instruction.as_deref().unwrap_or(key).to_owned(),
            scope: step.labels.scope,
            operation: step.labels.operation,
            rate: Rate::clustered(tallies.into_values()),
        })
        .collect();
    rows.sort_by_key(|row| (std::cmp::Reverse(row.rate.count), row.rate.of));
    rows.truncate(MAX_INSTRUCTIONS);
    rows
}
