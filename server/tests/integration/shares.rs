//! Frozen records and their links.

use std::path::Path;

use reqwest::Method;
use serde_json::{Value, json};
use turnproof_domain::{Share, ShareKind, ShareState};

use crate::support::*;

async fn share(server: &Server, new: Value) -> (String, String) {
    let (status, made) = server.post("/api/v1/shares", &new).await;
    assert_eq!(status, 201, "{made}");
    (made["id"].as_str().unwrap().into(), made["url"].as_str().unwrap().replace(&server.url, ""))
}

async fn unpack(server: &Server, link: &str, folder: &Path) {
    let bytes = server
        .request(Method::GET, &format!("{link}/bundle.zip"))
        .send()
        .await
        .unwrap()
        .bytes()
        .await
        .unwrap();
    zip::ZipArchive::new(std::io::Cursor::new(bytes)).unwrap().extract(folder).unwrap();
}

/// Two runs whose uploaded verdicts a regrading overturns.
async fn two_runs(app: &Turnproof) -> [String; 2] {
    let row = |model: &str, turn: u32| json!({"model": model, "task_id": "Starter/1", "turn": turn, "passed": model == "a" || turn == 0, "instruction": "SECRET-ask", "reply": format!("{WRONG}# SECRET-reply"), "error": "SECRET-error"});
    app.import(&[row("a", 0), row("a", 1), row("b", 0), row("b", 1)], "").await;
    let runs = app.runs().await;
    [1, 0].map(|newest| runs[newest]["id"].as_str().unwrap().to_owned())
}

#[tokio::test]
async fn nothing_done_later_changes_a_record_until_it_is_revoked() {
    let app = Turnproof::new();
    let ([a, b], server) = (two_runs(&app).await, app.serve("").await);
    let mut records = Vec::new();
    for subject in [json!({"runs": [a]}), json!({"runs": [a, b]}), json!({"leaderboard": {}})] {
        let new = json!({"title": "<i>Ours</i>", "notes": "We chose <a>.", "transcripts": true, "runs": subject.get("runs").unwrap_or(&json!([])), "leaderboard": subject["leaderboard"]});
        records.push(share(&server, new).await);
    }
    let everything = async || {
        let mut seen = Vec::new();
        for (_, link) in &records {
            for tail in ["", "/record.html", "/bundle.zip", "/tasks/Starter%2F1?turn=1"] {
                seen.push(server.page(&format!("{link}{tail}")).await);
            }
        }
        seen
    };
    let before = everything().await;
    assert!(
        before[0].contains("&lt;i&gt;Ours")
            && before[0].contains("We chose &lt;a&gt;.")
            && before[0].contains("og:description")
    );
    assert!(before[3].contains("SECRET-reply"));

    for command in [
        format!("grade {a}"),
        format!("edit {a} --label later"),
        format!("delete {b}"),
        "price set a --input 1 --output 1".into(),
    ] {
        app.call(&command).await.assert_refused(0, "");
    }
    app.import(&verdicts("c", "Starter/1", "PP"), "").await;
    assert!(everything().await == before);

    let (id, link) = &records[1];
    app.call(&format!("share revoke {id}")).await;
    for tail in ["", "/record.html", "/bundle.zip", "/tasks/Starter%2F1"] {
        assert_eq!(server.get(&format!("{link}{tail}")).await.0, 404);
    }
    assert_eq!(server.page(&format!("/api/v1/shares/{id}/record.html")).await, before[5]);
}

#[tokio::test]
async fn a_record_without_transcripts_holds_no_text_and_leads_nowhere_else() {
    let (app, mock) = (
        Turnproof { env: vec![("SECRET_KEY_NAME", "k".into())], ..Turnproof::new() },
        Mock::start(|_| reply(&format!("{RIGHT}# SECRET"))).await,
    );
    let ([a, b], ran) = (
        two_runs(&app).await,
        app.run(&mock, "--limit 1 --api-key-env SECRET_KEY_NAME").await.id(),
    );
    app.call(&format!("edit {a} --notes SECRET-notes")).await;
    let server = app.serve("").await;
    for new in [
        json!({"title": "t", "runs": [b]}),
        json!({"title": "t", "runs": [a, ran]}),
        json!({"title": "t", "leaderboard": {}}),
    ] {
        let ((_, link), folder) = (share(&server, new).await, tempfile::tempdir().unwrap());
        unpack(&server, &link, folder.path()).await;
        let (page, file) =
            (server.page(&link).await, server.page(&format!("{link}/record.html")).await);
        assert!(!(all_files(folder.path()) + &page).contains("SECRET"));
        assert_eq!(server.get(&format!("{link}/tasks/Starter%2F1")).await.0, 404);
        let addresses = |page: &str| {
            page.split(" href=\"")
                .skip(1)
                .filter(|rest| !rest.starts_with("data:"))
                .map(|rest| rest.starts_with(&link))
                .collect::<Vec<_>>()
        };
        assert_eq!([addresses(&page), addresses(&file)], [vec![true; 2], vec![]]);
        assert!(["<script", " src=", "<form", "url("].iter().all(|part| !file.contains(part)));
    }
}

