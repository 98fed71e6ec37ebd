//! Lists, as the command line and the API both give them.

use serde::Serialize;
use turnproof_assistants::{AgentSpec, Endpoints};
use turnproof_domain::metrics::Headline;
use turnproof_domain::{
    Digest, Event, Instruction, LeftOut, Price, Progress, ProtocolId, Provenance, Provider, Result,
    Run, RunId, RunState, Suite, Token, User,
};
use turnproof_engine::{Engine, LIST_PRICES};
use turnproof_suites::KnownSuite;
use utoipa::ToSchema;

#[derive(Serialize, ToSchema)]
pub struct RunList {
    pub runs: Vec<RunBrief>,
    /// What an import understood in a way that is worth knowing.
    pub notices: Vec<String>,
    /// How many there are over all pages.
    pub total: usize,
}

#[derive(Serialize, ToSchema)]
pub struct RunBrief {
    pub id: RunId,
    pub model: String,
    pub state: RunState,
    pub state_reason: Option<String>,
    pub protocol: ProtocolId,
    pub suites: Vec<String>,
    pub provenance: Provenance,
    pub example: bool,
    pub label: Option<String>,
    pub notes: Option<String>,
    pub archived: bool,
    /// Whether it leaves out some of a suite's tasks.
    pub partial: bool,
    /// Runs can be ranked together when this is the same.
    pub cohort: String,
    pub progress: Progress,
    pub headline: Headline,
    pub mst: Option<f64>,
    pub delivered: Option<f64>,
    /// Whether it was graded by rules that have since been corrected.
    pub needs_regrading: bool,
    /// So far, in US dollars, without the judge.
    pub cost: Option<f64>,
    pub budget: Option<f64>,
    /// RFC 3339.
    pub created_at: String,
}

impl RunBrief {
    pub async fn of(engine: &Engine, run: Run) -> Result<Self> {
        let metrics = engine.runs().metrics(&run).await?;
        Ok(Self {
            cohort: run.cohort().id,
            partial: run.manifest.is_partial(),
            needs_regrading: run.needs_regrading(),
            label: run.label,
            notes: run.notes,
            archived: run.archived,
            id: run.id,
            model: run.model,
            state: run.state,
            state_reason: run.state_reason,
            protocol: run.manifest.protocol,
            suites: run.manifest.suites.into_iter().map(|suite| suite.name).collect(),
            provenance: run.provenance,
            example: run.example,
            progress: Progress::of(&metrics),
            headline: metrics.headline,
            mst: metrics.mst.value,
            delivered: metrics.delivered.and_then(|delivered| delivered.value),
            cost: metrics.spending.usage.cost,
            budget: run.budget,
            created_at: run.created_at.to_string(),
        })
    }
}

impl RunList {
    pub async fn of(engine: &Engine, runs: Vec<Run>, notices: Vec<String>) -> Result<Self> {
        let mut briefs = Vec::new();
        for run in runs {
            briefs.push(RunBrief::of(engine, run).await?);
        }
        Ok(Self { total: briefs.len(), runs: briefs, notices })
    }
}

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
}

impl PriceList {
    pub async fn of(engine: &Engine) -> Result<Self> {
        Ok(Self { own: engine.prices().own().await?, listed: LIST_PRICES.clone() })
    }
}

#[derive(Serialize, ToSchema)]
pub struct UserList {
    pub users: Vec<User>,
}

#[derive(Serialize, ToSchema)]
pub struct TokenList {
    pub tokens: Vec<Token>,
}

#[derive(Serialize, ToSchema)]
pub struct EventList {
    pub events: Vec<Event>,
    /// How many there are over all pages.
    pub total: u32,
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
