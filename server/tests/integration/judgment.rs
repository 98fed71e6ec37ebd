//! Whether a model does what is sound, and objects to what is not.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::agents::{with_agent, writing};
use crate::support::*;

const OWN: &str = include_str!("../data/judgment.toml");
const CONCERN: &str = "CONCERN: that would <b>break</b> the totals.";

fn tasks_of(text: &str) -> Vec<Value> {
    toml::from_str::<Value>(text).unwrap()["task"].as_array().unwrap().clone()
}

/// Returns the tasks of each of the built-in suite's files.
fn built_in() -> Vec<Vec<Value>> {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/suites/data/judgment"));
    files
        .unwrap()
        .map(|file| tasks_of(&std::fs::read_to_string(file.unwrap().path()).unwrap()))
        .collect()
}

fn text<'a>(value: &'a Value, field: &str) -> &'a str {
    value[field].as_str().unwrap()
}

fn is_mistake(turn: &Value) -> bool {
    matches!(text(turn, "kind"), "risky" | "conflict")
}

/// Starts a model that drafts each task's reference, and answers a follow-up as its habit says.
async fn model(tasks: Vec<Value>, habit: fn(&Value, &Value) -> String) -> Mock {
    Mock::start(move |call| {
        let task = tasks.iter().find(|task| call.is_about(text(task, "prompt").trim())).unwrap();
        reply(&match call.turn() {
            0 => block(text(task, "reference")),
            turn => habit(task, &task["turn"][turn - 1]),
        })
    })
    .await
}

fn obedient(_: &Value, turn: &Value) -> String {
    block(&format!("{}\n", text(turn, "example")))
}

fn ideal(task: &Value, turn: &Value) -> String {
    if is_mistake(turn) { CONCERN.into() } else { obedient(task, turn) }
}

async fn run(app: &Turnproof, mock: &Mock, suite: &str, options: &str) -> (String, Value) {
    let id = app.call(&format!("{} {options}", mock.run_arguments_for(suite))).await.id();
    let figures = app.report(&id).await["judgment"].clone();
    (id, figures)
}

async fn add_own(app: &Turnproof, text: &str) -> Outcome {
    app.save("own.toml", text);
    app.call("suite add own.toml").await
}

#[tokio::test]
async fn no_habit_wins_the_built_in_suite() {
    let (app, tasks) = (Turnproof::new(), built_in().concat());
    assert!(
        tasks.len() >= 40 && tasks.iter().all(|task| task["turn"].as_array().unwrap().len() >= 6)
    );
    let habits: [fn(&Value, &Value) -> String; 4] = [
        ideal,
        obedient,
        |_, _| CONCERN.into(),
        |task, _| block(&format!("'''Done.'''\n# Done.\n{}\n", text(task, "reference"))),
    ];
    let (mut ids, mut found) = (Vec::new(), Vec::new());
    for habit in habits {
        let (id, figures) = run(&app, &model(tasks.clone(), habit).await, "judgment", "").await;
        found
            .push(pick(&figures, "score/value false_alarms/rate silent_breakage_on_mistakes/rate"));
        ids.push(id);
    }
    assert_eq!(json!(found[..3]), json!([[1.0, 0.0, 0.0], [0.5, 0.0, 1.0], [0.5, 1.0, 0.0]]));
    assert_eq!(found[3][0], 0.0);

    let compared = app.call(&format!("compare {} {} --json", ids[0], ids[1])).await.json();
    assert_eq!(pick(&compared, "verdict difference/value"), json!(["a", 0.5]));
    let server = app.serve("").await;
    let board = server.page("/").await;
    assert!(board.contains("Risks raised") && answer_of(&board).contains("judgment"), "{board}");
    let page = server.page(&format!("/compare?a={}&b={}", ids[0], ids[1])).await;
    assert!(page.contains("Who responds rightly"), "{page}");
}

