//! The `instructions` commands: `add`, `list` and `remove`.

use std::process::ExitCode;

use anyhow::Result;
use turnproof_engine::{Engine, Replacing};
use turnproof_formats::import::Upload;

use super::output::{Output, table};
use crate::v1::{AddedInstructions, InstructionSetList};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the sets of instructions that have been added
    List,
    /// Check and add a set of instructions; see docs/own-tasks.md
    Add {
        file: String,
        /// What to call it [default: the name in the file, or of the file]
        #[arg(long)]
        name: Option<String>,
    },
    /// Remove a set of instructions. Its runs keep their copies
    Remove { name: String },
}

pub async fn execute(engine: &Engine, command: Command, output: Output) -> Result<ExitCode> {
    match command {
        Command::List => {
            let list = InstructionSetList::of(engine).await?;
            let rows =
                list.sets.iter().map(|set| [set.name.clone(), set.instructions.len().to_string()]);
            output.either(&list, || table(["Set", ">Instructions"], rows))?;
        }
        Command::Remove { name } => {
            engine.suites().remove_instructions(&name).await?;
            output
                .either(&serde_json::json!({"removed": name}), || format!("{name} is removed."))?;
        }
        Command::Add { file, name } => {
            let (name, instructions) = engine
                .suites()
                .add_instructions(
                    &Upload::of_file(&file, file.as_ref())?,
                    name.as_deref(),
                    Replacing::Warn,
                )
                .await?;
            let text =
                || format!("{name} is ready. Use it with `turnproof run --instructions {name}`.");
            output.either(&AddedInstructions { name: name.clone(), instructions }, text)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
