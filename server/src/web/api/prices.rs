//! API routes for token prices.

use axum::Json;
use axum::extract::Query;
use turnproof_domain::Price;

use crate::v1::PriceList;
use crate::web::prices::WhichPrice;
use crate::web::{App, Result};

/// The team's prices, and the vendors' list prices.
#[utoipa::path(get, path = "/prices", tag = "prices", operation_id = "prices", responses((status = OK, body = PriceList)))]
pub async fn list(app: App) -> Result<Json<PriceList>> {
    Ok(Json(PriceList::of(&app.engine).await?))
}

/// Adds a price, in place of any for the same model, host and day.
#[utoipa::path(put, path = "/prices", tag = "prices", operation_id = "set_price", request_body = Price, responses((status = OK, body = PriceList)))]
pub async fn set(app: App, Json(price): Json<Price>) -> Result<Json<PriceList>> {
    let warnings = app.engine.prices().set(&price).await?.into_iter().collect();
    Ok(Json(PriceList { warnings, ..PriceList::of(&app.engine).await? }))
}

/// Removes one of the team's prices.
#[utoipa::path(delete, path = "/prices", tag = "prices", operation_id = "remove_price", params(WhichPrice), responses((status = OK, body = PriceList)))]
pub async fn remove(app: App, Query(which): Query<WhichPrice>) -> Result<Json<PriceList>> {
    let warnings = which.remove(&app).await?.into_iter().collect();
    Ok(Json(PriceList { warnings, ..PriceList::of(&app.engine).await? }))
}
