use proptest::collection::{btree_map, vec};
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::runtime::Runtime;
use turnproof_domain::{Provenance, Run};
use turnproof_engine::{Actor, Engine};
use turnproof_formats::export::ExportFormat;
use turnproof_formats::import::{ImportOptions, Upload};

fn check<S: Strategy>(cases: u32, strategy: S, property: impl AsyncFn(&Engine, S::Value)) {
    let (runtime, folder) = (Runtime::new().unwrap(), TempDir::new().unwrap());
    let engine = runtime.block_on(Engine::open(folder.path(), Actor::CommandLine)).unwrap();
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&strategy, |value| {
        runtime.block_on(property(&engine, value));
        Ok(())
    });
    outcome.unwrap();
    let _inside = runtime.enter();
    drop(engine);
}

async fn import(engine: &Engine, content: &[u8]) -> Run {
    let files = [Upload::of_bytes("file", content)];
    engine
        .imports()
        .import(&files, &ImportOptions::default(), &|_, _| ())
        .await
        .unwrap()
        .runs
        .remove(0)
}

/// Rows with gaps, skips, several samples and suites, and awkward text.
fn turn_file() -> impl Strategy<Value = String> {
    let key = (select(vec!["s", "=s"]), select(vec!["1", "'b", "-c", "é,\""]), 0..2_u32, 0..5_u32);
    let flag = || option::of(any::<bool>());
    let text = || option::of("[a-z=@'\",;é ]{0,3}[a-z](\n[a-z])?");
    let scope = option::of(select(vec!["cosmetic", "semantic"]));
    let values = (
        flag(),
        flag(),
        prop::bool::weighted(0.15),
        scope,
        text(),
        text(),
        option::of(0..5000_u32),
    );
    btree_map(key, values, 0..40).prop_map(|rows| {
        let rows = rows.into_iter().map(|((suite, task, sample, turn), (passed, followed, skipped, scope, instruction, reply, tokens))| {
            json!({
                "model": "+m", "suite": suite, "task_id": task, "sample": sample, "turn": turn, "passed": passed, "followed": followed,
                "skipped": skipped && turn > 0, "scope": scope, "instruction": instruction, "reply": reply, "input_tokens": tokens,
            })
        });
        rows.chain([json!({"model": "+m", "task_id": "first", "turn": 0})]).map(|row| format!("{row}\n")).collect()
    })
}

#[test]
fn an_export_imports_with_identical_figures_as_self_reported() {
    check(40, turn_file(), async |engine, file| {
        let original = import(engine, file.as_bytes()).await;
        for format in [ExportFormat::Jsonl, ExportFormat::Csv] {
            let mut exported = Vec::new();
            engine.runs().export(&original, format, &mut exported).await.unwrap();
            let copy = import(engine, &exported).await;
            assert!(copy.id != original.id && copy.provenance == Provenance::SelfReported);
            assert_eq!((&copy.model, copy.cohort()), (&original.model, original.cohort()));
            assert_eq!(
                engine.runs().metrics(&copy).await.unwrap(),
                engine.runs().metrics(&original).await.unwrap()
            );
        }
    });
}

