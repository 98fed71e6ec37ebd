//! Which of two runs is the better, if either is.

use super::{Gap, RankBy, Scores};
use crate::word_enum;

word_enum! {
    "lowercase",
    pub enum Winner {
        A,
        B,
        Undecided,
    }
}

impl Winner {
    /// Picks the winner from the interval of A's advantage. It is undecided if that contains 0.
    pub(crate) fn of(low: Option<f64>, high: Option<f64>) -> Self {
        match low.zip(high) {
            Some((low, _)) if low > 0.0 => Self::A,
            Some((_, high)) if high < 0.0 => Self::B,
            _ => Self::Undecided,
        }
    }

    /// The winner on one figure alone. Nobody wins while the missing verdicts could reverse the order.
    pub fn on(a: &Scores, b: &Scores, figure: RankBy) -> Self {
        let Some((a, b)) = a.by(figure).zip(b.by(figure)) else { return Self::Undecided };
        match Gap::paired(a, b).map(|gap| Self::of(gap.low, gap.high)) {
            Some(Self::A) if a.headline.surely_above(&b.headline) => Self::A,
            Some(Self::B) if b.headline.surely_above(&a.headline) => Self::B,
            _ => Self::Undecided,
        }
    }

    /// Returns the overall winner and the winner on Delivered, in that order.
    pub(crate) fn both(a: &Scores, b: &Scores) -> [Self; 2] {
        let delivered = Self::on(a, b, RankBy::Delivered);
        [Self::on(a, b, RankBy::Mst).unless_behind(delivered), delivered]
    }

    /// Turns a win into `Undecided` if the other run wins on Delivered, because a run that does
    /// less of what is asked also breaks less.
    pub(crate) fn unless_behind(self, delivered: Self) -> Self {
        if delivered == Self::Undecided || delivered == self { self } else { Self::Undecided }
    }
}
