//! What holds for every form. `end2end/tests/forms.spec.js` does the double clicks in a browser.

use reqwest::{Method, RequestBuilder, Response};
use serde_json::json;

use crate::support::*;

async fn send(request: RequestBuilder) -> Response {
    request.send().await.unwrap()
}

async fn refusal(request: RequestBuilder) -> (u16, String) {
    let response = send(request).await;
    (response.status().as_u16(), response.text().await.unwrap())
}

fn location(response: &Response) -> String {
    response.headers()["location"].to_str().unwrap().into()
}

async fn page_for(server: &Server, cookie: &str, path: &str) -> String {
    send(server.request(Method::GET, path).header("cookie", cookie)).await.text().await.unwrap()
}

fn value_of<'a>(page: &'a str, name: &str) -> &'a str {
    let after = page.split_once(&format!("name=\"{name}\" value=\"")).unwrap().1;
    after.split_once('"').unwrap().0
}

#[tokio::test]
async fn a_start_that_is_sent_again_buys_no_second_run() {
    let (app, mock) = (Turnproof::new(), Mock::start(|_| reply(RIGHT)).await);
    let server = app.serve(&format!("--endpoint mock={}", mock.url)).await;
    let start = async || {
        let once = value_of(&server.page("/runs/new").await, "once").to_owned();
        format!("once={once}&action=start&endpoint=mock&model=m&suite=starter&limit=1")
    };
    let form = start().await;
    let (first, second) =
        tokio::join!(send(server.form("/runs/new", &form)), send(server.form("/runs/new", &form)));
    let later = send(server.form("/runs/new", &form)).await;
    assert_eq!([location(&second), location(&later)], [location(&first), location(&first)]);
    assert_eq!(app.runs().await.len(), 1);
    assert_ne!(location(&send(server.form("/runs/new", &start().await)).await), location(&first));
}

#[tokio::test]
async fn saving_changes_only_what_was_edited_and_never_a_colleagues_edit() {
    let app = Turnproof::new();
    let id = app.import(&verdicts("m", "t", "P"), "").await.id();
    let (server, edit) = (app.serve("").await, format!("/runs/{id}/edit"));
    let stored =
        async || pick(&server.json(&format!("/api/v1/runs/{id}")).await, "label notes archived");
    assert_eq!(status(server.form(&edit, "label=&was.label=&notes=theirs&was.notes=")).await, 303);
    assert_eq!(status(server.form(&edit, "label=mine&was.label=&notes=&was.notes=")).await, 303);
    let (code, page) =
        refusal(server.form(&edit, "label=&was.label=&notes=my+notes&was.notes=")).await;
    assert!(
        code == 409
            && page.contains("changed the notes to “theirs”")
            && page.contains(">my notes</textarea>")
    );
    assert_eq!(
        (value_of(&page, "was.notes"), stored().await),
        ("theirs", json!(["mine", "theirs", false]))
    );

    for round in 0..20 {
        let patch =
            |body| status(server.request(Method::PATCH, &format!("/api/v1/runs/{id}")).json(&body));
        let (label, archived) = (round.to_string(), round % 2 == 0);
        tokio::join!(patch(json!({"label": label})), patch(json!({"archived": archived})));
        assert_eq!(stored().await, json!([label, "theirs", archived]));
    }
}

#[tokio::test]
async fn a_reset_keeps_a_newer_role_and_says_what_became_of_the_tokens() {
    let app = Turnproof::new();
    app.add_users().await;
    let (server, token) = (app.serve("").await, app.token("viewer").await);
    let admin = server.sign_in("admin").await;
    let reset = async |more: &str| {
        let form = format!("role=member&was.role=member&password=another-long-one{more}");
        let done = send(server.form("/people/viewer", &form).header("cookie", &admin)).await;
        let works = status(server.request(Method::GET, "/api/v1/runs").bearer_auth(&token)).await;
        (page_for(&server, &admin, &location(&done)).await, works)
    };
    let (page, works) = reset("").await;
    assert!(page.contains("1 API token will go on working") && works == 200);
    let (page, works) = reset("&revoke_tokens=true").await;
    assert!(page.contains("Revoked with the old password: 1 API token") && works == 401);
    let users = app.call("user list --json").await.json();
    assert_eq!(
        column(users["users"].as_array().unwrap(), "role"),
        json!(["admin", "member", "viewer"])
    );
}

#[tokio::test]
async fn a_token_is_shown_once_and_only_to_its_maker() {
    let app = Turnproof::new();
    app.add_users().await;
    let server = app.serve("").await;
    let (member, viewer) = (server.sign_in("member").await, server.sign_in("viewer").await);
    let made =
        location(&send(server.form("/account/tokens", "label=ci").header("cookie", &member)).await);
    let mut shown = Vec::new();
    for cookie in [&viewer, &member, &member] {
        shown.push(page_for(&server, cookie, &made).await.contains("Copy it now"));
    }
    assert_eq!(shown, [false, true, false]);
}

#[tokio::test]
async fn a_form_that_outlives_its_sign_in_comes_back_after_the_next() {
    let app = Turnproof::new();
    app.add_users().await;
    let server = app.serve("").await;
    let (code, page) =
        refusal(server.form("/prices", "model=typed-at-length&input=1&output=2")).await;
    assert!(code == 401 && page.contains("action=\"/login\"") && !page.contains("bearer"));
    let again = page_for(&server, &server.sign_in("member").await, value_of(&page, "next")).await;
    assert!(again.contains("value=\"typed-at-length\"") && again.contains("the form was not sent"));
}

