//! The one executable: the command line and the web app.

mod cli;
mod examples;
mod listing;
mod records;
mod web;

use std::io::{IsTerminal, stderr};
use std::process::ExitCode;

use clap::Parser;
use tracing_subscriber::EnvFilter;

#[tokio::main]
async fn main() -> ExitCode {
    let filter = EnvFilter::try_from_env("TURNPROOF_LOG")
        .unwrap_or_else(|_| "warn,turnproof=info,sqlx=error".into());
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(stderr)
        .with_ansi(stderr().is_terminal())
        .with_target(false)
        .without_time()
        .init();
    cli::Cli::parse().execute().await
}
