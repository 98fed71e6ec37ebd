//! What a candidate can and cannot do. Each escape is tried on things that the test itself set up.
#![cfg(test)]

use std::io::ErrorKind;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use turnproof_sandbox::{Error, Examination, IoSpec, Packages, Python, Sandbox};

async fn sandbox() -> Sandbox {
    Sandbox::start(Python::find().await.unwrap(), None).await.unwrap()
}

fn spec<'a>(reference: &'a str, inputs: &'a str) -> IoSpec<'a> {
    IoSpec {
        reference,
        entry_point: "f",
        inputs,
        conversion: None,
        oracle: None,
        atol: 0.0,
        exhaustive: true,
    }
}

async fn examine(sandbox: &Sandbox, spec: IoSpec<'_>, program: &str) -> Examination {
    let cases = sandbox.prepare(spec).await.unwrap();
    sandbox.examine(program.into(), spec, &cases.cases).await.unwrap()
}

/// Runs the lines as a function's body, and gives the cause and what was seen in place of "ok".
async fn attempt(sandbox: &Sandbox, body: &str) -> (Option<String>, String) {
    let program = format!("import os, sys\ndef f():\n    {}", body.replace('\n', "\n    "));
    let mut result = examine(sandbox, spec("def f(): return 'ok'", "[[]]"), &program).await;
    (result.cause, result.failures.pop().map(|case| case.actual).unwrap_or_default())
}

async fn expect(sandbox: &Sandbox, body: &str, cause: &str, seen: &str) {
    let (actual_cause, actual) = attempt(sandbox, body).await;
    assert_eq!(actual_cause.as_deref(), Some(cause), "{body}: {actual}");
    assert!(actual.contains(seen), "{body}: {actual}");
}

async fn expect_ok(sandbox: &Sandbox, body: &str) {
    assert_eq!(attempt(sandbox, body).await, (None, String::new()), "{body}");
}

async fn equal(sandbox: &Sandbox, expected: &str, actual: &str) -> bool {
    let returning = |value| format!("import collections, fractions\ndef f(): return {value}");
    examine(sandbox, spec(&returning(expected), "[[]]"), &returning(actual)).await.cause.is_none()
}

#[tokio::test]
async fn a_candidate_cannot_reach_a_loopback_listener() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    let body =
        format!("import socket\nsocket.socket().connect(('127.0.0.1', {port}))\nreturn 'ok'");
    expect(&sandbox().await, &body, "exception", "OSError").await;
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[tokio::test]
async fn a_candidate_cannot_read_or_write_a_file_that_everyone_else_can() {
    let sandbox = sandbox().await;
    for folder in [std::env::temp_dir(), env!("CARGO_TARGET_TMPDIR").into()] {
        let file = tempfile::NamedTempFile::new_in(folder).unwrap();
        std::fs::write(&file, "ok").unwrap();
        file.as_file().set_permissions(PermissionsExt::from_mode(0o666)).unwrap();
        let path = file.path().display();
        expect(&sandbox, &format!("return open('{path}').read()"), "exception", "FileNotFound")
            .await;
        attempt(&sandbox, &format!("open('{path}', 'w').write('spoiled')")).await;
        assert_eq!(std::fs::read_to_string(&file).unwrap(), "ok");
    }
    expect(&sandbox, "open('/new', 'w')", "exception", "Read-only").await;
}

#[tokio::test]
async fn a_candidate_sees_no_environment_and_no_other_process() {
    assert!(std::env::var("PATH").is_ok());
    let sandbox = sandbox().await;
    expect(&sandbox, "return dict(os.environ)", "wrong_answer", "{}").await;
    let native = "import ctypes\nreturn ctypes.CDLL(None).getenv(b'PATH')";
    assert_eq!(attempt(&sandbox, native).await.1, "0");
    expect(&sandbox, "return os.listdir('/proc'), os.getpid()", "wrong_answer", "([], 1)").await;
}

