#![cfg(test)]

mod support;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use turnproof_domain::review::*;
use turnproof_domain::*;

use support::*;

const K: usize = 4;

fn summarised(traces: &[Trace]) -> Summary {
    Summary::of(traces, ProtocolId::Codechat, K as u32)
}

/// Builds a review from each candidate's conversations on each benchmark.
fn results(all: Vec<Vec<Vec<Trace>>>, change: impl Fn(&mut Criteria)) -> ReviewResults {
    let (candidates, benchmarks) = (all.len(), all[0].len());
    let mut criteria = Criteria {
        weights: vec![1.0; benchmarks],
        at_least: vec![None; benchmarks],
        seat_prices: vec![None; candidates],
        ..Criteria::default()
    };
    change(&mut criteria);
    let candidate = |n| Candidate {
        model: format!("m{n}"),
        endpoint: None,
        agent: None,
        reasoning_effort: None,
    };
    let benchmark = |n| Benchmark {
        suite: format!("s{n}"),
        protocol: ProtocolId::Codechat,
        tasks: None,
        samples: 1,
    };
    let review = Review {
        id: "r".into(),
        title: "t".into(),
        owner: None,
        plan: ReviewPlan {
            candidates: (0..candidates).map(candidate).collect(),
            benchmarks: (0..benchmarks).map(benchmark).collect(),
        },
        budget: None,
        repeats: None,
        criteria: vec![CriteriaVersion {
            criteria,
            by: "me".into(),
            at: Default::default(),
            reason: None,
            after_results: false,
        }],
        runs: Vec::new(),
        signatures: Vec::new(),
        record: None,
    };
    let cell = |traces: Vec<Trace>| Some((run("m", K as u32), summarised(&traces)));
    ReviewResults {
        review,
        runs: all.into_iter().map(|row| row.into_iter().map(cell).collect()).collect(),
    }
}

fn card(all: Vec<Vec<Vec<Trace>>>, change: impl Fn(&mut Criteria)) -> Scorecard {
    Scorecard::of(&results(all, change), None)
}

/// Twelve tasks, whose streaks are these in turn.
fn cycle(lengths: &[usize]) -> Vec<Trace> {
    streaks("s", K, &lengths.iter().copied().cycle().take(12).collect::<Vec<_>>())
}

fn marked(marks: &[&str]) -> Vec<Trace> {
    marks.iter().cycle().take(12).enumerate().map(|(task, marks)| trace("s", task, marks)).collect()
}

/// Returns the share of trials in which some candidate is recommended. Tasks differ in difficulty,
/// and the first candidate has `advantage` added to its chance of passing each turn.
fn share_recommended(candidates: usize, tasks: &[usize], advantage: f64, trials: u32) -> f64 {
    let mut random = ChaCha8Rng::seed_from_u64(23);
    let mut recommended = 0;
    for _ in 0..trials {
        let chances: Vec<Vec<f64>> = tasks
            .iter()
            .map(|count| (0..*count).map(|_| random.random_range(0.55..0.85)).collect())
            .collect();
        let mut conversations = |candidate: usize, chances: &[f64]| {
            let own = if candidate == 0 { advantage } else { 0.0 };
            let lengths: Vec<_> = chances
                .iter()
                .map(|chance| (0..K).take_while(|_| random.random_bool(chance + own)).count())
                .collect();
            streaks("s", K, &lengths)
        };
        let all = (0..candidates)
            .map(|one| chances.iter().map(|chances| conversations(one, chances)).collect())
            .collect();
        let card = card(all, |criteria| criteria.weights[0] = 2.0);
        recommended += u32::from(card.decision.recommended().is_some());
    }
    let share = f64::from(recommended) / f64::from(trials);
    println!("{candidates} candidates, {tasks:?} tasks, advantage {advantage}: {share}");
    share
}

#[test]
fn one_of_several_equal_candidates_is_recommended_at_most_5_percent_of_the_time() {
    for (candidates, tasks) in
        [(2, &[6, 10, 20][..]), (3, &[6, 10, 20]), (3, &[30]), (5, &[10, 10])]
    {
        assert!(share_recommended(candidates, tasks, 0.0, 600) <= 0.05);
    }
}

#[test]
fn a_candidate_that_is_really_better_is_usually_recommended() {
    assert!(share_recommended(3, &[30, 30, 30], 0.15, 50) > 0.8);
}

#[test]
fn the_overall_score_and_the_lead_are_as_worked_out_by_hand() {
    let card = card(
        vec![vec![cycle(&[4, 3]), cycle(&[2, 2])], vec![cycle(&[1, 2]), cycle(&[3, 2])]],
        |criteria| criteria.weights = vec![3.0, 1.0],
    );
    close(card.rows[0].overall.unwrap().value, 0.75 * 3.5 / 4.0 + 0.25 * 2.0 / 4.0);
    // The gaps are 2 ± 2.200985 × 0.301511 and −0.5 ± 2.200985 × 0.150756.
    let lead = card.rows[1].behind_by.unwrap();
    close(lead.value, 0.343_75);
    close(lead.low, 0.343_75 - (0.75 * 0.663_622_f64).hypot(0.25 * 0.331_811) / 4.0);
    assert_eq!(card.decision.recommended(), Some(0));
    // The scores are level where 2 (1 − share) = 0.5 share.
    let [point] = card.tipping_points[..] else { panic!() };
    assert_eq!((point.benchmark, point.candidate), (1, 1));
    close(point.share, 0.8);
}

