//! Lists of what a run can be made from: suites, instructions, endpoints, agents and prices.

use serde::Serialize;
use turnproof_assistants::{AgentSpec, Endpoints};
use turnproof_domain::{Digest, Instruction, LeftOut, Price, Provider, Result, Suite};
use turnproof_engine::Engine;
use turnproof_suites::KnownSuite;
use utoipa::ToSchema;

#[derive(Serialize, ToSchema)]
pub struct SuiteList {
    pub suites: Vec<SuiteBrief>,
}

#[derive(Serialize, ToSchema)]
pub struct SuiteBrief {
    pub name: String,
    pub description: &'static str,
    pub tasks: u32,
    /// Whether it can be used with no download.
    pub ready: bool,
}

impl SuiteList {
    pub async fn of(engine: &Engine) -> Result<Self> {
        let stored = engine.suites().list().await?;
        let brief = |known: &KnownSuite| SuiteBrief {
            name: known.name.into(),
            description: known.description,
            tasks: stored
                .iter()
                .find(|suite| suite.name == known.name)
                .map_or(known.tasks, |suite| suite.tasks),
            ready: known.is_built_in() || stored.iter().any(|suite| suite.name == known.name),
        };
        let own = stored.iter().filter(|suite| KnownSuite::named(&suite.name).is_none());
        let own = own.map(|suite| SuiteBrief {
            name: suite.name.clone(),
            description: "Your team's own",
            tasks: suite.tasks,
            ready: true,
        });
        Ok(Self { suites: KnownSuite::all().map(brief).chain(own).collect() })
    }
}

#[derive(Serialize, ToSchema)]
pub struct SuiteDetail {
    pub name: String,
    pub digest: Digest,
    pub tasks: usize,
    pub task_ids: Vec<String>,
    pub left_out: Vec<LeftOut>,
}

impl SuiteDetail {
    pub fn of(Suite { name, digest, tasks, left_out }: Suite) -> Self {
        Self {
            name,
            digest,
            tasks: tasks.len(),
            task_ids: tasks.into_iter().map(|task| task.id).collect(),
            left_out,
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct InstructionSetList {
    pub sets: Vec<InstructionSet>,
}

#[derive(Serialize, ToSchema)]
pub struct InstructionSet {
    pub name: String,
    pub instructions: Vec<Instruction>,
}

impl InstructionSetList {
    pub async fn of(engine: &Engine) -> Result<Self> {
        let sets = engine.suites().instruction_sets().await?.into_iter();
        Ok(Self {
            sets: sets.map(|(name, instructions)| InstructionSet { name, instructions }).collect(),
        })
    }
}

#[derive(Serialize, ToSchema)]
pub struct EndpointList {
    pub endpoints: Vec<EndpointBrief>,
}

#[derive(Serialize, ToSchema)]
pub struct EndpointBrief {
    pub name: String,
    pub provider: Provider,
    pub base_url: String,
}

impl EndpointList {
    pub fn of(endpoints: &Endpoints) -> Self {
        let briefs = endpoints.iter().map(|(name, one)| EndpointBrief {
            name: name.clone(),
            provider: one.provider,
            base_url: one.base_url.clone(),
        });
        Self { endpoints: briefs.collect() }
    }
}

#[derive(Serialize, ToSchema)]
pub struct PriceList {
    /// The team's own, which come first.
    pub own: Vec<Price>,
    /// The vendors' list prices that ship with Turnproof.
    pub listed: Vec<Price>,
    /// Says which stopped runs a change has given another cost.
    pub warnings: Vec<String>,
}

impl PriceList {
    pub async fn of(engine: &Engine) -> Result<Self> {
        Ok(Self {
            own: engine.prices().own().await?,
            listed: engine.prices().listed().await?,
            warnings: Vec::new(),
        })
    }
}

#[derive(Serialize, ToSchema)]
pub struct AgentList {
    pub agents: Vec<AgentListing>,
}

#[derive(Serialize, ToSchema)]
pub struct AgentListing {
    pub name: String,
    pub installed: bool,
}

impl AgentList {
    pub fn of(engine: &Engine) -> Result<Self> {
        let listed =
            |spec: AgentSpec| AgentListing { installed: spec.locate().is_some(), name: spec.name };
        Ok(Self { agents: engine.config()?.agents()?.into_iter().map(listed).collect() })
    }
}

#[derive(Serialize, ToSchema)]
pub struct AddedInstructions {
    pub name: String,
    /// How many the set has.
    pub instructions: usize,
}
