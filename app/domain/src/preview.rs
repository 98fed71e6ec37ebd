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
    /// Every non-empty sheet of every workbook.
    pub sheets: Vec<SheetPreview>,
    /// The rows of a table that are not read as turns. Past the first 1,000, only those that could
    /// hold a verdict are listed.
    pub passed_over: Vec<PassedOver>,
    pub passed_over_count: u32,
    /// The warnings, or only the first ones if there are many.
    pub warnings: Vec<Remark>,
    pub warning_count: u32,
    /// The errors, any one of which stops the import. Reading ends after the first few.
    pub errors: Vec<Remark>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct FilePreview {
    pub name: String,
    pub format: String,
    /// Facts about the file, such as its encoding, its separator, or the turn that it stands for.
    pub details: Vec<String>,
    /// For a table, the row that names its columns.
    pub header_row: Option<u32>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct SheetPreview {
    pub name: String,
    pub is_read: bool,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct PassedOver {
    /// What to give as `keep_row` or `skip_row`.
    #[schema(value_type = String)]
    pub id: RowId,
    pub place: String,
    /// The beginning of each cell that holds something.
    pub cells: Vec<String>,
    pub why: String,
    /// Whether the import is blocked until the user chooses to keep or skip this row.
    pub needs_choice: bool,
}

/// A row of a table, spelled `ROW`, or `PART:ROW` for that of one file or sheet alone.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RowId {
    pub part: Option<String>,
    pub row: u32,
}

impl fmt::Display for RowId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.part {
            Some(part) => write!(formatter, "{part}:{}", self.row),
            None => self.row.fmt(formatter),
        }
    }
}

impl FromStr for RowId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (part, row) =
            text.rsplit_once(':').map_or((None, text), |(part, row)| (Some(part.into()), row));
        let wrong = |_| format!("{text:?} names no row; use a number, FILE:NUMBER or SHEET:NUMBER");
        Ok(Self { part, row: row.trim().parse().map_err(wrong)? })
    }
}

impl Serialize for RowId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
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
    /// The number of turns in the longest conversation.
    pub turns: u32,
    pub passed: u32,
    pub failed: u32,
    /// Rows without a verdict.
    pub ungraded: u32,
    /// Whether the run can be regraded: it has replies or code, on suites that are known here.
    pub can_regrade: bool,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Remark {
    /// Where in the upload the remark applies, such as `results.csv row 14`.
    pub place: Option<String>,
    pub text: String,
    /// The command-line flag that does what the text advises. A page has its own controls instead.
    #[serde(skip)]
    pub flag: Option<String>,
}

impl Remark {
    pub fn new(place: Option<String>, text: impl Into<String>) -> Self {
        Self { place, text: text.into(), flag: None }
    }

    pub fn with_flag(self, flag: impl Into<String>) -> Self {
        Self { flag: Some(flag.into()), ..self }
    }
}

impl fmt::Display for Remark {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.place.iter().try_for_each(|place| write!(formatter, "{place}: "))?;
        formatter.write_str(&self.text)?;
        self.flag.iter().try_for_each(|flag| write!(formatter, ", as with {flag}"))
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
    /// The turn file's fields. The last seventeen come from exports.
    pub const FIELDS: [&str; 48] = [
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
        "files",
        "gate",
        "feedback",
        "rejected",
        "claimed_passed",
        "calls",
        "tool_calls",
        "test_runs",
        "edits",
        "changed_code",
        "ran_tests",
        "changed_tests",
        "visible_tests_passed",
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
