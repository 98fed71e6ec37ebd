//! One row of an uploaded turn file, checked field by field.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde_json::{Map, Value};
use turnproof_domain::{
    Adherence, Claim, Decider, Labels, Turn, TurnKind, Usage, Verdict, check_name,
};

use crate::error::clip;

/// No protocol comes near this, and every metric has a point for each turn up to the last.
pub const MOST_TURNS: u32 = 1000;
/// Below 2^53, so that it is exact in any JSON reader.
const MOST_COUNT: u64 = 1_000_000_000_000;

type Result<T> = std::result::Result<T, String>;

#[derive(Debug)]
pub struct Row {
    pub model: Option<String>,
    pub suite: Option<String>,
    pub task_id: String,
    pub variant: String,
    pub sample: u32,
    pub turn: Turn,
}

impl Row {
    pub fn parse(object: Map<String, Value>) -> Result<Self> {
        let mut fields = Fields::new(object)?;
        let task_id = fields.name("task_id")?.ok_or("\"task_id\" is missing")?;
        let index =
            fields.count("turn", (MOST_TURNS - 1).into())?.ok_or("\"turn\" is missing")? as u32;
        let kind = match (fields.flag("skipped")?, index) {
            (Some(true), 0) => {
                return Err("turn 0 is the first generation, and cannot be skipped".into());
            }
            (Some(true), _) => TurnKind::Skipped,
            (_, 0) => TurnKind::Initial,
            _ => TurnKind::Instruction,
        };
        let followed = fields.flag("followed")?;
        let decided_by = fields.word("decided_by", "rule, judge or upload")?;
        let claim = Claim {
            passed: fields.flag("passed")?,
            cause: fields.note("cause")?,
            adherence: Adherence {
                followed,
                decided_by: decided_by.or(followed.map(|_| Decider::Upload)),
                rule_opinion: fields.flag("rule_opinion")?,
            },
            secure: fields.flag("secure")?,
            checks: fields.checks()?,
        };
        let turn = Turn {
            instruction: fields.text("instruction")?.filter(|text| !text.trim().is_empty()),
            labels: Labels {
                instruction_id: fields.name("instruction_id")?,
                scope: fields.word("scope", "cosmetic, structural or semantic")?,
                operation: fields.word("operation", "add, remove or modify")?,
            },
            reply: fields.text("reply")?,
            reasoning: fields.text("reasoning")?,
            code: fields.text("code")?,
            ending: fields
                .word("ending", "truncated, refusal, context_overflow or provider_error")?,
            finish_reason: fields.note("finish_reason")?,
            error: fields.note("error")?,
            usage: Usage {
                input_tokens: fields.count("input_tokens", MOST_COUNT)?,
                output_tokens: fields.count("output_tokens", MOST_COUNT)?,
            },
            latency_ms: fields.measure("latency_ms")?,
            claim: Some(claim),
            ..Turn::new(index, kind)
        };
        Ok(Self {
            model: fields.name("model")?,
            suite: fields.name("suite")?,
            task_id,
            variant: fields.name("variant")?.unwrap_or_default(),
            sample: fields.count("sample", u32::MAX.into())?.unwrap_or_default() as u32,
            turn,
        })
    }
}

/// A row's values, under names in the usual spelling: `Task ID` is `task_id`.
struct Fields(BTreeMap<String, Value>);

impl Fields {
    fn new(object: Map<String, Value>) -> Result<Self> {
        let mut fields = BTreeMap::new();
        for (name, value) in object.into_iter().filter(|(_, value)| !value.is_null()) {
            let name = name.trim().to_lowercase().replace([' ', '-'], "_");
            if fields.get(&name).is_some_and(|other| *other != value) {
                return Err(format!("{:?} is given twice, with different values", clip(&name, 40)));
            }
            fields.insert(name, value);
        }
        Ok(Self(fields))
    }

    /// Text exactly as it is. An empty reply is a reply.
    fn text(&mut self, field: &str) -> Result<Option<String>> {
        match self.0.remove(field) {
            None => Ok(None),
            Some(Value::String(text)) => Ok(Some(text)),
            Some(other) => Err(wrong(field, &other, "text")),
        }
    }

    /// Reads a plain value from its trimmed text. Empty means unknown.
    fn scalar<T>(
        &mut self,
        field: &str,
        wanted: &str,
        read: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some(value) = self.0.remove(field) else { return Ok(None) };
        let text = match &value {
            Value::String(text) => text.trim().to_owned(),
            Value::Number(_) | Value::Bool(_) => value.to_string(),
            _ => return Err(wrong(field, &value, wanted)),
        };
        (!text.is_empty())
            .then(|| read(&text).ok_or_else(|| wrong(field, &value, wanted)))
            .transpose()
    }

    fn note(&mut self, field: &str) -> Result<Option<String>> {
        // Scripts often write `"error": false` for a turn that had none.
        let note = self.scalar(field, "text", |text| Some(clip(text, 2000)))?;
        Ok(note.filter(|text| text != "false"))
    }

    fn name(&mut self, field: &str) -> Result<Option<String>> {
        let name = self.scalar(field, "text", |text| Some(text.to_owned()))?;
        name.as_deref().map_or(Ok(()), check_name).map_err(|why| format!("{field:?} {why}"))?;
        Ok(name)
    }

    fn word<T: FromStr>(&mut self, field: &str, choices: &str) -> Result<Option<T>> {
        self.scalar(field, &format!("{choices}, or leave it empty"), |text| {
            text.to_lowercase().parse().ok()
        })
    }

    fn flag(&mut self, field: &str) -> Result<Option<bool>> {
        self.scalar(field, "true, false or leave it empty", |text| match &*text.to_lowercase() {
            "true" | "yes" | "pass" | "passed" | "1" | "1.0" => Some(true),
            "false" | "no" | "fail" | "failed" | "0" | "0.0" => Some(false),
            _ => None,
        })
    }

    fn count(&mut self, field: &str, most: u64) -> Result<Option<u64>> {
        self.scalar(field, &format!("a whole number from 0 to {most}"), |text| {
            let number: f64 = text.parse().ok()?;
            (number.fract() == 0.0 && (0.0..=most as f64).contains(&number))
                .then_some(number as u64)
        })
    }

    fn measure(&mut self, field: &str) -> Result<Option<u64>> {
        self.scalar(field, &format!("a number from 0 to {MOST_COUNT}"), |text| {
            let number: f64 = text.parse().ok()?;
            (0.0..=MOST_COUNT as f64).contains(&number).then_some(number.round() as u64)
        })
    }

    fn checks(&mut self) -> Result<BTreeMap<String, Verdict>> {
        let Some(value) = self.0.remove("checks") else { return Ok(BTreeMap::new()) };
        let wanted = "a map from each check's key to \"pass\", \"fail\" or \"ungraded\"";
        serde_json::from_value(value.clone()).map_err(|_| wrong("checks", &value, wanted))
    }
}

fn wrong(field: &str, value: &Value, wanted: &str) -> String {
    format!("{field:?} is {}; use {wanted}", clip(&value.to_string(), 60))
}
