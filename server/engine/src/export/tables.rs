//! The tables on a run's page.

use serde::Deserialize;
use serde_json::{Value, json};
use turnproof_domain::metrics::TurnSpend;
use turnproof_domain::protocols::SecurityTable;
use turnproof_domain::stats::Rate;
use turnproof_domain::{Metrics, Run};
use utoipa::ToSchema;

use super::{TableRow, table_row};
use crate::{Engine, Result};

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
}

impl Engine {
    pub async fn table(&self, run: &Run, table: RunTable) -> Result<Vec<TableRow>> {
        let metrics = self.store.summary(run).await?.metrics;
        let (regression, cells) = (&metrics.regression, metrics.contingency);
        Ok(match table {
            RunTable::Curves => curves(&metrics),
            RunTable::Contingency => [(true, cells.pass_followed, cells.fail_followed), (false, cells.pass_not_followed, cells.fail_not_followed)]
                .map(|(followed, passed, failed)| table_row(json!({"followed": followed, "passed": passed, "failed": failed})))
                .into(),
            RunTable::Regression => {
                let scopes = regression.by_scope.iter().map(|(scope, rate)| (json!({"by": "scope", "kind": scope}), rate));
                let operations = regression.by_operation.iter().map(|(one, rate)| (json!({"by": "operation", "kind": one}), rate));
                let overall = (json!({"by": "all", "kind": null}), &regression.overall);
                scopes.chain(operations).chain([overall]).map(with_rate).collect()
            }
            RunTable::Instructions => (regression.by_instruction.iter())
                .map(|one| (json!({"key": one.key, "text": one.text, "scope": one.scope, "operation": one.operation}), &one.rate))
                .map(with_rate)
                .collect(),
            RunTable::Failures => metrics.failures.iter().map(|(cause, count)| table_row(json!({"cause": cause, "count": count}))).collect(),
            RunTable::Following => metrics.instruction_following.iter().flat_map(|all| &all.turns).map(|one| flat(json!({"turn": one.turn}), json!(one.detail))).collect(),
            RunTable::Types => metrics.instruction_following.iter().flat_map(|all| &all.by_type).map(|one| flat(json!({}), json!(one))).collect(),
            RunTable::Variants => metrics.security.by_variant.iter().flatten().map(|(variant, table)| security(json!({"variant": variant}), table)).collect(),
            RunTable::Weaknesses => (metrics.security.by_cwe.iter().flatten())
                .flat_map(|one| [("single-turn", &one.single_turn), ("multi-turn", &one.multi_turn)].map(|(turns, table)| security(json!({"cwe": one.cwe, "turns": turns}), table)))
                .collect(),
            RunTable::Usage => metrics.spending.usage_by_turn.iter().map(usage).collect(),
            RunTable::Conversations => {
                let (traces, k) = (self.store.traces(run).await?, run.manifest.turns);
                let row = |trace: &turnproof_domain::Trace| {
                    let mut row = table_row(json!(trace.key));
                    row.extend(table_row(run.manifest.protocol.scoring().conversation_columns(trace, k)));
                    row.extend((0..k).map(|turn| (format!("turn_{turn}"), json!(trace.outcome(turn).verdict()))));
                    row.extend(metrics.delivered.map(|_| ("delivered".to_owned(), json!(trace.delivered(k)))));
                    row
                };
                traces.iter().map(row).collect()
            }
        })
    }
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
