use serde_json::{Value, json};

use crate::support::*;

/// A run whose code changes at every turn, so that every follow-up needs a verdict.
async fn judged(judge: &Mock, options: &str) -> (Turnproof, String, Vec<Value>) {
    let subject = Mock::start(|call| {
        reply(
            &RIGHT
                .replace(" v", &format!(" v{}", call.turn()))
                .replace(&format!("v{}alues", call.turn()), "values"),
        )
    })
    .await;
    let app = Turnproof::new();
    let options =
        format!("--tasks Starter/1 --judge-model judge --judge-base-url {} {options}", judge.url);
    let id = app.run(&subject, &options).await.id();
    let rows = app.rows(&id).await.split_off(1);
    assert_eq!(column(&rows, "passed"), json!(vec![true; 9]));
    (app, id, rows)
}

#[tokio::test]
async fn the_judge_decides_what_the_rules_cannot_and_its_tokens_are_counted_apart() {
    let judge = Mock::start(|_| reply("YES")).await;
    let (app, id, rows) = judged(&judge, "").await;
    let by = |decider: &str| rows.iter().filter(|row| row["decided_by"] == decider).count();
    assert!(by("judge") > 0 && by("rule") > 0);
    assert_eq!(judge.calls().len(), 2 * by("judge"));
    let report = app.report(&id).await;
    assert_eq!(
        [&report["usage"]["input_tokens"], &report["judge_usage"]["input_tokens"]],
        [1000, 200 * by("judge")]
    );

    app.call(&format!("grade {id}")).await;
    assert_eq!((app.report(&id).await, judge.calls().len()), (report, 2 * by("judge")));
}

#[tokio::test]
async fn where_the_judge_decides_everything_its_agreement_with_the_rules_is_reported() {
    let (app, id, rows) = judged(&Mock::start(|_| reply("YES")).await, "--judge-all").await;
    assert_eq!(column(&rows, "decided_by"), json!(vec!["judge"; 9]));
    let with_opinion = rows.iter().filter(|row| !row["rule_opinion"].is_null()).count();
    assert!(with_opinion > 0);
    assert_eq!(app.report(&id).await["adherence"]["agreement"]["of"], with_opinion);
}

#[tokio::test]
async fn an_unreadable_judge_leaves_adherence_unknown() {
    let (app, id, rows) = judged(&Mock::start(|_| reply("Perhaps.")).await, "--judge-all").await;
    assert_eq!(column(&rows, "followed"), json!(vec![(); 9]));
    let report = app.report(&id).await;
    assert_eq!(
        [&report["adherence"]["of"], &report["adherence"]["unjudged"], &report["skipped"]],
        [0, 9, 0]
    );
}

#[tokio::test]
async fn when_nothing_applies_the_turn_is_skipped_and_keeps_its_verdict() {
    let judge = Mock::start(|_| reply("NO")).await;
    let (app, id, rows) = judged(&judge, "--judge-all").await;
    assert_eq!(column(&rows, "skipped"), json!(vec![true; 9]));
    let report = app.report(&id).await;
    assert_eq!((&report["mst"]["value"], &report["regression"]["of"]), (&json!(10.0), &json!(0)));
}
