//! How CodeIF-Bench (Wang et al., arXiv 2503.22688) is scored.

mod following;
mod ledger;
mod task;

use super::{OwnScore, ProtocolId, Scoring, TaskExtras, UploadSigns};
use crate::Trace;
use crate::metrics::{Divergence, Metric, Split, SplitRate, by_task, split};
use crate::text::counted;
pub use following::{Following, FollowingTurn, OfLevel, OfType, Rates};
use following::{IA, IFR, Ledgers};
pub use ledger::{Entry, Ledger};
pub use task::{CodeifInstruction, CodeifTask};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CodeIfScoring {
    /// The instructions are given in order, with no feedback.
    Static,
    /// Each follow-up is feedback on an instruction that fails.
    Dynamic,
}

impl CodeIfScoring {
    /// Returns a conversation's part in the headline figure, if it has all its verdicts.
    fn score(self, ledger: &Ledger) -> Option<f64> {
        let (met, of) = ledger.met()?;
        Some(f64::from(met) / if self == Self::Dynamic { 1.0 } else { f64::from(of) })
    }
}

impl Scoring for CodeIfScoring {
    fn benchmark(&self) -> &'static str {
        "CodeIF-Bench"
    }

    fn accepts(&self, task: &TaskExtras) -> bool {
        task.codeif.is_some()
    }

    fn title(&self) -> &'static str {
        match self {
            Self::Static => "CodeIF-Bench, static",
            Self::Dynamic => "CodeIF-Bench, dynamic",
        }
    }

    fn describe_length(&self, turns: u32, _variants: &[&str]) -> String {
        let mode = if *self == Self::Dynamic { "dynamic" } else { "static" };
        format!("{mode}, up to {}", counted(turns, "turn"))
    }

    fn metric(&self) -> Metric {
        match self {
            Self::Static => Metric::FinalCa,
            Self::Dynamic => Metric::Cif,
        }
    }

    fn own_score(&self, traces: &[Trace], k: u32, assumed: Option<bool>) -> Option<OwnScore> {
        let tasks = by_task(traces);
        let ledgers = Ledgers::of(&tasks, *self, k);
        let score = following::headline(*self, &ledgers, k, assumed);
        let following = following::following(&tasks, &ledgers, *self, k, &score.headline);
        Some(OwnScore { instruction_following: Some(following), ..score.into() })
    }

    /// Only static conversations have streaks, since failing is what makes a dynamic one long.
    fn has_streaks(&self) -> bool {
        *self == Self::Static
    }

    fn needs_check_verdicts(&self) -> bool {
        true
    }

    fn divergence(&self, a: &Trace, b: &Trace, k: u32) -> Option<Divergence> {
        let [ours, theirs] = [a, b].map(|trace| Ledger::of(trace, *self, k));
        let (our_score, of) = ours.met()?;
        let (their_score, _) = theirs.met()?;
        let alike = ours.turns.iter().zip(&theirs.turns).take_while(|(a, b)| a == b).count();
        let turn = alike.min(ours.turns.len().min(theirs.turns.len()) - 1) as u32;
        (our_score != their_score).then(|| Divergence {
            key: a.key.clone(),
            turn,
            a: our_score,
            b: their_score,
            of,
        })
    }

    fn splits(&self, a: &[Trace], b: &[Trace], k: u32) -> Vec<Split> {
        let ledgers = [a, b].map(|traces| Ledgers::of(&by_task(traces), *self, k));
        let mut splits = Vec::new();
        for (rate, trial) in [(SplitRate::Forgetting, IFR), (SplitRate::Accuracy, IA)] {
            for kind in [None].into_iter().chain(ledgers[0].kinds().into_iter().map(Some)) {
                let tallies = ledgers.each_ref().map(|one| one.tallies(kind, trial));
                splits.push(split(rate, kind.unwrap_or("all").into(), tallies));
            }
        }
        splits
    }

    fn collection_caveat(&self, suite: &str) -> Option<&'static str> {
        (suite == "codeif-mbpp-2025-02").then_some(
            "These replies were uploaded for CodeIF-Bench's tasks of February 2025. Its authors \
             collected theirs with a script that always re-sent the first reply as the history, so \
             a model never saw its own later replies. Their figures say little about forgetting \
             in a real conversation, and are not those of the later paper.",
        )
    }

    /// Only a dynamic conversation tests instructions before it gives them.
    fn claims_upload(&self, signs: &UploadSigns<'_>) -> bool {
        *self == Self::Dynamic
            && signs.suite_protocol == Some(ProtocolId::CodeifStatic)
            && signs.has_several_first_checks
    }
}
