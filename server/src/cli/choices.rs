//! The `endpoints` and `agents` commands, which list what a run can use.

use std::process::ExitCode;

use anyhow::Result;
use turnproof_engine::Engine;

use super::output::{Output, table};
use crate::v1::{AgentList, EndpointList};

pub fn endpoints(engine: &Engine, output: Output) -> Result<ExitCode> {
    let list = EndpointList::of(&engine.config()?.endpoints(Vec::new())?);
    let rows = list
        .endpoints
        .iter()
        .map(|one| [one.name.clone(), one.provider.to_string(), one.base_url.clone()]);
    output.either(&list, || table(["Endpoint", "Provider", "Address"], rows))?;
    Ok(ExitCode::SUCCESS)
}

pub fn agents(engine: &Engine, output: Output) -> Result<ExitCode> {
    let list = AgentList::of(engine)?;
    let rows = list
        .agents
        .iter()
        .map(|one| [one.name.clone(), if one.installed { "yes" } else { "no" }.into()]);
    output.either(&list, || table(["Agent", "Installed"], rows))?;
    Ok(ExitCode::SUCCESS)
}
