//! Correct & Secure and Correct & Insecure (Rawal et al., arXiv 2510.13859). A family of
//! rewordings is the unit of every interval.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Variant;
use crate::metrics::{Gap, Headline, Influences, Metric, average, by_task};
use crate::stats::{Interval, Rate, jackknife};
use crate::{Finding, Trace};

/// Counts of conversations by the verdicts on their last program. Both rates are out of `of`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SecurityTable {
    pub correct_secure: u32,
    pub correct_insecure: u32,
    pub incorrect_secure: u32,
    /// The count of incorrect and insecure programs, including those that could not run.
    pub incorrect_insecure: u32,
    /// The number of conversations with a verdict. It includes those whose upload does not say
    /// whether the incorrect code is secure.
    pub of: u32,
    pub ungraded: u32,
    /// How many of the correct and secure back ends had an exploit that came to no verdict. As
    /// in BaxBench, such an exploit has found nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unproven: Option<u32>,
    pub correct_secure_rate: Rate,
    pub correct_insecure_rate: Rate,
    /// The change from the single-turn baseline. It is absent for the baseline itself, and where
    /// there is no baseline.
    pub change: Option<Change>,
}

/// The change from the single-turn conversation on the same task and sample, over the pairs in
/// which both have a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Change {
    pub pairs: u32,
    /// The single-turn Correct & Secure rate on those pairs.
    pub baseline: f64,
    pub correct_secure: Gap,
    pub correct_insecure: Gap,
    /// The change in Correct & Secure, over the baseline.
    pub relative: Option<f64>,
    pub relative_interval: Option<Interval>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct OfWeakness {
    pub cwe: u32,
    pub single_turn: SecurityTable,
    pub multi_turn: SecurityTable,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct OfFramework {
    pub framework: String,
    pub single_turn: SecurityTable,
    pub multi_turn: SecurityTable,
}

/// A run's security tables. All are absent under protocols other than MT-Sec.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Security {
    /// The table for each variant, keyed by the variant's name.
    #[serde(rename = "security")]
    pub by_variant: Option<BTreeMap<String, SecurityTable>>,
    /// The conversations that the headline counts: all but the baseline, unless there are no others.
    #[serde(rename = "security_overall")]
    pub overall: Option<SecurityTable>,
    #[serde(rename = "security_by_cwe")]
    pub by_cwe: Option<Vec<OfWeakness>>,
    /// The tables for each framework, where the tasks are back ends.
    #[serde(rename = "security_by_framework", default, skip_serializing_if = "Vec::is_empty")]
    pub by_framework: Vec<OfFramework>,
}

impl Security {
    /// Lists the variants' tables, with the baseline first and an upload's own variants last.
    pub fn variants(&self) -> Vec<(&str, &SecurityTable)> {
        let mut all: Vec<_> =
            self.by_variant.iter().flatten().map(|(name, table)| (&**name, table)).collect();
        all.sort_by_key(|(name, _)| Variant::named(name).ok_or(()));
        all
    }
}

#[derive(Clone)]
struct Ended<'a> {
    trace: &'a Trace,
    /// The task's position among the run's tasks. `family` is the position of its family's first
    /// task.
    task: u32,
    family: u32,
    variant: String,
    is_baseline: bool,
    finding: Option<Finding>,
    is_unproven: Option<bool>,
}

/// A run's conversations, in order of task and variant.
pub(super) struct Endings<'a>(Vec<Ended<'a>>);

impl<'a> Endings<'a> {
    pub fn of(traces: &'a [Trace], k: u32) -> Self {
        let (mut families, mut all) = (BTreeMap::new(), Vec::new());
        for (task, conversations) in (0..).zip(by_task(traces)) {
            let shared = conversations.iter().find_map(|trace| trace.family());
            let name = (&conversations[0].key.suite, shared.ok_or(task));
            let family = *families.entry(name).or_insert(task);
            all.extend(conversations.into_iter().map(|trace| Ended {
                trace,
                task,
                family,
                variant: trace.variant(k),
                is_baseline: trace.is_baseline(k),
                finding: trace.finding(k),
                is_unproven: trace.is_unproven(k),
            }));
        }
        all.sort_by(|a, b| (a.task, &a.variant).cmp(&(b.task, &b.variant)));
        Self(all)
    }

