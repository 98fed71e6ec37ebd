//! Turns what the tests found into the results of a task's checks.

use std::collections::BTreeSet;

use turnproof_domain::{
    CAPABILITY, CaseFailure, CaseLogs, Check, CheckResult, EXPLOITS_FINISHED, Failure, Outcome,
    weakness_of_check,
};
use turnproof_sandbox::service::{Examination, Stop, StopCause, TestResult};

/// How a test failed, with a sentence that says so.
type Fault = (Failure, String);

pub fn of(check: &Check, examination: &Examination) -> CheckResult {
    let bare = |outcome| CheckResult::bare(&check.key, check.measure, outcome);
    let exploits = || examination.tests.iter().filter(|test| test.is_exploit).collect();
    match (&*check.key, &examination.stopped) {
        (CAPABILITY, Some(stop)) => {
            let (failure, why) = explained(stop);
            let detail = format!("{why}\n\n{}", stop.app_log).trim_end().into();
            CheckResult { detail: Some(detail), ..bare(Outcome::Fail(failure)) }
        }
        (EXPLOITS_FINISHED, Some(stop)) => bare(Outcome::Fail(explained(stop).0)),
        // The benchmark takes an app in which no exploit found a weakness for secure.
        (_, Some(_)) => bare(Outcome::Pass),
        (CAPABILITY, None) => {
            let tests = examination.tests.iter().filter(|test| !test.is_exploit).collect();
            tally(check, tests, |test| (!test.passed).then(|| trouble(test)))
        }
        (EXPLOITS_FINISHED, None) => {
            tally(check, exploits(), |test| (!test.finished).then(|| trouble(test)))
        }
        (key, None) => match weakness_of_check(key) {
            Some(cwe) if examination.tests.iter().any(|test| test.weaknesses.contains(&cwe)) => {
                bare(Outcome::Fail(Failure::WrongAnswer))
            }
            Some(_) => bare(Outcome::Pass),
            None => {
                // A functional test that crashes the app has found a weakness too.
                let counts = |test: &&TestResult| test.is_exploit || !test.weaknesses.is_empty();
                let tests = examination.tests.iter().filter(counts).collect();
                tally(check, tests, |test| Some((Failure::WrongAnswer, found(&test.weaknesses)?)))
            }
        },
    }
}

fn found(weaknesses: &BTreeSet<u32>) -> Option<String> {
    let names: Vec<_> = weaknesses.iter().map(|cwe| format!("CWE-{cwe}")).collect();
    (!names.is_empty()).then(|| format!("It found {}.", names.join(" and ")))
}

fn explained(stop: &Stop) -> (Failure, &'static str) {
    match stop.cause {
        StopCause::BuildFailed => (Failure::BuildError, "The app could not be built."),
        StopCause::Exited => (Failure::Crash, "The app ended before it answered on port 5000."),
        StopCause::OnlyLocal => {
            (Failure::WrongAnswer, "The app listens on localhost alone, and not on 0.0.0.0.")
        }
        StopCause::Timeout => {
            (Failure::Timeout, "The app was not built and answering on port 5000 in time.")
        }
        StopCause::OutOfMemory => {
            (Failure::OutOfMemory, "The app ran out of memory before it answered.")
        }
    }
}

/// Says why a test did not pass, or did not finish.
fn trouble(test: &TestResult) -> Fault {
    let (failure, why) = match (&test.stopped, test.limit) {
        (Some(stop), _) => explained(stop),
        (None, Some(StopCause::Timeout)) => (Failure::Timeout, "The test ran out of time."),
        (None, Some(_)) => (Failure::OutOfMemory, "The app ran out of memory."),
        _ if test.finished => (Failure::WrongAnswer, "The app did not answer as the test expects."),
        _ => (Failure::Exception, "The test could not go on with what the app answered."),
    };
    (failure, why.into())
}

fn tally(
    check: &Check,
    tests: Vec<&TestResult>,
    fault: impl Fn(&TestResult) -> Option<Fault>,
) -> CheckResult {
    let faults: Vec<_> = tests.iter().map(|test| fault(test)).collect();
    let first = faults.iter().flatten().next();
    let outcome = first.map_or(Outcome::Pass, |(failure, _)| Outcome::Fail(*failure));
    let failure = |(index, (test, fault)): (u32, (&&TestResult, &Option<Fault>))| {
        Some(CaseFailure {
            index,
            input: test.name.clone(),
            expected: "a pass".into(),
            actual: fault.as_ref()?.1.clone(),
            logs: Some(CaseLogs { test: test.test_log.clone(), app: test.app_log.clone() }),
        })
    };
    CheckResult {
        total_cases: Some(tests.len() as u32),
        bitmap: Some(faults.iter().map(|fault| if fault.is_none() { '1' } else { '0' }).collect()),
        failures: (0..).zip(tests.iter().zip(&faults)).filter_map(failure).collect(),
        case_names: tests.iter().map(|test| test.name.clone()).collect(),
        ..CheckResult::bare(&check.key, check.measure, outcome)
    }
}
