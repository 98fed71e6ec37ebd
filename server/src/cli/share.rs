//! The `share` commands.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde_json::json;
use turnproof_app::format::day;
use turnproof_domain::{BoardChoice, Error, RunId, Share};
use turnproof_engine::{BUNDLE, Engine, NewShare, RECORD};

use super::output::{Output, table};
use crate::records::freeze;
use crate::v1::{ShareBrief, ShareList};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Freeze one run, two runs compared, or a leaderboard, and print its link
    Create {
        #[arg(value_name = "RUN", num_args = 1..=2, required_unless_present = "cohort")]
        runs: Vec<String>,
        /// The leaderboard of this cohort; `turnproof runs --json` gives its id
        #[arg(long, conflicts_with = "runs", value_name = "ID")]
        cohort: Option<String>,
        #[arg(long, value_name = "TEXT")]
        title: String,
        #[arg(long, value_name = "TEXT")]
        notes: Option<String>,
        /// Let readers see the tasks, replies and failing tests too
        #[arg(long)]
        transcripts: bool,
        #[arg(long, value_name = "N")]
        expires_in_days: Option<u32>,
    },
    /// List the records
    List,
    /// Save a record as FILE.html, or with its data as FILE.zip
    Save { id: String, file: PathBuf },
    /// Close a record's link for good
    Revoke { id: String },
    /// Delete a record
    Delete { id: String },
}

pub async fn execute(engine: &Engine, command: Command, output: Output) -> Result<ExitCode> {
    let origin = origin();
    match command {
        Command::Create { runs, cohort, title, notes, transcripts, expires_in_days } => {
            let leaderboard =
                cohort.map(|id| BoardChoice { cohort: Some(id), ..BoardChoice::default() });
            let new = NewShare {
                runs: runs.into_iter().map(RunId).collect(),
                leaderboard,
                title,
                notes,
                transcripts,
                expires_in_days,
                ..NewShare::default()
            };
            announce(freeze(engine, new).await?, output)?;
        }
        Command::List => {
            let list = ShareList::of(engine, &origin).await?;
            let row = |ShareBrief { share, url }: &ShareBrief| {
                [
                    share.id.clone(),
                    share.title.clone(),
                    share.state.to_string(),
                    day(share.created_at),
                    url.clone(),
                ]
            };
            output.either(&list, || {
                table(["Record", "Title", "State", "Made", "Link"], list.shares.iter().map(row))
            })?;
        }
        Command::Save { id, file } => {
            let name = match file.extension().and_then(|ending| ending.to_str()) {
                Some("html") => RECORD,
                Some("zip") => BUNDLE,
                _ => {
                    return Err(
                        Error::Input("the file's name must end in .html or .zip".into()).into()
                    );
                }
            };
            let content = engine.shares().file(&engine.shares().get(&id).await?, name).await?;
            std::fs::write(&file, content.context("the record has lost that file")?)
                .map_err(|source| Error::io(file.display().to_string(), source))?;
            output.either(&json!({"saved": file}), || format!("Saved {}.", file.display()))?;
        }
        Command::Revoke { id } => {
            let revoked = ShareBrief::of(engine.shares().revoke(&id).await?, &origin);
            output.either(&revoked, || format!("The link to record {id} is closed."))?;
        }
        Command::Delete { id } => {
            engine.shares().delete(&id).await?;
            output.either(&json!({"deleted": id}), || format!("Record {id} is deleted."))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn origin() -> String {
    std::env::var("TURNPROOF_PUBLIC_URL").unwrap_or_default()
}

/// Prints a new record's link.
pub fn announce(share: Share, output: Output) -> std::io::Result<()> {
    let origin = origin();
    let made = ShareBrief::of(share, &origin);
    let place = if origin.is_empty() { " on your server" } else { "" };
    output.either(&made, || format!("Record {} is ready. Open {}{place}", made.share.id, made.url))
}
