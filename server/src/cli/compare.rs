//! `compare`, and the renewal check.

use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;
use turnproof_app::format::{count_of, dollars, percent, points, range, seconds, tokens};
use turnproof_app::headline::Wording;
use turnproof_app::{verdict, words};
use turnproof_domain::metrics::Metric;
use turnproof_domain::{Comparison, Provenance, Run, RunId, RunState, Side};
use turnproof_engine::{Engine, Error};

use super::output::{Output, markdown, markdown_table, table};

/// A drop of exactly the margin must pass, however it was summed.
const ROUNDING: f64 = 1e-9;

#[derive(clap::Args)]
pub struct Args {
    run: String,
    /// The run to set it against. Every difference is RUN minus BASELINE
    baseline: String,
    /// Exit 3 if RUN's headline figure is more than this far below BASELINE's: in turns, instructions, or a fraction
    #[arg(long, value_name = "MARGIN")]
    max_drop: Option<f64>,
    /// Only if the whole 95% interval is that far below
    #[arg(long, requires = "max_drop")]
    only_if_sure: bool,
    /// Apply --max-drop although the runs are in different cohorts
    #[arg(long, requires = "max_drop")]
    across_cohorts: bool,
    /// Print Markdown, as for a CI job's summary
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
}

#[derive(Serialize)]
struct Checked {
    #[serde(flatten)]
    comparison: Comparison,
    check: Option<Check>,
}

#[derive(Serialize)]
struct Check {
    max_drop: f64,
    only_if_sure: bool,
    passed: bool,
}

pub async fn execute(engine: &Engine, args: Args, output: Output) -> Result<ExitCode> {
    let (a, b) = (
        engine.run(&RunId(args.run.clone())).await?,
        engine.run(&RunId(args.baseline.clone())).await?,
    );
    let comparison = engine.compare(&a, &b).await?;
    let check =
        args.max_drop.map(|margin| check(&args, margin, [&a, &b], &comparison)).transpose()?;
    let checked = Checked { comparison, check };
    if output.json {
        checked
            .comparison
            .warnings
            .iter()
            .for_each(|text| eprintln!("warning: {}", super::printable(text)));
    }
    output.either(&checked, || text(&checked, args.markdown))?;
    Ok(if checked.check.is_none_or(|check| check.passed) {
        ExitCode::SUCCESS
    } else {
        super::NOT_MET.into()
    })
}

/// A check that cannot be made is an error, and never a pass.
fn check(args: &Args, max_drop: f64, runs: [&Run; 2], both: &Comparison) -> Result<Check, Error> {
    if !(max_drop >= 0.0 && max_drop.is_finite()) {
        return Err(Error::Input("--max-drop must be a number, from 0".into()));
    }
    let is_share = matches!(both.metric, Metric::CorrectSecure | Metric::FinalCa);
    if is_share && max_drop >= 1.0 {
        return Err(Error::Input(format!(
            "no run could fail --max-drop {max_drop}, since here it is a fraction; for 5 points, \
             give 0.05"
        )));
    }
    if !both.comparable && both.remedy.is_none() && !args.across_cohorts {
        return Err(Error::Input(format!(
            "{} Add --across-cohorts to check them anyway",
            both.warnings[0]
        )));
    }
    if let Some(run) = runs.iter().find(|run| run.state != RunState::Complete) {
        return Err(Error::Conflict(format!(
            "run {} is {}, so it cannot be checked",
            run.id, run.state
        )));
    }
    if runs[0].id == runs[1].id {
        return Err(Error::Input("a run cannot be checked against itself".into()));
    }
    let holds = |gap: f64| gap >= -max_drop - ROUNDING;
    let (gap, extremes) = match args.only_if_sure {
        true => (
            both.difference.and_then(|gap| gap.high),
            [both.missing.worst_high, both.missing.best_high],
        ),
        false => (both.difference.map(|gap| gap.value), [both.missing.worst, both.missing.best]),
    };
    let passed = holds(gap.ok_or_else(|| {
        Error::Conflict("the runs have too few tasks with verdicts in common to be checked".into())
    })?);
    if extremes.iter().any(|gap| gap.map(holds) != Some(passed)) {
        let can_resume = runs.iter().any(|run| run.provenance == Provenance::Executed);
        let way_out = if can_resume {
            "ask for them again with `turnproof resume`"
        } else {
            "upload the runs with them"
        };
        return Err(Error::Conflict(format!(
            "the missing verdicts could change this check; {way_out}"
        )));
    }
    Ok(Check { max_drop, only_if_sure: args.only_if_sure, passed })
}

