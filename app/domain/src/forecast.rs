//! What a run is expected to use, before it starts.

use crate::TaskKind;
use serde::Serialize;
use std::collections::BTreeSet;
use utoipa::ToSchema;

use crate::metrics::Spending;
use crate::{History, ModelSettings, Price, RunId, Usage};

/// This and the next constants give the token counts to assume when none have been measured.
const CHARS_PER_TOKEN: u64 = 4;
const SYSTEM_TOKENS: u64 = 100;
const REPLY_TOKENS: u64 = 250;
const BACK_END_REPLY_TOKENS: u64 = 1000;
const INSTRUCTION_TOKENS: u64 = 50;
const JUDGE_TOKENS: (u64, u64) = (600, 100);

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Forecast {
    /// The number of conversations in each run.
    pub conversations: u32,
    /// An estimate for each model's run.
    pub models: Vec<Estimate>,
    /// The estimate for the judge, over all the runs.
    pub judge: Option<Estimate>,
    /// The total cost in US dollars. It is unknown if any price is unknown.
    pub cost: Option<f64>,
    /// Says where a team's own code will be sent, if the suites hold any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disclosure: Option<String>,
    /// What a user should know before starting, such as that a budget is too low.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Estimate {
    /// The model's settings, with any adjustments that the test call made.
    pub settings: ModelSettings,
    /// The number of turns that are asked. An agent makes several calls for each.
    pub calls: u64,
    pub tokens: Usage,
    pub price: Option<Price>,
    pub cost: Option<f64>,
    /// The earlier run of this model that the tokens per call come from. Without one, they are
    /// assumed.
    pub measured_on: Option<RunId>,
    /// Whether the model reasoned in the test call, which assumed tokens do not allow for.
    pub reasons: bool,
    /// Whether an agent makes the calls, which assumed tokens do not allow for either.
    pub through_agent: bool,
    /// Whether a gate's retries come on top of these calls.
    pub gated: bool,
}

impl Estimate {
    /// Google advises a temperature of 1 from Gemini 3 on, since those models can loop below it.
    fn sampling_warning(&self) -> Option<String> {
        let ModelSettings { model, temperature, .. } = &self.settings;
        let version =
            model.split_once("gemini-")?.1.split(['.', '-']).next()?.parse::<u32>().ok()?;
        (version >= 3 && !self.through_agent && (*temperature)? < 1.0).then(|| {
            format!("{model} can repeat itself without end at a temperature below 1. Set the temperature to 1 or to none, or limit the length of a reply.")
        })
    }
}

impl Forecast {
    pub fn new(conversations: u32, models: Vec<Estimate>, judge: Option<Estimate>) -> Self {
        let cost = models.iter().chain(&judge).map(|one| one.cost).sum();
        let warnings = models.iter().filter_map(Estimate::sampling_warning).collect();
        Self { conversations, models, judge, cost, disclosure: None, warnings }
    }

    /// Adds a warning for each run that is expected to cost more than its budget.
    pub fn within(mut self, budget: Option<f64>) -> Self {
        let judging = self.judge.as_ref().and_then(|judge| judge.cost).unwrap_or_default();
        for one in &self.models {
            let cost = one.cost.unwrap_or_default() + judging / self.models.len() as f64;
            if let Some(budget) = budget.filter(|budget| cost > *budget) {
                self.warnings.push(format!(
                    "The run of {} is expected to cost {:.1} times its budget of {}, so it will probably pause before it is complete.",
                    one.settings.model, cost / budget, crate::text::exact_dollars(budget)
                ));
            }
        }
        self
    }

    /// Adds the warning that the code of these repositories will leave for each model's server.
    pub fn sending(self, repositories: &[&str]) -> Self {
        let models = self.models.iter().chain(&self.judge);
        let hosts: BTreeSet<_> = models.map(|one| one.settings.endpoint.host()).collect();
        let what = if self.models.iter().any(|one| one.through_agent) {
            "The agent can read and send any file of the snapshot"
        } else {
            "Each task sends its function's file and excerpts of its callers"
        };
        let disclosure = (!repositories.is_empty()).then(|| {
            format!(
                "Your code from {} will be sent to {}. {what}.",
                repositories.join(" and "),
                Vec::from_iter(hosts).join(" and ")
            )
        });
        Self { disclosure, ..self }
    }

    /// Estimates one conversation's tokens without measurements, assuming that none are cached.
    pub fn assumed(prompt: &str, kind: &TaskKind, turns: u32, history: History) -> Usage {
        let reply = if *kind == TaskKind::Service { BACK_END_REPLY_TOKENS } else { REPLY_TOKENS };
        let (opening, turns) =
            (SYSTEM_TOKENS + prompt.len() as u64 / CHARS_PER_TOKEN, u64::from(turns));
        let read = (0..turns).map(|turn| match history {
            History::Last(kept) if turn > kept.into() => {
                SYSTEM_TOKENS + u64::from(kept) * (INSTRUCTION_TOKENS + reply)
            }
            History::Recap => opening + turn * INSTRUCTION_TOKENS + turn.min(1) * reply,
            History::Full | History::Last(_) => opening + turn * (INSTRUCTION_TOKENS + reply),
        });
        Usage::of(read.sum(), turns * reply)
    }

    pub fn assumed_for_judge(calls: u64) -> Usage {
        Usage::of(calls * JUDGE_TOKENS.0, calls * JUDGE_TOKENS.1)
    }

    /// Scales the tokens of an earlier run to the given number of turns.
    pub fn scaled(earlier: &Spending, turns: u64) -> Usage {
        let factor = turns as f64 / f64::from(earlier.answers);
        let earlier = earlier.without_lost();
        let scale =
            |tokens: Option<u64>| tokens.map(|tokens| (tokens as f64 * factor).round() as u64);
        Usage {
            input_tokens: scale(earlier.tokens.input_tokens),
            output_tokens: scale(earlier.tokens.output_tokens),
            cached_tokens: scale(earlier.tokens.cached_tokens),
            cache_write_tokens: scale(earlier.tokens.cache_write_tokens),
            reasoning_tokens: scale(earlier.tokens.reasoning_tokens),
        }
    }
}
