#![cfg(test)]

use sqlx::{Connection, SqliteConnection};
use tempfile::TempDir;
use turnproof_domain::*;
use turnproof_store::{Store, new_run_id};

const WRONG: Outcome = Outcome::Fail(Failure::WrongAnswer);

async fn store() -> (TempDir, Store) {
    let folder = TempDir::new().unwrap();
    let store = Store::open(&folder.path().join("db")).await.unwrap();
    (folder, store)
}

fn turn(index: u32, kind: TurnKind, reply: Option<&str>, outcome: Option<Outcome>) -> GradedTurn {
    let turn = Turn { reply: reply.map(Into::into), ..Turn::new(index, kind) };
    GradedTurn::new(turn, outcome.map(TurnGrade::bare))
}

fn conversation(variant: &str, turns: Vec<GradedTurn>) -> Conversation {
    Conversation { key: ConversationKey { variant: variant.into(), ..Default::default() }, turns }
}

fn new_run(conversations: &[Conversation]) -> NewRun {
    NewRun {
        id: new_run_id(),
        model: "m".into(),
        state: RunState::Complete,
        state_reason: None,
        lost_calls: Vec::new(),
        example: false,

        manifest: Manifest::uploaded(ProtocolId::Codechat, 1),
        provenance: Provenance::SelfReported,
        grader: None,
        conversations: conversations.iter().map(|one| one.key.clone()).collect(),
    }
}

async fn stored(store: &Store, conversations: Vec<Conversation>) -> Run {
    let draft = store.draft_run(&new_run(&conversations), None).await.unwrap();
    let turns =
        conversations.iter().flat_map(|one| one.turns.iter().map(|turn| (&draft, &one.key, turn)));
    store.fill_drafts(&turns.collect::<Vec<_>>()).await.unwrap();
    let ids = store.publish(&[(&draft, None)]).await.unwrap();
    store.run(&ids[0]).await.unwrap().unwrap()
}

#[tokio::test]
async fn a_conversation_of_every_shape_comes_back_as_it_went_in() {
    use TurnKind::*;
    let pass = Some(Outcome::Pass);
    let mut secured = turn(2, Instruction, Some(" -1 +1 \n-a\n+b\0"), Some(WRONG));
    let failure = CaseFailure {
        index: 1,
        input: "f(1)".into(),
        expected: "2".into(),
        actual: "3".into(),
        logs: None,
    };
    secured.grade.as_mut().unwrap().checks = vec![
        CheckResult {
            bitmap: Some("10".into()),
            failures: vec![failure],
            ..CheckResult::bare("safety", Measure::Security, WRONG)
        },
        CheckResult::bare("capability", Measure::Correctness, Outcome::Pass),
    ];
    let mut agent = turn(0, Initial, Some("Done."), pass);
    agent.turn.workspace =
        Workspace::of_solution("--- a/one.py\n+++ b/one.py\n--- /dev/null\n+++ b/two.py");
    let mut claimed = turn(0, Initial, None, pass);
    claimed.turn.claim = Some(Claim { passed: Some(true), ..Claim::default() });
    let shapes = vec![
        conversation(
            "ten turns",
            (0..10).map(|index| turn(index, Instruction, Some("same"), pass)).collect(),
        ),
        conversation(
            "feedback",
            vec![turn(0, Initial, Some("a"), Some(WRONG)), turn(1, Feedback, Some(""), pass)],
        ),
        conversation("diffs, last verdict only", vec![turn(0, Initial, Some("a"), None), secured]),
        conversation("an agent's files", vec![agent]),
        conversation("verdicts and no text", vec![claimed]),
        conversation("not begun", vec![]),
    ];
    let (_folder, store) = store().await;
    let run = stored(&store, shapes.clone()).await;
    for shape in &shapes {
        assert_eq!(store.conversation(&run, &shape.key).await.unwrap().as_ref(), Some(shape));
    }
    assert_eq!(store.traces(&run).await.unwrap().len(), shapes.len());
}

