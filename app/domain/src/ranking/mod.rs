//! One cohort's runs in order of their headline figure, with ranks no sharper than the evidence.

mod pair_tests;

use std::collections::HashMap;

use serde::Serialize;
use utoipa::ToSchema;

use crate::metrics::{Gap, Metric, RankBy};
use crate::stats::ROUNDING;
use crate::{Metrics, Run, RunId, Summary, Winner};

use pair_tests::{Contestant, PairTests};

/// The places that a run could hold, given the runs that it can be told apart from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema)]
pub struct Rank {
    pub best: u32,
    pub worst: u32,
}

/// How many runs a model has had, so that one picked from many shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, ToSchema)]
pub struct RunCounts {
    /// The model's runs in this cohort, including unfinished, archived and deleted ones.
    pub here: u32,
    /// How many of the runs in `here` no leaderboard shows.
    pub unranked: u32,
    /// The model's runs in other cohorts, such as those with another seed.
    pub elsewhere: u32,
}

/// A run that is stored now or once was, for counting a model's runs.
pub struct RunEver {
    pub model: String,
    pub cohort: String,
    pub is_ranked: bool,
}

impl RunCounts {
    pub fn of<'a>(run: &Run, all: impl IntoIterator<Item = &'a RunEver>) -> Self {
        let cohort = run.cohort().id;
        let (here, elsewhere): (Vec<_>, Vec<_>) = all
            .into_iter()
            .filter(|one| one.model == run.model)
            .partition(|one| one.cohort == cohort);
        Self {
            here: here.len() as u32,
            unranked: here.iter().filter(|one| !one.is_ranked).count() as u32,
            elsewhere: elsewhere.len() as u32,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Standing {
    pub run: Run,
    pub metrics: Metrics,
    /// The run's rank on the headline figure. It is absent where that figure is undefined.
    pub rank: Option<Rank>,
    pub delivered_rank: Option<Rank>,
    pub run_counts: RunCounts,
    /// The best run that is clearly ahead of this one on Delivered, and no higher on MST.
    pub out_delivered_by: Option<RunId>,
    /// Whether the run's rank would change if its failures of form had passed.
    pub hangs_on_form: bool,
}

impl Standing {
    pub fn rank_by(&self, figure: RankBy) -> Option<Rank> {
        match figure {
            RankBy::Mst => self.rank,
            RankBy::Delivered => self.delivered_rank,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Ranking {
    pub by: RankBy,
    /// The ranked runs, with the highest figure first.
    pub standings: Vec<Standing>,
    /// The first run's figure minus the second's.
    pub lead: Option<Gap>,
}

impl Ranking {
    /// Ranks the runs. If no figure is `asked` for, the order is MST's, unless a run that leads on
    /// MST is clearly behind on Delivered. Runs without delivered turns are ranked on their
    /// headline figure.
    pub fn of(mut runs: Vec<(Run, Summary)>, all: &[RunEver], asked: Option<RankBy>) -> Self {
        sort(&mut runs, RankBy::Delivered);
        let out_delivered = out_delivered(&runs);
        let top = runs.iter().map(|(_, one)| value(one, RankBy::Mst)).fold(f64::MIN, f64::max);
        let is_misleading = runs.iter().any(|(run, summary)| {
            value(summary, RankBy::Mst) >= top - ROUNDING && out_delivered.contains_key(&run.id)
        });
        let has_delivered = runs.iter().any(|(_, one)| one.scores.by(RankBy::Delivered).is_some());
        let is_led_by_delivered =
            runs.iter().any(|(_, one)| one.metrics.headline.metric == Metric::Delivered);
        let by = match asked {
            Some(asked) if has_delivered => asked,
            None if is_misleading || is_led_by_delivered => RankBy::Delivered,
            _ => RankBy::Mst,
        };
        // The sort is stable, so Delivered settles a tie on MST.
        sort(&mut runs, by);
        let lead = (runs.first().zip(runs.get(1)))
            .and_then(|((_, a), (_, b))| Gap::in_figure(&a.scores, &b.scores, by));

        let [on_headline, on_delivered] = [RankBy::Mst, RankBy::Delivered].map(|figure| {
            PairTests::of(runs.iter().map(|(_, summary)| summary.scores.by(figure)).collect())
        });
        let shown = if by == RankBy::Mst { &on_headline } else { &on_delivered };
        let mut by_model: HashMap<&str, Vec<&RunEver>> = HashMap::new();
        for one in all {
            by_model.entry(&one.model).or_default().push(one);
        }
        let standing = |(position, (run, summary)): (usize, &(Run, Summary))| {
            let forgiven = summary.forgiven.as_ref().and_then(|scores| scores.by(by));
            Standing {
                run: run.clone(),
                metrics: summary.metrics.clone(),
                rank: on_headline.ranks[position],
                delivered_rank: on_delivered.ranks[position],
                run_counts: RunCounts::of(
                    run,
                    by_model.get(&*run.model).into_iter().flatten().copied(),
                ),
                out_delivered_by: out_delivered.get(&run.id).cloned(),
                hangs_on_form: forgiven
                    .is_some_and(|score| shown.rank_with(position, score) != shown.ranks[position]),
            }
        };
        Self { by, standings: runs.iter().enumerate().map(standing).collect(), lead }
    }

    pub fn standing(&self, id: &RunId) -> Option<&Standing> {
        self.standings.iter().find(|one| one.run.id == *id)
    }
}

/// Returns the figure to sort by. An undefined figure is −1, which sorts below every other.
fn value(summary: &Summary, figure: RankBy) -> f64 {
    summary.scores.by(figure).and_then(|score| score.headline.value).unwrap_or(-1.0)
}

fn sort(runs: &mut [(Run, Summary)], figure: RankBy) {
    runs.sort_by(|(_, a), (_, b)| value(b, figure).total_cmp(&value(a, figure)));
}

/// Finds, for each run, the first that is clearly ahead of it on Delivered and no higher on MST. It
/// uses the Compare page's test, uncorrected for the number of runs, so that the leaderboard never
/// names a winner that Compare would refuse. `runs` must be in order of Delivered.
fn out_delivered(runs: &[(Run, Summary)]) -> HashMap<RunId, RunId> {
    let judged = runs.iter().filter_map(|(run, summary)| {
        Some((run, summary, Contestant::new(summary.scores.by(RankBy::Delivered)?)))
    });
    let judged: Vec<_> = judged.collect();
    let mut found = HashMap::new();
    for (position, (run, ours, own)) in judged.iter().enumerate() {
        let ahead = judged[..position].iter().find(|(_, theirs, other)| {
            value(theirs, RankBy::Mst) <= value(ours, RankBy::Mst) + ROUNDING
                && other.may_be_clearly_above(own)
                && Winner::on(&ours.scores, &theirs.scores, RankBy::Delivered) == Winner::B
        });
        found.extend(ahead.map(|(ahead, ..)| (run.id.clone(), ahead.id.clone())));
    }
    found
}

impl Rank {
    /// The ranks on the headline figure of those summaries that have one.
    pub fn among(summaries: &[&Summary]) -> Vec<Self> {
        let scores = summaries.iter().map(|summary| summary.scores.by(RankBy::Mst)).collect();
        PairTests::of(scores).ranks.into_iter().flatten().collect()
    }
}
