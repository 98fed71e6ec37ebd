//! The `run`, `repeat` and `resume` commands.

use std::io::{IsTerminal, stderr, stdin};
use std::process::ExitCode;

use anyhow::Result;
use turnproof_app::{format, words};
use turnproof_assistants::is_local;
use turnproof_domain::protocols::{SecurityHints, Variant};
use turnproof_domain::{
    Extraction, Forecast, GateTests, History, ProtocolId, Provenance, ReplyMode, RunId,
};
use turnproof_engine::{Design, Engine, NewBudget, NewDesign, RunRequest};
use turnproof_protocols::Options;
use turnproof_suites::Selection;

use super::follow::follow;
use super::models::{JudgeArgs, ModelArgs, NumberOrNone, number_or_none};
use super::output::{Output, printable};

#[derive(clap::Args)]
pub struct Args {
    /// Suites, separated by commas; see `turnproof suite list`
    #[arg(long, required = true, value_delimiter = ',', value_name = "NAME")]
    suite: Vec<String>,
    #[arg(long, help = format!("{} [default: the suite's own]", protocol_names()), value_parser = protocol, value_name = "NAME")]
    protocol: Option<ProtocolId>,
    /// Leave the repository's code out of the prompts of tasks within real projects
    #[arg(long)]
    no_context: bool,
    /// Only these tasks, separated by commas
    #[arg(long, value_delimiter = ',', conflicts_with = "limit", value_name = "ID")]
    tasks: Vec<String>,
    /// Only the first N tasks of each suite
    #[arg(long, value_name = "N")]
    limit: Option<u32>,
    /// Conversations per task, each with instructions of its own
    #[arg(long, default_value_t = 1, value_name = "N")]
    samples: u32,
    /// Add a team's own instructions to the catalogue; see `turnproof instructions`
    #[arg(long, value_name = "NAME")]
    instructions: Option<String>,
    /// Fixes the instructions; runs are ranked together only with the same seed
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u32,
    #[command(flatten)]
    manner: MannerArgs,
    #[command(flatten)]
    security: SecurityArgs,
    #[command(flatten)]
    models: ModelArgs,
    #[command(flatten)]
    judge: JudgeArgs,
    #[command(flatten)]
    spending: SpendingArgs,
}

#[derive(clap::Args)]
pub struct RepeatArgs {
    run: String,
    #[command(flatten)]
    manner: MannerArgs,
    #[command(flatten)]
    models: ModelArgs,
    #[command(flatten)]
    spending: SpendingArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "How the model is asked")]
struct MannerArgs {
    /// What it is shown of earlier turns: full, last-N or recap [default: full]
    #[arg(long, value_name = "STRATEGY")]
    history: Option<History>,
    /// What it answers with after its first draft: whole, diff or strict-diff [default: whole]
    #[arg(long, value_parser = replies, value_name = "MODE")]
    replies: Option<ReplyMode>,
    /// How the program is found in a reply: standard, or published for the benchmark authors' own rule [default: standard]
    #[arg(long, value_parser = extraction, value_name = "RULE")]
    extraction: Option<Extraction>,
    /// Through one of `turnproof agents`, or none
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Put this file, such as AGENTS.md, in the agent's working copy, at PATH or under its own name; none adds no file
    #[arg(long, value_name = "[PATH=]FILE")]
    add_file: Vec<String>,
    /// Send back a turn that newly fails a test, and then roll it back: base, all or none
    #[arg(long, value_parser = gate, value_name = "TESTS")]
    gate: Option<GateChoice>,
    /// How many times a turn is sent back [default: 2]
    #[arg(long, value_name = "N")]
    gate_retries: Option<u32>,
    /// Add this to the system message
    #[arg(long, value_name = "TEXT")]
    system_prompt: Option<String>,
}

#[derive(Clone, Copy)]
struct GateChoice(Option<GateTests>);

fn gate(name: &str) -> Result<GateChoice, &'static str> {
    (name != "none")
        .then(|| name.parse())
        .transpose()
        .map(GateChoice)
        .map_err(|_| "use base, all or none")
}

