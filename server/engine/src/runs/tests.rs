//! Tests of the driver, with a fake protocol, assistant and runtime. Only the store is real.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use tempfile::TempDir;
use turnproof_assistants::{
    Answer, Assistant, AssistantIdentity, EndpointSpec, Fault, Request, RunControl,
};
use turnproof_domain::*;
use turnproof_protocols::{Dialogue, Next, Protocol};
use turnproof_runtimes::{
    CheckOptions, PreparedTask, Runtime, RuntimeFault, RuntimeIdentity, RuntimeSet,
};
use turnproof_store::{Store, new_run_id};

use super::RunDriver;

const TURNS: u32 = 3;

/// A fake protocol that asks for "turn 0", "turn 1" and "turn 2".
struct Counting;

impl Protocol for Counting {
    fn prompt_digest(&self) -> Digest {
        Digest::of("counting")
    }

    fn max_turns(&self, _: &Dialogue<'_>) -> u32 {
        TURNS
    }

    fn next<'a>(&'a self, dialogue: &Dialogue<'a>) -> Next<'a> {
        let index = dialogue.so_far.len() as u32;
        let turn = Turn {
            instruction: Some(format!("turn {index}")),
            ..Turn::new(index, TurnKind::Instruction)
        };
        (index < TURNS).then_some(turn).into()
    }
}

/// A fake assistant that answers in order, and notes the program that each request started from.
#[derive(Clone, Default)]
struct Scripted {
    answers: Arc<Mutex<VecDeque<Result<&'static str, Fault>>>>,
    started_from: Arc<Mutex<Vec<Option<String>>>>,
}

#[async_trait]
impl Assistant for Scripted {
    fn identity(&self) -> AssistantIdentity {
        let spec =
            EndpointSpec { base_url: Some("http://127.0.0.1:1".into()), ..EndpointSpec::default() };
        AssistantIdentity {
            model: ModelSettings::new(spec.checked().unwrap(), "fake".into()),
            agent_digest: None,
        }
    }

    async fn test_connection(&self) -> Result<Usage> {
        Ok(Usage::default())
    }

    async fn answer(&self, request: Request<'_>) -> Result<Answer, Fault> {
        let before = request.workspace.and_then(Workspace::solution);
        self.started_from.lock().unwrap().push(before.map(Into::into));
        let code = self.answers.lock().unwrap().pop_front().expect("no call is made twice")?;
        Ok(Answer { workspace: Workspace::of_solution(code), ..Answer::default() })
    }

    async fn is_down(&self) -> bool {
        false
    }
}

/// A fake runtime. Each word of a program is a named case, which passes unless it begins with `!`.
#[derive(Default)]
struct Words {
    is_down: AtomicBool,
}

#[async_trait]
impl Runtime for Words {
    fn identity(&self) -> RuntimeIdentity {
        RuntimeIdentity::Toolchain("fake".into())
    }

    async fn prepare<'a>(
        &'a self,
        _: &'a Task,
    ) -> Result<Box<dyn PreparedTask + 'a>, RuntimeFault> {
        Ok(Box::new(self))
    }

    async fn validate(&self, _: &Task) -> Result<(), RuntimeFault> {
        Ok(())
    }
}

#[async_trait]
impl PreparedTask for &Words {
    async fn extract(&self, reply: &str) -> Result<FoundCode, RuntimeFault> {
        if self.is_down.load(Ordering::Relaxed) {
            return Err(RuntimeFault::Unavailable("no sandbox".into()));
        }
        Ok(FoundCode { code: Some(reply.into()), ..FoundCode::default() })
    }

    async fn check(
        &self,
        workspace: &Workspace,
        _: &[&Check],
        _: CheckOptions<'_>,
    ) -> Vec<CheckResult> {
        let cases = || workspace.solution().unwrap().split(' ');
        let bitmap: String =
            cases().map(|case| if case.starts_with('!') { '0' } else { '1' }).collect();
        let outcome =
            if bitmap.contains('0') { Outcome::Fail(Failure::WrongAnswer) } else { Outcome::Pass };
        vec![CheckResult {
            bitmap: Some(bitmap),
            case_names: cases().map(|case| case.trim_start_matches('!').into()).collect(),
            ..CheckResult::bare(BASE, Measure::Correctness, outcome)
        }]
    }

    async fn applicable(
        &self,
        _: &Workspace,
        _: &[(&str, &str)],
    ) -> Result<Vec<String>, RuntimeFault> {
        unreachable!("the protocol has no rules")
    }

    async fn followed(&self, _: &Workspace, _: &Workspace, _: &str) -> Result<bool, RuntimeFault> {
        unreachable!("the protocol has no rules")
    }
}

/// A stored run of one conversation.
struct Fixture {
    store: Store,
    id: RunId,
    assistant: Scripted,
    runtime: Arc<Words>,
    _folder: TempDir,
}

