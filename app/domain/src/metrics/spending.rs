//! Tokens, cost and time.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Failure, Outcome, Price, Reason, Step, Trace, Usage};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Spending {
    /// The tokens and cost of the stored turns only.
    pub usage: Spend,
    pub usage_by_turn: Vec<TurnSpend>,
    pub latency: Option<Latency>,
    /// The total length of the conversations' streaks of passes from turn 0. It is absent if the
    /// protocol has no streaks.
    pub sustained_turns: Option<u32>,
    /// The cost of all turns, passing or not, over the sustained turns.
    pub cost_per_sustained_turn: Option<f64>,
    /// The cost of all turns, passing or not, over the delivered turns.
    pub cost_per_delivered_turn: Option<f64>,
    /// Conversations whose input stopped growing, as when a server cuts a long history silently.
    pub cut_histories: u32,
    /// The part of `usage` that the gate's retries took.
    pub retry_usage: Spend,
}

/// The tokens and cost of a set of model calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Spend {
    #[serde(flatten)]
    pub tokens: Usage,
    /// The number of calls that were answered.
    pub calls: u32,
    /// The calls that came without token counts.
    pub uncounted: u32,
    /// The cost in US dollars. It is unknown without a price, or if any call has no token counts.
    pub cost: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TurnSpend {
    pub turn: u32,
    #[serde(flatten)]
    pub spend: Spend,
    pub latency: Option<Latency>,
}

/// The latency of successful calls, without waits for retries. Percentiles are interpolated
/// linearly.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Latency {
    pub median_ms: f64,
    pub p95_ms: f64,
}

impl Spend {
    pub fn of(calls: impl IntoIterator<Item = Usage>) -> Self {
        calls.into_iter().fold(Self::default(), |so_far, usage| Self {
            tokens: [so_far.tokens, usage].into_iter().sum(),
            calls: so_far.calls + 1,
            uncounted: so_far.uncounted + u32::from(!usage.is_counted()),
            cost: None,
        })
    }

    /// Adds the cost of `other` to this one. If `other` made no calls, it adds 0 even without a
    /// price.
    pub fn cost_with(&self, other: &Self) -> Option<f64> {
        Some(self.cost? + if other.calls == 0 { 0.0 } else { other.cost? })
    }

    pub fn priced(self, price: Option<&Price>) -> Self {
        let tokens = if self.calls == 0 { Usage::of(0, 0) } else { self.tokens };
        Self {
            cost: price.filter(|_| self.uncounted == 0).and_then(|price| price.cost(tokens)),
            ..self
        }
    }
}

impl Latency {
    fn of(steps: &[&Step]) -> Option<Self> {
        let mut times: Vec<u64> = steps.iter().filter_map(|step| step.latency_ms).collect();
        times.sort_unstable();
        let last = times.len().checked_sub(1)?;
        let percentile = |share: f64| {
            let position = share * last as f64;
            let (below, above) =
                (times[position.floor() as usize], times[position.ceil() as usize]);
            below as f64 + (above - below) as f64 * position.fract()
        };
        Some(Self { median_ms: percentile(0.5), p95_ms: percentile(0.95) })
    }
}

impl Spending {
    /// No call is made before the turn `first_asked`.
    pub(crate) fn of(traces: &[Trace], k: u32, first_asked: u32) -> Self {
        let is_answered = |step: &&Step| step.index >= first_asked && is_answered(step);
        let spend = |steps: &[&Step]| Spend::of(steps.iter().map(|step| step.usage));
        let all: Vec<&Step> = traces
            .iter()
            .flat_map(|trace| &trace.steps)
            .flat_map(Step::attempts)
            .filter(is_answered)
            .collect();
        let at = |turn| {
            let steps: Vec<_> = traces
                .iter()
                .filter_map(|trace| trace.step(turn))
                .flat_map(Step::attempts)
                .filter(is_answered)
                .collect();
            TurnSpend { turn, spend: spend(&steps), latency: Latency::of(&steps) }
        };
        let is_cut = |trace: &&Trace| {
            // Look only at first attempts: a retry's input can be longer than the next turn's.
            let first_tries =
                trace.steps.iter().filter_map(|step| step.attempts().next()).filter(is_answered);
            !first_tries.filter_map(|step| step.usage.input_tokens).is_sorted_by(|a, b| a < b)
        };
        Self {
            usage: spend(&all),
            usage_by_turn: (0..k).map(at).collect(),
            latency: Latency::of(&all),
            sustained_turns: Some(traces.iter().map(|trace| trace.streak(k)).sum()),
            retry_usage: spend(
                &traces
                    .iter()
                    .flat_map(|trace| &trace.steps)
                    .flat_map(|step| step.attempts().skip(1))
                    .filter(is_answered)
                    .collect::<Vec<_>>(),
            ),
            cost_per_sustained_turn: None,
            cost_per_delivered_turn: None,
            cut_histories: traces.iter().filter(is_cut).count() as u32,
        }
    }

    pub(crate) fn set_price(&mut self, price: Option<&Price>, delivered_turns: Option<u32>) {
        self.usage = self.usage.priced(price);
        self.retry_usage = self.retry_usage.priced(price);
        self.usage_by_turn.iter_mut().for_each(|turn| turn.spend = turn.spend.priced(price));
        let cost = self.usage.cost;
        let per_turn = |turns: Option<u32>| Some(cost? / f64::from(turns.filter(|n| *n > 0)?));
        self.cost_per_sustained_turn = per_turn(self.sustained_turns);
        self.cost_per_delivered_turn = per_turn(delivered_turns);
    }
}

/// Whether a step counts as a billed call. One that was skipped, or that the provider turned away,
/// counts only if it came with token counts.
fn is_answered(step: &&Step) -> bool {
    let turned_away = matches!(
        step.outcome,
        Outcome::Ungraded(Reason::ProviderError)
            | Outcome::Fail(Failure::ContextOverflow | Failure::Refusal)
    );
    step.usage != Usage::default() || !(step.skipped || turned_away)
}
