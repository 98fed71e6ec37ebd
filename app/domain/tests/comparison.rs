#![cfg(test)]

mod support;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use turnproof_domain::Summary;
use turnproof_domain::*;

use support::*;

fn compare(k: u32, a: Vec<Trace>, b: Vec<Trace>) -> Comparison {
    Comparison::of((&run("a", k), a), (&run("b", k), b))
}

fn traces(rows: &[&str]) -> Vec<Trace> {
    rows.iter().enumerate().map(|(task, row)| trace("s", task, row)).collect()
}

/// Each task has a chance of surviving a turn, drawn from these. B's is lower by a handicap.
const EASE: [f64; 4] = [0.6, 0.8, 0.9, 0.98];

/// Per thousand trials: how often a winner is named, and how often the interval holds the truth.
fn simulate(tasks: usize, suites: usize, handicap: f64, trials: u32) -> (u32, u32) {
    let mst = |ease: f64| (1..=10).map(|turn| ease.powi(turn)).sum::<f64>();
    let truth = EASE.iter().map(|ease| mst(*ease) - mst(ease - handicap)).sum::<f64>() / 4.0;
    let mut random = ChaCha8Rng::seed_from_u64(5);
    let (mut named, mut held) = (0, 0);
    for _ in 0..trials {
        let (mut a, mut b) = (Vec::new(), Vec::new());
        for task in 0..tasks {
            let ease = EASE[random.random_range(0..4)];
            for (side, ease) in [(&mut a, ease), (&mut b, ease - handicap)] {
                let streak = (0..10).take_while(|_| random.random_bool(ease)).count() as u32;
                let outcome = |turn| {
                    if turn < streak { Outcome::Pass } else { Outcome::Fail(Failure::WrongAnswer) }
                };
                let key = ConversationKey {
                    suite: (task % suites).to_string(),
                    task_id: task.to_string(),
                    ..Default::default()
                };
                side.push(Trace {
                    lost_calls: Vec::new(),
                    key,
                    steps: (0..10).map(|turn| Step::bare(turn, outcome(turn))).collect(),
                });
            }
        }
        let (a, b) =
            (Summary::of(&a, ProtocolId::Codechat, 10), Summary::of(&b, ProtocolId::Codechat, 10));
        let gap = metrics::Gap::between(&a, &b).unwrap();
        named += u32::from(Winner::between(&a, &b) != Winner::Undecided);
        held += u32::from((gap.low.unwrap()..=gap.high.unwrap()).contains(&truth));
    }
    println!("{tasks} tasks, handicap {handicap}: of {trials}, {named} winners and {held} held");
    (named * 1000 / trials, held * 1000 / trials)
}

#[test]
fn equal_models_are_called_different_about_5_times_in_100() {
    for (tasks, suites, trials) in [(10, 1, 2000), (40, 2, 1000), (500, 2, 1000)] {
        assert!((30..=70).contains(&simulate(tasks, suites, 0.0, trials).0));
    }
}

#[test]
fn the_interval_holds_the_true_difference_about_95_times_in_100() {
    for (tasks, suites, trials) in [(10, 1, 2000), (40, 2, 1000), (500, 2, 1000)] {
        assert!((930..=970).contains(&simulate(tasks, suites, 0.1, trials).1));
    }
}

#[test]
fn an_open_verdict_says_how_many_tasks_would_settle_it() {
    let both =
        compare(4, streaks("s", 4, &[4, 0, 2, 4, 1, 3]), streaks("s", 4, &[3, 0, 1, 1, 1, 2]));
    // The differences have mean 1 and variance 1.2, and 1.2 × 2.8016² is 9.42.
    assert_eq!((both.verdict, both.tasks_to_settle), (Winner::Undecided, Some(10)));
    let divergences: Vec<_> =
        both.divergences.iter().map(|one| (&*one.key.task_id, one.turn)).collect();
    assert_eq!(divergences, [("3", 1), ("0", 3), ("2", 1), ("5", 2)]);
}

#[test]
fn the_same_margin_on_every_task_decides_from_six_tasks() {
    let verdict =
        |tasks| compare(4, streaks("s", 4, &vec![1; tasks]), streaks("s", 4, &vec![2; tasks]));
    assert_eq!(
        [1, 5, 6].map(|tasks| verdict(tasks).verdict),
        [Winner::Undecided, Winner::Undecided, Winner::B]
    );
    assert_eq!(verdict(5).tasks_to_settle, Some(6));
    let level = compare(4, streaks("s", 4, &[1, 2, 3]), streaks("s", 4, &[1, 2, 3]));
    assert!(level.mst_difference.unwrap().low < Some(0.0) && level.tasks_to_settle.is_none());
}

#[test]
fn only_shared_tasks_and_turns_are_compared() {
    let (a, b) = (streaks("s", 4, &[4, 4, 0, 0]), streaks("s", 2, &[2, 1]));
    let both = Comparison::of((&run("a", 4), a), (&run("b", 2), b));
    assert_eq!((both.shared_tasks, both.a.tasks_left_out, both.comparable), (2, 2, false));
    close(both.difference.unwrap().value, 0.5);
    assert!(both.warnings[0].contains("differ in turns"));
    let apart = compare(1, streaks("s", 1, &[1]), streaks("t", 1, &[1]));
    assert_eq!(
        (apart.shared_tasks, apart.mst_difference, apart.verdict),
        (0, None, Winner::Undecided)
    );
}

#[test]
fn a_better_first_draft_is_told_from_keeping_code_working() {
    let a = [vec!["PPP"; 10], vec!["PFF"; 8]].concat();
    let b = [vec!["FFF"; 10], vec!["PPP"; 8]].concat();
    let solved = compare(3, traces(&a), traces(&b)).solved_by_both;
    assert_eq!((solved.tasks, solved.verdict), (8, Winner::B));
}

#[test]
fn missing_verdicts_that_could_reverse_the_order_leave_it_open() {
    let with = |lost: usize| {
        compare(
            3,
            traces(&[vec!["PPP"; 20 - lost], vec!["???"; lost]].concat()),
            traces(&[["PPF"; 10], ["PFF"; 10]].concat()),
        )
    };
    let outcomes =
        [0, 1, 7, 12].map(with).map(|both| (both.verdict, both.missing.could_change_verdict));
    assert_eq!(
        outcomes,
        [(Winner::A, false), (Winner::A, false), (Winner::A, false), (Winner::Undecided, true)]
    );
    close(with(12).missing.worst, -0.3);
    assert_eq!(with(12).divergences.len(), 8);
}

#[test]
fn a_split_names_the_run_that_breaks_less() {
    let both = compare(
        2,
        traces(&[vec!["PF"; 9], vec!["PP"; 1]].concat()),
        traces(&[vec!["PF"; 1], vec!["PP"; 9]].concat()),
    );
    let [split] = &both.splits[..] else { panic!("{:?}", both.splits) };
    assert_eq!((&*split.kind, split.verdict), ("structural", Winner::B));
    // With one follow-up to a task, the jackknife gives SciPy's paired t interval.
    close(split.low, 0.498_379_045);
}

#[test]
fn tasks_without_a_verdict_narrow_no_interval() {
    let gap = |lost: usize| {
        let [a, b] = [["PPP", "PPF", "PPP"], ["PFF", "PFF", "FFF"]]
            .map(|rows| traces(&[&rows[..], &vec!["???"; lost]].concat()));
        compare(3, a, b).difference.unwrap()
    };
    close(gap(30).low, gap(0).low.unwrap());
    assert_eq!(gap(30).tasks, 3);
}
