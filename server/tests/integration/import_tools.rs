//! Files that the real tools wrote against a mock model; see `../data/tools/README.md`.

use serde_json::{Value, json};

use crate::support::*;

async fn import(app: &Turnproof, files: &[&str], options: &str) -> Outcome {
    for name in files {
        app.save(
            name,
            std::fs::read(format!("{}/tests/data/tools/{name}", env!("CARGO_MANIFEST_DIR")))
                .unwrap(),
        );
    }
    app.call(&format!("import {} --json {options}", files.join(" "))).await
}

async fn rows(files: &[&str], options: &str) -> Vec<Value> {
    let app = Turnproof::new();
    app.rows(&import(&app, files, options).await.id()).await
}

#[tokio::test]
async fn evalplus_files_are_successive_turns_and_regrade_to_the_same_verdicts() {
    let results = rows(&["evalplus-results-0.json", "evalplus-results-1.json"], "--model m").await;
    assert_eq!(column(&results, "turn"), json!([0, 1, 0, 1, 0, 1]));
    assert_eq!(column(&results, "passed"), json!([true, true, true, false, true, false]));
    assert_eq!(results[3]["checks"], json!({"base": "pass", "plus": "fail"}));

    let samples = ["evalplus-samples-0.jsonl", "evalplus-samples-1.jsonl"];
    assert_eq!(column(&rows(&samples, "--model m").await, "passed"), json!(vec![(); 6]));
    assert_eq!(
        column(&rows(&samples, "--model m --regrade").await, "checks"),
        column(&results, "checks")
    );
    import(&Turnproof::new(), &[samples[0], "evalplus-results-0.json"], "--model m")
        .await
        .assert_refused(2, "not both");
}

#[tokio::test]
async fn an_evalplus_completion_continues_its_prompt_and_a_repeated_id_is_another_sample() {
    let sample =
        |body: &str| json!({"task_id": "Starter/1", "completion": format!("    return {body}\n")});
    let app = Turnproof::new();
    let id = app
        .import(
            &[sample("[max(low, min(high, v)) for v in values]"), sample("values")],
            "--model m --regrade",
        )
        .await
        .id();
    let rows = app.rows(&id).await;
    assert_eq!(
        [column(&rows, "sample"), column(&rows, "passed")],
        [json!([0, 1]), json!([true, false])]
    );
}

#[tokio::test]
async fn an_inspect_log_leaves_an_errored_sample_and_an_unscored_value_without_verdicts() {
    let rows = rows(&["inspect.eval"], "").await;
    assert_eq!(column(&rows, "passed"), json!([true, true, false, true, false, null, null, null]));
    assert_eq!(column(&rows, "input_tokens"), json!([101, 201, 301, 102, 202, 302, 103, null]));
    assert!(rows[7]["error"].as_str().unwrap().contains("The mock refuses"));
    assert!(rows[1]["reasoning"].is_string() && rows[0]["reasoning"].is_null());
    assert_eq!(rows, self::rows(&["inspect.json"], "").await);

    let regraded = self::rows(&["inspect.eval"], "--regrade").await;
    assert_eq!(
        column(&regraded, "passed"),
        json!([true, true, false, true, false, false, true, null])
    );
}

#[tokio::test]
async fn inspect_epochs_are_samples_and_an_absent_sample_counts_as_missing() {
    let rows = rows(&["inspect-epochs.json"], "").await;
    assert_eq!(
        [column(&rows, "sample"), column(&rows, "passed")],
        [json!([0, 1, 0, 1]), json!([true, true, true, false])]
    );

    let mut log: Value =
        serde_json::from_str(include_str!("../data/tools/inspect-epochs.json")).unwrap();
    log["samples"].as_array_mut().unwrap().pop();
    let imported = Turnproof::new().import_bytes(log.to_string(), "").await;
    assert_eq!(
        imported.json()["runs"][0]["progress"],
        json!({"planned": 4, "passed": 3, "failed": 0})
    );
}

#[tokio::test]
async fn promptfoo_providers_are_runs_an_error_is_no_verdict_and_the_config_is_dropped() {
    let app = Turnproof::new();
    let file = include_str!("../data/tools/promptfoo.json").replace("[REDACTED]", "sk-planted");
    let runs = app.import_bytes(&file, "").await.json()["runs"].as_array().unwrap().clone();
    assert_eq!(column(&runs, "model"), json!(["openai:chat:mock-a", "openai:chat:mock-b"]));
    for (run, expected) in
        runs.iter().zip([json!([true, true, true, false]), json!([false, true, true, null])])
    {
        let rows = app.rows(run["id"].as_str().unwrap()).await;
        assert_eq!(column(&rows, "passed"), expected);
        assert!(file.contains("sk-planted") && !json!(rows).to_string().contains("sk-planted"));
    }
}

#[tokio::test]
async fn inspect_scorers_that_are_named_for_turns_give_each_its_verdict() {
    let mut log: Value =
        serde_json::from_str(&include_str!("../data/tools/inspect.json").replace("NaN", "null"))
            .unwrap();
    log["samples"][0]["scores"] =
        json!({"t0": {"value": 1}, "t1": {"value": 0}, "t2": {"value": "C"}});
    let app = Turnproof::new();
    let rows = app.rows(&app.import_bytes(log.to_string(), "").await.id()).await;
    assert_eq!(column(&rows[..3], "passed"), json!([true, false, true]));
}

#[tokio::test]
async fn promptfoo_providers_with_one_name_stay_apart() {
    let file = include_str!("../data/tools/promptfoo.json").replace("mock-b", "mock-a");
    let runs = Turnproof::new().import_bytes(file, "").await.json();
    assert_eq!(
        column(runs["runs"].as_array().unwrap(), "model"),
        json!(["openai:chat:mock-a #1", "openai:chat:mock-a #2"])
    );
}
