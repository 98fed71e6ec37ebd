//! The one executable: the command line and the web app.

mod cli;
mod examples;
mod public_results;
mod records;
mod style;
mod v1;
mod web;

use std::process::ExitCode;

/// Rendering a page makes many small allocations, for which the system's allocator is slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> ExitCode {
    cli::Cli::from_arguments().execute().await
}
