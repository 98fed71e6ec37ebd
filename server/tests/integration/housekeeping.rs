use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_run_is_found_by_its_label_and_notes_and_archiving_takes_it_off_the_leaderboard() {
    let app = Turnproof::new();
    let id = app
        .import(&[verdicts("alpha", "t", "PP"), verdicts("beta", "t", "PF")].concat(), "")
        .await
        .id();
    app.call(&format!("edit {id} --label nightly")).await;
    app.call(&format!("edit {id} --notes Pricing")).await;
    let found = async |options: &str| {
        column(
            app.call(&format!("runs --json {options}")).await.json()["runs"].as_array().unwrap(),
            "model",
        )
    };
    for options in ["--search NIGHT", "--search pricing --provenance self-reported"] {
        assert_eq!(found(options).await, json!(["alpha"]));
    }
    assert_eq!(found("--state paused").await, json!([]));

    let server = app.serve("").await;
    assert!(server.page("/").await.contains("alpha (nightly)"));
    app.call(&format!("edit {id} --archive")).await;
    assert_eq!([found("").await, found("--archived").await], [json!(["beta"]), json!(["alpha"])]);
    assert!(
        !server.page("/").await.contains("alpha")
            && server.page("/runs?archived=true&state=").await.contains("alpha")
    );
    app.call(&format!("edit {id} --restore")).await;
    assert_eq!(found("").await, json!(["beta", "alpha"]));
}

#[tokio::test]
async fn a_deleted_run_is_gone_and_its_file_can_be_imported_again() {
    let (app, rows) = (Turnproof::new(), verdicts("m", "t", "PF"));
    let id = app.import(&rows, "").await.id();
    assert_eq!(app.call(&format!("delete {id}")).await.status, 0);
    app.call(&format!("report {id}")).await.assert_refused(2, "no run");
    assert_ne!(app.import(&rows, "").await.id(), id);
}

#[tokio::test]
async fn every_table_exports_and_none_holds_a_formula() {
    let mut rows = verdicts("=model", "=task", "PF");
    rows[1]["instruction"] = json!("=instruction");
    let app = Turnproof::new();
    let id = app.import(&rows, "").await.id();
    let server = app.serve("").await;
    let of_run = |table| format!("runs/{id}/tables/{table}");
    for (path, expected) in [
        (of_run("curves"), "\n1,0,1,0,0.0,"),
        (of_run("contingency"), "followed,passed,failed\ntrue,0,0"),
        (of_run("regression"), "\nall,,1,1,1.0,"),
        (of_run("instructions"), "\n'=instruction,'=instruction,"),
        (of_run("failures"), "\nunspecified,1"),
        (of_run("conversations"), "'=task,,0,1,false,pass,fail"),
        ("runs/export".into(), ",'=model,"),
        ("leaderboard/export".into(), ",'=model,"),
        ("tasks/%3Dtask/export".into(), ",'=model,false,"),
    ] {
        let csv = server.page(&format!("/api/v1/{path}?format=csv")).await;
        assert!(
            csv.contains(expected) && !csv.contains(",=") && !csv.contains("\n="),
            "{path}: {csv}"
        );
    }
    let lines = app.call(&format!("export {id} --table failures")).await.stdout;
    assert_eq!(lines, "{\"cause\":\"unspecified\",\"count\":1}\n");
}
