//! The rows that a conversation is read from.

use sqlx::FromRow;
use sqlx::types::Json;
use turnproof_domain::{
    Activity, Adherence, CaseFailure, CheckResult, Claim, Ending, Files, GateMove, Labels, Measure,
    Outcome, TaskFacets, Turn, TurnGrade, TurnKind, Usage, Verdict, Workspace,
};

use crate::workspaces::Revisions;

#[derive(FromRow)]
pub struct TurnRow {
    pub id: i64,
    turn: u32,
    attempt: u32,
    kind: TurnKind,
    instruction: Option<String>,
    #[sqlx(flatten)]
    labels: Labels,
    gate: Option<GateMove>,
    feedback: Option<String>,
    reply: Option<String>,
    reasoning: Option<String>,
    code: Option<String>,
    workspace: Option<i64>,
    overlay: Option<i64>,
    /// The files beside the program, as the first release stored them.
    modules: Option<Json<Files>>,
    ending: Option<Ending>,
    finish_reason: Option<String>,
    error: Option<String>,
    #[sqlx(flatten)]
    usage: Usage,
    latency_ms: Option<u64>,
    #[sqlx(json(nullable))]
    claim: Option<Claim>,
    calls: Option<Json<Vec<Usage>>>,
    #[sqlx(json(nullable))]
    activity: Option<Activity>,
}

impl TurnRow {
    /// Says whether the turn refers to any of its conversation's [`Revisions`].
    pub fn has_files(&self) -> bool {
        self.workspace.is_some() || self.overlay.is_some()
    }

    pub fn into_turn(self, revisions: &Revisions) -> Turn {
        let others = match self.workspace {
            Some(revision) => revisions.files_at(revision),
            None => self.modules.unwrap_or_default().0,
        };
        Turn {
            index: self.turn,
            attempt: self.attempt,
            kind: self.kind,
            instruction: self.instruction,
            labels: self.labels,
            gate: self.gate,
            feedback: self.feedback,
            reply: self.reply,
            reasoning: self.reasoning,
            workspace: Workspace::from_parts(self.code, others)
                .with_overlay(revisions.overlay(self.overlay)),
            ending: self.ending,
            finish_reason: self.finish_reason,
            error: self.error,
            usage: self.usage,
            latency_ms: self.latency_ms,
            claim: self.claim,
            calls: self.calls.unwrap_or_default().0,
            activity: self.activity,
        }
    }
}

#[derive(FromRow)]
pub struct GradeRow {
    pub turn: i64,
    verdict: Verdict,
    cause: Option<String>,
    detail: Option<String>,
    program: Option<String>,
    workspace: Option<i64>,
    overlay: Option<i64>,
    usable: bool,
    visible_tests_passed: Option<bool>,
    #[sqlx(flatten)]
    adherence: Adherence,
    #[sqlx(flatten)]
    facets: TaskFacets,
    #[sqlx(skip)]
    pub checks: Vec<CheckResult>,
}

impl GradeRow {
    /// Says whether the grade refers to any of its conversation's [`Revisions`].
    pub fn has_files(&self) -> bool {
        self.workspace.is_some() || self.overlay.is_some()
    }

    pub fn into_grade(self, turn: &Turn, revisions: &Revisions) -> TurnGrade {
        let workspace = match (self.program, self.workspace) {
            (program, Some(revision)) => {
                Workspace::from_parts(program, revisions.files_at(revision))
            }
            (Some(program), None) => turn.workspace.with_solution(&program),
            (None, None) => Workspace::default(),
        };
        TurnGrade {
            outcome: Outcome::from_parts(self.verdict, self.cause.as_deref()),
            detail: self.detail,
            workspace: workspace.with_overlay(revisions.overlay(self.overlay)),
            usable: self.usable,
            visible_tests_passed: self.visible_tests_passed,
            checks: self.checks,
            adherence: self.adherence,
            facets: self.facets,
        }
    }
}

#[derive(FromRow)]
pub struct CheckRow {
    pub turn: i64,
    key: String,
    measure: Measure,
    verdict: Verdict,
    cause: Option<String>,
    detail: Option<String>,
    total_cases: Option<u32>,
    bitmap: Option<String>,
    #[sqlx(json)]
    failures: Vec<CaseFailure>,
    names: Option<Json<Vec<String>>>,
}

impl From<CheckRow> for CheckResult {
    fn from(row: CheckRow) -> Self {
        Self {
            key: row.key,
            measure: row.measure,
            outcome: Outcome::from_parts(row.verdict, row.cause.as_deref()),
            detail: row.detail,
            total_cases: row.total_cases,
            bitmap: row.bitmap,
            failures: row.failures,
            case_names: row.names.unwrap_or_default().0,
        }
    }
}
