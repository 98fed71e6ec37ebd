use serde_json::{Value, json};

use crate::support::*;

fn figures(mut report: Value) -> Value {
    for field in ["id", "provenance", "state_reason"] {
        report[field].take();
    }
    report
}

#[tokio::test]
async fn an_export_imports_with_the_same_figures_even_when_the_run_is_unfinished() {
    let mock = Mock::start(|call| match call.number {
        2 | 3 => reply(WRONG),
        12 => error(400, "context length exceeded"),
        14 => error(400, "rejected"),
        16 => error(402, "no credit"),
        _ => reply(RIGHT),
    })
    .await;
    let (here, there) = (Turnproof::new(), Turnproof::new());
    let id = here.run(&mock, "--limit 5 --concurrency 1").await.id();
    let (export, original) =
        (here.call(&format!("export {id}")).await.stdout, here.report(&id).await);
    assert!(export.starts_with(r#"{"format":"turnproof-run","version":1,"#));
    assert_eq!([&original["state"], &original["conversations"]], [&json!("paused"), &json!(5)]);

    for (options, provenance) in [("", "self-reported"), ("--regrade", "regraded")] {
        let copy = there.import_text(&export, options).await.id();
        let report = there.report(&copy).await;
        assert_eq!(report["provenance"], provenance);
        assert_eq!(figures(report), figures(original.clone()));
        assert_eq!(there.rows(&copy).await, here.rows(&id).await);
    }
}

#[tokio::test]
async fn an_export_with_a_task_cut_out_leaves_its_cohort() {
    let app = Turnproof::new();
    let id = app
        .import(&[verdicts("m", "easy", "PP"), verdicts("m", "hard", "FF")].concat(), "")
        .await
        .id();
    let export = app.call(&format!("export {id}")).await.stdout;
    let kept: Vec<_> = export.lines().filter(|line| !line.contains("\"hard\"")).collect();
    let cut = app.import_text(&kept.join("\n"), "").await.id();
    assert_ne!(app.report(&cut).await["cohort"], app.report(&id).await["cohort"]);
}

#[tokio::test]
async fn every_row_has_every_field_of_the_turn_file() {
    let app = Turnproof::new();
    let row = app.rows(&app.import(&verdicts("m", "t", "?"), "").await.id()).await.remove(0);
    let unknown = "variant instruction scope operation reply code passed followed secure error \
                   input_tokens output_tokens latency_ms";
    for field in unknown.split(' ') {
        assert_eq!(row.get(field), Some(&Value::Null), "{field}");
    }
}

#[tokio::test]
async fn text_in_a_csv_is_never_a_formula() {
    let rows = [
        json!({"model": "=cmd()", "task_id": "@x", "turn": 0, "reply": " +1,\"a\"\nb", "passed": true}),
    ];
    let app = Turnproof::new();
    let export =
        app.call(&format!("export {} --format csv", app.import(&rows, "").await.id())).await.stdout;
    let mut reader = csv::Reader::from_reader(export.as_bytes());
    let row: std::collections::HashMap<String, String> =
        reader.deserialize().next().unwrap().unwrap();
    assert_eq!(
        ["model", "task_id", "reply", "passed"].map(|field| &row[field]),
        ["'=cmd()", "'@x", "' +1,\"a\"\nb", "true"]
    );
}
