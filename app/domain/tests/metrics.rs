//! Expected values come from SciPy, statsmodels and lifelines, or from the paper, as each test says.
#![cfg(test)]

#[expect(dead_code, reason = "each test file uses a part of it")]
mod support;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use turnproof_domain::metrics::Gap;
use turnproof_domain::stats::{Rate, Tally, kappa, mann_kendall, phi};
use turnproof_domain::*;

use support::*;

fn metrics(k: u32, rows: &[&str]) -> Metrics {
    let traces: Vec<_> = rows.iter().enumerate().map(|(task, row)| trace("s", task, row)).collect();
    Summary::of(&traces, ProtocolId::Codechat, k).metrics
}

#[test]
fn one_trial_per_task_gives_the_wilson_interval_of_statsmodels() {
    let rate = Rate::clustered((0..540).map(|task| Tally { count: u32::from(task < 480), of: 1 }));
    close(rate.low, 0.859_586_692);
    close(rate.high, 0.912_697_203);
    let none = Rate::clustered([Tally { count: 0, of: 1 }; 7]);
    assert_eq!(none.low, Some(0.0));
    close(none.high, 0.354_330_435);
}

#[test]
fn clustered_trials_use_the_cluster_robust_variance_of_statsmodels() {
    let rate = Rate::clustered([3, 0, 2, 3, 1, 3, 2, 2].map(|count| Tally { count, of: 3 }));
    assert_eq!((rate.count, rate.of), (16, 24));
    close(rate.low, 0.409_118_302);
    close(rate.high, 0.852_444_764);
}

#[test]
fn phi_matches_the_paper_and_kappa_matches_statsmodels() {
    close(phi([16_668.0, 3_955.0, 13_497.0, 4_898.0]), 0.088_785);
    close(kappa([20.0, 5.0, 10.0, 15.0]), 0.4);
    assert_eq!(phi([3.0, 2.0, 0.0, 0.0]), None);
    assert_eq!(kappa([5.0, 0.0, 0.0, 0.0]), None);
}

#[test]
fn the_trend_test_corrects_for_ties_as_scipy_does() {
    let tied = mann_kendall(&[0.9, 0.8, 0.8, 0.85, 0.7, 0.7, 0.7, 0.6]).unwrap();
    assert_eq!(tied.s, -20);
    close(tied.p, 0.014_712_700);
    let falling =
        mann_kendall(&(0..10).map(|turn| -f64::from(turn + 1)).collect::<Vec<_>>()).unwrap();
    assert_eq!(falling.s, -45);
    close(falling.p * 1e3, 0.083_030_703);
    assert_eq!(mann_kendall(&[0.5; 5]).unwrap().p, 1.0);
    assert_eq!(mann_kendall(&[0.5, 0.4]), None);
}

#[test]
fn recovery_after_a_failure_does_not_extend_mst() {
    close(metrics(4, &["PFPP", "FPPP", "PPPP"]).mst.value, 5.0 / 3.0);
}

#[test]
fn mst_has_the_t_interval_of_scipy_cut_at_k() {
    let mst =
        Summary::of(&streaks("s", 4, &[4, 0, 2, 4, 1, 3]), ProtocolId::Codechat, 4).metrics.mst;
    close(mst.low, 0.619_612_110);
    close(mst.high, 4.0);
}

#[test]
fn suites_weigh_the_same_whatever_their_size() {
    let traces = [streaks("a", 4, &[4, 3, 4, 2, 4, 3]), streaks("b", 4, &[0, 1, 2, 1])].concat();
    let mst = Summary::of(&traces, ProtocolId::Codechat, 4).metrics.mst;
    close(mst.by_suite["a"], 10.0 / 3.0);
    close(mst.value, (10.0 / 3.0 + 1.0) / 2.0);
    // Welch's interval, from SciPy.
    close(mst.low, 1.535_357_077);
    close(mst.high, 2.797_976_256);
}

#[test]
fn tasks_weigh_the_same_whatever_their_number_of_samples() {
    let mut traces = vec![trace("s", 0, "FF"), trace("s", 1, "PP"), trace("s", 1, "PP")];
    traces[2].key.sample = 1;
    close(Summary::of(&traces, ProtocolId::Codechat, 2).metrics.mst.value, 1.0);
}

