//! Signing in and out.

use axum::Form;
use axum::extract::Query;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use turnproof_app::pages::{SignInPage, Typed};
use turnproof_domain::User;

use super::parameters::Parameters;
use super::{App, Problem, Result};

pub async fn show(app: App, Query(asked): Query<Parameters>) -> Response {
    match app.visitor.reader.role() {
        Some(_) => onward(&asked).into_response(),
        None => app.html(SignInPage { form: Typed(asked.0), refusal: None }).into_response(),
    }
}

pub async fn submit(app: App, Form(typed): Form<Parameters>) -> Result<Response> {
    let name = typed.text("name").unwrap_or_default();
    Ok(match verified(&app, &name, typed.password("password")).await {
        Ok(user) => (
            app.visitor.set_cookie(Some(app.engine.accounts().sign_in(&user).await?)),
            onward(&typed),
        )
            .into_response(),
        Err(Problem { status, message }) => {
            (status, app.html(SignInPage { form: Typed(typed.0), refusal: Some(message) }))
                .into_response()
        }
    })
}

pub async fn leave(app: App) -> Result<Response> {
    if let Some(secret) = &app.visitor.cookie {
        app.engine.accounts().sign_out(secret).await?;
    }
    Ok((app.visitor.set_cookie(None), Redirect::to("/login")).into_response())
}

pub async fn verified(app: &App, name: &str, password: Option<String>) -> Result<User> {
    app.server.limits.admit_password(app.visitor.address, name)?;
    let user = app.engine.accounts().check_password(name, password.unwrap_or_default()).await?;
    user.ok_or_else(|| Problem::new(StatusCode::BAD_REQUEST, "the name or the password is wrong"))
}

/// Redirects to `next` if it is a path on this site, or else to `/`. Backslashes and white space
/// are refused, since browsers read `/\host` as `//host` and skip white space.
fn onward(asked: &Parameters) -> Redirect {
    let is_ours = |path: &String| {
        path.starts_with('/')
            && !path.starts_with("//")
            && path.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\')
    };
    Redirect::to(asked.text("next").filter(is_ours).as_deref().unwrap_or("/"))
}
