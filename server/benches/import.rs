//! How the time and memory of `turnproof import` grow with ten times the turns.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;

const TASKS: u32 = 542;
const REPEATS: usize = 3;

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut costs = Vec::new();
    for samples in [1, 10] {
        let file = folder.path().join("turns.jsonl");
        write_turns(&file, samples)?;
        let mut tries = (0..REPEATS).map(|_| import(&file)).collect::<Result<Vec<_>>>()?;
        tries.sort();
        let (time, kilobytes) = tries[REPEATS / 2];
        println!(
            "{} turns, {} MB: {time:.2?}, {} MB of memory",
            TASKS * samples * 10,
            fs::metadata(&file)?.len() >> 20,
            kilobytes >> 10
        );
        costs.push((time.as_secs_f64(), kilobytes as f64));
    }
    println!(
        "ratios: {:.1} in time, {:.2} in memory",
        costs[1].0 / costs[0].0,
        costs[1].1 / costs[0].1
    );
    Ok(())
}

/// Every reply differs, and is about a kilobyte.
fn write_turns(path: &Path, samples: u32) -> Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    for number in 0..TASKS * samples * 10 {
        let (task, sample, turn) = (number / 10 % TASKS, number / 10 / TASKS, number % 10);
        let row = json!({
            "model": "benchmark",
            "task_id": format!("Task/{task}"),
            "sample": sample,
            "turn": turn,
            "instruction": format!("Apply refinement number {} to the code.", number % 150),
            "reply": format!("value_{number} = compute(items, {number})\n").repeat(28),
            "passed": number % 7 > 0,
            "followed": number % 3 > 0,
        });
        writeln!(file, "{row}")?;
    }
    Ok(file.flush()?)
}

/// The time taken, and the peak resident memory in kilobytes.
fn import(file: &Path) -> Result<(Duration, u64)> {
    let (data, started, mut peak) = (tempfile::tempdir()?, Instant::now(), None);
    let mut command = Command::new(env!("CARGO_BIN_EXE_turnproof"));
    let mut process = command
        .arg("import")
        .arg(file)
        .arg("--data-dir")
        .arg(data.path())
        .stdout(Stdio::null())
        .spawn()?;
    let status = loop {
        let about = fs::read_to_string(format!("/proc/{}/status", process.id()))?;
        let line = about.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        peak = peak.max(line.and_then(|line| line.split_whitespace().next()?.parse().ok()));
        if let Some(status) = process.try_wait()? {
            break status;
        }
        std::thread::sleep(Duration::from_millis(2));
    };
    ensure!(status.success(), "the import failed");
    Ok((started.elapsed(), peak.context("no reading of memory was taken")?))
}
