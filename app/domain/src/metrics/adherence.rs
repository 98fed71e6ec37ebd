//! Whether instructions were followed, and what that says about correctness.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Cluster, rate};
use crate::stats::{Interval, Rate, Trend, jackknife, kappa, mann_kendall, phi};
use crate::{Step, Trace};

/// How often instructions were followed: follow-ups judged followed, over those judged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AdherenceMetrics {
    #[serde(flatten)]
    pub overall: Rate,
    /// The number of follow-ups that have no adherence verdict, not counting skipped turns.
    pub unjudged: u32,
    /// The rate at each turn. Turn 0 has no instruction, so its rate is undefined.
    pub turns: Vec<Rate>,
    pub trend: Option<Trend>,
    /// How often rules and judge agree. It is absent unless both decided some follow-up.
    pub agreement: Option<Agreement>,
}

/// How often the rules and the judge agree, where both gave a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Agreement {
    pub count: u32,
    pub of: u32,
    pub kappa: Option<f64>,
}

/// A 2×2 table of follow-ups, by whether they passed and whether they followed the instruction.
/// Skipped turns are left out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Contingency {
    pub pass_followed: u32,
    pub pass_not_followed: u32,
    pub fail_followed: u32,
    pub fail_not_followed: u32,
    /// Follow-ups that lack one of the two verdicts.
    pub left_out: u32,
    pub phi: Option<f64>,
    pub phi_interval: Option<Interval>,
}

pub(crate) fn adherence(tasks: &[Cluster<'_>], k: u32) -> AdherenceMetrics {
    let followed = |wanted: &dyn Fn(&Step) -> bool| {
        rate(tasks, |trace| {
            trace
                .follow_ups()
                .filter(|step| wanted(step))
                .filter_map(|step| step.adherence.followed)
        })
    };
    let overall = followed(&|_| true);
    let turns: Vec<Rate> = (0..k).map(|turn| followed(&|step| step.index == turn)).collect();
    let rates: Vec<f64> = turns.iter().filter_map(|turn| turn.rate).collect();

    let all = tasks.concat();
    let both = table(&all, |step| step.adherence.rule_opinion.zip(step.adherence.followed));
    let of = both.iter().sum();
    let agreement = Agreement { count: both[0] + both[3], of, kappa: kappa(both.map(f64::from)) };
    AdherenceMetrics {
        overall,
        unjudged: follow_ups(&all) - overall.of,
        turns,
        trend: mann_kendall(&rates),
        agreement: (of > 0).then_some(agreement),
    }
}

pub(crate) fn contingency(tasks: &[Cluster<'_>]) -> Contingency {
    let verdicts = |step: &Step| step.outcome.passed().zip(step.adherence.followed);
    let clusters: Vec<_> = tasks.iter().map(|task| table(task, verdicts).map(f64::from)).collect();
    let all = tasks.concat();
    let cells = table(&all, verdicts);
    let [pass_followed, pass_not_followed, fail_followed, fail_not_followed] = cells;
    Contingency {
        pass_followed,
        pass_not_followed,
        fail_followed,
        fail_not_followed,
        left_out: follow_ups(&all) - cells.iter().sum::<u32>(),
        phi: phi(cells.map(f64::from)),
        phi_interval: jackknife(&clusters, phi).map(|interval| interval.within(-1.0, 1.0)),
    }
}

fn follow_ups(traces: &[&Trace]) -> u32 {
    traces.iter().flat_map(|trace| trace.follow_ups()).count() as u32
}

/// Counts follow-ups by two answers: yes-yes, yes-no, no-yes, no-no.
fn table(traces: &[&Trace], answers: impl Fn(&Step) -> Option<(bool, bool)>) -> [u32; 4] {
    let mut cells = [0; 4];
    for (row, column) in traces.iter().flat_map(|trace| trace.follow_ups()).filter_map(answers) {
        cells[2 * usize::from(!row) + usize::from(!column)] += 1;
    }
    cells
}
