//! What a CodeIF-Bench task holds beside its prompt and its checks.

use serde::{Deserialize, Serialize};

/// What a CodeIF-Bench task has beyond others. Each instruction has a check with its type as the key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CodeifTask {
    /// 1 stands alone, 2 needs its own file, and 3 other files.
    pub level: u8,
    /// Those of a static conversation first, in its order.
    pub instructions: Vec<CodeifInstruction>,
    /// The prompt with the repository's code in it.
    pub prompt_with_context: Option<String>,
    /// Whether its tests are the authors' own, unrepaired. It is part of the suite's digest.
    pub as_published: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CodeifInstruction {
    pub kind: String,
    pub text: String,
    /// Whether a static conversation gives it. A dynamic one has all in its pool.
    pub is_scheduled: bool,
}
