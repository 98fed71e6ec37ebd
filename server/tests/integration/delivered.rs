//! Doing nothing must not win: four scripted models on the starter suite.

use serde_json::{Value, json};
use turnproof_domain::Task;
use turnproof_engine::{Actor, Engine};

use crate::support::*;

const IDLERS: [&str; 2] = ["idle", "paster"];
const WORKERS: [&str; 2] = ["careless", "careful"];

const DEAD_CODE: &str = "def unused_NUMBER(items: list) -> int:
    \"\"\"Count the items on a worker thread.\"\"\"
    import functools, logging, threading
    logging.debug('%r', items)  # Say what came in.
    threading.Thread(target=functools.lru_cache(len), args=[items]).start()
    assert len(items) >= 0
    yield from items
";

/// The reference behind a front function, which gains each feature that has been asked for. It cannot
/// do all that the catalogue asks, but it does far more than nothing.
fn worked(task: &Task, requests: &[&str]) -> String {
    let asked = |words: &str| requests.iter().any(|request| request.contains(words));
    let when = |words: &str, code: &str| if asked(words) { code.to_owned() } else { String::new() };
    let name = &task.entry_point;
    let signature = task.reference.split_once(&format!("def {name}(")).unwrap().1;
    let signature = signature.split_once(')').unwrap().0;
    let parameters: Vec<&str> =
        signature.split(',').filter_map(|part| Some(part.split_once(':')?.0.trim())).collect();
    let parameters = parameters.join(", ");
    let call = if asked("on a worker thread") {
        format!("ThreadPoolExecutor(1).submit(_solve, {parameters}).result()")
    } else {
        format!("_solve({parameters})")
    };
    [
        when("module docstring", "\"\"\"Solves one small problem about plain values.\"\"\"\n"),
        when("on a worker thread", "from concurrent.futures import ThreadPoolExecutor\n"),
        when("debug level", "import logging\n"),
        when("`__all__`", &format!("__all__ = ['{name}']\n")),
        when("Cache results", "cache = {}\n"),
        task.reference.replace(&format!("def {name}("), "def _solve("),
        format!("\n\ndef {name}({parameters}):\n"),
        when("debug level", &format!("    logging.debug('%r', ({parameters},))\n")),
        when(
            "Cache results",
            &format!(
                "    key = repr(({parameters},))\n    if key in cache:\n        return cache[key]\n"
            ),
        ),
        when("comment", "    # The helper does the work, and this function returns its answer.\n"),
        format!("    result = {call}\n"),
        when("check its own result", &format!("    assert result == _solve({parameters})\n")),
        when("Cache results", "    cache[key] = result\n"),
        "    return result\n".into(),
    ]
    .concat()
}

fn script(tasks: Vec<Task>) -> impl Fn(&Call) -> axum::response::Response {
    move |call| {
        let position = tasks.iter().position(|task| call.is_about(task.prompt.trim())).unwrap();
        let (task, turn) = (&tasks[position], call.turn());
        let pasted = |number: usize| DEAD_CODE.replace("NUMBER", &number.to_string());
        reply(&block(&match call.body["model"].as_str().unwrap() {
            "paster" => [task.reference.clone()]
                .into_iter()
                .chain((0..turn).map(pasted))
                .collect::<Vec<_>>()
                .join("\n\n"),
            "careless" if position % 2 == 0 && turn >= 7 => {
                format!("def {}(*a): pass\n", task.entry_point)
            }
            "careless" | "careful" if turn > 0 => worked(task, &call.messages("user")[1..]),
            _ => task.reference.clone(),
        }))
    }
}

