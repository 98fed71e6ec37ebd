//! Deciding, by rules or a judge model, whether an instruction applies and was followed.

use turnproof_assistants::{Assistant, Fault, Request};
use turnproof_domain::{
    Adherence, Decider, Digest, Ending, Error, Instruction, JudgeScope, Outcome, Provenance,
    Reason, Result, Run, TurnGrade, Workspace,
};
use turnproof_protocols::instructions::{is_refuted, judge};
use turnproof_protocols::{Dialogue, Message, Protocol, Ruling};
use turnproof_runtimes::{PreparedTask, RuntimeFault};
use turnproof_store::Store;

/// One of the first few candidates usually applies, so their rules are tried this many at a time.
const CANDIDATES_PER_BATCH: usize = 8;

pub struct Judge {
    pub model: Box<dyn Assistant>,
    pub scope: JudgeScope,
    pub store: Store,
    pub run: Run,
}

enum JudgeAnswer {
    Said(bool),
    Unreadable,
    Unreachable(String),
}

pub enum Choice<'c> {
    Send(&'c Instruction),
    Skip,
    /// The judge was unreachable. Going on without it could change which instruction is sent.
    Unanswered(String),
}

impl Judge {
    fn decides(&self, instruction: &Instruction) -> bool {
        self.scope == JudgeScope::All || instruction.rules.is_none()
    }

    pub async fn rule(&self, question: &[Message]) -> Result<Ruling> {
        Ok(match self.ask(question).await? {
            JudgeAnswer::Said(answer) => Ruling::Said(answer),
            JudgeAnswer::Unreadable => Ruling::None,
            JudgeAnswer::Unreachable(why) => Ruling::Missing(why),
        })
    }

    async fn ask(&self, question: &[Message]) -> Result<JudgeAnswer> {
        let read =
            |reply: &str| judge::answer(reply).map_or(JudgeAnswer::Unreadable, JudgeAnswer::Said);
        let digest = Digest::of_json(&question);
        if let Some(reply) = self.store.judge_reply(&self.run, &digest).await? {
            return Ok(read(&reply));
        }
        let request = Request {
            messages: question.to_vec(),
            may_have_failed_before: true,
            ..Request::default()
        };
        let reply = match self.model.answer(request).await {
            Ok(reply) => reply,
            Err(Fault::Transient(why)) => {
                return Ok(JudgeAnswer::Unreachable(format!("the judge failed: {why}")));
            }
            Err(Fault::Stopped) => return Err(Error::Stopped),
            Err(Fault::Fatal(why)) => {
                return Err(Error::Remote(format!("asking the judge: {why}")));
            }
        };
        // Ignore a truncated reply: it was cut off before the judge's final answer.
        let text = reply
            .text
            .as_deref()
            .filter(|_| reply.ending != Some(Ending::Truncated))
            .unwrap_or_default();
        self.store
            .add_judge_call(&self.run, &digest, text, reply.usage(), &reply.call_ids())
            .await?;
        Ok(read(text))
    }
}

pub struct AdherenceChecker<'a> {
    pub protocol: &'a dyn Protocol,
    pub dialogue: Dialogue<'a>,
    pub task: &'a dyn PreparedTask,
    pub judge: Option<&'a Judge>,
}

