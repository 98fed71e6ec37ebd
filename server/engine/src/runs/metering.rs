//! Connects a run's meters to the store.

use async_trait::async_trait;
use turnproof_assistants::{Bill, Budget, CallId, Ledger, Meter, Origin, RunControl};
use turnproof_domain::{Price, Result, Run, Trace};
use turnproof_store::Store;

use super::plan::no_price;

struct StoredLedger {
    store: Store,
    run: Run,
    is_judge: bool,
}

#[async_trait]
impl Ledger for StoredLedger {
    async fn open(&self, origin: &Origin) -> Result<Option<CallId>> {
        let key = (!self.is_judge).then_some(&origin.conversation);
        Ok(self.store.open_call(&self.run, key, origin.turn).await?)
    }

    async fn settle(&self, call: CallId, bill: Bill) -> Result<()> {
        let Self { store, run, .. } = self;
        Ok(match bill {
            Bill::Nothing => store.forget_call(run, call).await,
            Bill::Answered(usage) => store.settle_call(call, usage, true).await,
            Bill::Unconfirmed(usage) => store.settle_call(call, usage, false).await,
        }?)
    }

    async fn price(&self) -> Result<Option<Price>> {
        let run = self.run.clone().priced(&self.store.prices().await?);
        Ok(if self.is_judge { run.judge_price } else { run.price })
    }
}

/// Returns the model's meter and the judge's. They share the run's budget, with past spending counted.
pub(super) async fn meters(store: &Store, run: &Run, control: &RunControl) -> Result<[Meter; 2]> {
    let [mut own, mut judges] = [false, true].map(|is_judge| Meter {
        control: control.clone(),
        budget: None,
        ledger: Some(Box::new(StoredLedger { store: store.clone(), run: run.clone(), is_judge })),
    });
    let Some(budget) = run.budget.map(Budget::new) else { return Ok([own, judges]) };
    let price = run.price.clone().ok_or_else(|| no_price(&run.model))?;
    own.budget =
        Some(budget.share(price, store.traces(run).await?.iter().flat_map(Trace::paid_calls)));
    if let Some(judge) = &run.manifest.judge {
        let price = run.judge_price.clone().ok_or_else(|| no_price(&judge.model.model))?;
        judges.budget = Some(budget.share(price, store.judge_calls(run).await?));
    }
    Ok([own, judges])
}
