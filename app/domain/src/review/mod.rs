//! A procurement review: candidates, the benchmarks that they are run on, and a team's criteria.

mod cost;
mod criteria;
mod decision;
mod estimate;
mod scorecard;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Digest, Effort, Error, ProtocolId, Result, Run, RunId, check_name};

pub use cost::{CostBasis, MonthlyCost};
pub use criteria::{Criteria, CriteriaVersion, MustHave};
pub use decision::{Decision, DecisionKind, Overall, TippingPoint};
pub use estimate::{PlannedRun, ReviewEstimate, divide_budget};
pub use scorecard::{Breakage, Cell, CellState, ReviewResults, ScoreColumn, ScoreRow, Scorecard};

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Review {
    pub id: String,
    pub title: String,
    /// The account that made the review.
    pub owner: Option<String>,
    #[serde(flatten)]
    pub plan: ReviewPlan,
    /// The most that the runs which the review starts may cost together, in US dollars.
    pub budget: Option<f64>,
    /// The id of the earlier review that this one is held against.
    pub repeats: Option<String>,
    /// Every version of the criteria, oldest first. There is always at least one.
    pub criteria: Vec<CriteriaVersion>,
    pub runs: Vec<ReviewRun>,
    pub signatures: Vec<Signature>,
    /// The id of the record that the review was frozen into. Nothing changes after that.
    pub record: Option<String>,
}

/// What is run. It never changes once the review is made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ReviewPlan {
    pub candidates: Vec<Candidate>,
    pub benchmarks: Vec<Benchmark>,
}

/// A model, or an agent on a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Candidate {
    pub model: String,
    /// The name of the model's endpoint. A candidate without one can only have runs attached.
    pub endpoint: Option<String>,
    pub agent: Option<String>,
    pub reasoning_effort: Option<Effort>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Benchmark {
    pub suite: String,
    pub protocol: ProtocolId,
    /// How many of the suite's tasks are used, from its first. All are, if this is absent.
    pub tasks: Option<u32>,
    /// The number of conversations for each task.
    pub samples: u32,
}

/// The run of one candidate on one benchmark. Both are given by their positions in the plan.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[cfg_attr(feature = "sqlx", derive(sqlx::FromRow))]
pub struct ReviewRun {
    pub candidate: u32,
    pub benchmark: u32,
    pub run: RunId,
    /// Whether the run was made apart from the review, so that its result could have been known.
    pub attached: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Signature {
    /// The name that was typed.
    pub name: String,
    pub position: Option<String>,
    /// The account that was signed in, if the server has accounts.
    pub account: Option<String>,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    /// The version of the scorecard that was signed. The signature holds for no other.
    pub version: Digest,
}

impl Review {
    /// Returns the version of the criteria that is in force.
    pub fn current(&self) -> &CriteriaVersion {
        &self.criteria[self.criteria.len() - 1]
    }

    pub fn run_at(&self, candidate: usize, benchmark: usize) -> Option<&ReviewRun> {
        self.runs
            .iter()
            .find(|one| (one.candidate as usize, one.benchmark as usize) == (candidate, benchmark))
    }
}

impl ReviewPlan {
    pub const MAX_CANDIDATES: usize = 16;
    pub const MAX_BENCHMARKS: usize = 8;

    /// Returns a candidate's name. It includes the endpoint only where that tells two apart.
    pub fn name(&self, position: usize) -> String {
        let own = &self.candidates[position];
        let has_namesake =
            self.candidates.iter().any(|other| other != own && other.is_the_same_choice_as(own));
        let marks = [
            own.agent.as_ref().map(|agent| format!("in {agent}")),
            own.reasoning_effort.map(|effort| format!("effort {effort}")),
            own.endpoint.as_ref().filter(|_| has_namesake).map(|name| format!("at {name}")),
        ];
        match marks.into_iter().flatten().reduce(|a, b| format!("{a}, {b}")) {
            Some(marks) => format!("{} ({marks})", own.model),
            None => own.model.clone(),
        }
    }

    pub fn validate(&self) -> Result<()> {
        let refuse = |why: String| Err(Error::Input(why));
        if !(2..=Self::MAX_CANDIDATES).contains(&self.candidates.len()) {
            return refuse(format!("a review needs from 2 to {} candidates", Self::MAX_CANDIDATES));
        }
        if !(1..=Self::MAX_BENCHMARKS).contains(&self.benchmarks.len()) {
            return refuse(format!("a review needs from 1 to {} benchmarks", Self::MAX_BENCHMARKS));
        }
        for (position, candidate) in self.candidates.iter().enumerate() {
            if let Err(why) = check_name(&candidate.model) {
                return refuse(format!("the model of candidate {} {why}", position + 1));
            }
            if self.candidates[..position].contains(candidate) {
                return refuse(format!("{} is named twice", self.name(position)));
            }
        }
        for (position, Benchmark { suite, tasks, samples, .. }) in
            self.benchmarks.iter().enumerate()
        {
            // The overall interval treats benchmarks as independent, which two on one suite are not.
            if self.benchmarks[..position].iter().any(|earlier| earlier.suite == *suite) {
                return refuse(format!(
                    "the suite {suite} is named twice; give it more weight instead"
                ));
            }
            if tasks.is_some_and(|tasks| tasks < 2) || *samples == 0 {
                return refuse(format!(
                    "{suite} needs at least 2 tasks and 1 sample to tell anything"
                ));
            }
        }
        Ok(())
    }
}

impl Candidate {
    /// Says whether two candidates differ in nothing but their endpoints.
    pub fn is_the_same_choice_as(&self, other: &Self) -> bool {
        (&self.model, &self.agent, self.reasoning_effort)
            == (&other.model, &other.agent, other.reasoning_effort)
    }

    /// Says whether a run is of this model, agent and effort.
    pub fn made(&self, run: &Run) -> bool {
        let agent = run.manifest.agent.as_ref().map(|agent| &agent.name);
        (&self.model, self.agent.as_ref(), self.reasoning_effort)
            == (&run.model, agent, run.manifest.effort())
    }
}

impl Benchmark {
    /// Says whether a run is on this suite alone, under this protocol, and of this size.
    pub fn covers(&self, run: &Run) -> bool {
        let [used] = &run.manifest.suites[..] else { return false };
        let has_its_size = |tasks: u32| used.tasks == tasks.min(used.of.unwrap_or(tasks));
        (&used.name, run.manifest.protocol) == (&self.suite, self.protocol)
            && self.tasks.is_none_or(has_its_size)
            && run.manifest.samples.unwrap_or(1) == self.samples
    }
}
