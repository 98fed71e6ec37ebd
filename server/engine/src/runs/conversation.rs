//! One conversation. All its state is in its rows, so resuming is loading them and asking again.

use turnproof_domain::{ConversationKey, Ending, GradedTurn, Task, Turn, TurnGrade, TurnKind};
use turnproof_protocols::codechat::{self, CodeChat, Next, last_usable_code};
use turnproof_protocols::history::messages;

use super::Lease;
use crate::grading::{Choice, Referee, TaskGrader, codeif, task_of};
use crate::model::Fault;
use crate::{Error, Result};

pub enum End {
    Finished,
    /// The provider or the sandbox failed it. Resuming goes on from that turn.
    Stalled(String),
}

struct Dialogue<'a> {
    lease: &'a Lease,
    key: &'a ConversationKey,
    task: &'a Task,
    grader: TaskGrader<'a>,
    referee: Referee<'a>,
    so_far: Vec<GradedTurn>,
}

impl Lease {
    /// An error here is one that the whole run must pause for.
    pub(super) async fn converse(&self, key: &ConversationKey) -> Result<End> {
        self.check_running().await?;
        let (task, grader) = (task_of(&self.suites, key)?, self.engine.grader(&key.suite).await?);
        let broken = |error| Error::Conflict(format!("{} cannot be graded: {error}", task.id));
        let mut dialogue = Dialogue {
            lease: self,
            key,
            task,
            grader: grader.for_task(task).await.map_err(broken)?,
            referee: Referee {
                sandbox: grader.sandbox(),
                judge: self.judge.as_ref(),
                entry_point: &task.entry_point,
            },
            so_far: Vec::new(),
        };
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
            let next = match codeif(&self.run.manifest, task) {
                Some(protocol) => protocol
                    .next(&dialogue.so_far)
                    .map_or(Next::Finish, |turn| Next::Send(turn.into())),
                None => protocol.next(task, key, &dialogue.so_far),
            };
            let turn = match next {
                Next::Finish => return Ok(End::Finished),

                Next::Send(turn) => *turn,
                Next::Choose { index, code, candidates } => {
                    match dialogue.referee.choose(code, &candidates).await {
                        Ok(Choice::Send(instruction)) => instruction.turn(index),
                        Ok(Choice::Skip) => Turn::new(index, TurnKind::Skipped),
                        Ok(Choice::Unanswered(why)) => return Ok(End::Stalled(why)),
                        Err(Error::Sandbox(error)) => return Ok(End::Stalled(error.to_string())),
                        Err(error) => return Err(error),
                    }
                }
            };
            self.check_running().await?;
            dialogue.take(Turn { attempt: std::mem::take(&mut attempt), ..turn }).await?;
        }
    }
}

impl Dialogue<'_> {
    /// Loads the stored turns, finishing any grading that was left undone. Returns the number of
    /// attempts that the next turn has had.
    async fn catch_up(&mut self) -> Result<u32> {
        let stored = self.lease.engine.store.conversation(&self.lease.run, self.key).await?;
        let settled = |dialogue: &Self, grade: &TurnGrade| {
            let undecided =
                grade.adherence.decided_by.is_some() && grade.adherence.followed.is_none();
            grade.outcome.passed().is_some() && !undecided && dialogue.unchecked(grade).is_none()
        };
        for graded in stored.into_iter().flat_map(|conversation| conversation.turns) {
            if graded.turn.ending == Some(Ending::ProviderError) {
                return Ok(graded.turn.attempt + 1);
            } else if graded.grade.as_ref().is_some_and(|grade| settled(self, grade)) {
                self.so_far.push(graded);
            } else {
                self.grade(graded.turn).await?;
            }
        }
        Ok(0)
    }

    /// Why there is no going on: without a reply or its code, the next instruction would differ.
    fn stall(&self) -> Option<String> {
        let grade = self.so_far.last()?.grade.as_ref()?;
        (grade.outcome.passed().is_none() && !grade.usable)
            .then(|| grade.detail.clone().unwrap_or_default())
            .or_else(|| self.unchecked(grade))
    }

    /// CodeIF-Bench needs every verdict: they choose the feedback, and show what is forgotten.
    fn unchecked(&self, grade: &TurnGrade) -> Option<String> {
        let missing = grade.checks.iter().find(|check| check.outcome.passed().is_none());
        missing
            .filter(|_| self.task.codeif.is_some())
            .map(|check| check.detail.clone().unwrap_or_default())
    }

    /// Asks, stores the reply and only then grades it, so that a crash loses nothing paid for.
    async fn take(&mut self, mut turn: Turn) -> Result<()> {
        let lease = self.lease;
        if turn.kind != TurnKind::Skipped {
            let manifest = &lease.run.manifest;
            let system = (!manifest.protocol.is_codeif()).then(codechat::system);
            match lease
                .model
                .reply(
                    messages(manifest.history, system, self.task, &self.so_far, &turn),
                    turn.attempt > 0,
                )
                .await
            {
                Ok(reply) => {
                    turn.reply = reply.error.is_none().then_some(reply.text);
                    turn.reasoning = reply.reasoning;
                    turn.ending = reply.ending;
                    turn.finish_reason = reply.finish_reason;
                    turn.error = reply.error;
                    turn.usage = reply.usage;
                    turn.latency_ms = Some(reply.latency.as_millis() as u64);
                }
                Err(Fault::Passing(why)) => {
                    (turn.ending, turn.error) = (Some(Ending::ProviderError), Some(why))
                }
                Err(Fault::Lasting(why)) => return Err(Error::Remote(why)),
                Err(Fault::Stopped) => return Err(Error::Stopped),
            }
        }
        lease.engine.store.add_turn(&lease.run, self.key, &turn).await?;
        lease.update_manifest().await?;
        self.grade(turn).await
    }

    async fn grade(&mut self, turn: Turn) -> Result<()> {
        let (store, run) = (&self.lease.engine.store, &self.lease.run);
        let protocol = codeif(&run.manifest, self.task);
        let mut grade = match (protocol, self.so_far.last().and_then(|last| last.grade.as_ref())) {
            (Some(protocol), _) => self.grader.grade_following(protocol, &self.so_far, &turn).await,
            (_, Some(last)) if turn.kind == TurnKind::Skipped => last.carried_over(),
            _ => self.grader.grade(&turn).await,
        };
        if let Some(given) = self.lease.catalogue.given_in(&turn) {
            grade.adherence =
                self.referee.adherence(given, last_usable_code(&self.so_far), &grade).await?;
        }
        self.so_far.push(GradedTurn { turn: turn.clone(), grade: Some(grade.clone()) });
        grade.extent.planned_turns = protocol.map(|protocol| protocol.planned_turns(&self.so_far));
        Ok(store
            .save_grade(run, store.current_grading(run).await?, self.key, &turn, &grade)
            .await?)
    }
}
