//! History strategies.

use serde_json::json;

use crate::support::*;

async fn last_call(app: &Turnproof, strategy: &str) -> (String, Call) {
    let mock =
        Mock::start(|call| reply(&format!("```python\n{RIGHT}# reply {}\n```", call.number))).await;
    let id = app.run(&mock, &format!("{ONE_TASK} --history {strategy}")).await.id();
    (id, mock.calls().pop().unwrap())
}

#[tokio::test]
async fn the_last_turns_are_all_that_is_sent() {
    let app = Turnproof::new();
    let (id, call) = last_call(&app, "last-2").await;
    let rows = app.rows(&id).await;
    assert_eq!(
        [json!(call.messages("user")), json!(call.messages("assistant"))],
        [column(&rows[7..], "instruction"), column(&rows[7..9], "reply")]
    );
    assert_eq!(call.messages("system").len(), 1);
    assert!(!app.call(&format!("report {id}")).await.stdout.contains("may be cutting"));
}

#[tokio::test]
async fn a_recap_holds_the_task_every_instruction_and_only_the_latest_code() {
    let app = Turnproof::new();
    let ((id, call), (full, _)) = (last_call(&app, "recap").await, last_call(&app, "full").await);
    let [recap] = call.messages("user")[..] else { panic!("{call:?}") };
    assert!(
        app.rows(&id)
            .await
            .iter()
            .all(|row| recap.contains(row["instruction"].as_str().unwrap().trim()))
    );
    assert!(recap.contains("# reply 8") && !recap.contains("# reply 7") && call.turn() == 0);

    let compared = app.call(&format!("compare {id} {full} --json")).await.json();
    assert_eq!(pick(&compared, "comparable a/name"), json!([true, "mock (recap)"]));
    assert!(compared["differences"].to_string().contains("Earlier turns shown"));
    app.call("run --suite starter --model m --history last-0").await.assert_refused(2, "N from 1");
}
