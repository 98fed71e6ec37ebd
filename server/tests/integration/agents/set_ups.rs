//! Runs that differ in their added files or their reasoning effort.

use super::*;

#[tokio::test]
async fn compare_says_what_an_added_file_bought_and_cost() {
    // The model is careful only if it has read the notes.
    let mock = Mock::start(|call| {
        let has_read = call.messages("tool").iter().any(|output| output.contains("Keep it right"));
        let mut commands = vec![
            "cat AGENTS.md".to_owned(),
            put(if has_read || call.turn() < 4 { RIGHT } else { WRONG }),
        ];
        commands.extend(has_read.then(|| "python3 test_solution.py".into()));
        shell(call, &commands)
    })
    .await;
    let app = with_tool_agent();
    app.call("price set mock --input 50 --output 500").await;
    app.save("notes.txt", "Keep it right.\n");
    let plain = run(&app, &mock, "starter", "").await.id();
    let noted =
        app.call(&format!("repeat {plain} --add-file AGENTS.md=notes.txt --json")).await.id();
    assert_eq!(app.rows(&noted).await[0]["modules"], json!(null));

    let both = app.call(&format!("compare {plain} {noted} --json")).await.json();
    assert_eq!(
        pick(
            &both,
            "comparable b/name remedy/run remedy/changes remedy/gained/value remedy/extra_input_tokens"
        ),
        json!([true, "mock (in mine, with AGENTS.md)", noted, ["AGENTS.md"], 6.0, 1000])
    );
    let server = app.serve("").await;
    let page = server.page(&format!("/compare?a={plain}&b={noted}")).await;
    assert!(page.contains("What AGENTS.md buys") && page.contains("+$0.10"));
    assert!(
        server
            .page(&format!("/runs/new?repeat={noted}"))
            .await
            .contains("Keep it right.\n</textarea>")
    );
    assert!(!app.record(&format!("{plain} {noted}")).await.contains("Keep it right"));
}

#[tokio::test]
async fn a_file_that_cannot_be_added_is_refused_with_the_cause() {
    let (app, mock) = (with_tool_agent(), Mock::start(|_| reply("Done.")).await);
    app.save("notes.md", "Notes.");
    for (file, cause) in [
        ("../a.md=notes.md", "within the working copy"),
        ("helper.py=notes.md", "is source code"),
        ("gone.md", "gone.md cannot be added"),
    ] {
        run(&app, &mock, "starter", &format!("--add-file {file}")).await.assert_refused(2, cause);
    }
    app.run(&mock, "--add-file notes.md").await.assert_refused(2, "need an agent");
}
