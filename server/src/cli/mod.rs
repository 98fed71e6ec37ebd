//! The command line. `docs/commands.md` is its manual.

mod accounts;
mod choices;
mod compare;
mod doctor;
mod follow;
mod from_repo;
mod gate;
mod import;
mod instructions;
mod logs;
mod models;
mod operations;
mod output;
mod price;
mod public;
mod renewal;
mod report;
mod review;
mod run;
mod runs;
mod serve;
mod share;
mod signals;
mod suite;

use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use turnproof_domain::{Error, Extraction, RunId};
use turnproof_engine::{Actor, Engine};
use turnproof_formats::export::{ExportFormat, RunTable};

use output::{Output, printable};

const BAD_INPUT: u8 = 2;
/// The exit status when the gate finds a regression, or a comparison misses its threshold.
const NOT_MET: u8 = 3;

/// Measures how long coding assistants keep code working over follow-up requests.
#[derive(Parser)]
#[command(name = "turnproof", version)]
pub struct Cli {
    /// Where runs are kept [default: the platform's data folder]
    #[arg(long, global = true, env = "TURNPROOF_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// Print one JSON value on standard output
    #[arg(long, global = true)]
    json: bool,
    /// The form of the log, on standard error
    #[arg(
        long,
        global = true,
        env = "TURNPROOF_LOG_FORMAT",
        default_value = "text",
        hide_short_help = true,
        value_name = "FORMAT"
    )]
    log_format: logs::Format,
    #[command(flatten)]
    broker: operations::BrokerArgs,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Serve the web app
    Serve(serve::Args),
    /// List, add or check suites of tasks, or derive turns for them
    #[command(subcommand)]
    Suite(suite::Command),
    /// Hold conversations with a model, and grade every turn
    Run(Box<run::Args>),
    /// Hold a run's conversations again, with its model or with others
    Repeat(Box<run::RepeatArgs>),
    /// List the model servers that can be chosen by name
    Endpoints,
    /// List the coding agents that a run can go through
    Agents,
    /// List or edit what tokens cost
    #[command(subcommand)]
    Price(price::Command),
    /// Add or list a team's own instructions
    #[command(subcommand)]
    Instructions(instructions::Command),
    /// List the runs, newest first
    Runs(runs::ListArgs),
    /// Label, annotate or archive a run
    Edit(runs::EditArgs),
    /// Delete a run and its replies, for good
    Delete { run: String },
    /// Go on with a paused run, or ask again where the provider failed
    Resume(run::ResumeArgs),
    /// Stop sending for a run, whichever process drives it
    Pause { run: String },
    /// Stop a run for good, and keep what it has stored
    Cancel { run: String },
    /// Import turn files, exports or other tools' results, as one run per model
    Import(import::Args),
    /// Grade a run's stored replies again, without the model
    Grade {
        run: String,
        /// How the program is found in a reply: standard, or published for the benchmark authors' own rule [default: as before]
        #[arg(long, value_parser = run::extraction, value_name = "RULE")]
        extraction: Option<Extraction>,
    },
    /// Show a run's figures
    Report { run: String },
    /// Say which of two runs keeps code working longer, or check one against a baseline
    Compare(compare::Args),
    /// Put candidates through several benchmarks, and weigh them by criteria set beforehand
    #[command(subcommand)]
    Review(review::Command),
    /// List or add the results that others have published
    #[command(subcommand)]
    Public(public::Command),
    /// Guard a repository's own tests against regressions
    #[command(subcommand)]
    Gate(gate::Command),
    /// Freeze results as records, with links that need no account
    #[command(subcommand)]
    Share(share::Command),
    /// Write a run to standard output, one row per turn
    Export {
        run: String,
        /// jsonl or csv
        #[arg(long, default_value_t)]
        format: ExportFormat,
        /// In place of the turns: curves, contingency, regression, instructions, failures, conversations, usage, following, types, variants or weaknesses
        #[arg(long, value_name = "NAME")]
        table: Option<RunTable>,
    },
    /// Grade for a server, from a NATS queue
    Worker(operations::WorkerArgs),
    /// Copy the database, even while it is in use
    Backup {
        /// A new file, or a folder [default: backups/ in the data folder]
        file: Option<PathBuf>,
    },
    /// Make a new data folder from a backup
    Restore { file: PathBuf },
    /// Manage the accounts
    #[command(subcommand)]
    User(accounts::UserCommand),
    /// Manage the API tokens
    #[command(subcommand)]
    Token(accounts::TokenCommand),
    /// Show who started, changed, shared or deleted what, newest first
    Audit {
        #[arg(long, default_value_t = 100, value_name = "N")]
        limit: u32,
    },
    /// List the server's routes, and who may use each
    Routes,
    /// Say what this host lacks, and how to get it
    Doctor {
        /// Install the pinned Python packages now, instead of on first need
        #[arg(long)]
        install: bool,
        /// With --install, also fetch these projects, which repository tasks are within
        #[arg(long, requires = "install", value_delimiter = ',', value_name = "NAME")]
        projects: Vec<String>,
    },
}

