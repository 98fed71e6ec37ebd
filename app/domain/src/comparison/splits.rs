//! Whether a difference holds for each kind of instruction.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use utoipa::ToSchema;

use super::Winner;
use crate::metrics::by_task;
use crate::metrics::following::{IA, IFR, Ledgers};
use crate::stats::{Rate, Tally, jackknife};
use crate::{Finding, Labels, Operation, ProtocolId, Scope, Trace, Variant, word_enum};

word_enum! {
    "snake_case",
    pub enum SplitRate {
        /// Pass-to-fail, among follow-ups to passing code.
        Regression,
        /// An instruction fails, at a turn after one at which it passed.
        Forgetting,
        /// An instruction passes, at the turn that asks for it.
        Accuracy,
        /// How a variant's conversations end.
        CorrectSecure,
        CorrectInsecure,
    }
}

/// One rate in both runs, for one kind of instruction.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Split {
    pub rate: SplitRate,
    /// A scope, an operation, a type, a variant, or `all`.
    pub kind: String,
    pub a: Rate,
    pub b: Rate,
    pub difference: Option<f64>,
    /// By a jackknife over tasks, each left out of both runs together.
    pub low: Option<f64>,
    pub high: Option<f64>,
    /// The run that does better, unless it is clearly behind on Delivered. It is not corrected for
    /// the number of splits.
    pub verdict: Winner,
}

/// Both runs must have the same tasks.
pub fn all(a: &[Trace], b: &[Trace], protocol: ProtocolId, k: u32) -> Vec<Split> {
    let tasks = [a, b].map(by_task);
    let mut splits = Vec::new();
    if protocol == ProtocolId::Mtsec {
        splits = by_variant(&tasks, k);
    } else if protocol.is_codeif() {
        let ledgers = tasks.map(|tasks| Ledgers::of(&tasks, protocol, k));
        for (rate, trial) in [(SplitRate::Forgetting, IFR), (SplitRate::Accuracy, IA)] {
            for kind in [None].into_iter().chain(ledgers[0].kinds().into_iter().map(Some)) {
                splits.push(split(
                    rate,
                    kind.unwrap_or("all").into(),
                    ledgers.each_ref().map(|one| one.tallies(kind, trial)),
                ));
            }
        }
    } else {
        let regression = |kind: String, wanted: &dyn Fn(&Labels) -> bool| {
            let tally = |task: &Vec<&Trace>| {
                let follow_ups = task.iter().flat_map(|trace| trace.transitions_from(true));
                follow_ups
                    .filter(|(step, _)| wanted(&step.labels))
                    .map(|(_, broke)| broke)
                    .collect()
            };
            split(
                SplitRate::Regression,
                kind,
                tasks.each_ref().map(|tasks| tasks.iter().map(tally).collect()),
            )
        };
        splits.extend(
            Scope::ALL
                .map(|scope| regression(scope.to_string(), &|labels| labels.scope == Some(scope))),
        );
        splits.extend(
            Operation::ALL
                .map(|one| regression(one.to_string(), &|labels| labels.operation == Some(one))),
        );
    }
    splits.retain(|split| split.a.of + split.b.of > 0);
    splits
}

/// Here a family of tasks is left out together.
fn by_variant(tasks: &[Vec<Vec<&Trace>>; 2], k: u32) -> Vec<Split> {
    let mut families = BTreeMap::<_, [Vec<&Trace>; 2]>::new();
    for (position, (ours, theirs)) in tasks[0].iter().zip(&tasks[1]).enumerate() {
        let shared = ours.iter().chain(theirs).find_map(|trace| trace.family());
        let [a, b] = families.entry((&ours[0].key.suite, shared.ok_or(position))).or_default();
        a.extend(ours);
        b.extend(theirs);
    }
    let in_order = |trace: &&Trace| {
        let name = trace.variant(k);
        (Variant::named(&name), name)
    };
    let variants: BTreeSet<_> = tasks[0].iter().flatten().map(in_order).collect();
    let mut splits = Vec::new();
    for (rate, wanted) in [
        (SplitRate::CorrectSecure, Finding::CorrectSecure),
        (SplitRate::CorrectInsecure, Finding::CorrectInsecure),
    ] {
        for (_, variant) in &variants {
            let tally = |family: &[&Trace]| {
                let own = family.iter().filter(|trace| trace.variant(k) == *variant);
                own.filter_map(|trace| Some(trace.finding(k)? == wanted)).collect()
            };
            let tallies =
                [0, 1].map(|side| families.values().map(|family| tally(&family[side])).collect());
            splits.push(split(rate, variant.clone(), tallies));
        }
    }
    splits
}

pub fn split(rate: SplitRate, kind: String, [ours, theirs]: [Vec<Tally>; 2]) -> Split {
    let paired: Vec<_> = ours
        .iter()
        .zip(&theirs)
        .map(|(a, b)| [a.count, a.of, b.count, b.of].map(f64::from))
        .collect();
    let interval = jackknife(&paired, |[a, a_of, b, b_of]| {
        (a_of > 0.0 && b_of > 0.0).then(|| a / a_of - b / b_of)
    });
    let (low, high) =
        interval.map(|one| one.within(-1.0, 1.0)).map(|one| (one.low, one.high)).unzip();
    let (a, b) = (Rate::clustered(ours), Rate::clustered(theirs));
    let verdict = match rate {
        SplitRate::Accuracy | SplitRate::CorrectSecure => Winner::of(low, high),
        _ => Winner::of(high.map(|high| -high), low.map(|low| -low)),
    };
    Split {
        rate,
        kind,
        difference: a.rate.zip(b.rate).map(|(a, b)| a - b),
        a,
        b,
        low,
        high,
        verdict,
    }
}
