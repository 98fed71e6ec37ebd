//! The one figure by which a protocol's runs are ranked.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Mst;
use crate::word_enum;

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
        /// Delivered turns. They stand beside MST, and lead it for a team's own repository.
        Delivered,
/// The mean of the rates of right responses to four kinds of request.
Judgment,
    }
}

impl Metric {
    /// Says whether the figure is a fraction from 0 to 1.
    pub fn is_share(self) -> bool {
        matches!(self, Self::FinalCa | Self::CorrectSecure | Self::Judgment)
    }

    /// Whether the figure counts the turns of an unbroken run of passes.
    pub fn counts_turns(self) -> bool {
        matches!(self, Self::Mst | Self::Delivered)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Headline {
    pub metric: Metric,
    pub value: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    /// The highest value that any run could have.
    pub most: f64,
    /// The number of conversations whose score is unknown because a verdict is missing.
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
    pub(crate) strata: Vec<Vec<Option<f64>>>,
    /// The task and the family of each entry, where one stratum has an entry for each variant of a
    /// task. It is empty where each entry is a task.
    pub(crate) groups: Vec<(u32, u32)>,
    /// For each stratum, the file of each task. It is empty where the tasks are independent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) files: Vec<Vec<u32>>,
}

impl Influences {
    pub(crate) fn of_tasks(strata: Vec<Vec<Option<f64>>>) -> Self {
        Self { strata, groups: Vec::new(), files: Vec::new() }
    }
}

impl Headline {
    /// Whether this figure is higher than `other`, however the missing verdicts of either turn out.
    pub fn surely_above(&self, other: &Self) -> bool {
        self.worst.zip(other.best).is_some_and(|(worst, best)| worst > best)
    }

    pub(crate) fn of_mst(mst: &Mst) -> Self {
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
}
