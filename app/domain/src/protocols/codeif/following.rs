//! Instruction following, as CodeIF-Bench measures it (Wang et al., arXiv 2503.22688). The unit is
//! one instruction, and every figure is first worked out within a task.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{CodeIfScoring, Entry, Ledger};
use crate::metrics::{Cluster, Headline, Influences, Mean, Metric, Score, average};
use crate::protocols::Scoring;
use crate::stats::{Interval, Rate, Tally};
use crate::{BASE, Trace};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Following {
    pub turns: Vec<FollowingTurn>,
    /// The number of instructions that pass at the end of a dynamic conversation.
    pub cif: Option<f64>,
    pub cif_interval: Option<Interval>,
    /// Each task's rates, averaged over its turns.
    pub overall: Rates,
    pub by_type: Vec<OfType>,
    pub by_level: Vec<OfLevel>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FollowingTurn {
    pub turn: u32,
    pub ia: Option<f64>,
    pub ca: Option<f64>,
    pub ifr: Option<f64>,
    /// The same three rates, with their intervals and numbers of tasks.
    pub detail: Rates,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Rates {
    /// Instruction accuracy: whether the turn's own instruction passes.
    pub ia: Mean,
    /// Conversation accuracy: of the instructions given so far, the share that pass.
    pub ca: Mean,
    /// Forgetting: of the instructions that passed at any earlier turn, the share that fail. A task
    /// with no such instruction is left out.
    pub ifr: Mean,
}

/// The rates for one type of instruction. Each trial is one instruction at one turn, and trials are
/// clustered by task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct OfType {
    pub kind: String,
    /// How often the instruction passes at the turn that asks for it.
    pub ia: Rate,
    /// How often the instruction passes at the turn that asks for it and at later turns.
    pub ca: Rate,
    /// How often the instruction fails at a turn after one at which it passed.
    pub ifr: Rate,
    /// How often the instruction passes at the end. Over all types, these add up to CIF.
    pub at_end: Rate,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct OfLevel {
    pub level: u8,
    pub rates: Rates,
    /// The protocol's headline figure.
    pub headline: Mean,
}

/// A test of an entry: whether it counts, and if so whether it succeeds.
pub type Trial = fn(&Entry) -> Option<bool>;
pub const IA: Trial = |entry| entry.is_target.then_some(entry.passes);
pub const CA: Trial = |entry| entry.is_given.then_some(entry.passes);
pub const IFR: Trial = |entry| entry.passed_before.then_some(!entry.passes);

/// The ledgers of a run's conversations, grouped by task.
pub struct Ledgers(pub Vec<Vec<Ledger>>);

impl Ledgers {
    pub(crate) fn of(tasks: &[Cluster<'_>], mode: CodeIfScoring, k: u32) -> Self {
        Self(
            tasks
                .iter()
                .map(|task| task.iter().map(|trace| Ledger::of(trace, mode, k)).collect())
                .collect(),
        )
    }

    /// For each task, the mean over its conversations that have a score.
    pub(super) fn scores(&self, score: impl Fn(&Ledger) -> Option<f64>) -> Vec<Option<f64>> {
        self.0.iter().map(|task| average(task.iter().filter_map(&score))).collect()
    }

    /// Returns the rates at one turn, or averaged over all turns if `turn` is `None`.
    fn rates(&self, turn: Option<usize>) -> Rates {
        let mean = |trial: Trial, if_none: Option<f64>| {
            let share = |entries: &Vec<Entry>| {
                average(entries.iter().filter_map(trial).map(f64::from)).or(if_none)
            };
            let score = |ledger: &Ledger| match turn {
                Some(turn) => share(ledger.turns.get(turn)?),
                None => average(ledger.turns.iter().filter_map(share)),
            };
            Mean::of(&self.scores(score), 1.0)
        };
        // A turn has no target only if a context overflow kept it from being asked. It scores 0.
        Rates { ia: mean(IA, Some(0.0)), ca: mean(CA, None), ifr: mean(IFR, None) }
    }

    /// Lists the instruction types, with the base task first.
    pub(crate) fn kinds(&self) -> Vec<&str> {
        let all: BTreeSet<_> = self
            .0
            .iter()
            .flatten()
            .flat_map(|ledger| &ledger.keys)
            .map(|key| (&**key != BASE, &**key))
            .collect();
        all.into_iter().map(|(_, key)| key).collect()
    }

    /// Returns each task's tally for one instruction type, or for all types if `kind` is `None`.
    pub(crate) fn tallies(&self, kind: Option<&str>, trial: Trial) -> Vec<Tally> {
        let trials = |ledger: &Ledger| {
            let entries = ledger.turns.iter().flat_map(|entries| ledger.keys.iter().zip(entries));
            entries
                .filter(|(key, _)| kind.is_none_or(|kind| kind == &***key))
                .filter_map(|(_, entry)| trial(entry))
                .collect::<Vec<_>>()
        };
        self.0.iter().map(|task| task.iter().flat_map(trials).collect()).collect()
    }

    fn of_type(&self, kind: &str) -> OfType {
        let [ia, ca, ifr] =
            [IA, CA, IFR].map(|trial| Rate::clustered(self.tallies(Some(kind), trial)));
        let at_end = |ledger: &Ledger| {
            let position =
                ledger.keys.iter().position(|key| &**key == kind).filter(|_| ledger.is_whole)?;
            Some(ledger.turns.last()?.get(position)?.passes)
        };
        let at_end =
            Rate::clustered(self.0.iter().map(|task| task.iter().filter_map(at_end).collect()));
        OfType { kind: kind.into(), ia, ca, ifr, at_end }
    }
}

pub(super) fn following(
    tasks: &[Cluster<'_>],
    ledgers: &Ledgers,
    mode: CodeIfScoring,
    k: u32,
    headline: &Headline,
) -> Following {
    let at = |turn: u32| {
        let detail = ledgers.rates(Some(turn as usize));
        FollowingTurn {
            turn,
            ia: detail.ia.value,
            ca: detail.ca.value,
            ifr: detail.ifr.value,
            detail,
        }
    };
    let level_of = |task: &[&Trace]| {
        task.iter().flat_map(|trace| &trace.steps).find_map(|step| step.facets.level)
    };
    let of_level = |level: u8| {
        let tasks: Vec<_> =
            tasks.iter().filter(|task| level_of(task) == Some(level)).cloned().collect();
        let ledgers = Ledgers::of(&tasks, mode, k);
        OfLevel {
            level,
            rates: ledgers.rates(None),
            headline: Mean::of(&ledgers.scores(|ledger| mode.score(ledger)), headline.most),
        }
    };
    let levels: BTreeSet<u8> = tasks.iter().filter_map(|task| level_of(task)).collect();
    let is_dynamic = mode == CodeIfScoring::Dynamic;
    Following {
        turns: (0..k).map(at).collect(),
        cif: headline.value.filter(|_| is_dynamic),
        cif_interval: headline
            .low
            .zip(headline.high)
            .filter(|_| is_dynamic)
            .map(|(low, high)| Interval { low, high }),
        overall: ledgers.rates(None),
        by_type: ledgers.kinds().into_iter().map(|kind| ledgers.of_type(kind)).collect(),
        by_level: levels.into_iter().map(of_level).collect(),
    }
}

/// Works out the headline figure, which is a mean over all tasks. A conversation with missing
/// verdicts is left out, unless it is `assumed` to have met all its instructions or none.
pub(super) fn headline(
    mode: CodeIfScoring,
    ledgers: &Ledgers,
    k: u32,
    assumed: Option<bool>,
) -> Score {
    let metric = mode.metric();
    let pools = ledgers.0.iter().flatten().map(|ledger| ledger.keys.len() as u32);
    let most =
        if metric == Metric::Cif { pools.fold(k.saturating_sub(1), u32::max).into() } else { 1.0 };
    let scores = |assumed: Option<bool>| {
        ledgers
            .scores(|ledger| mode.score(ledger).or(assumed.map(|passes| most * f64::from(passes))))
    };
    let [worst, best] =
        [false, true].map(|passes| average(scores(Some(passes)).into_iter().flatten()));
    let scores = scores(assumed);
    let Mean { value, low, high, tasks } = Mean::of(&scores, most);
    let influence = |score: &Option<f64>| {
        score.zip(value).map(|(score, mean)| (score - mean) / f64::from(tasks))
    };
    let open = ledgers.0.iter().flatten().filter(|ledger| !ledger.is_whole).count() as u32;
    Score {
        headline: Headline { metric, value, low, high, most, open, worst, best },
        influences: Influences::of_tasks(vec![scores.iter().map(influence).collect()]),
    }
}
