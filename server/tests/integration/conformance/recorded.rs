use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::*;

/// Loads every core until it is dropped.
struct Load(Arc<AtomicBool>);

impl Load {
    fn start() -> Self {
        let busy = Arc::new(AtomicBool::new(true));
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            let busy = busy.clone();
            std::thread::spawn(move || while busy.load(Ordering::Relaxed) {});
        }
        Self(busy)
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        self.0.store(false, Ordering::Relaxed);
    }
}

/// `explained` has the tasks where `docs/method.md` says why we differ.
async fn agrees_with(set: &str, tasks: usize, explained: &[&str]) {
    let file = format!("evalplus/{set}/eval_results.json");
    let app = with_datasets();
    let recorded = folder("TURNPROOF_RECORDED", &file);
    let published: Value =
        serde_json::from_slice(&std::fs::read(recorded.join(file)).unwrap()).unwrap();
    let published = published["eval"].as_object().unwrap();
    let rows: Vec<_> = published
        .iter()
        .map(|(id, samples)| json!({"task_id": id, "turn": 0, "code": samples[0]["solution"]}))
        .collect();
    let id = app.import(&rows, "--model recorded --regrade").await.id();
    let checks = async || -> BTreeMap<String, Value> {
        app.rows(&id)
            .await
            .iter()
            .map(|row| (row["task_id"].as_str().unwrap().into(), row["checks"].clone()))
            .collect()
    };
    let ours = checks().await;

    let differs = |task: &&String| {
        let theirs = |key| published[*task][0][format!("{key}_status")] == "pass";
        ["base", "plus"]
            .into_iter()
            .any(|key| ours[*task][key] != if theirs(key) { "pass" } else { "fail" })
    };
    let differing: Vec<_> = ours.keys().filter(differs).collect();
    say(&format!(
        "{set}: {} of {tasks} agree on both checks; not {differing:?}",
        ours.len() - differing.len()
    ));
    assert_eq!(ours.len(), tasks);
    assert!(differing.iter().all(|task| explained.contains(&task.as_str())), "{differing:?}");

    let _load = Load::start();
    assert_eq!(app.call(&format!("grade {id}")).await.status, 0);
    let changed: Vec<_> =
        checks().await.into_iter().filter(|(task, now)| ours[task] != *now).collect();
    assert_eq!(changed, []);
}

#[tokio::test]
#[ignore = "needs the conformance data; see docs/method.md"]
async fn the_published_humaneval_verdicts_are_reproduced_even_under_load() {
    agrees_with("llama-3.1-70b-humaneval", 164, &[]).await;
}

#[tokio::test]
#[ignore = "needs the conformance data; see docs/method.md"]
async fn the_published_mbpp_verdicts_are_reproduced_even_under_load() {
    agrees_with("deepseek-coder-6.7b-mbpp", 378, &["Mbpp/160"]).await;
}
