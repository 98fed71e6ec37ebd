use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};
use tokio::process::{Child, Command};

use crate::support::*;

/// A real `nats-server`, whose messages can be 8 KiB.
struct Nats {
    home: Turnproof,
    process: Child,
    port: u16,
}

impl Nats {
    async fn start(home: Turnproof, settings: &str) -> Self {
        home.save(
            "nats.conf",
            format!("max_payload: 8192\njetstream {{ store_dir: store }}\n{settings}"),
        );
        let process = Self::spawn(&home, -1);
        let log = || std::fs::read_to_string(home.folder.path().join("log")).unwrap_or_default();
        until(async || log().contains("Server is ready")).await;
        let port = log()
            .split("client connections on 127.0.0.1:")
            .nth(1)
            .unwrap()
            .lines()
            .next()
            .unwrap()
            .parse()
            .unwrap();
        Self { home, process, port }
    }

    fn spawn(home: &Turnproof, port: i32) -> Child {
        let mut command = Command::new("nats-server");
        command
            .args(["-c", "nats.conf", "-l", "log", "-a", "127.0.0.1", &format!("--port={port}")])
            .current_dir(&home.folder)
            .kill_on_drop(true);
        command
            .env("PATH", format!("{}:/usr/sbin", std::env::var("PATH").unwrap()))
            .spawn()
            .expect("`make test` installs nats-server")
    }

    async fn restart(&mut self, keeps_its_files: bool) {
        self.process.kill().await.unwrap();
        if !keeps_its_files {
            std::fs::remove_dir_all(self.home.folder.path().join("store")).unwrap();
        }
        self.process = Self::spawn(&self.home, self.port.into());
    }

    fn option(&self) -> String {
        format!("--nats nats://127.0.0.1:{}", self.port)
    }
}

/// Without bubblewrap on its path, so that it could not grade by itself.
fn without_a_sandbox() -> Turnproof {
    let python = std::process::Command::new("sh")
        .args([
            "-c",
            "[ -x /usr/bin/python3 ] && echo /usr/bin/python3 || python3 -c 'import sys; \
             print(sys.executable)'",
        ])
        .output()
        .unwrap();
    let python = std::env::var("TURNPROOF_PYTHON")
        .unwrap_or_else(|_| String::from_utf8(python.stdout).unwrap().trim().into());
    Turnproof {
        env: vec![("PATH", "/nowhere".into()), ("TURNPROOF_PYTHON", python)],
        ..Turnproof::new()
    }
}

