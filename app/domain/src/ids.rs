//! How things are named.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use utoipa::ToSchema;

/// A run's opaque id.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(transparent)]
pub struct RunId(pub String);

impl fmt::Display for RunId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// A SHA-256 digest, in hexadecimal.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(transparent)]
pub struct Digest(pub String);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(hex::encode(Sha256::digest(bytes)))
    }

    /// The digest of a value's JSON form, so the order of its fields is part of its identity.
    pub fn of_json(value: &impl Serialize) -> Self {
        Self::of(serde_json::to_vec(value).expect("records have string keys, so they serialise"))
    }

    /// Enough of the digest to tell two apart by eye.
    pub fn short(&self) -> &str {
        self.0.get(..12).unwrap_or(&self.0)
    }
}

/// What tells a conversation from the others in its run.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema,
)]
pub struct ConversationKey {
    pub suite: String,
    pub task_id: String,
    /// Empty under a protocol that has no variants.
    pub variant: String,
    pub sample: u32,
}

impl ConversationKey {
    /// The order that people expect, in which `Task/2` comes before `Task/10`.
    pub fn reading_order(&self, other: &Self) -> Ordering {
        fn parts(key: &ConversationKey) -> (&str, &str, usize) {
            let stem = key.task_id.trim_end_matches(|c: char| c.is_ascii_digit());
            (&key.suite, stem, key.task_id.len())
        }
        parts(self).cmp(&parts(other)).then_with(|| self.cmp(other))
    }
}

/// Whether a model's, suite's or task's name is fit for a page, a terminal and a link.
pub fn check_name(name: &str) -> Result<(), &'static str> {
    if name.trim().is_empty() {
        Err("is empty")
    } else if name.chars().count() > 200 {
        Err("is longer than 200 characters")
    } else if name.contains(char::is_control) {
        Err("holds a line break or another control character")
    } else if matches!(name, "." | "..") {
        Err("cannot be part of a link")
    } else {
        Ok(())
    }
}
