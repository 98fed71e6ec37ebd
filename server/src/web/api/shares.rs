//! API routes for shared records.

use crate::v1::NewShare;
use axum::Json;
use axum::extract::Path;
use axum::http::StatusCode;
use axum::response::Response;

use crate::records::freeze;
use crate::v1::{ShareBrief, ShareList};
use crate::web::{App, Result, shares};

/// Every record, whether or not its link still works.
#[utoipa::path(get, path = "/shares", tag = "shares", operation_id = "shares", responses((status = OK, body = ShareList)))]
pub async fn list(app: App) -> Result<Json<ShareList>> {
    Ok(Json(ShareList::of(&app.engine, &app.visitor.origin).await?))
}

/// Freezes a run, a comparison or a leaderboard, and gives its link.
#[utoipa::path(post, path = "/shares", tag = "shares", operation_id = "share", request_body = NewShare, responses((status = CREATED, body = ShareBrief)))]
pub async fn create(app: App, Json(new): Json<NewShare>) -> Result<(StatusCode, Json<ShareBrief>)> {
    Ok((
        StatusCode::CREATED,
        Json(ShareBrief::of(freeze(&app.engine, new.into()).await?, &app.visitor.origin)),
    ))
}

/// A record's `record.html` or `bundle.zip`, also after its link has closed.
#[utoipa::path(
    get,
    path = "/shares/{id}/{file}",
    tag = "shares",
    operation_id = "share_file",
    params(("id" = String, Path), ("file" = String, Path)),
    responses((status = OK, content(("text/html"), ("application/zip"))))
)]
pub async fn file(app: App, Path((id, name)): Path<(String, String)>) -> Result<Response> {
    shares::download(&app, &app.engine.shares().get(&id).await?, &name).await
}

/// Closes a record's link for good.
#[utoipa::path(post, path = "/shares/{id}/revoke", tag = "shares", operation_id = "revoke_share", params(("id" = String, Path)), responses((status = OK, body = ShareBrief)))]
pub async fn revoke(app: App, Path(id): Path<String>) -> Result<Json<ShareBrief>> {
    Ok(Json(ShareBrief::of(app.engine.shares().revoke(&id).await?, &app.visitor.origin)))
}

/// Deletes a record, for good.
#[utoipa::path(delete, path = "/shares/{id}", tag = "shares", operation_id = "delete_share", params(("id" = String, Path)), responses((status = NO_CONTENT)))]
pub async fn delete(app: App, Path(id): Path<String>) -> Result<StatusCode> {
    app.engine.shares().delete(&id).await?;
    Ok(StatusCode::NO_CONTENT)
}
