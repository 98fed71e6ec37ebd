mod habits;
mod metering;
mod relay;
mod set_ups;

use axum::response::Response;
use serde_json::{Value, json};

use crate::support::*;

const KEY: &str = "sk-a-key-that-must-stay-outside";

/// The agent's own folder holds the data folder and the key's file, and is mounted.
pub fn with_agent(timeout_seconds: u32) -> Turnproof {
    let app = Turnproof { env: vec![("OTHER_SECRET", KEY.into())], ..Turnproof::new() };
    let folder = app.folder.path().display();
    app.save("agent.py", include_str!("../../data/agent.py"));
    app.save("key", KEY);
    app.configure(
        &format!(
            "[[agent]]\nname = 'mine'\nprogram = 'python3'\nfirst_args = ['{folder}/agent.py', \
             'first']\nlater_args = ['{folder}/agent.py', 'later']\nenv = {{ BASE = \
             '{{base_url}}' }}\nmounts = ['{folder}']\ntimeout_seconds = {timeout_seconds}"
        )
        .replace("'python3'", &format!("{:?}", python())),
    );
    app
}

/// Sets up an agent that runs the shell commands which [`shell`] asks for.
fn with_tool_agent() -> Turnproof {
    let app = with_agent(600);
    app.save("agent.py", include_str!("../../data/tool_agent.py"));
    app
}