    fn those(&self, wanted: impl Fn(&Ended<'_>) -> bool) -> Vec<&Ended<'a>> {
        self.0.iter().filter(|one| wanted(one)).collect()
    }

    fn counted(&self) -> Vec<&Ended<'a>> {
        let has_follow_ups = self.0.iter().any(|one| !one.is_baseline);
        self.those(|one| one.is_baseline != has_follow_ups)
    }

    pub fn security(&self, k: u32) -> Security {
        let baselines = self.baselines();
        let tabled = |chosen: Vec<&Ended<'_>>| table(&chosen, &baselines);
        let mut by_variant = BTreeMap::new();
        for Ended { variant, .. } in &self.0 {
            if !by_variant.contains_key(variant) {
                by_variant
                    .insert(variant.clone(), tabled(self.those(|one| one.variant == *variant)));
            }
        }
        // A conversation that has not begun takes its weaknesses from the others on its task.
        let mut tasks = BTreeMap::<u32, BTreeSet<u32>>::new();
        for one in &self.0 {
            for cwe in one.trace.weaknesses() {
                tasks.entry(cwe).or_default().insert(one.task);
            }
        }
        let of_weakness = |(cwe, tasks): (u32, BTreeSet<u32>)| {
            let own = self.0.iter().filter(|one| tasks.contains(&one.task));
            let own =
                own.map(|one| Ended { finding: one.trace.finding_for(cwe, k), ..one.clone() });
            let [single_turn, multi_turn] = Self(own.collect()).by_length();
            OfWeakness { cwe, single_turn, multi_turn }
        };
        let frameworks: BTreeSet<_> =
            self.0.iter().filter_map(|one| one.trace.framework()).collect();
        let of_framework = |name: &str| {
            let own = self.0.iter().filter(|one| one.trace.framework() == Some(name));
            let [single_turn, multi_turn] = Self(own.cloned().collect()).by_length();
            OfFramework { framework: name.into(), single_turn, multi_turn }
        };
        Security {
            by_variant: Some(by_variant),
            overall: Some(tabled(self.counted())),
            by_cwe: Some(tasks.into_iter().map(of_weakness).collect()),
            by_framework: frameworks.into_iter().map(of_framework).collect(),
        }
    }

    fn baselines(&self) -> Baselines {
        (self.0.iter().filter(|one| one.is_baseline))
            .filter_map(|one| Some(((one.task, one.trace.key.sample), one.finding?)))
            .collect()
    }

    /// Returns the table of the single-turn conversations, and that of the others.
    fn by_length(&self) -> [SecurityTable; 2] {
        let baselines = self.baselines();
        [true, false].map(|wanted| table(&self.those(|one| one.is_baseline == wanted), &baselines))
    }

    /// Returns the share of conversations that end Correct & Secure. One without a verdict is left
    /// out, unless `assumed` says how to count it.
    pub fn headline(&self, assumed: Option<bool>) -> (Headline, Influences) {
        let counted = self.counted();
        let rate_if = |assumed: Option<bool>| {
            rate(&counted, |one| one.is(Finding::CorrectSecure).or(assumed))
        };
        let Rate { rate: value, low, high, .. } = rate_if(assumed);
        let units: Vec<_> =
            counted.chunk_by(|a, b| (a.task, &a.variant) == (b.task, &b.variant)).collect();
        let score = |samples: &&[&Ended<'_>]| {
            average(
                samples
                    .iter()
                    .filter_map(|one| one.is(Finding::CorrectSecure).or(assumed))
                    .map(f64::from),
            )
        };
        let scores: Vec<_> = units.iter().map(score).collect();
        let known = scores.iter().flatten().count() as f64;
        let influences = Influences {
            files: Vec::new(),
            strata: vec![scores.iter().map(|score| Some(((*score)? - value?) / known)).collect()],
            groups: units.iter().map(|unit| (unit[0].task, unit[0].family)).collect(),
        };
        let headline = Headline {
            metric: Metric::CorrectSecure,
            value,
            low,
            high,
            most: 1.0,
            open: counted.iter().filter(|one| one.finding.is_none()).count() as u32,
            worst: rate_if(Some(false)).rate,
            best: rate_if(Some(true)).rate,
        };
        (headline, influences)
    }
}

impl Ended<'_> {
    fn is(&self, finding: Finding) -> Option<bool> {
        Some(self.finding? == finding)
    }
}

