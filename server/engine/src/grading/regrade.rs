//! Grading stored replies again. It never calls a model: an upload's manifest could name any host.

use turnproof_domain::protocols::Variant;
use turnproof_domain::{
    Adherence, ConversationKey, Decider, Extraction, GateMove, GradedTurn, ProtocolId, Provenance,
    Run, RunId, Suite, TurnGrade, TurnKind,
};
use turnproof_protocols::codechat::{Catalogue, last_usable_code};
use turnproof_store::GradingId;

use super::{AdherenceChecker, codeif, mtsec, sandbox_fault, task_of};
use crate::{Engine, Error, OnProgress, Result, run_all};

impl Engine {
    /// Makes a new grading. The old one stands until the new one is whole. The run keeps its way of
    /// extraction unless another is given.
    pub async fn regrade(
        &self,
        id: &RunId,
        extraction: Option<Extraction>,
        on_progress: OnProgress<'_>,
    ) -> Result<Run> {
        let before = self.run(id).await?;
        let _lock = self.lock(id).await?;
        if !self.store.has_replies(&before).await? {
            return Err(Error::Conflict(format!("run {id} holds no reply or code to grade")));
        }
        // Clear the verdict cache, so that regrading runs the tests again.
        let graders = self.graders.by_env.iter().filter_map(|grader| grader.get());
        graders.for_each(|grader| grader.verdicts.forget());
        self.grade_stored(self.stored_run(id).await?, extraction, on_progress).await?;
        self.record_run("regraded", &before, "").await?;
        self.stored_run(id).await
    }

    /// The caller holds the run's lock.
    pub(crate) async fn grade_stored(
        &self,
        run: Run,
        extraction: Option<Extraction>,
        on_progress: OnProgress<'_>,
    ) -> Result<()> {
        let mut manifest = run.manifest.clone();
        let suites = self.suites_for(&manifest.suites).await?;
        for (used, suite) in manifest.suites.iter_mut().zip(&suites) {
            (used.digest, used.of) = (Some(suite.digest.clone()), Some(suite.tasks.len() as u32));
        }
        if manifest.catalogue.is_none()
            && let Some(suite) = suites.first()
            && suite.check_protocol(manifest.protocol).is_err()
        {
            // An upload's protocol was a guess, made without the suite.
            manifest.protocol = suite.protocol();
        }
        // A task that its suite lacks is left without verdicts, unless that holds for all of them.
        let (keys, unknown): (Vec<_>, Vec<_>) =
            (self.store.conversation_keys(&run).await?.into_iter())
                .partition(|key| task_of(&suites, key).is_ok());
        match unknown.first() {
            Some(key) if keys.is_empty() => drop(task_of(&suites, key)?),
            Some(key) => tracing::warn!(
                "conversations about tasks that their suite lacks, such as {:?}, get no verdicts: {}",
                key.task_id,
                unknown.len()
            ),
            None => {}
        }
        if manifest.protocol == ProtocolId::Mtsec {
            let lengths =
                keys.iter().filter_map(|key| Some(Variant::named(&key.variant)?.max_turns()));
            manifest.turns = lengths.fold(manifest.turns, u32::max);
        }
        suites.iter().try_for_each(|suite| suite.check_protocol(manifest.protocol))?;

        let provenance = match run.provenance {
            Provenance::Executed => Provenance::Executed,
            Provenance::Regraded | Provenance::SelfReported => Provenance::Regraded,
        };
        let grader = self.grader_info(&suites, extraction.unwrap_or(run.extraction())).await?;
        let grading = self.store.draft_grading(&run, provenance, &grader).await?;
        let catalogue = Catalogue::extended(&manifest.instructions);
        let run = Run { manifest, grader: Some(grader), ..run };
        // The slowest first, so that no core is left alone with one at the end.
        let mut ordered = Vec::new();
        for same in keys.chunk_by(|a, b| (&a.suite, &a.task_id) == (&b.suite, &b.task_id)) {
            ordered.push((
                self.grader(&same[0].suite).await?.seconds_for(task_of(&suites, &same[0])?),
                same,
            ));
        }
        ordered.sort_by(|a, b| b.0.total_cmp(&a.0));
        let jobs = ordered
            .into_iter()
            .flat_map(|(_, keys)| keys)
            .map(|key| self.regrade_conversation(&run, grading, &suites, &catalogue, key));
        run_all(jobs.collect(), self.width(), on_progress)
            .await
            .into_iter()
            .collect::<Result<()>>()?;
        Ok(self.store.adopt_grading(&run, grading, &run.manifest).await?)
    }

