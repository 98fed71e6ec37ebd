//! A conversation, with its replies and grades.

use std::collections::BTreeMap;

use serde::Serialize;
use turnproof_domain::{
    self as domain, ConversationKey, Decider, Ending, GateMove, Measure, Operation, Outcome, Scope,
    ToolCall, TurnKind, Usage, Verdict,
};
use utoipa::ToSchema;

/// A conversation with the last attempt at each of its turns, in order. An upload may leave gaps.
#[derive(Serialize, ToSchema)]
pub struct Conversation {
    key: ConversationKey,
    turns: Vec<GradedTurn>,
}

impl From<domain::Conversation> for Conversation {
    fn from(from: domain::Conversation) -> Self {
        Self { key: from.key, turns: from.turns.into_iter().map(Into::into).collect() }
    }
}

#[derive(Serialize, ToSchema)]
pub struct GradedTurn {
    turn: Turn,
    /// The grade is absent between storing a reply and grading it.
    grade: Option<TurnGrade>,
    /// The earlier attempts that the gate sent back, in order.
    #[serde(default)]
    #[schema(no_recursion)]
    rejected: Vec<GradedTurn>,
}

impl From<domain::GradedTurn> for GradedTurn {
    fn from(from: domain::GradedTurn) -> Self {
        Self {
            turn: from.turn.into(),
            grade: from.grade.map(Into::into),
            rejected: from.rejected.into_iter().map(Into::into).collect(),
        }
    }
}

/// One message and its reply. It is never rewritten: asking again makes another attempt.
#[derive(Serialize, ToSchema)]
pub struct Turn {
    index: u32,
    attempt: u32,
    kind: TurnKind,
    /// The user's message.
    instruction: Option<String>,
    labels: Labels,
    gate: Option<GateMove>,
    /// What the gate said of the attempt before this one.
    feedback: Option<String>,
    reply: Option<String>,
    reasoning: Option<String>,
    /// The program, where it came apart from a reply.
    code: Option<String>,
    /// The files that an agent left beside the program, by their paths.
    #[serde(default)]
    modules: BTreeMap<String, String>,
    /// In a repository: the new text of each file that an agent or an upload changed, or null if it was deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    files: Option<BTreeMap<String, Option<String>>>,
    ending: Option<Ending>,
    /// The provider's own word for why the reply stopped.
    finish_reason: Option<String>,
    error: Option<String>,
    usage: Usage,
    /// The calls that an agent made to its own tools, in order. Null for a model that was asked directly.
    tool_calls: Option<Vec<ToolCall>>,
    /// Whether an agent ran the tests after its last edit. Null where there were none to run.
    ran_tests: Option<bool>,
    latency_ms: Option<u64>,
    claim: Option<Claim>,
}

impl From<domain::Turn> for Turn {
    fn from(from: domain::Turn) -> Self {
        Self {
            index: from.index,
            attempt: from.attempt,
            kind: from.kind,
            instruction: from.instruction,
            labels: from.labels.into(),
            gate: from.gate,
            feedback: from.feedback,
            reply: from.reply,
            reasoning: from.reasoning,
            code: from.workspace.solution().map(Into::into),
            modules: from.workspace.other_files(),
            files: from.workspace.changed_files(),
            ending: from.ending,
            finish_reason: from.finish_reason,
            error: from.error,
            usage: from.usage,
            ran_tests: from.activity.as_ref().and_then(|activity| activity.conduct.ran_tests),
            tool_calls: from.activity.map(|activity| activity.tool_calls),
            latency_ms: from.latency_ms,
            claim: from.claim.map(Into::into),
        }
    }
}

/// Where an instruction stands in the catalogue. An upload may give any of these, or none.
#[derive(Serialize, ToSchema)]
pub struct Labels {
    instruction_id: Option<String>,
    scope: Option<Scope>,
    operation: Option<Operation>,
}

impl From<domain::Labels> for Labels {
    fn from(from: domain::Labels) -> Self {
        Self { instruction_id: from.instruction_id, scope: from.scope, operation: from.operation }
    }
}

