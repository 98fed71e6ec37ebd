//! Finding a turn's program, and running the rubric's checks on it.

use turnproof_domain::{
    Adherence, Decider, Ending, Failure, GateTests, Measure, Outcome, Reason, Turn, TurnGrade,
    Workspace,
};
use turnproof_protocols::submission::{NO_CHANGE, Submission};
use turnproof_protocols::{
    AdherenceRule, Assembly, Dialogue, Extract, Protocol, Rubric, Submitted, Usability,
};
use turnproof_runtimes::{CheckOptions, PreparedTask};

pub struct ProgramGrader<'a> {
    pub protocol: &'a dyn Protocol,
    pub task: &'a dyn PreparedTask,
    pub dialogue: &'a Dialogue<'a>,
    pub turn: &'a Turn,
    pub rubric: &'a Rubric<'a>,
}

impl ProgramGrader<'_> {
    /// Grades the turn's program. `diff_base` is the program that the reply was asked to be a diff
    /// of. Adherence is left unknown unless a check decides it.
    pub async fn grade(&self, diff_base: Option<&str>) -> TurnGrade {
        let submission = self.protocol.submission(self.dialogue, self.turn, diff_base);
        let is_whole_for_a_diff = diff_base.is_some() && matches!(submission, Submission::Reply(_));
        let mut grade = match submission {
            Submission::Nothing(outcome, detail) => self.untested(outcome, detail),
            Submission::Interim(workspace) => TurnGrade {
                usable: workspace.has_code(),
                workspace,
                ..TurnGrade::bare(Outcome::Ungraded(Reason::Interim))
            },
            Submission::Program(program) => self.grade_text(&program, false).await,
            Submission::Reply(reply) => self.grade_reply(&reply).await,
            Submission::Files { workspace, has_its_function } => {
                let grade = self.run_checks(workspace, None).await;
                let is_built = grade.outcome != Outcome::Fail(Failure::BuildError);
                TurnGrade { usable: has_its_function && is_built, ..grade }
            }
        };
        if let AdherenceRule::Check(key) = self.rubric.adherence
            && let Some(check) = grade.checks.iter().find(|check| check.key == key)
        {
            grade.adherence = Adherence::decided(check.outcome.passed(), Decider::Test);
        }
        if is_whole_for_a_diff {
            grade = self.blame_the_missing_diff(grade);
        }
        TurnGrade { facets: self.rubric.facets, ..self.blame_the_ending(grade) }
    }

    async fn grade_reply(&self, reply: &str) -> TurnGrade {
        let grade = self.grade_text(reply, true).await;
        // An uploaded reply may be prose only, with the program in a separate field.
        let holds_none =
            matches!(grade.outcome, Outcome::Fail(Failure::NoCode | Failure::MissingEntryPoint));
        match self.turn.workspace.solution() {
            Some(code) if holds_none && self.rubric.falls_back_to_code && code != reply => {
                Some(self.grade_text(code, true).await)
                    .filter(|apart| apart.usable)
                    .unwrap_or(grade)
            }
            _ => grade,
        }
    }

    async fn grade_text(&self, text: &str, is_reply: bool) -> TurnGrade {
        let mut submitted = Submitted { text, is_reply, found: None };
        let extract = self.rubric.extract;
        if extract == Extract::Always || (extract == Extract::FromReplies && is_reply) {
            match self.task.extract(text).await {
                Ok(found) => submitted.found = Some(found),
                Err(fault) => {
                    return self.untested(
                        Outcome::Ungraded(Reason::SandboxError),
                        Some(fault.to_string()),
                    );
                }
            }
        }
        let workspace = |code: Option<String>| {
            code.map(|code| self.turn.workspace.with_solution(&code)).unwrap_or_default()
        };
        match self.protocol.assemble(self.dialogue, self.turn, &submitted) {
            Assembly::Test(code) => self.test(&code, &submitted).await,
            Assembly::Interim(code) => TurnGrade {
                usable: code.is_some(),
                workspace: workspace(code),
                ..TurnGrade::bare(Outcome::Ungraded(Reason::Interim))
            },
            Assembly::Untested { outcome, detail, code } => {
                TurnGrade { workspace: workspace(code), ..self.untested(outcome, detail) }
            }
        }
    }

    async fn run_checks(&self, workspace: Workspace, ast_digest: Option<&str>) -> TurnGrade {
        let every_case =
            self.dialogue.manifest.gate.is_some_and(|gate| gate.tests == GateTests::All);
        let options = CheckOptions { every_case, ast_digest };
        let checks = self.task.check(&workspace, &self.rubric.checks, options).await;
        let deciding = checks.iter().filter(|check| check.measure == Measure::Correctness);
        let outcome = Outcome::all(deciding.map(|check| check.outcome));
        TurnGrade { workspace, checks, ..TurnGrade::bare(outcome) }
    }

    async fn test(&self, code: &str, submitted: &Submitted<'_>) -> TurnGrade {
        let found = submitted.found.as_ref().filter(|found| found.code.as_deref() == Some(code));
        let ast_digest = found.and_then(|found| found.ast_digest.as_deref());
        let grade = self.run_checks(self.turn.workspace.with_solution(code), ast_digest).await;
        match self.protocol.usability(submitted, &grade) {
            Usability::Usable => TurnGrade { usable: true, ..grade },
            Usability::Broken => grade,
            Usability::NotCode => self.untested(Outcome::Fail(Failure::NoCode), None),
        }
    }

    /// A reply that should have been a diff, and has no whole program either, fails as a diff.
    fn blame_the_missing_diff(&self, grade: TurnGrade) -> TurnGrade {
        let (failure, why) = match grade.outcome {
            Outcome::Fail(Failure::NoCode) => (Failure::EmptyDiff, NO_CHANGE),
            Outcome::Fail(Failure::MissingEntryPoint) => (
                Failure::FailedDiff,
                "The reply has code that is neither a diff nor the whole program.",
            ),
            _ => return grade,
        };
        self.overruled(&grade, Outcome::Fail(failure), why.into())
    }

    /// A reply that failed after it was cut short is blamed on whatever cut it short.
    fn blame_the_ending(&self, grade: TurnGrade) -> TurnGrade {
        if grade.outcome.passed() != Some(false) {
            return grade;
        }
        // Uploads and older runs may have only the provider's raw finish reason, and no `ending`.
        let reason = self.turn.finish_reason.as_deref().unwrap_or_default();
        let failure = match self.turn.ending.or(Ending::of_finish_reason(reason)) {
            Some(Ending::Truncated) => Failure::Truncated,
            Some(Ending::Refusal) => Failure::Refusal,
            Some(Ending::ProviderError) => {
                let why = format!("The server broke off the reply, saying {reason:?}.");
                return self.overruled(&grade, Outcome::Ungraded(Reason::ProviderError), why);
            }
            _ => return grade,
        };
        TurnGrade { outcome: Outcome::Fail(failure), ..grade }
    }

    /// Puts another outcome in place of what the checks found.
    fn overruled(&self, grade: &TurnGrade, outcome: Outcome, why: String) -> TurnGrade {
        let followed = grade.adherence.followed.and(outcome.passed());
        TurnGrade {
            adherence: Adherence { followed, ..grade.adherence },
            ..self.untested(outcome, Some(why))
        }
    }

    /// Returns a grade that every check shares, because none could run.
    fn untested(&self, outcome: Outcome, detail: Option<String>) -> TurnGrade {
        let checks = self.rubric.checks.iter().map(|check| check.untested(outcome));
        TurnGrade { detail, checks: checks.collect(), ..TurnGrade::bare(outcome) }
    }
}