impl Cli {
    /// Parses the command line. Exits the process on bad usage, and after showing help.
    pub fn from_arguments() -> Self {
        Self::try_parse().unwrap_or_else(|error| {
            let mut own = std::env::args_os().take_while(|word| word != "--");
            let output = Output { json: error.use_stderr() && own.any(|word| word == "--json") };
            output.error("bad_input", error.to_string().trim_start_matches("error: ").trim_end());
            error.exit()
        })
    }

    pub async fn execute(self) -> ExitCode {
        let log_format = self.log_format;
        logs::start(log_format);
        let output = Output { json: self.json };
        let error = match self.dispatch(output).await {
            Ok(status) => return status,
            Err(error) => error,
        };
        let closed = |cause: &(dyn std::error::Error + 'static)| {
            cause
                .downcast_ref::<std::io::Error>()
                .is_some_and(|io| io.kind() == ErrorKind::BrokenPipe)
        };
        // A broken pipe is not an error: the reader has all that it wants, as with `| head`.
        if error.chain().any(closed) {
            return ExitCode::SUCCESS;
        }
        match log_format {
            logs::Format::Text => eprintln!("error: {}", printable(&error.to_string())),
            logs::Format::Json => tracing::error!("{error}"),
        }
        let code = match error.downcast_ref() {
            Some(turnproof_gate::Error::Input(_)) => "bad_input",
            Some(turnproof_gate::Error::Runner(_)) => "no_verdict",
            _ => error.downcast_ref().map_or("internal", Error::code),
        };
        output.error(code, &error.to_string());
        if matches!(code, "bad_input" | "not_found") { BAD_INPUT.into() } else { ExitCode::FAILURE }
    }

    async fn dispatch(self, output: Output) -> Result<ExitCode> {
        let data_dir = self.data_dir.or_else(|| Some(dirs::data_dir()?.join("turnproof")));
        let data_dir = data_dir
            .ok_or_else(|| Error::Input("there is no home folder; give --data-dir".into()))?;
        let broker = self.broker.broker();
        let open = async || {
            Ok::<_, Error>(
                Engine::open(&data_dir, Actor::CommandLine).await?.grading_on(broker.clone()),
            )
        };
        match self.command {
            Command::Serve(_) | Command::Worker(_) | Command::Export { .. } if output.json => {
                Err(Error::Input("this command has no --json form".into()).into())
            }
            Command::Doctor { install, projects } => {
                doctor::examine(&data_dir, install, &projects, output).await
            }
            Command::Serve(args) => serve::serve(open().await?, args).await,
            Command::Suite(command) => suite::execute(&open().await?, command, output).await,
            Command::Run(args) => run::start(&open().await?, *args, output).await,
            Command::Instructions(command) => {
                instructions::execute(&open().await?, command, output).await
            }
            Command::Runs(args) => runs::list(&open().await?, args, output).await,
            Command::Edit(args) => runs::edit(&open().await?, args, output).await,
            Command::Delete { run } => runs::delete(&open().await?, &RunId(run), output).await,
            Command::Repeat(args) => run::repeat(&open().await?, *args, output).await,
            Command::Resume(args) => run::resume(&open().await?, args, output).await,
            Command::Pause { run } => runs::pause(&open().await?, &RunId(run), output).await,
            Command::Cancel { run } => runs::cancel(&open().await?, &RunId(run), output).await,
            Command::Compare(args) => compare::execute(&open().await?, args, output).await,
            Command::Review(command) => review::execute(&open().await?, command, output).await,
            Command::Public(command) => public::execute(&open().await?, command, output).await,
            Command::Share(command) => share::execute(&open().await?, command, output).await,
            Command::User(command) => accounts::user(&open().await?, command, output).await,
            Command::Token(command) => accounts::token(&open().await?, command, output).await,
            Command::Audit { limit } => accounts::audit(&open().await?, limit, output).await,
            Command::Gate(command) => gate::execute(command, output),
            Command::Worker(args) => operations::worker(broker.clone(), args).await,
            Command::Backup { file } => operations::backup(&data_dir, file, output).await,
            Command::Restore { file } => operations::restore(&file, &data_dir, output).await,
            Command::Routes => accounts::routes(output),
            Command::Agents => choices::agents(&open().await?, output),
            Command::Endpoints => choices::endpoints(&open().await?, output),
            Command::Price(command) => price::execute(&open().await?, command, output).await,
            Command::Import(args) => import::execute(&open().await?, args, output).await,
            Command::Grade { run, extraction } => {
                runs::grade(&open().await?, &RunId(run), extraction, output).await
            }
            Command::Report { run } => report::show(&open().await?, &RunId(run), output).await,
            Command::Export { run, format, table } => {
                runs::export(&open().await?, &RunId(run), format, table).await
            }
        }
    }
}
