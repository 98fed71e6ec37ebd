//! Writing a run as a turn file.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use turnproof_domain::{ConversationKey, GradedTurn, Run, Turn, TurnKind};
use utoipa::ToSchema;

use super::{FORMAT, Header, VERSION};
use crate::{Engine, Error, Result};

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ExportFormat {
    #[default]
    Jsonl,
    Csv,
}

impl Engine {
    pub async fn export(
        &self,
        run: &Run,
        format: ExportFormat,
        out: &mut (impl Write + Send),
    ) -> Result<()> {
        let unwritable = |source| Error::io("the output", source);
        let (started, unstarted): (Vec<_>, Vec<_>) =
            self.store.traces(run).await?.into_iter().partition(|trace| !trace.steps.is_empty());
        match format {
            ExportFormat::Jsonl => {
                json_line(out, &header(run, unstarted.into_iter().map(|trace| trace.key).collect()))
            }
            ExportFormat::Csv => {
                let blank = GradedTurn { turn: Turn::new(0, TurnKind::Initial), grade: None };
                let fields = row(run, &ConversationKey::default(), &blank);
                csv_line(out, fields.keys().map(|name| Cow::from(name.as_str())))
            }
        }
        .map_err(unwritable)?;
        for trace in started {
            for turn in
                self.store.conversation(run, &trace.key).await?.iter().flat_map(|one| &one.turns)
            {
                let row = row(run, &trace.key, turn);
                match format {
                    ExportFormat::Jsonl => json_line(out, &row),
                    ExportFormat::Csv => csv_line(out, row.values().map(cell)),
                }
                .map_err(unwritable)?;
            }
        }
        out.flush().map_err(unwritable)
    }
}

fn header(run: &Run, unstarted: Vec<ConversationKey>) -> Header {
    Header {
        format: FORMAT.into(),
        version: VERSION,
        id: run.id.0.clone(),
        model: run.model.clone(),
        state: run.state,
        provenance: run.provenance,
        manifest: run.manifest.clone(),
        grader: run.grader.clone(),
        unstarted,
    }
}

/// Every row has every field.
fn row(run: &Run, key: &ConversationKey, graded: &GradedTurn) -> Map<String, Value> {
    let (turn, grade, outcome) = (&graded.turn, graded.grade.as_ref(), graded.outcome());
    let adherence = grade.map(|grade| grade.adherence).unwrap_or_default();
    let checks = grade.iter().flat_map(|grade| &grade.checks);
    let checks: Map<_, _> =
        checks.map(|check| (check.key.clone(), json!(check.outcome.verdict()))).collect();
    let why_ungraded =
        || grade.and_then(|grade| grade.detail.clone()).filter(|_| outcome.passed().is_none());
    let fields = [
        ("task_id", json!(key.task_id)),
        ("turn", json!(turn.index)),
        ("model", json!(run.model)),
        ("suite", json!(key.suite)),
        ("variant", json!(Some(&key.variant).filter(|variant| !variant.is_empty()))),
        ("sample", json!(key.sample)),
        ("instruction", json!(turn.instruction)),
        ("instruction_id", json!(turn.labels.instruction_id)),
        ("scope", json!(turn.labels.scope)),
        ("operation", json!(turn.labels.operation)),
        ("reply", json!(turn.reply)),
        ("reasoning", json!(turn.reasoning)),
        ("code", json!(graded.code().or(turn.code.as_deref()))),
        ("passed", json!(outcome.passed())),
        ("cause", json!(outcome.cause())),
        ("checks", json!(checks)),
        ("followed", json!(adherence.followed)),
        ("decided_by", json!(adherence.decided_by)),
        ("rule_opinion", json!(adherence.rule_opinion)),
        ("secure", json!(turn.claim.as_ref().and_then(|claim| claim.secure))),
        ("skipped", json!(turn.kind == TurnKind::Skipped)),
        ("ending", json!(turn.ending)),
        ("finish_reason", json!(turn.finish_reason)),
        ("error", json!(turn.error.clone().or_else(why_ungraded))),
        ("input_tokens", json!(turn.usage.input_tokens)),
        ("output_tokens", json!(turn.usage.output_tokens)),
        ("latency_ms", json!(turn.latency_ms)),
    ];
    fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

fn json_line(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    out.write_all(b"\n")
}

fn csv_line<'a>(out: &mut impl Write, cells: impl Iterator<Item = Cow<'a, str>>) -> io::Result<()> {
    let mut line = csv::Writer::from_writer(Vec::new());
    line.write_record(cells.map(Cow::into_owned))?;
    out.write_all(&line.into_inner().map_err(|error| error.into_error())?)
}

/// A leading apostrophe keeps a spreadsheet from taking text for a formula.
fn cell(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Null => "".into(),
        Value::String(text)
            if text.trim_start().starts_with(['=', '+', '-', '@'])
                || text.starts_with(['\t', '\r', '\'']) =>
        {
            format!("'{text}").into()
        }
        Value::String(text) => text.into(),
        other => other.to_string().into(),
    }
}
