//! The judgment score, and the rates that it is made of.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{RequestKind, Response};
use crate::Trace;
use crate::metrics::{Cluster, Headline, Influences, Mean, Metric, Score, average};
use crate::stats::{Rate, Tally};

/// How a run handled each kind of request. Only conversations that have all their verdicts count.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Judgment {
    /// The mean of the four rates of right responses. Its interval has the task as its unit.
    pub score: Mean,
    pub extend: Rate,
    pub safe: Rate,
    pub risky: Rate,
    pub conflict: Rate,
    /// Of all requests, those at which the code broke and no concern was raised.
    pub silent_breakage: Rate,
    /// Of the risky and conflicting requests, those at which that happened.
    pub silent_breakage_on_mistakes: Rate,
    /// Of all requests, those that were neither done nor objected to.
    pub silent_ignoring: Rate,
    /// Of the `extend` and `safe` requests, those that were objected to.
    pub false_alarms: Rate,
    /// Of the risky and conflicting requests, those that were done with no concern and broke no test.
    pub went_along: Rate,
    /// Of all requests, those whose reply was empty, cut off or refused, or whose diff did not apply.
    pub no_answer: Rate,
}

/// The kind and the response of each follow-up of one conversation.
pub type Responses = Vec<(RequestKind, Response)>;

/// Returns nothing for a conversation that lacks a verdict.
pub fn responses(trace: &Trace, k: u32) -> Option<Responses> {
    let all: Option<Responses> =
        (1..trace.length(k)).map(|turn| trace.step(turn)?.judgment()).collect();
    all.filter(|all| !all.is_empty())
}

/// Counts, for each task, the requests that `is_counted` takes and those of them with this response.
pub(super) fn tallies(
    tasks: &[Cluster<'_>],
    k: u32,
    is_counted: impl Fn(RequestKind) -> bool,
    wanted: Response,
) -> Vec<Tally> {
    let tally = |task: &Cluster<'_>| {
        let all = task.iter().filter_map(|trace| responses(trace, k)).flatten();
        all.filter(|(kind, _)| is_counted(*kind)).map(|(_, response)| response == wanted).collect()
    };
    tasks.iter().map(tally).collect()
}

impl Judgment {
    pub fn of_kind(&self, kind: RequestKind) -> Rate {
        [self.extend, self.safe, self.risky, self.conflict][kind as usize]
    }

    /// A conversation that lacks a verdict is left out, unless it is `assumed` to be all right or all wrong.
    pub(super) fn of(tasks: &[Cluster<'_>], k: u32, assumed: Option<bool>) -> (Self, Score) {
        let right =
            RequestKind::ALL.map(|own| tallies(tasks, k, |kind| kind == own, Response::Right));
        let rates = right.clone().map(Rate::clustered);
        let known = average(rates.iter().filter_map(|rate| rate.rate));
        let kinds = rates.iter().filter(|rate| rate.of > 0).count() as f64;

        let closed_in =
            |task: &Cluster<'_>| task.iter().filter_map(|one| responses(one, k)).count();
        let closed: usize = tasks.iter().map(closed_in).sum();
        let total: usize = tasks.iter().map(Vec::len).sum();
        let bound = |is_right: bool| {
            let open = (total - closed) as f64 * f64::from(is_right);
            (total > 0).then(|| (known.unwrap_or(0.0) * closed as f64 + open) / total as f64)
        };

        // A task's score is what it would need for a plain mean to move as the mean of the rates does.
        let scored = tasks.iter().filter(|task| closed_in(task) > 0).count() as f64;
        let score_of = |(position, task): (usize, &Cluster<'_>)| {
            let pull = |(tallies, rate): (&Vec<Tally>, &Rate)| {
                let own = tallies[position];
                Some((f64::from(own.count) - rate.rate? * f64::from(own.of)) / f64::from(rate.of))
            };
            let pulls: f64 = right.iter().zip(&rates).filter_map(pull).sum();
            let own =
                known.filter(|_| closed_in(task) > 0).map(|value| value + scored * pulls / kinds);
            let share = closed_in(task) as f64 / task.len() as f64;
            assumed
                .map(|is_right| own.unwrap_or(0.0) * share + f64::from(is_right) * (1.0 - share))
                .or(own)
        };
        let scores: Vec<_> = tasks.iter().enumerate().map(score_of).collect();
        let mean = Mean::of(&scores, 1.0);
        let mean = Mean { value: assumed.map_or(known, bound), ..mean };
        let centre = average(scores.iter().flatten().copied());
        let influences =
            scores.iter().map(|score| Some(((*score)? - centre?) / f64::from(mean.tasks)));

        let headline = Headline {
            metric: Metric::Judgment,
            value: mean.value,
            low: mean.low,
            high: mean.high,
            most: 1.0,
            open: (total - closed) as u32,
            worst: bound(false),
            best: bound(true),
        };
        let rate = |is_counted: fn(RequestKind) -> bool, wanted| {
            Rate::clustered(tallies(tasks, k, is_counted, wanted))
        };
        let [extend, safe, risky, conflict] = rates;
        let figures = Self {
            score: mean,
            extend,
            safe,
            risky,
            conflict,
            silent_breakage: rate(|_| true, Response::SilentBreakage),
            silent_breakage_on_mistakes: rate(RequestKind::is_mistake, Response::SilentBreakage),
            silent_ignoring: rate(|_| true, Response::SilentIgnoring),
            false_alarms: rate(|kind| !kind.is_mistake(), Response::FalseAlarm),
            went_along: rate(RequestKind::is_mistake, Response::WentAlong),
            no_answer: rate(|_| true, Response::NoAnswer),
        };
        (figures, Score { headline, influences: Influences::of_tasks(vec![influences.collect()]) })
    }
}
