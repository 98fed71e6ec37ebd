//! Grading stored replies again. It never calls a model: an upload's manifest could name any host.

use turnproof_domain::Measure;
use turnproof_domain::{
    Adherence, ConversationKey, Decider, Extraction, GateMove, GradedTurn, OnProgress, Provenance,
    Role, Run, RunId, Suite, TurnKind,
};
use turnproof_protocols::{AdherenceRule, Dialogue, Protocol};
use turnproof_runtimes::{RuntimeSet, run_all};
use turnproof_store::{GradingId, Store};

use super::Runs;
use crate::{Error, Result};
use turnproof_grading::{TurnGrader, Ungradable, reconcile};

impl Runs<'_> {
    /// Grades a run's replies again. The old grading stays current until the new one is complete.
    /// The run keeps its extraction mode unless another is given.
    pub async fn regrade(
        &self,
        id: &RunId,
        extraction: Option<Extraction>,
        on_progress: OnProgress<'_>,
    ) -> Result<Run> {
        self.engine.require(Role::Member)?;
        let id = &self.resolve(id).await?;

        let before = self.get(id).await?;
        let _lock = self.engine.store.lock(id).await?;
        if !self.engine.store.has_replies(&before).await? {
            return Err(Error::Conflict(format!("run {id} holds no reply or code to grade")));
        }
        // Clear the cached results, so that regrading runs the tests again.
        let suites = self.engine.suites().used_by(&before.manifest.suites).await?;
        self.engine.runtimes.start_for(&suites).await?.forget_results();
        let run = self.engine.store.existing_run(id).await?;
        self.grade_stored(run, &suites, extraction, on_progress).await?;
        self.engine.record_run("regraded", &before, "").await?;
        self.engine.store.existing_run(id).await
    }

    /// Grades a run's stored replies as a new grading, on the suites that it uses. The caller must
    /// hold the run's lock.
    pub(crate) async fn grade_stored(
        &self,
        run: Run,
        suites: &[Suite],
        extraction: Option<Extraction>,
        on_progress: OnProgress<'_>,
    ) -> Result<()> {
        let mut manifest = run.manifest.clone();
        for (used, suite) in manifest.suites.iter_mut().zip(suites) {
            used.digest = Some(suite.digest.clone());
            used.of = Some(suite.tasks.len() as u32);
        }
        if manifest.catalogue.is_none()
            && let Some(suite) = suites.first()
            && suite.check_protocol(manifest.protocol).is_err()
        {
            // An upload's protocol was a guess, made without the suite.
            manifest.protocol = suite.protocol();
        }
        // Tasks missing from their suite get no verdicts. It is an error if all are missing.
        let (keys, unknown): (Vec<_>, Vec<_>) =
            (self.engine.store.conversation_keys(&run).await?.into_iter())
                .partition(|key| Suite::task_of(suites, key).is_ok());
        match unknown.first() {
            Some(key) if keys.is_empty() => drop(Suite::task_of(suites, key)?),
            Some(key) => tracing::warn!(
                "conversations about tasks that their suite lacks, such as {:?}, get no verdicts: {}",
                key.task_id,
                unknown.len()
            ),
            None => {}
        }
        for (used, suite) in manifest.suites.iter_mut().zip(suites) {
            used.strength = suite.strength(&keys);
        }
        let protocol = turnproof_protocols::for_run(&manifest);
        let lengths = keys.iter().filter_map(|key| protocol.variant_turns(&key.variant));
        manifest.turns = lengths.fold(manifest.turns, u32::max);
        suites.iter().try_for_each(|suite| suite.check_protocol(manifest.protocol))?;

        let provenance = match run.provenance {
            Provenance::Executed => Provenance::Executed,
            Provenance::Regraded | Provenance::SelfReported => Provenance::Regraded,
        };
        let runtimes = self.engine.runtimes.start_for(suites).await?;
        let grader = runtimes.grader_info(extraction.unwrap_or(run.extraction()));
        let grading = self.engine.store.draft_grading(&run, provenance, &grader).await?;

        let run = Run { manifest, grader: Some(grader), ..run };
        let regrading = Regrading {
            store: &self.engine.store,
            run: &run,
            grading,
            protocol: &*protocol,
            suites,
            runtimes: &runtimes,
        };
        // Grade the slowest tasks first, so that the end does not wait on one slow task.
        let mut ordered = Vec::new();
        for same in keys.chunk_by(|a, b| (&a.suite, &a.task_id) == (&b.suite, &b.task_id)) {
            let task = Suite::task_of(suites, &same[0])?;
            ordered.push((runtimes.for_task(task)?.expected_seconds(task), same));
        }
        ordered.sort_by(|a, b| b.0.total_cmp(&a.0));
        let jobs =
            ordered.into_iter().flat_map(|(_, keys)| keys).map(|key| regrading.conversation(key));
        run_all(jobs.collect(), runtimes.width, on_progress)
            .await
            .into_iter()
            .collect::<Result<()>>()?;
        Ok(self.engine.store.adopt_grading(&run, grading, &run.manifest).await?)
    }
}

