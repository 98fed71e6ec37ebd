//! Parses a row's values, in the many forms in which people and spreadsheets write them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::str::FromStr;

use serde_json::Value;
use turnproof_domain::check_name;
use turnproof_domain::text::clipped;

type Result<T> = std::result::Result<T, String>;

const UNKNOWN: [&str; 12] =
    ["n/a", "na", "#n/a", "nan", "null", "none", "-", "–", "—", "?", "unknown", "ungraded"];
/// The words that mean true, including those that spreadsheets use in other languages.
const TRUE: [&str; 15] = [
    "true",
    "t",
    "yes",
    "y",
    "pass",
    "passed",
    "ok",
    "correct",
    "c",
    "✓",
    "✔",
    "✅",
    "wahr",
    "vrai",
    "verdadero",
];
const FALSE: [&str; 15] = [
    "false",
    "f",
    "no",
    "n",
    "fail",
    "failed",
    "incorrect",
    "i",
    "✗",
    "✘",
    "✕",
    "❌",
    "falsch",
    "faux",
    "falso",
];

/// What a cell would mean in a column of verdicts.
#[derive(Clone, Copy, PartialEq)]
pub enum Cell {
    /// The cell is empty, or holds a word for "unknown".
    Blank,
    /// The cell holds a word such as "pass" or "fail".
    VerdictWord,
    /// The cell holds 0 or 1.
    VerdictNumber,
    OtherNumber,
    Text,
}

impl Cell {
    pub fn of(cell: &Value) -> Self {
        const MAX_VALUE: usize = 200;
        let Some(text) = text_of(cell) else { return Self::Blank };
        if text.trim().len() > MAX_VALUE {
            return Self::Text;
        }
        let is_number = text.contains(|c: char| c.is_ascii_digit())
            && decimal(text.trim().trim_matches(['"', '%'])).is_some();
        let mut alone = Fields::default();
        alone.values.insert("passed", (String::new(), cell.clone()));
        match (alone.flag("passed"), is_number) {
            (Ok(None), _) => Self::Blank,
            (Ok(Some(_)), false) => Self::VerdictWord,
            (Ok(Some(_)), true) => Self::VerdictNumber,
            (Err(_), true) => Self::OtherNumber,
            (Err(_), false) => Self::Text,
        }
    }

    pub fn is_verdict(self) -> bool {
        matches!(self, Self::VerdictWord | Self::VerdictNumber)
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::VerdictNumber | Self::OtherNumber)
    }
}

/// Returns a cell's text, or `None` if it is null. Whole numbers are written without a fraction.
pub fn text_of(cell: &Value) -> Option<Cow<'_, str>> {
    match cell {
        Value::Null => None,
        Value::String(text) => Some(text.into()),
        other => Some(other.as_f64().map_or_else(|| other.to_string(), |n| n.to_string()).into()),
    }
}

#[derive(Clone, Default)]
pub struct Fields {
    /// Maps each field to the name of the column that it came from, and its value.
    pub values: BTreeMap<&'static str, (String, Value)>,
    /// Whether `1.200` is more likely twelve hundred than a fraction.
    pub decimal_comma: bool,
}

impl Fields {
    /// Reads a field's text without trimming it. An empty reply still counts as a reply.
    pub fn text(&mut self, field: &str) -> Result<Option<String>> {
        match self.values.remove(field) {
            None => Ok(None),
            Some((_, Value::String(text))) => Ok(Some(text)),
            // A spreadsheet stores a reply such as "42" as a number.
            Some((_, plain @ (Value::Number(_) | Value::Bool(_)))) => Ok(Some(plain.to_string())),
            Some((column, other)) => Err(wrong(&column, &other, "text")),
        }
    }

