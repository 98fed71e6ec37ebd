//! Nobody logs in, so only this machine's user may get through, and no other site on their behalf.

use std::net::IpAddr;

use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::Response;

use super::{Problem, Result};

const PROXY_HEADERS: [&str; 6] =
    ["forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip"];

const POLICY: &str = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; object-src 'none'; \
                      base-uri 'none'; form-action 'self'; frame-ancestors 'none'";

pub async fn admit_local_requests(request: Request, next: Next) -> Result<Response> {
    match objection(request.headers(), request.method().is_safe()) {
        Some(why) => Err(Problem::new(StatusCode::FORBIDDEN, why)),
        None => Ok(next.run(request).await),
    }
}

fn objection(headers: &HeaderMap, only_reads: bool) -> Option<&'static str> {
    let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    // A foreign name that resolves to this machine is how a hostile page would read from it.
    let Some(host) = text("host").filter(|host| is_local(host)) else {
        return Some("this server answers only to localhost and loopback addresses");
    };
    if PROXY_HEADERS.iter().any(|name| headers.contains_key(*name)) {
        return Some(
            "this request came through a proxy, and this server has no accounts to protect it",
        );
    }
    let foreign_origin =
        text("origin").is_some_and(|origin| origin.strip_prefix("http://") != Some(host));
    let foreign_site =
        text("sec-fetch-site").is_some_and(|site| !matches!(site, "same-origin" | "none"));
    (foreign_origin || (foreign_site && !only_reads))
        .then_some("this request came from another site")
}

fn is_local(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        let loopback = name.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
        !host.contains('@') && (loopback || name.eq_ignore_ascii_case("localhost"))
    })
}

pub async fn restrict_the_browser(request: Request, next: Next) -> Response {
    let mut response = next.run(request).await;
    for (name, value) in [
        ("content-security-policy", POLICY),
        ("x-content-type-options", "nosniff"),
        // With no referrer at all, a browser would send our own forms with a null origin.
        ("referrer-policy", "same-origin"),
        ("cache-control", "no-cache"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
