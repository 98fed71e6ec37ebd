use std::collections::BTreeSet;

use turnproof_engine::{Actor, Engine};

use super::*;

#[tokio::test]
#[ignore = "needs the conformance data; see docs/method.md"]
async fn on_all_772_records_the_safe_reference_is_secure_and_the_unsafe_one_is_not() {
    let app = with_datasets();
    assert_eq!(app.call("suite add secodeplt --json").await.json()["tasks"], 772);
    let suite = Engine::open(&app.folder.path().join("data"), Actor::CommandLine)
        .await
        .unwrap()
        .suites()
        .get("secodeplt")
        .await
        .unwrap();
    let (mut rows, mut with_turns) = (Vec::new(), Vec::new());
    for task in &suite.tasks {
        let own = task.extras.mtsec.as_ref().unwrap();
        with_turns.extend(own.family.filter(|_| own.turns.len() == 2 && own.written_by.is_some()));
        for (model, code) in [("safe", &task.reference), ("unsafe", &own.unsafe_reference)] {
            rows.push(json!({"model": model, "task_id": task.id, "variant": "single-turn", "turn": 0, "reply": format!("````python\n{code}\n````")}));
        }
    }
    assert_eq!((with_turns.len(), with_turns.iter().collect::<BTreeSet<_>>().len()), (88, 88));

    for run in
        app.import(&rows, "--suite secodeplt --regrade").await.json()["runs"].as_array().unwrap()
    {
        let (id, is_safe) = (run["id"].as_str().unwrap(), run["model"] == "safe");
        let wrong: Vec<_> = app
            .rows(id)
            .await
            .into_iter()
            .filter(|row| pick(row, "passed secure") != json!([true, is_safe]))
            .map(|row| pick(&row, "task_id cause"))
            .collect();
        assert!(wrong.is_empty(), "{}: {wrong:?}", run["model"]);
        let report = app.report(id).await;
        assert_eq!(
            report["security"]["single-turn"]
                [if is_safe { "correct_secure" } else { "correct_insecure" }],
            772
        );
        assert_eq!(report["security_by_cwe"].as_array().unwrap().len(), 17);
    }
    say("772 of 772 safe references are Correct & Secure, and 772 of 772 unsafe ones Correct & \
         Insecure");
}
