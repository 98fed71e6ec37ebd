//! Whether a turn's program is correct.

use turnproof_domain::{
    Adherence, Check, CheckResult, ConversationKey, Decider, Digest, Ending, Extraction, Failure,
    GateMove, GateTests, GradedTurn, Manifest, Measure, Outcome, Reason, Task, Test, Turn,
    TurnGrade, TurnKind, Workspace,
};
use turnproof_protocols::history::diff_base;
use turnproof_sandbox::{Error, ExtractionStatus, Program};

use super::checks::{project_spec, spec};
use super::shown::Shown;
use super::submission::{NO_CHANGE, Submission};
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
    pub extraction: Extraction,
    /// Filled only for regrading a conversation of diffs.
    pub(super) shown: Shown,
    /// The digest of the entry point and checks, which is part of the verdict cache's key.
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
        Ok(TaskGrader {
            grader: self,
            task,
            cases: all,
            rubric,
            runs_every_case: false,
            extraction: Extraction::Standard,
            shown: Shown::new(),
            identity,
        })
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
        let base =
            self.shown.get(&turn.index).map_or(diff_base(manifest, so_far), Option::as_deref);
        let submission = Submission::of(manifest, self.extraction, so_far, turn, base);
        let is_whole_for_a_diff = base.is_some() && matches!(submission, Submission::Reply(_));
        let last = so_far.last().and_then(|last| last.grade.as_ref());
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
        if is_whole_for_a_diff {
            let unapplied = match grade.outcome {
                Outcome::Fail(Failure::NoCode) => Some((Failure::EmptyDiff, NO_CHANGE)),
                Outcome::Fail(Failure::MissingEntryPoint) => Some((
                    Failure::FailedDiff,
                    "The reply has code that is neither a diff nor the whole program.",
                )),
                _ => None,
            };
            if let Some((failure, why)) = unapplied {
                grade = self.overruled(grade, Outcome::Fail(failure), why.into());
            }
        }
        self.blaming_the_ending(grade, turn)
    }

    /// A reply that failed after it was cut short is blamed on whatever cut it short.
    fn blaming_the_ending(&self, grade: TurnGrade, turn: &Turn) -> TurnGrade {
        if grade.outcome.passed() != Some(false) {
            return grade;
        }
        // An upload, or an earlier version, may have kept the provider's word without its meaning.
        let reason = turn.finish_reason.as_deref().unwrap_or_default();
        let failure = match turn.ending.or(Ending::of_finish_reason(reason)) {
            Some(Ending::Truncated) => Failure::Truncated,
            Some(Ending::Refusal) => Failure::Refusal,
            Some(Ending::ProviderError) => {
                let why = format!("The server broke off the reply, saying {reason:?}.");
                return self.overruled(grade, Outcome::Ungraded(Reason::ProviderError), why);
            }
            _ => return grade,
        };
        TurnGrade { outcome: Outcome::Fail(failure), ..grade }
    }

    /// Puts another outcome in place of what the checks found.
    fn overruled(&self, grade: TurnGrade, outcome: Outcome, why: String) -> TurnGrade {
        let followed = grade.adherence.followed.and(outcome.passed());
        TurnGrade {
            adherence: Adherence { followed, ..grade.adherence },
            facets: grade.facets,
            ..self.untested(outcome, Some(why))
        }
    }

    pub(super) async fn grade_submission(
        &self,
        turn: &Turn,
        submission: Submission<'_>,
    ) -> TurnGrade {
        let modules = turn.workspace.other_files();
        let reply = match submission {
            Submission::Nothing(outcome, detail) => return self.untested(outcome, detail),
            Submission::Program(source) => {
                return self
                    .grade_text(Program { source: &source, modules: &modules }, false)
                    .await;
            }
            Submission::Reply(reply) => reply,
        };
        let program = |source| Program { source, modules: &modules };
        let grade = self.grade_text(program(&reply), true).await;
        // An uploaded reply may only say what it did, with the program given apart.
        let holds_none =
            matches!(grade.outcome, Outcome::Fail(Failure::NoCode | Failure::MissingEntryPoint));
        match turn.workspace.solution().filter(|code| holds_none && reply != *code) {
            Some(code) => Some(self.grade_text(program(code), true).await)
                .filter(|apart| apart.usable)
                .unwrap_or(grade),
            None => grade,
        }
    }

    async fn grade_text(&self, text: Program<'_>, is_reply: bool) -> TurnGrade {
        if self.task.extras.codeif.is_some() {
            return self.grade_with_instructions(text, is_reply).await;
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
                        found.ast_digest.as_deref().unwrap_or(source),
                    )
                    .await;
                let outcome = Outcome::all(checks.iter().map(|check| check.outcome));
                return TurnGrade {
                    workspace: Workspace::from_parts(found.code, text.modules.clone()),
                    usable: true,
                    checks,
                    ..TurnGrade::bare(outcome)
                };
            }
            (ExtractionStatus::SyntaxError, _) => Failure::SyntaxError,
            (ExtractionStatus::MissingEntryPoint, _) => Failure::MissingEntryPoint,
            _ => Failure::NoCode,
        };
        let workspace =
            found.code.map(|code| Workspace::from_parts(Some(code), text.modules.clone()));
        TurnGrade {
            workspace: workspace.unwrap_or_default(),
            ..self.untested(Outcome::Fail(failure), found.detail)
        }
    }

    /// The code in a reply, under a protocol whose tests decide whether it is a program. It need not
    /// parse, or define the entry point.
    pub(super) async fn code_in(&self, reply: &str) -> Result<Option<String>, Error> {
        Ok(self.grader.sandbox.extract(reply, &self.task.entry_point).await?.code)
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

/// Why the sandbox, or a worker, left a turn or one of its checks without a verdict.
pub fn sandbox_fault(grade: &TurnGrade) -> Option<String> {
    let check = grade.checks.iter().find(|check| check.outcome == SANDBOX_ERROR);
    let why = check.and_then(|check| check.detail.clone()).or_else(|| grade.detail.clone());
    (check.is_some() || grade.outcome == SANDBOX_ERROR).then(|| why.unwrap_or_default())
}
