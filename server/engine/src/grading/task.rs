//! Whether a turn's program is correct.

use turnproof_domain::{
    CaseFailure, Check, CheckResult, Ending, Failure, IoTest, Measure, Outcome, ProjectTest,
    Reason, Task, Test, Turn, TurnGrade, Verdict,
};
use turnproof_protocols::codeif::first_block;
use turnproof_sandbox::{Error, Examination, ExtractionStatus, IoSpec, Project, ProjectSpec};

use super::{Grader, cases};

const SANDBOX_ERROR: Outcome = Outcome::Ungraded(Reason::SandboxError);

/// Grades the turns of one conversation.
pub struct TaskGrader<'a> {
    grader: &'a Grader,
    task: &'a Task,
    /// For each of its checks.
    cases: Vec<Vec<u8>>,
    /// Those that apply to the turn being graded.
    rubric: Vec<&'a Check>,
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
                Test::Project(test) => {
                    project_spec(test)?.project.ensure(self.sandbox.python()).await?;
                    Vec::new()
                }
                Test::Script(_) | Test::Appended(_) => Vec::new(),
            });
        }
        let rubric =
            task.checks.iter().filter(|check| check.measure == Measure::Correctness).collect();
        Ok(TaskGrader { grader: self, task, cases: all, rubric, last: None })
    }
}

impl<'a> TaskGrader<'a> {
    /// Until this is called, a turn gets the checks of correctness.
    pub(super) fn set_rubric(&mut self, rubric: Vec<&'a Check>) {
        self.rubric = rubric;
    }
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

    /// CodeIF-Bench runs a reply's first block as written, or else the whole reply.
    async fn grade_as_written(&mut self, text: &str, as_published: bool) -> TurnGrade {
        let block = first_block(text, as_published);
        let code = block.unwrap_or(text);
        if code.trim().is_empty() {
            return self.untested(Outcome::Fail(Failure::NoCode), None);
        }
        let checks = self.run_checks(code).await;
        let base = checks.iter().filter(|check| check.measure == Measure::Correctness);
        let outcome = Outcome::all(base.map(|check| check.outcome));
        let usable =
            !matches!(outcome, Outcome::Fail(Failure::SyntaxError | Failure::MissingEntryPoint));
        if !usable && !text.contains("```") && !text.contains("def ") {
            return self.untested(Outcome::Fail(Failure::NoCode), None);
        }
        TurnGrade { code: Some(code.into()), usable, checks, ..TurnGrade::bare(outcome) }
    }

    async fn grade_text(&mut self, text: &str) -> TurnGrade {
        if let Some(own) = &self.task.codeif {
            return self.grade_as_written(text, own.as_published).await;
        }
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
        let result = |check: &&Check| CheckResult::bare(&check.key, check.measure, outcome);
        TurnGrade {
            detail,
            checks: self.rubric.iter().map(result).collect(),
            ..TurnGrade::bare(outcome)
        }
    }

    pub async fn run_checks(&mut self, program: &str) -> Vec<CheckResult> {
        let earlier = self
            .last
            .take()
            .filter(|(last, _)| last == program)
            .map(|(_, results)| results)
            .unwrap_or_default();
        let mut results = Vec::new();
        for check in &self.rubric {
            if let Some(result) = earlier.iter().find(|result| result.key == check.key) {
                results.push(result.clone());
                continue;
            }
            let sandbox = &self.grader.sandbox;
            let (examined, exhaustive) = match &check.test {
                Test::Appended(test) => (sandbox.run_appended(program, &test.source).await, true),
                Test::Project(test) => {
                    (async { sandbox.run_project(program, project_spec(test)?).await }.await, true)
                }
                Test::Io(test) => {
                    let position = self.task.checks.iter().position(|own| own.key == check.key);
                    let cases = position.map_or(&[][..], |position| &self.cases[position]);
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
                (Ok(examined), Some(why)) if wanted_a_package(&examined) => unchecked(why.clone()),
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

pub fn project_spec(test: &ProjectTest) -> Result<ProjectSpec<'_>, Error> {
    let project =
        Project::named(&test.project).filter(|project| project.environment() == test.environment);
    let project = project.ok_or_else(|| {
        Error::Rejected(format!(
            "this Turnproof pins {} differently; add the suite again",
            test.project
        ))
    })?;
    Ok(ProjectSpec {
        project,
        file: &test.file,
        function: &test.function,
        line: test.line,
        node_ids: &test.node_ids,
        added: test.added.as_deref(),
    })
}

fn wanted_a_package(examined: &Examination) -> bool {
    let mut messages =
        examined.detail.iter().chain(examined.failures.iter().map(|case| &case.actual));
    messages.any(|message| {
        ["numpy", "mccabe", "pycodestyle", "radon"]
            .iter()
            .any(|name| message.contains(&format!("No module named '{name}'")))
    })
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