    async fn regrade_conversation(
        &self,
        run: &Run,
        grading: GradingId,
        suites: &[Suite],
        catalogue: &Catalogue,
        key: &ConversationKey,
    ) -> Result<()> {
        let stored =
            self.store.conversation(run, key).await?.map(|one| one.turns).unwrap_or_default();
        if stored.is_empty() {
            return Ok(());
        }
        let (task, grader) = (task_of(suites, key)?, self.grader(&key.suite).await?);
        let mut task_grader = grader.for_task(task).await?;
        task_grader.extraction = run.extraction();
        task_grader.shown = self.shown_programs(run, key).await?;
        let adherence_checker = AdherenceChecker {
            sandbox: &grader.sandbox,
            judge: None,
            entry_point: &task.entry_point,
        };

        let (manifest, uploaded) = (&run.manifest, stored.last().map(|last| last.turn.index + 1));
        let mut so_far: Vec<GradedTurn> = Vec::new();
        for GradedTurn { turn, grade: earlier, rejected } in stored {
            // Only the turns since the last gap say what the code was before this one.
            if !matches!(
                manifest.protocol,
                turnproof_domain::ProtocolId::CodeifStatic
                    | turnproof_domain::ProtocolId::CodeifDynamic
            ) && so_far.last().is_some_and(|last| last.turn.index + 1 != turn.index)
            {
                so_far.clear();
            }
            for attempt in &rejected {
                let mut grade = task_grader.grade(manifest, key, &so_far, &attempt.turn).await;
                if let Some(earlier) = &attempt.grade {
                    grade.facets.planned_turns = earlier.facets.planned_turns;
                    grade.adherence = earlier.adherence;
                }
                self.store.save_grade(run, grading, key, &attempt.turn, &grade).await?;
            }
            let mut grade = task_grader.grade(manifest, key, &so_far, &turn).await;
            // A grading with holes that the sandbox made would be ranked as if it were whole.
            if let Some(why) = sandbox_fault(&grade) {
                return Err(Error::Conflict(format!(
                    "{} could not be graded, so the earlier grading stands: {why}",
                    key.task_id
                )));
            }
            // Where verdicts end a conversation, its length is a fact of the run, whatever they are now.
            // Any other is not whole before its last request, whatever an upload says.
            let stated = earlier.as_ref().and_then(|earlier| earlier.facets.planned_turns);
            grade.facets.planned_turns = stated;
            if let Some(protocol) = codeif(manifest, task) {
                grade.facets.planned_turns =
                    stated.max((!protocol.is_dynamic).then(|| protocol.max_turns()));
            } else if let Some(protocol) = mtsec(manifest, task, key) {
                let fixed = protocol.variant().filter(|variant| *variant != Variant::Debugging);
                grade.facets.planned_turns = fixed.map(Variant::max_turns).or(stated).or(uploaded);
            } else if turn.kind != TurnKind::Skipped && turn.gate != Some(GateMove::Rollback) {
                let shown = task_grader.shown.get(&turn.index);
                let before = shown.map_or(last_usable_code(&so_far), Option::as_deref);
                let earlier = earlier.map(|grade| grade.adherence).unwrap_or_default();
                let ours = match catalogue.given_in(&turn) {
                    Some(given) => adherence_checker.adherence(given, before, &grade).await?,
                    None if earlier.followed == Some(true) && changed_nothing(before, &grade) => {
                        Adherence::decided(Some(false), Decider::Rule)
                    }
                    None => Adherence::default(),
                };
                grade.adherence = reconcile(ours, earlier, run);
            }
            self.store.save_grade(run, grading, key, &turn, &grade).await?;
            so_far.push(GradedTurn::new(turn, Some(grade)));
        }
        Ok(())
    }
}

fn changed_nothing(before: Option<&str>, grade: &TurnGrade) -> bool {
    before.zip(grade.code()).is_some_and(|(before, after)| before.trim() == after.trim())
}

/// A judge's verdict cannot be redone without the judge, nor an upload's without a rule.
fn reconcile(by_rule: Adherence, earlier: Adherence, run: &Run) -> Adherence {
    match (earlier.decided_by, by_rule.decided_by) {
        (Some(Decider::Judge), _) if run.manifest.judge.is_some() => {
            Adherence { rule_opinion: by_rule.followed, ..earlier }
        }
        (_, Some(_)) => by_rule,
        (Some(_), None) if run.provenance == Provenance::Executed => by_rule,
        // Whatever an upload called its decider, no rule of ours stands behind the verdict.
        (Some(_), None) => Adherence::decided(earlier.followed, Decider::Upload),
        (None, None) => earlier,
    }
}