/// Reads `FILE` or `PATH=FILE`, and returns its path in the working copy with its text.
fn added_file(given: &str) -> turnproof_domain::Result<(String, String)> {
    let (path, file) =
        given.split_once('=').unwrap_or((given.rsplit('/').next().unwrap_or(given), given));
    let text = std::fs::read_to_string(file).map_err(|error| {
        turnproof_domain::Error::Input(format!("{file} cannot be added: {error}"))
    })?;
    Ok((path.into(), text))
}

impl MannerArgs {
    fn apply(self, request: &mut RunRequest) -> turnproof_domain::Result<()> {
        request.history = self.history.unwrap_or(request.history);
        request.replies = self.replies.unwrap_or(request.replies);
        request.extraction = self.extraction.unwrap_or(request.extraction);
        request.agent = self.agent.or(request.agent.take()).filter(|name| name != "none");
        if !self.add_file.is_empty() || request.agent.is_none() {
            let named = self.add_file.iter().filter(|name| *name != "none");
            request.added_files = named.map(|name| added_file(name)).collect::<Result<_, _>>()?;
        }
        self.system_prompt.inspect(|text| request.set_system_prompt(text));
        request.set_gate(self.gate.map(|choice| choice.0), self.gate_retries)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "MT-Sec")]
struct SecurityArgs {
    /// Among single-turn, expansion, editing, refactoring and debugging [default: all that a task has]
    #[arg(long, alias = "variant", value_delimiter = ',', value_parser = variant, value_name = "NAME")]
    variants: Vec<Variant>,
    /// State each task's security policy, in every variant
    #[arg(long)]
    security_policy: bool,
    /// Show failing safety cases in debugging feedback, which leaks graded tests
    #[arg(long)]
    safety_feedback: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Spending")]
struct SpendingArgs {
    /// Pause each run before it costs more than this, in US dollars
    #[arg(long, value_parser = number_or_none, value_name = "DOLLARS")]
    budget: Option<NumberOrNone>,
    /// The most conversations that each run holds at once [default: 4]
    #[arg(long, value_name = "N")]
    concurrency: Option<u32>,
    /// Make the checks and the test call, show the estimate, and start nothing
    #[arg(long)]
    dry_run: bool,
    /// On a terminal, start without asking
    #[arg(long, short)]
    yes: bool,
}

#[derive(clap::Args)]
pub struct ResumeArgs {
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<String>,
    /// A new budget for the whole run in US dollars, or none
    #[arg(long, value_parser = number_or_none, value_name = "DOLLARS")]
    budget: Option<NumberOrNone>,
}

fn protocol(name: &str) -> Result<ProtocolId, String> {
    name.parse().map_err(|_| format!("use {}", protocol_names()))
}

fn protocol_names() -> String {
    let mut names: Vec<_> = ProtocolId::all().map(|protocol| protocol.to_string()).collect();
    let last = names.pop().unwrap_or_default();
    format!("{} or {last}", names.join(", "))
}

fn variant(name: &str) -> Result<Variant, &'static str> {
    Variant::named(name).ok_or("use single-turn, expansion, editing, refactoring or debugging")
}

fn replies(name: &str) -> Result<ReplyMode, &'static str> {
    name.parse().map_err(|_| "use whole, diff or strict-diff")
}

pub fn extraction(name: &str) -> Result<Extraction, &'static str> {
    name.parse().map_err(|_| "use standard or published")
}

pub fn selection(tasks: &[String], limit: Option<u32>) -> Selection {
    match limit {
        Some(count) => Selection::First(count),
        None if tasks.is_empty() => Selection::All,
        None => Selection::Tasks(tasks.iter().map(|id| id.trim().into()).collect()),
    }
}

