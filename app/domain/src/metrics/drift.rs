//! How a model's figure has moved between two runs on the same tasks.

use serde::Serialize;
use utoipa::ToSchema;

use super::{Gap, Metric, RankBy, Scores};
use crate::stats::ALPHA;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema)]
pub struct Drift {
    /// The figure that is compared. It is Delivered turns wherever both runs have them.
    pub metric: Metric,
    /// The later run's figure minus the earlier run's, paired by task.
    pub gap: Gap,
    /// Whether the figure fell by more than chance and the missing verdicts could explain.
    pub is_drop: bool,
}

impl Drift {
    /// `tests` is the number of such changes that are shown together. Each is tested at 5% over that
    /// number (Bonferroni), so that a long history does not show a false drop sooner or later.
    pub fn between(earlier: &Scores, later: &Scores, tests: usize) -> Option<Self> {
        let in_figure = |figure| earlier.by(figure).zip(later.by(figure));
        let (earlier, later) = in_figure(RankBy::Delivered).or(in_figure(RankBy::Mst))?;
        let gap = Gap::paired(later, earlier)?;
        let is_beyond_chance = gap.p.is_some_and(|p| p <= ALPHA / tests.max(1) as f64);
        let is_drop = is_beyond_chance && earlier.headline.surely_above(&later.headline);
        Some(Self { metric: later.headline.metric, gap, is_drop })
    }
}
