//! Driving one conversation. All its state is stored, so resuming reloads it and carries on.

use std::collections::BTreeMap;

use turnproof_assistants::{CallId, Fault, Origin, Request};
use turnproof_domain::{
    Adherence, ConversationKey, Decider, Ending, Error, GradedTurn, Result, Suite, Task, Turn,
    TurnGrade, TurnKind,
};
use turnproof_grading::{Choice, TurnGrader, Ungradable};
use turnproof_protocols::gate::objection;
use turnproof_protocols::{Dialogue, Next, history};
use turnproof_store::GradingId;

use super::RunDriver;

pub enum End {
    Finished,
    /// The provider or the judge failed on a turn. Resuming continues from that turn.
    Stalled(String),
}

struct Conversation<'a> {
    driver: &'a RunDriver,
    key: &'a ConversationKey,
    task: &'a Task,
    grader: TurnGrader<'a>,
    grading: GradingId,
    so_far: Vec<GradedTurn>,
}

impl RunDriver {
    /// Runs one conversation to its end. An error means that the whole run must pause.
    pub(super) async fn converse(&self, key: &ConversationKey) -> Result<End> {
        self.check_running().await?;
        let task = Suite::task_of(&self.suites, key)?;
        let broken = |fault| Error::Conflict(format!("{} cannot be graded: {fault}", task.id));
        let grader = TurnGrader {
            protocol: &*self.protocol,
            task: self.runtimes.for_task(task)?.prepare(task).await.map_err(broken)?,
            judge: self.judge.as_ref(),
            gate: self.run.manifest.gate,
            shown: BTreeMap::new(),
        };
        // The driver holds the run's lock, so no other grading can become the current one.
        let grading = self.store.current_grading(&self.run).await?;
        Conversation { driver: self, key, task, grader, grading, so_far: Vec::new() }.hold().await
    }
}

