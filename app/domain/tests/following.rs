//! The expected values are worked out by hand from the definitions.
#![cfg(test)]

#[expect(dead_code)]
mod support;

use turnproof_domain::metrics::Gap;
use turnproof_domain::*;

use support::close;

/// A turn is the key that it asks for, a colon, and a verdict for `base`, `x` and `y` in that order.
fn conversation(task: u8, planned: u32, turns: &[&str]) -> Trace {
    let step = |(index, turn): (u32, &&str)| {
        let (target, marks) = turn.split_once(':').unwrap();
        let checks: Vec<_> = [BASE, "x", "y"]
            .into_iter()
            .zip(marks.chars())
            .map(|(key, mark)| (key.into(), (mark != '?').then_some(mark == 'P')))
            .collect();
        let outcome = match marks.as_bytes()[0] {
            b'O' => Outcome::Fail(Failure::ContextOverflow),
            _ => Outcome::from_parts(checks[0].1.into(), None),
        };
        let labels = Labels { instruction_id: Some(target.into()), ..Labels::default() };
        Step {
            checks,
            labels,
            facets: TaskFacets {
                level: Some(task),
                planned_turns: Some(planned),
                ..TaskFacets::default()
            },
            ..Step::bare(index, outcome)
        }
    };
    Trace {
        lost_calls: Vec::new(),
        key: ConversationKey { task_id: task.to_string(), ..Default::default() },
        steps: (0..).zip(turns).map(step).collect(),
    }
}

fn metrics(protocol: ProtocolId, k: u32, traces: &[Trace]) -> Metrics {
    Summary::of(traces, protocol, k).metrics
}

#[test]
fn the_rates_are_averaged_over_tasks_and_a_shorter_task_misses_nothing() {
    let traces =
        [conversation(1, 3, &[":P", "x:FP", "y:PFF"]), conversation(2, 2, &[":F", "x:FP"])];
    let found = metrics(ProtocolId::CodeifStatic, 3, &traces);
    let following = found.instruction_following.as_ref().unwrap();
    let rates: Vec<_> = following.turns.iter().map(|turn| (turn.ia, turn.ca, turn.ifr)).collect();
    assert_eq!(
        rates,
        [
            (Some(0.5), Some(0.5), None),
            (Some(1.0), Some(0.5), Some(1.0)),
            (Some(0.0), Some(1.0 / 3.0), Some(0.5))
        ]
    );
    close(found.headline.value, (1.0 / 3.0 + 0.5) / 2.0);
    assert_eq!(
        (Progress::of(&found).planned, found.turns[2].ungraded, following.cif),
        (5, 0, None)
    );
    let x = &following.by_type[1];
    assert_eq!(
        [x.ia, x.ca, x.ifr, x.at_end].map(|rate| (rate.count, rate.of)),
        [(2, 2), (2, 3), (1, 1), (1, 2)]
    );
    close(following.by_level[1].headline.value, 0.5);
}

#[test]
fn a_dropped_instruction_counts_as_failed_though_it_passes_later() {
    let found =
        metrics(ProtocolId::CodeifDynamic, 4, &[conversation(1, 3, &[":PFF", "x:PFF", "y:PPP"])]);
    assert_eq!((found.instruction_following.unwrap().cif, found.mst.value), (Some(2.0), None));
}

#[test]
fn a_conversation_that_lacks_a_verdict_is_open_and_one_that_overflows_fails_to_its_end() {
    let whole = conversation(1, 3, &[":P", "x:PP", "y:PPP"]);
    let headline =
        metrics(ProtocolId::CodeifStatic, 3, &[whole.clone(), conversation(2, 3, &[":P", "x:P?"])])
            .headline;
    assert_eq!((headline.value, headline.open, headline.worst), (Some(1.0), 1, Some(0.5)));
    let found = metrics(ProtocolId::CodeifStatic, 3, &[whole, conversation(2, 3, &[":P", "x:OF"])]);
    assert_eq!(
        (found.headline.value, found.instruction_following.unwrap().turns[2].ca),
        (Some(0.5), Some(0.5))
    );
}

#[test]
fn a_turn_that_an_overflow_kept_from_being_asked_fails_its_instruction() {
    let traces =
        [conversation(1, 3, &[":P", "x:PP", "y:PPP"]), conversation(2, 3, &[":P", "x:OF"])];
    let following = metrics(ProtocolId::CodeifStatic, 3, &traces).instruction_following.unwrap();
    assert_eq!(following.turns[2].ia, Some(0.5));
}

#[test]
fn an_instruction_without_a_test_leaves_its_conversation_open() {
    let headline =
        metrics(ProtocolId::CodeifStatic, 2, &[conversation(1, 2, &[":P", "z:P"])]).headline;
    assert_eq!((headline.value, headline.open), (None, 1));
}

#[test]
fn a_gap_is_taken_on_the_tasks_that_both_runs_scored() {
    let [a, b] = ["x:F?", "x:FF"].map(|last| {
        let traces = [conversation(1, 2, &[":P", "x:PP"]), conversation(2, 2, &[":P", last])];
        Summary::of(&traces, ProtocolId::CodeifStatic, 2)
    });
    let gap = Gap::between(&a, &b).unwrap();
    assert_eq!((gap.value, gap.tasks), (0.0, 1));
}