#[tokio::test]
async fn a_budget_is_read_as_people_type_it_and_a_wrong_one_comes_back_on_the_runs_page() {
    let app = Turnproof::new();
    let id = app.import(&verdicts("m", "t", "P"), "").await.id();
    let (server, resume) = (app.serve("").await, format!("/runs/{id}/resume"));
    for (typed, is_read) in
        [("%240.20", true), ("0,20", true), ("None", true), ("1,000", false), ("lots", false)]
    {
        let (code, page) = refusal(server.form(&resume, &format!("budget={typed}"))).await;
        assert!(
            code >= 400 && page.contains("<h1>m</h1>") && page.contains("role=\"alert\""),
            "{typed}"
        );
        assert_eq!(page.contains("The budget cannot be"), !is_read, "{typed}");
    }
    let (code, page) = server.get(&format!("/runs/{id}?page=x")).await;
    assert!(
        code == 400
            && page.contains("in the address cannot be read")
            && !page.contains("deserialize")
    );
}

#[tokio::test]
async fn regrading_goes_on_in_the_background_and_is_offered_only_where_it_can_work() {
    let app = Turnproof::new();
    let slow = format!("import time\ntime.sleep(1.5)\n{WRONG}");
    let row = |task: &str, turn: u32| json!({"model": "m", "suite": "starter", "task_id": task, "turn": turn, "passed": true, "code": format!("{slow}# {turn}")});
    let rows = [row("Starter/1", 0), row("Starter/1", 1), row("Starter/999", 0)];
    let id = app.import(&rows, "").await.id();
    let elsewhere = app
        .import(&[json!({"model": "m", "task_id": "ours", "turn": 0, "code": RIGHT})], "")
        .await
        .id();
    let (server, page) = (app.serve("").await, format!("/runs/{id}"));
    assert!(!server.page(&format!("/runs/{elsewhere}")).await.contains("Regrade here"));

    let grade = || status(server.form(&format!("{page}/grade"), ""));
    assert_eq!([grade().await, grade().await], [303, 303]);
    until(async || app.report(&id).await["provenance"] == "regraded").await;
    let regraded = app.rows(&id).await;
    assert_eq!(
        [column(&regraded, "passed"), column(&regraded, "claimed_passed")],
        [json!([false, false, null]), json!([true, true, true])]
    );

    let again = app.import(&rows, "").await;
    again.assert_refused(0, "which has been regraded since");
    assert_eq!(again.id(), id);
    let (other, export) = (Turnproof::new(), app.call(&format!("export {id}")).await.stdout);
    let copy = other.import_text(&export, "").await.id();
    assert_eq!(column(&other.rows(&copy).await, "claimed_passed"), json!([true, true, true]));
    assert!(other.serve("").await.page(&format!("/runs/{copy}")).await.contains("id=\"disputes\""));
}

#[tokio::test]
async fn a_regrading_that_was_asked_for_by_a_prefix_shows_its_failure_on_the_runs_page() {
    let app = Turnproof::new();
    let row = json!({"model": "m", "suite": "starter", "task_id": "Starter/999", "turn": 0, "code": RIGHT});
    let id = app.import(&[row], "").await.id();
    let server = app.serve("").await;
    let page = async || server.page(&format!("/runs/{id}")).await;
    assert!(!page().await.contains("has no task"));
    assert_eq!(status(server.form(&format!("/runs/{}/grade", &id[..6]), "")).await, 303);
    until(async || page().await.contains("has no task")).await;
}

#[tokio::test]
async fn a_page_says_when_runs_are_archived_and_when_a_link_works_only_here() {
    let app = Turnproof::new();
    let imported = app.import(&verdicts("m", "t", "P"), "").await;
    let (server, id) = (app.serve("").await, imported.id());
    assert!(
        server.page(&format!("/shares/new?runs={id}")).await.contains("links work nowhere else")
    );
    status(server.form(&format!("/runs/{id}/edit"), "archived=true")).await;
    assert!(server.page("/").await.contains("1 archived run can be restored"));
    let cohort = imported.json()["runs"][0]["cohort"].as_str().unwrap().to_owned();
    assert!(server.get(&format!("/?cohort={cohort}")).await.1.contains("its runs are archived"));
}

#[tokio::test]
async fn what_a_removed_user_made_is_not_a_namesakes_to_delete() {
    let app = Turnproof::new();
    app.add_users().await;
    let server = app.serve("").await;
    let upload =
        server.request(Method::POST, "/api/v1/runs/import").bearer_auth(app.token("member").await);
    assert_eq!(status(upload.body("model,task,turn,passed\nm,t,0,pass")).await, 200);
    let id = app.newest_run().await;
    let record = app.call(&format!("share create {id} --title t --json")).await.json();
    app.call(&format!("share revoke {}", record["id"].as_str().unwrap()))
        .await
        .assert_refused(0, "");
    assert!(
        !page_for(&server, &server.sign_in("member").await, "/shares")
            .await
            .contains("Delete the record")
    );
    assert!(
        page_for(&server, &server.sign_in("admin").await, "/shares")
            .await
            .contains("Delete the record")
    );

    app.call("user remove member").await.assert_refused(0, "");
    let add = server
        .request(Method::POST, "/api/v1/users")
        .bearer_auth(app.token("admin --role admin").await);
    assert_eq!(
        status(add.json(&json!({"name": "member", "role": "member", "password": PASSWORD}))).await,
        201
    );
    let delete = server
        .form(&format!("/runs/{id}/delete"), "")
        .header("cookie", server.sign_in("member").await);
    assert_eq!(status(delete).await, 403);
}