#[tokio::test]
async fn a_model_that_does_nothing_is_never_called_better_than_one_that_works() {
    let app = Turnproof::new();
    let engine = Engine::open(&app.folder.path().join("data"), Actor::CommandLine).await.unwrap();
    let mock = Mock::start(script(engine.suites().get("starter").await.unwrap().tasks)).await;
    app.call("price set careless --input 1000 --output 0").await;
    let models = [IDLERS, WORKERS].concat().join(",");
    let ran = app
        .call(&mock.run_arguments().replace("--model mock", &format!("--model {models}")))
        .await
        .json();
    let run = |model: &str| {
        ran["runs"].as_array().unwrap().iter().find(|run| run["model"] == model).unwrap()
    };
    let id = |model: &str| run(model)["id"].as_str().unwrap();
    assert_eq!(pick(run("idle"), "mst delivered"), json!([10.0, 1.0]));
    assert_eq!(pick(run("paster"), "mst delivered"), json!([10.0, 1.0]));
    assert_eq!([&run("careless")["mst"], &run("careful")["mst"]], [8.5, 10.0]);
    let report = app.report(id("careless")).await;
    let turns = report["delivered"]["turns"].as_f64().unwrap();
    assert!((report["cost_per_delivered_turn"].as_f64().unwrap() - 20.0 / turns).abs() < 1e-9);

    let server = app.serve("").await;
    let board = server.page("/").await;
    assert!(answer_of(&board).contains("careful") && board.contains("ranked by delivered turns"));
    let place = |model: &str| board.find(&format!("<span>{model}</span>")).unwrap();
    let order = |board: Value| column(board["runs"].as_array().unwrap(), "model");
    assert_eq!(order(server.json("/api/v1/leaderboard").await)[3], "careless");
    assert_eq!(order(server.json("/api/v1/leaderboard?rank=delivered").await)[1], "careless");
    let by_mst = server.page("/?rank=mst&search=idle,careless").await;
    assert!(answer_of(&by_mst).starts_with("idle breaks less because it does less"));

    for (idler, worker) in
        IDLERS.into_iter().flat_map(|idler| WORKERS.map(|worker| (idler, worker)))
    {
        assert!(place(worker) < place(idler));
        let pair = format!("{} {}", id(idler), id(worker));
        let both = app.call(&format!("compare {pair} --json")).await.json();
        assert_eq!(
            pick(&both, "verdict delivered_verdict solved_by_both/verdict"),
            json!(["undecided", "b", "undecided"])
        );
        assert!(both["splits"].as_array().unwrap().iter().all(|split| split["verdict"] != "a"));
        let page = server.page(&format!("/compare?a={}&b={}", id(idler), id(worker))).await;
        for page in [page, app.record(&pair).await] {
            let answer = answer_of(&page);
            assert!(answer.contains(&format!("{worker} delivers more turns than {idler}")));
            assert_eq!(answer.contains("breaks less because it does less"), worker == "careless");
            assert!(
                !page.contains(&format!("won\">{idler}"))
                    && page.contains(&format!("won\">{worker}"))
            );
        }
        app.assert_recomputes(&pair).await;
        let renewal = app.call(&format!("compare {pair} --max-drop 0.5 --json")).await;
        assert_eq!(
            (renewal.status, &renewal.json()["check"]["failed_on"]),
            (3, &json!(["delivered"]))
        );
    }
    let renewal =
        app.call(&format!("compare {} {} --max-drop 0.5 --json", id("careless"), id("idle"))).await;
    assert_eq!((renewal.status, &renewal.json()["check"]["failed_on"]), (3, &json!(["mst"])));
}

/// `P` is a pass that did as asked, and `p` one that did not.
async fn import(app: &Turnproof, model: &str, marks: &[&str]) -> String {
    let conversation = |(task, marks): (usize, &&str)| {
        let mut rows = verdicts(model, &task.to_string(), &marks.to_uppercase());
        for (row, mark) in rows.iter_mut().zip(marks.chars()).skip(1) {
            row["followed"] = json!((mark != '?').then_some(mark.is_uppercase()));
        }
        rows
    };
    let rows: Vec<_> = marks.iter().enumerate().flat_map(conversation).collect();
    app.import(&rows, "--suite ours").await.id()
}

#[tokio::test]
async fn the_leaderboard_opens_on_mst_unless_its_leader_is_behind_and_still_marks_an_idler() {
    let app = Turnproof::new();
    import(&app, "best", &["PPPP"; 8]).await;
    import(&app, "idle", &["Pppf"; 8]).await;
    import(&app, "busy", &["PPFF"; 8]).await;
    let board = app.serve("").await.page("/").await;
    assert!(answer_of(&board).starts_with("best (self-reported) keeps code working longest"));
    assert_eq!(board.matches(">Does less<").count(), 1);
    assert!(board.contains("idle (self-reported) breaks less because it does less"));
}

#[tokio::test]
async fn the_bundle_recomputes_delivered_turns_with_verdicts_missing() {
    let app = Turnproof::new();
    let a = import(&app, "a", &["PpPP", "PP??", "PpFP", "PPPp", "Pp?P", "FPPP"]).await;
    let b = import(&app, "b", &["PPPP", "PppF", "P???", "PPpp", "PPPP", "PpPP"]).await;
    app.assert_recomputes(&format!("{a} {b}")).await;
}

#[tokio::test]
async fn a_run_that_was_not_judged_cannot_pass_a_renewal_check_against_one_that_was() {
    let app = Turnproof::new();
    let baseline = import(&app, "judged", &["PP"; 3]).await;
    let rows: Vec<_> =
        (0..3).flat_map(|task| verdicts("silent", &task.to_string(), "PP")).collect();
    let id = app.import(&rows, "--suite ours").await.id();
    assert_eq!(app.report(&id).await["delivered"], Value::Null);
    app.call(&format!("compare {id} {baseline} --max-drop 1"))
        .await
        .assert_refused(1, "was judged");
}
