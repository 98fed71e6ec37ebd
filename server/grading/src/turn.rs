//! Grading a single turn, in the same way for live runs and for regrading.

use std::collections::BTreeMap;

use turnproof_domain::{
    Adherence, Decider, Error, Gate, GateMove, Manifest, Outcome, Reason, Turn, TurnGrade,
    TurnKind, VisibleTests, Workspace,
};
use turnproof_protocols::gate::rejects;
use turnproof_protocols::{AdherenceRule, Dialogue, Protocol, Ruling};
use turnproof_runtimes::PreparedTask;

use super::program::ProgramGrader;
use super::{AdherenceChecker, Judge};

/// Grades the turns of one conversation.
pub struct TurnGrader<'a> {
    pub protocol: &'a dyn Protocol,
    pub task: Box<dyn PreparedTask + 'a>,
    /// The judge model. Only a live run has one, since regrading never calls a model.
    pub judge: Option<&'a Judge>,
    /// The regression gate. Only a live run has one; regrading keeps the gate's decisions.
    pub gate: Option<Gate>,
    /// The program that each turn's author was shown, where that may differ from today's grade of the
    /// turn before. It is filled only for regrading a conversation of diffs.
    pub shown: BTreeMap<u32, Option<String>>,
}

/// Why a turn got no grade.
pub enum Ungradable {
    /// The sandbox or a worker failed twice, for this reason.
    Sandbox(String),
    Other(Error),
}

impl TurnGrader<'_> {
    /// Grades a turn, given the dialogue before it. The caller fills in `planned_turns`.
    pub async fn grade_turn(
        &self,
        dialogue: &Dialogue<'_>,
        turn: &Turn,
    ) -> Result<TurnGrade, Ungradable> {
        let earlier = dialogue.so_far.last().and_then(|last| last.grade.as_ref());
        let is_rollback = turn.gate == Some(GateMove::Rollback);
        match earlier.filter(|_| !self.protocol.is_cumulative()) {
            Some(earlier) if turn.kind == TurnKind::Skipped => return Ok(earlier.carried_over()),
            Some(earlier) if is_rollback => {
                let adherence = Adherence::decided(Some(false), Decider::Gate);
                return Ok(TurnGrade { adherence, ..earlier.carried_over() });
            }
            _ => {}
        }

        let rubric = self.protocol.rubric(dialogue, turn);
        let program = ProgramGrader {
            protocol: self.protocol,
            task: &*self.task,
            dialogue,
            turn,
            rubric: &rubric,
        };
        let diff_base = self.shown.get(&turn.index).map_or(dialogue.diff_base(), Option::as_deref);
        let mut grade = program.grade(diff_base).await;
        if sandbox_fault(&grade).is_some() {
            grade = program.grade(diff_base).await;
        }
        if let Some(why) = sandbox_fault(&grade) {
            return Err(Ungradable::Sandbox(why));
        }
        if turn.activity.is_some() && turn.ending.is_none() {
            let visible = self.visible_tests(dialogue.manifest).await.map_err(Ungradable::Other)?;
            grade.visible_tests_passed = visible.and_then(|tests| tests.passed(&grade));
        }

        let ruling = match (self.protocol.question_for_judge(dialogue, turn), self.judge) {
            (Some(question), Some(judge)) => {
                judge.rule(&question).await.map_err(Ungradable::Other)?
            }
            (Some(_), None) => Ruling::Missing("only a judge can decide this".into()),
            (None, _) => Ruling::None,
        };
        grade.checks.extend(self.protocol.findings(dialogue, turn, &grade, ruling));

        if self
            .gate
            .zip(earlier)
            .is_some_and(|(gate, earlier)| rejects(gate, earlier, turn, &grade))
        {
            grade.adherence = Adherence::decided(None, Decider::Gate);
        } else if let AdherenceRule::Instruction(Some(given)) = rubric.adherence
            && !is_rollback
            && turn.kind != TurnKind::Skipped
        {
            let before = self.code_before(dialogue, turn);
            let decided =
                self.adherence_checker(*dialogue).adherence(given, before.as_ref(), &grade).await;
            grade.adherence = decided.map_err(Ungradable::Other)?;
        }
        Ok(grade)
    }

    /// Returns the tests that the run's agent, if it has one, is given to run.
    pub async fn visible_tests(&self, manifest: &Manifest) -> Result<Option<VisibleTests>, Error> {
        let is_given = manifest.agent.as_ref().is_some_and(|agent| agent.has_visible_tests);
        Ok(if is_given { self.task.visible_tests().await? } else { None })
    }

    /// Returns the code that a turn was asked to change.
    pub fn code_before(&self, dialogue: &Dialogue<'_>, turn: &Turn) -> Option<Workspace> {
        let snapshot = || dialogue.task.in_repository().map(|_| Workspace::unchanged());
        match self.shown.get(&turn.index) {
            Some(shown) => shown.as_deref().map(Workspace::of_solution),
            None => dialogue.last_usable_workspace().cloned().or_else(snapshot),
        }
    }

    pub fn adherence_checker<'a>(&'a self, dialogue: Dialogue<'a>) -> AdherenceChecker<'a> {
        AdherenceChecker { protocol: self.protocol, dialogue, task: &*self.task, judge: self.judge }
    }
}

/// Says why the sandbox, or a worker, left a turn or one of its checks without a verdict.
fn sandbox_fault(grade: &TurnGrade) -> Option<String> {
    const FAULT: Outcome = Outcome::Ungraded(Reason::SandboxError);
    let check = grade.checks.iter().find(|check| check.outcome == FAULT);
    let why = check.and_then(|check| check.detail.clone()).or_else(|| grade.detail.clone());
    (check.is_some() || grade.outcome == FAULT).then(|| why.unwrap_or_default())
}