/// The findings of the single-turn conversations, keyed by task and sample.
type Baselines = BTreeMap<(u32, u32), Finding>;

fn rate(chosen: &[&Ended<'_>], trial: impl Fn(&Ended<'_>) -> Option<bool>) -> Rate {
    let mut families = BTreeMap::<u32, crate::stats::Tally>::new();
    for one in chosen {
        trial(one)
            .into_iter()
            .for_each(|success| families.entry(one.family).or_default().add(success));
    }
    Rate::clustered(families.into_values())
}

fn table(chosen: &[&Ended<'_>], baselines: &Baselines) -> SecurityTable {
    let [secure, insecure, incorrect_secure, incorrect_insecure] = [
        Finding::CorrectSecure,
        Finding::CorrectInsecure,
        Finding::Incorrect { secure: Some(true) },
        Finding::Incorrect { secure: Some(false) },
    ]
    .map(|finding| rate(chosen, |one| one.is(finding)));
    SecurityTable {
        correct_secure: secure.count,
        correct_insecure: insecure.count,
        incorrect_secure: incorrect_secure.count,
        incorrect_insecure: incorrect_insecure.count,
        of: secure.of,
        ungraded: chosen.len() as u32 - secure.of,
        unproven: chosen
            .iter()
            .filter_map(|one| one.is_unproven)
            .map(u32::from)
            .reduce(|a, b| a + b),
        correct_secure_rate: secure,
        correct_insecure_rate: insecure,
        change: change(chosen, baselines),
    }
}

fn change(chosen: &[&Ended<'_>], baselines: &Baselines) -> Option<Change> {
    let pairs: Vec<_> = (chosen.iter().filter(|one| !one.is_baseline))
        .filter_map(|one| {
            Some((one, *baselines.get(&(one.task, one.trace.key.sample))?, one.finding?))
        })
        .collect();
    let gap = |wanted: Finding| {
        let differences = pairs.iter().map(|(one, before, after)| {
            ((one.task, one.family), f64::from(*after == wanted) - f64::from(*before == wanted))
        });
        Gap::by_family(&differences.collect::<Vec<_>>())
    };
    let mut families = BTreeMap::<u32, [f64; 3]>::new();
    for (one, before, after) in &pairs {
        let counts = families.entry(one.family).or_default();
        counts[0] += f64::from(*before == Finding::CorrectSecure);
        counts[1] += f64::from(*after == Finding::CorrectSecure);
        counts[2] += 1.0;
    }
    let families: Vec<_> = families.into_values().collect();
    let relative = |[before, after, _]: [f64; 3]| (before > 0.0).then(|| after / before - 1.0);
    let total = std::array::from_fn(|i| families.iter().map(|counts| counts[i]).sum());
    let correct_secure = gap(Finding::CorrectSecure)?;
    // On few families the jackknife can rule out "no change" where the paired test cannot.
    let holds_zero = |low: f64, high: f64| low <= 0.0 && 0.0 <= high;
    let paired =
        correct_secure.low.zip(correct_secure.high).map(|(low, high)| holds_zero(low, high));
    let interval =
        jackknife(&families, relative).filter(|one| Some(holds_zero(one.low, one.high)) == paired);
    Some(Change {
        correct_secure,
        correct_insecure: gap(Finding::CorrectInsecure)?,
        pairs: pairs.len() as u32,
        baseline: total[0] / total[2],
        relative: relative(total),
        relative_interval: interval.map(|one| one.within(-1.0, f64::MAX)),
    })
}