impl Fixture {
    async fn new(gate: Option<Gate>) -> Self {
        let folder = TempDir::new().unwrap();
        let store = Store::open(&folder.path().join("db")).await.unwrap();
        let run = NewRun {
            id: new_run_id(),
            model: "fake".into(),
            state: RunState::Paused,
            state_reason: None,
            example: false,
            manifest: Manifest { gate, ..Manifest::uploaded(ProtocolId::default(), TURNS) },
            provenance: Provenance::Executed,
            grader: None,
            lost_calls: Vec::new(),
            conversations: vec![ConversationKey::default()],
        };
        store.publish(&[(&store.draft_run(&run, None).await.unwrap(), None)]).await.unwrap();
        Self {
            store,
            id: run.id,
            assistant: Scripted::default(),
            runtime: Arc::default(),
            _folder: folder,
        }
    }

    /// Starts or resumes the run, which must use up exactly these answers.
    async fn drive<const N: usize>(&self, answers: [Result<&'static str, Fault>; N]) -> Run {
        self.assistant.answers.lock().unwrap().extend(answers);
        self.store.change_state(&self.id, RunState::Paused, RunState::Running, None).await.unwrap();
        let run = self.store.existing_run(&self.id).await.unwrap();
        let driver = RunDriver {
            store: self.store.clone(),
            suites: [Suite::new("", vec![Task::default()])].into(),
            protocol: Box::new(Counting),
            runtimes: RuntimeSet::of(TaskKind::default(), self.runtime.clone()),
            control: RunControl::new(1),
            assistant: Box::new(self.assistant.clone()),
            judge: None,
            manifest: run.manifest.clone().into(),
            run,
            _lock: tempfile::tempfile().unwrap(),
        };
        let run = driver.drive().await.unwrap();
        assert!(self.assistant.answers.lock().unwrap().is_empty());
        run
    }

    async fn turns(&self) -> Vec<GradedTurn> {
        let run = self.store.existing_run(&self.id).await.unwrap();
        self.store.conversation(&run, &ConversationKey::default()).await.unwrap().unwrap().turns
    }

    async fn verdicts(&self) -> Vec<Option<bool>> {
        self.turns().await.iter().map(|one| one.outcome().passed()).collect()
    }
}

#[tokio::test]
async fn each_turn_is_asked_stored_and_graded_until_the_protocol_finishes() {
    let fixture = Fixture::new(None).await;
    let run = fixture.drive([Ok("a"), Ok("!a"), Ok("a")]).await;
    assert_eq!(run.state, RunState::Complete);
    assert_eq!(fixture.verdicts().await, [Some(true), Some(false), Some(true)]);
}

#[tokio::test]
async fn a_fatal_fault_pauses_the_run_and_resuming_buys_no_turn_twice() {
    let fixture = Fixture::new(None).await;
    let run = fixture.drive([Ok("a"), Err(Fault::Fatal("bad key".into()))]).await;
    assert_eq!((run.state, run.state_reason.as_deref()), (RunState::Paused, Some("bad key")));
    assert_eq!(fixture.drive([Ok("a"), Ok("a")]).await.state, RunState::Complete);
    assert_eq!(fixture.verdicts().await, [Some(true); 3]);
}

#[tokio::test]
async fn a_transient_fault_is_no_failure_and_is_asked_again_as_another_attempt() {
    let fixture = Fixture::new(None).await;
    fixture.drive([Ok("a"), Err(Fault::Transient("overloaded".into()))]).await;
    assert_eq!(fixture.verdicts().await, [Some(true), None]);
    fixture.drive([Ok("a"), Ok("a")]).await;
    let attempts: Vec<_> = fixture.turns().await.iter().map(|one| one.turn.attempt).collect();
    assert_eq!(attempts, [0, 1, 0]);
}

#[tokio::test]
async fn a_reply_that_the_runtime_cannot_grade_is_kept_and_graded_on_resuming() {
    let fixture = Fixture::new(None).await;
    fixture.runtime.is_down.store(true, Ordering::Relaxed);
    let run = fixture.drive([Ok("!a")]).await;
    assert!(run.state_reason.unwrap().contains("could not be graded: no sandbox"));
    fixture.runtime.is_down.store(false, Ordering::Relaxed);
    fixture.drive([Ok("a"), Ok("a")]).await;
    assert_eq!(fixture.verdicts().await, [Some(false), Some(true), Some(true)]);
}

#[tokio::test]
async fn the_gate_knows_cases_by_name_and_the_next_turn_starts_from_the_restored_files() {
    let fixture = Fixture::new(Some(Gate { tests: GateTests::Base, retries: 1 })).await;
    // Turn 1 breaks `a` and then drops it. Turn 2 only puts the cases in another order.
    fixture.drive([Ok("a !b"), Ok("b !a"), Ok("b"), Ok("!b a")]).await;
    let turns = fixture.turns().await;
    let moves: Vec<_> = turns.iter().map(|one| (one.turn.gate, one.rejected.len())).collect();
    assert_eq!(moves, [(None, 0), (Some(GateMove::Rollback), 2), (None, 0)]);
    assert_eq!(fixture.assistant.started_from.lock().unwrap()[3].as_deref(), Some("a !b"));
}
