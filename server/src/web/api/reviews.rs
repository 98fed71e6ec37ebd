//! API routes for reviews.

use axum::Json;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use turnproof_domain::review::{ReviewEstimate, Scorecard};

use crate::v1::{NewReview, ReviewList};
use crate::web::parameters::Parameters;
use crate::web::{App, Result, reviews};

/// Every review, with its scorecard.
#[utoipa::path(get, path = "/reviews", tag = "reviews", operation_id = "reviews", responses((status = OK, body = ReviewList)))]
pub async fn list(app: App) -> Result<Json<ReviewList>> {
    Ok(Json(ReviewList { reviews: app.engine.reviews().list().await? }))
}

/// Sets a review's candidates, benchmarks and criteria. Nothing is run yet.
#[utoipa::path(post, path = "/reviews", tag = "reviews", operation_id = "create_review", request_body = NewReview, responses((status = CREATED, body = Scorecard)))]
pub async fn create(app: App, Json(new): Json<NewReview>) -> Result<(StatusCode, Json<Scorecard>)> {
    let review = new.create(&app.engine, &app.server.endpoints).await?;
    Ok((StatusCode::CREATED, Json(app.engine.reviews().scorecard(&review.id).await?)))
}

/// A review's scorecard, as its runs now stand.
#[utoipa::path(get, path = "/reviews/{id}", tag = "reviews", operation_id = "review", params(("id" = String, Path)), responses((status = OK, body = Scorecard)))]
pub async fn show(app: App, Path(id): Path<String>) -> Result<Json<Scorecard>> {
    Ok(Json(app.engine.reviews().scorecard(&id).await?))
}

/// Checks the runs that a review lacks, and estimates their cost.
#[utoipa::path(post, path = "/reviews/{id}/check", tag = "reviews", operation_id = "check_review", params(("id" = String, Path), ("budget" = Option<String>, Query, description = "A new budget in US dollars, or none.")), responses((status = OK, body = ReviewEstimate)))]
pub async fn check(
    app: App,
    Path(id): Path<String>,
    Query(asked): Query<Parameters>,
) -> Result<Json<ReviewEstimate>> {
    Ok(Json(
        app.engine.reviews().plan(&id, asked.new_budget()?, &app.server.endpoints).await?.estimate,
    ))
}

/// Starts the runs that a review lacks, and resumes its paused ones.
#[utoipa::path(post, path = "/reviews/{id}/run", tag = "reviews", operation_id = "run_review", params(("id" = String, Path), ("budget" = Option<String>, Query, description = "A new budget in US dollars, or none.")), responses((status = OK, body = Scorecard)))]
pub async fn run(
    app: App,
    Path(id): Path<String>,
    Query(asked): Query<Parameters>,
) -> Result<Json<Scorecard>> {
    reviews::launch(&app, &id, asked.new_budget()?).await?;
    Ok(Json(app.engine.reviews().scorecard(&id).await?))
}
