//! Reads a run of a project's tests, and compares it with the tests that must pass.

use turnproof_domain::text::clipped;
use turnproof_domain::{
    BASE, CaseFailure, CheckResult, Failure, Measure, Outcome, Repository, TestSuite,
};
use turnproof_formats::test_reports::{
    Baseline, Cases, Comparison, Naming, Report, Status, build_errors, readable,
};
use turnproof_sandbox::command::{CommandExit, Limit, Limits};

/// Every case's verdict is kept, but the message of only so many.
const MAX_FAILURES: usize = 50;
const LINES_SHOWN: usize = 15;

pub struct TestRun {
    pub exit: CommandExit,
    pub report: Report,
    /// Why what the command wrote is no report, worded to follow "what it wrote is".
    pub unreadable: Option<String>,
}

impl TestRun {
    pub fn of(repository: &Repository, mut exit: CommandExit) -> Self {
        let root = format!("{}/", repository.toolchain.root.display());
        exit.output = exit.output.replace(&root, "");
        let tests = &repository.tests;
        let prints_its_report =
            tests.reports.is_empty() && !tests.command.iter().any(|word| word.contains("{junit}"));
        let mut report = Report::default();
        let mut unreadable = None;
        if prints_its_report {
            unreadable = report.read(&exit.output).err();
        }
        for (_, text) in std::mem::take(&mut exit.reports) {
            unreadable = report.read(&text.replace(&root, "")).err().or(unreadable);
        }
        report.read_summary(&exit.output);
        Self { exit, report, unreadable }
    }

    /// Returns the last lines of the output, worded to follow an error message.
    pub fn ending(&self) -> String {
        let text = readable(&self.exit.output);
        let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
        let last = lines[lines.len().saturating_sub(LINES_SHOWN)..].iter();
        let shown: String = last.map(|line| format!("\n  {}", clipped(line, 200))).collect();
        if shown.is_empty() { shown } else { format!(". The output ends:{shown}") }
    }

    /// Says which limit the command was stopped at, if any.
    pub fn stopped(&self) -> Option<(Failure, String)> {
        const LIMITS: Limits = Limits::lasting(0.0);
        let (failure, what) = match self.exit.limit? {
            Limit::Time => {
                (Failure::Timeout, format!("ran for over {:.0} s", self.exit.seconds.floor()))
            }
            Limit::Memory => (
                Failure::OutOfMemory,
                format!("used over {} GiB of memory", LIMITS.memory_bytes >> 30),
            ),
            Limit::Processes => {
                (Failure::Crash, format!("started {} processes and threads", LIMITS.tasks))
            }
            Limit::Disk => (
                Failure::Crash,
                format!("wrote {} GiB or {} files", LIMITS.disk_bytes >> 30, LIMITS.files),
            ),
            Limit::Output => {
                (Failure::Crash, format!("printed over {} MiB", LIMITS.output_bytes >> 20))
            }
        };
        Some((failure, format!("The tests {what}, and were stopped")))
    }

    pub fn outcome(&self, tests: &TestSuite) -> Outcome {
        of(tests, std::slice::from_ref(self)).outcome
    }
}

/// Says whether a test is an example in a doc comment or a docstring. It lives in the very text that
/// a candidate is asked to rewrite or move, so it can be neither pinned nor required.
pub fn is_doc_test(name: &str) -> bool {
    let Some((place, test)) = name.split_once("::") else { return false };
    let is_rust = test.contains(".rs - ") || test.ends_with(".rs");
    let module = place.trim_start_matches("src.").trim_end_matches(".__init__");
    is_rust || (!name.contains(' ') && (test == module || test.starts_with(&format!("{module}."))))
}

/// A test has failed only if it passes in none of the runs.
pub fn of(tests: &TestSuite, runs: &[TestRun]) -> CheckResult {
    let bare = |outcome, detail| CheckResult {
        detail,
        ..CheckResult::bare(BASE, Measure::Correctness, outcome)
    };
    if let Some((failure, why)) = runs[0].stopped() {
        return bare(Outcome::Fail(failure), Some(format!("{why}.")));
    }
    let naming: Naming =
        serde_json::from_value(tests.naming.clone()).unwrap_or_else(|_| Naming::by_position());
    let cases: Vec<Cases> = runs.iter().map(|run| naming.cases(&run.report)).collect();
    let passing = tests.passing.iter().map(|name| (name.clone(), Status::Passed));
    let set_aside = tests.set_aside.keys().map(|name| (name.clone(), Status::Retired));
    let mut comparison = Comparison::of(&passing.chain(set_aside).collect::<Baseline>(), &cases);
    comparison.other_failures.retain(|name, _| {
        !is_doc_test(name)
            && cases
                .iter()
                .all(|run| run.get(name).is_some_and(|case| case.status == Status::Failed))
    });
    let is_unexplained =
        |run: &TestRun| run.exit.code != Some(0) && run.report.first_failure().is_none();
    let other = comparison.other_failures.iter().next().map(|(name, why)| format!("{name}: {why}"));
    let is_pass = comparison.passed() && other.is_none() && !runs.iter().all(is_unexplained);
    let may_be_unbuilt =
        !is_pass && (!comparison.missing.is_empty() || comparison.newly_failing.is_empty());
    let (outcome, detail) =
        match may_be_unbuilt.then(|| build_errors(&runs[0].exit.output)).flatten() {
            _ if is_pass => (Outcome::Pass, None),
            Some(errors) => (Outcome::Fail(Failure::BuildError), Some(errors)),
            None if other.is_some() || !comparison.newly_failing.is_empty() => {
                (Outcome::Fail(Failure::WrongAnswer), other)
            }
            None => (
                Outcome::Fail(Failure::Crash),
                Some(format!("The tests did not all run to a proper end{}", runs[0].ending())),
            ),
        };
    let position = |name: &String| tests.passing.binary_search(name).ok();
    let mut bitmap = vec!['1'; tests.passing.len()];
    let mut failures = Vec::new();
    for (index, name) in comparison.regressions().filter_map(|name| Some((position(name)?, name))) {
        bitmap[index] = '0';
        let actual = comparison.messages.get(name).map_or("it did not run", String::as_str);
        failures.push(CaseFailure {
            logs: None,
            index: index as u32,
            input: name.clone(),
            expected: "a pass".into(),
            actual: actual.into(),
        });
    }
    failures.truncate(if outcome == Outcome::Fail(Failure::BuildError) { 0 } else { MAX_FAILURES });
    // A failure outside every test leaves no case to blame, so it counts against them all.
    if !is_pass && comparison.passed() {
        return bare(outcome, detail);
    }
    CheckResult {
        total_cases: Some(tests.passing.len() as u32),
        bitmap: Some(bitmap.into_iter().collect()),
        failures,
        case_names: tests.passing.clone(),
        ..bare(outcome, detail)
    }
}

/// Says in one line why a check failed.
pub fn summary(result: &CheckResult) -> String {
    let case = result.failures.first().map(|case| format!("{}: {}", case.input, case.actual));
    clipped(&result.detail.clone().or(case).unwrap_or_default(), 600)
}

#[cfg(test)]
mod tests {
    #[test]
    fn examples_in_documentation_are_told_from_tests() {
        let names = [
            "strsim::src/lib.rs - hamming",
            "toolz.itertoolz::toolz.itertoolz.last",
            "strsim::tests::hamming",
            "tests.test_a::test_a",
            "a::a is b",
        ];
        assert_eq!(names.map(super::is_doc_test), [true, true, false, false, false]);
    }
}
