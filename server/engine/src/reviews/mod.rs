//! Making, changing, reading and signing reviews.

mod launch;

use std::fs::File;

use jiff::Timestamp;
use turnproof_domain::review::{
    Breakage, Criteria, CriteriaVersion, DecisionKind, Review, ReviewPlan, ReviewResults,
    ReviewRun, Scorecard, Signature,
};
use turnproof_domain::{Error, Provenance, Result, Role, Run, RunId, RunState, check_name};

use crate::heavy::off_thread;
use crate::notes::checked_notes;
use crate::runs::check_budget;
use crate::{Engine, random_text};

pub use launch::ReviewLaunch;

pub struct NewReview {
    pub title: String,
    pub plan: ReviewPlan,
    pub criteria: Criteria,
    pub budget: Option<f64>,
    pub repeats: Option<String>,
    /// Existing runs, each with the position of its candidate.
    pub attached: Vec<(usize, RunId)>,
}

#[derive(Clone, Copy)]
pub struct Reviews<'a> {
    pub(crate) engine: &'a Engine,
}

impl Reviews<'_> {
    pub async fn create(&self, new: NewReview) -> Result<Review> {
        self.engine.require(Role::Member)?;
        let NewReview { title, plan, criteria, budget, repeats, attached } = new;
        let title = checked_name("title", &title)?;
        plan.validate()?;
        criteria.validate(&plan)?;
        check_budget(budget)?;
        if let Some(earlier) = &repeats {
            self.get(earlier).await?;
        }
        let criteria = vec![self.version(criteria, None, false)];
        let mut review = Review {
            id: random_text::<6>(),
            title,
            owner: self.engine.owner().map(Into::into),
            plan,
            budget,
            repeats,
            criteria,
            runs: Vec::new(),
            signatures: Vec::new(),
            record: None,
        };
        self.place(&mut review, attached).await?;
        self.engine.store.add_review(&review).await?;
        self.log("added", &review, "").await?;
        Ok(review)
    }

    pub async fn get(&self, id: &str) -> Result<Review> {
        self.engine.require(Role::Viewer)?;
        let found = self.engine.store.review(id).await?;
        found.ok_or_else(|| {
            Error::NotFound(format!(
                "there is no review with the id {id:?}; the list of reviews has each one's"
            ))
        })
    }

    /// Lists every review's scorecard, newest first.
    pub async fn list(&self) -> Result<Vec<Scorecard>> {
        self.engine.require(Role::Viewer)?;
        let mut all = Vec::new();
        for id in self.engine.store.review_ids().await? {
            all.push(self.scorecard(&id).await?);
        }
        Ok(all)
    }

    pub async fn scorecard(&self, id: &str) -> Result<Scorecard> {
        let results = self.results(self.get(id).await?).await?;
        let earlier = self.earlier_results(&results.review).await?;
        off_thread(move || Scorecard::of(&results, earlier.as_ref())).await
    }

    async fn results(&self, review: Review) -> Result<ReviewResults> {
        let mut all = Vec::new();
        for one in &review.runs {
            all.push(self.engine.runs().get(&one.run).await?);
        }
        let mut runs = vec![vec![None; review.plan.benchmarks.len()]; review.plan.candidates.len()];
        for (one, found) in review.runs.iter().zip(self.engine.summaries(all, None).await?) {
            runs[one.candidate as usize][one.benchmark as usize] = Some(found);
        }
        Ok(ReviewResults { review, runs })
    }

    async fn earlier_results(&self, review: &Review) -> Result<Option<ReviewResults>> {
        let Some(id) = &review.repeats else { return Ok(None) };
        self.results(self.get(id).await?).await.map(Some)
    }

    /// Finds a turn at which each candidate broke working code, in a repository if there is one.
    pub async fn breakages(&self, scorecard: &Scorecard) -> Result<Vec<Breakage>> {
        self.engine.require(Role::Viewer)?;
        let mut found = Vec::new();
        for candidate in scorecard.order() {
            let all = scorecard.rows[candidate].cells.iter().filter_map(|cell| cell.run.as_ref());
            let mut runs: Vec<_> =
                all.filter(|run| run.provenance != Provenance::SelfReported).collect();
            runs.sort_by_key(|run| !run.manifest.protocol.scoring().edits_a_repository());
            for run in runs {
                if let Some((key, turn)) = self.engine.boards().breakage_in(run).await?
                    && let Some(conversation) = self.engine.store.conversation(run, &key).await?
                {
                    found.push(Breakage { candidate, run: run.id.clone(), conversation, turn });
                    break;
                }
            }
        }
        Ok(found)
    }

    /// Returns a review that can still be changed, with the lock that keeps others from changing it.
    pub(crate) async fn open(&self, id: &str) -> Result<(Review, File)> {
        self.engine.require(Role::Member)?;
        let busy = || {
            Error::Conflict(
                "someone is changing or starting this review just now; try again in a moment"
                    .into(),
            )
        };
        let lock = self.engine.store.try_lock(&self.get(id).await?.id)?.ok_or_else(busy)?;
        let review = self.get(id).await?;
        if review.record.is_some() {
            return Err(Error::Conflict(
                "this review is frozen; repeat it to begin another".into(),
            ));
        }
        Ok((review, lock))
    }

    pub async fn attach(&self, id: &str, runs: Vec<(usize, RunId)>) -> Result<()> {
        let (mut review, _lock) = self.open(id).await?;
        let before = review.runs.len();
        self.place(&mut review, runs).await?;
        for one in &review.runs[before..] {
            self.engine.store.add_review_run(id, one, 0.0).await?;
            self.log("changed", &review, &format!(": attached run {}", one.run)).await?;
        }
        Ok(())
    }

    /// Adds existing runs to the cells that they fit, in memory only.
    async fn place(&self, review: &mut Review, runs: Vec<(usize, RunId)>) -> Result<()> {
        for (candidate, name) in runs {
            let run = self.engine.runs().get(&name).await?;
            let mut others: Vec<(&ReviewRun, Run)> = Vec::new();
            for one in &review.runs {
                others.push((one, self.engine.runs().get(&one.run).await?));
            }
            let refuse = |why: &str| {
                Err(Error::Input(format!(
                    "run {} of {} cannot be attached: {why}",
                    run.id,
                    run.name()
                )))
            };
            let Some(benchmark) = review.plan.benchmarks.iter().position(|one| one.covers(&run))
            else {
                return refuse("no benchmark here has its suite, protocol, tasks and samples");
            };
            others.retain(|(one, other)| {
                one.benchmark as usize == benchmark && other.state != RunState::Cancelled
            });
            if !review.plan.candidates.get(candidate).is_some_and(|own| own.made(&run)) {
                return refuse("its model, agent or reasoning effort is not the candidate's");
            } else if run.state != RunState::Complete {
                return refuse("it is not complete");
            } else if review.run_at(candidate, benchmark).is_some()
                || others.iter().any(|(one, _)| one.run == run.id)
            {
                return refuse("the review has a run in its place already");
            } else if let Some((_, other)) =
                others.iter().find(|(_, other)| other.cohort().id != run.cohort().id)
            {
                return refuse(&format!(
                    "it is in another cohort than run {}; Compare shows how they differ",
                    other.id
                ));
            }
            review.runs.push(ReviewRun {
                candidate: candidate as u32,
                benchmark: benchmark as u32,
                run: run.id,
                attached: true,
            });
        }
        Ok(())
    }

    /// Adds a version of the criteria. Once the review has had a run, the change needs a reason.
    pub async fn change_criteria(
        &self,
        id: &str,
        criteria: Criteria,
        reason: Option<String>,
    ) -> Result<()> {
        let (review, _lock) = self.open(id).await?;
        criteria.validate(&review.plan)?;
        let has_had_runs = self.engine.store.review_has_had_runs(id).await?;
        let reason = checked_notes(reason)?;
        if criteria == review.current().criteria {
            return Err(Error::Input("these are the criteria that the review has already".into()));
        } else if has_had_runs && reason.is_none() {
            return Err(Error::Input(
                "results could have been seen by now, so say why the criteria change".into(),
            ));
        }
        self.engine.store.add_criteria(id, &self.version(criteria, reason, has_had_runs)).await?;
        self.log("changed", &review, ": the criteria").await
    }

    /// Signs the scorecard, if it is still the `version` that the signer has read.
    pub async fn sign(
        &self,
        id: &str,
        version: &str,
        name: &str,
        position: Option<&str>,
    ) -> Result<()> {
        let (review, _lock) = self.open(id).await?;
        let name = checked_name("name", name)?;
        let position = position.map(|text| checked_name("position", text)).transpose()?;
        let scorecard = self.scorecard(id).await?;
        let refuse = |why: &str| Err(Error::Conflict(why.into()));
        if scorecard.decision.kind == DecisionKind::Waiting {
            return refuse("a review can be signed only once all its runs are complete");
        } else if scorecard.version.0 != version {
            return refuse(
                "the scorecard has changed since you opened it; read it again before you sign",
            );
        } else if scorecard.signatures().any(|earlier| earlier.name == name) {
            return refuse(&format!("{name} has signed this already"));
        }
        let account = self.engine.owner().map(Into::into);
        let signature =
            Signature { name, position, account, at: Timestamp::now(), version: scorecard.version };
        self.engine.store.add_signature(id, &signature).await?;
        self.log("signed", &review, &format!(", as {}", signature.name)).await
    }

    /// Deletes a review. Its runs and its record are kept.
    pub async fn delete(&self, id: &str) -> Result<()> {
        self.engine.require(Role::Member)?;
        let review = self.get(id).await?;
        if !self.engine.actor.has_rights_of(review.owner.as_deref()) {
            return Err(Error::Forbidden(
                "only an admin or whoever made a review can delete it".into(),
            ));
        }
        self.engine.store.delete_review(id).await?;
        self.log("deleted", &review, "").await
    }

    fn version(
        &self,
        criteria: Criteria,
        reason: Option<String>,
        after_results: bool,
    ) -> CriteriaVersion {
        CriteriaVersion {
            criteria,
            by: self.engine.actor.name().into(),
            at: Timestamp::now(),
            reason,
            after_results,
        }
    }

    async fn log(&self, action: &str, review: &Review, detail: &str) -> Result<()> {
        self.engine
            .record(action, format!("review {}, “{}”{detail}", review.id, review.title))
            .await
    }
}

fn checked_name(what: &str, text: &str) -> Result<String> {
    check_name(text.trim()).map_err(|why| Error::Input(format!("the {what} {why}")))?;
    Ok(text.trim().into())
}
