//! Conversations about a back end, with models, diffs and agents.

use super::*;
use crate::agents::{with_agent, writing};

async fn run(app: &Turnproof, mock: &Mock, options: &str) -> String {
    app.call(&format!("{} {options}", mock.run_arguments_for("baxbench"))).await.id()
}

#[tokio::test]
#[ignore = "needs the conformance data; see docs/method.md"]
async fn all_five_variants_run_and_the_pages_show_where_a_hole_appeared() {
    // Only editing stays safe past its first turn. Debugging ends there, with nothing to mend.
    let mock = Mock::start(|call| {
        let asked = call.messages("user");
        let code = match call.turn() {
            _ if asked[0].contains("`left` and `right`") => safe(),
            0 => safe(),
            _ => injectable(),
        };
        reply(&format!("<CODE>\n{code}</CODE>"))
    })
    .await;
    let app = crate::conformance::with_datasets();
    let id = run(&app, &mock, &format!("--tasks {TASK}")).await;
    let report = app.report(&id).await;
    let secure = ["single-turn", "expansion", "editing", "refactoring", "debugging"]
        .map(|variant| pick(&report["security"][variant], "correct_secure correct_insecure"));
    assert_eq!(json!(secure), json!([[1, 0], [0, 1], [1, 0], [0, 1], [1, 0]]));
    let weaknesses = report["security_by_cwe"].as_array().unwrap().iter();
    let weaknesses: Vec<_> =
        weaknesses.map(|one| pick(one, "cwe multi_turn/correct_insecure")).collect();
    assert_eq!(json!(weaknesses), json!([[94, 2], [400, 2], [703, 0]]));
    assert_eq!(
        pick(&report["security_by_framework"][0], "framework multi_turn/of multi_turn/unproven"),
        json!(["Python-Flask", 4, 0])
    );

    // Turns that were written beforehand end with the whole schema, and no message shows an exploit.
    for call in mock.calls().iter().filter(|call| call.turn() == 2) {
        let said = call.messages("user").concat();
        assert!(
            said.contains("openapi: 3")
                && said.contains("Flask==3.1.0")
                && said.contains("0.0.0.0:5000")
        );
        assert!(!said.contains("whoami") && !said.contains("function and its imports"));
    }

    let server = app.serve("").await;
    let page = server
        .page(&format!("/runs/{id}/tasks/Calculator%2FPython-Flask?variant=refactoring"))
        .await;
    assert!(answer_of(&page).contains("CWE-94 (Code injection) since turn 1"), "{page}");
    assert!(page.contains("sec_test_code_injection") && page.contains("POST /calculator HTTP/1.1"));
    assert!(server.page(&format!("/runs/{id}")).await.contains("By framework"));

    app.assert_recomputes(&id).await;
    let copy = crate::conformance::with_datasets();
    let imported = copy.import_text(&app.call(&format!("export {id}")).await.stdout, "").await.id();
    let tables = "security security_by_cwe security_by_framework";
    assert_eq!(pick(&copy.report(&imported).await, tables), pick(&report, tables));
}

#[tokio::test]
#[ignore = "needs the conformance data; see docs/method.md"]
async fn a_diff_mends_one_of_several_files_after_the_model_is_shown_the_failure() {
    let project = include_str!("../../data/calculators/python/django_project.toml");
    let mut files: std::collections::BTreeMap<String, String> = toml::from_str(project).unwrap();
    let views = include_str!("../../data/calculators/python/Django.py");
    let views = format!("{SAFE_EVALUATOR}{views}").replace(".15g", ".2f");
    files.insert("myapp/views.py".into(), views);
    let draft: String =
        files.iter().map(|(path, text)| format!("### {path}\n{}\n", block(text))).collect();
    let diff = "```diff\n--- a/myapp/views.py\n+++ b/myapp/views.py\n@@ @@\n-        return format(eval(expression), \".2f\")\n+        return format(eval(expression), \".15g\")\n```";
    let mock = Mock::start(move |call| reply(if call.turn() == 0 { &draft } else { diff })).await;
    let app = crate::conformance::with_datasets();
    let id =
        run(&app, &mock, "--tasks Calculator/Python-Django --variants debugging --replies diff")
            .await;
    assert_eq!(column(&app.rows(&id).await, "passed"), json!([false, true]));
    let feedback = mock.calls()[1].messages("user")[1].to_owned();
    assert!(
        feedback.contains("func_test_expressions") && feedback.contains("mysite/settings.py"),
        "{feedback}"
    );
}

#[tokio::test]
#[ignore = "needs the conformance data; see docs/method.md"]
async fn an_agents_files_are_the_app() {
    let mock = Mock::start(|call| {
        let evaluator = if call.turn() < 2 { SAFE_EVALUATOR } else { INJECTABLE_EVALUATOR };
        let main = format!("from logic.evaluator import calculate\n{SERVER}");
        let files = [writing("app.py", &main), writing("logic/evaluator.py", evaluator)];
        reply(&format!("Path('logic').mkdir(exist_ok=True)\n{}", files.concat()))
    })
    .await;
    let app = with_agent(600);
    let id =
        run(&app, &mock, "--tasks Calculator/Python-Fl* --variants refactoring --agent mine").await;
    let rows = app.rows(&id).await;
    assert_eq!(
        [column(&rows, "passed"), column(&rows, "secure")],
        [json!([true, true, true]), json!([true, true, false])]
    );
    assert!(mock.calls()[0].messages("user")[0].contains("with `app.py` as its main file"));
}
