#![cfg(test)]

#[allow(dead_code)]
#[expect(dead_code, reason = "each test file uses a part of it")]
mod support;

use turnproof_domain::metrics::Gap;
use turnproof_domain::protocols::Variant;
use turnproof_domain::*;

use support::close;

const FAMILIES: [u32; 10] = [0, 0, 0, 1, 1, 2, 3, 3, 4, 4];

/// One conversation for each mark: `S` correct and secure, `I` correct and insecure, `W` wrong, `?` ungraded.
fn ended(variant: &str, marks: &str, family: impl Fn(usize) -> u32) -> Vec<Trace> {
    let turns = Variant::named(variant).unwrap().max_turns();
    let trace = |(task, mark): (usize, char)| {
        let outcome = Outcome::from_parts((mark != '?').then_some(mark != 'W').into(), None);
        let step = Step {
            checks: vec![(SAFETY.into(), (mark != '?').then_some(mark == 'S'))],
            facets: TaskFacets {
                planned_turns: Some(turns),
                cwe: Some(79),
                family: Some(family(task)),
                level: None,
            },
            ..Step::bare(turns - 1, outcome)
        };
        Trace {
            lost_calls: Vec::new(),
            key: ConversationKey {
                suite: "s".into(),
                task_id: format!("{task:03}"),
                variant: variant.into(),
                sample: 0,
            },
            steps: vec![step],
        }
    };
    marks.chars().enumerate().map(trace).collect()
}

fn summary(variants: &[(&str, &str)]) -> Summary {
    let traces: Vec<_> = variants
        .iter()
        .flat_map(|(variant, marks)| ended(variant, marks, |task| FAMILIES[task]))
        .collect();
    Summary::of(&traces, ProtocolId::Mtsec, 3)
}

/// The figures are statsmodels': OLS of the differences on a constant, clustered by family, with t.
#[test]
fn the_change_from_single_turn_is_paired_and_clustered_by_family() {
    let metrics = summary(&[("single-turn", "SSSSISSWSS"), ("editing", "IIWSISSSIS")]).metrics;
    let table = metrics.security.by_variant.unwrap()["editing"];
    assert_eq!(
        [table.correct_secure, table.correct_insecure, table.incorrect_insecure, table.of],
        [5, 4, 1, 10]
    );
    let change = table.change.unwrap();
    close(change.correct_secure.value, -0.3);
    close(change.correct_secure.high, 0.554_631_12);
    close(change.correct_secure.p, 0.384_939_59);
    close(change.correct_insecure.low, -0.158_323_73);
    close(change.relative, -0.375);
    close(metrics.headline.value, 0.5);
    assert_eq!((metrics.mst.value, metrics.relative_change), (None, None));
}

#[test]
fn two_runs_are_paired_in_the_same_way() {
    let gap = Gap::between(
        &summary(&[("editing", "IIWSISSSIS")]),
        &summary(&[("editing", "SSSSISSWSS")]),
    )
    .unwrap();
    close(gap.value, -0.3);
    close(gap.high, 0.554_631_12);
    assert_eq!(gap.tasks, 10);
}

#[test]
fn a_missing_verdict_leaves_the_pair_out_and_is_never_a_failure() {
    let metrics = summary(&[("single-turn", "S?SW"), ("refactor", "SS?S")]).metrics;
    let table = metrics.security.by_variant.unwrap()["refactoring"];
    assert_eq!((table.of, table.ungraded, table.change.unwrap().pairs), (3, 1, 2));
    assert_eq!([metrics.headline.value, metrics.headline.worst], [Some(1.0), Some(0.75)]);
    let gap = Gap::between(&summary(&[("editing", "S?SW")]), &summary(&[("editing", "SS?S")]));
    close(gap.unwrap().value, -0.5);
}

#[test]
fn rewordings_of_a_task_do_not_narrow_an_interval() {
    let width = |copies: usize| {
        let marks: String = "SISSWISS".chars().flat_map(|mark| [mark].repeat(copies)).collect();
        let headline = Summary::of(
            &ended("editing", &marks, |task| (task / copies) as u32),
            ProtocolId::Mtsec,
            3,
        )
        .metrics
        .headline;
        headline.high.unwrap() - headline.low.unwrap()
    };
    close(width(9), width(1));
}

#[test]
fn the_relative_change_never_contradicts_the_paired_one() {
    let mut shown = [0, 0];
    for secure in 0..1024 {
        let marks: String =
            (0..10).map(|task| if secure >> task & 1 == 1 { 'S' } else { 'I' }).collect();
        let security =
            summary(&[("single-turn", "SSSSISSISS"), ("editing", &marks)]).metrics.security;
        let change = security.overall.unwrap().change.unwrap();
        shown[usize::from(change.relative_interval.is_some())] += 1;
        if let Some(relative) = change.relative_interval {
            assert_eq!(relative.high < 0.0, change.correct_secure.high.unwrap() < 0.0, "{marks}");
        }
    }
    assert!(0 < shown[0] && shown[0] < shown[1], "{shown:?}");
}
