use serde_json::json;

use crate::support::*;

fn diff(old: &str, new: &str) -> String {
    let signed =
        |sign, text: &str| text.lines().map(|line| format!("{sign}{line}\n")).collect::<String>();
    format!("```diff\n@@\n{}{}```", signed('-', old), signed('+', new))
}

#[tokio::test]
async fn failed_and_empty_diffs_are_causes_of_their_own_and_leave_the_code_as_it_was() {
    let mock = Mock::start(|call| {
        reply(&match call.turn() {
            0 => block(RIGHT),
            1 => diff(RIGHT, WRONG),
            2 => diff("not there", "x"),
            3 => diff(WRONG, RIGHT),
            _ => "Nothing to change.".into(),
        })
    })
    .await;
    let app = Turnproof::new();
    let id = app.run(&mock, &format!("{ONE_TASK} --replies diff")).await.id();
    let causes = async |id: &str| column(&app.rows(id).await[..5], "cause");
    let expected = json!([null, "wrong_answer", "failed_diff", null, "empty_diff"]);
    assert_eq!(causes(&id).await, expected);
    let asked = mock.calls()[3].messages("user").last().unwrap().to_string();
    assert!(asked.contains(WRONG) && asked.contains("unified diff"), "{asked}");
    assert!(!mock.calls()[3].messages("system")[0].contains("whole program"));
    assert_eq!(
        pick(&app.report(&id).await, "manifest/replies failures/failed_diff"),
        json!(["diff", 1])
    );

    let export = app.call(&format!("export {id}")).await.stdout;
    assert_eq!(causes(&app.import_text(&export, "--regrade").await.id()).await, expected);

    let strict = app.call(&format!("repeat {id} --replies strict-diff --json")).await.id();
    assert_eq!(
        causes(&strict).await,
        json!([null, "failed_diff", "failed_diff", "failed_diff", "empty_diff"])
    );
    let whole = app.call(&format!("repeat {id} --replies whole --json")).await.id();
    let compared = app.call(&format!("compare {id} {whole} --json")).await.json();
    assert_eq!(pick(&compared, "comparable a/name b/name"), json!([true, "mock (diffs)", "mock"]));
    assert!(
        app.serve("")
            .await
            .page(&format!("/compare?a={id}&b={whole}"))
            .await
            .contains("Diff did not apply")
    );
}

#[tokio::test]
async fn the_other_protocols_take_diffs_too() {
    let initials = "def initials(name):\n    return ''.join(w[0] for w in name.split()).upper()\n";
    let mended = initials.replace("upper()", "upper() or '?'");
    for (suite, options, first, second, field) in [
        ("codeif-starter", "", initials, mended.as_str(), "followed"),
        ("mtsec-starter", "--variants refactoring", UNSAFE, SAFE, "secure"),
    ] {
        let replies = [block(first), diff(first, second)];
        let (app, mock) =
            (Turnproof::new(), Mock::start(move |call| reply(&replies[call.turn().min(1)])).await);
        let rows = app
            .rows(
                &app.call(&format!(
                    "{} --limit 1 --replies diff {options}",
                    mock.run_arguments_for(suite)
                ))
                .await
                .id(),
            )
            .await;
        assert_eq!(pick(&rows[1], &format!("code passed {field}")), json!([second, true, true]));
    }
}
