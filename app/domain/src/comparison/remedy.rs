//! What a gate or a system prompt buys, against the same model without it.

use serde::Serialize;
use utoipa::ToSchema;

use crate::metrics::{Gap, GateMetrics, RankBy, Split, SplitRate, by_task, split};
use crate::{Run, RunId, Summary, Trace, Usage};

/// Every difference is the run with the remedy minus its twin, whichever is A.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Remedy {
    /// The run that has it. Where both have one, the gated run, or else A.
    pub run: RunId,
    /// In the headline figure.
    pub gained: Option<Gap>,
    pub delivered_gained: Option<Gap>,
    /// Its `a` is the run with the remedy.
    pub adherence: Split,
    pub gate: Option<GateMetrics>,
    /// These are unknown if any turn is missing, or any call came without counts.
    pub extra_input_tokens: Option<i64>,
    pub extra_output_tokens: Option<i64>,
    /// In US dollars.
    pub extra_cost: Option<f64>,
}

impl Remedy {
    pub(super) fn of(mut sides: [(&Run, &[Trace], &Summary); 2]) -> Self {
        sides.sort_by_key(|(run, ..)| {
            (run.manifest.gate.is_none(), run.manifest.system_prompt.is_none())
        });
        let [(run, _, with), (_, _, without)] = sides;
        let followed = sides.map(|(_, traces, _)| {
            let tally = |task: Vec<&Trace>| {
                task.iter()
                    .flat_map(|trace| trace.follow_ups())
                    .filter_map(|step| step.adherence.followed)
                    .collect()
            };
            by_task(traces).into_iter().map(tally).collect()
        });
        let [ours, theirs] = [with, without].map(|summary| summary.metrics.spending.usage);
        // A run that stopped early has saved nothing.
        let are_whole = [with, without]
            .iter()
            .flat_map(|summary| &summary.metrics.turns)
            .all(|turn| turn.ungraded == 0);
        let extra = |count: fn(Usage) -> Option<u64>| {
            let difference = count(ours.tokens)? as i64 - count(theirs.tokens)? as i64;
            (are_whole && ours.uncounted + theirs.uncounted == 0).then_some(difference)
        };
        Self {
            run: run.id.clone(),
            gained: Gap::between(with, without),
            delivered_gained: Gap::in_figure(&with.scores, &without.scores, RankBy::Delivered),
            adherence: split(SplitRate::Accuracy, "all".into(), followed),
            gate: with.metrics.gate,
            extra_input_tokens: extra(|usage| usage.input_tokens),
            extra_output_tokens: extra(|usage| usage.output_tokens),
            extra_cost: ours
                .cost
                .zip(theirs.cost)
                .filter(|_| are_whole)
                .map(|(ours, theirs)| ours - theirs),
        }
    }
}
