//! Comparing runs, the renewal check, and views of the leaderboard.

use serde_json::{Value, json};

use crate::support::*;

/// A run of four turns, with a task for each streak.
async fn run(app: &Turnproof, model: &str, streaks: &[usize]) -> String {
    let marks = |(task, streak): (usize, &usize)| {
        verdicts(model, &format!("t{task}"), &("P".repeat(*streak) + &"F".repeat(4 - streak)))
    };
    app.import(&streaks.iter().enumerate().flat_map(marks).collect::<Vec<_>>(), "").await.id()
}

const STRONG: [usize; 8] = [4, 4, 3, 4, 2, 4, 3, 4];
const WEAK: [usize; 8] = [1, 2, 1, 3, 0, 2, 2, 1];

#[tokio::test]
async fn the_command_the_api_and_the_page_give_one_verdict() {
    let app = Turnproof::new();
    let (a, b) = (run(&app, "weak", &WEAK).await, run(&app, "strong", &STRONG).await);
    let compared = app.call(&format!("compare {a} {b} --json")).await.json();
    assert_eq!(
        pick(&compared, "shared_tasks comparable mst_difference/value verdict"),
        json!([8, true, -2.0, "b"])
    );
    let server = app.serve("").await;
    let mut served = server.json(&format!("/api/v1/compare?a={a}&b={b}")).await;
    served["check"] = Value::Null;
    assert_eq!(served, compared);
    // SciPy's paired t interval is 1.368 to 2.632.
    let verdict =
        "strong keeps code working longer than weak, by 2.00 turns (95% interval 1.37 to 2.63)";
    assert!(server.page(&format!("/compare?a={a}&b={b}")).await.contains(verdict));
    assert!(app.call(&format!("compare {a} {b}")).await.stdout.contains(verdict));
    assert!(
        server
            .page(&format!("/compare/tasks/t0?a={a}&b={b}"))
            .await
            .contains("At turn 1, weak failed and strong passed.")
    );
}

#[tokio::test]
async fn every_difference_in_set_up_is_listed_and_another_cohort_is_warned_of() {
    let (app, mock) = (Turnproof::new(), Mock::start(|_| reply(RIGHT)).await);
    let (a, b) = (
        app.run(&mock, ONE_TASK).await.id(),
        app.run(&mock, "--limit 1 --seed 1 --max-tokens 99").await.id(),
    );
    let ran = app.call(&format!("compare {a} {b} --json")).await;
    ran.assert_refused(0, "not comparable: they differ in seed");
    let mut differences = ran.json()["differences"].as_array().unwrap().clone();
    differences.retain(|one| one["setting"] != "Added");
    assert_eq!(
        [column(&differences, "setting"), column(&differences, "splits_cohorts")],
        [json!(["Seed", "Settings sent"]), json!([true, false])]
    );
    assert_eq!(ran.json()["comparable"], false);
    assert!(
        app.serve("")
            .await
            .page(&format!("/compare?a={a}&b={b}"))
            .await
            .contains("Not a like-for-like comparison.")
    );
}

#[tokio::test]
async fn the_renewal_check_exits_3_beyond_its_margin_and_never_passes_what_it_cannot_check() {
    let app = Turnproof::new();
    let (new, old) = (run(&app, "<b>|@new", &WEAK).await, run(&app, "old", &STRONG).await);
    let (other, gaps) = (
        run(&app, "other", &[4, 4]).await,
        (0..8).flat_map(|task| {
            verdicts("gaps", &format!("t{task}"), if task < 2 { "PPPP" } else { "????" })
        }),
    );
    let gaps = app.import(&gaps.collect::<Vec<_>>(), "").await.id();
    for (run, options, expected) in [
        (&new, "", 0),
        (&new, "--max-drop 2", 0),
        (&new, "--max-drop 1.9", 3),
        (&new, "--max-drop 1.9 --only-if-sure", 0),
        (&new, "--max-drop 1.3 --only-if-sure", 3),
        (&other, "--max-drop 1", 2),
        (&other, "--max-drop 1 --across-cohorts", 0),
        (&gaps, "--max-drop 1", 1),
        (&gaps, "--max-drop 1 --only-if-sure", 1),
        (&old, "--max-drop 1", 2),
    ] {
        assert_eq!(
            app.call(&format!("compare {run} {old} {options}")).await.status,
            expected,
            "{options}"
        );
    }
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut unread = app.command(&format!("compare {new} {old} --max-drop 1"));
    assert_eq!(unread.stdout(writer).status().await.unwrap().code(), Some(3));

    let text = app.call(&format!("compare {new} {old} --max-drop 1 --markdown")).await.stdout;
    assert!(
        text.starts_with("**Check failed.** \\<b\\>\\|@\u{200b}new is more")
            && text.contains("| 1.50 | 3.50 |"),
        "{text}"
    );
}

#[tokio::test]
async fn the_leaderboard_ranks_at_any_k_filters_and_counts_hidden_runs() {
    let app = Turnproof::new();
    run(&app, "late", &[4, 4, 0]).await;
    let (archived, deleted) =
        (run(&app, "early", &[0, 0, 0]).await, run(&app, "early", &[0, 0, 1]).await);
    for streaks in [&[1, 1][..], &[1, 1, 2], &[1, 1, 1]] {
        run(&app, "early", streaks).await;
    }
    app.call(&format!("edit {archived} --archive")).await;
    app.call(&format!("delete {deleted}")).await;
    let server = app.serve("").await;
    let board = async |query: &str| {
        server.json(&format!("/api/v1/leaderboard?{query}")).await["runs"]
            .as_array()
            .unwrap()
            .clone()
    };
    for (query, models) in [
        ("", json!(["late", "early", "early"])),
        ("k=1", json!(["early", "early", "late"])),
        ("k=&latest=true", json!(["late", "early"])),
        ("search=LAT", json!(["late"])),
        ("checked=true", json!([])),
    ] {
        assert_eq!(column(&board(query).await, "model"), models, "{query}");
        server.page(&format!("/?{query}")).await;
    }
    assert_eq!(
        pick(&board("latest=true").await[1], "mst/value run_counts"),
        json!([1.0, {"here": 4, "unranked": 2, "elsewhere": 1}])
    );
    assert!(
        server.page("/").await.contains(
            "4 runs in this cohort, 2 of them unfinished, archived or deleted, 1 in others"
        )
    );
    assert_eq!(server.get("/?k=5").await.0, 400);
}

#[tokio::test]
async fn uploads_with_different_numbers_of_samples_are_not_like_for_like() {
    let app = Turnproof::new();
    let row = |model: &str, sample: u32| json!({"model": model, "task_id": "t", "sample": sample, "turn": 0, "passed": true});
    let runs = app.import(&[row("a", 0), row("a", 1), row("b", 0)], "").await.json();
    assert_ne!(runs["runs"][0]["cohort"], runs["runs"][1]["cohort"]);
}