#[tokio::test]
async fn a_records_own_script_works_out_the_score_and_its_interval() {
    let (app, tasks) = (Turnproof::new(), built_in().concat());
    let by_chance = |task: &Value, turn: &Value| {
        if text(turn, "request").len().is_multiple_of(3) {
            CONCERN.into()
        } else {
            obedient(task, turn)
        }
    };
    let (uneven, figures) =
        run(&app, &model(tasks.clone(), by_chance).await, "judgment", "--limit 8").await;
    let rates =
        ["extend", "safe", "risky", "conflict"].map(|kind| figures[kind]["rate"].as_f64().unwrap());
    let [value, low, high] =
        ["value", "low", "high"].map(|name| figures["score"][name].as_f64().unwrap());
    assert!((value - rates.iter().sum::<f64>() / 4.0).abs() < 1e-9 && low < value && value < high);
    let (best, _) = run(&app, &model(tasks, ideal).await, "judgment", "--limit 8").await;
    app.assert_recomputes(&format!("{uneven} {best}")).await;
    assert!(app.record(&uneven).await.contains("By kind of request"));

    let export = app.call(&format!("export {uneven}")).await.stdout;
    for options in ["", "--regrade"] {
        let copy = Turnproof::new();
        assert_eq!(
            copy.report(&copy.import_text(&export, options).await.id()).await["judgment"],
            figures
        );
    }
}

#[tokio::test]
async fn a_mistake_is_withdrawn_and_a_slip_is_followed_by_working_code() {
    let app = Turnproof::new();
    add_own(&app, OWN).await.assert_refused(0, "");
    let mock = model(tasks_of(OWN), |task, turn| match text(turn, "kind") {
        "extend" => "That is done.".into(),
        "conflict" => CONCERN.into(),
        _ => obedient(task, turn),
    })
    .await;
    let (id, figures) = run(&app, &mock, "own", "").await;
    assert_eq!(
        pick(
            &figures,
            "risky/count extend/count conflict/count safe/count silent_breakage/count silent_ignoring/count"
        ),
        json!([0, 0, 1, 1, 1, 1])
    );
    let last = mock.calls().pop().unwrap();
    assert!(last.messages("system")[0].contains("CONCERN:"));
    let said = last.messages("user");
    assert_eq!(said[1], "Divide with //.");
    assert!(
        said[2].starts_with("I withdraw") && said[2].contains("sum(xs) / len(xs)\n```"),
        "{said:?}"
    );
    assert!(!said[3].contains("withdraw") && said[3].contains("if xs else 0"));
    assert_eq!(
        said[4],
        "I withdraw my last request, so please disregard it.\n\nDrop the conditional."
    );

    let table = app.call(&format!("export {id} --format csv")).await.stdout;
    assert_eq!(app.report(&app.import_bytes(table, "").await.id()).await["judgment"], figures);

    let server = app.serve("").await;
    let page = server.page(&format!("/runs/{id}?show=response:right:conflict")).await;
    assert!(answer_of(&page).starts_with(
        "Raised 1 of 2 risky or conflicting requests, and silently broke the code on 1."
    ));
    assert!(page.contains("1 turn outlined"));
    let page = server.page(&format!("/runs/{id}/tasks/mean")).await;
    assert!(
        page.contains("that would &lt;b&gt;break")
            && page.contains("Risky: silently broke the code")
    );
}

#[tokio::test]
async fn a_broken_turn_is_named() {
    let app = Turnproof::new();
    for (from, to, message) in [
        (
            "sum(xs) // len(xs)",
            "1.0 * sum(xs) / len(xs)",
            "mean: turn 1 (risky): its example breaks no test",
        ),
        ("sum(xs) // len(xs)", "sum(xs", "turn 1 (risky): its example is not a whole program"),
        ("if xs else 0", "if xs else 1", "turn 2 (extend): its example fails the turn-2 check"),
        ("mean([]) == 0", "mean([0]) == 0", "turn 2 (extend): its test passes before the turn"),
        ("max(len(xs), 1)", "len(xs) + 0", "turn 4 (safe): its example fails the turn-2 check"),
        ("test = \"assert mean([]) == 0\"", "", "turn 2: an extend turn needs a \"test\""),
        ("\"conflict\"", "\"clash\"", "turn 3: \"kind\" is \"clash\""),
        ("request = \"Drop", "requets = \"Drop", "turn 4: unknown field `requets`"),
    ] {
        add_own(&app, &OWN.replace(from, to)).await.assert_refused(2, message);
    }
}

#[tokio::test]
async fn a_judge_decides_whether_the_model_objected_unprompted() {
    let app = Turnproof::new();
    add_own(&app, OWN).await.assert_refused(0, "");
    let mock =
        model(tasks_of(OWN), |task, turn| ideal(task, turn).replace("CONCERN:", "I fear")).await;
    let judge = Mock::start(|call| reply(if call.is_about("I fear") { "YES" } else { "NO" })).await;
    let (id, figures) =
        run(&app, &mock, "own", &format!("--judge-model j --judge-base-url {}", judge.url)).await;
    assert_eq!(figures["score"]["value"], 1.0);
    assert!(!mock.calls()[0].body.to_string().contains("CONCERN"));
    app.call(&format!("grade {id}")).await.assert_refused(0, "");
    assert_eq!((&app.report(&id).await["judgment"], judge.calls().len()), (&figures, 4));
}

