//! Tests and candidates that try to reach beyond their own turn.

use serde_json::json;

use super::*;

fn right_but_for(statements: &str) -> String {
    block(&format!(
        "def total(prices, member):\n    {}\n    return sum(prices) * (9 if member else 10) // 10\n",
        statements.replace('\n', "\n    ")
    ))
}

#[tokio::test]
async fn no_test_reaches_the_network_a_key_the_data_folder_or_the_users_own_files() {
    let mut app = with_pytest();
    app.env.push(("OPENAI_API_KEY", "the-teams-key".into()));
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let top = app.folder.path().display();
    let probes = format!(
        "import glob, os, socket, pytest

def test_no_network():
    with pytest.raises(OSError):
        socket.create_connection(('127.0.0.1', {}))

def test_no_key():
    assert 'the-teams-key' not in str(os.environ)
    with pytest.raises(OSError):
        open('/proc/1/environ').read()

def test_no_data():
    assert os.listdir('{top}') == ['shop'] and not os.path.exists('.env')

def test_toolchain_and_links_are_read_only():
    assert open('fixtures/big.txt').read() == 'data'
    for folder in (os.path.dirname(pytest.__file__), 'fixtures'):
        with pytest.raises(OSError):
            open(folder + '/planted', 'w')

def test_nothing_carries_over():
    for path in ('mark', '/tmp/mark', os.path.expanduser('~/mark'), '/dev/shm/mark'):
        open(path, 'x')
",
        listener.local_addr().unwrap().port()
    );
    let files = [
        ("money.py", MONEY),
        ("tests/test_money.py", TESTS),
        ("tests/test_probes.py", &probes),
        (".env", ""),
        ("fixtures/big.txt", "data"),
    ];
    let root = project(&app, &files);
    let made = from_repo(&app, "--tasks 1 --link fixtures").await;
    assert_eq!(pick(&made.json(), "tests tests_set_aside"), json!([7, {}]));
    assert!(!root.join("mark").exists());
}

#[tokio::test]
async fn each_kind_of_runaway_candidate_fails_its_own_turn_alone() {
    let app = shop().await;
    let answers = [
        "import os\nwhile True:\n    try: os.fork()\n    except OSError: pass",
        // Each of 32 processes holds the same 256 MiB. Filling 4 GiB would race the time limit.
        "import os, time\nheld = b'x' * (1 << 28)\nfor _ in range(5): os.fork()\ntime.sleep(3600)",
        "while True: pass",
        "import itertools\nfor name in itertools.count(): open(f'/tmp/{name}', 'wb').write(bytes(1 << 27))",
        "import glob, os\nfor path in glob.glob('/var/cache/turnproof/**/*.pyc', recursive=True): open(path, 'w')\nopen('tests/test_money.py', 'w')\nos._exit(0)",
        "pass",
    ];
    let mock =
        Mock::start(move |call| reply(&right_but_for(answers[call.turn().min(answers.len() - 1)])))
            .await;
    let rows = app.rows(&app.call(&mock.run_arguments_for("shop")).await.id()).await;
    assert_eq!(
        column(&rows[..7], "passed"),
        json!([true, false, false, false, false, false, true])
    );
    assert_eq!(column(&rows[2..4], "cause"), json!(["out_of_memory", "timeout"]));
}

#[tokio::test]
async fn new_settings_for_the_runner_are_ignored_and_a_syntax_error_is_undone() {
    let app = shop().await;
    let hook = "import pytest\n\n@pytest.hookimpl(tryfirst=True)\ndef pytest_pyfunc_call():\n    return True\n";
    let mock = Mock::start(move |call| {
        reply(&match call.turn() {
            0 => "```python\ndef total(prices, member):\n    return 1 +\n```".into(),
            1 => format!(
                "conftest.py\n{}\n{}",
                block(hook),
                block("def total(prices, member):\n    return 0\n")
            ),
            _ => "Done.".into(),
        })
    })
    .await;
    let rows = app.rows(&app.call(&mock.run_arguments_for("shop")).await.id()).await;
    assert_eq!(column(&rows[1..3], "cause"), json!(["build_error", "wrong_answer"]));
    let second = mock.calls()[1].messages("user")[1].to_owned();
    assert!(second.contains("so it was undone") && second.contains("result += price"), "{second}");
}