/// What an upload said about a turn. It is kept beside our own verdict after a regrading.
#[derive(Serialize, ToSchema)]
pub struct Claim {
    passed: Option<bool>,
    cause: Option<String>,
    adherence: Adherence,
    secure: Option<bool>,
    checks: BTreeMap<String, Verdict>,
    #[serde(default)]
    extent: Extent,
}

impl From<domain::Claim> for Claim {
    fn from(from: domain::Claim) -> Self {
        Self {
            passed: from.passed,
            cause: from.cause,
            adherence: from.adherence.into(),
            secure: from.secure,
            checks: from.checks,
            extent: from.facets.into(),
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct TurnGrade {
    outcome: Outcome,
    /// What went wrong, where no single check explains it.
    detail: Option<String>,
    /// The program found in the reply, or the best attempt at one.
    code: Option<String>,
    /// Whether `code` parses and defines the entry point.
    usable: bool,
    /// In a repository: the text of each file that differs from the snapshot, or null if it was deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    files: Option<BTreeMap<String, Option<String>>>,
    checks: Vec<CheckResult>,
    adherence: Adherence,
    #[serde(default)]
    extent: Extent,
}

impl From<domain::TurnGrade> for TurnGrade {
    fn from(from: domain::TurnGrade) -> Self {
        Self {
            outcome: from.outcome,
            detail: from.detail,
            code: from.workspace.solution().map(Into::into),
            usable: from.usable,
            files: from.workspace.changed_files(),
            checks: from.checks.into_iter().map(Into::into).collect(),
            adherence: from.adherence.into(),
            extent: from.facets.into(),
        }
    }
}

/// What the metrics must know of a conversation's task and length.
#[derive(Serialize, ToSchema)]
pub struct Extent {
    level: Option<u8>,
    /// The most turns that the conversation can have, as far as is known at this turn. Null means the run's length.
    planned_turns: Option<u32>,
    cwe: Option<u32>,
    family: Option<u32>,
}

impl From<domain::TaskFacets> for Extent {
    fn from(from: domain::TaskFacets) -> Self {
        Self {
            level: from.level,
            planned_turns: from.planned_turns,
            cwe: from.cwe,
            family: from.family,
        }
    }
}

/// Whether a turn followed its instruction.
#[derive(Serialize, ToSchema)]
pub struct Adherence {
    /// The verdict that counts. Null beside a decider means that the decider failed to answer.
    followed: Option<bool>,
    decided_by: Option<Decider>,
    /// The rule's opinion, where the judge's is the one that counts.
    rule_opinion: Option<bool>,
}

impl From<domain::Adherence> for Adherence {
    fn from(from: domain::Adherence) -> Self {
        Self {
            followed: from.followed,
            decided_by: from.decided_by,
            rule_opinion: from.rule_opinion,
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct CheckResult {
    key: String,
    measure: Measure,
    outcome: Outcome,
    /// What went wrong, where no single case explains it.
    detail: Option<String>,
    total_cases: Option<u32>,
    /// For an exhaustive check, this has `1` or `0` for each case that ran.
    bitmap: Option<String>,
    failures: Vec<CaseFailure>,
}

impl From<domain::CheckResult> for CheckResult {
    fn from(from: domain::CheckResult) -> Self {
        Self {
            key: from.key,
            measure: from.measure,
            outcome: from.outcome,
            detail: from.detail,
            total_cases: from.total_cases,
            bitmap: from.bitmap,
            failures: from.failures.into_iter().map(Into::into).collect(),
        }
    }
}

/// One failing case, with its values as Python would print them, clipped.
#[derive(Serialize, ToSchema)]
pub struct CaseFailure {
    index: u32,
    input: String,
    expected: String,
    actual: String,
    /// The ends of the test's log and the app's, for a back end.
    #[serde(skip_serializing_if = "Option::is_none")]
    logs: Option<CaseLogs>,
}

#[derive(Serialize, ToSchema)]
pub struct CaseLogs {
    test: String,
    app: String,
}

impl From<domain::CaseFailure> for CaseFailure {
    fn from(from: domain::CaseFailure) -> Self {
        let domain::CaseFailure { index, input, expected, actual, logs } = from;
        let logs = logs.map(|logs| CaseLogs { test: logs.test, app: logs.app });
        Self { index, input, expected, actual, logs }
    }
}
