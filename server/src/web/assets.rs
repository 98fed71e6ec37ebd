//! The files that pages load. A release build has them inside the executable. A debug build reads
//! them from the checkout at each request, so that a change to the CSS needs no compiler.

use std::borrow::Cow;
use std::sync::LazyLock;

use axum::extract::Path;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, ETAG, IF_NONE_MATCH};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use rust_embed::Embed;
use turnproof_domain::Digest;

use super::{Problem, Result};
use crate::style::stylesheet;

#[derive(Embed)]
#[folder = "../public"]
struct Public;

/// This is empty in a build without the wasm target.
#[derive(Embed)]
#[folder = "$OUT_DIR/pkg"]
struct Islands;

pub fn has_islands() -> bool {
    static IS_BUILT: LazyLock<bool> = LazyLock::new(|| Islands::get("islands.js").is_some());
    *IS_BUILT
}

pub async fn serve(Path(name): Path<String>, headers: HeaderMap) -> Result<Response> {
    let (mut kind, content) = if name == "main.css" {
        ("text/css".to_owned(), Cow::from(stylesheet().into_bytes()))
    } else {
        let file = Public::get(&name).or_else(|| Islands::get(&name));
        let file = file.ok_or_else(|| Problem::not_found("there is no such file"))?;
        (file.metadata.mimetype().to_owned(), file.data)
    };
    if kind.starts_with("text/") {
        kind.push_str("; charset=utf-8");
    }
    // Make browsers revalidate every time, since islands cached from another build fail silently.
    let tag = format!("W/\"{}\"", Digest::of(&content).short());
    let caching = [(ETAG, &*tag), (CACHE_CONTROL, "no-cache")];
    if headers.get(IF_NONE_MATCH).is_some_and(|held| *held == *tag) {
        return Ok((StatusCode::NOT_MODIFIED, caching).into_response());
    }
    Ok(([(CONTENT_TYPE, kind)], caching, content).into_response())
}