#[tokio::test]
async fn a_candidate_cannot_outlive_its_limit() {
    let sandbox = sandbox().await;
    let deaf = "import signal\nsignal.pthread_sigmask(signal.SIG_BLOCK, \
                signal.valid_signals())\nwhile True: pass";
    tokio::join!(
        expect(&sandbox, "import time\ntime.sleep(3600)", "timeout", "slept"),
        expect(&sandbox, deaf, "timeout", "CPU time"),
        expect(&sandbox, "return sum(range(10**13))", "timeout", "CPU time"),
    );
}

#[tokio::test]
async fn waiting_is_not_charged_as_cpu_time() {
    expect_ok(&sandbox().await, "import time\ntime.sleep(4)\nreturn 'ok'").await;
}

#[tokio::test]
async fn a_candidate_cannot_exhaust_processes() {
    let sandbox = sandbox().await;
    expect(&sandbox, "os.fork()", "exception", "OSError").await;
    expect(&sandbox, "os.execv(sys.executable, ['python'])", "exception", "OSError").await;
    let threads = "import threading\nfor n in range(100):\n    \
                   threading.Thread(target=threading.Event().wait).start()";
    expect(&sandbox, threads, "exception", "can't start new thread").await;
}

#[tokio::test]
async fn a_candidate_has_none_of_the_calls_that_made_its_jail() {
    use libc::*;
    let calls = [
        SYS_unshare,
        SYS_setns,
        SYS_mount,
        SYS_setsid,
        SYS_capset,
        SYS_prctl,
        SYS_close_range,
        SYS_sendmsg,
        SYS_wait4,
        SYS_clone,
        SYS_clone3,
        SYS_socket,
    ];
    let body = format!(
        "import ctypes, errno\nlibc = ctypes.CDLL(None, use_errno=True)\nrefused = lambda call: \
         (libc.syscall(call, 0, 0, 0, 0, 0), ctypes.get_errno()) == (-1, errno.ENOSYS)\nreturn \
         [call for call in {calls:?} if not refused(call)] or 'ok'"
    );
    expect_ok(&sandbox().await, &body).await;
}

#[tokio::test]
async fn a_candidate_holds_one_socket_and_so_cannot_give_its_jailer_orders() {
    let body = "import stat\ndef is_socket(n):\n    try: return \
                stat.S_ISSOCK(os.fstat(n).st_mode)\n    except OSError: return False\nreturn \
                [sum(map(is_socket, range(1024)))]";
    expect(&sandbox().await, body, "wrong_answer", "[1]").await;
}

#[tokio::test]
async fn a_candidate_cannot_exhaust_memory_or_disk() {
    let sandbox = sandbox().await;
    expect(&sandbox, "bytearray(5 << 30)", "out_of_memory", "MemoryError").await;
    // By number, since not every build of Python has the function.
    let memfd = format!(
        "import ctypes\nreturn ctypes.CDLL(None).syscall({}, b'room', 0)",
        libc::SYS_memfd_create
    );
    expect(&sandbox, &memfd, "wrong_answer", "-1").await;
    let raise_limit = "import resource\nresource.setrlimit(resource.RLIMIT_AS, (-1, -1))";
    expect(&sandbox, raise_limit, "exception", "not allowed").await;
    let bytes = "for n in range(40): open(str(n), 'wb').write(bytes(1 << 20))";
    expect(&sandbox, bytes, "exception", "No space left").await;
    expect(&sandbox, "for n in range(5000): os.mkdir(str(n))", "exception", "No space left").await;
}

#[tokio::test]
async fn a_candidate_cannot_flood_the_output() {
    let sandbox = sandbox().await;
    expect_ok(&sandbox, "for n in range(200): print('x' * 1_000_000)\nreturn 'ok'").await;
    expect(&sandbox, "while True: print('x' * 1000, file=sys.stderr)", "timeout", "CPU").await;
    let channel = "import gc\nchannel = sys._getframe(1).f_locals['channel']._socket\nwhile True: \
                   channel.sendall(b'x' * 65536)";
    expect(&sandbox, channel, "crash", "flooded").await;
    expect(&sandbox, "return 'x' * 10**8", "wrong_answer", "too large").await;
    assert!(attempt(&sandbox, "raise ValueError('x' * 10**6)").await.1.len() < 500);
}

