use serde_json::{Value, json};

use crate::support::*;

const TWO_MODELS: &str = "title = 'Renewal'\nseats = 10\nrequests_per_seat = 100\n\
    [[candidate]]\nmodel = 'steady'\nendpoint = 'mock'\n\
    [[candidate]]\nmodel = 'brittle'\nendpoint = 'mock'\nseat_price = 19\n\
    [[benchmark]]\nsuite = 'sums'\n";

/// Sets up a suite of two tasks, and two models whose every call costs a cent. One breaks at turn 1.
async fn with_models() -> (Turnproof, Mock) {
    let app = Turnproof::new();
    let task = |id| {
        format!(
            "{}\n",
            json!({"task_id": id, "entry_point": "total", "prompt": "Write total(xs).", "reference": TOTAL, "inputs": [[[1, 2]]]})
        )
    };
    app.save("sums.jsonl", task("a") + &task("b"));
    app.call("suite add sums.jsonl").await.assert_refused(0, "");
    let mock = Mock::start(|call| {
        let is_broken = call.body["model"] == "brittle" && call.turn() > 0;
        let message = json!({"content": block(&if is_broken { TOTAL.replace("acc = 0", "acc = 1") } else { TOTAL.into() })});
        answer(200, &[], json!({"choices": [{"message": message}], "usage": {"prompt_tokens": 100, "completion_tokens": 100}}))
    })
    .await;
    app.configure(&format!("[[endpoint]]\nname = 'mock'\nbase_url = '{}'\n", mock.url));
    for model in ["steady", "brittle"] {
        app.call(&format!("price set {model} --input 0 --output 100 --date 2020-01-01"))
            .await
            .assert_refused(0, "");
    }
    (app, mock)
}

async fn create(app: &Turnproof, file: &str, options: &str) -> Outcome {
    app.save("review.toml", file);
    app.call(&format!("review create review.toml --json {options}")).await
}

fn id_of(created: &Outcome) -> String {
    created.json()["id"].as_str().unwrap_or_else(|| panic!("{}", created.stderr)).into()
}

/// Uploads twelve tasks of three turns, whose verdicts are these in turn.
async fn upload(app: &Turnproof, model: &str, marks: [&str; 2]) -> String {
    let rows: Vec<Value> =
        (0..12).flat_map(|task| verdicts(model, &format!("t{task}"), marks[task % 2])).collect();
    app.import(&rows, "--suite ours").await.id()
}

fn attaching(runs: [(&str, &str); 2]) -> String {
    let candidates =
        runs.map(|(model, run)| format!("[[candidate]]\nmodel = '{model}'\nruns = ['{run}']\n"));
    format!("title = 'Ours'\n{}[[benchmark]]\nsuite = 'ours'\n", candidates.concat())
}

/// Freezes a signed review, and returns the folder of its bundle once that has recomputed.
async fn frozen(app: &Turnproof, id: &str, options: &str) -> std::path::PathBuf {
    let record = app.call(&format!("review freeze {id} --json {options}")).await.json();
    app.unpack_and_recompute(record["id"].as_str().unwrap()).await
}

#[tokio::test]
async fn a_review_from_a_file_is_run_costed_signed_and_frozen_and_its_record_recomputes() {
    let (app, mock) = with_models().await;
    let id = id_of(&create(&app, TWO_MODELS, "").await);
    let estimate = app.call(&format!("review run {id} --dry-run --json")).await.json();
    assert_eq!((estimate["runs"].as_array().unwrap().len(), mock.calls().len()), (2, 0));
    app.call(&format!("review sign {id} --name Early"))
        .await
        .assert_refused(1, "once all its runs are complete");

    let card = app.call(&format!("review run {id} --json")).await.json();
    assert_eq!(
        pick(&card, "decision/kind rows/0/cells/0/attached rows/1/cost/dollars"),
        json!(["too_close", false, 190.0])
    );
    assert!(
        (card["rows"][0]["cost"]["dollars"].as_f64().unwrap() - 10.0 * 100.0 * 0.01).abs() < 1e-9
    );
    app.call(&format!("review run {id}")).await.assert_refused(1, "no run to start");
    app.call(&format!("review freeze {id}")).await.assert_refused(1, "sign it first");
    app.call(&format!("review sign {id} --name Buyer")).await.assert_refused(0, "");

    let folder = frozen(&app, &id, "").await;
    let record = std::fs::read_to_string(folder.join("record.html")).unwrap();
    assert!(
        record.contains("No recommendation")
            && record.contains("Buyer")
            && !record.contains("acc +=")
            && !record.contains("What breaking")
    );
    app.call(&format!("review sign {id} --name Late")).await.assert_refused(1, "frozen");

    let figures = std::fs::read_to_string(folder.join("figures.json")).unwrap();
    std::fs::write(folder.join("figures.json"), figures.replace("too_close", "recommended"))
        .unwrap();
    let checked =
        Outcome::of(tokio::process::Command::new("python3").arg(folder.join("recompute.py"))).await;
    assert!(
        checked.status == 1 && checked.stdout.contains("DIFFERS  decision"),
        "{}",
        checked.stdout
    );
}

