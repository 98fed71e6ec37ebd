//! Runs on a repository: what is sent, scored, stored and shared.

use serde_json::json;

use super::*;

const BROKEN: &str = "def total(prices, member):\n    return sum(prices)\n";

#[tokio::test]
async fn doing_nothing_delivers_one_turn_and_the_code_is_shared_only_on_request() {
    let app = shop().await;
    let mock = Mock::start(|_| reply(&block(MONEY))).await;
    let run = app.call(&mock.run_arguments_for("shop")).await;
    run.assert_refused(0, "Your code from shop will be sent to 127.0.0.1");
    let id = run.id();
    let report = app.report(&id).await;
    let figures = "headline/metric headline/value delivered/value mst/value usage/calls skipped manifest/suites/0/strength";
    assert_eq!(pick(&report, figures), json!(["delivered", 1.0, 1.0, 10.0, 9, 0, 1.0]));
    let first = mock.calls()[0].messages("user")[0].to_owned();
    assert!(first.contains(MONEY.trim()) && !first.contains("test_discount"), "{first}");

    app.assert_recomputes(&id).await;
    let record = app.record(&id).await;
    assert!(record.contains("its tests catch 100% of mutations"));
    assert!(!record.contains("result +="));
    let bundles = std::fs::read_dir(app.folder.path()).unwrap().flatten().map(|entry| entry.path());
    let bundle = bundles.into_iter().find(|path| path.join("recompute.py").exists()).unwrap();
    assert!(!all_files(&bundle).contains("member"));
}

#[tokio::test]
async fn the_gate_names_the_test_and_an_export_regrades_to_the_same_verdicts() {
    let app = shop().await;
    let mock =
        Mock::start(|call| reply(&block(if call.number < 2 { BROKEN } else { MONEY }))).await;
    let options = "--gate base --gate-retries 1 --history recap";
    let id = app.call(&format!("{} {options}", mock.run_arguments_for("shop"))).await.id();
    let calls = mock.calls();
    assert!(calls[1].messages("user")[1].contains("test_discount` fails"));
    let [recap] = calls[2].messages("user")[..] else { panic!() };
    assert!(recap.contains("def label") && recap.contains("undone"), "{recap}");
    let rows = app.rows(&id).await;
    assert_eq!(
        pick(&rows[1], "passed gate files rejected/0/passed"),
        json!([true, "rollback", {}, false])
    );
    assert_eq!(
        rows[1]["rejected"][0]["files"]["money.py"].as_str().unwrap().matches("return sum").count(),
        1
    );

    let export = app.call(&format!("export {id}")).await.stdout;
    let again = app.rows(&app.import_text(&export, "--regrade").await.id()).await;
    for field in ["passed", "followed", "files"] {
        assert_eq!(column(&again, field), column(&rows, field));
    }
    app.call(&format!("delete {id}")).await.assert_refused(0, "");
}

#[tokio::test]
async fn an_upload_of_files_is_graded_and_a_column_of_that_name_elsewhere_is_harmless() {
    let app = shop().await;
    let row = |turn, files| json!({"model": "m", "suite": "shop", "task_id": TASK, "turn": turn, "files": files});
    let rows =
        [row(0, json!({})), row(1, json!({"money.py": BROKEN, "tests/test_money.py": null}))];
    let graded = app.rows(&app.import(&rows, "--regrade").await.id()).await;
    assert_eq!(column(&graded, "passed"), json!([true, false]));
    assert_eq!(graded[1]["files"], rows[1]["files"]);
    let table = app.import_text("model,task_id,turn,passed,files\nm,a,0,true,3\n", "").await;
    assert_eq!(app.rows(&table.id()).await[0]["passed"], true);
}

#[tokio::test]
async fn a_teams_own_instructions_join_with_either_kind_of_rule() {
    let app = shop().await;
    let instruction = |id: &str, rules: &str| {
        format!(
            "[[instruction]]\nid = \"{id}\"\nscope = \"semantic\"\noperation = \"remove\"\ntext = \"{id}\"\n{rules}\n"
        )
    };
    let shared = instruction(
        "no-loops",
        "repository = { applies = \"loops > 0\", followed = \"after.loops == 0\" }",
    );
    let for_python = instruction(
        "no-assignments",
        "applies = \"entry_parameters > 0\"\nfollowed = \"after.assignments == 0 and after.entry_parameters > 0\"",
    );
    app.save("house.toml", shared + &for_python);
    app.call("instructions add house.toml").await.assert_refused(0, "");
    let short =
        block("def total(prices, member):\n    return sum(prices) * (9 if member else 10) // 10\n");
    let mock = Mock::start(move |call| {
        let asked =
            call.messages("user").last().unwrap().rsplit('\n').next().unwrap().starts_with("no-");
        reply(if asked { &short } else { "Done." })
    })
    .await;
    let rows = app
        .rows(
            &app.call(&format!(
                "{} --instructions house --samples 4",
                mock.run_arguments_for("shop")
            ))
            .await
            .id(),
        )
        .await;
    for id in ["no-loops", "no-assignments"] {
        assert!(
            rows.iter().any(|row| row["instruction_id"] == id && row["followed"] == true),
            "{id}"
        );
    }
    app.save(
        "bad.toml",
        instruction("a", "repository = { applies = \"loopz\", followed = \"1\" }"),
    );
    app.call("instructions add bad.toml").await.assert_refused(2, "\"loopz\" is no measure");
}

#[tokio::test]
async fn an_agent_gets_the_whole_working_copy_and_can_run_the_tests() {
    let app = shop().await;
    let agent = "import os, subprocess, sys, urllib.request as web
web.urlopen(web.Request(sys.argv[1] + '/chat/completions', b'{\"messages\": [{\"role\": \"user\", \"content\": \"hi\"}]}'))
if not os.path.exists('pkg'):
    os.mkdir('pkg')
    os.rename('money.py', 'pkg/money.py')
    open('money.py', 'w').write('from pkg.money import total\\n')
elif os.path.exists('tests/test_money.py'):
    os.remove('tests/test_money.py')
    open('pkg/money.py', 'w').write('def total(prices, member):\\n    return 3\\n')
print(sys.stdin.read(), subprocess.run(['pytest', '-q'], capture_output=True, text=True).stdout)
";
    app.configure(&format!("[[agent]]\nname = \"mover\"\nprogram = \"/usr/bin/python3\"\nargs = [\"-c\", '''{agent}''', \"{{base_url}}\"]\n"));
    let mock = Mock::start(|_| reply("Done.")).await;
    let rows = app
        .rows(&app.call(&format!("{} --agent mover", mock.run_arguments_for("shop"))).await.id())
        .await;
    assert_eq!(column(&rows[..3], "passed"), json!([true, true, false]), "{rows:?}");
    let said = rows[1]["reply"].as_str().unwrap();
    assert!(said.contains("run the tests with `pytest`") && said.contains("2 passed"), "{said}");
    assert_eq!(
        rows[1]["files"],
        json!({"money.py": "from pkg.money import total\n", "pkg/money.py": MONEY})
    );
    assert_eq!(rows[2]["files"].get("tests/test_money.py"), Some(&Value::Null));
}
