//! Every one of an agent's calls passes the meter.

use super::*;

/// Each call costs a cent at this price.
const A_CENT: &str = "price set mock --input 50 --output 500";

/// Has the agent make 60 calls in each turn.
async fn talkative() -> Mock {
    let commands = vec![put(RIGHT); 59];
    Mock::start(move |call| shell(call, &commands)).await
}

async fn cents(app: &Turnproof, id: &str) -> usize {
    (app.report(id).await["usage"]["cost"].as_f64().unwrap() * 100.0).round() as usize
}

#[tokio::test]
async fn a_budget_holds_within_a_turn_and_the_cost_is_the_models_own_count() {
    let (app, mock) = (with_tool_agent(), talkative().await);
    app.call(A_CENT).await;
    let ran = run(&app, &mock, "starter", "--samples 3 --budget 0.05").await;
    ran.assert_refused(1, "over its budget");
    let id = ran.id();
    assert_eq!((mock.calls().len(), cents(&app, &id).await), (5, 5));

    app.call(&format!("resume {id} --budget 2.5")).await.assert_refused(1, "over its budget");
    assert_eq!((mock.calls().len(), cents(&app, &id).await), (250, 250));
    let report = app.report(&id).await;
    assert_eq!(pick(&report, "usage/calls usage/unconfirmed"), json!([250, 0]));
    assert!(
        report["answers"].as_u64() > Some(0) && report["lost_usage"]["calls"].as_u64() >= Some(5)
    );

    let elsewhere = Turnproof::new();
    let copy =
        elsewhere.import_text(&app.call(&format!("export {id}")).await.stdout, "").await.id();
    assert_eq!(elsewhere.report(&copy).await["usage"], report["usage"]);
}

#[tokio::test]
async fn no_call_starts_once_a_pause_a_cancellation_or_archiving_has_returned() {
    for (command, state) in
        [("pause", "paused"), ("cancel", "cancelled"), ("edit --archive", "paused")]
    {
        let (app, mock) = (with_tool_agent(), talkative().await);
        app.call(A_CENT).await;
        let mut driver = app.spawn(&format!("{} --limit 2 --agent mine", mock.run_arguments()));
        until(async || mock.calls().len() > 10).await;
        let id = app.newest_run().await;
        app.call(&format!("{command} {id}")).await.assert_refused(0, "");
        let sent = mock.calls().len();
        driver.wait().await.unwrap();
        assert_eq!((mock.calls().len(), cents(&app, &id).await), (sent, sent), "{command}");
        assert_eq!(app.report(&id).await["state"], state);
    }
}

#[tokio::test]
async fn an_agent_does_not_remember_a_turn_that_was_lost_and_its_record_recomputes() {
    let mock = Mock::start(|call| match call.number {
        3 => error(401, "no such key"),
        _ => shell(call, &[put(RIGHT)]),
    })
    .await;
    let app = with_tool_agent();
    app.call(&format!("{A_CENT} --tier 99:100:1000")).await;
    let id = run(&app, &mock, "starter", "").await.id();
    app.call(&format!("resume {id}")).await.assert_refused(0, "");
    let calls = mock.calls();
    assert_eq!(calls[4].body["messages"], calls[2].body["messages"]);
    // Each of the 21 answered calls is long enough for the tier.
    assert_eq!(cents(&app, &id).await, 42);
    app.assert_recomputes(&id).await;
}

#[tokio::test]
async fn an_estimate_scales_an_agents_turns_and_ignores_a_run_that_made_no_call() {
    let (app, mock) = (with_tool_agent(), Mock::start(|call| shell(call, &[put(RIGHT)])).await);
    let estimate = async || {
        let forecast = run(&app, &mock, "starter", "--dry-run").await.json();
        pick(&forecast, "models/0/measured_on models/0/tokens/output_tokens")
    };
    app.save(
        "agent.py",
        format!(
            "import random; open('solution.py', 'w').write({RIGHT:?} + f'# {{random.random()}}')"
        ),
    );
    run(&app, &mock, "starter", "").await.assert_refused(0, "");
    assert_eq!(estimate().await, json!([null, 2500]));

    app.save("agent.py", include_str!("../../data/tool_agent.py"));
    let id = run(&app, &mock, "starter", "").await.id();
    assert_eq!(estimate().await, json!([id, 200]));
}
