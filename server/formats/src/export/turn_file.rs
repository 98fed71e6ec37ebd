//! Writing a run as a turn file.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use turnproof_domain::{
    Conversation, ConversationKey, GradedTurn, GraderInfo, Manifest, PlacedCall, Provenance, Run,
    RunState, SAFETY, Trace, Turn, TurnKind, Usage,
};

use super::{ExportFormat, json_line};

pub const FORMAT: &str = "turnproof-run";
pub const VERSION: u32 = 1;

/// The fields that an export without texts keeps, since they hold no prompt, reply or code. A new
/// field is left out until it is listed here.
const WORDLESS: [&str; 34] = [
    "calls",
    "changed_code",
    "ran_tests",
    "changed_tests",
    "visible_tests_passed",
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
    /// The calls that were paid for, or may have been, and whose tokens are in no row.
    #[serde(default)]
    pub lost_calls: Vec<PlacedCall>,
}

/// Writes a run a conversation at a time, since a large one would not fit in memory.
pub struct TurnFileWriter<'a, W> {
    out: &'a mut W,
    run: &'a Run,
    format: ExportFormat,
    texts: Texts,
}

impl<'a, W: Write> TurnFileWriter<'a, W> {
    /// Writes what comes before the rows, given all the run's conversations.
    pub fn start(
        out: &'a mut W,
        run: &'a Run,
        format: ExportFormat,
        texts: Texts,
        traces: &[Trace],
    ) -> io::Result<Self> {
        if format == ExportFormat::Jsonl {
            json_line(out, &header(run, traces))?;
        }
        let blank = GradedTurn::new(Turn::new(0, TurnKind::Initial), None);
        format.write_headings(out, &row(run, &ConversationKey::default(), &blank))?;
        Ok(Self { out, run, format, texts })
    }

    pub fn write(&mut self, conversation: &Conversation) -> io::Result<()> {
        for turn in &conversation.turns {
            let mut row = row(self.run, &conversation.key, turn);
            if self.texts == Texts::LeftOut {
                remove_words(&mut row);
            }
            self.format.write_row(self.out, &row)?;
        }
        Ok(())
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

fn header(run: &Run, traces: &[Trace]) -> Header {
    let unstarted =
        traces.iter().filter(|trace| trace.steps.is_empty()).map(|trace| trace.key.clone());
    let lost_calls = traces.iter().flat_map(|trace| {
        // The turn that is under way may have been stored by the time that its row is written.
        let is_lost = |turn| {
            run.state != RunState::Running
                || trace.steps.last().is_some_and(|last| turn < last.index)
        };
        let lost = trace.lost_calls.iter().filter(move |call| is_lost(call.turn));
        lost.map(|call| PlacedCall { conversation: trace.key.clone(), call: *call })
    });
    Header {
        format: FORMAT.into(),
        version: VERSION,
        id: run.id.0.clone(),
        model: run.model.clone(),
        state: run.state,
        provenance: run.provenance,
        // Export the prices in use, so that the run costs the same where it is imported.
        manifest: Manifest {
            price: run.price.clone(),
            judge_price: run.judge_price.clone(),
            run_on: run.run_on(),
            ..run.manifest.clone()
        },
        grader: run.grader.clone(),
        unstarted: unstarted.collect(),
        lost_calls: lost_calls.collect(),
    }
}

/// Builds a turn's row, with every field present. Its token counts cover all the turn's attempts,
/// so that a column adds up to the run's total, apart from the header's lost calls.
fn row(run: &Run, key: &ConversationKey, graded: &GradedTurn) -> Map<String, Value> {
    let (turn, grade, outcome) = (&graded.turn, graded.grade.as_ref(), graded.outcome());
    let adherence = grade.map(|grade| grade.adherence).unwrap_or_default();
    let checks = grade.iter().flat_map(|grade| &grade.checks);
    let checks: Map<_, _> =
        checks.map(|check| (check.key.clone(), json!(check.outcome.verdict()))).collect();
    let safety = grade.and_then(|grade| grade.checks.iter().find(|check| check.key == SAFETY));
    // An upload's own security verdict is used only if the protocol has no safety tests.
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
        ("calls", json!(Some(&turn.calls).filter(|calls| !calls.is_empty()))),
    ];
    let has_toolchain = run.grader.as_ref().is_some_and(|grader| grader.toolchain.is_some());
    let has_files = run.manifest.protocol.scoring().edits_a_repository()
        || has_toolchain
        || run.manifest.suites.iter().any(|suite| suite.name == "baxbench");
    let files = has_files.then(|| ("files", json!(graded.files().changed_files())));
    let activity = turn.activity.as_ref();
    let of_an_agent = [
        ("tool_calls", json!(activity.map(|one| &one.tool_calls))),
        ("test_runs", json!(activity.map(|one| &one.test_runs))),
        ("edits", json!(activity.map(|one| &one.edits))),
        ("changed_code", json!(activity.map(|one| one.conduct.changed_code))),
        ("ran_tests", json!(activity.and_then(|one| one.conduct.ran_tests))),
        ("changed_tests", json!(activity.map(|one| one.conduct.changed_tests))),
        ("visible_tests_passed", json!(grade.and_then(|grade| grade.visible_tests_passed))),
    ];
    fields
        .into_iter()
        .chain(files)
        .chain(of_an_agent)
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}
