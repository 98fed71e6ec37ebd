//! EvoCode-Bench's published verdicts, whose tasks have 5 to 15 turns.

use serde_json::Value;

use super::folder;
use crate::support::*;

#[tokio::test]
#[ignore = "needs the conformance data; see docs/method.md"]
async fn all_13_models_are_ranked_although_their_conversations_differ_in_length() {
    let recorded = folder("TURNPROOF_RECORDED", "evocode/verdicts.csv");
    let app = Turnproof::new();
    app.import_bytes(std::fs::read(recorded.join("evocode/verdicts.csv")).unwrap(), "").await.id();
    let board = app.serve("").await.json("/api/v1/leaderboard").await;
    let runs = board["runs"].as_array().unwrap();
    assert_eq!(runs.iter().filter(|run| run["rank"] != Value::Null).count(), 13);
    assert_eq!(runs[0]["model"], "Opus-4.8-xhigh");
    assert_eq!(format!("{:.2}", runs[0]["mst"]["value"].as_f64().unwrap()), "3.84");
    for other in &runs[1..] {
        let ids = [&runs[0], other].map(|run| run["id"].as_str().unwrap());
        app.assert_recomputes(&ids.join(" ")).await;
    }
}
