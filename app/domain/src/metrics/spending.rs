//! Tokens, cost and time.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Failure, LostCall, Outcome, Price, Reason, Step, Trace, Usage};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Spending {
    /// The tokens and cost of the model's calls, lost ones included.
    pub usage: Spend,
    /// The part of `usage` that went on calls which no stored turn holds.
    pub lost_usage: Spend,
    /// The number of times that a turn was answered. An agent makes many calls for one answer.
    pub answers: u32,
    /// The most input tokens of any call, which decides whether a price's tiers apply.
    pub longest_input: u64,
    pub usage_by_turn: Vec<TurnSpend>,
    pub latency: Option<Latency>,
    /// The total length of the conversations' streaks of passes from turn 0. It is absent if the
    /// protocol has no streaks.
    pub sustained_turns: Option<u32>,
    /// The cost of all stored turns, passing or not, over the sustained turns.
    pub cost_per_sustained_turn: Option<f64>,
    /// The cost of all stored turns, passing or not, over the delivered turns.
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
    /// The calls that may have been billed for more than they reported, such as one that timed out.
    /// If there are any, the cost is a lower bound.
    #[serde(default)]
    pub unconfirmed: u32,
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

/// One call, as a cost counts it.
#[derive(Clone, Copy)]
pub struct Call {
    pub usage: Usage,
    pub is_confirmed: bool,
}

impl From<Usage> for Call {
    fn from(usage: Usage) -> Self {
        Self { usage, is_confirmed: true }
    }
}

impl From<&LostCall> for Call {
    fn from(lost: &LostCall) -> Self {
        Self { usage: lost.usage, is_confirmed: lost.is_confirmed }
    }
}

impl Step {
    /// Lists the calls of this attempt alone.
    fn own_calls(&self) -> impl Iterator<Item = Call> {
        let only = self.calls.is_empty().then_some(self.usage);
        self.calls.iter().copied().chain(only).map(Call::from)
    }
}

impl Trace {
    /// Lists every call that a conversation has paid for, or may have.
    pub fn paid_calls(&self) -> impl Iterator<Item = Call> {
        let attempts = self.steps.iter().flat_map(Step::attempts);
        let stored = attempts.flat_map(Step::own_calls).filter(|call| call.usage.is_counted());
        stored.chain(self.lost_calls.iter().map(Call::from))
    }
}

impl Spend {
    /// Adds up calls, each at the tier of the price that it reaches.
    pub fn of(calls: impl IntoIterator<Item = Call>, price: Option<&Price>) -> Self {
        let mut spend = Self::default();
        let mut surcharge = 0.0;
        for Call { usage, is_confirmed } in calls {
            spend.tokens = [spend.tokens, usage].into_iter().sum();
            spend.calls += u32::from(is_confirmed);
            spend.uncounted += u32::from(is_confirmed && !usage.is_counted());
            spend.unconfirmed += u32::from(!is_confirmed);
            let beyond_base =
                price.and_then(|price| Some(price.cost_of_call(usage)? - price.cost(usage)?));
            surcharge += beyond_base.unwrap_or_default();
        }
        Self { cost: spend.priced(price).cost.map(|base| base + surcharge), ..spend }
    }

    /// Adds the cost of `other` to this one. If `other` made no calls, it adds 0 even without a
    /// price.
    pub fn cost_with(&self, other: &Self) -> Option<f64> {
        Some(self.cost? + if other.calls + other.unconfirmed == 0 { 0.0 } else { other.cost? })
    }

    /// Prices the tokens at the base tier.
    fn priced(self, price: Option<&Price>) -> Self {
        let tokens = [Usage::of(0, 0), self.tokens].into_iter().sum();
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
    /// No call is made before the turn `first_asked`. Without a price, [`Self::set_price`] can add
    /// the costs later.
    pub(crate) fn of(traces: &[Trace], k: u32, first_asked: u32, price: Option<&Price>) -> Self {
        let is_answered = |step: &&Step| step.index >= first_asked && is_answered(step);
        let steps = || traces.iter().flat_map(|trace| &trace.steps);
        let lost: Vec<&LostCall> = traces.iter().flat_map(|trace| &trace.lost_calls).collect();
        let spend = |steps: &[&Step], lost: &[&LostCall]| {
            let stored = steps.iter().flat_map(|step| step.own_calls());
            Spend::of(stored.chain(lost.iter().map(|call| Call::from(*call))), price)
        };
        let all: Vec<&Step> = steps().flat_map(Step::attempts).filter(is_answered).collect();
        let retries: Vec<&Step> =
            steps().flat_map(|step| step.attempts().skip(1)).filter(is_answered).collect();
        let at = |turn| {
            let steps = traces.iter().filter_map(|trace| trace.step(turn));
            let steps: Vec<_> = steps.flat_map(Step::attempts).filter(is_answered).collect();
            let lost: Vec<_> = lost.iter().copied().filter(|call| call.turn == turn).collect();
            TurnSpend { turn, spend: spend(&steps, &lost), latency: Latency::of(&steps) }
        };
        let is_cut = |trace: &&Trace| {
            // Look only at first attempts of one call: a retry's input can be longer than the next
            // turn's, and so can the sum of an agent's calls.
            let first_tries = trace.steps.iter().filter_map(|step| step.attempts().next());
            let single = first_tries
                .filter(is_answered)
                .filter(|step| step.calls.is_empty() && step.conduct.is_none());
            !single.filter_map(|step| step.usage.input_tokens).is_sorted_by(|a, b| a < b)
        };
        let inputs =
            traces.iter().flat_map(Trace::paid_calls).filter_map(|call| call.usage.input_tokens);
        Self {
            usage: spend(&all, &lost),
            lost_usage: spend(&[], &lost),
            answers: all.len() as u32,
            longest_input: inputs.max().unwrap_or_default(),
            usage_by_turn: (0..k).map(at).collect(),
            latency: Latency::of(&all),
            sustained_turns: Some(traces.iter().map(|trace| trace.streak(k)).sum()),
            retry_usage: spend(&retries, &[]),
            cost_per_sustained_turn: None,
            cost_per_delivered_turn: None,
            cut_histories: traces.iter().filter(is_cut).count() as u32,
        }
    }

    /// Returns the tokens and the cost of the stored turns alone.
    pub fn without_lost(&self) -> Spend {
        let (all, lost) = (self.usage, self.lost_usage);
        Spend {
            tokens: all.tokens.less(lost.tokens),
            calls: all.calls - lost.calls,
            uncounted: all.uncounted - lost.uncounted,
            unconfirmed: 0,
            cost: all.cost.zip(lost.cost).map(|(all, lost)| all - lost),
        }
    }

    /// Prices every call at the base tier.
    pub(crate) fn set_price(&mut self, price: Option<&Price>) {
        let by_turn = self.usage_by_turn.iter_mut().map(|turn| &mut turn.spend);
        for spend in by_turn.chain([&mut self.usage, &mut self.lost_usage, &mut self.retry_usage]) {
            *spend = spend.priced(price);
        }
    }

    /// Works out the cost of a turn. It leaves out lost calls, which are no doing of the model's.
    pub(crate) fn set_cost_per_turn(&mut self, delivered_turns: Option<u32>) {
        let cost = self.without_lost().cost;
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
    step.usage != Usage::default() || !step.calls.is_empty() || !(step.skipped || turned_away)
}