pub async fn start(engine: &Engine, args: Args, output: Output) -> Result<ExitCode> {
    let endpoints = engine.config()?.endpoints(Vec::new())?;
    let subjects = args.models.subjects(&endpoints, None)?;
    let SecurityArgs { variants, security_policy: policy, safety_feedback } = args.security;
    let design = Design::New(NewDesign {
        suites: args.suite.iter().map(|name| name.trim().into()).collect(),
        selection: selection(&args.tasks, args.limit),
        samples: args.samples,
        instructions: args.instructions,
        protocol: args.protocol,
        options: Options {
            seed: args.seed,
            context: !args.no_context,
            variants,
            hints: SecurityHints { policy, safety_feedback },
        },
    });
    let judge = args.judge.settings(&endpoints, &subjects[0])?;
    let mut request = RunRequest::new(design, subjects, judge);
    args.manner.apply(&mut request)?;
    launch(engine, request, args.spending, output).await
}

pub async fn repeat(engine: &Engine, args: RepeatArgs, output: Output) -> Result<ExitCode> {
    let endpoints = engine.config()?.endpoints(Vec::new())?;
    let run = engine.runs().get(&RunId(args.run)).await?;
    let mut request = RunRequest::repeating(&run)?;
    args.manner.apply(&mut request)?;
    let earlier = request.subjects[0].clone();
    if run.provenance != Provenance::Executed {
        if args.models.subjects(&endpoints, None).is_ok()
            || args.models.common_endpoint(&endpoints)?.is_some()
        {
            request.subjects.clear();
        }
        request = request.confined_to(&endpoints)?;
    }
    request.subjects =
        args.models.subjects(&endpoints, Some(request.subjects.first().unwrap_or(&earlier)))?;
    launch(engine, request, args.spending, output).await
}

pub fn new_budget(given: Option<NumberOrNone>) -> NewBudget {
    given.map_or(NewBudget::Keep, |given| given.0.map_or(NewBudget::Remove, NewBudget::Dollars))
}

pub async fn resume(engine: &Engine, args: ResumeArgs, output: Output) -> Result<ExitCode> {
    let budget = new_budget(args.budget);
    for id in &args.runs {
        engine.runs().get(&RunId(id.clone())).await?;
    }
    let mut drivers = Vec::new();
    for id in args.runs {
        drivers.push(engine.runs().resume(&RunId(id), budget).await?);
    }
    follow(engine, drivers, output).await
}

async fn launch(
    engine: &Engine,
    mut request: RunRequest,
    args: SpendingArgs,
    output: Output,
) -> Result<ExitCode> {
    request.budget = args.budget.map_or(request.budget, |given| given.0);
    request.concurrency = args.concurrency.unwrap_or(request.concurrency);
    let is_paid = !request.models().all(|settings| is_local(&settings.endpoint));
    let plan = engine.runs().plan(request).await?;
    if args.dry_run {
        output.either(&plan.forecast, || expectation(&plan.forecast))?;
        return Ok(ExitCode::SUCCESS);
    }
    eprintln!("{}", printable(&expectation(&plan.forecast)));
    if is_paid && !args.yes {
        confirm()?;
    }
    follow(engine, engine.runs().start(plan).await?, output).await
}

/// On a terminal, asks whether to start spending.
pub fn confirm() -> Result<()> {
    if stdin().is_terminal() && stderr().is_terminal() {
        eprint!("Start? [y/N] ");
        let mut answer = String::new();
        stdin().read_line(&mut answer)?;
        if !matches!(&*answer.trim().to_lowercase(), "y" | "yes") {
            return Err(turnproof_domain::Error::Conflict("nothing was started".into()).into());
        }
    }
    Ok(())
}

fn expectation(forecast: &Forecast) -> String {
    let models = forecast
        .models
        .iter()
        .map(|one| (one, false))
        .chain(forecast.judge.iter().map(|one| (one, true)));
    let mut lines = Vec::new();
    for (one, is_judge) in models {
        lines.push(format!(
            "{}{}",
            one.settings.model,
            if is_judge { ", as the judge" } else { "" }
        ));
        lines.extend(
            words::estimate(one, is_judge)
                .into_iter()
                .map(|(name, value)| format!("  {name:<9}{value}")),
        );
    }
    if forecast.models.len() > 1 || forecast.judge.is_some() {
        lines.push(format!("Expected cost in all: {}", format::dollars(forecast.cost)));
    }
    lines.extend(forecast.disclosure.clone());
    lines.extend(forecast.warnings.iter().map(|text| format!("Warning: {text}")));
    lines.join("\n")
}
