//! Ranking a cohort, and comparing two runs.

use std::cmp::Reverse;
use std::sync::Arc;

use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use tokio::sync::OnceCell;
use turnproof_domain::{
    Board, BoardChoice, Cohort, Comparison, Provenance, Ranking, Role, Run, RunEver, RunState,
};

use crate::{Engine, Error, Result};

const MAX_CACHED_BOARDS: u64 = 8;

/// Recent leaderboards, keyed by the store's edition (a change counter) and the board chosen.
/// Ranking tests every pair of runs, so it is redone only when the data changes. Concurrent
/// requests for the same board share one cell, and so one ranking.
pub(crate) type BoardCache = Cache<(i64, BoardChoice), Arc<OnceCell<Arc<Board>>>>;

pub(crate) fn cache() -> BoardCache {
    Cache::builder().max_capacity(MAX_CACHED_BOARDS).eviction_policy(EvictionPolicy::lru()).build()
}

/// Ranks and compares runs.
#[derive(Clone, Copy)]
pub struct Boards<'a> {
    pub(crate) engine: &'a Engine,
}

impl Boards<'_> {
    pub async fn leaderboard(&self, choice: &BoardChoice) -> Result<Arc<Board>> {
        // A crashed process cannot update its run's state, so check for such runs first.
        for id in self.engine.store.running().await? {
            if let Some(run) = self.engine.store.run(&id).await? {
                self.engine.notice_stopped(run).await?;
            }
        }
        let key = (self.engine.store.edition().await?, choice.clone());
        let cell = self.engine.board_cache.get_with(key, Arc::default);
        // The cache would otherwise put off evicting, and a board can be large.
        self.engine.board_cache.run_pending_tasks();
        cell.get_or_try_init(async || self.rank(choice).await.map(Arc::new)).await.cloned()
    }

    async fn rank(&self, choice: &BoardChoice) -> Result<Board> {
        let all = self.engine.all_runs().await?;
        let ever = self.runs_ever(&all).await?;
        let archived = all.iter().filter(|run| run.archived).count() as u32;
        let is_put_away =
            all.iter().any(|run| run.archived && choice.cohort == Some(run.cohort().id));
        let (complete, unfinished): (Vec<_>, Vec<_>) = all
            .into_iter()
            .filter(|run| !run.archived)
            .partition(|run| run.state == RunState::Complete);
        let cohorts = by_cohort(complete);
        let chosen = cohorts
            .iter()
            .find(|(cohort, _)| choice.cohort.as_ref().is_none_or(|id| *id == cohort.id));
        if chosen.is_none() && choice.cohort.is_some() {
            let why = match is_put_away {
                true => "its runs are archived; restore one from the list of runs",
                false => "its runs may have been deleted or regraded since",
            };
            return Err(Error::NotFound(format!("no complete run is in that cohort; {why}")));
        }
        let runs = chosen.map_or(&[][..], |(_, runs)| runs);
        let turns = runs.first().map_or(0, |run| run.manifest.turns);
        let k = choice.k.unwrap_or(turns);
        if !runs.is_empty() && !(1..=turns).contains(&k) {
            return Err(Error::Input(format!(
                "k must be from 1 to {turns}, the length of these conversations"
            )));
        }
        let protocol = runs.first().map(|run| run.manifest.protocol).unwrap_or_default();
        if k < turns && protocol.scoring().judges_the_end() {
            return Err(Error::Input(format!(
                "{} judges how a conversation ends, so it cannot be ranked on fewer turns",
                protocol.scoring().benchmark()
            )));
        }
        let mut summaries = Vec::new();
        for run in choice.among(runs) {
            summaries.push((run.clone(), self.engine.store.summary_at(run, k).await?));
        }
        Run::tell_apart(summaries.iter_mut().map(|(run, _)| run));
        // An imported or a cancelled run cannot be finished.
        let can_finish =
            |run: &&Run| run.provenance == Provenance::Executed && run.state != RunState::Cancelled;
        let filtered_out = (runs.len() - summaries.len()) as u32;
        let asked = choice.rank;
        let ranking =
            tokio::task::spawn_blocking(move || Ranking::of(summaries, &ever, asked)).await;
        Ok(Board {
            cohort: chosen.map(|(cohort, _)| cohort.clone()),
            turns,
            k,
            protocol,
            filtered_out,
            ranking: ranking.map_err(|error| Error::io("the ranking", error.into()))?,
            archived,
            unfinished: unfinished.iter().filter(can_finish).count() as u32,
            cohorts: cohorts
                .into_iter()
                .map(|(cohort, runs)| (cohort, runs.len() as u32))
                .collect(),
        })
    }

    /// Lists every run ever made: `runs`, which must be all existing runs, plus the deleted ones.
    pub(crate) async fn runs_ever(&self, runs: &[Run]) -> Result<Vec<RunEver>> {
        let ever = |run: &Run| RunEver {
            model: run.model.clone(),
            cohort: run.cohort().id,
            is_ranked: run.state == RunState::Complete && !run.archived,
        };
        Ok(runs.iter().map(ever).chain(self.engine.store.deleted_runs().await?).collect())
    }

    pub async fn compare(&self, a: &Run, b: &Run) -> Result<Comparison> {
        self.engine.require(Role::Viewer)?;

        let (of_a, of_b) = (self.engine.store.traces(a).await?, self.engine.store.traces(b).await?);
        Ok(Comparison::of((a, of_a.to_vec()), (b, of_b.to_vec())))
    }
}

/// Groups runs by cohort. Cohorts with a user's own runs sort before those with only examples, then
/// by most runs, most tasks and newest.
fn by_cohort(runs: Vec<Run>) -> Vec<(Cohort, Vec<Run>)> {
    let mut cohorts: Vec<(Cohort, Vec<Run>)> = Vec::new();
    for run in runs {
        let cohort = run.cohort();
        match cohorts.iter_mut().find(|(known, _)| known.id == cohort.id) {
            Some((_, runs)) => runs.push(run),
            None => cohorts.push((cohort, vec![run])),
        }
    }
    cohorts.sort_by_key(|(_, runs)| {
        let tasks: u32 = runs[0].manifest.suites.iter().map(|suite| suite.tasks).sum();
        Reverse((runs.iter().any(|run| !run.example), runs.len(), tasks))
    });
    cohorts
}
