//! The `review` commands.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;
use turnproof_app::format::{count, day, dollars, monthly, range, score};
use turnproof_app::headline::Wording;
use turnproof_app::{recommendation, words};
use turnproof_domain::review::{Cell, MustHave, ReviewEstimate, Scorecard};
use turnproof_domain::{Error, RunState};
use turnproof_engine::{Engine, NewShare, ReviewRecord};
use turnproof_formats::import::Upload;

use super::follow::drive;
use super::models::{NumberOrNone, number_or_none};
use super::output::{Output, printable, table};
use super::run::{confirm, new_budget};
use crate::records::freeze;
use crate::v1::{NewReview, ReviewList};

const MAX_FILE_BYTES: usize = 1 << 20;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Set the candidates, benchmarks and criteria from a TOML file; see docs/reviews.md
    Create {
        file: PathBuf,
        /// Hold it against this earlier review, as at a renewal
        #[arg(long, value_name = "REVIEW")]
        repeats: Option<String>,
    },
    /// Start every run that a review lacks, and go on with its paused ones
    Run {
        review: String,
        /// A new budget for the whole review in US dollars, or none
        #[arg(long, value_parser = number_or_none, value_name = "DOLLARS")]
        budget: Option<NumberOrNone>,
        /// Make the checks and the test calls, show the estimate, and start nothing
        #[arg(long)]
        dry_run: bool,
        /// On a terminal, start without asking
        #[arg(long, short)]
        yes: bool,
    },
    /// Show a review's scorecard
    Show { review: String },
    /// List the reviews, newest first
    List,
    /// Sign a review's scorecard as it now stands
    Sign {
        review: String,
        #[arg(long, value_name = "TEXT")]
        name: String,
        #[arg(long, value_name = "TEXT")]
        position: Option<String>,
    },
    /// Freeze a signed review as a record, and print its link
    Freeze {
        review: String,
        /// Let readers see one turn at which each candidate broke the code
        #[arg(long)]
        breakages: bool,
        /// Let readers see every task, reply and failing test
        #[arg(long)]
        transcripts: bool,
        #[arg(long, value_name = "TEXT")]
        notes: Option<String>,
        #[arg(long, value_name = "N")]
        expires_in_days: Option<u32>,
    },
}

/// A scorecard with its id and its answer first, as `--json` prints it.
#[derive(Serialize)]
struct Shown<'a> {
    id: &'a str,
    answer: String,
    warnings: Vec<String>,
    #[serde(flatten)]
    card: &'a Scorecard,
}

pub async fn execute(engine: &Engine, command: Command, output: Output) -> Result<ExitCode> {
    let reviews = engine.reviews();
    let show = async |id: &str| {
        let card = reviews.scorecard(id).await?;
        let shown = Shown {
            id,
            answer: recommendation::answer(&card),
            warnings: recommendation::warnings(&card),
            card: &card,
        };
        output.either(&shown, || text(&shown))?;
        Ok(ExitCode::SUCCESS)
    };
    match command {
        Command::Create { file, repeats } => {
            let mut new = read(&file)?;
            new.repeats = repeats.or(new.repeats);
            let review = new.create(engine, &engine.config()?.endpoints(Vec::new())?).await?;
            if review.runs.len() < review.plan.candidates.len() * review.plan.benchmarks.len() {
                eprintln!(
                    "See its estimate, and start it, with `turnproof review run {}`.",
                    review.id
                );
            }
            show(&review.id).await
        }
        Command::Run { review, budget, dry_run, yes } => {
            let launch = reviews
                .plan(&review, new_budget(budget), &engine.config()?.endpoints(Vec::new())?)
                .await?;
            let expected = expectation(&reviews.scorecard(&review).await?, &launch.estimate);
            if dry_run {
                output.either(&launch.estimate, || expected)?;
                return Ok(ExitCode::SUCCESS);
            }
            eprintln!("{}", printable(&expected));
            if !yes {
                confirm()?;
            }
            let mut stopped = drive(engine, reviews.start(launch).await?).await?;
            stopped.retain(|run| run.state != RunState::Complete);
            show(&review).await?;
            for run in &stopped {
                eprintln!(
                    "Run {} is {}: {}",
                    run.id,
                    run.state,
                    printable(run.state_reason.as_deref().unwrap_or("a user asked for it"))
                );
            }
            if stopped.is_empty() {
                return Ok(ExitCode::SUCCESS);
            }
            eprintln!(
                "Go on with `turnproof review run {review}`, which shares out what is left of the budget."
            );
            Ok(ExitCode::FAILURE)
        }
        Command::Show { review } => show(&review).await,
        Command::List => {
            let list = ReviewList { reviews: reviews.list().await? };
            let row = |card: &Scorecard| {
                let review = &card.review;
                [
                    review.id.clone(),
                    review.title.clone(),
                    day(review.criteria[0].at),
                    recommendation::in_brief(card, &card.decision),
                ]
            };
            output.either(&list, || {
                table(["Review", "Title", "Begun", "As it stands"], list.reviews.iter().map(row))
            })?;
            Ok(ExitCode::SUCCESS)
        }
        Command::Sign { review, name, position } => {
            let version = reviews.scorecard(&review).await?.version;
            reviews.sign(&review, &version.0, &name, position.as_deref()).await?;
            show(&review).await
        }
        Command::Freeze { review, breakages, transcripts, notes, expires_in_days } => {
            let title = reviews.get(&review).await?.title;
            let review = Some(ReviewRecord { id: review, breakages });
            let new = NewShare {
                review,
                title,
                notes,
                transcripts,
                expires_in_days,
                ..NewShare::default()
            };
            super::share::announce(freeze(engine, new).await?, output)?;
            Ok(ExitCode::SUCCESS)
        }
    }
}

