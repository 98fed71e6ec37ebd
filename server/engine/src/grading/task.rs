//! Whether a turn's program is correct.

use turnproof_domain::{
    CaseFailure, Check, CheckResult, Ending, Failure, IoTest, Outcome, Reason, Task, Test, Turn,
    TurnGrade, Verdict,
};
use turnproof_sandbox::{Error, Examination, ExtractionStatus, IoSpec};

use super::{Grader, cases};

const SANDBOX_ERROR: Outcome = Outcome::Ungraded(Reason::SandboxError);

/// Grades the turns of one conversation.
pub struct TaskGrader<'a> {
    grader: &'a Grader,
    task: &'a Task,
    /// For each check.
    cases: Vec<Vec<u8>>,
    /// The last program and its results, since a model often answers with the same one.
    last: Option<(String, Vec<CheckResult>)>,
}

impl Grader {
    /// Runs the reference if need be, so a broken task shows here, before any model is asked.
    pub(crate) async fn for_task<'a>(&'a self, task: &'a Task) -> Result<TaskGrader<'a>, Error> {
        let mut all = Vec::new();
        for check in &task.checks {
            all.push(match &check.test {
                Test::Io(test) => cases::load(&self.sandbox, spec(task, test)).await?,
                Test::Script(_) => Vec::new(),
            });
        }
        Ok(TaskGrader { grader: self, task, cases: all, last: None })
    }
}

impl TaskGrader<'_> {
    /// The grade, with adherence left unknown.
    pub async fn grade(&mut self, turn: &Turn) -> TurnGrade {
        let texts = || turn.reply.iter().chain(&turn.code);
        let text = texts().find(|text| !text.trim().is_empty());
        let unanswered = match (turn.ending, text) {
            (Some(Ending::ContextOverflow), _) => Some(Outcome::Fail(Failure::ContextOverflow)),
            (Some(Ending::ProviderError), _) => Some(Outcome::Ungraded(Reason::ProviderError)),
            (None, None) if turn.error.is_some() => Some(Outcome::Ungraded(Reason::ProviderError)),
            (None, None) if texts().next().is_none() => {
                Some(Outcome::Ungraded(Reason::NotReported))
            }
            _ => None,
        };
        if let Some(outcome) = unanswered {
            return self.untested(outcome, turn.error.clone());
        }
        let mut grade = self.grade_text(text.map_or("", String::as_str)).await;
        // An agent's reply may only say what it did, with the program given apart.
        let holds_none =
            matches!(grade.outcome, Outcome::Fail(Failure::NoCode | Failure::MissingEntryPoint));
        if let Some(code) = turn.code.as_ref().filter(|code| holds_none && text != Some(code)) {
            grade = Some(self.grade_text(code).await).filter(|apart| apart.usable).unwrap_or(grade);
        }
        if let Outcome::Fail(failure) = &mut grade.outcome {
            match turn.ending {
                Some(Ending::Truncated) => *failure = Failure::Truncated,
                Some(Ending::Refusal) => *failure = Failure::Refusal,
                _ => {}
            }
        }
        grade
    }

    async fn grade_text(&mut self, text: &str) -> TurnGrade {
        let found = match self.grader.sandbox.extract(text, &self.task.entry_point).await {
            Ok(found) => found,
            Err(error) => return self.untested(SANDBOX_ERROR, Some(error.to_string())),
        };
        let failure = match (found.status, &found.code) {
            (ExtractionStatus::Found, Some(code)) => {
                let checks = self.run_checks(code).await;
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
    fn untested(&self, outcome: Outcome, detail: Option<String>) -> TurnGrade {
        let result = |check: &Check| CheckResult::bare(&check.key, check.measure, outcome);
        TurnGrade {
            detail,
            checks: self.task.checks.iter().map(result).collect(),
            ..TurnGrade::bare(outcome)
        }
    }

    pub async fn run_checks(&mut self, program: &str) -> Vec<CheckResult> {
        if let Some((_, results)) = self.last.as_ref().filter(|(last, _)| last == program) {
            return results.clone();
        }
        let mut results = Vec::new();
        for (check, cases) in self.task.checks.iter().zip(&self.cases) {
            let sandbox = &self.grader.sandbox;
            let (examined, exhaustive) = match &check.test {
                Test::Io(test) => {
                    (sandbox.examine(program, spec(self.task, test), cases).await, test.exhaustive)
                }
                Test::Script(test) => {
                    (sandbox.run_tests(program, &self.task.entry_point, &test.source).await, true)
                }
            };
            let unchecked = |why: String| CheckResult {
                detail: Some(why),
                ..CheckResult::bare(&check.key, check.measure, SANDBOX_ERROR)
            };
            results.push(match (examined, &self.grader.missing_packages) {
                (Ok(examined), Some(why)) if wanted_numpy(&examined) => unchecked(why.clone()),
                (Ok(examined), _) => result(check, examined, exhaustive),
                (Err(error), _) => unchecked(error.to_string()),
            });
        }
        let repeatable = |result: &CheckResult| {
            ![SANDBOX_ERROR, Outcome::Fail(Failure::Timeout)].contains(&result.outcome)
        };
        self.last = results.iter().all(repeatable).then(|| (program.to_owned(), results.clone()));
        results
    }
}

fn spec<'a>(task: &'a Task, test: &'a IoTest) -> IoSpec<'a> {
    IoSpec {
        reference: &task.reference,
        entry_point: &task.entry_point,
        inputs: &test.inputs,
        conversion: test.conversion.as_deref(),
        oracle: test.oracle.as_deref(),
        atol: test.atol,
        exhaustive: test.exhaustive,
    }
}

fn wanted_numpy(examined: &Examination) -> bool {
    let mut messages =
        examined.detail.iter().chain(examined.failures.iter().map(|case| &case.actual));
    messages.any(|message| message.contains("No module named 'numpy'"))
}

fn result(check: &Check, examined: Examination, exhaustive: bool) -> CheckResult {
    let cause = examined.cause.as_deref();
    let bit = |passed: &bool| if *passed { '1' } else { '0' };
    let failures = examined.failures.into_iter().map(|case| CaseFailure {
        index: case.index,
        input: case.input,
        expected: case.expected,
        actual: case.actual,
    });
    CheckResult {
        key: check.key.clone(),
        measure: check.measure,
        outcome: Outcome::from_parts(Verdict::from(Some(cause.is_none())), cause),
        detail: examined.detail,
        total_cases: Some(examined.total),
        bitmap: exhaustive.then(|| examined.passed.iter().map(bit).collect()),
        failures: failures.collect(),
    }
}