#[tokio::test]
async fn a_reviews_runs_share_its_budget_and_go_on_when_it_is_raised() {
    let (app, mock) = with_models().await;
    let id = id_of(&create(&app, &format!("budget = 0.2\n{TWO_MODELS}"), "").await);
    app.call(&format!("review run {id}")).await.assert_refused(1, "over its budget");
    let budgets: f64 = app.runs().await.iter().map(|run| run["budget"].as_f64().unwrap()).sum();
    assert!(
        (budgets - 0.2).abs() < 1e-9 && (10..=20).contains(&mock.calls().len()),
        "{budgets} {}",
        mock.calls().len()
    );
    app.call(&format!("review run {id} --budget 0.05"))
        .await
        .assert_refused(2, "all of the budget");

    let card = app.call(&format!("review run {id} --budget 1 --json")).await.json();
    assert_eq!(
        pick(&card, "rows/0/cells/0/state rows/1/cells/0/state review/budget"),
        json!(["complete", "complete", 1.0])
    );
    assert_eq!((app.runs().await.len(), mock.calls().len()), (2, 40));
}

#[tokio::test]
async fn a_later_change_of_criteria_needs_a_reason_is_shown_and_makes_signatures_lapse() {
    let app = Turnproof::new();
    let (good, poor) =
        (upload(&app, "good", ["PPP", "PPF"]).await, upload(&app, "poor", ["PFF", "FFF"]).await);
    let created = create(&app, &attaching([("good", &good), ("poor", &poor)]), "").await;
    let (id, version) = (id_of(&created), created.json()["version"].as_str().unwrap().to_owned());
    let server = app.serve("").await;
    let page = format!("/reviews/{id}");
    let send = async |verb: &str, fields: &str| {
        status(server.form(&format!("{page}/{verb}"), fields)).await
    };
    assert!(
        answer_of(&server.page(&page).await)
            .starts_with("good is recommended. It scores 83.3 of 100, against 16.7")
    );
    assert_eq!(send("sign", &format!("name=%3Cb%3EAnn&version={version}")).await, 303);

    assert_eq!(send("criteria", "at_least_1=2.95").await, 400);
    assert_eq!(send("criteria", "at_least_1=2.95&reason=A+higher+bar").await, 303);
    let shown = server.page(&page).await;
    for text in [
        "every candidate fails a must-have",
        "Under the earlier ones: good is recommended.",
        "A higher bar",
        "none → ",
        "signed by &lt;b&gt;Ann",
        "2 of 2 runs were attached",
    ] {
        assert!(shown.contains(text), "{text}");
    }
    assert_eq!(send("freeze", "").await, 409);
    assert_eq!(send("sign", &format!("name=Bo&version={version}")).await, 409);
}

#[tokio::test]
async fn a_renewal_marks_a_drop_and_so_does_the_models_page() {
    let app = Turnproof::new();
    let (before, other) = (
        upload(&app, "acme/one", ["PPP", "PPF"]).await,
        upload(&app, "other", ["PPF", "PFF"]).await,
    );
    let first =
        id_of(&create(&app, &attaching([("acme/one", &before), ("other", &other)]), "").await);
    let server = app.serve("").await;
    assert!(answer_of(&server.page("/models/acme%2Fone").await).contains("nothing shows yet"));

    let (after, again) = (
        upload(&app, "acme/one", ["PFF", "PFF"]).await,
        upload(&app, "other", ["PFF", "PPF"]).await,
    );
    let renewal = create(
        &app,
        &attaching([("other", &again), ("acme/one", &after)]),
        &format!("--repeats {first}"),
    )
    .await;
    let changes = "rows/0/cells/0/since_earlier/is_drop rows/1/cells/0/since_earlier/is_drop rows/1/cells/0/since_earlier/gap/value";
    assert_eq!(pick(&renewal.json(), changes), json!([false, true, -1.5]));
    assert!(
        answer_of(&server.page("/models/acme/one").await)
            .contains("1.50 turns lower than in the run before")
    );
    assert!(answer_of(&server.page("/models/other").await).starts_with("No drop"));
    assert!(
        server.page(&format!("/reviews/new?repeats={first}")).await.contains("value=\"acme/one\"")
    );
    assert_eq!(server.get("/models/nobody").await.0, 404);
}

#[tokio::test]
async fn a_review_that_could_mislead_is_refused_with_the_cause_and_nothing_is_stored() {
    let app = Turnproof::new();
    let (a, b) = (upload(&app, "a", ["PPP", "PPF"]).await, upload(&app, "b", ["PPP", "PFF"]).await);
    let shorter = upload(&app, "b", ["PP", "PF"]).await;
    let right = attaching([("a", &a), ("b", &b)]);
    for (file, why) in [
        (attaching([("a", &b), ("b", &a)]), "is not the candidate's"),
        (attaching([("a", &a), ("b", &shorter)]), "another cohort"),
        (format!("{right}wieght = 2"), "unknown field `wieght`"),
        (format!("{right}weight = 0"), "a weight above 0"),
        (format!("{right}weight = nan"), "must be numbers"),
        (format!("{right}at_least = '80%'"), "a number of turns"),
        (
            format!("{right}[[benchmark]]\nsuite = 'judgment'\nat_least = 80"),
            "a share, such as 80%",
        ),
        (format!("{right}[[benchmark]]\nsuite = 'ours'"), "named twice"),
        (format!("{right}[[benchmark]]\nsuite = 'theirs'"), "no suite named"),
        (format!("max_monthly_cost = 5\n{right}"), "needs the number of seats"),
        (format!("{right}[[candidate]]\nmodel = 'c'\nendpoint = 'nowhere'"), "no endpoint named"),
        (
            format!("{right}[[candidate]]\nmodel = 'c'\nendpoint = 'anthropic'\nagent = 'codex'"),
            "does not speak",
        ),
    ] {
        create(&app, &file, "").await.assert_refused(2, why);
    }
    assert_eq!(app.call("review list --json").await.json()["reviews"], json!([]));
    create(&app, &format!("\u{feff}{}", right.replace('\n', "\r\n")), "")
        .await
        .assert_refused(0, "");
}
