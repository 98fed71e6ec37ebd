//! Ids, digests and keys, and the rules for sorting and checking names.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};
use utoipa::ToSchema;

/// A run's opaque id.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(transparent)]
#[cfg_attr(feature = "sqlx", derive(sqlx::Type), sqlx(transparent))]
pub struct RunId(pub String);

impl fmt::Display for RunId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// A SHA-256 digest, in hexadecimal.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(transparent)]
#[cfg_attr(feature = "sqlx", derive(sqlx::Type), sqlx(transparent))]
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

/// Identifies a conversation within its run.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema,
)]
#[cfg_attr(feature = "sqlx", derive(sqlx::FromRow))]
pub struct ConversationKey {
    pub suite: String,
    pub task_id: String,
    /// The variant's name. It is empty under a protocol that has no variants.
    pub variant: String,
    pub sample: u32,
}

impl ConversationKey {
    /// The order that people expect, in which `Task/2` comes before `Task/10`.
    pub fn reading_order(&self, other: &Self) -> Ordering {
        let by_task = || natural_order(&self.task_id, &other.task_id);
        self.suite.cmp(&other.suite).then_with(by_task).then_with(|| self.cmp(other))
    }
}

/// Compares texts, treating each run of digits as a number.
pub fn natural_order(a: &str, b: &str) -> Ordering {
    fn pieces(text: &str) -> impl Iterator<Item = (usize, &[u8])> {
        let runs = text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
        runs.map(|run| {
            let significant = &run[run.iter().take_while(|digit| **digit == b'0').count()..];
            (if run[0].is_ascii_digit() { significant.len() } else { usize::MAX }, significant)
        })
    }
    pieces(a).cmp(pieces(b)).then_with(|| a.cmp(b))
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

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_sort_by_value_wherever_they_stand() {
        let mut names = ["turn10.json", "turn2.json", "turn01.json", "turn0.json", "a"];
        names.sort_by(|a, b| super::natural_order(a, b));
        assert_eq!(names, ["a", "turn0.json", "turn01.json", "turn2.json", "turn10.json"]);
    }
}
