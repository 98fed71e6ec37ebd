//! What spans runs: the leaderboard, tasks, suites and endpoints.

use axum::Json;
use axum::extract::{Path, Query, State};
use serde::{Deserialize, Serialize};
use turnproof_domain::metrics::{Mst, TurnRate};
use turnproof_domain::{
    Cohort, ConversationKey, Outcome, Provenance, Rank, Run, RunId, Standing, Trace,
};
use utoipa::{IntoParams, ToSchema};

use crate::listing::{EndpointList, InstructionSetList, SuiteList};
use crate::web::lookup::{self, Which};
use crate::web::{App, Result};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Choice {
    /// The first of `cohorts` if left out.
    pub cohort: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Leaderboard {
    cohorts: Vec<Cohort>,
    /// The chosen cohort's complete runs, highest MST first.
    runs: Vec<Entry>,
}

#[derive(Serialize, ToSchema)]
struct Entry {
    id: RunId,
    model: String,
    provenance: Provenance,
    example: bool,
    rank: Option<Rank>,
    mst: Mst,
    turns: Vec<TurnRate>,
    /// In US dollars, without the judge.
    cost: Option<f64>,
    cost_per_sustained_turn: Option<f64>,
}

/// One cohort's ranking.
#[utoipa::path(get, path = "/leaderboard", params(Choice), responses((status = OK, body = Leaderboard)))]
pub async fn leaderboard(
    State(app): State<App>,
    Query(choice): Query<Choice>,
) -> Result<Json<Leaderboard>> {
    let board = lookup::leaderboard(&app.engine, choice.cohort.as_deref()).await?;
    let entry = |Standing { run, metrics, rank }| Entry {
        id: run.id,
        model: run.model,
        provenance: run.provenance,
        example: run.example,
        rank,
        mst: metrics.mst,
        turns: metrics.turns,
        cost: metrics.spending.usage.cost,
        cost_per_sustained_turn: metrics.spending.cost_per_sustained_turn,
    };
    Ok(Json(Leaderboard {
        cohorts: board.cohorts.into_iter().map(|(cohort, _)| cohort).collect(),
        runs: board.ranking.standings.into_iter().map(entry).collect(),
    }))
}

#[derive(Serialize, ToSchema)]
pub struct TaskHistory {
    conversations: Vec<Outcomes>,
}

#[derive(Serialize, ToSchema)]
pub struct Outcomes {
    run: RunId,
    model: String,
    key: ConversationKey,
    /// By turn.
    outcomes: Vec<Outcome>,
}

impl Outcomes {
    pub fn of(run: &Run, trace: Trace) -> Self {
        let outcomes = (0..run.manifest.turns).map(|turn| trace.outcome(turn)).collect();
        Self { run: run.id.clone(), model: run.model.clone(), key: trace.key, outcomes }
    }
}

/// A team's own instructions.
#[utoipa::path(get, path = "/instructions", responses((status = OK, body = InstructionSetList)))]
pub async fn instructions(State(app): State<App>) -> Result<Json<InstructionSetList>> {
    Ok(Json(InstructionSetList::of(&app.engine).await?))
}

/// One task across runs.
#[utoipa::path(get, path = "/tasks/{task}", params(("task" = String, Path), Which), responses((status = OK, body = TaskHistory)))]
pub async fn task(
    State(app): State<App>,
    Path(task): Path<String>,
    Query(which): Query<Which>,
) -> Result<Json<TaskHistory>> {
    let (_, found) = lookup::task(&app.engine, &task, which).await?;
    Ok(Json(TaskHistory {
        conversations: found.into_iter().map(|(run, trace)| Outcomes::of(&run, trace)).collect(),
    }))
}

/// The suites that a run can use.
#[utoipa::path(get, path = "/suites", responses((status = OK, body = SuiteList)))]
pub async fn suites(State(app): State<App>) -> Result<Json<SuiteList>> {
    Ok(Json(SuiteList::of(&app.engine).await?))
}

/// The model servers that a run can use.
#[utoipa::path(get, path = "/endpoints", responses((status = OK, body = EndpointList)))]
pub async fn endpoints(State(app): State<App>) -> Json<EndpointList> {
    Json(EndpointList::of(&app.endpoints))
}
