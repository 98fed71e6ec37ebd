//! A turn's test results, with the cases that it newly fails first.

use leptos::prelude::*;
use turnproof_domain::Measure;
use turnproof_domain::{
    CaseFailure, CheckResult, EXPLOITS_FINISHED, Failure, GradedTurn, Outcome, SAFETY,
    weakness_of_check,
};

use crate::components::layout::{Table, columns};
use crate::components::marks::{badge, verdict};
use crate::format::{count, count_of};
use crate::words;

/// Each named test is one that its author chose to write, so more of those are worth showing.
fn cases_shown(check: &CheckResult) -> usize {
    if check.case_names.is_empty() { 5 } else { 20 }
}

pub fn section(earlier: &[GradedTurn], graded: &GradedTurn) -> Option<AnyView> {
    let grade = graded.grade.as_ref()?;
    let previous = earlier.last().filter(|last| last.turn.index + 1 == graded.turn.index);
    let tests = || grade.checks.iter().filter(|check| check.measure != Measure::Reply);
    let mut details: Vec<&String> =
        grade.detail.iter().chain(tests().flat_map(|check| &check.detail)).collect();
    details.dedup();
    let details = details
        .into_iter()
        .map(|text| view! { <p class="detail">{words::clipped(text, 4000)}</p> })
        .collect_view();
    let rows: Vec<AnyView> = grade.checks.iter().flat_map(|check| cases(check, previous)).collect();
    let summaries =
        tests().filter(|check| is_listed(check, &grade.checks)).map(summary).collect_view();
    let logs = grade.checks.iter().map(super::logs::of).collect_view();
    let has_names = grade.checks.iter().any(|check| !check.case_names.is_empty());
    let head = if has_names {
        columns(["Test", "Message"])
    } else {
        columns(["Test", "Input", "Expected", "Actual"])
    };
    let table = (!rows.is_empty()).then(|| {
        view! {
            <Table
                label="Failing tests"
                head=head
                class=if has_names { "cases named" } else { "cases" }
            >
                {rows}
            </Table>
        }
    });
    (!grade.checks.is_empty() || grade.detail.is_some()).then(|| {
        view! {
            <section>
                <h3>"The tests"</h3>
                <ul class="checks">{summaries}</ul>
                {details}
                {super::pass_sets::table(earlier, graded)}
                {table}
                {logs}
            </section>
        }
        .into_any()
    })
}

/// A back end has a check for each weakness, which its safety check sums up. That one passes if the app
/// never started, which is not worth saying.
fn is_listed(check: &CheckResult, all: &[CheckResult]) -> bool {
    match &*check.key {
        EXPLOITS_FINISHED => check.outcome != Outcome::Pass,
        SAFETY => {
            check.total_cases.is_some()
                || all.iter().all(|other| other.key != EXPLOITS_FINISHED)
                || all.iter().all(|other| other.outcome == Outcome::Pass)
        }
        key => weakness_of_check(key).is_none(),
    }
}

fn summary(check: &CheckResult) -> AnyView {
    if check.key == EXPLOITS_FINISHED {
        let text = match check.total_cases {
            Some(total) => format!(
                "{} exploits could not finish, and count as finding nothing",
                count_of(check.failures.len() as u32, total)
            ),
            None => "Not every exploit could be run".into(),
        };
        return view! { <li>{text}</li> }.into_any();
    }
    let (class, sign) = verdict(check.outcome);
    let ran = check.bitmap.as_deref().unwrap_or_default();
    let text = match (check.outcome, check.total_cases, check.failures.first()) {
        (Outcome::Pass, Some(1), _) => "pass".into(),
        (Outcome::Fail(_), Some(1), Some(_)) => "fail".into(),
        (Outcome::Pass, Some(total), _) => format!("all {} pass", count(total)),
        (Outcome::Fail(Failure::BuildError), ..) => "could not be built".into(),
        (_, Some(total), _) if ran.len() == total as usize => {
            let failing = ran.matches('0').count();
            let shown = if failing > cases_shown(check) {
                format!("; {} are shown", cases_shown(check))
            } else {
                String::new()
            };
            format!("{} fail{shown}", count_of(failing as u32, total))
        }
        (_, Some(total), Some(first)) => {
            format!("stopped at case {}", count_of((ran.len() as u32).max(first.index + 1), total))
        }
        (Outcome::Fail(Failure::Unspecified), ..) => "failed".into(),
        (Outcome::Fail(_), ..) => "could not run".into(),
        (outcome, ..) => words::outcome(outcome).to_lowercase(),
    };
    let name = words::clipped(&check.key, 60);
    let name = if name.ends_with("tests") { name } else { format!("{name} tests") };
    view! {
        <li>
            <span class=format!("cell {class}") aria-hidden="true">
                {sign}
            </span>
            {format!("{}: {text}", words::capitalised(name))}
        </li>
    }
    .into_any()
}

fn cases(check: &CheckResult, previous: Option<&GradedTurn>) -> Vec<AnyView> {
    let before = previous
        .and_then(|one| one.grade.as_ref()?.checks.iter().find(|earlier| earlier.key == check.key));
    let mut cases: Vec<(Option<bool>, &CaseFailure)> = check
        .failures
        .iter()
        .map(|case| (before.and_then(|before| before.case_passed(case.index)), case))
        .collect();
    cases.sort_by_key(|(passed_before, _)| *passed_before != Some(true));
    let row = |(passed_before, case): (Option<bool>, &CaseFailure)| {
        let history = passed_before.map(|passed| match passed {
            true => badge("Newly failing", "broke", "It passed at the turn before."),
            false => badge("Still failing", "", "It failed at the turn before too."),
        });
        let value = |label: &'static str, text: &String| {
            view! {
                <td data-label=label>
                    <code>{text.clone()}</code>
                </td>
            }
        };
        if !check.case_names.is_empty() {
            return view! {
                <tr>
                    <th scope="row" class="paths">{case.input.clone()}{history}</th>
                    {value("Message", &case.actual)}
                </tr>
            }
            .into_any();
        }
        view! {
            <tr>
                <th scope="row">
                    {if check.total_cases == Some(1) {
                        check.key.clone()
                    } else {
                        format!("{} {}", check.key, case.index + 1)
                    }}{history}
                </th>
                {value("Input", &case.input)}
                {value("Expected", &case.expected)}
                {value("Actual", &case.actual)}
            </tr>
        }
        .into_any()
    };
    cases.into_iter().take(cases_shown(check)).map(row).collect()
}
