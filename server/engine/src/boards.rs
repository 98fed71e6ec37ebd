//! Ranking a cohort, comparing two runs, and following one model over time.

use std::cmp::Reverse;
use std::sync::Arc;

use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use tokio::sync::OnceCell;
use turnproof_domain::{
    Board, BoardChoice, Comparison, ConversationKey, ModelHistory, Provenance, PublicResults,
    Ranking, Role, Run, RunEver, RunId, RunState, Trace,
};

use crate::heavy::off_thread;
use crate::{Engine, Error, Result};

const MAX_CACHED_BOARDS: u64 = 8;
/// No more runs than this are read in search of a breakage to show.
const MAX_RUNS_SEARCHED: usize = 20;

/// Boards are keyed by the store's edition (a change counter) and the choice. Concurrent requests for
/// the same board share one cell, and so one ranking.
type Recent = Cache<(i64, BoardChoice), Arc<OnceCell<Arc<Board>>>>;

/// Recent leaderboards. The plain ones are kept apart, so that searches cannot push them out.
#[derive(Clone)]
pub(crate) struct BoardCache {
    plain: Recent,
    narrowed: Recent,
}

impl BoardCache {
    pub fn new() -> Self {
        let recent = || {
            Cache::builder()
                .max_capacity(MAX_CACHED_BOARDS)
                .eviction_policy(EvictionPolicy::lru())
                .build()
        };
        Self { plain: recent(), narrowed: recent() }
    }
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
        let BoardCache { plain, narrowed } = &self.engine.board_cache;
        let cache = if choice.is_plain() { plain } else { narrowed };
        let cell = cache.get_with(key, Arc::default);
        // The cache would otherwise put off evicting, and a board can be large.
        cache.run_pending_tasks();
        cell.get_or_try_init(async || self.rank(choice).await.map(Arc::new)).await.cloned()
    }

    async fn rank(&self, choice: &BoardChoice) -> Result<Board> {
        let own = choice.clone();
        let (board, runs, ever) =
            self.engine.heavy(async move |engine| engine.boards().unranked(&own).await).await?;
        let mut summaries = self.engine.summaries(runs, Some(board.k)).await?;
        let asked = choice.rank;
        let ranking = self.engine.heavy(async move |_| {
            Run::tell_apart(summaries.iter_mut().map(|(run, _)| run));
            Ok(Ranking::of(summaries, &ever, asked))
        });
        Ok(Board { ranking: ranking.await?, ..board })
    }

    /// Returns a board with an empty ranking, the runs that it is to rank, and every run ever made.
    async fn unranked(&self, choice: &BoardChoice) -> Result<(Board, Vec<Run>, Vec<RunEver>)> {
        let all = self.engine.all_runs().await?;
        let ever = self.runs_ever(&all).await?;
        let public = PublicResults::all()
            .filter(|source| all.iter().any(|run| run.manifest.published == Some(*source)))
            .collect();
        let archived = all.iter().filter(|run| run.archived).count() as u32;
        let is_put_away =
            all.iter().any(|run| run.archived && choice.cohort == Some(run.cohort().id));
        let (complete, unfinished): (Vec<_>, Vec<_>) = all
            .into_iter()
            .filter(|run| !run.archived)
            .partition(|run| run.state == RunState::Complete);
        let has_code = complete.iter().any(|run| run.provenance != Provenance::SelfReported);
        let cohorts = Board::by_cohort(complete);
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
        let admitted: Vec<_> = choice.among(runs).into_iter().cloned().collect();
        // An imported or a cancelled run cannot be finished.
        let can_finish =
            |run: &&Run| run.provenance == Provenance::Executed && run.state != RunState::Cancelled;
        let filtered_out = (runs.len() - admitted.len()) as u32;
        let board = Board {
            public,
            has_code,
            cohort: chosen.map(|(cohort, _)| cohort.clone()),
            turns,
            k,
            protocol,
            filtered_out,
            ranking: Ranking::of(Vec::new(), &[], None),
            archived,
            unfinished: unfinished.iter().filter(can_finish).count() as u32,
            cohorts: cohorts
                .into_iter()
                .map(|(cohort, runs)| (cohort, runs.len() as u32))
                .collect(),
        };
        Ok((board, admitted, ever))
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

    /// Compares two runs, on their first `k` turns if that is given.
    pub async fn compare(&self, a: &Run, b: &Run, k: Option<u32>) -> Result<Comparison> {
        self.engine.require(Role::Viewer)?;
        if k == Some(0) {
            return Err(Error::Input("k must be at least 1".into()));
        }
        let read = |run: Run| {
            self.engine.heavy(async move |engine| Ok((engine.store.traces(&run).await?, run)))
        };
        let (of_a, a) = read(a.clone()).await?;
        let (of_b, b) = read(b.clone()).await?;
        // This cannot be done in slices, so it holds no slot that others would wait for.
        off_thread(move || {
            Comparison::up_to(k.unwrap_or(u32::MAX), (&a, of_a.to_vec()), (&b, of_b.to_vec()))
        })
        .await
    }

    pub async fn model_history(&self, model: &str) -> Result<ModelHistory> {
        let mut runs = self.engine.runs().list().await?;
        runs.retain(|run| run.model == model && run.state == RunState::Complete && !run.archived);
        if runs.is_empty() {
            return Err(Error::NotFound(format!(
                "there is no complete run of a model named {model:?}"
            )));
        }
        let summaries = self.engine.summaries(runs, None).await?;
        let model = model.to_owned();
        let mut history = off_thread(move || ModelHistory::of(&model, summaries)).await?;
        for series in &mut history.series {
            let choice =
                BoardChoice { cohort: Some(series.cohort.id.clone()), ..BoardChoice::default() };
            let ranking = &self.leaderboard(&choice).await?.ranking;
            let newest = series.points.last().and_then(|point| ranking.standing(&point.run.id));
            series.rank = newest
                .and_then(|one| one.delivered_rank.or(one.rank))
                .zip(Some(ranking.standings.len()));
        }
        Ok(history)
    }

    /// Finds a turn that broke working code, in the team's own repository if a run has one.
    pub async fn breakage(&self) -> Result<Option<(RunId, ConversationKey, u32)>> {
        let mut runs = self.engine.runs().list().await?;
        runs.retain(|run| run.provenance != Provenance::SelfReported && !run.archived);
        runs.sort_by_key(|run| {
            Reverse((
                run.manifest.protocol.scoring().edits_a_repository(),
                run.is_own(),
                !run.example,
            ))
        });
        for run in runs.into_iter().take(MAX_RUNS_SEARCHED) {
            if let Some((key, turn)) = self.breakage_in(&run).await? {
                return Ok(Some((run.id, key, turn)));
            }
        }
        Ok(None)
    }

    pub(crate) async fn breakage_in(&self, run: &Run) -> Result<Option<(ConversationKey, u32)>> {
        // Where replies are assessed, code that breaks with a warning is no fault.
        if run.manifest.protocol.scoring().assesses_replies() {
            return Ok(None);
        }
        let traces = self.engine.store.traces(run).await?;
        Ok(Trace::telling_breakage(&traces).map(|(trace, turn)| (trace.key.clone(), turn)))
    }
}