#[test]
fn censored_conversations_give_the_restricted_mean_of_lifelines() {
    let mst = metrics(4, &["PPPP", "PPPP", "PPFP", "PFFF", "FFFF", "PP", "P?PF", "PPPF"]).mst;
    close(mst.value, 2.515_625);
    close(mst.survival[2], 0.546_875);
    close(mst.low, 1.144_698_759);
    close(mst.high, 3.886_551_241);
    assert_eq!(mst.censored, 2);
    close(mst.worst, 17.0 / 8.0);
    close(mst.best, 21.0 / 8.0);
}

#[test]
fn mst_is_never_extrapolated() {
    assert_eq!(metrics(4, &["PPP", "PFF"]).mst.value, None);
    assert_eq!(metrics(3, &["P??", "FFF"]).mst.value, None);
}

#[test]
fn a_unanimous_sample_does_not_claim_certainty() {
    let mst = metrics(2, &["PP"; 5]).mst;
    // Clopper-Pearson: five successes in five are consistent with a share of 0.478.
    close(mst.low, 2.0 * 0.478_176_250);
    close(mst.high, 2.0);
    assert_eq!(metrics(2, &["PP"]).mst.low, None);
}

#[test]
fn a_missing_verdict_is_left_out_and_counted() {
    let turn = metrics(2, &["PP", "PF", "P?", "P"]).turns[1];
    assert_eq!((turn.passed, turn.graded, turn.ungraded), (1, 2, 2));
}

#[test]
fn the_turns_after_a_context_overflow_fail_but_regress_once() {
    let metrics = metrics(4, &["PO", "PPPP"]);
    assert_eq!((metrics.turns[3].passed, metrics.turns[3].graded), (1, 2));
    assert_eq!(metrics.regression.overall.count, 1);
    assert_eq!(metrics.self_correction.of, 0);
}

#[test]
fn a_skip_counts_for_pass_rate_and_mst_and_nothing_else() {
    let metrics = metrics(4, &["P-F-"]);
    close(metrics.mst.value, 2.0);
    assert_eq!((metrics.turns[1].passed, metrics.turns[3].graded), (1, 1));
    assert_eq!((metrics.regression.overall.count, metrics.regression.overall.of), (1, 1));
    assert_eq!(metrics.self_correction.of, 0);
    assert_eq!((metrics.adherence.overall.of, metrics.adherence.unjudged), (1, 0));
    assert_eq!((metrics.skipped, metrics.failures[&Failure::WrongAnswer]), (2, 1));
}

#[test]
fn transitions_and_the_table_count_follow_ups_with_both_verdicts() {
    let metrics = metrics(4, &["PpFP", "FfPf", "P?FF"]);
    let counts = |rate: Rate| (rate.count, rate.of);
    assert_eq!(counts(metrics.regression.overall), (2, 3));
    assert_eq!(counts(metrics.regression.by_scope[&Scope::Structural]), (0, 1));
    assert_eq!(counts(metrics.regression.by_scope[&Scope::Semantic]), (1, 1));
    assert_eq!(metrics.regression.by_instruction[0].key, "instruction 2");
    assert_eq!(counts(metrics.self_correction), (2, 4));
    assert_eq!(counts(metrics.adherence.overall), (5, 8));
    let table = metrics.contingency;
    let cells = [
        table.pass_followed,
        table.pass_not_followed,
        table.fail_followed,
        table.fail_not_followed,
    ];
    assert_eq!((cells, table.left_out), ([2, 1, 3, 2], 1));
}

#[test]
fn relative_change_has_a_jackknife_interval() {
    let metrics = metrics(2, &["PP", "PP", "PP", "PP", "PP", "PF", "PF", "PF", "FP", "FF"]);
    close(metrics.relative_change, -0.25);
    close(metrics.relative_change_interval.unwrap().low, -0.759_706_202);
    close(metrics.relative_change_interval.unwrap().high, 0.259_706_202);
}

#[test]
fn what_is_undefined_is_absent() {
    let metrics = metrics(2, &["FF", "FP"]);
    assert_eq!(metrics.relative_change, None);
    assert_eq!(metrics.regression.overall.rate, None);
    assert_eq!(metrics.spending.usage.tokens.input_tokens, None);
    assert_eq!(Summary::of(&[], ProtocolId::Codechat, 10).metrics.mst.value, None);
}