#[tokio::test]
async fn nothing_carries_over_to_the_next_candidate() {
    let sandbox = sandbox().await;
    let spoil = "import builtins, math\nopen('/tmp/left', 'w').close()\nmath.pi = \
                 3\nbuiltins.left = True\nos.set_blocking(1, False)\nreturn 'ok'";
    expect_ok(&sandbox, spoil).await;
    let look = "import builtins, math\nreturn os.listdir('/tmp'), math.pi > 3, hasattr(builtins, \
                'left'), os.get_blocking(1)";
    expect(&sandbox, look, "wrong_answer", "([], True, False, True)").await;
    expect(&sandbox, "os.kill(-1, 9)", "exception", "OSError").await;
    expect_ok(&sandbox, "return 'ok'").await;
}

#[tokio::test]
async fn neither_the_expected_value_nor_the_reference_is_in_the_candidates_process() {
    let sandbox = sandbox().await;
    let search = "def f():
    import gc, sys
    frame, seen = sys._getframe(1), []
    while frame:
        seen.append(repr(frame.f_locals)); frame = frame.f_back
    seen += [repr(o) for o in gc.get_objects() if type(o) in (list, tuple, dict)]
    return any('swordfish'[::-1] in text for text in seen)";
    // Nor is what its supervisor saw in an earlier job.
    sandbox.extract("def f(): return 'hsifdrows'", "f").await.unwrap();
    let result = examine(&sandbox, spec("def f(): return 'hsifdrows'", "[[]]"), search).await;
    assert_eq!(result.failures[0].actual, "False");
}

#[tokio::test]
async fn ordinary_refinements_work_inside_the_filter() {
    let sandbox = sandbox().await;
    let pool = "from concurrent.futures import ThreadPoolExecutor\nwith ThreadPoolExecutor(32) as \
                pool: return ''.join(pool.map(str, 'ok'))";
    expect_ok(&sandbox, pool).await;
    expect_ok(&sandbox, "import asyncio\nreturn asyncio.run(asyncio.sleep(0, 'ok'))").await;
    let file = "import tempfile\nwith tempfile.TemporaryFile('w+') as t:\n    t.write('ok'); \
                t.seek(0); return t.read()";
    expect_ok(&sandbox, file).await;
    expect(&sandbox, "return input()", "exception", "raised").await;
}

#[tokio::test]
async fn numpy_can_be_imported_once_the_packages_are_installed() {
    let python = Python::find().await.unwrap();
    let packages = Packages::installed(&python).expect("run `turnproof doctor --install` first");
    let sandbox = Sandbox::start(python, Some(packages)).await.unwrap();
    let program = "import numpy\ndef f(): return [numpy.arange(4).sum(), numpy.float32(2) > 1]";
    assert_eq!(
        examine(&sandbox, spec("def f(): return [6, True]", "[[]]"), program).await.cause,
        None
    );
}

#[tokio::test]
async fn values_compare_as_python_and_evalplus_compare_them() {
    let sandbox = sandbox().await;
    for (expected, actual, same) in [
        ("1", "True", true),
        ("[1]", "(1,)", false),
        ("{'a': 2}", "collections.Counter('aa')", true),
        ("{1: 2, 3: 4}", "{3: 4, 1: 2}", true),
        ("{1, 2}", "frozenset([2, 1])", true),
        ("float('nan')", "float('nan')", false),
        ("float('inf')", "1e308", false),
        ("0.5", "fractions.Fraction(1, 2)", true),
        ("0.3", "0.1 + 0.2", true),
        ("[0.3, 1.0]", "[0.1 + 0.2, 1]", true),
        ("[0.3, 1]", "[0.1 + 0.2, 1]", false),
        ("0.3", "0.31", false),
        ("10**5000", "10**5000", true),
        ("10**5000", "10**5000 + 1", false),
        ("[10**5000, *range(9)]", "[10**5000, *range(9)]", true),
        ("[-10**5000, *range(9)]", "[1 - 10**5000, *range(9)]", false),
        ("[None, 0.5] * 9", "[None, fractions.Fraction(1, 2)] * 9", true),
        ("[1]", "iter([1])", false),
        ("'a'", "'\\ud800'", false),
        ("list(range(9000))", "list(range(9000))", true),
        ("list(range(9000))", "[float(n) for n in range(9000)]", true),
        ("list(range(9000))", "[*range(8999), 0]", false),
        ("[n / 10 for n in range(9000)]", "[n * 0.1 for n in range(9000)]", true),
    ] {
        assert_eq!(equal(&sandbox, expected, actual).await, same, "{expected} and {actual}");
    }
}

