//! The renewal check: whether a run has slipped below its baseline, on its headline figure or on
//! delivered turns.

use serde::Serialize;
use turnproof_domain::metrics::{Gap, Metric};
use turnproof_domain::stats::ROUNDING;
use turnproof_domain::{Comparison, Error, Missing, Provenance, Result, Run, RunState};

#[derive(Clone, Copy)]
pub struct Tolerance {
    pub max_drop: f64,
    pub only_if_sure: bool,
    pub across_cohorts: bool,
}

#[derive(Serialize)]
pub struct Check {
    pub max_drop: f64,
    pub only_if_sure: bool,
    pub passed: bool,
    /// The figures that dropped too far.
    pub failed_on: Vec<Metric>,
}

impl Check {
    /// Checks the first run against the second, its baseline. A check that cannot be made is an
    /// error, and never a pass.
    pub fn of(tolerance: Tolerance, runs: [&Run; 2], both: &Comparison) -> Result<Self> {
        tolerance.validate(runs, both)?;
        let mut figures = vec![(both.metric, tolerance.holds(both.difference, both.missing, runs))];
        // Check delivered turns too. An unjudged run is an error: it could pass by doing nothing.
        if both.b.metrics.delivered.is_some() {
            let holds = match both.a.metrics.delivered {
                Some(_) => tolerance.holds(both.delivered_difference, both.delivered_missing, runs),
                None => Err(Error::Conflict(format!(
                    "no follow-up of run {} was judged, so its delivered turns cannot be checked",
                    both.a.id
                ))),
            };
            figures.push((Metric::Delivered, holds));
        }
        let failed = figures.iter().filter(|(_, holds)| matches!(holds, Ok(false)));
        let failed_on: Vec<Metric> = failed.map(|(metric, _)| *metric).collect();
        // A sure drop in one figure settles the check, whatever is unknown of the other.
        if failed_on.is_empty() {
            figures.into_iter().try_for_each(|(_, holds)| holds.map(drop))?;
        }
        let Tolerance { max_drop, only_if_sure, .. } = tolerance;
        Ok(Self { max_drop, only_if_sure, passed: failed_on.is_empty(), failed_on })
    }
}

impl Tolerance {
    fn validate(self, runs: [&Run; 2], both: &Comparison) -> Result<()> {
        let max_drop = self.max_drop;
        if !(max_drop >= 0.0 && max_drop.is_finite()) {
            return Err(Error::Input("--max-drop must be a number, from 0".into()));
        }
        if both.metric.is_share() && max_drop >= 1.0 {
            return Err(Error::Input(format!(
                "no run could fail --max-drop {max_drop}, since here it is a fraction; for 5 \
                 points, give 0.05"
            )));
        }
        if !both.shares_a_figure {
            return Err(Error::Input(
                "the runs' protocols have no figure in common to check".into(),
            ));
        }
        if !both.comparable && both.remedy.is_none() && !self.across_cohorts {
            let way_out = runs.iter().find_map(|run| run.advice_to_regrade());
            let way_out = way_out.unwrap_or("Add --across-cohorts to check them anyway".into());
            return Err(Error::Input(format!("{} {way_out}", both.warnings[0])));
        }
        if let Some(run) = runs.iter().find(|run| run.state != RunState::Complete) {
            return Err(Error::Conflict(format!(
                "run {} is {}, so it cannot be checked",
                run.id, run.state
            )));
        }
        if runs[0].id == runs[1].id {
            return Err(Error::Input("a run cannot be checked against itself".into()));
        }
        Ok(())
    }

    /// Says whether one figure is within the margin. Fails if missing verdicts could change that.
    fn holds(self, gap: Option<Gap>, missing: Missing, runs: [&Run; 2]) -> Result<bool> {
        let is_within = |gap: f64| gap >= -self.max_drop - ROUNDING;
        let (gap, extremes) = if self.only_if_sure {
            (gap.and_then(|gap| gap.high), [missing.worst_high, missing.best_high])
        } else {
            (gap.map(|gap| gap.value), [missing.worst, missing.best])
        };
        let holds = is_within(gap.ok_or_else(|| {
            Error::Conflict(
                "the runs have too few tasks with verdicts in common to be checked".into(),
            )
        })?);
        if extremes.iter().all(|gap| gap.map(is_within) == Some(holds)) {
            return Ok(holds);
        }
        let way_out = if runs.iter().any(|run| run.provenance == Provenance::Executed) {
            "ask for them again with `turnproof resume`"
        } else {
            "upload the runs with them"
        };
        Err(Error::Conflict(format!("the missing verdicts could change this check; {way_out}")))
    }
}
