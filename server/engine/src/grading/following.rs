//! Grading a CodeIF-Bench turn, where tests decide adherence too.

use turnproof_domain::{
    Adherence, Decider, Failure, GradedTurn, Manifest, Measure, Outcome, Protocol, Task, Turn,
    TurnGrade,
};
use turnproof_protocols::codeif::{CodeIf, first_block};
use turnproof_sandbox::Program;

use super::TaskGrader;
use super::submission::Submission;

/// Absent under another protocol.
pub fn codeif<'a>(manifest: &Manifest, task: &'a Task) -> Option<CodeIf<'a>> {
    let (is_dynamic, with_context) =
        (manifest.protocol == Protocol::CodeifDynamic, manifest.context == Some(true));
    manifest.protocol.is_codeif().then_some(CodeIf { task, is_dynamic, with_context })
}

impl<'a> TaskGrader<'a> {
    pub(super) async fn grade_following(
        &mut self,
        protocol: CodeIf<'a>,
        so_far: &[GradedTurn],
        turn: &Turn,
        submission: Submission<'_>,
    ) -> TurnGrade {
        self.rubric = protocol.rubric(so_far.iter().map(|one| &one.turn).chain([turn]));
        let mut grade = self.grade_submission(turn, submission).await;
        let own = grade
            .checks
            .iter()
            .find(|check| turn.index > 0 && Some(&*check.key) == protocol.target(turn));
        grade.adherence = own
            .map(|check| Adherence::decided(check.outcome.passed(), Decider::Test))
            .unwrap_or_default();
        grade.extent.level = protocol.task.codeif.as_ref().map(|own| own.level);
        grade
    }

    /// CodeIF-Bench runs a reply's first block as written, or else the whole reply.
    pub(super) async fn grade_as_written(
        &self,
        text: Program<'_>,
        is_reply: bool,
        as_published: bool,
    ) -> TurnGrade {
        let source =
            first_block(text.source, as_published).filter(|_| is_reply).unwrap_or(text.source);
        if source.trim().is_empty() {
            return self.untested(Outcome::Fail(Failure::NoCode), None);
        }
        let checks = self.run_checks(Program { source, ..text }).await;
        let base = checks.iter().filter(|check| check.measure == Measure::Correctness);
        let outcome = Outcome::all(base.map(|check| check.outcome));
        let usable =
            !matches!(outcome, Outcome::Fail(Failure::SyntaxError | Failure::MissingEntryPoint));
        if !usable && !text.source.contains("```") && !text.source.contains("def ") {
            return self.untested(Outcome::Fail(Failure::NoCode), None);
        }
        TurnGrade { code: Some(source.into()), usable, checks, ..TurnGrade::bare(outcome) }
    }
}
