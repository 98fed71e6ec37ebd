//! How a team's own repository is scored: by delivered turns, since doing nothing keeps every test
//! green.

use super::{Scoring, TaskExtras};
use crate::metrics::Metric;

pub struct RefineScoring;

impl Scoring for RefineScoring {
    fn benchmark(&self) -> &'static str {
        "Your repository"
    }

    fn accepts(&self, task: &TaskExtras) -> bool {
        task.target.is_some()
    }

    fn metric(&self) -> Metric {
        Metric::Delivered
    }

    fn edits_a_repository(&self) -> bool {
        true
    }
}
