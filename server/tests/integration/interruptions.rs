//! Pausing, cancelling, signals and crashes lose nothing that was paid for.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::response::Response;
use serde_json::{Value, json};
use tokio::sync::watch;
use turnproof_domain::RunId;
use turnproof_store::Store;

use crate::support::*;

fn script(call: &Call) -> Response {
    if call.body["model"] == "judge" {
        return call.say("YES");
    }
    let code = if call.turn() % 4 == 2 { WRONG } else { RIGHT };
    let text = format!("{code}# {}", call.turn());
    call.wire.answer(Said { input: 100 * (call.turn() as u64 + 1), ..Said::whole(&text) })
}

/// The export and the judge's totals, without ids, times, the mock's port and unanswered calls.
async fn record(app: &Turnproof, mock: &Mock) -> Vec<Value> {
    let id = app.newest_run().await;
    let export =
        app.call(&format!("export {id}")).await.stdout.replace(&id, "").replace(&mock.url, "");
    let mut rows: Vec<Value> =
        export.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    rows.iter_mut().for_each(|row| drop(row["latency_ms"].take()));
    rows[0]["lost_calls"].take();
    let mut report = app.report(&id).await;
    for spend in ["usage", "judge_usage"] {
        report[spend]["unconfirmed"].take();
    }
    rows.push(pick(&report, "usage judge_usage"));
    rows
}

/// How many replies, of the model and of the judge, are stored.
async fn stored(store: &Store, id: &str) -> u32 {
    let run = store.run(&RunId(id.into())).await.unwrap().unwrap();
    let answered = store.judge_usage(&run).await.unwrap().calls;
    let unstored = store.lost_judge_calls(&run).await.unwrap();
    let unstored = unstored.iter().filter(|call| call.is_confirmed).count() as u32;
    store.traces(&run).await.unwrap()[0].steps.len() as u32 + answered.saturating_sub(unstored)
}

