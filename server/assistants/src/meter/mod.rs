//! The controls that every paid call of a run passes: the stop flag and the budget.

mod budget;

use tokio::sync::watch;
use turnproof_domain::Usage;

use crate::Fault;
use budget::Reservation;
pub use budget::{Budget, BudgetShare};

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
}

impl Meter {
    /// Returns a meter for calls that belong to no run, and so have no budget and cannot be paused.
    pub fn unlimited(concurrency: u32) -> Self {
        Self { control: RunControl::new(concurrency), budget: None }
    }

    /// Waits for something, unless the run is stopped first.
    pub(crate) async fn wait<T>(&self, work: impl Future<Output = T>) -> Result<T, Fault> {
        self.control.unless_stopped(work).await.ok_or(Fault::Stopped)
    }

    /// Sets money aside for one turn. It fails if the run is stopped or its budget is spent.
    pub(crate) async fn reserve(&self) -> Result<Option<Reservation<'_>>, Fault> {
        let reservation = async {
            match &self.budget {
                Some(share) => share.reserve().await.map(Some).map_err(Fault::Fatal),
                None => Ok(None),
            }
        };
        self.wait(reservation).await?
    }

    /// Charges for calls that were answered, and so billed, in a turn that then failed.
    pub(crate) fn charge_for_lost(&self, calls: &[Usage]) {
        if let Some(share) = self.budget.as_ref().filter(|_| !calls.is_empty()) {
            share.charge(calls.iter().copied().sum());
        }
    }
}
