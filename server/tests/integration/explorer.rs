use serde_json::{Value, json};

use crate::support::*;

async fn upload(app: &Turnproof, model: &str, marks: &[&str]) -> String {
    let rows = marks
        .iter()
        .enumerate()
        .flat_map(|(task, marks)| verdicts(model, &format!("t{task}"), marks));
    app.import(&rows.collect::<Vec<_>>(), "").await.id()
}

#[tokio::test]
async fn a_run_is_named_by_a_unique_prefix_or_its_label_and_never_by_a_guess() {
    let app = Turnproof::new();
    let (a, b) = (upload(&app, "a", &["PP"]).await, upload(&app, "b", &["PF"]).await);
    app.call(&format!("edit {} --label baseline", &a[..8])).await.assert_refused(0, "");
    assert_eq!(app.report("baseline").await["id"], json!(a));
    assert_eq!(
        app.call(&format!("compare baseline {} --json", &b[..8])).await.json()["b"]["id"],
        json!(b)
    );
    app.call(&format!("share create baseline {a} --title t"))
        .await
        .assert_refused(2, "two different runs");
    assert!(app.serve("").await.page("/runs/baseline").await.contains("a (baseline)"));

    app.call(&format!("edit {b} --label baseline")).await.assert_refused(0, "");
    app.call("delete baseline").await.assert_refused(2, "could be any of 2 runs");
    app.call(&format!("delete {}", &b[..8])).await.assert_refused(0, "");
    assert_eq!(column(&app.runs().await, "id"), json!([a]));
}

#[tokio::test]
async fn the_order_the_curves_and_k_survive_apply_and_compare() {
    let app = Turnproof::new();
    let (a, b) = (upload(&app, "a", &["PPP"; 3]).await, upload(&app, "b", &["PFF"; 3]).await);
    let server = app.serve("").await;
    let board = server.page(&format!("/?k=2&sort=last&show={b}")).await;
    for kept in [
        "name=\"sort\" value=\"last\"".into(),
        format!("name=\"show\" value=\"{b}\""),
        format!("a={a}&amp;b={b}&amp;k=2"),
        "1 of 2 runs are drawn".into(),
    ] {
        assert!(board.contains(&kept), "{kept}");
    }
    let page = server.page(&format!("/compare?a={a}&b={b}&k=2")).await;
    assert!(
        answer_of(&page).contains("2.00 of 2 turns")
            && page.contains("only the first 2 of 3 turns")
    );
    assert!(page.contains(&format!("runs={a},{b}&amp;k=2")));
}

#[tokio::test]
async fn runs_that_were_added_28_apart_look_different_on_one_chart() {
    let app = Turnproof::new();
    let rows: Vec<Value> = (0..29).flat_map(|n| verdicts(&format!("m{n:02}"), "t", "PF")).collect();
    let runs = app.import(&rows, "").await.json();
    let [first, last] = [0, 28].map(|position| runs["runs"][position]["id"].as_str().unwrap());
    let page = app.serve("").await.page(&format!("/?show={first},{last}")).await;
    let swatch = |position: u32| {
        page.split(&format!("<li data-curve=\"{position}\">"))
            .nth(1)
            .unwrap()
            .split("</svg>")
            .next()
            .unwrap()
    };
    assert_ne!(swatch(0), swatch(1));
}

#[tokio::test]
async fn an_exported_grid_has_the_pages_rows_and_no_verdict_for_a_turn_that_never_existed() {
    let app = Turnproof::new();
    let mut rows = [verdicts("m", "long", "PPP"), verdicts("m", "short", "PF")].concat();
    for row in &mut rows[3..] {
        row["planned_turns"] = json!(2);
    }
    let id = app.import(&rows, "").await.id();
    let server = app.serve("").await;
    let table = format!("/api/v1/runs/{id}/tables/conversations?show=broke");
    assert!(server.page(&format!("/runs/{id}?show=broke")).await.contains(&table));
    assert_eq!(
        pick(&server.json(&table).await, "task_id turn_1 turn_2"),
        json!(["short", "fail", null])
    );
    assert_eq!(server.get(&table.replace("broke", "brke")).await.0, 400);
}
