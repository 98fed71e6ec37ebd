//! Keeping other sites from acting through a user's browser.

use std::net::IpAddr;

use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue};
use axum::middleware::Next;
use axum::response::Response;
use url::Url;

const PROXY_HEADERS: [&str; 6] =
    ["forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip"];

const POLICY: &str = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; object-src \
                      'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";
/// The content security policy of a shared record, which may load nothing. The hash of the record's
/// inline stylesheet is appended when it is served.
pub const RECORD_POLICY: &str = "default-src 'none'; img-src data:; base-uri 'none'; form-action \
                                 'none'; frame-ancestors 'none'";

pub fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// Says why a server with no accounts must refuse a request, if it must. Such a server serves only
/// direct requests from this machine.
pub fn objection_without_accounts(headers: &HeaderMap) -> Option<&'static str> {
    // Checking the Host header stops DNS rebinding, where a hostile site's name resolves here.
    if !text(headers, "host").is_some_and(is_local) {
        return Some("this server answers only to localhost and loopback addresses");
    }
    let is_proxied = PROXY_HEADERS.iter().any(|name| headers.contains_key(*name));
    is_proxied.then_some(
        "this request came through a proxy, and this server has no accounts to protect it",
    )
}

pub fn objection(
    headers: &HeaderMap,
    only_reads: bool,
    public_url: Option<&Url>,
) -> Option<&'static str> {
    let host = text(headers, "host").unwrap_or_default();
    let is_public = |url: &Url| {
        host.parse::<Authority>().is_ok_and(|host| {
            url.host_str().is_some_and(|own| own.eq_ignore_ascii_case(host.host()))
        })
    };
    if public_url.is_some_and(|url| !is_public(url) && !is_local(host)) {
        return Some(
            "this server answers only at its public URL; have the proxy pass the Host header on",
        );
    }
    let is_ours = |origin: &str| match public_url {
        Some(url) if url.origin().ascii_serialization() == origin => true,
        Some(_) if !is_local(host) => false,
        _ => origin.split_once("://").is_some_and(|(_, rest)| rest == host),
    };
    let foreign_origin = text(headers, "origin").is_some_and(|origin| !is_ours(origin));
    let foreign_site =
        text(headers, "sec-fetch-site").is_some_and(|site| !matches!(site, "same-origin" | "none"));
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

/// Adds security headers to every response, except those that the handler has set itself.
pub async fn restrict_the_browser(request: Request, next: Next) -> Response {
    let mut response = next.run(request).await;
    for (name, value) in [
        ("content-security-policy", POLICY),
        ("x-content-type-options", "nosniff"),
        // With `no-referrer`, a browser would send our own forms with a null origin.
        ("referrer-policy", "same-origin"),
        ("cross-origin-opener-policy", "same-origin"),
        ("cache-control", "no-store"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
