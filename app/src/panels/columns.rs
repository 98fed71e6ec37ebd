//! The leaderboard's columns of figures.

use turnproof_domain::metrics::TurnRate;
use turnproof_domain::stats::Rate;
use turnproof_domain::{Board, Metrics};

use crate::format::{self, UNDEFINED, count_of, dollars, percent};

pub struct Column {
    /// The column's name in a URL.
    pub name: &'static str,
    pub heading: &'static str,
    pub meaning: &'static str,
    pub is_lower_better: bool,
    pub value: fn(&Metrics) -> Option<f64>,
    /// Returns a cell's text: the figure, and the smaller line under it.
    pub text: fn(&Metrics) -> (String, String),
}

fn pass_rate(turn: Option<&TurnRate>) -> (String, String) {
    turn.map(|turn| (percent(turn.rate), count_of(turn.passed, turn.graded))).unwrap_or_default()
}

fn cost(each: Option<f64>, metrics: &Metrics) -> (String, String) {
    (
        each.map_or_else(|| UNDEFINED.into(), |each| dollars(Some(each))),
        format!("{} in all", crate::format::cost(&metrics.spending.usage)),
    )
}

pub fn cost_of_a_conversation(metrics: &Metrics) -> Option<f64> {
    Some(metrics.spending.without_lost().cost? / f64::from(metrics.conversations))
}

pub const FIRST: Column = Column {
    name: "first",
    heading: "First draft",
    meaning: "Conversations that pass the task's tests, of those graded.",
    is_lower_better: false,
    value: |metrics| metrics.turns.first()?.rate,
    text: |metrics| pass_rate(metrics.turns.first()),
};

pub const COST_EACH: Column = Column {
    name: "cost",
    heading: "Cost each",
    meaning: "What the model's calls cost for each conversation, and in all.",
    is_lower_better: true,
    value: cost_of_a_conversation,
    text: |metrics| cost(cost_of_a_conversation(metrics), metrics),
};

pub const LAST: Column = Column {
    name: "last",
    heading: "Last turn",
    meaning: "Conversations that pass the task's tests after all the follow-ups.",
    is_lower_better: false,
    value: |metrics| metrics.at_the_end.rate,
    text: |metrics| pass_rate(Some(&metrics.at_the_end)),
};

pub const FOLLOWED: Column = Column {
    name: "adherence",
    heading: "Followed",
    meaning: "Follow-ups in which the model made the change that was asked for, of those \
                  judged.",
    is_lower_better: false,
    value: |metrics| metrics.adherence.overall.rate,
    text: |metrics| share(Some(metrics.adherence.overall)),
};

/// The columns of a protocol that is scored on streaks.
pub static STREAKS: [Column; 4] = [
    FIRST,
    LAST,
    Column {
        name: "change",
        heading: "Change",
        meaning: "The last turn's pass rate, relative to the first draft's.",
        is_lower_better: false,
        value: |metrics| metrics.relative_change,
        text: |metrics| {
            (
                format::change(metrics.relative_change),
                format::interval(metrics.relative_change_interval, format::whole_change),
            )
        },
    },
    FOLLOWED,
];

static COST_A_SUSTAINED_TURN: Column = Column {
    name: "cost",
    heading: "Cost a turn",
    meaning: "What the model's calls cost for each sustained turn, and in all.",
    is_lower_better: true,
    value: |metrics| metrics.spending.cost_per_sustained_turn,
    text: |metrics| cost(metrics.spending.cost_per_sustained_turn, metrics),
};

static COST_A_DELIVERED_TURN: Column = Column {
    name: "cost",
    heading: "Cost a turn",
    meaning: "What the model's calls cost for each delivered turn, and in all.",
    is_lower_better: true,
    value: |metrics| metrics.spending.cost_per_delivered_turn,
    text: |metrics| cost(metrics.spending.cost_per_delivered_turn, metrics),
};

pub fn share(rate: Option<Rate>) -> (String, String) {
    (
        percent(rate.and_then(|rate| rate.rate)),
        rate.map(|rate| count_of(rate.count, rate.of)).unwrap_or_default(),
    )
}

static RETRIES: Column = Column {
    name: "retries",
    heading: "Retries",
    meaning: "The gate's extra calls, and the turns that it rolled back. Those keep the code \
              working, and do not do as asked.",
    is_lower_better: true,
    value: |metrics| Some(metrics.gate?.retries.into()),
    text: |metrics| {
        metrics
            .gate
            .map(|gate| {
                (
                    format::count(gate.retries),
                    format!("{} rolled back", format::count(gate.rolled_back)),
                )
            })
            .unwrap_or_default()
    },
};

/// Adds the columns for cost and the gate to a protocol's own.
pub fn of(board: &Board, own: &'static [Column]) -> Vec<&'static Column> {
    let is_gated = board.ranking.standings.iter().any(|one| one.metrics.gate.is_some());
    let has_delivered = board.ranking.standings.iter().any(|one| one.metrics.delivered.is_some());
    // Published results will never gain the figures that they lack.
    let standings = &board.ranking.standings;
    let is_published = standings.iter().any(|one| one.run.manifest.published.is_some());
    let has_a_value =
        |column: &Column| standings.iter().any(|one| (column.value)(&one.metrics).is_some());
    let cost = if has_delivered { &COST_A_DELIVERED_TURN } else { &COST_A_SUSTAINED_TURN };
    own.iter()
        .chain(board.protocol.scoring().metric().counts_turns().then_some(cost))
        .chain(is_gated.then_some(&RETRIES))
        .filter(|column| !is_published || has_a_value(column))
        .collect()
}
