//! How much of a conversation the model is shown.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// What the model is shown of earlier turns. It is written as `full`, `last-N` or `recap`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum History {
    #[default]
    Full,
    /// The model sees only this many of the most recent turns.
    Last(u32),
    /// One message with the task, the instructions so far and the latest code.
    Recap,
}

impl History {
    pub fn in_words(self) -> String {
        match self {
            Self::Full => "full history".into(),
            Self::Last(1) => "last turn".into(),
            Self::Last(turns) => format!("last {turns} turns"),
            Self::Recap => "recap".into(),
        }
    }
}

impl fmt::Display for History {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Full => formatter.write_str("full"),
            Self::Last(turns) => write!(formatter, "last-{turns}"),
            Self::Recap => formatter.write_str("recap"),
        }
    }
}

impl FromStr for History {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match (text, text.strip_prefix("last-").map(str::parse)) {
            ("full", _) => Ok(Self::Full),
            ("recap", _) => Ok(Self::Recap),
            (_, Some(Ok(turns @ 1..))) => Ok(Self::Last(turns)),
            _ => Err("use full, recap, or last-N with N from 1"),
        }
    }
}

impl TryFrom<String> for History {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<History> for String {
    fn from(history: History) -> Self {
        history.to_string()
    }
}
