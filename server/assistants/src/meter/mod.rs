//! The meter, which every paid call of a run passes. It holds the stop flag and the budget, and
//! stores what each call used.

mod budget;
mod ledger;

use tokio::sync::watch;
use turnproof_domain::metrics::Call;

use crate::Fault;
use budget::Reservation;
pub use budget::{Budget, BudgetShare};
pub use ledger::{Bill, CallId, Ledger, Origin, PaidCall};

/// The concurrency limit and stop flag that the models of one run share.
#[derive(Clone)]
pub struct RunControl {
    pub concurrency: u32,

    /// The stop flag. Once it is true, no more calls are sent.
    pub stop: watch::Sender<bool>,
}

impl RunControl {
    pub fn new(concurrency: u32) -> Self {
        Self { concurrency, stop: watch::Sender::new(false) }
    }

    pub async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut stop = self.stop.subscribe();
        tokio::select! {
            biased;
            () = async { drop(stop.wait_for(|stopped| *stopped).await) } => None,
            done = work => Some(done),
        }
    }
}

/// One model's permission to spend.
pub struct Meter {
    pub control: RunControl,
    /// The model's share in the run's budget, if the run has one.
    pub budget: Option<BudgetShare>,
    pub ledger: Option<Box<dyn Ledger>>,
}

/// Permission to send one call. If it is dropped unsettled, the call stays stored as unconfirmed.
pub(crate) struct Permit<'a> {
    reservation: Option<Reservation<'a>>,
    row: Option<(&'a dyn Ledger, CallId)>,
}

impl Meter {
    /// Returns a meter for calls that belong to no run, and so have no budget and cannot be paused.
    pub fn unlimited(concurrency: u32) -> Self {
        Self { control: RunControl::new(concurrency), budget: None, ledger: None }
    }

    /// Waits for something, unless the run is stopped first.
    pub(crate) async fn wait<T>(&self, work: impl Future<Output = T>) -> Result<T, Fault> {
        self.control.unless_stopped(work).await.ok_or(Fault::Stopped)
    }

    /// Waits until the budget has room for a call. It fails if the run is stopped or the budget is
    /// spent. Pass the result to [`Self::admit`].
    pub(crate) async fn reserve(&self) -> Result<Option<Reservation<'_>>, Fault> {
        let reservation = async {
            let Some(share) = &self.budget else { return Ok(None) };
            if let Some(ledger) = &self.ledger {
                share.set_price(ledger.price().await.map_err(|error| error.to_string())?)?;
            }
            share.reserve().await.map(Some)
        };
        self.wait(reservation).await?.map_err(Fault::Fatal)
    }

    /// Stores a call, which must be sent at once. It fails if any process has stopped the run.
    pub(crate) async fn admit<'a>(
        &'a self,
        reservation: Option<Reservation<'a>>,
        origin: &Origin,
    ) -> Result<Permit<'a>, Fault> {
        let Some(ledger) = self.ledger.as_deref() else {
            return Ok(Permit { reservation, row: None });
        };
        let id = ledger.open(origin).await.map_err(|error| Fault::Fatal(error.to_string()))?;
        Ok(Permit { reservation, row: Some((ledger, id.ok_or(Fault::Stopped)?)) })
    }
}

impl Permit<'_> {
    /// Charges the budget and stores the bill. Returns the call if it was answered.
    pub async fn settle(self, bill: Bill) -> Option<PaidCall> {
        if let Some(reservation) = self.reservation {
            match bill {
                Bill::Nothing => {}
                Bill::Answered(usage) => reservation.settle(usage.into()),
                Bill::Unconfirmed(usage) => reservation.settle(Call { usage, is_confirmed: false }),
            }
        }
        // The answer is worth keeping even if this fails, and its turn will hold its tokens.
        if let Some((ledger, id)) = self.row
            && let Err(error) = ledger.settle(id, bill).await
        {
            tracing::warn!("the tokens of a call could not be stored: {error}");
        }
        let Bill::Answered(usage) = bill else { return None };
        Some(PaidCall { id: self.row.map(|(_, id)| id), usage })
    }
}
