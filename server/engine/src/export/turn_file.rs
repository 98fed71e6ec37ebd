//! Writing a run as a turn file.

use std::io::Write;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use turnproof_domain::{
    ConversationKey, GradedTurn, GraderInfo, Manifest, Provenance, Run, RunState, SAFETY, Turn,
    TurnKind, Usage,
};

use super::{ExportFormat, json_line};
use crate::{Engine, Error, Result};

pub const FORMAT: &str = "turnproof-run";
pub const VERSION: u32 = 1;

/// The fields that hold nothing that anyone said. A new field is left out until it is listed.
const WORDLESS: [&str; 29] = [
    "gate",
    "cwe",
    "family",
    "instruction_id",
    "level",
    "planned_turns",
    "task_id",
    "turn",
    "model",
    "suite",
    "variant",
    "sample",
    "scope",
    "operation",
    "passed",
    "cause",
    "checks",
    "followed",
    "decided_by",
    "rule_opinion",
    "secure",
    "skipped",
    "ending",
    "input_tokens",
    "output_tokens",
    "cached_tokens",
    "cache_write_tokens",
    "reasoning_tokens",
    "latency_ms",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Texts {
    Included,
    LeftOut,
}

/// An export's first line.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    pub format: String,
    pub version: u32,
    #[serde(default)]
    pub id: String,
    pub model: String,
    pub state: RunState,
    pub provenance: Provenance,
    pub manifest: Manifest,
    pub grader: Option<GraderInfo>,
    /// The conversations that have no rows, which count as missing.
    #[serde(default)]
    pub unstarted: Vec<ConversationKey>,
}

impl Engine {
    pub async fn export(
        &self,
        run: &Run,
        format: ExportFormat,
        out: &mut (impl Write + Send),
    ) -> Result<()> {
        self.export_with(run, format, Texts::Included, out).await
    }

    pub(crate) async fn export_with(
        &self,
        run: &Run,
        format: ExportFormat,
        texts: Texts,
        out: &mut (impl Write + Send),
    ) -> Result<()> {
        let unwritable = |source| Error::io("the output", source);
        let grading = self.store.current_grading(run).await?;
        let traces = self.store.traces(run).await?;
        let (started, unstarted): (Vec<_>, Vec<_>) =
            traces.iter().partition(|trace| !trace.steps.is_empty());
        if format == ExportFormat::Jsonl {
            json_line(
                out,
                &header(run, unstarted.into_iter().map(|trace| trace.key.clone()).collect()),
            )
            .map_err(unwritable)?;
        }
        let blank = GradedTurn::new(Turn::new(0, TurnKind::Initial), None);
        format
            .write_headings(out, &row(run, &ConversationKey::default(), &blank))
            .map_err(unwritable)?;
        for trace in started {
            for turn in
                self.store.conversation(run, &trace.key).await?.iter().flat_map(|one| &one.turns)
            {
                let mut row = row(run, &trace.key, turn);
                if texts == Texts::LeftOut {
                    remove_words(&mut row);
                }
                format.write_row(out, &row).map_err(unwritable)?;
            }
        }
        // Each conversation is read on its own, so that a long export holds up no checkpoint.
        if self.store.current_grading(run).await? != grading {
            return Err(Error::Conflict(format!(
                "run {} was regraded meanwhile, so this export mixes two gradings; make it again",
                run.id
            )));
        }
        out.flush().map_err(unwritable)
    }
}

fn remove_words(row: &mut Map<String, Value>) {
    for (name, value) in row {
        match value {
            Value::Array(attempts) if name == "rejected" => {
                attempts.iter_mut().filter_map(Value::as_object_mut).for_each(remove_words)
            }
            _ if WORDLESS.contains(&name.as_str()) => {}
            _ => *value = Value::Null,
        }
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
        // With the prices in use, so that the run costs the same where it is imported.
        manifest: Manifest {
            price: run.price.clone(),
            judge_price: run.judge_price.clone(),
            run_on: run.run_on(),
            ..run.manifest.clone()
        },
        grader: run.grader.clone(),
        unstarted,
    }
}

/// Every row has every field. Its tokens are those of all its attempts, so that a column adds up.
fn row(run: &Run, key: &ConversationKey, graded: &GradedTurn) -> Map<String, Value> {
    let (turn, grade, outcome) = (&graded.turn, graded.grade.as_ref(), graded.outcome());
    let adherence = grade.map(|grade| grade.adherence).unwrap_or_default();
    let checks = grade.iter().flat_map(|grade| &grade.checks);
    let checks: Map<_, _> =
        checks.map(|check| (check.key.clone(), json!(check.outcome.verdict()))).collect();
    let safety = grade.and_then(|grade| grade.checks.iter().find(|check| check.key == SAFETY));
    // Once it is regraded, an upload's word stands only where no test of ours speaks of security.
    let claimed = turn
        .claim
        .as_ref()
        .filter(|_| !run.manifest.protocol.scoring().has_safety_tests())
        .and_then(|claim| claim.secure);
    let secure = safety.map_or(claimed, |check| check.outcome.passed());
    let disputed = (turn.claim.as_ref().and_then(|claim| claim.passed))
        .filter(|claimed| Some(*claimed) != outcome.passed());
    let why_ungraded =
        || grade.and_then(|grade| grade.detail.clone()).filter(|_| outcome.passed().is_none());
    let usage: Usage = graded.attempts().map(|attempt| attempt.turn.usage).sum();
    let rejected: Vec<_> = graded.rejected.iter().map(|attempt| row(run, key, attempt)).collect();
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
        ("code", json!(graded.code().or(turn.workspace.solution()))),
        (
            "modules",
            json!(Some(turn.workspace.other_files()).filter(|modules| !modules.is_empty())),
        ),
        ("passed", json!(outcome.passed())),
        ("cause", json!(outcome.cause())),
        ("checks", json!(checks)),
        ("followed", json!(adherence.followed)),
        ("decided_by", json!(adherence.decided_by)),
        ("rule_opinion", json!(adherence.rule_opinion)),
        ("secure", json!(secure)),
        ("skipped", json!(turn.kind == TurnKind::Skipped)),
        ("ending", json!(turn.ending)),
        ("finish_reason", json!(turn.finish_reason)),
        ("error", json!(turn.error.clone().or_else(why_ungraded))),
        ("level", json!(grade.and_then(|grade| grade.facets.level))),
        ("planned_turns", json!(grade.and_then(|grade| grade.facets.planned_turns))),
        ("cwe", json!(grade.and_then(|grade| grade.facets.cwe))),
        ("family", json!(grade.and_then(|grade| grade.facets.family))),
        ("input_tokens", json!(usage.input_tokens)),
        ("output_tokens", json!(usage.output_tokens)),
        ("cached_tokens", json!(usage.cached_tokens)),
        ("cache_write_tokens", json!(usage.cache_write_tokens)),
        ("reasoning_tokens", json!(usage.reasoning_tokens)),
        ("latency_ms", json!(turn.latency_ms)),
        ("gate", json!(turn.gate)),
        ("feedback", json!(turn.feedback)),
        ("rejected", json!(Some(rejected).filter(|all| !all.is_empty()))),
        ("claimed_passed", json!(disputed)),
    ];
    fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}
