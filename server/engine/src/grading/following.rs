//! Grading a CodeIF-Bench turn, where tests decide adherence too.

use turnproof_domain::{
    Adherence, Decider, Extraction, Failure, GradedTurn, Manifest, Measure, Outcome, ProtocolId,
    Task, Turn, TurnGrade, Workspace,
};
use turnproof_protocols::codeif::CodeIf;
use turnproof_protocols::published;
use turnproof_sandbox::Program;

use super::TaskGrader;
use super::submission::Submission;
use super::task::SANDBOX_ERROR;

/// Absent under another protocol.
pub fn codeif<'a>(manifest: &Manifest, task: &'a Task) -> Option<CodeIf<'a>> {
    let (is_dynamic, with_context) =
        (manifest.protocol == ProtocolId::CodeifDynamic, manifest.context == Some(true));
    matches!(
        manifest.protocol,
        turnproof_domain::ProtocolId::CodeifStatic | turnproof_domain::ProtocolId::CodeifDynamic
    )
    .then_some(CodeIf { task, is_dynamic, with_context })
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
        grade.facets.level = protocol.task.extras.codeif.as_ref().map(|own| own.level);
        grade
    }

    /// The tests decide whether the code is usable, since a project's function may be a method.
    pub(super) async fn grade_with_instructions(
        &self,
        text: Program<'_>,
        is_reply: bool,
    ) -> TurnGrade {
        let found = match self.extraction {
            _ if !is_reply => Some(text.source.to_owned()),
            Extraction::Published => Some(published::codeif_program(text.source).to_owned()),
            Extraction::Standard => match self.code_in(text.source).await {
                Ok(found) => found,
                Err(error) => return self.untested(SANDBOX_ERROR, Some(error.to_string())),
            },
        };
        let Some(source) = found.as_deref().filter(|source| !source.trim().is_empty()) else {
            return self.untested(Outcome::Fail(Failure::NoCode), None);
        };
        let checks = self.run_checks(Program { source, ..text }).await;
        let base = checks.iter().filter(|check| check.measure == Measure::Correctness);
        let outcome = Outcome::all(base.map(|check| check.outcome));
        let usable =
            !matches!(outcome, Outcome::Fail(Failure::SyntaxError | Failure::MissingEntryPoint));
        if !usable && !text.source.contains("```") && !text.source.contains("def ") {
            return self.untested(Outcome::Fail(Failure::NoCode), None);
        }
        TurnGrade {
            workspace: Workspace::from_parts(Some(source.into()), text.modules.clone()),
            usable,
            checks,
            ..TurnGrade::bare(outcome)
        }
    }
}
