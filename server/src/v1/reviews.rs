//! A review as it is asked for: in a file, in a form or through the API.

use serde::{Deserialize, Serialize};
use turnproof_assistants::Endpoints;
use turnproof_domain::review::{Benchmark, Candidate, Criteria, Review, ReviewPlan, Scorecard};
use turnproof_domain::{Effort, Error, ProtocolId, Provider, Result, RunId};
use turnproof_engine::Engine;
use turnproof_suites::KnownSuite;
use utoipa::ToSchema;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewReview {
    pub title: String,
    /// The most that the review's runs may cost together, in US dollars.
    pub budget: Option<f64>,
    /// The id of an earlier review to hold this one against.
    pub repeats: Option<String>,
    pub seats: Option<u32>,
    /// The requests that one person makes in a month.
    pub requests_per_seat: Option<u32>,
    /// A must-have: the most that a candidate may cost the team in a month, in US dollars.
    pub max_monthly_cost: Option<f64>,
    #[serde(default, alias = "candidate")]
    pub candidates: Vec<NewCandidate>,
    #[serde(default, alias = "benchmark")]
    pub benchmarks: Vec<NewBenchmark>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewCandidate {
    pub model: String,
    /// A name from `/api/v1/endpoints`. Without one, the candidate can only have runs attached.
    pub endpoint: Option<String>,
    pub agent: Option<String>,
    pub reasoning_effort: Option<Effort>,
    /// The price of a seat for a month in US dollars, if the candidate is bought by the seat.
    pub seat_price: Option<f64>,
    /// Existing runs to attach.
    #[serde(default)]
    pub runs: Vec<RunId>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewBenchmark {
    pub suite: String,
    /// The suite's own protocol is used if this is left out.
    pub protocol: Option<ProtocolId>,
    /// Only this many of the suite's tasks are used, if it is given.
    pub tasks: Option<u32>,
    pub samples: Option<u32>,
    /// The weight is 1 if it is left out.
    pub weight: Option<f64>,
    /// A must-have: the least that the benchmark's figure may be, such as 6.5, 0.8 or "80%".
    pub at_least: Option<Amount>,
}

#[derive(Deserialize, ToSchema)]
#[serde(untagged, expecting = "a number, or a percentage in quotes")]
pub enum Amount {
    Number(f64),
    Text(String),
}

#[derive(Serialize, ToSchema)]
pub struct ReviewList {
    /// Each review's scorecard, newest first.
    pub reviews: Vec<Scorecard>,
}

/// Lists the suites that a review can name, with their usual protocols: the team's own, the known
/// ones, and those that only uploaded runs have.
pub async fn suite_protocols(engine: &Engine) -> Result<Vec<(String, ProtocolId)>> {
    let mut all = Vec::new();
    for stored in engine
        .suites()
        .list()
        .await?
        .into_iter()
        .filter(|one| KnownSuite::named(&one.name).is_none())
    {
        let protocol = engine.suites().ready(&stored.name).await?.protocol();
        all.push((stored.name, protocol));
    }
    all.extend(KnownSuite::all().map(|known| (known.name.into(), known.hint().protocol)));
    for run in engine.runs().list().await? {
        for used in run.manifest.suites {
            if all.iter().all(|(name, _)| *name != used.name) {
                all.push((used.name, run.manifest.protocol));
            }
        }
    }
    Ok(all)
}

impl NewReview {
    pub async fn create(self, engine: &Engine, endpoints: &Endpoints) -> Result<Review> {
        let suites = suite_protocols(engine).await?;
        let mut plan = ReviewPlan { candidates: Vec::new(), benchmarks: Vec::new() };
        let Self { title, budget, repeats, seats, requests_per_seat, max_monthly_cost, .. } = self;
        let mut criteria =
            Criteria { seats, requests_per_seat, max_monthly_cost, ..Criteria::default() };
        let mut attached = Vec::new();

        for NewCandidate { model, endpoint, agent, reasoning_effort, seat_price, runs } in
            self.candidates
        {
            if let Some(name) = &endpoint {
                // Whoever sets the criteria need not have a vendor's key.
                let provider = endpoints
                    .named(name)
                    .map(|one| one.provider)
                    .or_else(|error| name.parse::<Provider>().map_err(|_| error))?;
                if let Some(agent) = &agent {
                    engine.config()?.agent(agent)?.check_format(provider)?;
                }
            }
            attached.extend(runs.into_iter().map(|run| (plan.candidates.len(), run)));
            plan.candidates.push(Candidate {
                model: model.trim().into(),
                endpoint,
                agent,
                reasoning_effort,
            });
            criteria.seat_prices.push(seat_price);
        }
        for NewBenchmark { suite, protocol, tasks, samples, weight, at_least } in self.benchmarks {
            let Some((_, usual)) = suites.iter().find(|(name, _)| *name == suite) else {
                let names: Vec<_> = suites.iter().map(|(name, _)| &**name).collect();
                return Err(Error::Input(format!(
                    "there is no suite named {suite:?}; there are {}",
                    names.join(", ")
                )));
            };
            let protocol = protocol.unwrap_or(*usual);
            if protocol != *usual
                && let Ok(tasks) = engine.suites().ready(&suite).await
            {
                tasks.check_protocol(protocol)?;
            }
            let text = at_least.map(|amount| match amount {
                Amount::Number(number) => number.to_string(),
                Amount::Text(text) => text,
            });
            let threshold = text
                .map(|text| Criteria::read_threshold(&suite, protocol.scoring().metric(), &text));
            criteria.at_least.push(threshold.transpose()?);
            criteria.weights.push(weight.unwrap_or(1.0));
            plan.benchmarks.push(Benchmark {
                suite,
                protocol,
                tasks,
                samples: samples.unwrap_or(1),
            });
        }
        engine
            .reviews()
            .create(turnproof_engine::NewReview {
                title,
                plan,
                criteria,
                budget,
                repeats,
                attached,
            })
            .await
    }
}
