use turnproof_engine::{Actor, Engine};

use super::*;

#[tokio::test]
#[ignore = "needs the conformance data; see docs/method.md"]
async fn a_model_that_answers_with_the_references_passes_all_542_tasks_and_is_rarely_skipped() {
    let app = with_datasets();
    let mut references = Vec::new();
    for name in ["humaneval-plus", "mbpp-plus"] {
        assert_eq!(app.call(&format!("suite add {name}")).await.status, 0);
        let suite = Engine::open(&app.folder.path().join("data"), Actor::CommandLine)
            .await
            .unwrap()
            .suites()
            .get(name)
            .await
            .unwrap();
        references.extend(
            suite.tasks.into_iter().map(|task| (task.prompt.trim().to_owned(), task.reference)),
        );
    }
    let references: std::collections::HashMap<_, _> = references.into_iter().collect();
    let mock = Mock::start(move |call| {
        let (_, quoted) = call.messages("user")[0].split_once("```python\n").unwrap();
        reply(&format!("````python\n{}\n````", references[quoted.strip_suffix("\n```").unwrap()]))
    })
    .await;

    let ran = app.call(&mock.run_arguments().replace("starter", "humaneval-plus,mbpp-plus")).await;
    let rows = app.rows(&ran.id()).await;
    let failing: Vec<_> = rows
        .iter()
        .filter(|row| row["passed"] != true)
        .map(|row| (&row["task_id"], &row["cause"]))
        .collect();
    assert_eq!((rows.len(), failing), (5420, vec![]));
    let skipped = rows.iter().filter(|row| row["skipped"] == true).count();
    say(&format!("542 of 542 references pass; {skipped} of 4878 follow-ups were skipped"));
    assert!(skipped * 100 < 4878);
}
