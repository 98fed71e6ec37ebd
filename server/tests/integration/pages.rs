use reqwest::Method;
use serde_json::json;

use crate::support::*;

fn model(name: &str, marks: &[&str]) -> Vec<serde_json::Value> {
    marks
        .iter()
        .enumerate()
        .flat_map(|(task, marks)| verdicts(name, &format!("T/{task}"), marks))
        .collect()
}

#[tokio::test]
async fn the_leaderboard_names_a_winner_only_when_the_tasks_can_tell() {
    let app = Turnproof::new();
    let server = app.serve("").await;
    assert!(server.page("/").await.contains("nothing to rank"));

    app.import(
        &[
            model("steady", &["PPP", "PPF", "PPP", "PPP"]),
            model("shaky", &["FFF", "FFF", "PFF", "FFF"]),
        ]
        .concat(),
        "",
    )
    .await;
    assert!(server.page("/").await.contains(
        "steady (self-reported) keeps code working longest: 2.75 of 3 turns on average, against \
         0.25 for shaky"
    ));
    app.import(&model("close", &["PPP", "PPP", "PPF", "PPF"]), "").await;
    assert!(server.page("/").await.contains("too few to name a winner"));
    app.import(&model("lost", &["PPP", "???", "???", "???"]), "").await;
    assert!(server.page("/").await.contains("Missing verdicts leave it open"));
}

#[tokio::test]
async fn runs_on_other_tasks_are_ranked_apart() {
    let app = Turnproof::new();
    app.import(&[model("whole", &["PF", "PF"]), model("partial", &["PP"])].concat(), "").await;
    let server = app.serve("").await;
    let board = server.json("/api/v1/leaderboard").await;
    assert_eq!(column(board["runs"].as_array().unwrap(), "model"), json!(["whole"]));
    let other =
        server.page(&format!("/?cohort={}", board["cohorts"][1]["id"].as_str().unwrap())).await;
    assert!(other.contains("partial (self-reported) keeps code working for 2.00 of 2"));
    assert_eq!(server.get("/?cohort=gone").await.0, 404);
}

#[tokio::test]
async fn each_figure_links_to_exactly_the_turns_that_it_counts() {
    let mut rows = model("m", &["PPFP", "PFPF", "FF?P"]);
    for (position, row) in rows.iter_mut().enumerate() {
        row["followed"] = json!(position % 3 == 0);
        row["scope"] = json!(["cosmetic", "semantic"][position % 2]);
    }
    let app = Turnproof::new();
    let id = app.import(&rows, "").await.id();
    let (server, report) = (app.serve("").await, app.report(&id).await);
    for (filter, figure) in [
        ("broke", "/regression/count"),
        ("recovered", "/self_correction/count"),
        ("followed", "/adherence/count"),
        ("scope:semantic", "/regression/by_scope/semantic/count"),
        ("cause:unspecified", "/failures/unspecified"),
        ("pass-not-followed", "/contingency/pass_not_followed"),
        ("fail-followed", "/contingency/fail_followed"),
    ] {
        let marked =
            server.page(&format!("/runs/{id}?show={filter}")).await.matches(" marked\"").count();
        assert!(marked > 0 && *report.pointer(figure).unwrap() == marked, "{filter}: {marked}");
    }
}

#[tokio::test]
async fn a_conversation_opens_at_its_first_regression_with_the_newly_failing_test() {
    let mock = Mock::start(|call| reply(if call.turn() < 3 { RIGHT } else { WRONG })).await;
    let app = Turnproof::new();
    let id = app.run(&mock, "--limit 1").await.id();
    let server = app.serve("").await;
    let page = server.page(&format!("/runs/{id}/tasks/Starter%2F1")).await;
    for text in [
        "Turn 3 broke it",
        "Newly failing",
        "clamp_all([1, 5, 9], 2, 6)",
        "[2, 5, 6]",
        "[1, 5, 6]",
        "id=\"turn-3\" open",
    ] {
        assert!(page.contains(text), "{text}");
    }
    assert!(
        server
            .page("/tasks/Starter%2F1")
            .await
            .contains("1 of 1 first drafts passed. Of those, 0 kept passing")
    );
    assert_eq!(server.get(&format!("/runs/{id}/tasks/Starter%2F2")).await.0, 404);
}

#[tokio::test]
async fn text_from_users_and_models_stays_text() {
    const TEXT: &str = "\"'></title></svg><img src=x>&amp;?#%";
    let fields = [
        "model",
        "suite",
        "task_id",
        "variant",
        "instruction",
        "reply",
        "code",
        "error",
        "reasoning",
        "finish_reason",
    ];
    let mut rows = verdicts("m", "t", "PF?");
    for row in &mut rows {
        fields.iter().for_each(|field| row[field] = json!(TEXT));
        row["checks"] = json!({TEXT: "fail"});
    }
    let app = Turnproof::new();
    let id = app.import(&rows, "").await.id();
    let server = app.serve("").await;
    let change = json!({"label": TEXT, "notes": format!("</textarea>{TEXT}")});
    server
        .request(Method::PATCH, &format!("/api/v1/runs/{id}"))
        .json(&change)
        .send()
        .await
        .unwrap()
        .error_for_status()
        .unwrap();
    let task: String = TEXT.bytes().map(|byte| format!("%{byte:02X}")).collect();
    let conversation = format!("/runs/{id}/tasks/{task}");
    for path in [
        "/",
        "/runs",
        &format!("/runs/{id}?show=instruction:{task}"),
        &conversation,
        &format!("/tasks/{task}"),
        &format!("/runs/{task}"),
    ] {
        let page = server.get(path).await.1;
        assert!(page.contains("&lt;img src=x&gt;") && !page.contains("<img src=x"), "{path}");
    }
    let download =
        server.request(Method::GET, &format!("{conversation}/reply")).send().await.unwrap();
    assert_eq!(download.headers()["content-type"], "text/plain; charset=utf-8");
    assert_eq!(download.text().await.unwrap(), TEXT);
}

#[tokio::test]
async fn a_huge_reply_is_clipped_and_can_be_downloaded() {
    let huge = "é = 1\n".repeat(500_000);
    let app = Turnproof::new();
    let id = app
        .import(
            &[json!({"model": "m", "task_id": "t", "turn": 0, "reply": huge, "code": huge})],
            "",
        )
        .await
        .id();
    let server = app.serve("").await;
    let page = server.page(&format!("/runs/{id}/tasks/t")).await;
    assert!(page.len() < huge.len() / 10 && page.contains("Download the whole reply"));
    assert_eq!(server.page(&format!("/runs/{id}/tasks/t/reply?turn=0")).await, huge);
}

#[tokio::test]
async fn a_foreign_host_a_foreign_origin_and_a_proxy_are_refused() {
    let app = Turnproof::new();
    let server = app.serve("").await;
    for (name, value, status) in [
        ("origin", server.url.as_str(), 404),
        ("host", "localhost:8000", 404),
        ("host", "[::1]", 404),
        ("host", "example.com", 403),
        ("host", "127.0.0.1.example.com", 403),
        ("origin", "http://example.com", 403),
        ("origin", "http://127.0.0.1:1", 403),
        ("origin", "null", 403),
        ("sec-fetch-site", "cross-site", 403),
        ("x-forwarded-for", "127.0.0.1", 403),
    ] {
        let response = server
            .request(Method::POST, "/runs/none/pause")
            .header(name, value)
            .send()
            .await
            .unwrap();
        assert_eq!(response.status(), status, "{name}: {value}");
        assert!(response.headers().contains_key("content-security-policy"));
    }
}
