//! The API's summary of a run, and the request that changes a run.

use serde::{Deserialize, Serialize};
use turnproof_domain::metrics::Headline;
use turnproof_domain::{Progress, ProtocolId, Provenance, Result, Run, RunId, RunState};
use turnproof_engine::Engine;
use utoipa::ToSchema;

/// What is left out stays as it is. Empty text removes a label or the notes.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Annotation {
    label: Option<String>,
    notes: Option<String>,
    archived: Option<bool>,
}

impl From<Annotation> for turnproof_engine::Annotation {
    fn from(Annotation { label, notes, archived }: Annotation) -> Self {
        Self { label, notes, archived }
    }
}

#[derive(Serialize, ToSchema)]
pub struct RunList {
    pub runs: Vec<RunBrief>,
    /// What an import understood in a way that is worth knowing.
    pub notices: Vec<String>,
    /// How many there are over all pages.
    pub total: usize,
}

#[derive(Serialize, ToSchema)]
pub struct RunBrief {
    pub id: RunId,
    pub model: String,
    pub state: RunState,
    pub state_reason: Option<String>,
    pub protocol: ProtocolId,
    pub suites: Vec<String>,
    pub provenance: Provenance,
    pub example: bool,
    /// The public results that the run is from. It is left out for any other run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub published: Option<turnproof_domain::PublicResults>,
    pub label: Option<String>,
    pub notes: Option<String>,
    pub archived: bool,
    /// Whether it leaves out some of a suite's tasks.
    pub partial: bool,
    /// Runs can be ranked together when this is the same.
    pub cohort: String,
    pub progress: Progress,
    pub headline: Headline,
    pub mst: Option<f64>,
    pub delivered: Option<f64>,
    /// Whether it was graded by rules that have since been corrected.
    pub needs_regrading: bool,
    /// So far, in US dollars, without the judge.
    pub cost: Option<f64>,
    /// Whether some call may have been billed for more than it reported.
    pub cost_is_lower_bound: bool,
    pub budget: Option<f64>,
    /// RFC 3339.
    pub created_at: String,
}

impl RunBrief {
    pub async fn of(engine: &Engine, run: Run) -> Result<Self> {
        let metrics = engine.runs().metrics(&run).await?;
        Ok(Self {
            cohort: run.cohort().id,
            partial: run.manifest.is_partial(),
            needs_regrading: run.needs_regrading(),
            label: run.label,
            notes: run.notes,
            archived: run.archived,
            id: run.id,
            model: run.model,
            state: run.state,
            state_reason: run.state_reason,
            protocol: run.manifest.protocol,
            suites: run.manifest.suites.into_iter().map(|suite| suite.name).collect(),
            provenance: run.provenance,
            example: run.example,
            published: run.manifest.published,
            progress: Progress::of(&metrics),
            headline: metrics.headline,
            mst: metrics.mst.value,
            delivered: metrics.delivered.and_then(|delivered| delivered.value),
            cost: metrics.spending.usage.cost,
            cost_is_lower_bound: metrics.spending.usage.unconfirmed > 0,
            budget: run.budget,
            created_at: run.created_at.to_string(),
        })
    }
}

impl RunList {
    pub async fn of(engine: &Engine, runs: Vec<Run>, notices: Vec<String>) -> Result<Self> {
        let mut briefs = Vec::new();
        for run in runs {
            briefs.push(RunBrief::of(engine, run).await?);
        }
        Ok(Self { total: briefs.len(), runs: briefs, notices })
    }
}
