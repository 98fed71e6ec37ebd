//! Finding what an address names. Pages and the API share this, so they cannot disagree.

use std::cmp::Reverse;

use serde::Deserialize;
use turnproof_domain::{
    Cohort, Conversation, Provenance, Ranking, Run, RunFilter, RunId, RunState, Trace,
};
use turnproof_engine::Engine;
use utoipa::IntoParams;

use super::{Problem, Result};

/// The newest runs that a task's page reads.
const MOST_RUNS_PER_TASK: usize = 200;

pub struct Leaderboard {
    /// Each with its number of complete runs, the most telling first.
    pub cohorts: Vec<(Cohort, u32)>,
    pub ranking: Ranking,
    pub unfinished: u32,
}

/// Newest first.
pub async fn runs(engine: &Engine, filter: &RunFilter) -> Result<Vec<Run>> {
    Ok(engine.runs().await?.into_iter().filter(|run| filter.admits(run)).collect())
}

pub async fn leaderboard(engine: &Engine, wanted: Option<&str>) -> Result<Leaderboard> {
    let (complete, unfinished): (Vec<_>, Vec<_>) = runs(engine, &RunFilter::default())
        .await?
        .into_iter()
        .partition(|run| run.state == RunState::Complete);
    let mut cohorts: Vec<(Cohort, Vec<Run>)> = Vec::new();
    for run in complete {
        let cohort = run.cohort();
        match cohorts.iter_mut().find(|(known, _)| known.id == cohort.id) {
            Some((_, runs)) => runs.push(run),
            None => cohorts.push((cohort, vec![run])),
        }
    }
    // A user's own runs before examples, then the most runs, the most tasks and the newest.
    cohorts.sort_by_key(|(_, runs)| {
        let tasks: u32 = runs[0].manifest.suites.iter().map(|suite| suite.tasks).sum();
        Reverse((runs.iter().any(|run| !run.example), runs.len(), tasks))
    });
    let chosen = cohorts.iter().find(|(cohort, _)| wanted.is_none_or(|id| id == cohort.id));
    if chosen.is_none() && wanted.is_some() {
        return Err(Problem::not_found(
            "no complete run is in that cohort; its runs may have been regraded since",
        ));
    }
    let mut summaries = Vec::new();
    for run in chosen.map_or(&[][..], |(_, runs)| runs) {
        summaries.push((run.clone(), engine.store().summary(run).await?));
    }
    Ok(Leaderboard {
        cohorts: cohorts.into_iter().map(|(cohort, runs)| (cohort, runs.len() as u32)).collect(),
        ranking: Ranking::of(summaries),
        // An imported run cannot be finished here.
        unfinished: unfinished.iter().filter(|run| run.provenance == Provenance::Executed).count()
            as u32,
    })
}

/// Tells a conversation from others about the same task. What is left out takes the first.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Which {
    pub suite: Option<String>,
    variant: Option<String>,
    sample: Option<u32>,
}

impl Which {
    fn admits(&self, trace: &Trace) -> bool {
        self.suite.as_ref().is_none_or(|suite| *suite == trace.key.suite)
            && self.variant.as_ref().is_none_or(|variant| *variant == trace.key.variant)
            && self.sample.is_none_or(|sample| sample == trace.key.sample)
    }
}

pub async fn conversation(
    engine: &Engine,
    id: &RunId,
    task_id: &str,
    which: &Which,
) -> Result<(Run, Trace, Conversation)> {
    let missing =
        || Problem::not_found(format!("run {id} has no such conversation about {task_id:?}"));
    let run = engine.run(id).await?;
    let traces = engine.store().task_traces(&run, task_id).await?;
    let trace = traces.into_iter().find(|trace| which.admits(trace)).ok_or_else(missing)?;
    let conversation = engine.store().conversation(&run, &trace.key).await?.ok_or_else(missing)?;
    Ok((run, trace, conversation))
}

/// One task's conversations in every run that has it, and the suite that it belongs to.
pub async fn task(
    engine: &Engine,
    task_id: &str,
    which: Which,
) -> Result<(String, Vec<(Run, Trace)>)> {
    let (mut which, mut found) = (which, Vec::new());
    let mut runs = runs(engine, &RunFilter::default()).await?;
    runs.retain(|run| {
        run.manifest
            .suites
            .iter()
            .any(|used| which.suite.as_ref().is_none_or(|suite| *suite == used.name))
    });
    for run in runs.into_iter().take(MOST_RUNS_PER_TASK) {
        for trace in engine.store().task_traces(&run, task_id).await? {
            if which.admits(&trace) {
                which.suite.get_or_insert_with(|| trace.key.suite.clone());
                found.push((run.clone(), trace));
            }
        }
    }
    let suite = which.suite.filter(|_| !found.is_empty());
    Ok((
        suite.ok_or_else(|| Problem::not_found(format!("no run has the task {task_id:?}")))?,
        found,
    ))
}
