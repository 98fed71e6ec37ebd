//! A view of the leaderboard.

use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use crate::metrics::RankBy;
use crate::{Cohort, ProtocolId, Provenance, Ranking, Run};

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
        let mut admitted: Vec<&Run> = Vec::new();
        for run in runs {
            let name = run.name().to_lowercase();
            let has_word = |words: &String| {
                words
                    .to_lowercase()
                    .split([' ', ','])
                    .any(|word| !word.is_empty() && name.contains(word))
            };
            if self.search.as_ref().is_none_or(has_word)
                && !(self.checked && run.provenance == Provenance::SelfReported)
                && !(self.latest
                    && admitted.iter().any(|newer| {
                        (&newer.model, newer.manifest.manner())
                            == (&run.model, run.manifest.manner())
                    }))
            {
                admitted.push(run);
            }
        }
        admitted
    }
}

#[derive(Clone, Debug)]
pub struct Board {
    /// Every cohort with its number of complete runs. Those that are not all examples come first,
    /// then those with more runs, then those with more tasks.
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
}
