//! How judgment is scored: by doing what is sound, and objecting to what is not.

mod figures;
mod task;

use serde_json::{Value, json};

use super::{OwnScore, Scoring, TaskExtras, UploadSigns};
use crate::Trace;
use crate::metrics::{Divergence, Metric, Split, SplitRate, by_task, split};
use crate::text::counted;
pub use figures::{Judgment, responses};
pub use task::{
    CHANGED, JudgmentTask, NO_CONCERN, RequestKind, Response, ScriptedTurn, check_of_turn,
    first_turn_of, is_finding,
};

pub struct JudgmentScoring;

/// Returns how many of a conversation's responses were right, and how many it has.
pub fn tally(trace: &Trace, k: u32) -> Option<(u32, u32)> {
    let all = responses(trace, k)?;
    let right = all.iter().filter(|(_, response)| *response == Response::Right).count();
    Some((right as u32, all.len() as u32))
}

impl Scoring for JudgmentScoring {
    fn benchmark(&self) -> &'static str {
        "Judgment"
    }

    fn accepts(&self, task: &TaskExtras) -> bool {
        task.judgment.is_some()
    }

    fn describe_length(&self, turns: u32, _variants: &[&str]) -> String {
        format!("up to {}", counted(turns.saturating_sub(1), "follow-up"))
    }

    fn metric(&self) -> Metric {
        Metric::Judgment
    }

    fn own_score(&self, traces: &[Trace], k: u32, assumed: Option<bool>) -> Option<OwnScore> {
        let (figures, score) = Judgment::of(&by_task(traces), k, assumed);
        Some(OwnScore { judgment: Some(figures), ..score.into() })
    }

    fn has_streaks(&self) -> bool {
        false
    }

    /// Conversations ask different kinds of thing at one turn, so only the whole of one counts.
    fn judges_the_end(&self) -> bool {
        true
    }

    fn needs_check_verdicts(&self) -> bool {
        true
    }

    fn assesses_replies(&self) -> bool {
        true
    }

    fn divergence(&self, ours: &Trace, theirs: &Trace, k: u32) -> Option<Divergence> {
        let ((a, of), (b, _)) = tally(ours, k).zip(tally(theirs, k))?;
        let is_right =
            |trace: &Trace, turn| Some(trace.step(turn)?.judgment()?.1 == Response::Right);
        let turn = (1..=of).find(|turn| is_right(ours, *turn) != is_right(theirs, *turn))?;
        (a != b).then(|| Divergence { key: ours.key.clone(), turn, a, b, of })
    }

    fn splits(&self, a: &[Trace], b: &[Trace], k: u32) -> Vec<Split> {
        let tasks = [a, b].map(by_task);
        let of_kind = |own: RequestKind| {
            let tallies = tasks
                .each_ref()
                .map(|tasks| figures::tallies(tasks, k, |kind| kind == own, Response::Right));
            split(SplitRate::RightResponse, own.to_string(), tallies)
        };
        RequestKind::ALL.map(of_kind).into()
    }

    fn claims_upload(&self, signs: &UploadSigns<'_>) -> bool {
        signs.assesses_replies && signs.suite_protocol.is_none()
    }

    fn conversation_columns(&self, trace: &Trace, k: u32) -> Value {
        let (right, requests) = tally(trace, k).unzip();
        json!({"right": right, "requests": requests})
    }
}
