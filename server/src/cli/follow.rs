//! Driving runs from a terminal, and saying how they ended.

use std::convert::Infallible;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::try_join_all;
use turnproof_app::format::{self, counted};
use turnproof_app::words;
use turnproof_domain::{Progress, Report, Run, RunState};
use turnproof_engine::{Engine, RunDriver};

use super::output::{Output, ProgressMeter, printable};
use super::report;
use super::signals::Signals;
use crate::v1::RunList;

const REFRESH: Duration = Duration::from_secs(1);

/// Drives the runs until they stop, with a progress bar, and returns them as they then stand.
pub async fn drive(engine: &Engine, drivers: Vec<RunDriver>) -> Result<Vec<Run>> {
    let mut signals = Signals::listen()?;
    let started: Vec<Run> = drivers.iter().map(|driver| driver.run().clone()).collect();
    for run in &started {
        eprintln!("Run {}: {} on {}", run.id, run.name(), run.cohort().title);
    }
    let meter = ProgressMeter::new("turns");
    let mut driving = try_join_all(drivers.into_iter().map(|driver| tokio::spawn(driver.drive())));
    tokio::select! {
        driven = &mut driving => driven?.into_iter().try_for_each(|run| run.map(drop))?,
        Err(error) = show_progress(engine, &started, &meter) => return Err(error),
        () = signals.next() => {
            for run in &started {
                engine.runs().interrupt(&run.id, "it was interrupted").await?;
            }
            meter.0.suspend(|| eprintln!("Pausing. Interrupt again to drop the replies on their way."));
            signals.allow(driving).await;
        }
    }
    drop(meter);

    let mut runs = Vec::new();
    for run in started {
        runs.push(engine.runs().get(&run.id).await?);
    }
    Ok(runs)
}

pub async fn follow(engine: &Engine, drivers: Vec<RunDriver>, output: Output) -> Result<ExitCode> {
    let runs = drive(engine, drivers).await?;
    let mut reports = Vec::new();
    for run in &runs {
        reports.push(engine.runs().report(run.clone()).await?);
    }
    let text = || reports.iter().map(report::text).collect::<Vec<_>>().join("\n\n");
    output.either(&RunList::of(engine, runs, Vec::new()).await?, text)?;
    reports.iter().filter_map(advice).for_each(|advice| eprintln!("{}", printable(&advice)));
    let is_done =
        |report: &Report| report.state == RunState::Complete && report.state_reason.is_none();
    Ok(if reports.iter().all(is_done) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn advice(report: &Report) -> Option<String> {
    let (id, progress) = (&report.id, Progress::of(&report.metrics));
    let missing = progress.planned - progress.graded();
    let more = if report.budget.is_some() { ", and change the budget with --budget" } else { "" };
    match (report.state, &report.state_reason) {
        (RunState::Cancelled, _) => Some(format!("Run {id} was cancelled.")),
        (RunState::Complete, Some(why)) => {
            Some(format!("The missing turns could not be asked again: {why}"))
        }
        (RunState::Complete, None) if missing > 0 => Some(format!(
            "No verdict for {}. Ask again with `turnproof resume {id}`.",
            counted(missing, "turn")
        )),
        (RunState::Complete, None) => {
            words::unjudged(&report.manifest, &report.metrics).map(|text| {
                format!("{text} `turnproof resume {id}` asks again where it failed to answer.")
            })
        }
        (_, why) => Some(format!(
            "Paused: {}\nGo on with `turnproof resume {id}`{more}.",
            why.as_deref().unwrap_or_default()
        )),
    }
}

async fn show_progress(engine: &Engine, runs: &[Run], meter: &ProgressMeter) -> Result<Infallible> {
    if meter.0.is_hidden() {
        return std::future::pending().await;
    }
    loop {
        let (mut passed, mut failed, mut planned, mut cost) = (0, 0, 0, Some(0.0));
        for run in runs {
            let report = engine.runs().report(run.clone()).await?;
            let progress = Progress::of(&report.metrics);
            (passed, failed, planned) =
                (passed + progress.passed, failed + progress.failed, planned + progress.planned);
            cost = cost.zip(report.total_cost).map(|(so_far, more)| so_far + more);
        }
        let cost =
            cost.map(|cost| format!(", {}", format::dollars(Some(cost)))).unwrap_or_default();
        meter.0.set_message(format!("({passed} passed, {failed} failed{cost})"));
        meter.show((passed + failed) as usize, planned as usize);
        tokio::time::sleep(REFRESH).await;
    }
}
