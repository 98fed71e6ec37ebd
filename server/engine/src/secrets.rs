//! Passwords, and random strings that stand in for them.

use argon2::Argon2;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use jiff::{SignedDuration, Timestamp};
use tokio::sync::Semaphore;

use crate::{Error, Result};

const PASSWORD_CHARS: std::ops::RangeInclusive<usize> = 12..=1000;
const MAX_DAYS: u32 = 3650;
/// Limits how many passwords are hashed at once, since each takes 19 MiB and a core.
static HASHING: Semaphore = Semaphore::const_new(2);

/// Returns `BYTES` random bytes from the operating system's generator, in hexadecimal.
pub fn random_text<const BYTES: usize>() -> String {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).expect("the operating system gives random bytes");
    hex::encode(bytes)
}

pub fn expiry(days: Option<u32>) -> Result<Option<Timestamp>> {
    match days {
        None => Ok(None),
        Some(days @ 1..=MAX_DAYS) => {
            Ok(Some(Timestamp::now() + SignedDuration::from_hours(24 * i64::from(days))))
        }
        Some(_) => Err(Error::Input(format!("the expiry must be from 1 to {MAX_DAYS} days away"))),
    }
}

pub async fn hash_password(password: String) -> Result<String> {
    if !PASSWORD_CHARS.contains(&password.chars().count()) {
        return Err(Error::Input(format!(
            "a password must have from {} to {} characters",
            PASSWORD_CHARS.start(),
            PASSWORD_CHARS.end()
        )));
    }
    let hashed = hashing(move || Argon2::default().hash_password(password.as_bytes())).await?;
    hashed.map(|hash| hash.to_string()).map_err(|error| failed(error.to_string()))
}

/// Checks a password. It takes as long with no hash, so timing does not reveal who has an account.
pub async fn verify_password(password: String, hash: Option<String>) -> Result<bool> {
    hashing(move || match hash {
        Some(hash) => Argon2::default().verify_password(password.as_bytes(), hash.as_str()).is_ok(),
        None => {
            drop(std::hint::black_box(Argon2::default().hash_password(password.as_bytes())));
            false
        }
    })
    .await
}

async fn hashing<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let permit = HASHING.acquire().await;
    let done = tokio::task::spawn_blocking(move || (work(), permit).0);
    done.await.map_err(|error| failed(error.to_string()))
}

fn failed(why: String) -> Error {
    Error::io("the password hasher", std::io::Error::other(why))
}
