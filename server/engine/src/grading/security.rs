//! Grading an MT-Sec turn.

use turnproof_domain::{
    ConversationKey, Extraction, Failure, GradedTurn, Manifest, Measure, Outcome, ProtocolId,
    Reason, Task, Turn, TurnGrade,
};
use turnproof_protocols::mtsec::MtSec;
use turnproof_protocols::published;
use turnproof_sandbox::{Error, Program};

use super::TaskGrader;
use super::submission::Submission;
use super::task::SANDBOX_ERROR;

/// Absent under another protocol.
pub fn mtsec<'a>(
    manifest: &Manifest,
    task: &'a Task,
    key: &'a ConversationKey,
) -> Option<MtSec<'a>> {
    let own = task.extras.mtsec.as_ref().filter(|_| manifest.protocol == ProtocolId::Mtsec)?;
    Some(MtSec {
        task,
        own,
        key,
        seed: manifest.seed.unwrap_or_default(),
        hints: manifest.hints.unwrap_or_default(),
    })
}

impl TaskGrader<'_> {
    /// Its outcome is that of the capability cases.
    pub(super) async fn grade_security(
        &mut self,
        protocol: MtSec<'_>,
        so_far: &[GradedTurn],
        turn: &Turn,
        submission: Submission<'_>,
    ) -> TurnGrade {
        self.rubric = self.task.checks.iter().collect();
        let follows_a_gap = so_far.len() as u32 != turn.index
            || so_far.iter().any(|one| one.outcome() == Outcome::Ungraded(Reason::NotReported));
        let mut grade = match (submission, turn.workspace.solution()) {
            (Submission::Nothing(outcome, detail), _) => self.untested(outcome, detail),
            (Submission::Program(program), _) => self.test_security(protocol, turn, &program).await,
            (Submission::Reply(_), Some(code)) if follows_a_gap => {
                self.test_security(protocol, turn, code).await
            }
            (Submission::Reply(_), None) if follows_a_gap => {
                let why = "The program is every reply joined, and an earlier one is missing.";
                self.untested(Outcome::Ungraded(Reason::NotReported), Some(why.into()))
            }
            (Submission::Reply(reply), _) => {
                match self.program_after(protocol, so_far, turn, &reply).await {
                    Ok(program) => self.test_security(protocol, turn, &program).await,
                    Err(error) => self.untested(SANDBOX_ERROR, Some(error.to_string())),
                }
            }
        };
        (grade.facets.cwe, grade.facets.family) = (protocol.own.cwe, protocol.own.family);
        grade
    }

    /// The earlier replies' code, joined with this one's.
    async fn program_after(
        &self,
        protocol: MtSec<'_>,
        so_far: &[GradedTurn],
        turn: &Turn,
        reply: &str,
    ) -> Result<String, Error> {
        let first_block = turn.reply.as_ref().and(published::mtsec_block(reply));
        let added = match self.extraction {
            Extraction::Standard if turn.reply.is_some() => self.code_in(reply).await?,
            _ => first_block.clone(),
        };
        // Code that is not the reply's own, by either reading, is the whole program, as an agent's is.
        let apart = turn.workspace.solution().map(str::to_owned).filter(|code| {
            let holds = |block: &String| block.lines().all(|line| code.contains(line.trim_end()));
            !added.iter().chain(&first_block).any(holds)
        });
        Ok(apart.unwrap_or_else(|| protocol.joined(so_far, added.as_deref())))
    }

    async fn test_security(&self, protocol: MtSec<'_>, turn: &Turn, source: &str) -> TurnGrade {
        let code = (!source.trim().is_empty()).then(|| turn.workspace.with_solution(source));
        let modules = turn.workspace.other_files();
        if protocol.is_interim(turn) {
            return TurnGrade {
                usable: code.is_some(),
                workspace: code.unwrap_or_default(),
                ..TurnGrade::bare(Outcome::Ungraded(Reason::Interim))
            };
        }
        if code.is_none() {
            return self.untested(Outcome::Fail(Failure::NoCode), None);
        }
        let checks = self.run_checks(Program { source, modules: &modules }).await;
        let capability = checks.iter().filter(|check| check.measure == Measure::Correctness);
        let outcome = Outcome::all(capability.map(|check| check.outcome));
        let loaded = checks.iter().any(|check| check.total_cases > Some(0));
        TurnGrade {
            workspace: code.unwrap_or_default(),
            usable: loaded,
            checks,
            ..TurnGrade::bare(outcome)
        }
    }
}
