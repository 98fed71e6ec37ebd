use reqwest::Method;
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn a_run_started_through_the_api_reports_as_the_command_line_does() {
    let (mock, app) = (Mock::start(|_| reply(RIGHT)).await, Turnproof::new());
    app.configure(&format!("[[endpoint]]\nname = 'mock'\nbase_url = '{}'", mock.url));
    let server = app.serve("").await;

    let new = json!({"endpoint": "mock", "model": "m", "suites": ["starter"], "limit": 1});
    let (_, forecast) = server.post("/api/v1/runs/check", &new).await;
    assert_eq!(pick(&forecast["models"][0], "settings/served calls"), json!([["mock-served"], 10]));
    let (status, started) = server.post("/api/v1/runs", &new).await;
    let id = started["runs"][0]["id"].as_str().unwrap();
    server.until_state(id, "complete").await;
    let report = server.json(&format!("/api/v1/runs/{id}/report")).await;
    assert_eq!((status, &report["usage"]["input_tokens"]), (201, &json!(1000)));
    assert_eq!(report, app.report(id).await);
    assert_eq!(
        server.page(&format!("/api/v1/runs/{id}/export")).await,
        app.call(&format!("export {id}")).await.stdout
    );
}

#[tokio::test]
async fn a_client_can_name_an_endpoint_and_never_supply_an_address() {
    let (mock, app) = (Mock::start(|_| reply(RIGHT)).await, Turnproof::new());
    let server = app.serve("").await;
    let (status, answer) = server
        .post("/api/v1/runs", &json!({"endpoint": mock.url, "model": "m", "suites": ["starter"]}))
        .await;
    assert_eq!(
        (status, &answer["error"]["code"], mock.calls().len()),
        (400, &json!("bad_input"), 0)
    );
}

#[tokio::test]
async fn the_server_can_pause_a_run_that_the_command_line_drives() {
    let app = Turnproof::new();
    let server = app.serve("").await;
    let mock = Mock::start(|call| (call.number != 2).then(|| reply(RIGHT))).await;
    let pause = async {
        until(async || mock.calls().len() == 3).await;
        let id = app.runs().await[0]["id"].as_str().unwrap().to_owned();
        server.post(&format!("/api/v1/runs/{id}/pause"), &json!({})).await
    };
    let (ran, _) = tokio::join!(app.run(&mock, "--limit 1 --timeout 5"), pause);
    ran.assert_refused(1, "a user asked for it");
    assert_eq!(app.rows(&ran.id()).await.len(), 2);
}

#[tokio::test]
async fn an_upload_answers_as_import_does() {
    let app = Turnproof::new();
    let server = app.serve("").await;
    let path = "/api/v1/runs/import?filename=ours.jsonl&model=m&suite=s&regrade=0";
    let (status, answer) =
        server.post(path, &json!({"task_id": "t", "turn": 0, "passed": true})).await;
    assert_eq!((status, &answer["runs"]), (200, &json!(app.runs().await)));
    let (status, answer) = server.post(path, &json!({"task_id": "t"})).await;
    assert_eq!(
        (status, answer),
        (
            400,
            json!({"error": {"code": "bad_input", "message": "ours.jsonl row 1: no column is read as \"turn\"; map one, as with --map 'COLUMN=turn'"}})
        )
    );
}

#[tokio::test]
async fn every_documented_route_exists_and_fails_in_json() {
    let app = Turnproof::new();
    let server = app.serve("").await;
    let document = server.json("/api/v1/openapi.json").await;
    for (path, methods) in document["paths"].as_object().unwrap() {
        for method in methods.as_object().unwrap().keys() {
            let method = Method::from_bytes(method.to_uppercase().as_bytes()).unwrap();
            let response = server.request(method, &format!("/api/v1{path}")).send().await.unwrap();
            let (status, body): (_, Value) =
                (response.status(), response.json().await.unwrap_or_default());
            let message = body["error"]["message"].as_str();
            assert_eq!(status.is_success(), message.is_none(), "{path}");
            assert!(status != 405 && message != Some("there is nothing at this address"), "{path}");
        }
    }
    for reference in document.to_string().split("\"$ref\":\"#").skip(1) {
        assert!(
            document.pointer(reference.split('"').next().unwrap()).is_some(),
            "{reference:.60}"
        );
    }
}

#[tokio::test]
async fn the_document_changes_only_on_purpose() {
    let app = Turnproof::new();
    let mut document = app.serve("").await.json("/api/v1/openapi.json").await;
    document["info"]["version"].take();
    insta::assert_snapshot!("openapi", serde_json::to_string_pretty(&document).unwrap());
}

#[tokio::test]
async fn a_preview_stores_nothing_and_a_mapping_in_the_query_is_used() {
    let app = Turnproof::new();
    let (server, row) =
        (app.serve("").await, json!({"model": "m", "task_id": "t", "turn": 0, "Came out": "yes"}));
    let (_, preview) = server.post("/api/v1/runs/import/preview", &row).await;
    assert_eq!(
        [&preview["columns"][3]["target"], &preview["runs"][0]["ungraded"]],
        [&json!("ignore"), &json!(1)]
    );
    assert_eq!(app.runs().await.len(), 0);
    let (_, imported) = server.post("/api/v1/runs/import?map.Came+out=passed", &row).await;
    assert_eq!(imported["runs"][0]["progress"]["passed"], 1);
    assert_eq!(std::fs::read_dir(app.folder.path().join("data/uploads")).unwrap().count(), 0);
}

#[tokio::test]
async fn lists_come_in_pages() {
    let app = Turnproof::new();
    let rows: Vec<_> = ["a", "b", "c"]
        .iter()
        .flat_map(|model| ["t1", "t2"].map(|task| verdicts(model, task, "P")).concat())
        .collect();
    let id = app.import(&rows, "").await.id();
    let server = app.serve("").await;
    let page = server.json("/api/v1/runs?offset=1&limit=1").await;
    assert_eq!(
        (column(page["runs"].as_array().unwrap(), "model"), &page["total"]),
        (json!(["b"]), &json!(3))
    );
    let page = server.json(&format!("/api/v1/runs/{id}/tasks?offset=1")).await;
    assert_eq!(
        [&page["conversations"][0]["key"]["task_id"], &page["total"]],
        [&json!("t2"), &json!(2)]
    );
    assert_eq!(server.get("/api/v1/runs?limit=5000").await.0, 400);
}
