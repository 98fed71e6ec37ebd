//! One conversation. All its state is in its rows, so resuming is loading them and asking again.

use turnproof_assistants::{Fault, Request};
use turnproof_domain::{
    Adherence, ConversationKey, Decider, Ending, GateMove, GradedTurn, ProtocolId, Task, Turn,
    TurnGrade, TurnKind,
};
use turnproof_protocols::codechat::{CodeChat, Next, last_usable_code};
use turnproof_protocols::gate::{objection, rejects};

use super::RunDriver;
use crate::grading::{AdherenceChecker, Choice, TaskGrader, codeif, mtsec, sandbox_fault, task_of};
use crate::{Error, Result};

pub enum End {
    Finished,
    /// The provider or the judge failed it. Resuming goes on from that turn.
    Stalled(String),
}

struct Dialogue<'a> {
    driver: &'a RunDriver,
    key: &'a ConversationKey,
    task: &'a Task,
    grader: TaskGrader<'a>,
    adherence_checker: AdherenceChecker<'a>,
    so_far: Vec<GradedTurn>,
}

impl RunDriver {
    /// An error here is one that the whole run must pause for.
    pub(super) async fn converse(&self, key: &ConversationKey) -> Result<End> {
        self.check_running().await?;
        let (task, grader) = (task_of(&self.suites, key)?, self.engine.grader(&key.suite).await?);
        let broken = |error| Error::Conflict(format!("{} cannot be graded: {error}", task.id));
        let mut dialogue = Dialogue {
            driver: self,
            key,
            task,
            grader: grader.for_task(task).await.map_err(broken)?,
            adherence_checker: AdherenceChecker {
                sandbox: grader.sandbox(),
                judge: self.judge.as_ref(),
                entry_point: &task.entry_point,
            },
            so_far: Vec::new(),
        };
        dialogue.grader.extraction = self.run.extraction();
        let mut attempt = dialogue.catch_up().await?;
        let protocol = CodeChat {
            catalogue: &self.catalogue,
            seed: self.run.manifest.seed.unwrap_or_default(),
            has_judge: self.judge.is_some(),
        };
        loop {
            if let Some(why) = dialogue.stall() {
                return Ok(End::Stalled(why));
            }
            let (manifest, so_far) = (&self.run.manifest, &dialogue.so_far);
            if let Some(turn) = manifest.gate.and_then(|gate| objection(gate, so_far)) {
                self.check_running().await?;
                let mut again = GradedTurn::new(
                    Turn { attempt: turn.attempt.max(std::mem::take(&mut attempt)), ..turn },
                    None,
                );
                dialogue.so_far.pop().into_iter().for_each(|rejected| again.supersede(rejected));
                dialogue.take(again).await?;
                continue;
            }
            let scripted =
                |turn: Option<Turn>| turn.map_or(Next::Finish, |turn| Next::Send(turn.into()));
            let next = match (codeif(manifest, task), mtsec(manifest, task, key)) {
                (Some(protocol), _) => scripted(protocol.next(so_far)),
                (_, Some(protocol)) => scripted(protocol.next(so_far)),
                _ => protocol.next(task, key, so_far),
            };
            let turn = match next {
                Next::Finish => {
                    self.assistant.end_conversation(key);
                    return Ok(End::Finished);
                }
                Next::Send(turn) => *turn,
                Next::Choose { index, code, candidates } => {
                    match dialogue.adherence_checker.choose(code, &candidates).await? {
                        Choice::Send(instruction) => instruction.turn(index),
                        Choice::Skip => Turn::new(index, TurnKind::Skipped),
                        Choice::Unanswered(why) => return Ok(End::Stalled(why)),
                    }
                }
            };
            self.check_running().await?;
            dialogue
                .take(GradedTurn::new(Turn { attempt: std::mem::take(&mut attempt), ..turn }, None))
                .await?;
        }
    }
}

