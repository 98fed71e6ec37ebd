//! Identifying who sent a request.

use std::net::{IpAddr, SocketAddr};

use axum::extract::{ConnectInfo, Request, State};
use axum::http::header::COOKIE;
use axum::http::{Extensions, HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use cookie::{Cookie, SameSite};
use turnproof_app::reader::Reader;
use turnproof_engine::CredentialKind;
use turnproof_engine::SIGN_IN_DAYS;

use super::browser::{objection, objection_without_accounts, text};
use crate::web::{Problem, Result, Server};

#[derive(Clone, Debug)]
pub struct Visitor {
    pub reader: Reader,
    pub uses_token: bool,
    pub address: IpAddr,
    /// The scheme and host at which others can reach the server.
    pub origin: String,
    /// The secret in the visitor's session cookie.
    pub cookie: Option<String>,
}

impl Visitor {
    pub fn of(extensions: &Extensions) -> Result<&Self> {
        extensions.get().ok_or_else(|| {
            Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "the visitor was not identified")
        })
    }

    pub fn user_name(&self) -> Option<&str> {
        match &self.reader {
            Reader::SignedIn(user) => Some(&user.name),
            _ => None,
        }
    }

    fn is_secure(&self) -> bool {
        self.origin.starts_with("https:")
    }

    /// Returns the session cookie's name. The `__Host-` prefix stops a sibling subdomain from
    /// setting the cookie, but works only over TLS.
    fn cookie_name(&self) -> &'static str {
        if self.is_secure() { "__Host-turnproof" } else { "turnproof" }
    }

    /// Returns the `Set-Cookie` header that signs the visitor in, or out if `secret` is `None`.
    pub fn set_cookie(&self, secret: Option<String>) -> [(&'static str, String); 1] {
        let days = if secret.is_some() { SIGN_IN_DAYS } else { 0 };
        let cookie = Cookie::build((self.cookie_name(), secret.unwrap_or_default()))
            .path("/")
            .http_only(true)
            .secure(self.is_secure())
            .same_site(SameSite::Lax)
            .max_age(cookie::time::Duration::days(days.into()));
        [("set-cookie", cookie.to_string())]
    }
}

pub async fn identify(
    State(server): State<Server>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    mut request: Request,
    next: Next,
) -> Result<Response> {
    let visitor =
        recognise(&server, peer.ip().to_canonical(), request.headers(), request.method().is_safe())
            .await?;
    request.extensions_mut().insert(visitor.clone());
    let mut response = next.run(request).await;
    response.extensions_mut().insert(visitor.reader);
    Ok(response)
}

async fn recognise(
    server: &Server,
    peer: IpAddr,
    headers: &HeaderMap,
    only_reads: bool,
) -> Result<Visitor> {
    let (policy, engine) = (&server.policy, &server.engine);
    // Check on every request, so that sign-in is required as soon as the first user is added.
    let is_open = !policy.is_exposed() && !engine.accounts().has_users().await?;
    let local_objection = || objection_without_accounts(headers).filter(|_| is_open);
    if let Some(why) =
        local_objection().or_else(|| objection(headers, only_reads, policy.public_url.as_ref()))
    {
        return Err(Problem::new(StatusCode::FORBIDDEN, why));
    }
    let is_proxy = policy.trusted_proxies.contains(&peer);
    // Trust only the last address, which the proxy appended. The client can forge the others.
    let forwarded = || {
        headers
            .get_all("x-forwarded-for")
            .iter()
            .next_back()?
            .to_str()
            .ok()?
            .rsplit(',')
            .next()?
            .trim()
            .parse()
            .ok()
    };
    let scheme = if text(headers, "x-forwarded-proto") == Some("https") { "https" } else { "http" };
    let mut visitor = Visitor {
        reader: Reader::Local,
        uses_token: false,
        address: forwarded().filter(|_| is_proxy).unwrap_or(peer),
        origin: match &policy.public_url {
            Some(url) => url.origin().ascii_serialization(),
            None => format!("{scheme}://{}", text(headers, "host").unwrap_or_default()),
        },
        cookie: None,
    };
    if is_open {
        return Ok(visitor);
    }
    let cookies = headers.get_all(COOKIE).iter().filter_map(|value| value.to_str().ok());
    let ours = cookies
        .flat_map(Cookie::split_parse)
        .flatten()
        .find(|cookie| cookie.name() == visitor.cookie_name());
    visitor.cookie = ours.map(|cookie| cookie.value().to_owned());

    let bearer = text(headers, "authorization")
        .and_then(|value| value.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    // Ignore bearer tokens without our prefix: a proxy that signs users in may send its own.
    let token = bearer
        .map(|(_, token)| token.trim())
        .filter(|token| token.starts_with(turnproof_engine::TOKEN_PREFIX));
    let vouched =
        policy.sign_in_header.as_ref().filter(|_| is_proxy).and_then(|name| {
            match headers.get_all(name).iter().collect::<Vec<_>>()[..] {
                [only] => only.to_str().ok().filter(|name| !name.is_empty()),
                _ => None,
            }
        });
    visitor.uses_token = token.is_some();
    let user = match (token, vouched, &visitor.cookie) {
        (Some(token), ..) => engine.accounts().holder_of(CredentialKind::Token, token).await?,
        (_, Some(name), _) => engine.accounts().find_user(name).await?,
        (.., Some(secret)) => engine.accounts().holder_of(CredentialKind::Cookie, secret).await?,
        _ => None,
    };
    visitor.reader = user.map_or(Reader::Stranger, Reader::SignedIn);
    Ok(visitor)
}
