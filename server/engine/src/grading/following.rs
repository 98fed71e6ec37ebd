//! Grading a CodeIF-Bench turn, where tests decide adherence too.

use turnproof_domain::{
    Adherence, Decider, Extent, GradedTurn, Manifest, Protocol, Task, Turn, TurnGrade,
};
use turnproof_protocols::codeif::CodeIf;

use super::TaskGrader;

/// Absent under another protocol.
pub fn codeif<'a>(manifest: &Manifest, task: &'a Task) -> Option<CodeIf<'a>> {
    let (is_dynamic, with_context) =
        (manifest.protocol == Protocol::CodeifDynamic, manifest.context == Some(true));
    manifest.protocol.is_codeif().then_some(CodeIf { task, is_dynamic, with_context })
}

impl<'a> TaskGrader<'a> {
    /// Leaves the number of planned turns to the caller.
    pub async fn grade_following(
        &mut self,
        protocol: CodeIf<'a>,
        so_far: &[GradedTurn],
        turn: &Turn,
    ) -> TurnGrade {
        self.set_rubric(protocol.rubric(so_far.iter().map(|one| &one.turn).chain([turn])));
        let grade = self.grade(turn).await;
        let own = grade
            .checks
            .iter()
            .find(|check| turn.index > 0 && Some(&*check.key) == protocol.target(turn));
        TurnGrade {
            adherence: own
                .map(|check| Adherence::decided(check.outcome.passed(), Decider::Test))
                .unwrap_or_default(),
            extent: Extent {
                level: protocol.task.codeif.as_ref().map(|own| own.level),
                planned_turns: None,
            },
            ..grade
        }
    }
}
