//! The Account, People and audit log pages.

use axum::Form;
use axum::extract::{Path, Query};
use axum::response::{Html, IntoResponse, Redirect, Response};
use turnproof_app::after_form::AfterForm;
use turnproof_app::format::counted;
use turnproof_app::pages::{AccountPage, AuditPage, PeoplePage};
use turnproof_app::reader::Reader;

use super::parameters::Parameters;
use super::sign_in::verified;
use super::{App, Result};

pub async fn own(app: App) -> Result<Html<String>> {
    Ok(app.html(AccountPage {
        user: app.user()?.clone(),
        tokens: app.engine.accounts().tokens().await?,
    }))
}

pub async fn change_password(app: App, Form(typed): Form<Parameters>) -> Result<Response> {
    let user = verified(&app, &app.user()?.name, typed.password("current")).await?;
    app.engine
        .accounts()
        .change_user(&user.name, None, Some(typed.password("password").unwrap_or_default()))
        .await?;
    let cookie = app.visitor.set_cookie(Some(app.engine.accounts().sign_in(&user).await?));
    let tokens = after_new_password(&app, &user.name, false).await?;
    let done = AfterForm::done(format!("Your password is changed.{tokens}"));
    Ok((cookie, app.redirect("/account", done)).into_response())
}

/// Revokes a user's API tokens if `revokes` is set. Returns a sentence that says what became of
/// them, or an empty string if there were none.
async fn after_new_password(app: &App, name: &str, revokes: bool) -> Result<String> {
    let mut tokens = app.engine.accounts().tokens().await?;
    tokens.retain(|token| token.user == name);
    for token in tokens.iter().filter(|_| revokes) {
        app.engine.accounts().revoke_token(&token.id).await?;
    }
    Ok(match counted(tokens.len() as u32, "API token") {
        _ if tokens.is_empty() => String::new(),
        all if revokes => format!(" Revoked with the old password: {all}."),
        all => format!(" The account's {all} will go on working until revoked."),
    })
}

pub async fn add_token(app: App, Form(typed): Form<Parameters>) -> Result<Redirect> {
    let (label, role, days) =
        (typed.text("label").unwrap_or_default(), typed.parsed("role")?, typed.parsed("days")?);
    let (_, secret) =
        app.engine.accounts().add_token(&app.user()?.name, &label, role, days).await?;
    let secret = Some(("Your token. Copy it now: it is not shown again", secret));
    Ok(app.redirect("/account", AfterForm { secret, ..AfterForm::default() }))
}

pub async fn revoke_token(app: App, Path(id): Path<String>) -> Result<Redirect> {
    app.engine.accounts().revoke_token(&id).await?;
    Ok(Redirect::to("/account"))
}

pub async fn people(app: App) -> Result<Html<String>> {
    let with_tokens =
        app.engine.accounts().tokens().await?.into_iter().map(|token| token.user).collect();
    Ok(app.html(PeoplePage { users: app.engine.accounts().users().await?, with_tokens }))
}

pub async fn add_user(app: App, Form(typed): Form<Parameters>) -> Result<Response> {
    let name: String = typed.required("name")?;
    let user = app
        .engine
        .accounts()
        .add_user(&name, typed.required("role")?, typed.password("password"))
        .await?;
    // Adding the first account makes sign-in required, so sign its creator in with it.
    if matches!(app.visitor.reader, Reader::Local) {
        let cookie = app.visitor.set_cookie(Some(app.engine.accounts().sign_in(&user).await?));
        return Ok((cookie, Redirect::to("/people")).into_response());
    }
    Ok(app.redirect("/people", AfterForm::done(format!("{} is added.", user.name))).into_response())
}

pub async fn change_user(
    app: App,
    Path(name): Path<String>,
    Form(typed): Form<Parameters>,
) -> Result<Redirect> {
    if let Some(stored) = app.engine.accounts().find_user(&name).await? {
        typed.replacement("role", &stored.role.to_string())?;
    }
    let password = typed.password("password");
    let user =
        app.engine.accounts().change_user(&name, typed.parsed("role")?, password.clone()).await?;
    let tokens = match password {
        Some(_) => after_new_password(&app, &user.name, typed.flag("revoke_tokens")?).await?,
        None => String::new(),
    };
    Ok(app.redirect("/people", AfterForm::done(format!("{} is saved.{tokens}", user.name))))
}

pub async fn remove_user(app: App, Path(name): Path<String>) -> Result<Redirect> {
    app.engine.accounts().remove_user(&name).await?;
    Ok(app.redirect("/people", AfterForm::done(format!("{name} is removed."))))
}

pub async fn audit(app: App, Query(asked): Query<Parameters>) -> Result<Html<String>> {
    let offset = asked.parsed("offset")?.unwrap_or(0);
    let (total, events) = app.engine.accounts().events(offset, AuditPage::SIZE).await?;
    Ok(app.html(AuditPage { events, offset, total }))
}
