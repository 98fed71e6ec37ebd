//! Who a request comes from, and whether it may go where it asks.

mod browser;
mod limits;
mod visitor;

use std::net::IpAddr;

use axum::http::HeaderName;
use url::Url;

pub use browser::{RECORD_POLICY, restrict_the_browser};
pub use limits::Limits;
pub use visitor::{Visitor, identify};

/// The operator's settings for who can reach the server, and how.
#[derive(Debug)]
pub struct Policy {
    pub is_on_loopback: bool,
    /// Where users reach the server, if that is through a proxy.
    pub public_url: Option<Url>,
    pub public_leaderboard: bool,
    /// The proxies that are trusted to report a client's address, and to set `sign_in_header`.
    pub trusted_proxies: Vec<IpAddr>,
    /// The header in which a trusted proxy names the user that it has signed in.
    pub sign_in_header: Option<HeaderName>,
}

impl Policy {
    /// Says whether the server can be reached from other machines.
    pub fn is_exposed(&self) -> bool {
        !self.is_on_loopback || self.public_url.is_some()
    }
}
