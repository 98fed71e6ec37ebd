//! `run` and `resume`.

use std::convert::Infallible;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use turnproof_domain::{
    JudgeScope, JudgeSettings, ModelSettings, Progress, Protocol, Provider, Run, RunId, RunState,
};
use turnproof_engine::{Engine, Lease, RunRequest, Selection, endpoint};

use super::output::{Meter, Output, printable};
use super::{interruption, report};
use crate::listing::RunList;

/// How long an interrupted run waits for the replies that it has already paid for.
const GRACE: Duration = Duration::from_secs(10);
const REFRESH: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Args {
    /// Suites, separated by commas; see `turnproof suite list`
    #[arg(long, required = true, value_delimiter = ',', value_name = "NAME")]
    suite: Vec<String>,
    /// The model's name, as its server knows it
    #[arg(long, value_name = "NAME")]
    model: String,
    /// The server's address, ending in /v1
    #[arg(long, value_name = "URL")]
    base_url: String,
    /// The wire format; openai means any compatible server
    #[arg(long, default_value = "openai", value_parser = provider, value_name = "NAME")]
    provider: Provider,
    /// The environment variable that holds the key [default: OPENAI_API_KEY, for OpenAI and this machine]
    #[arg(long, value_name = "VARIABLE")]
    api_key_env: Option<String>,
    /// How the conversations are held
    #[arg(long, default_value = "codechat", value_parser = protocol, value_name = "NAME")]
    protocol: Protocol,
    /// Only these tasks, separated by commas
    #[arg(long, value_delimiter = ',', conflicts_with = "limit", value_name = "ID")]
    tasks: Vec<String>,
    /// Only the first N tasks of each suite
    #[arg(long, value_name = "N")]
    limit: Option<u32>,
    /// Add a team's own instructions to the catalogue; see `turnproof instructions`
    #[arg(long, value_name = "NAME")]
    instructions: Option<String>,
    /// Fixes the instructions; runs are ranked together only with the same seed
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u32,
    /// Conversations held at once
    #[arg(long, default_value_t = RunRequest::DEFAULT_CONCURRENCY, value_name = "N")]
    concurrency: u32,
    /// The longest reply, in tokens [default: the server's own limit]
    #[arg(long, value_name = "N")]
    max_tokens: Option<u32>,
    /// How long one call may take
    #[arg(long, default_value_t = ModelSettings::TIMEOUT_SECONDS, value_name = "SECONDS")]
    timeout: u32,
    /// A model that decides the instructions that have no syntax rule
    #[arg(long, value_name = "NAME", help_heading = "Judge")]
    judge_model: Option<String>,
    /// The judge's server [default: --base-url]
    #[arg(long, requires = "judge_model", value_name = "URL", help_heading = "Judge")]
    judge_base_url: Option<String>,
    /// The environment variable that holds the key for --judge-base-url
    #[arg(long, requires = "judge_base_url", value_name = "VARIABLE", help_heading = "Judge")]
    judge_api_key_env: Option<String>,
    /// Let the judge decide every instruction, as in the paper
    #[arg(long, requires = "judge_model", help_heading = "Judge")]
    judge_all: bool,
}

fn provider(name: &str) -> Result<Provider, &'static str> {
    name.parse().map_err(|_| "this version speaks only the openai format")
}

fn protocol(name: &str) -> Result<Protocol, &'static str> {
    name.parse().map_err(|_| "this version has only the codechat protocol")
}

pub async fn start(engine: &Engine, args: Args, output: Output) -> Result<ExitCode> {
    let (Provider::Openai, Protocol::Codechat) = (args.provider, args.protocol);
    let own = endpoint(&args.base_url, args.api_key_env)?;
    let judges =
        args.judge_base_url.map(|url| endpoint(&url, args.judge_api_key_env)).transpose()?;
    let settings = |endpoint, model| ModelSettings {
        timeout_seconds: args.timeout,
        ..ModelSettings::new(endpoint, model)
    };
    let trimmed = |list: Vec<String>| list.iter().map(|item| item.trim().to_owned()).collect();
    let request = RunRequest {
        suites: trimmed(args.suite),
        selection: match args.limit {
            Some(count) => Selection::First(count),
            None if args.tasks.is_empty() => Selection::All,
            None => Selection::Tasks(trimmed(args.tasks)),
        },
        judge: args.judge_model.map(|model| JudgeSettings {
            model: settings(judges.unwrap_or_else(|| own.clone()), model),
            scope: if args.judge_all { JudgeScope::All } else { JudgeScope::Rest },
        }),
        subject: ModelSettings { max_tokens: args.max_tokens, ..settings(own, args.model) },
        instructions: args.instructions,
        seed: args.seed,
        concurrency: args.concurrency,
    };
    follow(engine, engine.start(request).await?, output).await
}

pub async fn resume(engine: &Engine, id: &RunId, output: Output) -> Result<ExitCode> {
    follow(engine, engine.resume(id).await?, output).await
}

async fn follow(engine: &Engine, lease: Lease, output: Output) -> Result<ExitCode> {
    let run = lease.run().clone();
    eprintln!("Run {}: {} on {}", run.id, run.model, run.cohort().title);
    let meter = Meter::new("turns");
    let mut driving = tokio::spawn(lease.drive());
    tokio::select! {
        driven = &mut driving => drop(driven??),
        Err(error) = show_progress(engine, &run, &meter) => return Err(error),
        interrupted = interruption() => {
            interrupted?;
            engine.pause(&run.id, "it was interrupted").await?;
            meter.0.suspend(|| eprintln!("Pausing. Interrupt again to drop the replies on their way."));
            tokio::select! {
                _ = tokio::time::timeout(GRACE, &mut driving) => {}
                _ = interruption() => {}
            }
            driving.abort();
        }
    }
    drop(meter);

    let run = engine.run(&run.id).await?;
    let report = engine.report(run.clone()).await?;
    output.either(&RunList::of(engine, vec![run.clone()], Vec::new()).await?, || {
        report::text(&report)
    })?;
    let progress = Progress::of(&report.metrics);
    if run.state != RunState::Complete {
        let why = printable(run.state_reason.as_deref().unwrap_or_default());
        eprintln!("Paused: {why}\nGo on with `turnproof resume {}`.", run.id);
        return Ok(ExitCode::FAILURE);
    }
    if let Some(why) = &run.state_reason {
        eprintln!("The missing turns could not be asked again: {}", printable(why));
        return Ok(ExitCode::FAILURE);
    }
    if progress.graded() < progress.planned {
        let missing = progress.planned - progress.graded();
        eprintln!(
            "{missing} turns have no verdict. Ask for them again with `turnproof resume {}`.",
            run.id
        );
    }
    Ok(ExitCode::SUCCESS)
}

async fn show_progress(engine: &Engine, run: &Run, meter: &Meter) -> Result<Infallible> {
    if meter.0.is_hidden() {
        return std::future::pending().await;
    }
    loop {
        let progress = Progress::of(&engine.store().summary(run).await?.metrics);
        meter.0.set_message(format!("({} passed, {} failed)", progress.passed, progress.failed));
        meter.show(progress.graded() as usize, progress.planned as usize);
        tokio::time::sleep(REFRESH).await;
    }
}