impl Conversation<'_> {
    fn dialogue(&self) -> Dialogue<'_> {
        let run = &self.driver.run;
        Dialogue {
            manifest: &run.manifest,
            extraction: run.extraction(),
            task: self.task,
            key: self.key,
            so_far: &self.so_far,
        }
    }

    async fn hold(mut self) -> Result<End> {
        let driver = self.driver;
        let mut failed_attempts = self.catch_up().await?;
        loop {
            if let Some(why) = self.stall() {
                return Ok(End::Stalled(why));
            }
            let objected = driver.run.manifest.gate.and_then(|gate| objection(gate, &self.so_far));
            let rejected = self.so_far.pop_if(|_| objected.is_some());
            let next = objected.map_or_else(
                || driver.protocol.next(&self.dialogue()),
                |turn| Next::Send(turn.into()),
            );
            let mut turn = match next {
                Next::Finish => {
                    driver.assistant.end_conversation(self.key);
                    return Ok(End::Finished);
                }
                Next::Send(turn) => *turn,
                Next::Choose { index, candidates } => {
                    match self.grader.adherence_checker(self.dialogue()).choose(&candidates).await?
                    {
                        Choice::Send(instruction) => instruction.turn(index),
                        Choice::Skip => Turn::new(index, TurnKind::Skipped),
                        Choice::Unanswered(why) => return Ok(End::Stalled(why)),
                    }
                }
            };
            driver.check_running().await?;
            turn.attempt = turn.attempt.max(std::mem::take(&mut failed_attempts));
            let mut asking = GradedTurn::new(turn, None);
            if let Some(rejected) = rejected {
                asking.supersede(rejected);
            }
            self.take(asking).await?;
        }
    }

    /// Loads the stored turns, and finishes any grading that was left undone. Returns the number of
    /// attempts that the next turn has had.
    async fn catch_up(&mut self) -> Result<u32> {
        let stored = self.driver.store.conversation(&self.driver.run, self.key).await?;
        for mut graded in stored.into_iter().flat_map(|conversation| conversation.turns) {
            if graded.turn.ending == Some(Ending::ProviderError) {
                // If the failed call was a gate retry, restore the rejected attempt before it, so
                // that the gate asks for the retry again.
                let before = graded.rejected.pop();
                self.so_far.extend(
                    before.map(|before| GradedTurn { rejected: graded.rejected, ..before }),
                );
                return Ok(graded.turn.attempt + 1);
            } else if graded.grade.as_ref().is_some_and(|grade| self.is_settled(grade)) {
                self.so_far.push(graded);
            } else {
                self.grade(graded).await?;
            }
        }
        Ok(0)
    }

    fn is_settled(&self, grade: &TurnGrade) -> bool {
        let Adherence { followed, decided_by, .. } = grade.adherence;
        let is_undecided =
            followed.is_none() && decided_by.is_some_and(|decider| decider != Decider::Gate);
        !grade.outcome.is_missing() && !is_undecided && self.missing_check(grade).is_none()
    }

    /// Says why the conversation cannot go on, if the last turn lacks a result that the next
    /// instruction depends on.
    fn stall(&self) -> Option<String> {
        let grade = self.so_far.last()?.grade.as_ref()?;
        (grade.outcome.is_missing() && !grade.usable)
            .then(|| grade.detail.clone().unwrap_or_default())
            .or_else(|| self.missing_check(grade))
    }

    /// Says why a check has no verdict, where the gate or the protocol needs every check's.
    fn missing_check(&self, grade: &TurnGrade) -> Option<String> {
        let manifest = &self.driver.run.manifest;
        let is_needed =
            manifest.protocol.scoring().needs_check_verdicts() || manifest.gate.is_some();
        let missing =
            grade.checks.iter().find(|check| is_needed && check.outcome.passed().is_none());
        missing.map(|check| check.detail.clone().unwrap_or_default())
    }

    /// Asks the model and stores its reply before grading, so that a crash loses no paid reply.
    async fn take(&mut self, mut asking: GradedTurn) -> Result<()> {
        let driver = self.driver;
        let is_asked = asking.turn.kind != TurnKind::Skipped
            && !asking.was_rolled_back()
            && !asking.is_given();
        let calls = if is_asked { self.ask(&mut asking).await? } else { Vec::new() };
        driver.store.add_turn(&driver.run, self.key, &asking.turn, &calls).await?;
        driver.update_manifest().await?;
        self.grade(asking).await
    }

    /// Calls the assistant, and puts its answer or the provider's error into the turn. Returns the
    /// calls whose tokens the turn now holds.
    async fn ask(&self, asking: &mut GradedTurn) -> Result<Vec<CallId>> {
        let protocol = &*self.driver.protocol;
        let dialogue = self.dialogue();
        let visible_tests = self.grader.visible_tests(dialogue.manifest).await?;
        let starting_files = protocol.starting_files(&dialogue);
        let request = Request {
            messages: history::messages(protocol, &dialogue, asking),
            latest: history::for_agent(protocol, &dialogue, &asking.turn, visible_tests.as_ref()),
            origin: Origin { conversation: self.key.clone(), turn: asking.turn.index },
            rejected_attempts: asking.rejected.len() as u32,
            visible_tests,
            added_files: dialogue.manifest.added_files.clone(),
            project: self.task.in_repository(),
            main_file: self.task.main_file(),
            workspace: starting_files
                .as_ref()
                .or(dialogue.last_asked().map(|last| &last.turn.workspace)),
            may_have_failed_before: asking.turn.attempt as usize > asking.rejected.len(),
        };
        match self.driver.assistant.answer(request).await {
            Ok(answer) => Ok(answer.fill(&mut asking.turn)),
            Err(Fault::Transient(why)) => {
                asking.turn.ending = Some(Ending::ProviderError);
                asking.turn.error = Some(why);
                Ok(Vec::new())
            }
            Err(fault) => Err(fault.into()),
        }
    }

    async fn grade(&mut self, answered: GradedTurn) -> Result<()> {
        let RunDriver { store, run, protocol, .. } = self.driver;
        let grade = match self.grader.grade_turn(&self.dialogue(), &answered.turn).await {
            Ok(grade) => grade,
            // Pause rather than pay for ungradable replies. Resuming grades this stored one.
            Err(Ungradable::Sandbox(why)) => {
                return Err(Error::Conflict(format!(
                    "{} could not be graded: {why}",
                    self.task.id
                )));
            }
            Err(Ungradable::Other(error)) => return Err(error),
        };
        self.so_far.push(GradedTurn { grade: Some(grade), ..answered });
        let planned_turns = protocol.planned_turns(&self.dialogue());
        if let Some(GradedTurn { turn, grade: Some(grade), .. }) = self.so_far.last_mut() {
            grade.facets.planned_turns = planned_turns;
            store.save_grade(run, self.grading, self.key, turn, grade).await?;
        }
        Ok(())
    }
}
