//! The one figure by which a protocol's runs are ranked.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Mst;
use super::following::Ledgers;
use super::mean::{Mean, average};
use crate::{Ledger, ProtocolId, word_enum};

word_enum! {
    "snake_case",
    pub enum Metric {
        /// Mean Sustainable Turns.
        Mst,
        /// Conversation accuracy at each conversation's last turn.
        FinalCa,
        /// The number of instructions that pass at the end.
        Cif,
        /// The share of multi-turn conversations that end Correct & Secure.
        CorrectSecure,
        /// Delivered turns. They stand beside MST, and are no protocol's headline.
        Delivered,
    }
}

impl Metric {
    pub fn of(protocol: ProtocolId) -> Self {
        match protocol {
            ProtocolId::Codechat => Self::Mst,
            ProtocolId::CodeifStatic => Self::FinalCa,
            ProtocolId::CodeifDynamic => Self::Cif,
            ProtocolId::Mtsec => Self::CorrectSecure,
        }
    }

    /// Whether it counts turns of an unbroken run of passes.
    pub fn counts_turns(self) -> bool {
        matches!(self, Self::Mst | Self::Delivered)
    }

    pub(super) fn score(self, ledger: &Ledger) -> Option<f64> {
        let (met, of) = ledger.met()?;
        Some(f64::from(met) / if self == Self::Cif { 1.0 } else { f64::from(of) })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Headline {
    pub metric: Metric,
    pub value: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    /// No run's can be higher.
    pub most: f64,
    /// Conversations whose score a missing verdict leaves open.
    pub open: u32,
    /// The value if every missing verdict were a failure.
    pub worst: Option<f64>,
    /// The value if every missing verdict were a pass.
    pub best: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Influences {
    /// How far each task moves its stratum's figure, in order of task id. It is absent for a task
    /// that has no verdict.
    pub(super) strata: Vec<Vec<Option<f64>>>,
    /// MT-Sec has one stratum, with an entry for each variant of a task. These are their tasks and families.
    pub(super) groups: Vec<(u32, u32)>,
}

impl Influences {
    pub(super) fn of_tasks(strata: Vec<Vec<Option<f64>>>) -> Self {
        Self { strata, groups: Vec::new() }
    }
}

impl Headline {
    /// Whether this one is the higher whatever the missing verdicts of either would have been.
    pub fn surely_above(&self, other: &Self) -> bool {
        self.worst.zip(other.best).is_some_and(|(worst, best)| worst > best)
    }

    pub(super) fn of_mst(mst: &Mst) -> Self {
        let Mst { value, low, high, worst, best, .. } = *mst;
        Self {
            metric: Metric::Mst,
            value,
            low,
            high,
            most: mst.k.into(),
            open: mst.censored,
            worst,
            best,
        }
    }

    /// A mean over all tasks. A conversation that is not whole is left out, unless it is `assumed`
    /// to have met all its instructions or none.
    pub(super) fn of_ledgers(
        metric: Metric,
        ledgers: &Ledgers,
        k: u32,
        assumed: Option<bool>,
    ) -> (Self, Influences) {
        let pools = ledgers.0.iter().flatten().map(|ledger| ledger.keys.len() as u32);
        let most = if metric == Metric::Cif {
            pools.fold(k.saturating_sub(1), u32::max).into()
        } else {
            1.0
        };
        let scores = |assumed: Option<bool>| {
            ledgers.scores(|ledger| {
                metric.score(ledger).or(assumed.map(|passes| most * f64::from(passes)))
            })
        };
        let [worst, best] =
            [false, true].map(|passes| average(scores(Some(passes)).into_iter().flatten()));
        let scores = scores(assumed);
        let Mean { value, low, high, tasks } = Mean::of(&scores, most);
        let influence = |score: &Option<f64>| {
            score.zip(value).map(|(score, mean)| (score - mean) / f64::from(tasks))
        };
        let open = ledgers.0.iter().flatten().filter(|ledger| !ledger.is_whole).count() as u32;
        (
            Self { metric, value, low, high, most, open, worst, best },
            Influences::of_tasks(vec![scores.iter().map(influence).collect()]),
        )
    }
}
