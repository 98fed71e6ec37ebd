//! Setting up the log, which goes to standard error.

use std::io::{IsTerminal, stderr};

use tracing_subscriber::EnvFilter;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    /// One object to a line, with a line for each request
    Json,
}

pub fn start(format: Format) {
    let log = |usual: &str| {
        let filter = EnvFilter::try_from_env("TURNPROOF_LOG").unwrap_or_else(|_| usual.into());
        tracing_subscriber::fmt().with_env_filter(filter).with_writer(stderr)
    };
    match format {
        Format::Text => log("warn,turnproof=info,sqlx=error")
            .with_ansi(stderr().is_terminal())
            .with_target(false)
            .without_time()
            .init(),
        Format::Json => {
            log("warn,turnproof=info,request=info,sqlx=error").json().flatten_event(true).init()
        }
    }
}
