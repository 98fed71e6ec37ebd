//! What a CodeIF-Bench task holds beside its prompt and its checks.

use serde::{Deserialize, Serialize};

/// The CodeIF-Bench fields of a task. Each instruction has a check with its type as the key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CodeifTask {
    /// The context that the task needs: 1 is none, 2 is its own file, and 3 is other files too.
    pub level: u8,
    /// The task's instructions. Those that a static conversation gives come first, in that order.
    pub instructions: Vec<CodeifInstruction>,
    /// The prompt with the repository's code in it.
    pub prompt_with_context: Option<String>,
    /// Whether the task's tests are the authors' own, unrepaired. This is part of the suite's
    /// digest.
    pub as_published: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CodeifInstruction {
    pub kind: String,
    pub text: String,
    /// Whether a static conversation gives this instruction. A dynamic one can give any of them.
    pub is_scheduled: bool,
}
