#![cfg(test)]

#[expect(dead_code, reason = "each test file uses a part of it")]
mod support;

use turnproof_domain::metrics::Delivered;
use turnproof_domain::{ProtocolId, Summary, Trace};

use support::{close, trace};

fn traces(marks: &[&str]) -> Vec<Trace> {
    marks.iter().enumerate().map(|(task, marks)| trace("s", task, marks)).collect()
}

fn summary(marks: &[&str]) -> Summary {
    Summary::of(&traces(marks), ProtocolId::Codechat, marks[0].len() as u32)
}

fn delivered(marks: &[&str]) -> Delivered {
    summary(marks).metrics.delivered.unwrap()
}

#[test]
fn delivered_equals_mst_when_nothing_within_a_streak_was_ignored() {
    let metrics = summary(&["PPPP", "PPfp", "P-P?", "FppP", "PP??", "PPPF"]).metrics;
    let (mst, delivered) = (metrics.mst, metrics.delivered.unwrap());
    assert_eq!(
        [delivered.value, delivered.low, delivered.high, delivered.worst, delivered.best],
        [mst.value, mst.low, mst.high, mst.worst, mst.best]
    );
}

#[test]
fn a_model_that_does_nothing_delivers_its_first_draft_even_with_verdicts_missing() {
    close(delivered(&["Pppp", "Pppp", "Pp??"]).value, 1.0);
}

#[test]
fn an_ignored_follow_up_is_left_out_without_ending_the_streak() {
    // The scores are 3, 1, 4, 0 and 2, whose t interval is 2 ± 2.776445 × 0.707107.
    let found = delivered(&["PpPP", "PpFP", "PPPP", "FPPP", "PppP"]);
    close(found.value, 2.0);
    close(found.low, 0.036_757);
    close(found.high, 3.963_243);
    assert_eq!((found.turns, found.ignored), (10, 4));
}

#[test]
fn there_are_no_delivered_turns_without_a_judged_follow_up_or_under_another_protocol() {
    assert_eq!(summary(&["P-", "P?"]).metrics.delivered, None);
    let judged = traces(&["PP", "Pp"]);
    assert_eq!(Summary::of(&judged, ProtocolId::CodeifStatic, 2).metrics.delivered, None);
}

#[test]
fn a_conversation_that_passes_to_its_planned_end_is_finished() {
    let mut all = traces(&["PP", "PPP", "PFPPP", "PP?"]);
    for (one, planned) in all.iter_mut().zip([2, 3, 5, 3]) {
        one.steps[0].facets.planned_turns = Some(planned);
    }
    let metrics = Summary::of(&all[..3], ProtocolId::Codechat, 5).metrics;
    assert_eq!((metrics.at_the_end.passed, metrics.at_the_end.graded), (3, 3));
    let whole = metrics.mst;
    close(whole.value, 2.0);
    close(whole.ceiling, 10.0 / 3.0);
    assert_eq!((whole.censored, whole.worst, whole.best), (0, Some(2.0), Some(2.0)));

    let cut = Summary::of(&all, ProtocolId::Codechat, 5).metrics.mst;
    assert_eq!((cut.censored, cut.worst, cut.best), (1, Some(2.0), Some(2.25)));
    close(Summary::assuming(&all, ProtocolId::Codechat, 5, true).metrics.mst.value, 2.25);
}

/// Scores tasks of a repository, each given as its file and its marks.
fn delivered_in_files(tasks: &[(&str, &str)]) -> Delivered {
    let in_file = |(number, (file, marks)): (usize, &(&str, &str))| {
        let mut trace = trace("s", number, marks);
        trace.key.task_id = format!("{file}::f{number}");
        trace
    };
    let traces: Vec<Trace> = tasks.iter().enumerate().map(in_file).collect();
    Summary::of(&traces, ProtocolId::Refine, 4).metrics.delivered.unwrap()
}

#[test]
fn functions_of_one_file_that_score_alike_count_as_one_in_the_interval() {
    let marks = ["PPpp", "PPPp", "PPPP", "PPPp"];
    let files = ["a.py", "b.py", "c.py", "d.py"];
    let once: Vec<_> = files.into_iter().zip(marks).collect();
    // The files score 2, 3, 4 and 3, whose t interval is 3 ± 3.182446 × 0.408248.
    let found = delivered_in_files(&once.repeat(3));
    close(found.value, 3.0);
    close(found.low, 1.700_772);

    // Within a single file the twelve tasks are the units: 3 ± 2.200985 × 0.213201.
    let found = delivered_in_files(&marks.map(|marks| ("a.py", marks)).repeat(3));
    close(found.low, 2.530_748);
}
