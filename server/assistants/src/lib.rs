//! What answers a turn: a chat model, or a coding agent that works through one.

mod agent;
mod assistant;
mod chat;
mod config;
mod endpoints;
mod fault;
pub mod http;
mod list_prices;
mod litellm_prices;
mod meter;
mod model;

use std::path::Path;

use turnproof_domain::{Error, ModelSettings, Result, RunId};

use agent::Agent;
pub use agent::{AgentSpec, check_added_files, remove_agent_folders};
pub use assistant::{Answer, Assistant, AssistantIdentity, Request};
use chat::Chat;
pub use config::Config;
pub use endpoints::{EndpointSpec, Endpoints, is_local};
pub use fault::Fault;
pub use list_prices::{LIST_PRICES, list_price};
pub use litellm_prices::{LITELLM_PRICES_URL, read_litellm_prices};
pub use meter::{Bill, Budget, BudgetShare, CallId, Ledger, Meter, Origin, PaidCall, RunControl};
use model::Model;

/// How the model is reached.
pub enum AssistantKind<'a> {
    /// The model is sent the conversation, and its reply holds the code.
    Chat,
    /// A coding agent calls the model, and edits files in a folder under `data_dir`.
    Agent { spec: Box<AgentSpec>, data_dir: &'a Path, run: &'a RunId },
}

/// Sets up an assistant, whose paid calls all pass the meter. Nothing is sent yet.
pub async fn connect(
    kind: AssistantKind<'_>,
    settings: ModelSettings,
    meter: Meter,
) -> Result<Box<dyn Assistant>> {
    let model = Model::new(settings, meter)?;
    Ok(match kind {
        AssistantKind::Chat => Box::new(Chat(model)),
        AssistantKind::Agent { spec, data_dir, run } => {
            Box::new(Agent::new(*spec, model, data_dir, run).await?)
        }
    })
}