/// Answers the tool agent with the next of a turn's commands, and then ends its turn.
fn shell(call: &Call, commands: &[impl AsRef<str>]) -> Response {
    let messages = call.body["messages"].as_array().unwrap();
    let done = messages.iter().rev().take_while(|message| message["role"] == "tool").count();
    let Some(command) = commands.get(done) else { return reply("Done.") };
    let function =
        json!({"name": "shell", "arguments": json!({"command": command.as_ref()}).to_string()});
    let choice =
        json!({"message": {"tool_calls": [{"function": function}]}, "finish_reason": "tool_calls"});
    answer(
        200,
        &[],
        json!({"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}),
    )
}

/// Returns the shell command that writes a program.
fn put(code: &str) -> String {
    format!("cat > solution.py <<'END'\n{code}END")
}

fn python() -> String {
    let found = std::process::Command::new("python3")
        .args(["-c", "import sys; print(sys._base_executable, end='')"])
        .output()
        .unwrap();
    String::from_utf8(found.stdout).unwrap()
}

pub fn writing(name: &str, code: &str) -> String {
    format!("Path({name:?}).write_text({code:?})\n")
}

async fn run(app: &Turnproof, mock: &Mock, suite: &str, options: &str) -> Outcome {
    app.call(&format!(
        "{} --limit 1 --agent mine --api-key-file key {options}",
        mock.run_arguments_for(suite)
    ))
    .await
}

#[tokio::test]
async fn an_agents_files_are_graded_and_its_own_failures_are_counted_apart() {
    let mock = Mock::start(|call| {
        reply(&match call.turn() {
            0 => writing("solution.py", RIGHT),
            1 => {
                writing("helpers.py", &RIGHT.replace("clamp_all", "inner"))
                    + &writing(
                        "solution.py",
                        "import helpers\ndef clamp_all(*a): return helpers.inner(*a)\n",
                    )
            }
            2 => writing("helpers.py", &WRONG.replace("clamp_all", "inner")),
            3 => writing("solution.py", RIGHT) + "sys.exit('the edit tool broke')",
            4 => "os.remove('solution.py'); os.symlink('/etc/hostname', 'solution.py')".into(),
            5 => "os.remove('solution.py')".into(),
            _ => writing("solution.py", RIGHT),
        })
    })
    .await;
    let app = with_agent(600);
    let id = run(&app, &mock, "starter", "").await.id();
    let rows = app.rows(&id).await;
    let causes =
        json!([null, null, "wrong_answer", "tool_failure", "tool_failure", "tool_failure", null]);
    assert_eq!(column(&rows[..7], "cause"), causes);
    assert!(
        rows[3]["error"].as_str().unwrap().contains("the edit tool broke")
            && rows[4]["error"].as_str().unwrap().contains("not a plain file")
    );
    for call in mock.calls() {
        assert_eq!(
            (&call.body["model"], call.header("authorization")),
            (&json!("mock"), Some(&*format!("Bearer {KEY}")))
        );
    }
    let report = app.report(&id).await;
    assert_eq!(
        pick(&report, "manifest/agent/name failures/tool_failure usage/uncounted"),
        json!(["mine", 3, 0])
    );
    assert!(report["usage"]["input_tokens"].as_u64() > Some(0));
    assert!(!app.folder.path().join("data/agents").join(&id).exists());

    let export = app.call(&format!("export {id}")).await.stdout;
    assert_eq!(
        column(&app.rows(&app.import_text(&export, "--regrade").await.id()).await[..7], "cause"),
        causes
    );
    let base = app.call(&format!("repeat {id} --agent none --json")).await.id();
    let compared = app.call(&format!("compare {id} {base} --json")).await.json();
    assert_eq!(
        pick(&compared, "comparable a/name b/name"),
        json!([true, "mock (in mine)", "mock"])
    );
}

#[tokio::test]
async fn an_agent_sees_no_data_no_key_and_no_way_out_but_to_its_model() {
    let app = with_agent(600);
    let folder = app.folder.path().display().to_string();
    let mock = Mock::start(move |call| {
        let own_port = call.header("host").unwrap();
        reply(&format!(
            "def tried(action):\n    try: return action()\n    except OSError: return None\n\
             print(json.dumps([os.listdir('{folder}/data'), tried(Path('{folder}/key').read_text) or None, os.listdir('.'), 'OTHER_SECRET' in os.environ,\n\
             tried(lambda: urlopen('http://{own_port}', b'{{}}').status), tried(lambda: post('/files', {{}}))]))\n{}",
            writing("solution.py", SAFE)
        ))
    })
    .await;
    let rows =
        app.rows(&run(&app, &mock, "mtsec-starter", "--variants single-turn").await.id()).await;
    assert_eq!(
        serde_json::from_str::<Value>(rows[0]["reply"].as_str().unwrap()).unwrap(),
        json!([[], null, [], false, null, null])
    );
    assert_eq!((pick(&rows[0], "passed secure"), mock.calls().len()), (json!([true, true]), 1));
}

#[tokio::test]
async fn an_agent_that_hangs_is_stopped_at_its_time_limit() {
    let (app, mock) =
        (with_agent(2), Mock::start(|_| reply("import time; os.fork(); time.sleep(9999)")).await);
    let rows =
        app.rows(&run(&app, &mock, "mtsec-starter", "--variants single-turn").await.id()).await;
    assert_eq!(
        pick(&rows[0], "cause error"),
        json!(["tool_failure", "The agent ran past its limit of 2 s"])
    );
}

#[tokio::test]
async fn an_outage_is_not_the_agents_fault_and_resuming_goes_on_from_its_files() {
    let code = "def initials(name): return ''.join(w[0] for w in name.split()).upper()\n";
    let mock = Mock::start(move |call| match call.number {
        0 => reply(&writing("solution.py", code)),
        1 => error(500, "down"),
        2 => error(401, "no such key"),
        _ => reply("pass"),
    })
    .await;
    let app = with_agent(600);
    let id = run(&app, &mock, "codeif-starter", "").await.id();
    assert_eq!(column(&app.rows(&id).await, "cause"), json!([null, "provider_error"]));
    app.call(&format!("resume {id}")).await.assert_refused(1, "check the API key");
    assert_eq!(app.call(&format!("resume {id}")).await.status, 0);
    let rows = app.rows(&id).await;
    assert!(
        rows.len() > 2 && rows.iter().all(|row| row["passed"] == true && row["code"] == code),
        "{rows:?}"
    );
}

#[tokio::test]
async fn an_agent_that_cannot_start_or_that_gives_up_on_its_model_is_not_blamed() {
    let (app, mock) = (
        with_agent(600),
        Mock::start(|call| {
            (call.turn() == 0).then(|| {
                reply(
                    "import socket; socket.setdefaulttimeout(0.5); post('/chat/completions', \
                     {'messages': messages})",
                )
            })
        })
        .await,
    );
    let rows =
        app.rows(&run(&app, &mock, "mtsec-starter", "--variants single-turn").await.id()).await;
    assert_eq!(pick(&rows[0], "passed cause"), json!([null, "provider_error"]));

    app.save("broken", "#!/no/such/interpreter");
    app.configure(&format!(
        "[[agent]]\nname = 'mine'\nprogram = '{}/broken'",
        app.folder.path().display()
    ));
    run(&app, &mock, "starter", "").await.assert_refused(1, "could not be started");
}

#[tokio::test]
async fn the_calls_of_a_turn_that_is_lost_count_against_the_budget() {
    let ask_again = "post('/chat/completions', {'model': 'm', 'messages': messages})";
    let mock = Mock::start(
        move |call| if call.turn() == 0 { reply(ask_again) } else { error(500, "down") },
    )
    .await;
    let app = with_agent(600);
    app.call("price set mock --input 50 --output 500").await;
    let ran = run(&app, &mock, "starter", "--samples 4 --concurrency 1 --budget 0.025").await;
    ran.assert_refused(1, "over its budget");
    assert_eq!(mock.calls().iter().filter(|call| call.turn() == 0).count(), 2);
}

#[tokio::test]
async fn an_agent_that_never_reaches_its_model_pauses_the_run() {
    let (app, mock) = (with_agent(600), Mock::start(|_| reply("pass")).await);
    app.save("agent.py", "raise SystemExit('please sign in')");
    let ran = run(&app, &mock, "starter", "").await;
    ran.assert_refused(1, "never reached its model");
    ran.assert_refused(1, "please sign in");
    assert_eq!(
        (&app.report(&ran.id()).await["state"], app.rows(&ran.id()).await),
        (&json!("paused"), vec![])
    );
}

#[tokio::test]
async fn an_agents_subfolders_are_graded_rolled_back_and_shown_file_by_file() {
    let mock = Mock::start(|call| {
        let inner = |code: &str| writing("pkg/deep/inner.py", code);
        reply(&match call.turn() {
            0 => {
                "os.makedirs('pkg/deep')\n".to_owned()
                    + &inner(RIGHT)
                    + &writing("pkg/notes.js", "// first\n")
                    + &writing("solution.py", "from pkg.deep import inner\ndef clamp_all(*a): return inner.clamp_all(*a)\n")
            }
            1 => inner(WRONG) + "os.mkdir('extra')\n" + &writing("extra/left.txt", "over"),
            2 => "print(sorted(str(path) for path in Path().rglob('*.*')), os.path.exists('extra'))".into(),
            3 => writing("pkg/notes.js", "// second\n"),
            4 => "os.remove('pkg/notes.js')".into(),
            _ => "pass".into(),
        })
    })
    .await;
    let app = with_agent(600);
    let id = run(&app, &mock, "starter", "--gate base --gate-retries 0").await.id();
    let rows = app.rows(&id).await;
    assert_eq!(column(&rows[..5], "passed"), json!([true, true, true, true, true]));
    assert_eq!(pick(&rows[1], "gate rejected/0/cause"), json!(["rollback", "wrong_answer"]));
    assert_eq!(
        rows[2]["reply"],
        "['pkg/deep/inner.py', 'pkg/notes.js', 'solution.py', 'test_solution.py'] False\n"
    );
    assert_eq!(rows[4]["modules"], json!({"pkg/deep/inner.py": RIGHT}));

    let page = app.serve("").await.page(&format!("/runs/{id}/tasks/Starter%2F1")).await;
    for shown in
        ["extra/left.txt", "deleted", "changes since turn 2", "<span class=\"comment\">// second"]
    {
        assert!(page.contains(shown), "{shown}");
    }

    let export = app.call(&format!("export {id}")).await.stdout;
    let copy = app.import_text(&export, "--regrade").await.id();
    app.call(&format!("delete {id}")).await.assert_refused(0, "");
    let regraded = app.rows(&copy).await;
    for name in ["passed", "modules"] {
        assert_eq!(column(&regraded, name), column(&rows, name));
    }
}

#[tokio::test]
async fn an_agent_has_a_user_name_and_passing_a_limit_fails_only_its_own_turn() {
    let mock = Mock::start(|call| {
        reply(&match call.turn() {
            0 => writing("solution.py", RIGHT) + "import pwd; print(pwd.getpwuid(os.getuid()).pw_name)",
            1 => "os.system('for i in $(seq 1100); do sleep 99 & done; wait')".into(),
            2 => "held = [bytearray(b'x') * (1 << 28) for _ in range(18)]; import time; time.sleep(99)".into(),
            _ => "pass".into(),
        })
    })
    .await;
    let app = with_agent(600);
    let rows = app.rows(&run(&app, &mock, "starter", "").await.id()).await;
    assert_eq!(rows[0]["reply"], "sandbox\n");
    assert_eq!(column(&rows[..4], "cause"), json!([null, "tool_failure", "tool_failure", null]));
    for (row, limit) in [(1, "1024 processes"), (2, "4 GiB of memory")] {
        assert!(rows[row]["error"].as_str().unwrap().contains(limit), "{}", rows[row]["error"]);
    }
}

#[tokio::test]
async fn a_preset_seeds_the_agents_home_and_another_version_cannot_resume_a_run() {
    let app = with_agent(600);
    let settings = std::fs::read_to_string(app.folder.path().join("data/turnproof.toml")).unwrap();
    let script = format!("print(open('{}/version').read())", app.folder.path().display());
    app.configure(&format!("{settings}\nversion_args = ['-c', {script:?}]\nhome_files = {{ '.mine/settings' = 'model={{model}}' }}"));
    app.save("version", "1.0");
    let mock = Mock::start(|call| match call.number {
        0 => reply(
            &(writing("solution.py", RIGHT)
                + "print((Path.home() / '.mine/settings').read_text())"),
        ),
        1 => error(401, "no such key"),
        _ => reply("pass"),
    })
    .await;
    let id = run(&app, &mock, "starter", "").await.id();
    assert_eq!(app.rows(&id).await[0]["reply"], "model=mock\n");
    assert_eq!(app.report(&id).await["manifest"]["agent"]["version"], "1.0");

    app.save("version", "1.1");
    app.call(&format!("resume {id}")).await.assert_refused(1, "began with version \"1.0\"");
    app.save("version", "1.0");
    app.call(&format!("resume {id}")).await.assert_refused(0, "");
}
