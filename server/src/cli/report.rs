//! The `report` command, and the summary that is printed when a run ends.

use std::process::ExitCode;

use anyhow::Result;
use turnproof_app::format;
use turnproof_app::protocols::{self, Block};
use turnproof_app::words;
use turnproof_domain::{Failure, Report, RunId};
use turnproof_engine::Engine;

use super::output::{Output, table};

pub async fn show(engine: &Engine, id: &RunId, output: Output) -> Result<ExitCode> {
    let report = engine.runs().report(engine.runs().get(id).await?).await?;
    output.either(&report, || text(&report))?;
    Ok(ExitCode::SUCCESS)
}

pub fn text(report: &Report) -> String {
    let blocks = protocols::view(report.protocol).terminal_report(&report.metrics);
    let laid_out = |block| match block {
        Block::Text(text) => text,
        Block::Table { headings, rows } => table(headings, rows),
    };
    let figures = blocks.into_iter().map(laid_out).collect::<Vec<_>>().join("\n\n");
    let warnings: String =
        report.warnings.iter().map(|text| format!("\nWarning: {text}")).collect();
    format!(
        "{}, run {}: {}, {}{warnings}\n\n{figures}\n\n{}",
        report.model,
        report.id,
        report.state,
        report.provenance,
        spending(report)
    )
}

fn spending(report: &Report) -> String {
    let spending = &report.metrics.spending;
    let mut lines = vec![format!("Model: {}", words::spend(&spending.usage))];
    lines.extend(
        (report.judge_usage.calls > 0)
            .then(|| format!("Judge: {}", words::spend(&report.judge_usage))),
    );
    lines.extend(
        spending
            .cost_per_sustained_turn
            .map(|cost| format!("Cost per sustained turn: {}", format::dollars(Some(cost)))),
    );
    lines.extend(
        spending
            .cost_per_delivered_turn
            .map(|cost| format!("Cost per delivered turn: {}", format::dollars(Some(cost)))),
    );
    lines.extend(
        words::uneven_lengths(&report.metrics.mst)
            .filter(|_| report.metrics.headline.metric.counts_turns()),
    );
    lines.extend(
        spending
            .latency
            .map(|time| format!("Median reply time: {}", format::seconds(Some(time.median_ms)))),
    );
    let clumsy = [Failure::FailedDiff, Failure::EmptyDiff, Failure::ToolFailure];
    let counted = report.metrics.failures.iter().filter(|(cause, _)| clumsy.contains(cause));
    lines.extend(counted.map(|(cause, turns)| {
        format!("{}: {}", words::failure(*cause), format::counted(*turns, "turn"))
    }));
    lines.extend(words::gate(&report.metrics));
    lines.extend(report.metrics.test_habits.as_ref().map(turnproof_app::test_habits::in_words));
    lines.extend(words::cut_histories(&report.manifest, spending));
    lines.join("\n")
}
