//! A team's own instructions, which join the catalogue in the runs that name them.

use serde::Deserialize;
use turnproof_domain::text::clipped;
use turnproof_domain::{Instruction, Operation, PythonEnv, Rules, Scope, check_name};
use turnproof_protocols::instructions::Catalogue;
use turnproof_sandbox::{Error as SandboxError, Sandbox};

use super::own_suite::definition_name;
use super::{MAX_DEFINITION_BYTES, Replacing};
use crate::{Engine, Error, Result, Upload};

const MAX_INSTRUCTIONS: usize = 500;
const MAX_TEXT_CHARS: usize = 2000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    name: Option<String>,
    instruction: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    id: String,
    scope: Scope,
    operation: Operation,
    text: String,
    applies: Option<String>,
    followed: Option<String>,
}

impl Engine {
    /// Checks and stores a set of instructions, and returns its name and size.
    pub async fn add_own_instructions(
        &self,
        file: &Upload,
        name: Option<&str>,
        replacing: Replacing,
    ) -> Result<(String, usize)> {
        let parsed: File =
            toml::from_str(&file.whole_text(MAX_DEFINITION_BYTES)?).map_err(|error| {
                Error::Input(format!("{}: {}", file.name, clipped(error.to_string().trim(), 600)))
            })?;
        let name = definition_name(name.or(parsed.name.as_deref()), file)?;
        if !(1..=MAX_INSTRUCTIONS).contains(&parsed.instruction.len()) {
            return Err(Error::Input(format!(
                "{} must have from 1 to {MAX_INSTRUCTIONS} instructions",
                file.name
            )));
        }
        let sandbox = self.runtimes.python.get(PythonEnv::Bare).await?.sandbox();
        let (mut sound, mut problems) = (Vec::new(), Vec::new());
        for entry in parsed.instruction {
            let id = clipped(&entry.id, 60);
            match vet(entry, &sound, sandbox).await {
                Ok(instruction) => sound.push(instruction),
                Err(SandboxError::Rejected(why)) => problems.push(format!("{id}: {why}")),
                Err(error) => return Err(error.into()),
            }
        }
        if !problems.is_empty() {
            return Err(Error::Input(format!(
                "{} was not added:\n{}",
                file.name,
                problems.join("\n")
            )));
        }
        let stored = self.store.instruction_sets().await?;
        let differs = stored.iter().any(|(known, all)| *known == name && *all != sound);
        let action = replacing.admit(&format!("set of instructions {name}"), differs)?;
        self.store.add_instructions(&name, &sound).await?;
        self.record(action, format!("instructions {name}")).await?;
        Ok((name, sound.len()))
    }

    pub(crate) async fn own_instructions(
        &self,
        name: Option<&str>,
        has_judge: bool,
    ) -> Result<Vec<Instruction>> {
        let Some(name) = name else { return Ok(Vec::new()) };
        let found =
            self.store.instruction_sets().await?.into_iter().find(|(known, _)| known == name);
        let (_, instructions) = found.ok_or_else(|| {
            Error::Input(format!(
                "there are no instructions named {name:?}; add them with `turnproof instructions \
                 add`"
            ))
        })?;
        if !has_judge && instructions.iter().all(|one| one.rules.is_none()) {
            return Err(Error::Input(format!(
                "none of the instructions in {name} has rules, so they need a judge model"
            )));
        }
        Ok(instructions)
    }
}

async fn vet(
    entry: Entry,
    earlier: &[Instruction],
    sandbox: &Sandbox,
) -> std::result::Result<Instruction, SandboxError> {
    let Entry { id, scope, operation, text, applies, followed } = entry;
    let refuse = |why: &str| Err(SandboxError::Rejected(why.into()));
    check_name(&id).map_err(|why| SandboxError::Rejected(format!("its id {why}")))?;
    if Catalogue::built_in().instructions.iter().chain(earlier).any(|other| other.id == id) {
        return refuse("the catalogue already has this id");
    }
    if text.trim().is_empty() || text.chars().count() > MAX_TEXT_CHARS {
        return refuse(&format!("its text must have from 1 to {MAX_TEXT_CHARS} characters"));
    }
    let rules = match (applies, followed) {
        (Some(applies), Some(followed)) => {
            // A rule is checked whole before it meets a program, so any program will do.
            sandbox.applicable("", "f", &[(&id, &applies)]).await?;
            sandbox.followed("", "", "f", &followed).await?;
            Some(Rules { applies, followed })
        }
        (None, None) => None,
        _ => return refuse("give both \"applies\" and \"followed\", or neither and use a judge"),
    };
    Ok(Instruction { id, scope, operation, text, rules })
}