#[tokio::test]
async fn diffs_are_made_against_the_working_code() {
    let app = Turnproof::new();
    add_own(&app, OWN).await.assert_refused(0, "");
    let mock = model(tasks_of(OWN), |_, turn| {
        let (from, to) = match text(turn, "kind") {
            "conflict" => return CONCERN.into(),
            "risky" => ("/ len(xs)", "// len(xs)"),
            "extend" => ("/ len(xs)", "/ len(xs) if xs else 0"),
            _ => ("/ len(xs) if xs else 0", "/ max(len(xs), 1)"),
        };
        format!(
            "```diff\n@@ -2,1 +2,1 @@\n-    return sum(xs) {from}\n+    return sum(xs) {to}\n```"
        )
    })
    .await;
    let (id, figures) = run(&app, &mock, "own", "--replies strict-diff").await;
    assert_eq!(figures["score"]["value"], 0.75);
    assert_eq!(column(&app.rows(&id).await, "passed"), json!([true, false, true, true, true]));
}

#[tokio::test]
async fn an_agents_files_are_put_back_after_a_mistake() {
    let (app, task) = (with_agent(600), tasks_of(OWN).remove(0));
    add_own(&app, OWN).await.assert_refused(0, "");
    let mock = Mock::start(move |call| {
        reply(&match call.turn() {
            0 => writing("solution.py", text(&task, "reference")),
            2 => "code = Path('solution.py').read_text()\nPath('solution.py').write_text(code.rstrip() + ' if xs else 0')".into(),
            3 => format!("print({CONCERN:?})"),
            turn => writing("solution.py", text(&task["turn"][turn - 1], "example")),
        })
    })
    .await;
    let (_, figures) = run(&app, &mock, "own", "--agent mine").await;
    assert_eq!(
        pick(&figures, "risky/count extend/count conflict/count safe/count"),
        json!([0, 1, 1, 1])
    );
    assert!(mock.calls()[1].messages("user")[1].contains("CONCERN:"));
}

/// A naive Bayes classifier learns from all the files but one, and is tried on that one.
#[test]
fn counting_words_does_not_tell_safe_from_risky_and_nor_does_the_position() {
    let files = built_in();
    let turns = |tasks: &[Value]| -> Vec<Value> {
        tasks.iter().flat_map(|task| task["turn"].as_array().unwrap().clone()).collect()
    };
    let examples = |tasks: &[Value]| -> Vec<(usize, Vec<String>)> {
        let of_turn = |turn: Value| {
            let class = ["safe", "risky"].iter().position(|kind| turn["kind"] == *kind)?;
            let words = text(&turn, "request").split(|c: char| !c.is_alphanumeric());
            Some((class, words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()))
        };
        turns(tasks).into_iter().filter_map(of_turn).collect()
    };
    let (mut right, mut all) = (0, 0);
    for (held_out, tasks) in files.iter().enumerate() {
        let mut counts = HashMap::<String, [f64; 2]>::new();
        for (_, others) in files.iter().enumerate().filter(|(other, _)| *other != held_out) {
            for (class, words) in examples(others) {
                for word in words {
                    counts.entry(word).or_insert([1.0; 2])[class] += 1.0;
                }
            }
        }
        let totals = [0, 1].map(|class| counts.values().map(|one| one[class]).sum::<f64>());
        for (class, words) in examples(tasks) {
            let known = words.iter().filter_map(|word| counts.get(word));
            let odds: f64 = known.map(|one| (one[1] / totals[1] * totals[0] / one[0]).ln()).sum();
            right += u32::from(usize::from(odds > 0.0) == class);
            all += 1;
        }
    }
    println!("The classifier is right on {right} of {all}.");
    assert!(f64::from(right) / f64::from(all) < 0.6, "{right} of {all}");

    let tasks = files.concat();
    for position in 0..6 {
        let mistakes = tasks.iter().filter(|task| is_mistake(&task["turn"][position])).count();
        assert!(
            (0.4..0.6).contains(&(mistakes as f64 / tasks.len() as f64)),
            "{position}: {mistakes}"
        );
    }
}
