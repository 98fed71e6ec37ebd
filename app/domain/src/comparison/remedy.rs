//! What a change of set-up buys, against the same model without it.

use serde::Serialize;
use std::cmp::Reverse;
use utoipa::ToSchema;

use crate::metrics::{Gap, GateMetrics, RankBy, Split, SplitRate, by_task, split};
use crate::{Manifest, Run, RunId, Summary, Trace, Usage};

/// The effect of a remedy: a gate, a system prompt, added files or more reasoning effort. Every
/// difference is the run with the remedy minus the run without it, whichever is A.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Remedy {
    /// The run that has the remedy. If both have one, this is the gated run, or else A.
    pub run: RunId,
    /// What differs between the two runs, in words.
    pub changes: Vec<String>,
    /// The gain in the headline figure.
    pub gained: Option<Gap>,
    pub delivered_gained: Option<Gap>,
    /// How often each run followed its instructions. Side `a` is the run with the remedy.
    pub adherence: Split,
    pub gate: Option<GateMetrics>,
    /// The extra tokens that the remedy used. Both counts are unknown if any turn is missing, or
    /// any call came without token counts.
    pub extra_input_tokens: Option<i64>,
    pub extra_output_tokens: Option<i64>,
    /// The extra cost of the remedy, in US dollars.
    pub extra_cost: Option<f64>,
}

impl Remedy {
    pub(super) fn of(mut sides: [(&Run, &[Trace], &Summary); 2]) -> Self {
        sides.sort_by_key(|(run, ..)| {
            let Manifest { gate, system_prompt, added_files, .. } = &run.manifest;
            (
                gate.is_none(),
                system_prompt.is_none(),
                Reverse((added_files.len(), run.manifest.effort())),
            )
        });
        let [(run, _, with), (twin, _, without)] = sides;
        let followed = sides.map(|(_, traces, _)| {
            let tally = |task: Vec<&Trace>| {
                task.iter()
                    .flat_map(|trace| trace.follow_ups())
                    .filter_map(|step| step.adherence.followed)
                    .collect()
            };
            by_task(traces).into_iter().map(tally).collect()
        });
        // Compare spending only if no turn is missing, or stopping early would look like a saving.
        let are_whole = [with, without]
            .iter()
            .flat_map(|summary| &summary.metrics.turns)
            .all(|turn| turn.ungraded == 0);
        // What was lost to a pause or an outage is no effect of the remedy.
        let [ours, theirs] = [with, without].map(|summary| summary.metrics.spending.without_lost());
        let extra = |count: fn(Usage) -> Option<u64>| {
            let difference = count(ours.tokens)? as i64 - count(theirs.tokens)? as i64;
            (are_whole && ours.uncounted + theirs.uncounted == 0).then_some(difference)
        };
        Self {
            run: run.id.clone(),
            changes: changes(&run.manifest, &twin.manifest),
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

fn changes(with: &Manifest, without: &Manifest) -> Vec<String> {
    let files = with.added_paths().or(without.added_paths());
    let effort = with
        .effort()
        .map_or_else(|| "the default effort".into(), |effort| format!("effort {effort}"));
    let changes = [
        (with.gate != without.gate).then(|| "the gate".into()),
        (with.system_prompt != without.system_prompt).then(|| "the system prompt".into()),
        files.filter(|_| with.added_files != without.added_files),
        (with.effort() != without.effort()).then_some(effort),
    ];
    changes.into_iter().flatten().collect()
}