impl Dialogue<'_> {
    /// Loads the stored turns, finishing any grading that was left undone. Returns the number of
    /// attempts that the next turn has had.
    async fn catch_up(&mut self) -> Result<u32> {
        let stored = self.driver.engine.store.conversation(&self.driver.run, self.key).await?;
        let settled = |dialogue: &Self, grade: &TurnGrade| {
            let undecided =
                grade.adherence.decided_by.is_some_and(|decider| decider != Decider::Gate)
                    && grade.adherence.followed.is_none();
            !grade.outcome.is_missing() && !undecided && dialogue.unchecked(grade).is_none()
        };
        for mut graded in stored.into_iter().flat_map(|conversation| conversation.turns) {
            if graded.turn.ending == Some(Ending::ProviderError) {
                // If it was a retry, the gate will object to the attempt before it again.
                let before = graded.rejected.pop();
                self.so_far.extend(
                    before.map(|before| GradedTurn { rejected: graded.rejected, ..before }),
                );
                return Ok(graded.turn.attempt + 1);
            } else if graded.grade.as_ref().is_some_and(|grade| settled(self, grade)) {
                self.so_far.push(graded);
            } else {
                self.grade(graded).await?;
            }
        }
        Ok(0)
    }

    /// Why there is no going on: without a reply or its code, the next instruction would differ.
    fn stall(&self) -> Option<String> {
        let grade = self.so_far.last()?.grade.as_ref()?;
        (grade.outcome.is_missing() && !grade.usable)
            .then(|| grade.detail.clone().unwrap_or_default())
            .or_else(|| self.unchecked(grade))
    }

    /// The gate, CodeIF-Bench and MT-Sec need every check's verdict, for their feedback and their figures.
    fn unchecked(&self, grade: &TurnGrade) -> Option<String> {
        let manifest = &self.driver.run.manifest;
        let missing = grade.checks.iter().find(|check| check.outcome.passed().is_none());
        missing
            .filter(|_| manifest.protocol != ProtocolId::Codechat || manifest.gate.is_some())
            .map(|check| check.detail.clone().unwrap_or_default())
    }

    /// Asks, stores the reply and only then grades it, so that a crash loses nothing paid for.
    async fn take(&mut self, mut asking: GradedTurn) -> Result<()> {
        let driver = self.driver;
        if asking.turn.kind != TurnKind::Skipped && asking.turn.gate != Some(GateMove::Rollback) {
            let manifest = &driver.run.manifest;
            let last = self.so_far.iter().rfind(|one| one.turn.kind != TurnKind::Skipped);
            let request = Request {
                messages: turnproof_protocols::history::messages(
                    manifest,
                    self.task,
                    &self.so_far,
                    &asking,
                ),
                latest: turnproof_protocols::history::for_agent(
                    manifest,
                    &self.so_far,
                    &asking.turn,
                ),
                conversation: self.key.clone(),
                workspace: last.map(|last| &last.turn.workspace),
                may_have_failed_before: asking.turn.attempt as usize > asking.rejected.len(),
            };
            match driver.assistant.answer(request).await {
                Ok(answer) => answer.fill(&mut asking.turn),
                Err(Fault::Transient(why)) => {
                    asking.turn.ending = Some(Ending::ProviderError);
                    asking.turn.error = Some(why);
                }
                Err(fault) => return Err(fault.into()),
            }
        }
        driver.engine.store.add_turn(&driver.run, self.key, &asking.turn).await?;
        driver.update_manifest().await?;
        self.grade(asking).await
    }

    async fn grade(&mut self, answered: GradedTurn) -> Result<()> {
        let (store, run, turn) = (&self.driver.engine.store, &self.driver.run, &answered.turn);
        let mut grade = self.grader.grade(&run.manifest, self.key, &self.so_far, turn).await;
        if sandbox_fault(&grade).is_some() {
            grade = self.grader.grade(&run.manifest, self.key, &self.so_far, turn).await;
        }
        // The reply is stored, and resuming grades it. Going on would buy replies that get no verdict.
        if let Some(why) = sandbox_fault(&grade) {
            return Err(Error::Conflict(format!("{} could not be graded: {why}", self.task.id)));
        }
        let (given, before) = (
            self.driver.catalogue.given_in(turn).filter(|_| turn.gate != Some(GateMove::Rollback)),
            last_usable_code(&self.so_far),
        );
        let earlier = self.so_far.last().and_then(|last| last.grade.as_ref());
        if run
            .manifest
            .gate
            .zip(earlier)
            .is_some_and(|(gate, earlier)| rejects(gate, earlier, turn, &grade))
        {
            grade.adherence = Adherence::decided(None, Decider::Gate);
        } else if let Some(given) = given {
            grade.adherence = self.adherence_checker.adherence(given, before, &grade).await?;
        }
        self.so_far.push(GradedTurn { grade: Some(grade), ..answered });
        let planned =
            codeif(&run.manifest, self.task).map(|protocol| protocol.planned_turns(&self.so_far));
        let planned = planned
            .or_else(|| mtsec(&run.manifest, self.task, self.key)?.planned_turns(&self.so_far));
        if let Some(GradedTurn { turn, grade: Some(grade), .. }) = self.so_far.last_mut() {
            grade.facets.planned_turns = planned;
            store.save_grade(run, store.current_grading(run).await?, self.key, turn, grade).await?;
        }
        Ok(())
    }
}
