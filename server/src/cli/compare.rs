//! The `compare` command.

use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;
use turnproof_app::format::{
    cost, count_of, counted, dollars, percent, points, range, seconds, tokens, turns,
};
use turnproof_app::headline::Wording;
use turnproof_app::{verdict, words};
use turnproof_domain::metrics::{Gap, Metric};
use turnproof_domain::{Comparison, RunId, Side};
use turnproof_engine::Engine;

use super::output::{Output, markdown, markdown_table, table};
use super::renewal::{Check, Tolerance};

#[derive(clap::Args)]
pub struct Args {
    run: String,
    /// The run to set it against. Every difference is RUN minus BASELINE
    baseline: String,
    /// Exit 3 if RUN's headline figure, or its delivered turns, are more than this far below BASELINE's: in turns, instructions, or a fraction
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

pub async fn execute(engine: &Engine, args: Args, output: Output) -> Result<ExitCode> {
    let (a, b) = (
        engine.runs().get(&RunId(args.run.clone())).await?,
        engine.runs().get(&RunId(args.baseline.clone())).await?,
    );
    let comparison = engine.boards().compare(&a, &b, None).await?;
    let Args { only_if_sure, across_cohorts, .. } = args;
    let tolerance =
        args.max_drop.map(|max_drop| Tolerance { max_drop, only_if_sure, across_cohorts });
    let check =
        tolerance.map(|tolerance| Check::of(tolerance, [&a, &b], &comparison)).transpose()?;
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

/// Lists a run's failures of form, if the verdict depends on them.
fn form_failures(side: &Side) -> Option<String> {
    let failures = Some(&side.metrics.form_failures).filter(|_| side.hangs_on_form)?;
    let examples = failures.examples.iter();
    let examples: Vec<_> = examples
        .map(|one| format!("{} at turn {}", words::conversation(&one.key), one.turn))
        .collect();
    Some(format!(
        "{} has {} of form, such as {}. The page /runs/{}?show=form has them all.",
        side.name,
        counted(failures.count, "failure"),
        examples.join("; "),
        side.id
    ))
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
        let figures = match &check.failed_on[..] {
            _ if both.delivered_difference.is_none() => "",
            [] => ", in sustainable or in delivered turns",
            [Metric::Delivered] => " in delivered turns",
            [_] => " in sustainable turns",
            _ => ", in sustainable and in delivered turns",
        };
        let surely = if check.only_if_sure { " surely" } else { "" };
        format!(
            "{} {}",
            strong(word),
            prose(&format!(
                "{} {is}{surely} more than {} below {}{figures}.",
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
    let with_interval = |gap: Gap| {
        format!("{} ({})", (wording.gap)(Some(gap.value)), range(gap.low, gap.high, wording.gap))
    };
    let gap = both.difference.map(with_interval);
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
        if both.metric == Metric::Delivered {
            both.mst_difference.map(|gap| {
                row("Sustainable turns", |side| turns(side.metrics.mst.value), with_interval(gap))
            })
        } else {
            both.delivered_difference.map(|gap| {
                row(
                    "Delivered turns",
                    |side| turns(side.metrics.delivered.and_then(|delivered| delivered.value)),
                    with_interval(gap),
                )
            })
        },
        both.delivered_difference.map(|_| {
            row(
                "Instructions followed",
                |side| percent(side.metrics.adherence.overall.rate),
                String::new(),
            )
        }),
        (![Metric::CorrectSecure, Metric::Delivered].contains(&both.metric)).then(|| {
            row(
                "First draft passes",
                |side| percent(side.metrics.turns.first().and_then(|turn| turn.rate)),
                String::new(),
            )
        }),
        Some(row("Cost", |side| cost(&side.metrics.spending.usage), String::new())),
        (both.metric == Metric::Mst).then(|| {
            row(
                "Cost per sustained turn",
                |side| dollars(side.metrics.spending.cost_per_sustained_turn),
                String::new(),
            )
        }),
        both.delivered_difference.map(|_| {
            row(
                "Cost per delivered turn",
                |side| dollars(side.metrics.spending.cost_per_delivered_turn),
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
    let habits = turnproof_app::test_habits::side_by_side(both).into_iter();
    let habits = habits.map(|(name, [a, b])| [name.to_owned(), a, b, String::new()]);
    let figures = figures.into_iter().flatten().chain(habits).collect();
    let splits = both.splits.iter().map(|one| {
        let gap = format!("{} ({})", points(one.difference), range(one.low, one.high, points));
        [
            format!(
                "{}: {}",
                words::kind_name(&one.kind),
                one.rate.to_string().replace("correct_", "correct and ").replace('_', " ")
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
        form_failures(&both.a).map(|text| prose(&text)),
        form_failures(&both.b).map(|text| prose(&text)),
        both.remedy.as_ref().map(|remedy| {
            let title = verdict::remedy_title(remedy);
            let headings = [&*title, ">Value", "Basis"];
            let rows = verdict::remedy(both);
            if as_markdown { markdown_table(headings, rows) } else { table(headings, rows) }
        }),
        tabled("Figure", ">Gap (95% interval)", figures).filter(|_| both.shared_tasks > 0),
        (both.shared_tasks > 0 && both.shares_a_figure).then(|| {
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