/// This machine's Python under another version.
fn with_another_python() -> Turnproof {
    let mut machine = Turnproof::new();
    let real = &without_a_sandbox().env[1].1;
    machine.save("python", format!("#!/bin/sh\n{real} \"$@\" | sed 's/\"version\": \"/&9/'"));
    let python = machine.folder.path().join("python");
    std::fs::set_permissions(&python, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    // So that it finds its packages, and downloads none.
    let cache = machine.folder.path().join("cache");
    std::fs::create_dir(&cache).unwrap();
    for folder in std::fs::read_dir(turnproof_sandbox::cache_dir()).unwrap().flatten() {
        let name = folder.file_name().to_string_lossy().replace("packages-", "packages-9");
        std::os::unix::fs::symlink(folder.path(), cache.join(name)).unwrap();
    }
    machine.env = vec![
        ("TURNPROOF_PYTHON", python.display().to_string()),
        ("TURNPROOF_CACHE_DIR", cache.display().to_string()),
    ];
    machine
}

fn timeless(mut rows: Vec<Value>) -> Vec<Value> {
    rows.iter_mut().for_each(|row| row["latency_ms"] = Value::Null);
    rows
}

#[tokio::test]
async fn killing_a_worker_and_restarting_the_broker_gives_the_same_export_as_local_grading() {
    upset_a_run(true).await;
}

#[tokio::test]
async fn a_broker_that_loses_its_files_changes_no_verdict_either() {
    upset_a_run(false).await;
}

async fn upset_a_run(broker_keeps_its_files: bool) {
    let is_under_way = Arc::new(AtomicBool::new(false));
    let under_way = is_under_way.clone();
    let mock = Mock::start(move |call| {
        // Every program is new, takes a while, and is too large for one message.
        let code = if call.turn() % 3 == 2 { WRONG } else { RIGHT }.replace(
            "    return",
            &format!("    _ = {:?}, {}, pause\n    return", "x".repeat(20_000), call.turn()),
        );
        under_way.store(call.turn() >= 2, Ordering::Relaxed);
        reply(&block(&format!("import time\npause = time.sleep(0.2)\n{code}")))
    })
    .await;
    let options = format!("{ONE_TASK} --samples 3");
    let local = Turnproof::new();
    let expected = timeless(local.rows(&local.run(&mock, &options).await.id()).await);
    assert_eq!(column(&expected[..3], "passed"), json!([true, true, false]));

    let (mut nats, app, machine) =
        (Nats::start(Turnproof::new(), "").await, without_a_sandbox(), Turnproof::new());
    let [mut first, _second] = ["first", "second"]
        .map(|name| machine.spawn(&format!("worker --name {name} {}", nats.option())));
    let server = app.serve(&nats.option()).await;
    let workers =
        async || server.json("/api/v1/workers").await["workers"].as_array().unwrap().clone();
    until(async || workers().await.len() == 2).await;
    is_under_way.store(false, Ordering::Relaxed);
    let mut run = app.spawn(&format!("{} {options} {}", mock.run_arguments(), nats.option()));
    until(async || is_under_way.load(Ordering::Relaxed)).await;
    first.kill().await.unwrap();
    nats.restart(broker_keeps_its_files).await;
    assert!(run.try_wait().unwrap().is_none());

    assert!(run.wait().await.unwrap().success());
    assert_eq!(timeless(app.rows(&app.newest_run().await).await), expected);
    assert!(!machine.folder.path().join("data").exists());
    assert!(
        server.page("/workers").await.contains("second")
            && server.page("/metrics").await.contains("turnproof_broker_up 1")
    );
}

#[tokio::test]
async fn a_worker_with_another_python_is_refused_and_listed() {
    let (nats, app) = (Nats::start(Turnproof::new(), "").await, without_a_sandbox());
    let server = app.serve(&nats.option()).await;
    let machine = with_another_python();
    machine
        .call(&format!("worker --name odd {}", nats.option()))
        .await
        .assert_refused(1, "this worker is refused");
    assert_eq!(
        pick(&server.json("/api/v1/workers").await, "workers/0/name workers/0/state"),
        json!(["odd", "refused"])
    );
    assert!(server.page("/workers").await.contains("No worker is ready"));
}

#[tokio::test]
async fn a_worker_that_cannot_install_the_packages_takes_no_job() {
    let nats = Nats::start(Turnproof::new(), "").await;
    let mut machine = Turnproof::new();
    machine.go_offline();
    machine
        .call(&format!("worker {}", nats.option()))
        .await
        .assert_refused(1, "could not grade as others do");
}

#[tokio::test]
async fn a_worker_at_work_outlasts_a_command_with_another_python() {
    let (nats, app, machine) =
        (Nats::start(Turnproof::new(), "").await, without_a_sandbox(), Turnproof::new());
    let mut worker = machine.spawn(&format!("worker {}", nats.option()));
    let check = format!("suite check mtsec-starter --json {}", nats.option());
    assert_eq!(app.call(&check).await.json()["passed"], 6);

    let (odd, mock) = (with_another_python(), Mock::start(|_| reply(RIGHT)).await);
    odd.run(&mock, &nats.option()).await.assert_refused(1, "no worker");
    assert_eq!((mock.calls().len(), worker.try_wait().unwrap()), (0, None));
}

#[tokio::test]
async fn a_broker_can_ask_for_a_password_and_a_certificate() {
    let home = Turnproof::new();
    let made = "for name in ca other; do openssl req -x509 -newkey rsa:2048 -nodes -subj \
                /CN=$name -keyout $name.key -out $name.pem; done
        openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=own -CA ca.pem -CAkey ca.key -keyout \
                own.key -out own.pem -addext subjectAltName=IP:127.0.0.1 -addext \
                basicConstraints=critical,CA:FALSE";
    assert!(
        Command::new("sh")
            .args(["-ec", made])
            .current_dir(&home.folder)
            .stderr(Stdio::null())
            .status()
            .await
            .unwrap()
            .success()
    );
    let settings = "authorization { user: team, password: \"p@ss-word\" }\ntls { cert_file: \
                    own.pem, key_file: own.key, ca_file: ca.pem, verify: true }";
    let nats = Nats::start(home, settings).await;
    let options = |password, authority| {
        format!(
            "--nats tls://team:{password}@127.0.0.1:{} --nats-ca {authority}.pem --nats-cert \
             own.pem --nats-key own.key",
            nats.port
        )
    };
    for wrong in [options("wrong-word", "ca"), options("p%40ss-word", "other")] {
        let refused = nats.home.call(&format!("worker {wrong}")).await;
        refused.assert_refused(1, "NATS could not be reached");
        assert!(!refused.stderr.contains("-word"));
    }
    let _worker = nats.home.spawn(&format!("worker {}", options("p%40ss-word", "ca")));
    let checked = nats
        .home
        .call(&format!("suite check mtsec-starter --json {}", options("p%40ss-word", "ca")))
        .await;
    assert_eq!(checked.json()["passed"], 6);
}

#[tokio::test]
async fn a_repositorys_job_goes_only_to_a_worker_with_its_toolchain() {
    let nats = Nats::start(Turnproof::new(), "").await;
    let app = crate::repositories::shop().await;
    let mock = Mock::start(|call| {
        reply(&block(&format!("def total(prices, member):\n    return {}\n", call.turn())))
    })
    .await;
    let arguments = format!("{} {}", mock.run_arguments_for("shop"), nats.option());

    let mut lacking = Turnproof::new();
    lacking.env.push(("PATH", "/usr/bin:/bin".into()));
    let _lacking = lacking.spawn(&format!("worker {}", nats.option()));
    let refused = app.call(&arguments).await;
    assert!(
        refused.status != 0 && refused.stderr.contains("no worker has this suite's toolchain"),
        "{}",
        refused.stderr
    );
    assert!(mock.calls().is_empty());

    let mut matching = Turnproof::new();
    matching.env.push(app.env[0].clone());
    let _matching = matching.spawn(&format!("worker {}", nats.option()));
    let rows = app.rows(&app.call(&arguments).await.id()).await;
    assert_eq!(column(&rows[..3], "cause"), json!([null, "wrong_answer", "wrong_answer"]));
}