/// Each call is killed on its way. Then the run is killed once the reply is stored, at a seeded
/// moment of the grading that follows, and now and then again while it resumes.
#[tokio::test]
async fn a_run_killed_at_every_step_ends_as_an_undisturbed_one() {
    let options = |mock: &Mock| {
        format!("{} {ONE_TASK} --provider anthropic --judge-model judge", mock.run_arguments())
    };
    let (calm, steady) = (Turnproof::new(), Mock::start(script).await);
    calm.call(&options(&steady)).await.assert_refused(0, "");
    let needed = steady.calls();
    assert!(needed.iter().any(|call| call.body["model"] == "judge"));

    let may_answer = Arc::new(AtomicBool::new(false));
    let answered = Arc::new(Mutex::new(HashMap::<String, u32>::new()));
    let (permit, counts) = (may_answer.clone(), answered.clone());
    let mock = Mock::start(move |call| {
        permit.swap(false, Ordering::SeqCst).then(|| {
            *counts.lock().unwrap().entry(call.body.to_string()).or_default() += 1;
            script(call)
        })
    })
    .await;
    let (app, mut draws) = (Turnproof::new(), fastrand::Rng::with_seed(6));
    let mut process = app.spawn(&options(&mock));
    until(async || !mock.calls().is_empty()).await;
    let id = app.newest_run().await;
    let (resume, store) = (
        format!("resume {id}"),
        Store::open(&app.folder.path().join("data/turnproof.db")).await.unwrap(),
    );
    for (step, call) in needed.iter().enumerate() {
        until(async || mock.calls().last().unwrap().body == call.body).await;
        process.kill().await.unwrap();
        may_answer.store(true, Ordering::SeqCst);
        process = app.spawn(&resume);
        while stored(&store, &id).await <= step as u32 {
            assert!(process.try_wait().unwrap().is_none() || step + 1 == needed.len());
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        for _ in 0..=u8::from(step % 3 == 0) {
            tokio::time::sleep(Duration::from_millis(1 << draws.u8(0..9))).await;
            process.kill().await.unwrap();
            process = app.spawn(&resume);
        }
    }
    assert!(process.wait().await.unwrap().success());
    assert_eq!(record(&app, &mock).await, record(&calm, &steady).await);
    let once: HashMap<_, _> = needed.iter().map(|call| (call.body.to_string(), 1)).collect();
    assert_eq!(*answered.lock().unwrap(), once);
    let mut asked: Vec<_> = mock.calls().into_iter().map(|call| call.body).collect();
    asked.dedup();
    assert_eq!(asked, needed.into_iter().map(|call| call.body).collect::<Vec<_>>());
}

#[tokio::test]
async fn killed_at_turn_6_and_again_while_resuming_buys_no_stored_turn_twice() {
    for wire in WIRES {
        let mock =
            Mock::start(|call| (![6, 7].contains(&call.number)).then(|| call.say(RIGHT))).await;
        let app = Turnproof::new();
        let mut process =
            app.spawn(&format!("{} {ONE_TASK} {}", mock.run_arguments(), wire.option()));
        until(async || mock.calls().len() == 7).await;
        let id = app.newest_run().await;
        let resume = format!("resume {id}");
        app.call(&resume).await.assert_refused(1, "is busy");
        process.kill().await.unwrap();
        assert_eq!(pick(&app.runs().await[0], "state progress/passed"), json!(["paused", 6]));

        process = app.spawn(&resume);
        until(async || mock.calls().len() == 8).await;
        process.kill().await.unwrap();
        assert_eq!(app.call(&resume).await.status, 0);
        assert_eq!(
            pick(
                &app.report(&id).await,
                "mst/value usage/input_tokens usage/output_tokens usage/unconfirmed"
            ),
            json!([10.0, 1000, 100, 2])
        );
        assert_eq!(
            mock.calls().iter().map(Call::turn).collect::<Vec<_>>(),
            [0, 1, 2, 3, 4, 5, 6, 6, 6, 7, 8, 9]
        );
    }
}

/// Holds back the third reply until it is released.
async fn slow_at_turn_2() -> (Mock, watch::Sender<bool>) {
    let (release, released) = watch::channel(false);
    let mock = Mock::start(move |call| {
        let (mut released, whole) = (released.clone(), reply(RIGHT));
        if call.number != 2 {
            return whole;
        }
        Response::new(Body::from_stream(futures_util::stream::once(async move {
            drop(released.wait_for(|released| *released).await);
            to_bytes(whole.into_body(), usize::MAX).await
        })))
    })
    .await;
    (mock, release)
}

#[tokio::test]
async fn a_signal_a_pause_or_a_cancellation_stores_the_reply_on_its_way_and_sends_no_more() {
    for (how, state) in
        [("INT", "paused"), ("TERM", "paused"), ("pause", "paused"), ("cancel", "cancelled")]
    {
        let (app, (mock, release)) = (Turnproof::new(), slow_at_turn_2().await);
        let mut process = app.spawn(&format!("{} {ONE_TASK}", mock.run_arguments()));
        until(async || mock.calls().len() == 3).await;
        let id = app.newest_run().await;
        match how {
            "INT" | "TERM" => signal(&process, how),
            _ => app.call(&format!("{how} {id}")).await.assert_refused(0, ""),
        }
        until(async || app.runs().await[0]["state"] == state).await;
        release.send_replace(true);
        assert_eq!(process.wait().await.unwrap().code(), Some(1));
        assert_eq!(
            (pick(&app.runs().await[0], "state progress/passed"), mock.calls().len()),
            (json!([state, 3]), 3)
        );
        let resumed = app.call(&format!("resume {id}")).await;
        assert_eq!(
            (resumed.status, mock.calls().len()),
            if how == "cancel" { (1, 3) } else { (0, 10) }
        );
    }
}

#[tokio::test]
async fn a_pause_ends_the_wait_for_a_retry() {
    let (app, mock) = (Turnproof::new(), Mock::start(|call| call.wire.wait(100)).await);
    let mut process = app.spawn(&format!("{} {ONE_TASK}", mock.run_arguments()));
    until(async || mock.calls().len() == 1).await;
    app.call(&format!("pause {}", app.newest_run().await)).await;
    process.wait().await.unwrap();
    assert_eq!(mock.calls().len(), 1);
}

#[tokio::test]
async fn a_restarted_server_goes_on_with_its_own_runs_unless_they_were_paused() {
    for (how, calls) in [("KILL", 11), ("TERM", 10), ("pause", 3), ("pause when it is down", 3)] {
        let (app, (mock, release)) = (Turnproof::new(), slow_at_turn_2().await);
        let endpoint = format!("--endpoint e={}", mock.url);
        let mut server = app.serve(&endpoint).await;
        server
            .post(
                "/api/v1/runs",
                &json!({"endpoint": "e", "model": "m", "suites": ["starter"], "limit": 1}),
            )
            .await;
        until(async || mock.calls().len() == 3).await;
        let id = app.newest_run().await;
        if how == "pause" {
            server.post(&format!("/api/v1/runs/{id}/pause"), &json!({})).await;
        }
        signal(&server.process, if how == "TERM" { how } else { "KILL" });
        until(async || app.runs().await[0]["state"] == "paused").await;
        release.send_replace(true);
        server.process.wait().await.unwrap();
        if how.ends_with("down") {
            app.call(&format!("pause {id}")).await;
        }

        app.serve(&endpoint)
            .await
            .until_state(&id, if how.starts_with("pause") { "paused" } else { "complete" })
            .await;
        assert_eq!(mock.calls().len(), calls, "{how}");
    }
}

#[tokio::test]
async fn a_complete_run_returns_to_the_leaderboard_when_the_process_filling_its_gaps_dies() {
    let is_resumed = Arc::new(AtomicBool::new(false));
    let resumed = is_resumed.clone();
    let mock = Mock::start(move |call| match call.is_about("clamp_all") && call.turn() == 1 {
        true => (!resumed.load(Ordering::Relaxed)).then(|| error(500, "down")),
        false => Some(reply(RIGHT)),
    })
    .await;
    let app = Turnproof::new();
    let (id, server) = (app.run(&mock, "--limit 2").await.id(), app.serve("").await);
    assert!(server.page("/").await.contains(&id));

    is_resumed.store(true, Ordering::Relaxed);
    let (calls, mut resuming) = (mock.calls().len(), app.spawn(&format!("resume {id}")));
    until(async || mock.calls().len() > calls).await;
    assert!(!server.page("/").await.contains(&id));
    resuming.kill().await.unwrap();
    assert!(server.page("/").await.contains(&id));
}