#[tokio::test]
async fn the_last_attempt_stands_and_the_summary_follows_it() {
    let (_folder, store) = store().await;
    let first = conversation("", vec![turn(0, TurnKind::Initial, Some("first"), Some(WRONG))]);
    let run = stored(&store, vec![first.clone()]).await;
    let mst = async || store.summary(&run).await.unwrap().metrics.mst.value;
    assert_eq!(mst().await, Some(0.0));

    let retry = Turn { attempt: 1, ..Turn::new(0, TurnKind::Initial) };
    store.add_turn(&run, &first.key, &retry, &[]).await.unwrap();
    assert_eq!(mst().await, None);
    let grading = store.current_grading(&run).await.unwrap();
    store
        .save_grade(&run, grading, &first.key, &retry, &TurnGrade::bare(Outcome::Pass))
        .await
        .unwrap();
    assert_eq!(mst().await, Some(1.0));
    assert!(store.add_turn(&run, &first.key, &retry, &[]).await.is_err());
}

#[tokio::test]
async fn a_grade_saved_again_replaces_the_first_with_its_checks() {
    let (folder, store) = store().await;
    let only = conversation("", vec![turn(0, TurnKind::Initial, Some("a"), None)]);
    let run = stored(&store, vec![only.clone()]).await;
    let grading = store.current_grading(&run).await.unwrap();
    for outcome in [WRONG, Outcome::Pass] {
        let checks = vec![CheckResult::bare("base", Measure::Correctness, outcome)];
        let grade = TurnGrade { checks, ..TurnGrade::bare(outcome) };
        store.save_grade(&run, grading, &only.key, &only.turns[0].turn, &grade).await.unwrap();
        let read = store.conversation(&run, &only.key).await.unwrap().unwrap();
        assert_eq!(read.turns[0].grade, Some(grade));
    }
    let path = folder.path().join("db");
    let mut db = SqliteConnection::connect(&path.to_string_lossy()).await.unwrap();
    let checks = sqlx::query_scalar::<_, u32>("SELECT count(*) FROM check_results");
    assert_eq!(checks.fetch_one(&mut db).await.unwrap(), 1);
}

#[tokio::test]
async fn cached_traces_follow_each_step_of_a_call() {
    let (_folder, store) = store().await;
    let only = conversation("", vec![]);
    let run = stored(&store, vec![only.clone()]).await;
    let open = async |key| store.open_call(&run, key, 3).await.unwrap();
    let calls = async || store.traces(&run).await.unwrap()[0].lost_calls.clone();
    assert_eq!(open(Some(&only.key)).await, None);
    store.change_state(&run.id, RunState::Complete, RunState::Running, None).await.unwrap();
    assert_eq!(calls().await, []);

    let id = open(Some(&only.key)).await.unwrap();
    open(None).await.unwrap();
    let unsettled = LostCall { turn: 3, usage: Usage::default(), is_confirmed: false };
    assert_eq!(calls().await, [unsettled]);
    assert_eq!(store.lost_judge_calls(&run).await.unwrap(), [unsettled]);

    let usage = Usage { input_tokens: Some(7), ..Usage::default() };
    store.settle_call(id, usage, true).await.unwrap();
    assert_eq!(calls().await, [LostCall { turn: 3, usage, is_confirmed: true }]);

    store.forget_call(&run, id).await.unwrap();
    assert_eq!(calls().await, []);
}

#[tokio::test]
async fn a_new_grading_is_unseen_until_it_is_adopted() {
    let (_folder, store) = store().await;
    let only = conversation("", vec![turn(0, TurnKind::Initial, Some("a"), Some(Outcome::Pass))]);
    let run = stored(&store, vec![only.clone()]).await;
    let grader = GraderInfo {
        toolchain: None,
        extraction: Default::default(),
        rules: 1,
        python: "3".into(),
        packages: vec![],
    };
    let draft = store.draft_grading(&run, Provenance::Regraded, &grader).await.unwrap();
    store
        .save_grade(&run, draft, &only.key, &only.turns[0].turn, &TurnGrade::bare(WRONG))
        .await
        .unwrap();
    assert_eq!(store.traces(&run).await.unwrap()[0].outcome(0), Outcome::Pass);

    store.adopt_grading(&run, draft, &run.manifest).await.unwrap();
    assert_eq!(store.traces(&run).await.unwrap()[0].outcome(0), WRONG);
    assert_eq!(store.runs().await.unwrap()[0].provenance, Provenance::Regraded);
}

