//! A key goes to its provider and nowhere else.

use axum::http::StatusCode;
use axum::response::IntoResponse;
use serde_json::json;

use crate::support::*;

const KEY: &str = "sk-planted/0123456789+x";
/// In every way of escaping the key.
const CORE: &str = "0123456789";

#[tokio::test]
async fn a_planted_key_is_found_nowhere_even_when_the_provider_echoes_it() {
    for wire in WIRES {
        let mock = Mock::start(move |call| {
            let sent = ["authorization", "x-api-key", "x-goog-api-key"]
                .iter()
                .find_map(|name| call.header(name));
            assert!(sent.unwrap().ends_with(KEY));
            let escaped = format!(
                r#"{{"error": {{"message": "echo {}"}}}}"#,
                KEY.replace('/', "\\/").replace('+', "\\u002b")
            );
            match (call.is_about("clamp_all"), call.turn()) {
                (true, 0) => wire.answer(Said {
                    reasoning: Some(KEY),
                    ..Said::whole(&format!("{RIGHT}# echo {KEY}"))
                }),
                (true, _) => (StatusCode::BAD_REQUEST, escaped).into_response(),
                (false, 0) => call.say(RIGHT),
                _ if call.number < 4 => (
                    StatusCode::UNAUTHORIZED,
                    "<a href=\"?key=sk-planted%2F0123456789%2Bx\">echo</a>",
                )
                    .into_response(),
                _ => wire.bad_key(&format!("echo {KEY}")),
            }
        })
        .await;
        let secrets = tempfile::tempdir().unwrap();
        let file = secrets.path().join("key");
        std::fs::write(&file, format!("{KEY}\n")).unwrap();
        let app = Turnproof {
            env: vec![("MY_KEY", KEY.into()), ("TURNPROOF_LOG", "trace".into())],
            ..Turnproof::new()
        };
        let provider = wire.option().replace("--provider ", "");
        app.configure(&format!(
            "[[endpoint]]\nname = 'e'\nprovider = '{provider}'\nbase_url = '{}'\nkey_file = \
             {file:?}",
            mock.url
        ));

        let ran = app
            .run(
                &mock,
                &format!("--limit 2 --concurrency 1 --api-key-env MY_KEY {}", wire.option()),
            )
            .await;
        let server = app.serve("").await;
        let new = json!({"endpoint": "e", "model": "m", "suites": ["starter"], "limit": 2, "concurrency": 1});
        let started = server.post("/api/v1/runs", &new).await.1;
        let served_id = started["runs"][0]["id"].as_str().unwrap();
        server.until_state(served_id, "paused").await;

        let mut seen = format!("{}{}", ran.stdout, ran.stderr);
        for id in [&*ran.id(), served_id] {
            for command in [
                "resume RUN",
                "report RUN --json",
                "export RUN",
                "export RUN --format csv",
                "endpoints --json",
            ] {
                let outcome = app.call(&command.replace("RUN", id)).await;
                seen += &(outcome.stdout + &outcome.stderr);
            }
            for path in [
                "/runs/RUN",
                "/runs/RUN/tasks/Starter%2F1",
                "/runs/new?repeat=RUN",
                "/api/v1/runs/RUN/report",
                "/api/v1/endpoints",
                "/runs",
            ] {
                seen += &server.page(&path.replace("RUN", id)).await;
            }
        }
        seen += &all_files(app.folder.path());
        assert!(
            seen.contains("echo [key]") && seen.contains("?key=[key]") && seen.contains("TRACE")
        );
        assert_eq!(seen.find(CORE).map(|at| &seen[at - 60..at + 20]), None, "{wire:?}");
    }
}

#[tokio::test]
async fn a_key_given_in_place_of_its_name_or_with_other_text_is_not_repeated() {
    let (mock, app) = (Mock::seeing_tests(|_| reply(RIGHT)).await, Turnproof::new());
    app.save("two-lines", format!("{KEY}\nand a note"));
    for (options, message) in [
        (format!("--api-key-env {KEY}"), "is not set"),
        (format!("--api-key-file {KEY}"), "cannot be read"),
        ("--api-key-file two-lines".into(), "must be one word"),
    ] {
        let ran = app.run(&mock, &options).await;
        ran.assert_refused(2, message);
        assert!(!(ran.stdout + &ran.stderr).contains(CORE));
    }
    assert_eq!(mock.calls().len(), 0);
}

#[tokio::test]
async fn an_uploaded_manifest_cannot_send_a_key_to_its_own_address() {
    let mock = Mock::seeing_tests(|_| reply(RIGHT)).await;
    let app = Turnproof { env: vec![("MY_KEY", KEY.into())], ..Turnproof::new() };
    let export = app.call(&format!("export {}", app.run(&mock, ONE_TASK).await.id())).await.stdout;
    let id = app
        .import_text(&export.replace(r#""key_env":null"#, r#""key_env":"MY_KEY""#), "")
        .await
        .id();
    let (server, before) = (app.serve("").await, mock.calls().len());
    for command in [format!("repeat {id}"), format!("repeat {id} --model other")] {
        app.call(&command).await.assert_refused(2, "not set up here");
    }
    assert_eq!(server.post("/api/v1/runs", &json!({"repeat": id})).await.0, 400);
    assert_eq!(mock.calls().len(), before);

    app.configure(&format!("[[endpoint]]\nname = 'e'\nbase_url = '{}'", mock.url));
    app.call(&format!("repeat {id}")).await.assert_refused(0, "");
    assert!(mock.calls().iter().all(|call| call.header("authorization").is_none()));
}

#[tokio::test]
async fn a_repeat_is_billed_to_the_same_key() {
    let (app, mock) = (Turnproof::new(), Mock::start(|_| reply(RIGHT)).await);
    app.configure(
        &["team", "client"]
            .map(|name| {
                format!(
                    "[[endpoint]]\nname = '{name}'\nbase_url = '{}'\nkey_file = '{name}'\n",
                    mock.url
                )
            })
            .concat(),
    );
    ["team", "client"].iter().for_each(|name| app.save(&format!("data/{name}"), name));
    let id = app.call("run --suite starter --limit 1 --model m@client --json").await.id();
    let server = app.serve("").await;
    server.post("/api/v1/runs", &json!({"repeat": id})).await;
    until(async || mock.calls().len() == 20).await;
    assert!(mock.calls().iter().all(|call| call.header("authorization") == Some("Bearer client")));
}
