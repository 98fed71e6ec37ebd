//! `compare`, and the renewal check.

use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;
use turnproof_app::format::{count_of, dollars, percent, points, range, seconds, signed, turns};
use turnproof_app::verdict;
use turnproof_domain::{Comparison, Run, RunId, RunState, Side};
use turnproof_engine::{Engine, Error};

use super::output::{Output, markdown, markdown_table, table};

const THRESHOLD_NOT_MET: u8 = 3;
/// A drop of exactly the margin must pass, however it was summed.
const ROUNDING: f64 = 1e-9;

#[derive(clap::Args)]
pub struct Args {
    run: String,
    /// The run to set it against. Every difference is RUN minus BASELINE
    baseline: String,
    /// Exit 3 if RUN's MST is more than this many turns below BASELINE's
    #[arg(long, value_name = "TURNS")]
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
        THRESHOLD_NOT_MET.into()
    })
}

/// A check that cannot be made is an error, and never a pass.
fn check(args: &Args, max_drop: f64, runs: [&Run; 2], both: &Comparison) -> Result<Check, Error> {
    if !(max_drop >= 0.0 && max_drop.is_finite()) {
        return Err(Error::Input("--max-drop must be a number of turns, from 0".into()));
    }
    if !both.comparable && !args.across_cohorts {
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
    let holds = |gap: f64| gap >= -max_drop - ROUNDING;
    let gap = both
        .mst_difference
        .and_then(|gap| if args.only_if_sure { gap.high } else { Some(gap.value) });
    let passed = holds(gap.ok_or_else(|| {
        Error::Conflict("the runs have too few tasks with verdicts in common to be checked".into())
    })?);
    if passed && !args.only_if_sure && !both.missing.worst.is_some_and(holds) {
        return Err(Error::Conflict("the missing verdicts could fail this check; ask for them again with `turnproof resume`".into()));
    }
    Ok(Check { max_drop, only_if_sure: args.only_if_sure, passed })
}

fn text(Checked { comparison: both, check }: &Checked, as_markdown: bool) -> String {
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
                "{} {is}{surely} more than {} turns below {}.",
                both.a.name, check.max_drop, both.b.name
            ))
        )
    });
    let warnings =
        both.warnings.iter().map(|text| format!("{} {}", strong("Warning:"), prose(text)));
    let row = |name: &str, value: fn(&Side) -> String, last: String| {
        [name.to_owned(), value(&both.a), value(&both.b), last]
    };
    let gap = both
        .mst_difference
        .map(|gap| format!("{} ({})", signed(Some(gap.value)), range(gap.low, gap.high, signed)));
    let figures = vec![
        row(
            &format!("MST@{}", both.a.metrics.mst.k),
            |side| turns(side.metrics.mst.value),
            gap.unwrap_or_default(),
        ),
        row(
            "First draft passes",
            |side| percent(side.metrics.turns.first().and_then(|turn| turn.rate)),
            String::new(),
        ),
        row(
            "Last turn passes",
            |side| percent(side.metrics.turns.last().and_then(|turn| turn.rate)),
            String::new(),
        ),
        row("Cost", |side| dollars(side.metrics.spending.usage.cost), String::new()),
        row(
            "Cost per sustained turn",
            |side| dollars(side.metrics.spending.cost_per_sustained_turn),
            String::new(),
        ),
        row(
            "Median reply time",
            |side| seconds(side.metrics.spending.latency.map(|time| time.median_ms)),
            String::new(),
        ),
    ];
    let splits = both.splits.iter().map(|one| {
        let gap = format!("{} ({})", points(one.difference), range(one.low, one.high, points));
        [one.kind.clone(), count_of(one.a.count, one.a.of), count_of(one.b.count, one.b.of), gap]
    });
    let differences = both.differences.iter().map(|one| {
        let mark = if one.splits_cohorts { "not like for like" } else { "" };
        [
            one.setting.into(),
            one.a.clone().unwrap_or_default(),
            one.b.clone().unwrap_or_default(),
            mark.into(),
        ]
    });
    let parts = [
        Some(prose(&verdict::headline(both))),
        tabled("Figure", ">Gap (95% interval)", figures),
        Some(prose(&format!("{} {}", verdict::solved_by_both(both), verdict::missing(both)))),
        tabled("Broke passing code", ">Gap in points", splits.collect()),
        tabled("Set-up", "Note", differences.collect()),
    ];
    check
        .into_iter()
        .chain(warnings)
        .chain(parts.into_iter().flatten())
        .collect::<Vec<_>>()
        .join("\n\n")
}