#[test]
fn doing_nothing_wins_no_review() {
    let card = card(vec![vec![marked(&["Pppp"])], vec![marked(&["PPPF", "PPPP"])]], |_| ());
    assert_eq!(
        (card.columns[0].metric, card.decision.recommended()),
        (metrics::Metric::Delivered, Some(1))
    );
}

#[test]
fn a_must_have_is_decided_by_the_whole_interval() {
    let all = || vec![vec![cycle(&[4, 3])], vec![cycle(&[1, 2])]];
    let states = |least: f64| {
        let card = card(all(), |criteria| criteria.at_least[0] = Some(least));
        (
            card.rows.iter().map(|row| row.cells[0].must_have.unwrap()).collect::<Vec<_>>(),
            card.decision.kind,
        )
    };
    assert_eq!(states(3.0), (vec![MustHave::Met, MustHave::NotMet], DecisionKind::Recommended));
    assert_eq!(
        states(3.4),
        (vec![MustHave::Undecided, MustHave::NotMet], DecisionKind::MustHaveUndecided)
    );
    assert_eq!(
        states(3.9),
        (vec![MustHave::NotMet, MustHave::NotMet], DecisionKind::NoneQualifies)
    );
}

#[test]
fn the_best_is_passed_over_if_it_costs_too_much_and_nobody_wins_on_an_unknown_cost() {
    let decision = |prices: [Option<f64>; 2]| {
        let change = |criteria: &mut Criteria| {
            *criteria = Criteria {
                seats: Some(10),
                max_monthly_cost: Some(300.0),
                seat_prices: prices.into(),
                ..criteria.clone()
            };
        };
        let decision = card(vec![vec![cycle(&[4, 3])], vec![cycle(&[1, 2])]], change).decision;
        (decision.kind, decision.leader)
    };
    assert_eq!(decision([Some(39.0), Some(30.0)]), (DecisionKind::Recommended, Some(1)));
    assert_eq!(decision([None, Some(30.0)]), (DecisionKind::MustHaveUndecided, Some(0)));
}

#[test]
fn nobody_is_recommended_while_missing_verdicts_could_reverse_the_order() {
    let card = card(vec![vec![marked(&["PPPF"])], vec![marked(&["PF??", "P???", "P???"])]], |_| ());
    assert_eq!(card.decision.recommended(), None);
    assert_eq!(card.decision.kind, DecisionKind::MissingVerdicts);
}

#[test]
fn a_lead_that_rests_on_a_rivals_failures_of_form_is_flagged() {
    let mut cut_off = cycle(&[1, 2]);
    for step in cut_off
        .iter_mut()
        .flat_map(|trace| &mut trace.steps)
        .filter(|step| step.outcome != Outcome::Pass)
    {
        step.outcome = Outcome::Fail(Failure::Truncated);
    }
    let card = card(vec![vec![cycle(&[4, 3])], vec![cut_off]], |_| ());
    assert_eq!((card.decision.recommended(), card.hangs_on_form), (Some(0), vec![1]));
}

#[test]
fn a_budget_is_shared_by_need_and_nobody_gets_nothing() {
    let shares = divide_budget(10.0, &[3.0, 1.0, 0.0]);
    close(shares.iter().sum::<f64>(), 10.0);
    close(shares[0] / shares[1], 3.0);
    assert!(shares[2] > 0.0);
    assert_eq!(divide_budget(10.0, &[0.0, 0.0]), [5.0, 5.0]);
}

#[test]
fn a_history_marks_a_real_drop_and_seldom_a_false_one() {
    let history = |all: Vec<Vec<Trace>>| {
        let numbered = (1..)
            .zip(all)
            .map(|(number, traces)| (Run { number, ..run("m", K as u32) }, summarised(&traces)));
        let points = ModelHistory::of("m", numbered.collect()).series.remove(0).points;
        points.iter().map(|point| point.fall().is_some()).collect::<Vec<_>>()
    };
    assert_eq!(
        history(vec![cycle(&[4, 3]), cycle(&[3, 4]), cycle(&[1, 2]), cycle(&[4, 4])]),
        [false, false, true, false]
    );
    assert_eq!(
        history(vec![marked(&["PPPP"]), marked(&["Pppp"])]),
        [false, true],
        "doing less is a drop"
    );

    let mut random = ChaCha8Rng::seed_from_u64(5);
    let mut steady = || {
        (0..8)
            .map(|_| {
                streaks("s", K, &(0..20).map(|_| random.random_range(0..=K)).collect::<Vec<_>>())
            })
            .collect()
    };
    let false_alarms = (0..200).filter(|_| history(steady()).contains(&true)).count();
    assert!(false_alarms <= 10, "{false_alarms}");
}
