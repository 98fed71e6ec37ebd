//! CodeChat-Eval (Guo et al., arXiv 2606.25747) is scored on streaks, as [`Scoring`] is by default.

use super::{Scoring, TaskExtras};

pub struct CodeChatScoring;

impl Scoring for CodeChatScoring {
    fn benchmark(&self) -> &'static str {
        "CodeChat-Eval"
    }

    fn accepts(&self, task: &TaskExtras) -> bool {
        *task == TaskExtras::default()
    }
}
