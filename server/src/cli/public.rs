//! The `public` commands.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use turnproof_app::format::count_of;
use turnproof_domain::PublicResults;
use turnproof_engine::Engine;

use super::output::{Output, ProgressMeter};
use super::runs;
use crate::public_results;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the published results, and how many of their models are here
    List,
    /// Add published results, downloading and grading them where they are replies
    Add {
        /// evocode-bench or codeif-bench
        #[arg(value_parser = source)]
        name: PublicResults,
        /// Download only these models, separated by commas
        #[arg(long, value_delimiter = ',', value_name = "NAME")]
        models: Vec<String>,
    },
}

fn source(name: &str) -> Result<PublicResults, &'static str> {
    name.parse().map_err(|_| "use evocode-bench or codeif-bench")
}

pub async fn execute(engine: &Engine, command: Command, output: Output) -> Result<ExitCode> {
    match command {
        Command::Add { name, models } => {
            let meter = ProgressMeter::new("models");
            let runs =
                public_results::add(engine, name, &models, &|done, total| meter.show(done, total))
                    .await?;
            drop(meter);
            let notices =
                [name.credit()].into_iter().chain(runs.iter().find_map(|run| run.how_collected()));
            let notices = notices.map(String::from).collect();
            runs::show(engine, runs, notices, output).await
        }
        Command::List => {
            let runs = engine.runs().list().await?;
            let added = |source| {
                runs.iter().filter(|run| run.manifest.published == Some(source)).count() as u32
            };
            let entry = |source: PublicResults| json!({"name": source, "title": source.title(), "models": source.model_count(), "added": added(source), "credit": source.credit()});
            let paragraph = |source: PublicResults| {
                format!(
                    "{source}: {} models are here.\n{}",
                    count_of(added(source), source.model_count()),
                    source.credit()
                )
            };
            let list = json!({"public": PublicResults::all().map(entry).collect::<Vec<_>>()});
            output.either(&list, || {
                PublicResults::all().map(paragraph).collect::<Vec<_>>().join("\n\n")
            })?;
            Ok(ExitCode::SUCCESS)
        }
    }
}
