//! Forecasting a run's tokens and cost.

use std::cmp::Reverse;
use turnproof_domain::Trace;

use turnproof_domain::{
    Estimate, Forecast, JudgeScope, Manifest, ModelSettings, RunState, Suite, Usage,
};
use turnproof_protocols::Dialogue;

use super::plan::Layout;
use super::{RunRequest, Runs};
use crate::Result;

impl Runs<'_> {
    /// Estimates tokens and cost. `tests` holds the usage of each model's test call.
    pub(super) async fn forecast(
        &self,
        request: &RunRequest,
        layout: &Layout,
        tests: &[Usage],
    ) -> Result<Forecast> {
        let (conversations, turns) = (layout.keys.len() as u64, layout.manifest.turns);
        let protocol = turnproof_protocols::for_run(&layout.manifest);
        let mut calls = 0;
        let mut assumed = Usage::default();
        for key in &layout.keys {
            let task = Suite::task_of(&layout.suites, key)?;
            let dialogue = Dialogue::unstarted(&layout.manifest, task, key);
            let prompt = protocol.opening_text(&dialogue);
            let turns = protocol.max_turns(&dialogue) - u32::from(task.in_repository().is_some());
            calls += u64::from(turns);
            assumed = [assumed, Forecast::assumed(&prompt, &task.kind, turns, request.history)]
                .into_iter()
                .sum();
        }
        let runs = self.engine.store.runs().await?;
        let mut models = Vec::new();
        for (settings, test) in request.subjects.iter().zip(tests) {
            let alike = |earlier: &ModelSettings| {
                (&earlier.endpoint, &earlier.model, earlier.max_tokens)
                    == (&settings.endpoint, &settings.model, settings.max_tokens)
            };
            let now = &Manifest { subject: Some(settings.clone()), ..layout.manifest.clone() };
            let usable = runs.iter().filter(|run| {
                let earlier = &run.manifest;
                (run.state, earlier.protocol, earlier.context, earlier.manner())
                    == (RunState::Complete, now.protocol, now.context, now.manner())
                    && earlier.subject.as_ref().is_some_and(alike)
            });
            // Estimate from the earlier run with the most similar tasks, and the newest on a tie.
            let earlier = usable.min_by_key(|run| Reverse(likeness(&run.manifest, now)));
            let mut measured = None;
            if let Some(run) = earlier {
                let spending = self.engine.store.summary(run).await?.metrics.spending;
                let spend = spending.without_lost();
                measured = (spend.tokens.input_tokens > Some(0) && spend.uncounted == 0)
                    .then(|| (run.id.clone(), Forecast::scaled(&spending, calls)));
            }
            let (measured_on, tokens) = measured.unzip();
            let mut estimate =
                self.estimate(settings, calls, tokens.unwrap_or(assumed), test).await?;
            let tiered = estimate.price.as_ref().filter(|price| !price.tiers.is_empty());
            if let Some((run, price)) = earlier.filter(|_| tokens.is_some()).zip(tiered) {
                let traces = self.engine.store.traces(run).await?;
                let calls = traces.iter().flat_map(Trace::paid_calls).map(|call| call.usage);
                let factor = price.tier_factor(calls);
                estimate.cost = estimate.cost.map(|cost| cost * factor);
            }
            models.push(Estimate {
                measured_on,
                through_agent: request.agent.is_some(),
                gated: request.gate.is_some(),
                ..estimate
            });
        }
        let mut judge = None;
        if let Some((settings, test)) = request.judge.as_ref().zip(tests.last()) {
            // The judge is asked if candidates apply, then whether the chosen one was followed.
            let per_follow_up = if settings.scope == JudgeScope::All { 3 } else { 1 };
            let calls = models.len() as u64 * conversations * u64::from(turns - 1) * per_follow_up;
            judge = Some(
                self.estimate(&settings.model, calls, Forecast::assumed_for_judge(calls), test)
                    .await?,
            );
        }
        let private = layout.suites.iter().filter(|suite| suite.repository().is_some());
        let private: Vec<_> = private.map(|suite| &*suite.name).collect();
        Ok(Forecast::new(conversations as u32, models, judge)
            .sending(&private)
            .within(request.budget))
    }

    async fn estimate(
        &self,
        settings: &ModelSettings,
        calls: u64,
        tokens: Usage,
        test: &Usage,
    ) -> Result<Estimate> {
        let price = self.engine.prices().today(settings).await?;
        Ok(Estimate {
            settings: settings.clone(),
            calls,
            tokens,
            cost: price.as_ref().and_then(|price| price.cost(tokens)),
            price,
            measured_on: None,
            through_agent: false,
            gated: false,
            reasons: test.reasoning_tokens > Some(0),
        })
    }
}

/// Counts the suites of which two runs use the same tasks, and the suites that they share at all.
fn likeness(a: &Manifest, b: &Manifest) -> (usize, usize) {
    let pairs = || {
        a.suites
            .iter()
            .flat_map(|a| b.suites.iter().map(move |b| (a, b)))
            .filter(|(a, b)| a.name == b.name)
    };
    (pairs().filter(|(a, b)| a.selection == b.selection).count(), pairs().count())
}
