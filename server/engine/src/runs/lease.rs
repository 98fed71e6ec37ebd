//! The sole right to drive a run, and what is needed to do so. It ends with its process.

use std::fs::File;
use std::sync::Arc;

use tokio::sync::Mutex;
use turnproof_domain::metrics::Spend;
use turnproof_domain::{Manifest, Price, Run, Suite};
use turnproof_protocols::codechat::Catalogue;

use super::plan::no_price;
use crate::grading::Judge;
use crate::model::{Budget, Model, Terms};
use crate::{Engine, Error, Result};

pub struct Lease {
    pub(super) engine: Engine,
    pub(super) run: Run,
    pub(super) suites: Arc<[Suite]>,
    pub(super) catalogue: Catalogue,
    pub(super) terms: Terms,
    pub(super) model: Model,
    pub(super) judge: Option<Judge>,
    pub(super) was_complete: bool,
    /// As last stored.
    manifest: Mutex<Manifest>,
    _lock: File,
}

impl Lease {
    pub(super) async fn new(
        engine: &Engine,
        run: Run,
        suites: Arc<[Suite]>,
        lock: File,
    ) -> Result<Self> {
        let manifest = run.manifest.clone();
        let terms = Terms::new(manifest.concurrency.unwrap_or(1), budget(engine, &run).await?);
        let subject = manifest
            .subject
            .clone()
            .ok_or_else(|| Error::Conflict("the run names no model".into()))?;
        let judge = manifest.judge.clone().map(|settings| {
            let model = Model::new(settings.model, run.judge_price.clone(), terms.clone());
            model.map(|model| Judge {
                model,
                scope: settings.scope,
                store: engine.store.clone(),
                run: run.clone(),
            })
        });
        Ok(Self {
            engine: engine.clone(),
            suites,
            catalogue: Catalogue::extended(&manifest.instructions),
            model: Model::new(subject, run.price.clone(), terms.clone())?,
            judge: judge.transpose()?,
            terms,
            was_complete: false,
            manifest: Mutex::new(manifest),
            run,
            _lock: lock,
        })
    }

    pub fn run(&self) -> &Run {
        &self.run
    }

    /// Keeps the manifest true to what is really sent and served.
    pub(super) async fn update_manifest(&self) -> Result<()> {
        let mut stored = self.manifest.lock().await;
        let mut manifest =
            Manifest { subject: Some(self.model.settings().clone()), ..stored.clone() };
        if let (Some(settings), Some(judge)) = (&mut manifest.judge, &self.judge) {
            settings.model = judge.model.settings().clone();
        }
        if manifest != *stored {
            self.engine.store.set_manifest(&self.run.id, &manifest).await?;
            *stored = manifest;
        }
        Ok(())
    }
}

/// The run's cap, with what it has spent already.
async fn budget(engine: &Engine, run: &Run) -> Result<Option<Budget>> {
    let Some(cap) = run.budget else { return Ok(None) };
    let price = run.price.as_ref().ok_or_else(|| no_price(&run.model))?;
    let counted = |price: &Price, spend: &Spend| price.cost(spend.tokens).unwrap_or(0.0);
    let spending = engine.store.summary(run).await?.metrics.spending;
    let mut spent = counted(price, &spending.usage);
    if let Some(judge) = &run.manifest.judge {
        let price = run.judge_price.as_ref().ok_or_else(|| no_price(&judge.model.model))?;
        spent += counted(price, &engine.store.judge_usage(run).await?);
    }
    let turns = spending.usage_by_turn.iter().filter(|turn| turn.spend.calls > 0);
    let dearest = turns
        .map(|turn| counted(price, &turn.spend) / f64::from(turn.spend.calls))
        .reduce(f64::max);
    Ok(Some(Budget::new(cap, spent, dearest)))
}