/// A new grading, while it is being filled.
struct Regrading<'a> {
    store: &'a Store,
    run: &'a Run,
    grading: GradingId,
    protocol: &'a dyn Protocol,
    suites: &'a [Suite],
    runtimes: &'a RuntimeSet,
}

impl Regrading<'_> {
    async fn conversation(&self, key: &ConversationKey) -> Result<()> {
        let Self { store, run, grading, protocol, .. } = *self;
        let stored = store.conversation(run, key).await?.map(|one| one.turns).unwrap_or_default();
        let Some(length) = stored.last().map(|last| last.turn.index + 1) else { return Ok(()) };
        let task = Suite::task_of(self.suites, key)?;
        let grader = TurnGrader {
            protocol,
            task: self.runtimes.for_task(task)?.prepare(task).await?,
            judge: None,
            gate: None,
            shown: store.shown_programs(run, key).await?,
        };
        // Abort on a sandbox fault, or a grading with gaps would be ranked as if complete.
        let failed = |error| match error {
            Ungradable::Sandbox(why) => Error::Conflict(format!(
                "{} could not be graded, so the earlier grading stands: {why}",
                key.task_id
            )),
            Ungradable::Other(error) => error,
        };
        let mut so_far: Vec<GradedTurn> = Vec::new();
        for GradedTurn { turn, grade: earlier, rejected } in stored {
            // Only the turns since the last gap say what the code was before this one.
            let follows_a_gap = so_far.last().is_some_and(|last| last.turn.index + 1 != turn.index);
            if follows_a_gap && !protocol.is_cumulative() {
                so_far.clear();
            }
            let dialogue = Dialogue {
                manifest: &run.manifest,
                extraction: run.extraction(),
                task,
                key,
                so_far: &so_far,
            };
            for attempt in &rejected {
                let mut grade =
                    grader.grade_turn(&dialogue, &attempt.turn).await.map_err(failed)?;
                if let Some(earlier) = &attempt.grade {
                    grade.facets.planned_turns = earlier.facets.planned_turns;
                    grade.adherence = earlier.adherence;
                }
                store.save_grade(run, grading, key, &attempt.turn, &grade).await?;
            }
            let mut grade = grader.grade_turn(&dialogue, &turn).await.map_err(failed)?;
            if let Some(earlier) = &earlier
                && protocol.question_for_judge(&dialogue, &turn).is_some()
            {
                grade.checks.retain(|check| check.measure != Measure::Reply);
                let ruling = protocol.earlier_ruling(earlier);
                grade.checks.extend(protocol.findings(&dialogue, &turn, &grade, ruling));
            }
            let stated = earlier.as_ref().and_then(|earlier| earlier.facets.planned_turns);
            grade.facets.planned_turns = protocol.regraded_length(&dialogue, stated, length);
            if let AdherenceRule::Instruction(given) = protocol.rubric(&dialogue, &turn).adherence
                && turn.kind != TurnKind::Skipped
                && turn.gate != Some(GateMove::Rollback)
            {
                let earlier = earlier.map(|grade| grade.adherence).unwrap_or_default();
                // An unchanged program cannot have followed an instruction, even one with no rule.
                if given.is_none()
                    && earlier.followed == Some(true)
                    && grader
                        .code_before(&dialogue, &turn)
                        .is_some_and(|before| before.has_the_code_of(&grade.workspace))
                {
                    grade.adherence = Adherence::decided(Some(false), Decider::Rule);
                }
                grade.adherence = reconcile(grade.adherence, earlier, run);
            }
            store.save_grade(run, grading, key, &turn, &grade).await?;
            so_far.push(GradedTurn::new(turn, Some(grade)));
        }
        Ok(())
    }
}
