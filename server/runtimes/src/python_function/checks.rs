//! Running a task's checks on one program.

use std::collections::BTreeMap;

use turnproof_domain::{
    CaseFailure, Check, CheckResult, Digest, IoTest, KeywordTest, Outcome, ProjectTest, Reason,
    Task, Test, Verdict, Workspace,
};
use turnproof_sandbox::{
    Error, Examination, IoSpec, KeywordSpec, Packages, Program, Project, ProjectSpec,
};

use super::PreparedFunction;
use crate::CheckOptions;

impl PreparedFunction<'_> {
    pub(super) async fn run_checks(
        &self,
        workspace: &Workspace,
        checks: &[&Check],
        options: CheckOptions<'_>,
    ) -> Vec<CheckResult> {
        let modules = workspace.other_files();
        let program =
            Program { source: workspace.solution().unwrap_or_default(), modules: &modules };
        // Test code could read the program's text, so only I/O checks are cached by AST digest.
        let ast_digest = options.ast_digest.unwrap_or(program.source);
        let mut results = Vec::new();
        let mut keyword_lists = BTreeMap::new();
        for check in checks {
            let key = Digest::of_json(&(
                &self.identity,
                &check.key,
                options.every_case,
                if matches!(check.test, Test::Io(_)) { ast_digest } else { program.source },
                program.modules,
            ));
            if let Some(result) = self.runtime.results.get(&key) {
                results.push(result);
                continue;
            }
            let sandbox = &self.runtime.sandbox;
            let (examined, exhaustive) = match &check.test {
                Test::Appended(test) => (sandbox.run_appended(program, &test.source).await, true),
                Test::Project(test) => {
                    (async { sandbox.run_project(program, project_spec(test)?).await }.await, true)
                }
                Test::Io(test) => {
                    let position = self.task.checks.iter().position(|own| own.key == check.key);
                    let cases = position.map_or(&[][..], |position| &self.cases[position]);
                    let exhaustive = test.exhaustive || options.every_case;
                    (
                        sandbox
                            .examine(
                                program,
                                IoSpec { exhaustive, ..io_spec(self.task, test) },
                                cases,
                            )
                            .await,
                        exhaustive,
                    )
                }
                Test::Keyword(test) => {
                    let examined = async {
                        if keyword_lists.is_empty() {
                            keyword_lists = sandbox
                                .run_keywords(program, keyword_spec(self.task, test))
                                .await?;
                        }
                        keyword_lists.remove(&check.key).ok_or_else(|| {
                            Error::Rejected(format!("there are no {} cases", check.key))
                        })
                    };
                    (examined.await, true)
                }
                Test::Command { .. } | Test::Service { .. } => {
                    (Err(Error::Rejected("it is not a check of a function".into())), true)
                }
                Test::Script(test) => {
                    (sandbox.run_tests(program, &self.task.entry_point, &test.source).await, true)
                }
            };
            let would_repeat = examined.as_ref().is_ok_and(|it| it.cause.is_none() || it.settled);
            let unchecked = |why: String| CheckResult {
                detail: Some(why),
                ..CheckResult::bare(
                    &check.key,
                    check.measure,
                    Outcome::Ungraded(Reason::SandboxError),
                )
            };
            let result = match (examined, &self.runtime.missing_packages) {
                (Ok(examined), Some(why)) if wanted_a_package(&examined) => unchecked(why.clone()),
                (Ok(examined), _) => result(check, examined, exhaustive),
                (Err(error), _) => unchecked(error.to_string()),
            };
            if would_repeat && result.outcome.passed().is_some() {
                self.runtime.results.insert(key, result.clone());
            }
            results.push(result);
        }
        results
    }
}

pub fn keyword_spec<'a>(task: &'a Task, test: &'a KeywordTest) -> KeywordSpec<'a> {
    KeywordSpec { entry_point: &task.entry_point, setup: &test.setup, testcases: &test.testcases }
}

pub fn io_spec<'a>(task: &'a Task, test: &'a IoTest) -> IoSpec<'a> {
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
        Packages::pinned().any(|name| message.contains(&format!("No module named '{name}'")))
    })
}

fn result(check: &Check, examined: Examination, exhaustive: bool) -> CheckResult {
    let cause = examined.cause.as_deref();
    let bit = |passed: &bool| if *passed { '1' } else { '0' };
    let failures = examined.failures.into_iter().map(|case| CaseFailure {
        logs: None,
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
        total_cases: Some(examined.total).filter(|total| *total > 0),
        bitmap: exhaustive.then(|| examined.passed.iter().map(bit).collect()),
        failures: failures.collect(),
        case_names: Vec::new(),
    }
}