/// One sound file of each format.
fn samples() -> Vec<Vec<u8>> {
    let tools = [
        "evalplus-results-1.json",
        "evalplus-samples-1.jsonl",
        "inspect.eval",
        "inspect-epochs.json",
        "promptfoo.json",
        "../turns.xlsx",
    ];
    let read = |name| {
        std::fs::read(format!("{}/tests/data/tools/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
    };
    let header = json!({
        "format": "turnproof-run", "version": 1, "model": "m", "state": "paused", "provenance": "executed",
        "manifest": {"protocol": "codechat", "suites": [], "turns": 2},
        "unstarted": [{"suite": "s", "task_id": "b", "variant": "", "sample": 0}],
    });
    let row = json!({"task_id": "a", "turn": 1, "skipped": true, "t1": "C", "checks": {"base": "pass"}, "latency_ms": "1,5"});
    let own = [
        format!("{header}\n{row}\n"),
        json!([header, row]).to_string(),
        "Title\ntask;turn;passed;reply\na;1;yes;\"b\nc\"\n".into(),
    ];
    tools.map(read).into_iter().chain(own.map(String::into_bytes)).collect()
}

/// A preview reads all that an import does. A reader that panics makes it an error.
async fn survives(engine: &Engine, content: &[u8]) {
    let options = ImportOptions { model: Some("m".into()), ..ImportOptions::default() };
    let preview =
        engine.imports().preview(&[Upload::of_bytes("file", content)], &options).await.unwrap();
    assert!(!preview.errors.is_empty() || !preview.runs.is_empty());
}

#[test]
fn no_damage_to_a_files_bytes_makes_an_importer_panic() {
    let splice = (
        any::<Index>(),
        0..6_usize,
        prop_oneof![vec(any::<u8>(), 0..4), vec(select(&b"\"\\,;{}[]\n\r\0-9ud"[..]), 0..7)],
    );
    let samples = samples();
    check(
        600,
        (any::<Index>(), vec(splice, 1..4), option::of(any::<Index>())),
        async |engine, (which, splices, end)| {
            let mut file = which.get(&samples).clone();
            for (at, length, bytes) in splices {
                let at = at.index(file.len());
                file.splice(at..file.len().min(at + length), bytes);
            }
            file.truncate(
                end.filter(|_| file.len() < 2000)
                    .map_or(file.len(), |end| end.index(file.len() + 1)),
            );
            survives(engine, &file).await;
        },
    );
}

fn pointers(value: &Value, at: String, all: &mut Vec<String>) {
    match value {
        Value::Object(map) => map.iter().for_each(|(key, item)| {
            pointers(item, format!("{at}/{}", key.replace('/', "~1")), all)
        }),
        Value::Array(list) => list
            .iter()
            .enumerate()
            .for_each(|(index, item)| pointers(item, format!("{at}/{index}"), all)),
        _ => {}
    }
    all.push(at);
}

#[test]
fn no_value_of_the_wrong_kind_makes_an_importer_panic() {
    let documents: Vec<Value> =
        samples().iter().filter_map(|file| serde_json::from_slice(file).ok()).collect();
    assert_eq!(documents.len(), 4);
    let odd = select(vec![
        json!(null),
        json!(-1),
        json!(0),
        json!(u64::MAX),
        json!(1e300),
        json!(""),
        json!([]),
        json!([[]]),
        json!({}),
    ]);
    check(
        400,
        (any::<Index>(), vec((any::<Index>(), odd), 1..12)),
        async |engine, (which, changes)| {
            let (mut document, mut places) = (which.get(&documents).clone(), Vec::new());
            pointers(&document, String::new(), &mut places);
            places.retain(|place| place.matches('/').count() <= 5);
            for (place, value) in changes {
                document
                    .pointer_mut(place.get::<String>(&places))
                    .into_iter()
                    .for_each(|old| *old = value.clone());
            }
            survives(engine, document.to_string().as_bytes()).await;
        },
    );
}

/// Rows made of the words that have misled the reader, under any of several headers.
fn awkward_table() -> impl Strategy<Value = (Vec<Vec<&'static str>>, usize, usize)> {
    let name =
        || select(vec!["", "", "a", "b", "T1", "T2", "Total", "sum", "Average", "a note", "pass"]);
    let turn = select(vec!["", "-", "0", "1", "2", "Turn 1", "pass", "fail"]);
    let verdict = select(vec!["", "pass", "fail", "1", "0", "0.5", "3", "n/a"]);
    let row = (name(), name(), turn, verdict).prop_map(|(a, b, c, d)| vec![a, b, c, d]);
    (vec(row, 1..5), 0..3_usize, 0..3_usize)
}

#[test]
fn every_verdict_in_a_table_is_imported_listed_as_passed_over_or_stops_the_import() {
    const HEADERS: [&str; 3] =
        ["level,task,turn,passed", "level,task,t0,t1", "task,level,turn,verdict"];
    let accepted = std::cell::Cell::new(0);
    check(3000, awkward_table(), async |engine, (rows, header, above)| {
        let mut lines: Vec<_> = rows.iter().map(|row| row.join(",")).collect();
        let header_at = if above == 2 { 1 } else { 0 };
        lines.insert(header_at, HEADERS[header].into());
        let options = ImportOptions { model: Some("m".into()), ..ImportOptions::default() };
        let file = Upload::of_bytes("file", lines.join("\n").as_bytes());
        let preview = engine.imports().preview(&[file], &options).await.unwrap();
        if !preview.errors.is_empty() {
            return;
        }
        accepted.set(accepted.get() + 1);
        let verdicts_in = |number: usize| {
            let cells = lines[number - 1].split(',').skip(if header == 1 { 2 } else { 3 });
            cells.filter(|cell| ["pass", "fail", "1", "0"].contains(cell)).count()
        };
        let is_repeat = |number: usize| {
            let place = Some(format!("file row {number}"));
            preview.warnings.iter().any(|one| one.place == place && one.text.contains("it repeats"))
        };
        let is_listed =
            |number: usize| preview.passed_over.iter().any(|row| row.id.row as usize == number);
        let due: usize = (1..=lines.len())
            .filter(|number| !is_listed(*number) && !is_repeat(*number))
            .map(verdicts_in)
            .sum();
        let imported: u32 = preview.runs.iter().map(|run| run.passed + run.failed).sum();
        assert_eq!(imported as usize, due, "{lines:#?}");
        for row in &preview.passed_over {
            let cells: Vec<_> = lines[row.id.row as usize - 1].split(',').collect();
            assert!(!["pass", "fail"].contains(&cells[3]), "{lines:#?}");
        }
    });
    assert!(accepted.get() > 300, "only {} tables were accepted", accepted.get());
}
