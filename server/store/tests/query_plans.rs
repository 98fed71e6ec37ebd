//! Every query in the crate is explained, so one that is added later is held to the same rule.
#![cfg(test)]

use sqlx::{AssertSqlSafe, Connection, Row, SqliteConnection};
use turnproof_store::Store;

/// Those that grow with the turns, and their aliases.
const LARGE: [&str; 13] = [
    "workspace_files",
    "turns",
    "t",
    "turn_grades",
    "g",
    "check_results",
    "conversations",
    "c",
    "texts",
    "judge_calls",
    "summaries",
    "s",
    "share_transcripts",
];

fn queries() -> Vec<String> {
    let files = walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).into_iter();
    let files = files.map(Result::unwrap).filter(|entry| entry.file_type().is_file());
    let sources: Vec<_> = files.map(|file| std::fs::read_to_string(file.path()).unwrap()).collect();
    let is_query = |text: &&str| {
        ["SELECT ", "UPDATE ", "DELETE ", "REPLACE ", "INSERT "]
            .iter()
            .any(|verb| text.starts_with(verb))
    };
    sources.iter().flat_map(|source| source.split('"')).filter(is_query).map(Into::into).collect()
}

#[tokio::test]
async fn no_query_but_the_sweep_after_a_deletion_reads_a_whole_large_table() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("turnproof.db");
    Store::open(&path).await.unwrap();
    let mut db = SqliteConnection::connect(&path.to_string_lossy()).await.unwrap();
    let (mut scanning, mut sorting) = (Vec::new(), Vec::new());
    for query in queries() {
        let plan = sqlx::query(AssertSqlSafe(format!("EXPLAIN QUERY PLAN {query}")))
            .fetch_all(&mut db)
            .await
            .unwrap();
        let steps: Vec<String> = plan.iter().map(|row| row.get("detail")).collect();
        let scans = |step: &String| {
            step.contains("AUTOMATIC")
                || step
                    .strip_prefix("SCAN ")
                    .is_some_and(|rest| LARGE.contains(&rest.split(' ').next().unwrap()))
        };
        scanning.extend(steps.iter().any(scans).then(|| query.lines().next().unwrap().to_owned()));
        sorting.extend(
            (query.contains("FROM conversations AS c"))
                .then(|| steps.iter().any(|step| step == "USE TEMP B-TREE FOR ORDER BY")),
        );
    }
    assert_eq!(scanning, ["DELETE FROM texts WHERE id IN ("]);
    assert_eq!(sorting, [false], "a run's rows come in the order of its indexes");
}

/// The plans above are made with no values bound, and this makes them the ones that really run.
#[tokio::test]
async fn sqlite_is_built_to_plan_a_query_once_for_all_values() {
    let mut db = SqliteConnection::connect("sqlite::memory:").await.unwrap();
    let query = sqlx::query_scalar::<_, bool>("SELECT sqlite_compileoption_used('ENABLE_QPSG')");
    assert!(query.fetch_one(&mut db).await.unwrap(), "see .cargo/config.toml");
}
