//! API routes that are not about one run: the leaderboard, tasks, suites and endpoints.

use std::sync::Arc;
use turnproof_domain::protocols::Judgment;

use axum::Json;
use axum::extract::{Path, Query};
use serde::Serialize;
use turnproof_domain::metrics::{Delivered, Headline, Mst, TurnRate};
use turnproof_domain::protocols::{Following, Security};
use turnproof_domain::{
    BoardChoice, Cohort, Comparison, ConversationKey, Outcome, Provenance, PublicResults, Rank,
    Run, RunCounts, RunId, Standing, Trace, Workers,
};
use utoipa::ToSchema;

use crate::v1::{AgentList, EndpointList, InstructionSetList, SuiteDetail, SuiteList};
use crate::web::lookup::{self, Which};
use crate::web::parameters::Parameters;
use crate::web::{App, Result};

#[derive(Serialize, ToSchema)]
pub struct Leaderboard {
    cohorts: Vec<Cohort>,
    /// The id of the chosen one.
    cohort: Option<String>,
    /// The chosen cohort's complete runs, the highest first by the figure that `rank` names.
    runs: Vec<Entry>,
}

#[derive(Serialize, ToSchema)]
struct Entry {
    id: RunId,
    model: String,
    provenance: Provenance,
    example: bool,
    /// The public results that the run is from. It is left out for any other run.
    #[serde(skip_serializing_if = "Option::is_none")]
    published: Option<PublicResults>,
    label: Option<String>,
    /// By the headline figure.
    rank: Option<Rank>,
    delivered_rank: Option<Rank>,
    /// A run that is clearly ahead of this one on Delivered, and no higher on MST.
    out_delivered_by: Option<RunId>,
    /// Whether its rank would change if its failures of form had passed.
    hangs_on_form: bool,
    needs_regrading: bool,
    run_counts: RunCounts,
    headline: Headline,
    instruction_following: Option<Following>,
    mst: Mst,
    delivered: Option<Delivered>,
    #[serde(flatten)]
    security: Security,
    #[serde(skip_serializing_if = "Option::is_none")]
    judgment: Option<Judgment>,
    turns: Vec<TurnRate>,
    /// In US dollars, without the judge.
    cost: Option<f64>,
    cost_per_sustained_turn: Option<f64>,
    cost_per_delivered_turn: Option<f64>,
}

/// One cohort's ranking.
#[utoipa::path(get, path = "/leaderboard", tag = "overview", params(BoardChoice), responses((status = OK, body = Leaderboard)))]
pub async fn leaderboard(app: App, Query(asked): Query<Parameters>) -> Result<Json<Leaderboard>> {
    let board =
        Arc::unwrap_or_clone(app.engine.boards().leaderboard(&asked.api_board_choice()?).await?);
    let entry = |Standing {
                     run,
                     metrics,
                     rank,
                     delivered_rank,
                     run_counts,
                     out_delivered_by,
                     hangs_on_form,
                 }| Entry {
        delivered_rank,
        out_delivered_by,
        hangs_on_form,
        needs_regrading: run.needs_regrading(),
        delivered: metrics.delivered,
        cost_per_delivered_turn: metrics.spending.cost_per_delivered_turn,
        run_counts,
        label: run.label,
        id: run.id,
        model: run.model,
        provenance: run.provenance,
        example: run.example,
        published: run.manifest.published,
        rank,
        headline: metrics.headline,
        instruction_following: metrics.instruction_following,
        mst: metrics.mst,
        security: metrics.security,
        judgment: metrics.judgment,
        turns: metrics.turns,
        cost: metrics.spending.usage.cost,
        cost_per_sustained_turn: metrics.spending.cost_per_sustained_turn,
    };
    Ok(Json(Leaderboard {
        cohorts: board.cohorts.into_iter().map(|(cohort, _)| cohort).collect(),
        cohort: board.cohort.map(|cohort| cohort.id),
        runs: board.ranking.standings.into_iter().map(entry).collect(),
    }))
}

/// Two runs, paired on the tasks that both have.
#[utoipa::path(get, path = "/compare", tag = "overview", params(("a" = String, Query), ("b" = String, Query), ("k" = Option<u32>, Query, description = "Compare the first k turns alone.")), responses((status = OK, body = Comparison)))]
pub async fn compare(app: App, Query(asked): Query<Parameters>) -> Result<Json<Comparison>> {
    let (a, b) = (RunId(asked.required("a")?), RunId(asked.required("b")?));
    Ok(Json(
        app.engine
            .boards()
            .compare(
                &app.engine.runs().get(&a).await?,
                &app.engine.runs().get(&b).await?,
                asked.parsed("k")?,
            )
            .await?,
    ))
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
#[utoipa::path(get, path = "/instructions", tag = "overview", responses((status = OK, body = InstructionSetList)))]
pub async fn instructions(app: App) -> Result<Json<InstructionSetList>> {
    Ok(Json(InstructionSetList::of(&app.engine).await?))
}

/// One task across runs.
#[utoipa::path(get, path = "/tasks/{task}", tag = "overview", params(("task" = String, Path), Which), responses((status = OK, body = TaskHistory)))]
pub async fn task(
    app: App,
    Path(task): Path<String>,
    Query(which): Query<Which>,
) -> Result<Json<TaskHistory>> {
    let (_, found) = lookup::task(&app.engine, &task, which).await?;
    Ok(Json(TaskHistory {
        conversations: found.into_iter().map(|(run, trace)| Outcomes::of(&run, trace)).collect(),
    }))
}

/// The suites that a run can use.
#[utoipa::path(get, path = "/suites", tag = "overview", responses((status = OK, body = SuiteList)))]
pub async fn suites(app: App) -> Result<Json<SuiteList>> {
    Ok(Json(SuiteList::of(&app.engine).await?))
}

/// A suite that has been added, with what was left out of it.
#[utoipa::path(get, path = "/suites/{name}", tag = "overview", params(("name" = String, Path)), responses((status = OK, body = SuiteDetail)))]
pub async fn suite(app: App, Path(name): Path<String>) -> Result<Json<SuiteDetail>> {
    Ok(Json(SuiteDetail::of(app.engine.suites().ready(&name).await?)))
}

/// The model servers that a run can use.
#[utoipa::path(get, path = "/endpoints", tag = "overview", responses((status = OK, body = EndpointList)))]
pub async fn endpoints(app: App) -> Json<EndpointList> {
    Json(EndpointList::of(&app.server.endpoints))
}

/// The coding agents that a run can go through.
#[utoipa::path(get, path = "/agents", tag = "overview", responses((status = OK, body = AgentList)))]
pub async fn agents(app: App) -> Result<Json<AgentList>> {
    Ok(Json(AgentList::of(&app.engine)?))
}

/// The machines that grade for this server. It is null where the server grades by itself.
#[utoipa::path(get, path = "/workers", tag = "overview", responses((status = OK, body = Option<Workers>)))]
pub async fn workers(app: App) -> Result<Json<Option<Workers>>> {
    Ok(Json(app.engine.workers().await?))
}
