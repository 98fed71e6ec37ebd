//! One model's runs, across benchmarks and dates.

use crate::metrics::{Drift, Headline, RankBy};
use crate::{Cohort, Rank, Run, Summary};

#[derive(Clone, Debug)]
pub struct ModelHistory {
    pub model: String,
    /// The series with the newest run comes first.
    pub series: Vec<RunSeries>,
}

/// Runs of one model that can be compared with each other: they share a cohort and a set-up.
#[derive(Clone, Debug)]
pub struct RunSeries {
    pub cohort: Cohort,
    /// The runs, oldest first. There is at least one.
    pub points: Vec<HistoryPoint>,
    /// The newest run's rank in the cohort, and the number of runs there.
    pub rank: Option<(Rank, usize)>,
}

#[derive(Clone, Debug)]
pub struct HistoryPoint {
    pub run: Run,
    /// Delivered turns where the run has them, and otherwise its headline figure.
    pub headline: Headline,
    pub since_previous: Option<Drift>,
    /// The change since the series' first run, from its third run on. It shows a slow slide.
    pub since_first: Option<Drift>,
}

impl HistoryPoint {
    /// Returns the change that is a drop beyond chance, if either is.
    pub fn fall(&self) -> Option<Drift> {
        self.since_previous.into_iter().chain(self.since_first).find(|drift| drift.is_drop)
    }
}

impl ModelHistory {
    /// Builds the history from the model's complete runs.
    pub fn of(model: &str, mut runs: Vec<(Run, Summary)>) -> Self {
        runs.sort_by_key(|(run, _)| (run.run_on().unwrap_or(run.stored_on()), run.number));
        let mut groups: Vec<(_, Vec<(Run, Summary)>)> = Vec::new();
        for (run, summary) in runs {
            let key = (run.cohort().id, run.manifest.manner(), run.manifest.added_files.clone());
            let known = groups.iter().position(|(known, _)| *known == key);
            // A group moves to the end with each run, so the groups end up in order of their newest.
            let mut group = known.map(|position| groups.remove(position).1).unwrap_or_default();
            group.push((run, summary));
            groups.push((key, group));
        }
        let tests =
            groups.iter().map(|(_, runs)| runs.len() - 1 + runs.len().saturating_sub(2)).sum();

        let series = |(_, runs): (_, Vec<(Run, Summary)>)| {
            let point = |(position, (run, summary)): (usize, &(Run, Summary))| {
                let since = |earlier: usize| {
                    Drift::between(&runs[earlier].1.scores, &summary.scores, tests)
                };
                HistoryPoint {
                    run: run.clone(),
                    headline: summary
                        .metrics
                        .figure(RankBy::Delivered)
                        .unwrap_or(summary.metrics.headline),
                    since_previous: position.checked_sub(1).and_then(since),
                    since_first: (position > 1).then(|| since(0)).flatten(),
                }
            };
            RunSeries {
                cohort: runs[0].0.cohort(),
                points: runs.iter().enumerate().map(point).collect(),
                rank: None,
            }
        };
        Self { model: model.into(), series: groups.into_iter().rev().map(series).collect() }
    }
}