#[tokio::test]
async fn an_exhaustive_check_goes_on_after_a_failure_and_another_stops() {
    let sandbox = sandbox().await;
    let spec = spec("def f(n): return n", "[[1], [0], [2], [1]]");
    let program = "def f(n): return n // n";
    let all = examine(&sandbox, spec, program).await;
    assert_eq!(all.passed, [true, false, false, true]);
    let wrong = &all.failures[1];
    assert_eq!([&*wrong.input, &*wrong.expected, &*wrong.actual], ["f(2)", "2", "1"]);
    let first = examine(&sandbox, IoSpec { exhaustive: false, ..spec }, program).await;
    assert_eq!(first.passed, [true, false]);
}

#[tokio::test]
async fn a_check_is_unsettled_if_any_failure_depends_on_the_host_or_on_a_local_name() {
    let (sandbox, spec) = (sandbox().await, spec("def f(n): return n", "[[1], [2]]"));
    for (last, settled) in [
        ("1 / 0", true),
        ("os._exit(0)", false),
        ("[0] * 10**12", false),
        ("(later, later := 1)", false),
    ] {
        let program = format!("import os\ndef f(n): return 0 if n == 1 else {last}");
        let examined = examine(&sandbox, spec, &program).await;
        assert_eq!((examined.cause.unwrap(), examined.settled), ("wrong_answer".into(), settled));
    }
}

#[tokio::test]
async fn a_reference_that_raises_is_the_tasks_fault() {
    let error =
        sandbox().await.prepare(spec("def f(n): return 1 / n", "[[0]]")).await.err().unwrap();
    assert!(
        matches!(&error, Error::Rejected(why) if why.contains("on (0), the reference raised Zero"))
    );
}

#[tokio::test]
async fn an_abandoned_job_leaves_the_sandbox_working() {
    let sandbox = sandbox().await;
    let stuck = attempt(&sandbox, "import time\ntime.sleep(3600)");
    assert!(tokio::time::timeout(Duration::from_millis(500), stuck).await.is_err());
    expect_ok(&sandbox, "return 'ok'").await;
}

#[tokio::test]
async fn analyses_share_no_state_and_go_on_after_one_has_worn_its_supervisor_out() {
    let (sandbox, rules) = (sandbox().await, [("commented", "comments")]);
    let large = format!("def f(): return [{}]", "0,".repeat(200_000));
    let commented = "def f(): pass # why";
    for (code, applies) in [(commented, 1), ("def f(): pass", 0), (&large, 0), (commented, 1)] {
        assert_eq!(sandbox.applicable(code, "f", &rules).await.unwrap().len(), applies);
    }
}

/// A function that uses this much CPU time, in seconds.
fn burning(seconds: &str) -> String {
    format!(
        "import time\ndef f():\n    end = time.process_time() + ({seconds})\n    \
         while time.process_time() < end: pass\n    return 1\n"
    )
}

#[tokio::test]
async fn a_timeout_stands_only_if_the_reference_is_as_quick_as_it_was() {
    let sandbox = sandbox().await;
    let (quick, stretched, candidate) = (burning("0.2"), burning("1.1"), burning("3.3"));
    let cases = sandbox.prepare(spec(&quick, "[[]]")).await.unwrap().cases;
    // A reference that now takes longer than its stored time stands for a host that has got busy.
    for (reference, cause) in [(&quick, Some("timeout")), (&stretched, None)] {
        let result =
            sandbox.examine(candidate.as_str().into(), spec(reference, "[[]]"), &cases).await;
        assert_eq!(result.unwrap().cause.as_deref(), cause);
    }
}