    /// Reads a plain value from its trimmed text. Empty means unknown.
    fn scalar<T>(
        &mut self,
        field: &str,
        wanted: &str,
        read: impl Fn(&str, &Value) -> Option<Option<T>>,
    ) -> Result<Option<T>> {
        let Some((column, value)) = self.values.remove(field) else { return Ok(None) };
        let text = match &value {
            Value::String(text) => text
                .trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}'))
                .to_owned(),
            Value::Number(_) | Value::Bool(_) => value.to_string(),
            _ => return Err(wrong(&column, &value, wanted)),
        };
        if text.is_empty() {
            Ok(None)
        } else {
            read(&text, &value).ok_or_else(|| wrong(&column, &value, wanted))
        }
    }

    /// Works like `scalar`, but lowercases the text and treats words such as "n/a" as unknown.
    fn token<T>(
        &mut self,
        field: &str,
        wanted: &str,
        read: impl Fn(&str, &Value) -> Option<T>,
    ) -> Result<Option<T>> {
        self.scalar(field, wanted, |text, value| {
            let text =
                text.trim_matches(['"', '\'']).trim_end_matches(['.', '\u{fe0f}']).to_lowercase();
            if UNKNOWN.contains(&&*text) { Some(None) } else { read(&text, value).map(Some) }
        })
    }

    pub fn note(&mut self, field: &str) -> Result<Option<String>> {
        // Scripts often write `"error": false` for a turn that had none.
        let says_nothing = |text: &str| {
            ["false", "0", "no", "none", "null", "nan", "n/a", "-"].contains(&&*text.to_lowercase())
        };
        self.scalar(field, "text", |text, _| {
            Some((!says_nothing(text)).then(|| clipped(text, 2000)))
        })
    }

    pub fn name(&mut self, field: &str) -> Result<Option<String>> {
        // A spreadsheet or a data frame turns the id 7 into 7.0.
        let name = self.scalar(field, "text", |text, value| {
            // A CSV parser leaves the quotes on a cell that begins with a space.
            let padded = value.as_str().is_some_and(|raw| raw.starts_with(' '));
            let text = text
                .strip_prefix('"')
                .and_then(|rest| rest.strip_suffix('"'))
                .filter(|_| padded)
                .unwrap_or(text);
            let whole = text
                .strip_suffix(".0")
                .filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()));
            Some(Some(
                whole
                    .filter(|_| value.is_number() || field == "task_id")
                    .unwrap_or(text)
                    .to_owned(),
            ))
        })?;
        name.as_deref().map_or(Ok(()), check_name).map_err(|why| format!("{field:?} {why}"))?;
        Ok(name)
    }

    pub fn word<T: FromStr>(&mut self, field: &str, choices: &str) -> Result<Option<T>> {
        self.token(field, &format!("{choices}, or leave it empty"), |text, _| text.parse().ok())
    }

    pub fn flag(&mut self, field: &str) -> Result<Option<bool>> {
        self.token(field, "true, false or leave it empty", |text, _| {
            match text.replace(',', ".").parse::<f64>() {
                Ok(number) => [1.0, 0.0].contains(&number).then_some(number == 1.0),
                Err(_) => {
                    (TRUE.contains(&text) || FALSE.contains(&text)).then(|| TRUE.contains(&text))
                }
            }
        })
    }

    pub fn count(&mut self, field: &str, most: u64) -> Result<Option<u64>> {
        self.token(field, &format!("a whole number from 0 to {most}"), |text, value| {
            let text = text.strip_prefix(field).unwrap_or(text).trim_start();
            // A CWE may be written as "CWE-79".
            let text = text.strip_prefix('-').filter(|_| field == "cwe").unwrap_or(text);
            let fits = |number: &f64| number.fract() == 0.0 && (0.0..=most as f64).contains(number);
            // A count has no fraction, so try "1.200" and "1,200" as thousands before decimals.
            let readings = [value.as_f64(), grouped(text, '.'), grouped(text, ','), decimal(text)];
            readings
                .into_iter()
                .flatten()
                .take(if value.is_number() { 1 } else { 4 })
                .find(fits)
                .map(|number| number as u64)
        })
    }

    pub fn measure(&mut self, field: &str, most: u64) -> Result<Option<u64>> {
        let (usual, other) = if self.decimal_comma { ('.', ',') } else { (',', '.') };
        self.token(field, &format!("a number from 0 to {most}"), |text, value| {
            let text = text.trim_end_matches("ms").trim_end();
            let number = value
                .as_f64()
                .or_else(|| grouped(text, usual))
                .or_else(|| decimal(text))
                .or_else(|| grouped(text, other))?;
            (0.0..=most as f64).contains(&number).then_some(number.round() as u64)
        })
    }

    /// Reads a field that holds a JSON object or list, either directly or as text.
    pub fn nested<T: serde::de::DeserializeOwned + Default>(
        &mut self,
        field: &str,
        wanted: &str,
    ) -> Result<T> {
        let Some((column, value)) = self.values.remove(field) else { return Ok(T::default()) };
        let parsed = value
            .as_str()
            .map_or_else(|| serde_json::from_value(value.clone()), serde_json::from_str);
        parsed.map_err(|_| wrong(&column, &value, wanted))
    }
}

/// Parses a number with a decimal point or comma, and perhaps spaces between its thousands.
fn decimal(text: &str) -> Option<f64> {
    text.replace(',', ".").replace([' ', '\u{a0}', '\u{202f}', '\'', '_'], "").parse().ok()
}

/// Parses a number that has `mark` as its thousands separator.
fn grouped(text: &str, mark: char) -> Option<f64> {
    let whole = text.split(if mark == ',' { '.' } else { ',' }).next()?;
    let (first, rest) = whole.split_once(mark)?;
    let is_grouped = (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && rest.split(mark).all(|group| group.len() == 3);
    decimal(&text.replace(mark, "")).filter(|_| is_grouped)
}

fn wrong(column: &str, value: &Value, wanted: &str) -> String {
    format!("{:?} is {}; use {wanted}", clipped(column.trim(), 60), clipped(&value.to_string(), 60))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn field(text: &str, decimal_comma: bool) -> Fields {
        Fields { values: [("n", ("n".into(), text.into()))].into(), decimal_comma }
    }

    #[test]
    fn whole_numbers_are_read_in_every_spelling() {
        let read = |text, most| field(text, false).count("n", most).ok().flatten();
        assert_eq!(
            ["1200", "1,200", "1.200", "1 200", "1200,0", "1,200.00", "1.2E+3"]
                .map(|text| read(text, 9999)),
            [Some(1200); 7]
        );
        assert_eq!(["3", "3.0", "3,0", "3.000"].map(|text| read(text, 999)), [Some(3); 4]);
        assert_eq!(["3.5", "-1", "1,2,3", "inf"].map(|text| read(text, 999)), [None; 4]);
    }

    #[test]
    fn a_lone_mark_in_a_measure_follows_the_files_habit() {
        let read = |text, comma| field(text, comma).measure("n", 1 << 30).unwrap().unwrap();
        assert_eq!(
            [
                read("850.125", false),
                read("850,125", true),
                read("1,200", false),
                read("1.200", true)
            ],
            [850, 850, 1200, 1200]
        );
        assert_eq!(
            ["1200,4", "1.200,4", "1,200.4", "1200 ms"].map(|text| read(text, false)),
            [1200; 4]
        );
    }
}
