//! Finding what a URL names. Pages and the API share this, so they cannot disagree.

use serde::Deserialize;
use turnproof_domain::{Conversation, ConversationKey, Run, RunFilter, RunId, Trace};
use turnproof_engine::Engine;
use utoipa::IntoParams;

use super::{Problem, Result};

/// The most runs that a task's page shows. The newest are chosen.
const MAX_RUNS_PER_TASK: usize = 200;

/// Lists the runs that match the filter, newest first.
pub async fn runs(engine: &Engine, filter: &RunFilter) -> Result<Vec<Run>> {
    Ok(engine.runs().list().await?.into_iter().filter(|run| filter.admits(run)).collect())
}

/// Query parameters that pick one of a task's conversations. An omitted one matches anything, and
/// the first match is used.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Which {
    pub suite: Option<String>,
    variant: Option<String>,
    sample: Option<u32>,
}

impl Which {
    pub fn exactly(key: &ConversationKey) -> Self {
        Self {
            suite: Some(key.suite.clone()),
            variant: Some(key.variant.clone()),
            sample: Some(key.sample),
        }
    }

    pub fn admits(&self, key: &ConversationKey) -> bool {
        self.suite.as_ref().is_none_or(|suite| *suite == key.suite)
            && self.variant.as_ref().is_none_or(|variant| *variant == key.variant)
            && self.sample.is_none_or(|sample| sample == key.sample)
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
    let run = engine.runs().get(id).await?;
    let traces = engine.runs().task_traces(&run, task_id).await?;
    let trace = traces.into_iter().find(|trace| which.admits(&trace.key)).ok_or_else(missing)?;
    let conversation = engine.runs().conversation(&run, &trace.key).await?.ok_or_else(missing)?;
    Ok((run, trace, conversation))
}

/// Returns the name of a task's suite, and the task's conversations in the runs that have it.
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
    Run::tell_apart(&mut runs);
    let mut runs_found = 0;
    for run in runs {
        if runs_found == MAX_RUNS_PER_TASK {
            break;
        }
        let before = found.len();
        for trace in engine.runs().task_traces(&run, task_id).await? {
            if which.admits(&trace.key) {
                which.suite.get_or_insert_with(|| trace.key.suite.clone());
                found.push((run.clone(), trace));
            }
        }
        runs_found += usize::from(found.len() > before);
    }
    let suite = which.suite.filter(|_| !found.is_empty());
    Ok((
        suite.ok_or_else(|| Problem::not_found(format!("no run has the task {task_id:?}")))?,
        found,
    ))
}