impl AdherenceChecker<'_> {
    /// Picks the first candidate that applies. Rules decide if the judge's answer is unreadable.
    pub async fn choose<'c>(&self, candidates: &[&'c Instruction]) -> Result<Choice<'c>> {
        let Some(code) = self.dialogue.last_usable_workspace() else { return Ok(Choice::Skip) };
        for batch in candidates.chunks(CANDIDATES_PER_BATCH) {
            match self.choose_from_batch(code, batch).await? {
                Choice::Skip => {}
                choice => return Ok(choice),
            }
        }
        Ok(Choice::Skip)
    }

    async fn choose_from_batch<'c>(
        &self,
        code: &Workspace,
        candidates: &[&'c Instruction],
    ) -> Result<Choice<'c>> {
        let rules: Vec<(&str, &str)> = candidates
            .iter()
            .filter_map(|one| Some((&*one.id, &*one.rules.as_ref()?.applies)))
            .collect();
        let by_rule = self.task.applicable(code, &rules).await?;

        for candidate in candidates {
            let mut applies = by_rule.contains(&candidate.id);
            if let Some(deciding) = self.judge.filter(|judge| judge.decides(candidate)) {
                match deciding
                    .ask(&self.protocol.ask_if_it_applies(&self.dialogue, &candidate.text, code))
                    .await?
                {
                    JudgeAnswer::Said(answer) => applies = answer,
                    JudgeAnswer::Unreadable => {}
                    JudgeAnswer::Unreachable(why) => return Ok(Choice::Unanswered(why)),
                }
            }
            if applies {
                return Ok(Choice::Send(candidate));
            }
        }
        Ok(Choice::Skip)
    }

    /// Decides whether a turn followed its instruction. The result is unknown if there was no code
    /// to change, or if neither a rule nor the judge can decide.
    pub async fn adherence(
        &self,
        instruction: &Instruction,
        before: Option<&Workspace>,
        grade: &TurnGrade,
    ) -> Result<Adherence> {
        let unanswered = matches!(
            grade.outcome,
            Outcome::Ungraded(Reason::ProviderError | Reason::NotReported)
                | Outcome::Fail(turnproof_domain::Failure::ContextOverflow)
        ) || (grade.outcome.passed().is_none() && !grade.usable);
        let Some(before) = before.filter(|_| !unanswered) else { return Ok(Adherence::default()) };
        let after = Some(&grade.workspace)
            .filter(|after| grade.usable && after.has_code() && !after.has_the_code_of(before));
        let Some(after) = after else { return Ok(Adherence::decided(Some(false), Decider::Rule)) };

        let by_rule = match &instruction.rules {
            Some(rules) => {
                match self.task.followed(before, after, &rules.followed).await {
                    Ok(followed) => Some(followed && !is_refuted(instruction, grade)),
                    Err(RuntimeFault::Rejected(_)) => None,
                    // An unjudged follow-up counts as delivered, so an outage must be an error.
                    Err(fault) => return Err(fault.into()),
                }
            }
            None => None,
        };
        let Some(judge) = self.judge.filter(|judge| judge.decides(instruction)) else {
            let ruled =
                instruction.rules.as_ref().map(|_| Adherence::decided(by_rule, Decider::Rule));
            return Ok(ruled.unwrap_or_default());
        };
        let question =
            self.protocol.ask_if_followed(&self.dialogue, &instruction.text, [before, after]);
        let followed = match judge.ask(&question).await? {
            JudgeAnswer::Said(answer) => Some(answer),
            JudgeAnswer::Unreadable | JudgeAnswer::Unreachable(_) => None,
        };
        Ok(Adherence { rule_opinion: by_rule, ..Adherence::decided(followed, Decider::Judge) })
    }
}

/// Merges the new adherence verdict with the earlier one. A judge's verdict is kept, since
/// regrading calls no model. An upload's verdict is kept if no rule can replace it.
pub fn reconcile(by_rule: Adherence, earlier: Adherence, run: &Run) -> Adherence {
    match (earlier.decided_by, by_rule.decided_by) {
        (Some(Decider::Judge), _) if run.manifest.judge.is_some() => {
            Adherence { rule_opinion: by_rule.followed, ..earlier }
        }
        (_, Some(_)) => by_rule,
        (Some(_), None) if run.provenance == Provenance::Executed => by_rule,
        // No rule confirms this verdict, so credit it to the upload, whatever decider it named.
        (Some(_), None) => Adherence::decided(earlier.followed, Decider::Upload),
        (None, None) => earlier,
    }
}
