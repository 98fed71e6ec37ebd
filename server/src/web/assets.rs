//! The files that pages load. All are inside the executable.

use axum::extract::Path;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, ETAG, IF_NONE_MATCH};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use include_dir::{Dir, include_dir};
use turnproof_domain::Digest;

use super::{Problem, Result};

static PUBLIC: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../public");
/// Empty in a build without the wasm target.
static ISLANDS: Dir<'_> = include_dir!("$OUT_DIR/pkg");

pub const STYLE: &str = concat!(
    include_str!("../../../style/main.css"),
    include_str!("../../../style/components.css"),
    include_str!("../../../style/adapt.css"),
    include_str!("../../../style/tables.css"),
    include_str!("../../../style/charts.css"),
    include_str!("../../../style/turns.css"),
    include_str!("../../../style/forms.css"),
    include_str!("../../../style/upload.css"),
    include_str!("../../../style/compare.css"),
    include_str!("../../../style/team.css"),
    include_str!("../../../style/record.css"),
);

pub fn has_islands() -> bool {
    ISLANDS.contains("islands.js")
}

pub async fn serve(Path(name): Path<String>, headers: HeaderMap) -> Result<Response> {
    let file = PUBLIC.get_file(&name).or_else(|| ISLANDS.get_file(&name));
    let content =
        if name == "main.css" { Some(STYLE.as_bytes()) } else { file.map(|file| file.contents()) };
    let content = content.ok_or_else(|| Problem::not_found("there is no such file"))?;
    let kind = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("svg") => "image/svg+xml",
        Some("wasm") => "application/wasm",
        _ => "application/octet-stream",
    };
    // Browsers ask every time, since islands from another build would be silently dead.
    let tag = format!("W/\"{}\"", Digest::of(content).short());
    let caching = [(ETAG, &*tag), (CACHE_CONTROL, "no-cache")];
    if headers.get(IF_NONE_MATCH).is_some_and(|held| *held == *tag) {
        return Ok((StatusCode::NOT_MODIFIED, caching).into_response());
    }
    Ok(([(CONTENT_TYPE, kind)], caching, content).into_response())
}
