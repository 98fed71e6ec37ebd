//! `report`, and the summary that a run ends with.

use std::process::ExitCode;

use anyhow::Result;
use turnproof_app::format::{self, count_of, percent, range, turns};
use turnproof_app::headline::Wording;
use turnproof_app::words;
use turnproof_domain::metrics::{Following, Mean, SecurityTable, TurnRate};
use turnproof_domain::stats::Rate;
use turnproof_domain::{Failure, ProtocolId, Report, RunId};
use turnproof_engine::Engine;

use super::output::{Output, table};

pub async fn show(engine: &Engine, id: &RunId, output: Output) -> Result<ExitCode> {
    let report = engine.report(engine.run(id).await?).await?;
    output.either(&report, || text(&report))?;
    Ok(ExitCode::SUCCESS)
}

pub fn text(report: &Report) -> String {
    let figures = match &report.metrics.instruction_following {
        Some(all) => following(report, all),
        None if report.protocol == ProtocolId::Mtsec => security(report),
        None => correctness(report),
    };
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

fn security(report: &Report) -> String {
    let security = &report.metrics.security;
    let row = |(name, table): (&str, &SecurityTable)| {
        let share = |rate: Rate| {
            format!("{} ({})", percent(rate.rate), range(rate.low, rate.high, percent))
        };
        let gap = table.change.map(|change| change.correct_secure);
        let change = gap.map(|gap| {
            format!(
                "{} ({})",
                format::points(Some(gap.value)),
                range(gap.low, gap.high, format::points)
            )
        });
        [
            words::kind_name(name),
            count_of(table.of, table.of + table.ungraded),
            share(table.correct_secure_rate),
            share(table.correct_insecure_rate),
            change.unwrap_or_default(),
        ]
    };
    let rows = security
        .variants()
        .into_iter()
        .chain(security.overall.iter().map(|table| ("headline", table)));
    table(
        [
            "Variant",
            ">Graded",
            ">Correct & Secure",
            ">Correct & Insecure",
            ">Points from single-turn",
        ],
        rows.map(row),
    )
}

fn following(report: &Report, all: &Following) -> String {
    let (headline, wording) =
        (report.metrics.headline, Wording::of(report.metrics.headline.metric));
    let mean =
        |mean: Mean| format!("{} ({})", percent(mean.value), range(mean.low, mean.high, percent));
    let turns = all.turns.iter().zip(&report.metrics.turns).map(|(one, base)| {
        [
            one.turn.to_string(),
            count_of(base.passed, base.graded),
            base.ungraded.to_string(),
            mean(one.detail.ia),
            mean(one.detail.ca),
            mean(one.detail.ifr),
        ]
    });
    let types = all.by_type.iter().map(|one| {
        let [ia, ca, ifr] = [one.ia, one.ca, one.ifr].map(|rate| count_of(rate.count, rate.of));
        [words::kind_name(&one.kind), ia, ca, ifr]
    });
    format!(
        "{}: {} ({}){}\n\n{}\n\n{}",
        wording.name,
        (wording.value)(headline.value),
        range(headline.low, headline.high, wording.value),
        words::left_open(&headline).map(|text| format!("\n{text}")).unwrap_or_default(),
        table([">Turn", ">Base tests", ">Missing", ">IA", ">CA", ">IFR"], turns),
        table(["Type", ">IA", ">CA", ">IFR"], types),
    )
}

fn correctness(report: &Report) -> String {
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
    let sustained = [
        format!("MST@{}", mst.k),
        turns(mst.value),
        range(mst.low, mst.high, turns),
        format!("{} conversations, {} cut short", metrics.conversations, mst.censored),
    ];
    let delivered = metrics.delivered.map(|one| {
        [
            "Delivered turns".into(),
            turns(one.value),
            range(one.low, one.high, turns),
            format!(
                "{} sustained turns ignored the request",
                count_of(one.ignored, one.ignored + one.turns)
            ),
        ]
    });
    let figures = [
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
        "{}\n\n{}",
        table(
            [">Turn", ">Passed", ">Rate", ">95% interval", ">Missing"],
            metrics.turns.iter().map(turn)
        ),
        table(
            ["Figure", ">Value", ">95% interval", "Counts"],
            [sustained].into_iter().chain(delivered).chain(figures)
        ),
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
            .filter(|_| report.protocol == ProtocolId::Codechat),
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
    lines.extend(words::cut_histories(&report.manifest, spending));
    lines.join("\n")
}
