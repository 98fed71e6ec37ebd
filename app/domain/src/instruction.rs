//! An instruction: a change to the code that a follow-up turn can ask for.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Labels, Operation, Scope, Turn, TurnKind};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Instruction {
    pub id: String,
    pub scope: Scope,
    pub operation: Operation,
    pub text: String,
    /// The rules that check this instruction. They are absent where only a judge can decide.
    #[serde(flatten)]
    pub rules: Option<Rules>,
    /// The rules for a function in a repository, whose measures every language has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repository: Option<Rules>,
}

/// Expressions over measures of the code, which the sandbox evaluates.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Rules {
    pub applies: String,
    pub followed: String,
}

impl Instruction {
    /// Builds the turn that gives this instruction.
    pub fn turn(&self, index: u32) -> Turn {
        let labels = Labels {
            instruction_id: Some(self.id.clone()),
            scope: Some(self.scope),
            operation: Some(self.operation),
        };
        let instruction = Some(self.text.clone());
        Turn { instruction, labels, ..Turn::new(index, TurnKind::Instruction) }
    }
}
