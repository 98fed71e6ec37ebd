//! HTTP helpers that all outgoing requests share.

use std::time::Duration;

use reqwest::{Client, ClientBuilder, Response};
use url::{Host, Url};

pub fn client(url: &str) -> Result<ClientBuilder, String> {
    let url = Url::parse(url).map_err(|error| error.to_string())?;
    let mut builder = Client::builder()
        .user_agent(concat!("turnproof/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(20));
    if is_loopback(&url) {
        builder = builder.no_proxy();
    }
    if url.scheme() == "http" {
        // A local server must work on a machine that has no certificates.
        builder = builder.tls_certs_only([]);
    }
    Ok(builder)
}

pub async fn body(mut response: Response, max_bytes: usize) -> Result<Vec<u8>, String> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| root_cause(&error))? {
        body.extend_from_slice(&chunk);
        if body.len() > max_bytes {
            return Err(format!("the answer is over {} MiB", max_bytes >> 20));
        }
    }
    Ok(body)
}

/// Returns the innermost cause, which is the one that tells a user anything about a network error.
pub fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    let cause = error.to_string();
    if cause.contains("UnknownIssuer") || cause.contains("CA certificates") {
        return format!(
            "{cause}. To trust a company's certificate, name its PEM file in SSL_CERT_FILE"
        );
    }
    cause
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
