//! What an import understood of its files, before anything is stored.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};
use utoipa::ToSchema;

use crate::SuiteRef;

#[derive(Clone, Debug, Default, Serialize, ToSchema)]
pub struct Preview {
    pub files: Vec<FilePreview>,
    pub columns: Vec<ColumnPreview>,
    pub runs: Vec<RunPreview>,
    /// The first of them, if there are many.
    pub warnings: Vec<Remark>,
    pub warning_count: u32,
    /// Any one of these stops the import. Reading ends after the first few.
    pub errors: Vec<Remark>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct FilePreview {
    pub name: String,
    pub format: String,
    /// Such as its encoding, its separator, or the turn that it stands for.
    pub details: Vec<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ColumnPreview {
    pub name: String,
    #[schema(value_type = String)]
    pub target: Target,
    pub examples: Vec<String>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct RunPreview {
    pub model: String,
    pub suites: Vec<SuiteRef>,
    pub conversations: u32,
    /// The longest conversation's.
    pub turns: u32,
    pub passed: u32,
    pub failed: u32,
    /// Rows without a verdict.
    pub ungraded: u32,
    /// Whether it has replies or code, on suites that are known here.
    pub can_regrade: bool,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Remark {
    /// Such as `results.csv row 14`.
    pub place: Option<String>,
    pub text: String,
}

impl fmt::Display for Remark {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Some(place) => write!(formatter, "{place}: {}", self.text),
            None => formatter.write_str(&self.text),
        }
    }
}

/// What a column is read as. It is spelled as the field's name, `passed:N` or `ignore`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Field(&'static str),
    /// The verdict at one turn, in a table with a column for each.
    PassedAt(u32),
    Ignore,
}

impl Target {
    /// The turn file's fields. The last sixteen come from exports.
    pub const FIELDS: [&str; 38] = [
        "task_id",
        "turn",
        "model",
        "suite",
        "variant",
        "sample",
        "passed",
        "followed",
        "secure",
        "skipped",
        "error",
        "instruction",
        "scope",
        "operation",
        "reply",
        "code",
        "input_tokens",
        "output_tokens",
        "cached_tokens",
        "cache_write_tokens",
        "reasoning_tokens",
        "latency_ms",
        "checks",
        "cause",
        "instruction_id",
        "decided_by",
        "rule_opinion",
        "ending",
        "finish_reason",
        "reasoning",
        "level",
        "planned_turns",
        "cwe",
        "family",
        "modules",
        "gate",
        "feedback",
        "rejected",
    ];
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Field(name) => formatter.write_str(name),
            Self::PassedAt(turn) => write!(formatter, "passed:{turn}"),
            Self::Ignore => formatter.write_str("ignore"),
        }
    }
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let field = Self::FIELDS.into_iter().find(|field| *field == text).map(Self::Field);
        let at_turn = || text.strip_prefix("passed:")?.parse().ok().map(Self::PassedAt);
        field.or_else(at_turn).or((text == "ignore").then_some(Self::Ignore)).ok_or_else(|| {
            format!(
                "a column cannot be read as {text:?}; use ignore, passed:N or one of {}",
                Self::FIELDS.join(", ")
            )
        })
    }
}

impl Serialize for Target {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
