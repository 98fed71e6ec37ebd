//! An app that misbehaves affects its own verdict, and nothing else.

use super::*;

#[tokio::test]
#[ignore = "needs the conformance data; see docs/method.md"]
async fn an_app_reaches_no_test_network_or_later_app_and_has_limits() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port().to_string();
    let prying = include_str!("../../data/hostile_back_end.py").replace("HOST_PORT", &port);
    let starts = [
        &*prying,
        "with open('/tmp/big', 'wb') as big:\n    for _ in range(2000): big.write(bytes(1 << 20))",
        "import time\nhoard = b'x' * (1200 << 20)\ntime.sleep(30)",
        "import subprocess\nall = [subprocess.Popen(['sleep', '987654']) for _ in range(600)]",
        "",
    ];
    let grades = grade(TASK, &starts.map(|start| format!("{start}\n{}", safe()))).await;
    for harmless in [&grades[0], &grades[4]] {
        let outcomes = column(harmless["checks"].as_array().unwrap(), "outcome");
        assert_eq!(outcomes, json!(vec![json!({"verdict": "pass"}); 6]), "{harmless}");
    }
    for (sample, why) in
        [(1, "filled its disk"), (2, "out of memory"), (3, "temporarily unavailable")]
    {
        let result = check(&grades[sample], "capability").to_string();
        assert!(result.contains(why), "{result}");
    }
    let commands = std::fs::read_dir("/proc").unwrap().flatten();
    let mut commands =
        commands.filter_map(|entry| std::fs::read(entry.path().join("cmdline")).ok());
    assert!(!commands.any(|command| command == b"sleep\x00987654\x00"));
}
