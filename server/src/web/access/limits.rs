//! Rate limits.

use std::net::IpAddr;
use std::num::NonZeroU32;

use axum::http::StatusCode;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use turnproof_domain::Digest;

use crate::web::{Problem, Result};

const TRIES_FROM_AN_ADDRESS: u32 = 30;
const TRIES_FOR_A_NAME: u32 = 10;
const UPLOADS: u32 = 30;
/// When a limiter tracks more keys than this, it forgets the idle ones.
const KEYS_KEPT: usize = 10_000;

/// The per-minute limits on password attempts, by address and by name, and on uploads.
pub struct Limits {
    by_address: Limit,
    by_name: Limit,
    uploads: Limit,
}

struct Limit(DefaultKeyedRateLimiter<Digest>);

impl Default for Limits {
    fn default() -> Self {
        let limit = |most| {
            Limit(RateLimiter::keyed(Quota::per_minute(
                NonZeroU32::new(most).expect("a limit is above 0"),
            )))
        };
        Self {
            by_address: limit(TRIES_FROM_AN_ADDRESS),
            by_name: limit(TRIES_FOR_A_NAME),
            uploads: limit(UPLOADS),
        }
    }
}

impl Limits {
    pub fn admit_password(&self, address: IpAddr, name: &str) -> Result<()> {
        // Limit IPv6 by its /64 prefix, since one client usually has a whole /64.
        let network = match address {
            IpAddr::V4(address) => address.to_string(),
            IpAddr::V6(address) => (address.to_bits() >> 64).to_string(),
        };
        self.by_address.admit(&network, "tries at a password")?;
        self.by_name.admit(&name.to_lowercase(), "tries at a password")
    }

    pub fn admit_upload(&self, user: &str) -> Result<()> {
        self.uploads.admit(user, "uploads")
    }
}

impl Limit {
    fn admit(&self, key: &str, what: &str) -> Result<()> {
        if self.0.len() > KEYS_KEPT {
            self.0.retain_recent();
        }
        let refusal = |_| {
            Problem::new(
                StatusCode::TOO_MANY_REQUESTS,
                format!("there have been too many {what}; wait a minute"),
            )
        };
        self.0.check_key(&Digest::of(key)).map_err(refusal)
    }
}
