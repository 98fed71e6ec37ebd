//! Several models, several samples, and repeats.

use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn models_at_different_providers_start_together_in_one_cohort() {
    let (app, mock) = (
        Turnproof::new(),
        Mock::start(|call| call.say(if call.wire == Wire::Gemini { WRONG } else { RIGHT })).await,
    );
    let entry = |name| {
        format!("[[endpoint]]\nname = '{name}'\nprovider = '{name}'\nbase_url = '{}'\n", mock.url)
    };
    app.configure(&["openai", "anthropic", "gemini"].map(entry).concat());
    let ran = app
        .call(&format!(
            "run --suite starter {ONE_TASK} --model a@2026,b@anthropic --model c@gemini \
             --endpoint openai --json"
        ))
        .await
        .json();
    let runs = ran["runs"].as_array().unwrap();
    assert_eq!(
        [column(runs, "model"), column(runs, "mst")],
        [json!(["a@2026", "b", "c"]), json!([10.0, 10.0, 0.0])]
    );
    assert!(runs.iter().all(|run| run["cohort"] == runs[0]["cohort"]));
    assert_eq!(
        WIRES.map(|wire| mock.calls().iter().filter(|call| call.wire == wire).count()),
        [10, 0, 10, 10]
    );
}

#[tokio::test]
async fn one_model_that_fails_its_test_starts_none() {
    let mock = Mock::seeing_tests(|call| {
        if call.body["model"] == "typo" { error(404, "no") } else { reply(RIGHT) }
    })
    .await;
    let app = Turnproof::new();
    app.run(&mock, "--model typo").await.assert_refused(1, "the test call to typo failed");
    app.run(&mock, "--model mock").await.assert_refused(2, "named twice");
    assert!(app.runs().await.is_empty() && mock.calls().iter().all(Call::is_test));
}

#[tokio::test]
async fn three_samples_are_three_requests_and_three_conversations() {
    for wire in WIRES {
        let (app, mock) = (
            Turnproof::new(),
            Mock::start(|call| call.say(&format!("{RIGHT}# {}", call.number))).await,
        );
        let id = app.run(&mock, &format!("{ONE_TASK} --samples 3 {}", wire.option())).await.id();
        let rows = app.rows(&id).await;
        let [a, b, c] = [0, 10, 20]
            .map(|first| (&rows[first]["reply"], column(&rows[first..first + 10], "instruction")));
        assert!(a.0 != b.0 && b.0 != c.0 && a.0 != c.0 && a.1 != b.1);
        assert_eq!(mock.calls().iter().filter(|call| call.turn() == 0).count(), 3);
        assert_eq!(app.report(&id).await["conversations"], 3);
    }
}

#[tokio::test]
async fn a_repeat_sends_the_same_requests_from_the_command_line_the_api_and_the_form() {
    let (app, mock) = (Turnproof::new(), Mock::start(|call| call.say(RIGHT)).await);
    app.configure(&format!(
        "[[endpoint]]\nname = 'e'\nbase_url = '{}'\nparameters = {{ seed = 3 }}",
        mock.url
    ));
    let options =
        "--tasks Starter/7 --samples 2 --seed 5 --concurrency 1 --temperature 0.5 --max-tokens 77";
    let id = app.call(&format!("run --suite starter --model m@e {options} --json")).await.id();
    let bodies = |nth: usize| {
        mock.calls()[nth * 20..][..20].iter().map(|call| call.body.clone()).collect::<Vec<_>>()
    };
    assert_eq!(pick(&bodies(0)[0], "seed temperature max_tokens"), json!([3, 0.5, 77]));

    app.call(&format!("repeat {id}")).await.assert_refused(0, "");
    let server = app.serve("").await;
    server.post("/api/v1/runs", &json!({"repeat": id})).await;
    server.until_state(&app.newest_run().await, "complete").await;
    assert!(server.page(&format!("/runs/new?repeat={id}")).await.contains(r#"value="77""#));
    let form = format!("repeat={id}&endpoint=e&model=m&action=start");
    server.form("/runs/new", &form).send().await.unwrap();
    server.until_state(&app.newest_run().await, "complete").await;
    assert_eq!([1, 2, 3].map(bodies), [0; 3].map(bodies));

    app.call(&format!("repeat {id} --model other")).await;
    let runs = app.runs().await;
    assert!(
        runs.len() == 5
            && runs[0]["model"] == "other"
            && runs.iter().all(|run| run["cohort"] == runs[4]["cohort"])
    );
    let upload = app.import(&verdicts("m", "t", "P"), "").await.id();
    app.call(&format!("repeat {upload}")).await.assert_refused(2, "does not say how it was made");
}

#[tokio::test]
async fn a_system_prompt_of_several_lines_keeps_its_cohort_in_the_form_and_in_a_record() {
    let (app, mock) = (Turnproof::new(), Mock::start(|_| reply(RIGHT)).await);
    let mut first = app.command(&format!("{} {ONE_TASK}", mock.run_arguments()));
    let id = Outcome::of(first.args(["--system-prompt", "Be brief.\nBe right."])).await.id();
    let server = app.serve(&format!("--endpoint e={}", mock.url)).await;
    assert!(server.page(&format!("/runs/new?repeat={id}")).await.contains("Be brief. Be right."));
    let form =
        format!("repeat={id}&endpoint=e&model=mock&system_prompt=Be+brief.+Be+right.&action=start");
    assert_eq!(status(server.form("/runs/new", &form)).await, 303);
    server.until_state(&app.newest_run().await, "complete").await;
    let runs = app.runs().await;
    assert_eq!(runs[0]["cohort"], runs[1]["cohort"]);

    let (_, made) = server.post("/api/v1/shares", &json!({"runs": [id], "title": "t"})).await;
    let record = server.page(&made["url"].as_str().unwrap().replace(&server.url, "")).await;
    assert!(record.contains("has had 2 runs in this cohort."));
}
