//! The report: the public, machine-readable account of a run.

use serde::Serialize;
use utoipa::ToSchema;

use crate::metrics::Spend;
use crate::{GraderInfo, Manifest, Metrics, Price, ProtocolId, Provenance, Run, RunId, RunState};

/// A run's report. Rates are fractions, and what is undefined or does not apply is `null`.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Report {
    pub id: RunId,
    pub model: String,
    pub protocol: ProtocolId,
    pub state: RunState,
    pub state_reason: Option<String>,
    pub provenance: Provenance,
    pub example: bool,
    pub label: Option<String>,
    pub notes: Option<String>,
    /// Whether the run leaves out some of a suite's tasks.
    pub partial: bool,
    /// The id of the run's cohort. Runs with the same id can be ranked together.
    pub cohort: String,
    /// Whether the run was graded by rules that have since been corrected.
    pub needs_regrading: bool,
    /// What the reader must know before trusting the figures.
    pub warnings: Vec<String>,
    #[serde(flatten)]
    pub metrics: Metrics,
    /// What the judge used, which `usage` leaves out.
    pub judge_usage: Spend,
    /// The run's total cost in US dollars, including the judge.
    pub total_cost: Option<f64>,
    /// The prices behind the costs.
    pub price: Option<Price>,
    pub judge_price: Option<Price>,
    /// The run's spending limit in US dollars, including the judge.
    pub budget: Option<f64>,
    pub manifest: Manifest,
    pub grader: Option<GraderInfo>,
}

impl Report {
    pub fn new(run: Run, metrics: Metrics, judge_usage: Spend) -> Self {
        Self {
            cohort: run.cohort().id,
            needs_regrading: run.needs_regrading(),
            warnings: (run.advice_to_regrade().into_iter())
                .chain(run.how_collected().map(String::from))
                .collect(),
            total_cost: metrics.spending.usage.cost_with(&judge_usage),
            id: run.id,
            model: run.model,
            protocol: run.manifest.protocol,
            state: run.state,
            state_reason: run.state_reason,
            provenance: run.provenance,
            example: run.example,
            label: run.label,
            notes: run.notes,
            partial: run.manifest.is_partial(),
            metrics,
            judge_usage,
            price: run.price,
            judge_price: run.judge_price,
            budget: run.budget,
            manifest: run.manifest,
            grader: run.grader,
        }
    }
}