fn read(file: &Path) -> turnproof_domain::Result<NewReview> {
    let name = file.display().to_string();
    let text = Upload::of_file(&name, file)?.whole_text(MAX_FILE_BYTES)?;
    toml::from_str(&text).map_err(|error| {
        Error::Input(format!("{name}: {}", words::clipped(error.to_string().trim(), 600)))
    })
}

fn expectation(card: &Scorecard, estimate: &ReviewEstimate) -> String {
    let rows = estimate.runs.iter().map(|run| {
        let suite = recommendation::suite(card, run.benchmark).into();
        [
            card.rows[run.candidate].name.clone(),
            suite,
            count(run.forecast.conversations),
            dollars(run.forecast.cost),
        ]
    });
    let mut lines = Vec::new();
    if !estimate.runs.is_empty() {
        lines.push(table(["Candidate", "Suite", ">Conversations", ">Cost"], rows));
        lines.push(format!("Expected cost in all: {}", dollars(estimate.cost)));
    }
    lines.extend(
        (estimate.resumed > 0).then(|| format!("Paused runs that go on: {}", estimate.resumed)),
    );
    lines.extend(
        estimate.budget_left.map(|left| format!("Left of the budget: {}", dollars(Some(left)))),
    );
    lines.extend(estimate.warnings.iter().map(|text| format!("Warning: {text}")));
    lines.join("\n")
}

fn text(Shown { id, answer, warnings, card }: &Shown<'_>) -> String {
    let must_have = |state: Option<MustHave>| {
        state
            .map(|state| {
                format!(", must-have {}", recommendation::must_have(state).1.to_lowercase())
            })
            .unwrap_or_default()
    };
    let cell = |cell: &Cell| match cell.headline {
        Some(figure) => {
            let show = Wording::of(figure.metric).value;
            let attached = if cell.attached { ", attached" } else { "" };
            format!(
                "{} ({}){}{attached}",
                show(figure.value),
                range(figure.low, figure.high, show),
                must_have(cell.must_have)
            )
        }
        None => cell.state.to_string().replace('_', " "),
    };
    let row = |candidate: usize| {
        let row = &card.rows[candidate];
        let overall = row.overall.map_or(score(None), |one| {
            format!("{} ({})", score(Some(one.value)), range(one.low, one.high, score))
        });
        let cost = monthly(row.cost.dollars) + &must_have(row.cost.must_have);
        [row.name.clone(), overall]
            .into_iter()
            .chain(row.cells.iter().map(cell))
            .chain([cost])
            .collect::<Vec<_>>()
    };
    let suites = card.review.plan.benchmarks.iter().map(|one| one.suite.as_str());
    let headings: Vec<_> =
        ["Candidate", "Overall"].into_iter().chain(suites).chain(["Cost a month"]).collect();
    let mut parts = vec![
        format!("Review {id}: {}", card.review.title),
        answer.clone(),
        table(headings, card.order().into_iter().map(row)),
    ];
    let notes = recommendation::weighting(card)
        .into_iter()
        .chain(warnings.iter().map(|text| format!("Warning: {text}")));
    let signed = card.signatures().map(|one| format!("Signed by {} on {}.", one.name, day(one.at)));
    parts.extend(notes.chain(signed).reduce(|a, b| format!("{a}\n{b}")));
    parts.join("\n\n")
}
