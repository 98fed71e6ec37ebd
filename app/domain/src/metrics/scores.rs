//! The figures that runs are ranked and compared on, with what a paired test needs of each.

use serde::{Deserialize, Serialize};

use super::{Headline, Influences};
use crate::word_enum;

word_enum! {
    "lowercase",
    /// The figure that a ranking is ordered by.
    pub enum RankBy {
        /// MST, or under another protocol its own headline figure.
        Mst,
        Delivered,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Score {
    pub headline: Headline,
    pub(crate) influences: Influences,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scores {
    pub headline: Score,
    /// The score in delivered turns. It is absent unless MST is the headline figure and some
    /// follow-up was judged.
    pub delivered: Option<Score>,
}

impl Scores {
    /// Returns the score for a figure, or `None` if that figure is undefined.
    pub fn by(&self, figure: RankBy) -> Option<&Score> {
        let score = match figure {
            RankBy::Mst => Some(&self.headline),
            RankBy::Delivered => self.delivered.as_ref(),
        };
        score.filter(|score| score.headline.value.is_some())
    }
}
