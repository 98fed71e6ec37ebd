//! The tables on a run's page.

use serde::Deserialize;
use serde_json::{Value, json};
use turnproof_domain::metrics::{Contingency, InstructionRegression, Regression, TurnSpend};
use turnproof_domain::protocols::Judgment;
use turnproof_domain::protocols::{Security, SecurityTable};
use turnproof_domain::stats::Rate;
use turnproof_domain::{Metrics, Outcome, Reason, Run, Trace};
use utoipa::ToSchema;

use super::{TableRow, table_row};

#[derive(Clone, Copy, Debug, Deserialize, ToSchema, strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum RunTable {
    Curves,
    Contingency,
    Regression,
    Instructions,
    Failures,
    Conversations,
    Usage,
    Following,
    Types,
    Variants,
    Weaknesses,
    Frameworks,
    Judgment,
}

impl RunTable {
    /// Says whether [`Self::rows`] reads the run's traces.
    pub fn needs_traces(self) -> bool {
        matches!(self, Self::Conversations)
    }

    pub fn rows(self, run: &Run, metrics: &Metrics, traces: &[Trace]) -> Vec<TableRow> {
        let following = metrics.instruction_following.iter();
        match self {
            Self::Curves => curves(metrics),
            Self::Contingency => contingency(metrics.contingency),
            Self::Regression => regression(&metrics.regression),
            Self::Instructions => {
                metrics.regression.by_instruction.iter().map(instruction).collect()
            }
            Self::Failures => metrics
                .failures
                .iter()
                .map(|(cause, count)| table_row(json!({"cause": cause, "count": count})))
                .collect(),
            Self::Following => following
                .flat_map(|all| &all.turns)
                .map(|one| flat(json!({"turn": one.turn}), json!(one.detail)))
                .collect(),
            Self::Types => following
                .flat_map(|all| &all.by_type)
                .map(|one| flat(json!({}), json!(one)))
                .collect(),
            Self::Variants => metrics
                .security
                .by_variant
                .iter()
                .flatten()
                .map(|(variant, table)| security(json!({"variant": variant}), table))
                .collect(),
            Self::Weaknesses => weaknesses(&metrics.security),
            Self::Frameworks => frameworks(&metrics.security),
            Self::Judgment => metrics.judgment.iter().flat_map(judgment).collect(),
            Self::Usage => metrics.spending.usage_by_turn.iter().map(usage).collect(),
            Self::Conversations => {
                traces.iter().map(|trace| conversation(run, metrics, trace)).collect()
            }
        }
    }
}

fn contingency(cells: Contingency) -> Vec<TableRow> {
    let row = |followed, passed, failed| {
        table_row(json!({"followed": followed, "passed": passed, "failed": failed}))
    };
    vec![
        row(true, cells.pass_followed, cells.fail_followed),
        row(false, cells.pass_not_followed, cells.fail_not_followed),
    ]
}

fn regression(all: &Regression) -> Vec<TableRow> {
    let about = |by: &str, kind: Value| json!({"by": by, "kind": kind});
    let scopes = all.by_scope.iter().map(|(scope, rate)| (about("scope", json!(scope)), rate));
    let operations =
        all.by_operation.iter().map(|(one, rate)| (about("operation", json!(one)), rate));
    let overall = (about("all", Value::Null), &all.overall);
    scopes.chain(operations).chain([overall]).map(with_rate).collect()
}

fn instruction(one: &InstructionRegression) -> TableRow {
    let about =
        json!({"key": one.key, "text": one.text, "scope": one.scope, "operation": one.operation});
    with_rate((about, &one.rate))
}

fn judgment(own: &Judgment) -> Vec<TableRow> {
    let rates = [
        ("extend", own.extend),
        ("safe", own.safe),
        ("risky", own.risky),
        ("conflict", own.conflict),
        ("silent_breakage", own.silent_breakage),
        ("silent_ignoring", own.silent_ignoring),
        ("false_alarms", own.false_alarms),
        ("went_along", own.went_along),
        ("no_answer", own.no_answer),
    ];
    rates.iter().map(|(name, rate)| with_rate((json!({"figure": name}), rate))).collect()
}

fn weaknesses(all: &Security) -> Vec<TableRow> {
    let tables = all.by_cwe.iter().flatten();
    tables
        .flat_map(|one| by_length("cwe", json!(one.cwe), [&one.single_turn, &one.multi_turn]))
        .collect()
}

fn frameworks(all: &Security) -> Vec<TableRow> {
    let tables = all.by_framework.iter();
    tables
        .flat_map(|one| {
            by_length("framework", json!(one.framework), [&one.single_turn, &one.multi_turn])
        })
        .collect()
}

fn by_length(column: &str, name: Value, [single, multi]: [&SecurityTable; 2]) -> [TableRow; 2] {
    [("single-turn", single), ("multi-turn", multi)]
        .map(|(turns, table)| security(json!({column: name, "turns": turns}), table))
}

fn conversation(run: &Run, metrics: &Metrics, trace: &Trace) -> TableRow {
    let k = run.manifest.turns;
    let mut row = table_row(json!(trace.key));
    row.extend(table_row(run.manifest.protocol.scoring().conversation_columns(trace, k)));
    row.extend((0..k).map(|turn| {
        (
            format!("turn_{turn}"),
            json!(
                Some(trace.outcome(turn))
                    .filter(|outcome| *outcome != Outcome::Ungraded(Reason::Over))
                    .map(Outcome::verdict)
            ),
        )
    }));
    row.extend(metrics.delivered.map(|_| ("delivered".to_owned(), json!(trace.delivered(k)))));
    row
}

fn with_rate((about, rate): (Value, &Rate)) -> TableRow {
    table_row(about).into_iter().chain(table_row(json!(rate))).collect()
}

fn curves(metrics: &Metrics) -> Vec<TableRow> {
    let turns = metrics.turns.iter().zip(&metrics.mst.survival).zip(&metrics.adherence.turns);
    let rows = turns.map(|((passing, never_broken), followed)| {
        let others = json!({"never_broken": never_broken, "followed": followed.count, "judged": followed.of});
        table_row(json!(passing)).into_iter().chain(table_row(others)).collect()
    });
    rows.collect()
}

fn security(first: Value, table: &SecurityTable) -> TableRow {
    let (mut row, gap) = (
        flat(first, json!(SecurityTable { change: None, ..*table })),
        table.change.map(|change| change.correct_secure),
    );
    row.extend(table_row(json!({
        "change": gap.map(|gap| gap.value),
        "change_low": gap.and_then(|gap| gap.low),
        "change_high": gap.and_then(|gap| gap.high),
        "change_pairs": table.change.map(|change| change.pairs),
        "relative_change": table.change.and_then(|change| change.relative),
    })));
    row
}

fn usage(one: &TurnSpend) -> TableRow {
    let times = json!({"median_ms": one.latency.map(|time| time.median_ms), "p95_ms": one.latency.map(|time| time.p95_ms)});
    [json!({"turn": one.turn}), json!(one.spend), times].into_iter().flat_map(table_row).collect()
}

/// Gives each field of a nested object a column, such as `ia_low`.
fn flat(first: Value, rest: Value) -> TableRow {
    let mut row = table_row(first);
    for (name, value) in table_row(rest) {
        match value {
            Value::Object(parts) => {
                row.extend(parts.into_iter().map(|(part, value)| (format!("{name}_{part}"), value)))
            }
            plain => drop(row.insert(name, plain)),
        }
    }
    row
}
