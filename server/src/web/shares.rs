//! Making and listing records, and what their links open.

use axum::Form;
use axum::extract::{Path, Query, RawQuery};
use axum::http::header::{
    CONTENT_DISPOSITION, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY,
};
use axum::response::{Html, IntoResponse, Redirect, Response};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use sha2::{Digest, Sha256};
use turnproof_app::links;
use turnproof_app::pages::{NewSharePage, SharesPage, SideBySidePage, Typed, render_shared};
use turnproof_domain::{RunId, Share};
use turnproof_engine::{BUNDLE, NewShare, PAGE, PREVIEW, RECORD};

use super::access::RECORD_POLICY;
use super::lookup::Which;
use super::parameters::Parameters;
use super::{App, Problem, Result};
use crate::records::freeze;
use crate::style::stylesheet;
use crate::v1::ShareBrief;

pub async fn list(app: App, Query(asked): Query<Parameters>) -> Result<Html<String>> {
    let shares = app.engine.shares().list().await?;
    let made = shares.iter().find(|share| asked.text("made").as_ref() == Some(&share.id));
    Ok(app.html(SharesPage {
        made: made.map(|share| ShareBrief::of(share.clone(), &app.visitor.origin).url),
        shares,
        is_exposed: app.server.policy.is_exposed(),
    }))
}

/// Reads what the query asks to share. Returns it with a suggested title, and a description.
async fn subject(app: &App, asked: &Parameters) -> Result<(NewShare, String)> {
    let Some(ids) = asked.text("runs") else {
        let choice = asked.board_choice()?;
        let board = app.engine.boards().leaderboard(&choice).await?;
        let cohort = board.cohort.as_ref().ok_or_else(|| {
            Problem::not_found("no run is ranked, so there is nothing to share; unfinished and archived runs are not")
        })?;
        let new = NewShare {
            title: format!("Leaderboard on {}", cohort.title),
            leaderboard: Some(choice),
            ..NewShare::default()
        };
        return Ok((new, format!("the leaderboard on {}", cohort.title)));
    };
    let (runs, mut names): (Vec<_>, _) =
        (ids.split(',').take(3).map(|id| RunId(id.into())).collect(), Vec::new());
    for id in &runs {
        names.push(app.engine.runs().get(id).await?.name());
    }
    let (title, kind) =
        (names.join(" against "), if runs.len() == 1 { "run" } else { "comparison" });
    Ok((
        NewShare { runs, k: asked.parsed("k")?, title: title.clone(), ..NewShare::default() },
        format!("the {kind} of {title}"),
    ))
}

pub async fn form(
    app: App,
    Query(asked): Query<Parameters>,
    RawQuery(query): RawQuery,
) -> Result<Html<String>> {
    let (new, subject) = subject(&app, &asked).await?;
    Ok(app.html(NewSharePage {
        subject,
        query: query.unwrap_or_default(),
        form: app
            .after_form
            .typed_for("/shares/new")
            .unwrap_or(Typed(vec![("title".into(), new.title)])),
        is_exposed: app.server.policy.is_exposed(),
    }))
}

pub async fn create(
    app: App,
    Query(asked): Query<Parameters>,
    Form(typed): Form<Parameters>,
) -> Result<Redirect> {
    let new = NewShare {
        title: typed.required("title")?,
        notes: typed.text("notes"),
        transcripts: typed.flag("transcripts")?,
        expires_in_days: typed.parsed("expires_in_days")?,
        ..subject(&app, &asked).await?.0
    };
    Ok(Redirect::to(&format!("/shares?made={}", freeze(&app.engine, new).await?.id)))
}

pub async fn revoke(app: App, Path(id): Path<String>) -> Result<Redirect> {
    app.engine.shares().revoke(&id).await?;
    Ok(Redirect::to("/shares"))
}

pub async fn delete(app: App, Path(id): Path<String>) -> Result<Redirect> {
    app.engine.shares().delete(&id).await?;
    Ok(Redirect::to("/shares"))
}

/// Returns the error for a dead link. It does not reveal whether the link ever existed.
fn gone() -> Problem {
    Problem::not_found(
        "this link is wrong, has expired or was revoked; ask whoever sent it for a new one",
    )
}

async fn opened(app: &App, token: &str) -> Result<Share> {
    app.engine.shares().open(token).await?.ok_or_else(gone)
}

/// Serves a record with a content security policy that allows only its inline stylesheet, by hash,
/// and embedded images.
fn sealed(document: String) -> Response {
    let style = document
        .split_once("<style>")
        .and_then(|(_, rest)| rest.split_once("</style>"))
        .map_or("", |(style, _)| style);
    let policy = format!(
        "{RECORD_POLICY}; style-src 'sha256-{}'",
        BASE64_STANDARD.encode(Sha256::digest(style))
    );
    ([(CONTENT_SECURITY_POLICY, &*policy), (REFERRER_POLICY, "no-referrer")], Html(document))
        .into_response()
}

pub async fn record(app: App, Path(token): Path<String>) -> Result<Response> {
    let page =
        app.engine.shares().file(&opened(&app, &token).await?, PAGE).await?.ok_or_else(gone)?;
    // A preview's address must be absolute, and the server can have moved since the record was made.
    let origin = url::Url::parse(&app.visitor.origin).map(|url| url.origin().ascii_serialization());
    let origin = origin.unwrap_or_default().replace(['"', '&'], "");
    let image = format!("{}/{PREVIEW}", links::shared(&token));
    Ok(sealed(String::from_utf8_lossy(&page).replacen(&image, &format!("{origin}{image}"), 1)))
}

pub async fn file(app: App, Path((token, name)): Path<(String, String)>) -> Result<Response> {
    download(&app, &opened(&app, &token).await?, &name).await
}

pub async fn download(app: &App, share: &Share, name: &str) -> Result<Response> {
    let kind = match name {
        RECORD => "text/html; charset=utf-8",
        BUNDLE => "application/zip",
        PREVIEW => "image/png",
        _ => {
            return Err(Problem::not_found(format!(
                "a record has the files {RECORD} and {BUNDLE}"
            )));
        }
    };
    let content = app.engine.shares().file(share, name).await?.ok_or_else(gone)?;
    let disposition = format!(
        "{}; filename=\"turnproof-{}-{name}\"",
        if name == PREVIEW { "inline" } else { "attachment" },
        share.id
    );
    Ok(([(CONTENT_TYPE, kind), (CONTENT_DISPOSITION, &disposition)], content).into_response())
}

pub async fn transcript(
    app: App,
    Path((token, task_id)): Path<(String, String)>,
    Query(which): Query<Which>,
    Query(asked): Query<Parameters>,
) -> Result<Response> {
    let share = opened(&app, &token).await?;
    let mut sides = app.engine.shares().transcripts(&share, &task_id).await?;
    let key =
        sides.iter().map(|side| &side.conversation.key).find(|key| which.admits(key)).cloned();
    let key = key.ok_or_else(|| Problem::not_found("this record has no such transcript"))?;
    sides.retain(|side| side.conversation.key == key);
    let page = SideBySidePage {
        sides,
        turn: asked.parsed("turn")?,
        parent: (share.title, links::shared(&token)),
        address: links::shared_conversation(&token, &key, None),
        downloads: Vec::new(),
    };
    Ok(sealed(tokio::task::spawn_blocking(|| render_shared(page, &stylesheet())).await?))
}
