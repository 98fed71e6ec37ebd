//! Users, tokens and the audit log. A token is made in the browser or on the command line.

use axum::Json;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use serde::Deserialize;
use turnproof_domain::{Role, Token};
use utoipa::ToSchema;

use crate::v1::{EventList, TokenList, User, UserList};
use crate::web::parameters::Paging;
use crate::web::{App, Problem, Result};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewUser {
    name: String,
    role: Role,
    /// Without one they sign in through a proxy.
    password: Option<String>,
}

/// What is left out stays as it is.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UserChange {
    role: Option<Role>,
    password: Option<String>,
}

/// Everyone who has an account.
#[utoipa::path(get, path = "/users", tag = "accounts", responses((status = OK, body = UserList)))]
pub async fn users(app: App) -> Result<Json<UserList>> {
    Ok(Json(UserList::of(&app.engine).await?))
}

/// Adds an account. The first must be an admin's, and from then on everyone must sign in.
#[utoipa::path(post, path = "/users", tag = "accounts", request_body = NewUser, responses((status = CREATED, body = User)))]
pub async fn add_user(app: App, Json(new): Json<NewUser>) -> Result<(StatusCode, Json<User>)> {
    Ok((
        StatusCode::CREATED,
        Json(app.engine.accounts().add_user(&new.name, new.role, new.password).await?.into()),
    ))
}

/// Changes a role or resets a password.
#[utoipa::path(patch, path = "/users/{name}", tag = "accounts", params(("name" = String, Path)), request_body = UserChange, responses((status = OK, body = User)))]
pub async fn change_user(
    app: App,
    Path(name): Path<String>,
    Json(change): Json<UserChange>,
) -> Result<Json<User>> {
    Ok(Json(app.engine.accounts().change_user(&name, change.role, change.password).await?.into()))
}

/// Removes an account and its tokens. Its runs and records stay.
#[utoipa::path(delete, path = "/users/{name}", tag = "accounts", params(("name" = String, Path)), responses((status = NO_CONTENT)))]
pub async fn remove_user(app: App, Path(name): Path<String>) -> Result<StatusCode> {
    app.engine.accounts().remove_user(&name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Your tokens, or for an admin everyone's.
#[utoipa::path(get, path = "/tokens", tag = "accounts", responses((status = OK, body = TokenList)))]
pub async fn tokens(app: App) -> Result<Json<TokenList>> {
    Ok(Json(TokenList::of(&app.engine).await?))
}

/// Revokes one of them.
#[utoipa::path(delete, path = "/tokens/{id}", tag = "accounts", params(("id" = String, Path)), responses((status = NO_CONTENT)))]
pub async fn revoke_token(app: App, Path(id): Path<String>) -> Result<StatusCode> {
    let is_above = |token: &Token| token.id == id && Some(token.role) > app.visitor.reader.role();
    if app.visitor.uses_token && app.engine.accounts().tokens().await?.iter().any(is_above) {
        return Err(Problem::new(
            StatusCode::FORBIDDEN,
            "a token cannot revoke one with a higher role",
        ));
    }
    app.engine.accounts().revoke_token(&id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// A page of the audit log, newest first.
#[utoipa::path(get, path = "/audit", tag = "accounts", params(Paging), responses((status = OK, body = EventList)))]
pub async fn audit(app: App, Query(paging): Query<Paging>) -> Result<Json<EventList>> {
    let (offset, limit) = paging.bounds()?;
    Ok(Json(EventList::of(&app.engine, offset, limit).await?))
}
