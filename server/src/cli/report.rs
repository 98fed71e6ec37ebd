//! `report`, and the summary that a run ends with.

use std::process::ExitCode;

use anyhow::Result;
use turnproof_app::format::{self, count_of, percent, range, turns};
use turnproof_app::words;
use turnproof_domain::metrics::TurnRate;
use turnproof_domain::stats::Rate;
use turnproof_domain::{Report, RunId};
use turnproof_engine::Engine;

use super::output::{Output, table};

pub async fn show(engine: &Engine, id: &RunId, output: Output) -> Result<ExitCode> {
    let report = engine.report(engine.run(id).await?).await?;
    output.either(&report, || text(&report))?;
    Ok(ExitCode::SUCCESS)
}

pub fn text(report: &Report) -> String {
    let (metrics, mst) = (&report.metrics, &report.metrics.mst);
    let turn = |turn: &TurnRate| {
        [
            turn.turn.to_string(),
            count_of(turn.passed, turn.graded),
            percent(turn.rate),
            range(turn.low, turn.high, percent),
            turn.ungraded.to_string(),
        ]
    };
    let rate = |name: &str, rate: Rate, counts: &str| {
        let basis = format!("{} {counts}", count_of(rate.count, rate.of));
        [name.into(), percent(rate.rate), range(rate.low, rate.high, percent), basis]
    };
    let (change, phi) = (metrics.relative_change_interval, metrics.contingency.phi_interval);
    let figures = [
        [
            format!("MST@{}", mst.k),
            turns(mst.value),
            range(mst.low, mst.high, turns),
            format!("{} conversations, {} cut short", metrics.conversations, mst.censored),
        ],
        [
            "Relative change".into(),
            format::change(metrics.relative_change),
            format::interval(change, format::change),
            "last turn against the first".into(),
        ],
        rate("Regression", metrics.regression.overall, "follow-ups to passing code"),
        rate("Self-correction", metrics.self_correction, "follow-ups to failing code"),
        rate("Adherence", metrics.adherence.overall, "judged follow-ups"),
        [
            "Phi".into(),
            format::signed(metrics.contingency.phi),
            format::interval(phi, format::signed),
            "followed against passed".into(),
        ],
    ];
    format!(
        "{}, run {}: {}, {}\n\n{}\n\n{}\n\n{}",
        report.model,
        report.id,
        report.state,
        report.provenance,
        table(
            [">Turn", ">Passed", ">Rate", ">95% interval", ">Missing"],
            metrics.turns.iter().map(turn)
        ),
        table(["Figure", ">Value", ">95% interval", "Counts"], figures),
        spending(report),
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
            .latency
            .map(|time| format!("Median reply time: {}", format::seconds(Some(time.median_ms)))),
    );
    lines.extend(words::cut_histories(&report.manifest, spending));
    lines.join("\n")
}
