//! A team's own instructions, which join the catalogue in the runs that name them.

use serde::Deserialize;
use turnproof_domain::text::clipped;
use turnproof_domain::{
    Error, Instruction, Operation, PythonEnv, Result, Rules, Scope, check_name,
};
use turnproof_formats::import::Upload;
use turnproof_protocols::instructions::Catalogue;
use turnproof_runtimes::Runtimes;
use turnproof_sandbox::{Error as SandboxError, Sandbox};
use turnproof_syntax::Rule;

use super::suite::definition_name;
use crate::MAX_DEFINITION_BYTES;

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
    repository: Option<Rules>,
}

/// Checks a set of instructions, and returns it with its name.
pub async fn read_instructions(
    runtimes: &Runtimes,
    file: &Upload,
    name: Option<&str>,
) -> Result<(String, Vec<Instruction>)> {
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
    let sandbox = runtimes.python.get(PythonEnv::Bare).await?.sandbox();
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
        return Err(Error::Input(format!("{} was not added:\n{}", file.name, problems.join("\n"))));
    }
    Ok((name, sound))
}

async fn vet(
    entry: Entry,
    earlier: &[Instruction],
    sandbox: &Sandbox,
) -> std::result::Result<Instruction, SandboxError> {
    let Entry { id, scope, operation, text, applies, followed, repository } = entry;
    let refuse = |why: &str| Err(SandboxError::Rejected(why.into()));
    check_name(&id).map_err(|why| SandboxError::Rejected(format!("its id {why}")))?;
    if [Catalogue::built_in(), &*turnproof_protocols::refine::CATALOGUE]
        .into_iter()
        .flat_map(|one| &one.instructions)
        .chain(earlier)
        .any(|other| other.id == id)
    {
        return refuse("the catalogue already has this id");
    }
    if text.trim().is_empty() || text.chars().count() > MAX_TEXT_CHARS {
        return refuse(&format!("its text must have from 1 to {MAX_TEXT_CHARS} characters"));
    }
    let rules = match (applies, followed) {
        (Some(applies), Some(followed)) => {
            // A rule is validated in full before it is applied, so an empty program is enough.
            sandbox.applicable("", "f", &[(&id, &applies)]).await?;
            sandbox.followed("", "", "f", &followed).await?;
            Some(Rules { applies, followed })
        }
        (None, None) => None,
        _ => return refuse("give both \"applies\" and \"followed\", or neither and use a judge"),
    };
    if let Some(Rules { applies, followed }) = &repository
        && let Err(why) = Rule::of_code(applies).and(Rule::of_change(followed))
    {
        return refuse(&format!("in its rules for a repository, {why}"));
    }
    Ok(Instruction { id, scope, operation, text, rules, repository })
}
