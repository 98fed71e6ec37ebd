use reqwest::Method;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn the_published_verdicts_are_credited_come_after_a_teams_own_and_cannot_be_forged() {
    let mut app = Turnproof::new();
    app.go_offline();
    let id = app.call("public add evocode-bench --json").await.id();
    app.call("public add evocode-bench").await.assert_refused(0, "not graded here");
    assert_eq!(app.runs().await.len(), 13);
    let server = app.serve("").await;
    let first = server.page("/").await;
    assert!(
        first.contains("UniPat AI")
            && first.contains("Published by others")
            && first.contains("Opus-4.8-xhigh")
    );
    assert!(!first.contains("CodeChat") && !first.contains("Add a price"));

    let copy = app.import_text(&app.call(&format!("export {id}")).await.stdout, "").await.id();
    let board = server.json("/api/v1/leaderboard").await;
    assert_eq!(
        (pick(&board, "runs/0/id"), board["runs"][0].get("published")),
        (json!([copy]), None)
    );
}

#[tokio::test]
async fn a_deleted_published_run_comes_back_only_when_it_is_asked_for() {
    let app = Turnproof::new();
    let id = app.call("public add evocode-bench --json").await.id();
    app.call(&format!("delete {id}")).await.assert_refused(0, "");
    let server = app.serve("--examples --public-results").await;
    assert!(server.page("/public").await.contains("12 of 13 models"));
    let turn = server.request(Method::GET, "/breakage").send().await.unwrap();
    assert!(
        answer_of(&server.page(turn.headers()["location"].to_str().unwrap()).await)
            .contains("broke")
    );

    app.call("public add evocode-bench").await.assert_refused(0, "");
    assert_eq!(app.call("public list --json").await.json()["public"][0]["added"], 13);
}

#[tokio::test]
async fn a_review_of_the_13_published_models_recomputes_and_its_link_has_a_picture() {
    let app = Turnproof::new();
    app.call("public add evocode-bench").await.assert_refused(0, "");
    let candidates: Vec<_> = app
        .runs()
        .await
        .iter()
        .map(|run| json!({"model": run["model"], "runs": [run["id"]]}))
        .collect();
    let server = app.serve("").await;
    let new = json!({"title": "All", "candidates": candidates, "benchmarks": [{"suite": "evocode-bench", "at_least": 1.5}]});
    let (code, card) = server.post("/api/v1/reviews", &new).await;
    assert_eq!(code, 201, "{card}");
    let id = card["review"]["id"].as_str().unwrap();
    app.call(&format!("review sign {id} --name Buyer")).await.assert_refused(0, "");
    let record = app.call(&format!("review freeze {id} --json")).await.json();
    app.unpack_and_recompute(record["id"].as_str().unwrap()).await;

    let link = record["url"].as_str().unwrap();
    assert!(
        server.page(link).await.contains(&format!("content=\"{}{link}/preview.png\"", server.url))
    );
    let picture = || server.request(Method::GET, &format!("{link}/preview.png"));
    assert!(picture().send().await.unwrap().bytes().await.unwrap().starts_with(b"\x89PNG"));
    app.call(&format!("share revoke {}", record["id"].as_str().unwrap()))
        .await
        .assert_refused(0, "");
    assert_eq!(status(picture()).await, 404);
}

#[tokio::test]
async fn a_double_click_in_the_browser_adds_each_published_model_once() {
    let app = Turnproof::new();
    let server = app.serve("").await;
    let click = || status(server.form("/public/evocode-bench", ""));
    assert_eq!(tokio::join!(click(), click()), (303, 303));
    until(async || server.page("/public").await.contains("13 of 13 models")).await;
    assert_eq!(app.runs().await.len(), 13);
}
