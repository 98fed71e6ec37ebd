//! The ranking's columns of figures, which depend on the protocol.

use turnproof_domain::metrics::{Mean, Metric, Metrics, Rates, TurnRate};

use crate::format::{self, UNDEFINED, count_of, dollars, percent, range};

pub struct Column {
    /// In the URL.
    pub name: &'static str,
    pub heading: &'static str,
    pub meaning: &'static str,
    pub is_lower_better: bool,
    pub value: fn(&Metrics) -> Option<f64>,
    /// The figure, and what stands under it.
    pub text: fn(&Metrics) -> (String, String),
}

fn pass_rate(turn: Option<&TurnRate>) -> (String, String) {
    turn.map(|turn| (percent(turn.rate), count_of(turn.passed, turn.graded))).unwrap_or_default()
}

fn overall(metrics: &Metrics, pick: fn(Rates) -> Mean) -> Mean {
    metrics.instruction_following.as_ref().map(|all| pick(all.overall)).unwrap_or_default()
}

fn mean(mean: Mean) -> (String, String) {
    (percent(mean.value), range(mean.low, mean.high, percent))
}

fn cost(each: Option<f64>, metrics: &Metrics) -> (String, String) {
    (
        each.map_or_else(|| UNDEFINED.into(), |each| dollars(Some(each))),
        format!("{} in all", dollars(metrics.spending.usage.cost)),
    )
}

pub fn cost_of_a_conversation(metrics: &Metrics) -> Option<f64> {
    Some(metrics.spending.usage.cost? / f64::from(metrics.conversations))
}

const FIRST: Column = Column {
    name: "first",
    heading: "First draft",
    meaning: "Conversations that pass the task's tests, of those graded.",
    is_lower_better: false,
    value: |metrics| metrics.turns.first()?.rate,
    text: |metrics| pass_rate(metrics.turns.first()),
};

static CODECHAT: [Column; 5] = [
    FIRST,
    Column {
        name: "last",
        heading: "Last turn",
        meaning: "The same, after all the follow-ups.",
        is_lower_better: false,
        value: |metrics| metrics.turns.last()?.rate,
        text: |metrics| pass_rate(metrics.turns.last()),
    },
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
    Column {
        name: "adherence",
        heading: "Followed",
        meaning: "Follow-ups in which the model made the change that was asked for, of those judged.",
        is_lower_better: false,
        value: |metrics| metrics.adherence.overall.rate,
        text: |metrics| {
            let followed = metrics.adherence.overall;
            (percent(followed.rate), count_of(followed.count, followed.of))
        },
    },
    Column {
        name: "cost",
        heading: "Cost a turn",
        meaning: "What the model's calls cost for each sustained turn, and in all.",
        is_lower_better: true,
        value: |metrics| metrics.spending.cost_per_sustained_turn,
        text: |metrics| cost(metrics.spending.cost_per_sustained_turn, metrics),
    },
];

static CODEIF: [Column; 4] = [
    FIRST,
    Column {
        name: "ia",
        heading: "Done when asked",
        meaning: "IA: how often a turn's own instruction passes, averaged over a task's turns.",
        is_lower_better: false,
        value: |metrics| overall(metrics, |rates| rates.ia).value,
        text: |metrics| mean(overall(metrics, |rates| rates.ia)),
    },
    Column {
        name: "ifr",
        heading: "Forgotten",
        meaning: "IFR: of the instructions that passed earlier, the share that fail, averaged in the same way.",
        is_lower_better: true,
        value: |metrics| overall(metrics, |rates| rates.ifr).value,
        text: |metrics| mean(overall(metrics, |rates| rates.ifr)),
    },
    Column {
        name: "cost",
        heading: "Cost a task",
        meaning: "What the model's calls cost for each conversation, and in all.",
        is_lower_better: true,
        value: cost_of_a_conversation,
        text: |metrics| cost(cost_of_a_conversation(metrics), metrics),
    },
];

pub fn of(metric: Metric) -> &'static [Column] {
    if metric == Metric::Mst { &CODECHAT } else { &CODEIF }
}
