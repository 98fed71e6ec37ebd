//! API routes that export the pages' tables as files.

use axum::extract::{Path, Query};
use axum::response::Response;
use serde_json::json;
use turnproof_app::protocols::{self, own_figures};
use turnproof_domain::{BoardChoice, Error, Metrics, Progress, Run, RunId};
use turnproof_formats::export::{RunTable, TableRow, table_row};

use crate::web::download::Download;
use crate::web::lookup::{self, Which};
use crate::web::parameters::Parameters;
use crate::web::{App, Result};

/// Returns the columns about delivered turns. They come last in a table, so that the older columns
/// keep their positions.
fn delivered_columns(metrics: &Metrics) -> TableRow {
    table_row(json!({
        "delivered": metrics.delivered.and_then(|one| one.value),
        "delivered_low": metrics.delivered.and_then(|one| one.low),
        "delivered_high": metrics.delivered.and_then(|one| one.high),
        "cost_per_delivered_turn": metrics.spending.cost_per_delivered_turn,
    }))
}

fn run_row(run: &Run, metrics: &Metrics) -> TableRow {
    let (cohort, progress, mst) = (run.cohort(), Progress::of(metrics), &metrics.mst);
    table_row(json!({
        "id": run.id,
        "model": run.model,
        "label": run.label,
        "state": run.state,
        "provenance": run.provenance,
        "example": run.example,
        "partial": run.manifest.is_partial(),
        "cohort": cohort.id,
        "tasks": cohort.title,
        "metric": metrics.headline.metric,
        "headline": metrics.headline.value,
        "headline_low": metrics.headline.low,
        "headline_high": metrics.headline.high,
        "correct_insecure": metrics.security.overall.and_then(|table| table.correct_insecure_rate.rate),
        "gate_retries": metrics.gate.map(|gate| gate.retries),
        "k": mst.k,
        "mst": mst.value,
        "mst_low": mst.low,
        "mst_high": mst.high,
        "first_rate": metrics.turns.first().and_then(|turn| turn.rate),
        "last_rate": metrics.at_the_end.rate,
        "relative_change": metrics.relative_change,
        "adherence": metrics.adherence.overall.rate,
        "turns_graded": progress.graded(),
        "turns_planned": progress.planned,
        "input_tokens": metrics.spending.usage.tokens.input_tokens,
        "output_tokens": metrics.spending.usage.tokens.output_tokens,
        "cost": metrics.spending.usage.cost,
        "cost_per_sustained_turn": metrics.spending.cost_per_sustained_turn,
        "median_latency_ms": metrics.spending.latency.map(|time| time.median_ms),
        "created_at": run.created_at.to_string(),
        "notes": run.notes,
    }))
}

/// The list of runs. It takes the filters of `/runs`, and is not paged.
#[utoipa::path(get, path = "/runs/export", tag = "tables", operation_id = "export_runs", params(Download), responses((status = OK, content(("application/jsonl"), ("text/csv")))))]
pub async fn runs(
    app: App,
    Query(asked): Query<Parameters>,
    Query(download): Query<Download>,
) -> Result<Response> {
    let mut rows = Vec::new();
    for run in lookup::runs(&app.engine, &asked.run_filter()?).await? {
        let metrics = app.engine.runs().metrics(&run).await?;
        rows.push(run_row(&run, &metrics).into_iter().chain(delivered_columns(&metrics)).collect());
    }
    Ok(download.table("runs", &rows))
}

/// One cohort's ranking.
#[utoipa::path(get, path = "/leaderboard/export", tag = "tables", operation_id = "export_leaderboard", params(BoardChoice, Download), responses((status = OK, content(("application/jsonl"), ("text/csv")))))]
pub async fn leaderboard(
    app: App,
    Query(asked): Query<Parameters>,
    Query(download): Query<Download>,
) -> Result<Response> {
    let board = app.engine.boards().leaderboard(&asked.api_board_choice()?).await?;
    let standings = &board.ranking.standings;
    let rows = standings.iter().map(|one| {
        let rank = json!({"best_rank": one.rank.map(|rank| rank.best), "worst_rank": one.rank.map(|rank| rank.worst)});
        let tries = json!({"runs_in_cohort": one.run_counts.here, "runs_elsewhere": one.run_counts.elsewhere});
        let delivered_rank = json!({
            "delivered_best_rank": one.delivered_rank.map(|rank| rank.best),
            "delivered_worst_rank": one.delivered_rank.map(|rank| rank.worst),
        });
        let parts = [
            table_row(rank),
            run_row(&one.run, &one.metrics),
            table_row(tries),
            delivered_columns(&one.metrics),
            table_row(delivered_rank), own_figures(board.protocol, &one.metrics).into_iter().map(|(name, value)| (name.into(), json!(value))).collect(), ];
        parts.into_iter().flatten().collect()
    });
    Ok(download.table("leaderboard", &rows.collect::<Vec<_>>()))
}

/// One of the tables on a run's page.
#[utoipa::path(
    get,
    path = "/runs/{id}/tables/{table}",
    tag = "tables",
    operation_id = "export_table",
    params(("id" = String, Path), ("table" = RunTable, Path), ("show" = Option<String>, Query, description = "For `conversations`: one of the run page's filters, as its address names it."), Download),
    responses((status = OK, content(("application/jsonl"), ("text/csv"))))
)]
pub async fn run(
    app: App,
    Path((id, table)): Path<(RunId, RunTable)>,
    Query(asked): Query<Parameters>,
    Query(download): Query<Download>,
) -> Result<Response> {
    let run = app.engine.runs().get(&id).await?;
    let runs = app.engine.runs();
    let rows = match asked.text("show").filter(|_| table.needs_traces()) {
        Some(name) => {
            let shown = protocols::filtered(&run, &name, &runs.traces(&run).await?);
            let shown =
                shown.ok_or_else(|| Error::Input(format!("there is no filter named {name:?}")))?;
            table.rows(&run, &runs.metrics(&run).await?, &shown)
        }
        None => runs.table(&run, table).await?,
    };
    Ok(download.table(&format!("{}-{table}", run.id), &rows))
}

/// One task across runs, with a row for each turn.
#[utoipa::path(
    get,
    path = "/tasks/{task}/export",
    tag = "tables",
    operation_id = "export_task",
    params(("task" = String, Path), Which, Download),
    responses((status = OK, content(("application/jsonl"), ("text/csv"))))
)]
pub async fn task(
    app: App,
    Path(task): Path<String>,
    Query(which): Query<Which>,
    Query(download): Query<Download>,
) -> Result<Response> {
    let mut rows = Vec::new();
    for (run, trace) in lookup::task(&app.engine, &task, which).await?.1 {
        for turn in 0..run.manifest.turns {
            let outcome = trace.outcome(turn);
            let about = json!({"turn": turn, "run": run.id, "model": run.model, "passed": outcome.passed(), "cause": outcome.cause()});
            rows.push(table_row(json!(trace.key)).into_iter().chain(table_row(about)).collect());
        }
    }
    Ok(download.table("task", &rows))
}