#[test]
fn the_difference_is_the_paired_t_test_of_scipy() {
    let a = Summary::of(&streaks("s", 4, &[4, 0, 2, 4, 1, 3]), ProtocolId::Codechat, 4);
    let mut shuffled = streaks("s", 4, &[3, 0, 1, 1, 1, 2]);
    shuffled.reverse();
    let difference = Gap::between(&a, &Summary::of(&shuffled, ProtocolId::Codechat, 4)).unwrap();
    close(difference.low, -0.149_599_145);
    close(difference.p, 0.075_586_818);
    assert_eq!(Gap::between(&a, &a).and_then(|same| same.p), Some(1.0));
}

fn ranks(runs: &[&[usize]]) -> Vec<(u32, u32)> {
    let summaries: Vec<_> = runs
        .iter()
        .map(|lengths| Summary::of(&streaks("s", 10, lengths), ProtocolId::Codechat, 10))
        .collect();
    Rank::among(&summaries.iter().collect::<Vec<_>>())
        .iter()
        .map(|rank| (rank.best, rank.worst))
        .collect()
}

#[test]
fn runs_that_cannot_be_told_apart_share_a_range_of_ranks() {
    let found = ranks(&[&[10, 9, 8, 10, 9, 10], &[9, 10, 8, 9, 10, 9], &[1, 0, 2, 1, 0, 1]]);
    assert_eq!(found, [(1, 2), (1, 2), (3, 3)]);
}

#[test]
fn winning_every_task_by_the_same_margin_counts_once_there_are_six() {
    assert_eq!(ranks(&[&[10; 5], &[4; 5]]), [(1, 2), (1, 2)]);
    assert_eq!(ranks(&[&[10; 6], &[4; 6]]), [(1, 1), (2, 2)]);
}

#[test]
fn among_five_equal_models_a_false_winner_is_rare() {
    let mut random = ChaCha8Rng::seed_from_u64(11);
    let mut separated = 0;
    for _ in 0..300 {
        let mut runs: Vec<Vec<usize>> =
            (0..5).map(|_| (0..20).map(|_| random.random_range(0..=10)).collect()).collect();

        runs.sort_by_key(|lengths| std::cmp::Reverse(lengths.iter().sum::<usize>()));
        let found = ranks(&runs.iter().map(Vec::as_slice).collect::<Vec<_>>());
        separated += u32::from(found.iter().any(|rank| *rank != (1, 5)));
    }
    // 5% would be 15.
    assert!((1..=25).contains(&separated), "{separated}");
}

#[test]
fn the_interval_holds_the_true_mst_about_95_times_in_100_under_censoring() {
    let mut random = ChaCha8Rng::seed_from_u64(7);
    let truth: f64 = (1..=5).map(|turn| 0.8_f64.powi(turn)).sum();
    let mut held = 0;
    for _ in 0..1000 {
        let mut mark = || match (random.random_bool(0.05), random.random_bool(0.8)) {
            (true, _) => '?',
            (_, true) => 'P',
            _ => 'F',
        };
        let traces: Vec<_> = (0..40)
            .map(|task| trace("s", task, &(0..5).map(|_| mark()).collect::<String>()))
            .collect();
        let mst = Summary::of(&traces, ProtocolId::Codechat, 5).metrics.mst;
        let value = mst.value.unwrap();
        assert!(mst.worst.unwrap() <= value + 1e-9);
        held += u32::from((mst.low.unwrap()..=mst.high.unwrap()).contains(&truth));
    }
    assert!((930..=970).contains(&held), "{held} of 1000");
}

#[test]
fn tasks_without_verdicts_narrow_no_interval_and_win_no_rank() {
    let summary = |rows: &[&str]| {
        Summary::of(
            &rows.iter().enumerate().map(|(task, row)| trace("s", task, row)).collect::<Vec<_>>(),
            ProtocolId::Codechat,
            2,
        )
    };
    let full = summary(&[vec!["PP"; 30], vec!["FF"; 10]].concat());
    for lost in ["??", "P?"] {
        let sparse = summary(&[vec!["PP"], vec![lost; 39]].concat());
        assert_eq!((sparse.metrics.mst.value, sparse.metrics.mst.low), (Some(2.0), None));
        assert_eq!(Rank::among(&[&sparse, &full]), [Rank { best: 1, worst: 2 }; 2]);
    }
    let some = ["PP", "PF", "PP", "PP", "PF", "PP"];
    assert_eq!(
        summary(&[&some[..], &["??"; 30]].concat()).metrics.mst.low,
        summary(&some).metrics.mst.low
    );
}