#[tokio::test]
async fn an_expired_link_is_as_if_it_never_was() {
    let app = Turnproof::new();
    let server = app.serve("").await;
    let store =
        turnproof_store::Store::open(&app.folder.path().join("data/turnproof.db")).await.unwrap();
    for (token, end, status) in
        [("past", "2001-01-01T00:00:00Z", 404), ("future", "2999-01-01T00:00:00Z", 200)]
    {
        let share = Share {
            id: token.into(),
            token: token.into(),
            kind: ShareKind::Run,
            title: "t".into(),
            state: ShareState::Open,
            transcripts: false,
            created_by: "x".into(),
            created_at: jiff::Timestamp::now(),
            expires_at: Some(end.parse().unwrap()),
        };
        store.draft_share(&share).await.unwrap();
        store.publish_share(&share, &[("page.html", b"a page")], None).await.unwrap();
        assert_eq!(server.get(&format!("/s/{token}")).await.0, status);
    }
    assert_eq!(server.get("/s/past").await, server.get("/s/never").await);
}

#[tokio::test]
async fn the_bundles_script_recomputes_every_figure_and_notices_a_changed_verdict() {
    let (app, mut draws) = (Turnproof::new(), fastrand::Rng::with_seed(8));
    let mut rows = Vec::new();
    for (model, ease) in [("a", 0.9), ("b", 0.7)] {
        for (task, sample, turn) in (0..14).flat_map(|task| {
            (0..2).flat_map(move |sample| (0..4).map(move |turn| (task, sample, turn)))
        }) {
            let passed = (draws.f64() > 0.05).then(|| draws.f64() < ease);
            rows.push(json!({
                "model": model, "suite": if task < 5 { "x" } else { "y" }, "task_id": task, "sample": sample, "turn": turn, "passed": passed,
                "input_tokens": draws.u32(500..900), "cached_tokens": draws.u32(..500), "output_tokens": draws.u32(..300),
            }));
        }
    }
    let imported = app.import(&rows, "").await.json();
    let (a, b) = (&imported["runs"][0]["id"], &imported["runs"][1]["id"]);
    let level = app
        .import(
            &(0..7)
                .flat_map(|task| verdicts("level", &task.to_string(), "PPF"))
                .collect::<Vec<_>>(),
            "--suite y",
        )
        .await
        .id();
    app.call("price set a --input 2 --cached-input 0.5 --output 8").await;
    let server = app.serve("").await;
    for (runs, board) in [
        (json!([a, b]), json!(null)),
        (json!([level, b]), json!(null)),
        (json!([level]), json!(null)),
        (json!([]), json!({"k": 3})),
    ] {
        let ((_, link), folder) = (
            share(&server, json!({"title": "t", "runs": runs, "leaderboard": board})).await,
            tempfile::tempdir().unwrap(),
        );
        unpack(&server, &link, folder.path()).await;
        let recompute = || {
            std::process::Command::new("python3")
                .arg(folder.path().join("recompute.py"))
                .output()
                .unwrap()
        };
        let output = recompute();
        assert!(
            output.status.success(),
            "{}{}",
            String::from_utf8_lossy(&output.stdout),
            String::from_utf8_lossy(&output.stderr)
        );

        let file =
            std::fs::read_dir(folder.path().join("runs")).unwrap().next().unwrap().unwrap().path();
        let text = std::fs::read_to_string(&file).unwrap();
        Turnproof::new().import_text(&text, "").await.assert_refused(0, "");
        std::fs::write(&file, text.replace("\"passed\":true", "\"passed\":false")).unwrap();
        assert!(String::from_utf8_lossy(&recompute().stdout).contains("DIFFERS"));
    }
}

#[tokio::test]
async fn a_transcript_opens_on_its_first_failure_or_else_its_last_turn() {
    let app = Turnproof::new();
    let mut rows = [verdicts("m", "broke", "PFPP"), verdicts("m", "short", "PP")].concat();
    rows[4..].iter_mut().for_each(|row| row["planned_turns"] = 2.into());
    let (id, server) = (app.import(&rows, "").await.id(), app.serve("").await);
    let (_, link) = share(&server, json!({"runs": [id], "title": "t", "transcripts": true})).await;
    assert!(server.page(&format!("{link}/tasks/broke")).await.contains("At turn 1, m failed"));
    assert!(server.page(&format!("{link}/tasks/short")).await.contains("At turn 1, m passed"));
    assert!(
        server.page(&format!("/runs/{id}/tasks/short")).await.contains("never broke, in 2 turns")
    );
}
