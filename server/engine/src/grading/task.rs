//! Whether a turn's program is correct.

use turnproof_domain::{
    Adherence, Check, CheckResult, ConversationKey, Decider, Digest, Ending, Failure, GateMove,
    GateTests, GradedTurn, Manifest, Measure, Outcome, Reason, Task, Test, Turn, TurnGrade,
    TurnKind,
};
use turnproof_sandbox::{Error, ExtractionStatus, Program};

use super::checks::{project_spec, spec};
use super::submission::Submission;
use super::{Grader, cases, codeif, mtsec};

pub const SANDBOX_ERROR: Outcome = Outcome::Ungraded(Reason::SandboxError);

/// Grades the turns of one conversation.
pub struct TaskGrader<'a> {
    pub(super) grader: &'a Grader,
    pub(super) task: &'a Task,
    /// For each of its checks.
    pub(super) cases: Vec<Vec<u8>>,
    /// Those that apply to the turn being graded.
    pub(super) rubric: Vec<&'a Check>,
    /// Whether the large checks go on past a failure too.
    pub runs_every_case: bool,
    /// Of the task.
    pub(super) identity: Digest,
}

impl Grader {
    /// Runs the reference if need be, so a broken task shows here, before any model is asked.
    pub(crate) async fn for_task<'a>(&'a self, task: &'a Task) -> Result<TaskGrader<'a>, Error> {
        let (mut all, mut names) = (Vec::new(), Vec::new());
        for check in &task.checks {
            let (cases, name) = match &check.test {
                Test::Io(test) => (
                    cases::load(&self.sandbox, spec(task, test)).await?,
                    self.sandbox.cases_key(spec(task, test)),
                ),
                other => (Vec::new(), Digest::of_json(other).0),
            };
            all.push(cases);
            names.push(name);
        }
        let identity = Digest::of_json(&(&task.entry_point, names));
        // All of a task's tests are in one project.
        if let Some(Check { test: Test::Project(test), .. }) = task.checks.first() {
            project_spec(test)?.project.ensure(self.sandbox.python()).await?;
        }
        let rubric =
            task.checks.iter().filter(|check| check.measure != Measure::Adherence).collect();
        Ok(TaskGrader { grader: self, task, cases: all, rubric, runs_every_case: false, identity })
    }
}

impl TaskGrader<'_> {
    /// Adherence is left unknown unless a test decides it, and the conversation's length is the caller's to add.
    pub async fn grade(
        &mut self,
        manifest: &Manifest,
        key: &ConversationKey,
        so_far: &[GradedTurn],
        turn: &Turn,
    ) -> TurnGrade {
        let (submission, last) = (
            Submission::of(manifest, so_far, turn),
            so_far.last().and_then(|last| last.grade.as_ref()),
        );
        self.runs_every_case |= manifest.gate.is_some_and(|gate| gate.tests == GateTests::All);
        let mut grade = if let Some(protocol) = codeif(manifest, self.task) {
            self.grade_following(protocol, so_far, turn, submission).await
        } else if let Some(last) = last.filter(|_| turn.kind == TurnKind::Skipped) {
            return last.carried_over();
        } else if let Some(last) = last.filter(|_| turn.gate == Some(GateMove::Rollback)) {
            return TurnGrade {
                adherence: Adherence::decided(Some(false), Decider::Gate),
                ..last.clone()
            };
        } else if let Some(protocol) = mtsec(manifest, self.task, key) {
            self.grade_security(protocol, so_far, turn, submission).await
        } else {
            self.grade_submission(turn, submission).await
        };
        if let Outcome::Fail(failure) = &mut grade.outcome {
            match turn.ending {
                Some(Ending::Truncated) => *failure = Failure::Truncated,
                Some(Ending::Refusal) => *failure = Failure::Refusal,
                _ => {}
            }
        }
        grade
    }

    pub(super) async fn grade_submission(
        &self,
        turn: &Turn,
        submission: Submission<'_>,
    ) -> TurnGrade {
        let program = |source| Program { source, modules: &turn.modules };
        let reply = match submission {
            Submission::Nothing(outcome, detail) => return self.untested(outcome, detail),
            Submission::Program(source) => {
                return self
                    .grade_text(Program { source: &source, modules: &turn.modules }, false)
                    .await;
            }
            Submission::Reply(reply) => reply,
        };
        let grade = self.grade_text(program(reply), true).await;
        // An uploaded reply may only say what it did, with the program given apart.
        let holds_none =
            matches!(grade.outcome, Outcome::Fail(Failure::NoCode | Failure::MissingEntryPoint));
        match turn.code.as_deref().filter(|code| holds_none && reply != *code) {
            Some(code) => Some(self.grade_text(program(code), true).await)
                .filter(|apart| apart.usable)
                .unwrap_or(grade),
            None => grade,
        }
    }

    async fn grade_text(&self, text: Program<'_>, is_reply: bool) -> TurnGrade {
        if let Some(own) = &self.task.codeif {
            return self.grade_as_written(text, is_reply, own.as_published).await;
        }
        let found = match self.grader.sandbox.extract(text.source, &self.task.entry_point).await {
            Ok(found) => found,
            Err(error) => return self.untested(SANDBOX_ERROR, Some(error.to_string())),
        };
        let failure = match (found.status, &found.code) {
            (ExtractionStatus::Found, Some(source)) => {
                let checks = self
                    .run_checks_as(
                        Program { source, ..text },
                        found.substance.as_deref().unwrap_or(source),
                    )
                    .await;
                let outcome = Outcome::all(checks.iter().map(|check| check.outcome));
                return TurnGrade {
                    code: found.code,
                    usable: true,
                    checks,
                    ..TurnGrade::bare(outcome)
                };
            }
            (ExtractionStatus::SyntaxError, _) => Failure::SyntaxError,
            (ExtractionStatus::MissingEntryPoint, _) => Failure::MissingEntryPoint,
            _ => Failure::NoCode,
        };
        TurnGrade { code: found.code, ..self.untested(Outcome::Fail(failure), found.detail) }
    }

    /// A grade that every check shares, because none could run.
    pub(super) fn untested(&self, outcome: Outcome, detail: Option<String>) -> TurnGrade {
        let result = |check: &&Check| CheckResult::bare(&check.key, check.measure, outcome);
        TurnGrade {
            detail,
            checks: self.rubric.iter().map(result).collect(),
            ..TurnGrade::bare(outcome)
        }
    }
}
