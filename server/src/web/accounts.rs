//! The pages of one's own account, of people and of the audit log.

use axum::Form;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Redirect, Response};
use turnproof_app::pages::{AccountPage, AuditPage, PeoplePage, Typed};
use turnproof_app::reader::Reader;

use super::parameters::Parameters;
use super::sign_in::verified;
use super::{App, Problem, Result};

/// A status, and what to tell the reader.
fn told(
    outcome: Option<Result<String>>,
) -> (StatusCode, Option<std::result::Result<String, String>>) {
    match outcome.transpose() {
        Ok(done) => (StatusCode::OK, done.map(Ok)),
        Err(Problem { status, message }) => (status, Some(Err(message))),
    }
}

async fn own_page(
    app: &App,
    outcome: Option<Result<String>>,
    secret: Option<String>,
) -> Result<Response> {
    let (status, outcome) = told(outcome);
    Ok((
        status,
        app.html(AccountPage {
            user: app.user()?.clone(),
            tokens: app.engine.tokens().await?,
            secret,
            outcome,
        }),
    )
        .into_response())
}

pub async fn own(app: App) -> Result<Response> {
    own_page(&app, None, None).await
}

pub async fn change_password(app: App, Form(typed): Form<Parameters>) -> Result<Response> {
    let changed = async {
        let user = verified(&app, &app.user()?.name, typed.password("current")).await?;
        app.engine
            .change_user(&user.name, None, Some(typed.password("password").unwrap_or_default()))
            .await?;
        Ok(app.engine.sign_in(&user).await?)
    };
    match changed.await {
        Ok(secret) => Ok((
            app.visitor.set_cookie(Some(secret)),
            own_page(&app, Some(Ok("Your password is changed.".into())), None).await?,
        )
            .into_response()),
        Err(problem) => own_page(&app, Some(Err(problem)), None).await,
    }
}

pub async fn add_token(app: App, Form(typed): Form<Parameters>) -> Result<Response> {
    let label = typed.text("label").unwrap_or_default();
    match app
        .engine
        .add_token(&app.user()?.name, &label, typed.parsed("role")?, typed.parsed("days")?)
        .await
    {
        Ok((_, secret)) => own_page(&app, None, Some(secret)).await,
        Err(error) => own_page(&app, Some(Err(error.into())), None).await,
    }
}

pub async fn revoke_token(app: App, Path(id): Path<String>) -> Result<Redirect> {
    app.engine.revoke_token(&id).await?;
    Ok(Redirect::to("/account"))
}

async fn people_page(app: &App, outcome: Option<Result<String>>, form: Typed) -> Result<Response> {
    let (status, outcome) = told(outcome);
    Ok((status, app.html(PeoplePage { users: app.engine.store().users().await?, form, outcome }))
        .into_response())
}

pub async fn people(app: App) -> Result<Response> {
    people_page(&app, None, Typed::default()).await
}

pub async fn add_user(app: App, Form(typed): Form<Parameters>) -> Result<Response> {
    let name: String = typed.required("name")?;
    match app.engine.add_user(&name, typed.required("role")?, typed.password("password")).await {
        // The first account closes the server, so whoever made it is signed in with it.
        Ok(user) if matches!(app.visitor.reader, Reader::Local) => Ok((
            app.visitor.set_cookie(Some(app.engine.sign_in(&user).await?)),
            Redirect::to("/people"),
        )
            .into_response()),
        Ok(user) => {
            people_page(&app, Some(Ok(format!("{} is added.", user.name))), Typed::default()).await
        }
        Err(error) => people_page(&app, Some(Err(error.into())), Typed(typed.0)).await,
    }
}

pub async fn change_user(
    app: App,
    Path(name): Path<String>,
    Form(typed): Form<Parameters>,
) -> Result<Response> {
    let changed =
        app.engine.change_user(&name, typed.parsed("role")?, typed.password("password")).await;
    let outcome = changed.map(|user| format!("{} is saved.", user.name)).map_err(Problem::from);
    people_page(&app, Some(outcome), Typed::default()).await
}

pub async fn remove_user(app: App, Path(name): Path<String>) -> Result<Response> {
    let outcome = app
        .engine
        .remove_user(&name)
        .await
        .map(|()| format!("{name} is removed."))
        .map_err(Problem::from);
    people_page(&app, Some(outcome), Typed::default()).await
}

pub async fn audit(app: App, Query(asked): Query<Parameters>) -> Result<Html<String>> {
    let offset = asked.parsed("offset")?.unwrap_or(0);
    let (total, events) = app.engine.store().events(offset, AuditPage::SIZE).await?;
    Ok(app.html(AuditPage { events, offset, total }))
}