#[tokio::test]
async fn a_draft_is_unseen_and_a_source_is_published_once() {
    let (_folder, store) = store().await;
    let (first, second) = (new_run(&[]), new_run(&[]));
    let drafts = [
        store.draft_run(&first, None).await.unwrap(),
        store.draft_run(&second, None).await.unwrap(),
    ];
    assert_eq!(store.runs().await.unwrap(), []);
    for draft in &drafts {
        assert_eq!(
            store.publish(&[(draft, Some(&Digest::of("file")))]).await.unwrap()[0],
            first.id
        );
    }
    assert_eq!(store.unpublished().await.unwrap(), [second.id]);
}

#[tokio::test]
async fn deleting_a_run_keeps_the_texts_that_another_shares() {
    let (_folder, store) = store().await;
    let only = conversation("", vec![turn(0, TurnKind::Initial, Some("shared"), None)]);
    let (gone, kept) =
        (stored(&store, vec![only.clone()]).await, stored(&store, vec![only.clone()]).await);
    store.delete_run(&gone).await.unwrap();
    assert_eq!(store.conversation(&kept, &only.key).await.unwrap(), Some(only));
    assert_eq!(store.runs().await.unwrap(), [kept]);
}

#[tokio::test]
async fn a_name_means_the_suite_that_was_added_last() {
    let (_folder, store) = store().await;
    let task = |id: &str| Task {
        extras: Default::default(),
        kind: TaskKind::PythonFunction(PythonEnv::Bare),
        id: id.into(),
        prompt: "".into(),
        entry_point: "f".into(),
        reference: "".into(),
        checks: vec![],
    };
    for id in ["a", "b", "a"] {
        let suite = Suite::new("ours", vec![task(id)]);
        store.add_suite(&suite).await.unwrap();
        assert_eq!(store.suite("ours", None).await.unwrap(), Some(suite));
    }
}

#[tokio::test]
async fn a_workspace_stores_only_its_changes_and_comes_back_whole() {
    let with_files = |index, files: &[(&str, &str)]| {
        let mut one = turn(index, TurnKind::Instruction, None, Some(Outcome::Pass));
        let files = files.iter().map(|(path, text)| (path.to_string(), text.to_string()));
        one.turn.workspace = Workspace::from_parts(Some("code".into()), files.collect());
        let grade = one.grade.as_mut().unwrap();
        grade.workspace = one.turn.workspace.clone();
        let check = CheckResult::bare("tests", Measure::Correctness, Outcome::Pass);
        grade.checks = vec![CheckResult { case_names: vec!["test_a".into()], ..check }];
        one
    };
    let turns = vec![
        with_files(0, &[("a/b.py", "1"), ("c.md", "2")]),
        with_files(1, &[("a/b.py", "changed"), ("c.md", "2")]),
        with_files(2, &[("a/b.py", "changed")]),
        with_files(3, &[]),
        with_files(4, &[("a/b.py", "1"), ("c.md", "2")]),
    ];
    let whole = conversation("", turns);
    let (folder, store) = store().await;
    let run = stored(&store, vec![whole.clone()]).await;
    let mut db =
        SqliteConnection::connect(&folder.path().join("db").to_string_lossy()).await.unwrap();
    let rows = sqlx::query_scalar::<_, u32>("SELECT count(*) FROM workspace_files");
    assert_eq!(rows.fetch_one(&mut db).await.unwrap(), 4, "two files, one change and one deletion");

    let twin = stored(&store, vec![whole.clone()]).await;
    store.delete_run(&twin).await.unwrap();
    assert_eq!(store.conversation(&run, &whole.key).await.unwrap(), Some(whole));
    store.delete_run(&run).await.unwrap();
    let texts = sqlx::query_scalar::<_, u32>("SELECT count(*) FROM texts");
    assert_eq!(texts.fetch_one(&mut db).await.unwrap(), 0);
}