fn text(Checked { comparison: both, check }: &Checked, as_markdown: bool) -> String {
    let wording = Wording::of(both.metric);
    let prose = |text: &str| if as_markdown { markdown(text) } else { text.to_owned() };
    let strong = |text: &str| if as_markdown { format!("**{text}**") } else { text.to_owned() };
    let tabled = |first: &str, last: &str, rows: Vec<[String; 4]>| {
        let align = if last.starts_with('>') { ">" } else { "" };
        let headings =
            [first, &format!("{align}{}", both.a.name), &format!("{align}{}", both.b.name), last];
        (!rows.is_empty()).then(|| {
            if as_markdown { markdown_table(headings, rows) } else { table(headings, rows) }
        })
    };
    let check = check.as_ref().map(|check| {
        let (word, is) =
            if check.passed { ("Check passed.", "is not") } else { ("Check failed.", "is") };
        let surely = if check.only_if_sure { " surely" } else { "" };
        format!(
            "{} {}",
            strong(word),
            prose(&format!(
                "{} {is}{surely} more than {} below {}.",
                both.a.name,
                wording.amount(check.max_drop),
                both.b.name
            ))
        )
    });
    let warnings =
        both.warnings.iter().map(|text| format!("{} {}", strong("Warning:"), prose(text)));
    let row = |name: &str, value: fn(&Side) -> String, last: String| {
        [name.to_owned(), value(&both.a), value(&both.b), last]
    };
    let gap = both.difference.map(|gap| {
        format!("{} ({})", (wording.gap)(Some(gap.value)), range(gap.low, gap.high, wording.gap))
    });
    let name = if both.metric == Metric::Mst {
        format!("MST@{}", both.a.metrics.mst.k)
    } else {
        wording.name.into()
    };
    let figures = [
        Some(row(
            &name,
            |side| (Wording::of(side.metrics.headline.metric).value)(side.metrics.headline.value),
            gap.unwrap_or_default(),
        )),
        (both.metric != Metric::CorrectSecure).then(|| {
            row(
                "First draft passes",
                |side| percent(side.metrics.turns.first().and_then(|turn| turn.rate)),
                String::new(),
            )
        }),
        Some(row("Cost", |side| dollars(side.metrics.spending.usage.cost), String::new())),
        (both.metric == Metric::Mst).then(|| {
            row(
                "Cost per sustained turn",
                |side| dollars(side.metrics.spending.cost_per_sustained_turn),
                String::new(),
            )
        }),
        Some(row(
            "Tokens in",
            |side| tokens(side.metrics.spending.usage.tokens.input_tokens),
            String::new(),
        )),
        Some(row(
            "Median reply time",
            |side| seconds(side.metrics.spending.latency.map(|time| time.median_ms)),
            String::new(),
        )),
    ];
    let figures = figures.into_iter().flatten().collect();
    let splits = both.splits.iter().map(|one| {
        let gap = format!("{} ({})", points(one.difference), range(one.low, one.high, points));
        [
            format!(
                "{}: {}",
                words::kind_name(&one.kind),
                one.rate.to_string().replace('_', " and ")
            ),
            count_of(one.a.count, one.a.of),
            count_of(one.b.count, one.b.of),
            gap,
        ]
    });
    let differences = both.differences.iter().map(|one| {
        let mark =
            if one.splits_cohorts && both.remedy.is_none() { "not like for like" } else { "" };
        [
            one.setting.into(),
            one.a.clone().unwrap_or_default(),
            one.b.clone().unwrap_or_default(),
            mark.into(),
        ]
    });
    let parts = [
        Some(prose(&verdict::headline(both))),
        both.remedy.as_ref().map(|_| {
            let (headings, rows) =
                (["What the remedy buys", ">Value", "Basis"], verdict::remedy(both));
            if as_markdown { markdown_table(headings, rows) } else { table(headings, rows) }
        }),
        tabled("Figure", ">Gap (95% interval)", figures).filter(|_| both.shared_tasks > 0),
        (both.shared_tasks > 0).then(|| {
            prose(&format!("{} {}", verdict::solved_by_both(both), verdict::missing(both)))
        }),
        tabled("By kind of request", ">Gap in points", splits.collect()),
        tabled("Set-up", "Note", differences.collect()),
    ];
    check
        .into_iter()
        .chain(warnings)
        .chain(parts.into_iter().flatten())
        .collect::<Vec<_>>()
        .join("\n\n")
}
