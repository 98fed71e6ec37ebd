//! A view of the leaderboard.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use crate::metrics::RankBy;
use crate::{Cohort, ProtocolId, Provenance, PublicResults, Ranking, Run};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, IntoParams, ToSchema)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct BoardChoice {
    /// The id of the cohort to show. If it is left out, the first of the board's `cohorts` is
    /// shown.
    pub cohort: Option<String>,
    /// Rank on the first k turns alone.
    pub k: Option<u32>,
    /// The figure to order the runs by. If it is left out, the API orders them by `mst`, and a page
    /// or a record does too unless MST's leader is clearly behind on `delivered`.
    pub rank: Option<RankBy>,
    /// Keep only the runs whose model or label contains one of these words.
    pub search: Option<String>,
    /// Leave out self-reported runs.
    #[serde(default)]
    #[param(required = false)]
    pub checked: bool,
    /// Keep only the newest run of each model.
    #[serde(default)]
    #[param(required = false)]
    pub latest: bool,
}

impl BoardChoice {
    /// Returns the runs that pass this choice's filters. `runs` must be sorted newest first.
    pub fn among<'a>(&self, runs: &'a [Run]) -> Vec<&'a Run> {
        let search = self.search.as_ref().map(|words| words.to_lowercase());
        let mut seen = HashSet::new();
        let is_admitted = |run: &&Run| {
            let has_word = |words: &String| {
                let name = run.name().to_lowercase();
                words.split([' ', ',']).any(|word| !word.is_empty() && name.contains(word))
            };
            search.as_ref().is_none_or(has_word)
                && !(self.checked && run.provenance == Provenance::SelfReported)
                && (!self.latest || seen.insert((run.model.clone(), run.manifest.manner())))
        };
        runs.iter().filter(is_admitted).collect()
    }

    /// Says whether this is a whole cohort as it is first shown, with no filter and no cut.
    pub fn is_plain(&self) -> bool {
        *self == Self { cohort: self.cohort.clone(), rank: self.rank, ..Self::default() }
    }
}

#[derive(Clone, Debug)]
pub struct Board {
    /// Every cohort with its number of complete runs. The team's own come first, then the published
    /// ones, and within each those with more runs, and then with more tasks.
    pub cohorts: Vec<(Cohort, u32)>,
    /// The cohort that is shown. It is absent while no run is complete.
    pub cohort: Option<Cohort>,
    /// The number of turns in the cohort's conversations.
    pub turns: u32,
    pub k: u32,
    pub protocol: ProtocolId,
    pub ranking: Ranking,
    /// How many of the cohort's complete runs the filters leave out.
    pub filtered_out: u32,
    /// The number of unfinished runs, across all cohorts.
    pub unfinished: u32,
    /// The number of archived runs, across all cohorts. They are not ranked.
    pub archived: u32,
    /// The public results that have been added.
    pub public: Vec<PublicResults>,
    /// Whether some complete run was graded here, and so has code to show.
    pub has_code: bool,
}

impl Board {
    /// Groups runs by cohort, in the order that [`Board::cohorts`] describes.
    pub fn by_cohort(runs: Vec<Run>) -> Vec<(Cohort, Vec<Run>)> {
        let mut cohorts: Vec<(Cohort, Vec<Run>)> = Vec::new();
        let mut positions = HashMap::new();
        for run in runs {
            let cohort = run.cohort();
            let position = *positions.entry(cohort.id.clone()).or_insert(cohorts.len());
            if position == cohorts.len() {
                cohorts.push((cohort, Vec::new()));
            }
            cohorts[position].1.push(run);
        }
        cohorts.sort_by_key(|(_, runs)| {
            let tasks: u32 = runs[0].manifest.suites.iter().map(|suite| suite.tasks).sum();
            Reverse((
                runs.iter().any(Run::is_own),
                runs.iter().any(|run| !run.example),
                runs.len(),
                tasks,
            ))
        });
        cohorts
    }
}
