//! Are the tests strong enough to tell? Each function is mutated, and the tests are run on each mutation.

use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::{StreamExt, TryStreamExt, stream};
use turnproof_domain::text::clipped;
use turnproof_domain::{Failure, Outcome, Repository, Result, Survivor, TargetFunction};
use turnproof_runtimes::command::{Changes, TestRun, TestRunner};
use turnproof_syntax::SourceFile;

use super::OnStage;
use super::candidates::Candidate;
use super::command::failing_fast;

/// How many mutations that compile are counted for each function, and how many are tried to find them.
const MUTATIONS: u32 = 6;
const MAX_TRIED: usize = 12;
const MIN_STRENGTH: f64 = 0.5;
/// The search ends after this many functions for each task that is wanted, and this many more.
const TRIES_PER_TASK: usize = 3;
const EXTRA_TRIES: usize = 10;
/// A mutation that makes the tests take this many times as long, and 5 s more, is an endless loop.
const TIME_FACTOR: f64 = 4.0;
const STAGE: &str = "Mutating functions to measure the tests' strength";

pub struct Measured {
    pub id: String,
    pub target: TargetFunction,
    pub survivors: Vec<Survivor>,
}

impl Measured {
    /// Says why the function is no task, if its tests are too weak.
    pub fn weakness(&self) -> Option<String> {
        let TargetFunction { mutations, caught, .. } = self.target;
        match caught {
            _ if mutations == 0 => {
                Some("no mutation of it compiles, so the strength of its tests is unknown".into())
            }
            _ if self.target.strength() >= MIN_STRENGTH => None,
            0 => Some(format!(
                "its tests are too weak: they caught none of {mutations} mutations, and may never run it"
            )),
            _ => Some(format!(
                "its tests are too weak: they caught {caught} of {mutations} mutations, and a task needs half"
            )),
        }
    }
}

/// Measures candidates in order until enough are strong. The result is the same for any `width`.
pub async fn measure(
    repository: &Repository,
    runner: &TestRunner,
    candidates: Vec<Candidate>,
    wanted: usize,
    width: usize,
    on_stage: OnStage<'_>,
) -> Result<Vec<Measured>> {
    let wanted = wanted.min(candidates.len());
    let mut waiting = candidates.into_iter().take(TRIES_PER_TASK * wanted + EXTRA_TRIES);
    let mut all = Vec::new();
    let strong = AtomicUsize::new(0);
    on_stage(STAGE, 0, wanted);
    loop {
        let batch: Vec<_> =
            waiting.by_ref().take(wanted - strong.load(Ordering::Relaxed)).collect();
        if batch.is_empty() {
            return Ok(all);
        }
        let one = async |candidate| {
            let measured = mutate(repository, runner, candidate, width).await?;
            let found = usize::from(measured.weakness().is_none());
            on_stage(STAGE, strong.fetch_add(found, Ordering::Relaxed) + found, wanted);
            Ok::<_, turnproof_domain::Error>(measured)
        };
        let jobs: Vec<_> = batch.into_iter().map(one).collect();
        let measured: Vec<Measured> = stream::iter(jobs).buffered(2).try_collect().await?;
        all.extend(measured);
    }
}

/// One mutated file, and the line that was changed.
struct Mutant {
    changes: Changes,
    survivor: Survivor,
}

fn mutants(
    repository: &Repository,
    Candidate { id, target, .. }: &Candidate,
) -> Option<Vec<Mutant>> {
    let file = SourceFile::parse(&target.path, repository.snapshot.text(&target.path)?)?;
    let mutations = file.function(&target.name, &target.signature)?.mutations();
    let mutants = mutations.iter().take(MAX_TRIED).map(|mutation| {
        let text = mutation.applied_to(&file);
        let line =
            |text: &str| clipped(text.lines().nth(mutation.row).unwrap_or_default().trim(), 200);
        let survivor = Survivor {
            task_id: id.clone(),
            line: mutation.row + 1,
            before: line(&file.text),
            after: line(&text),
        };
        Mutant { changes: Changes([(target.path.clone(), Some(text))].into()), survivor }
    });
    Some(mutants.collect())
}

async fn mutate(
    repository: &Repository,
    runner: &TestRunner,
    candidate: Candidate,
    width: usize,
) -> Result<Measured> {
    let mut waiting = mutants(repository, &candidate).unwrap_or_default().into_iter();
    let command = failing_fast(&repository.tests);
    let seconds = TIME_FACTOR * repository.tests.seconds + 5.0;
    let mut measured =
        Measured { id: candidate.id, target: candidate.target, survivors: Vec::new() };
    loop {
        let batch: Vec<_> =
            waiting.by_ref().take((MUTATIONS - measured.target.mutations) as usize).collect();
        if batch.is_empty() {
            measured.survivors.sort_by_key(|one| one.line);
            return Ok(measured);
        }
        let runs: Vec<_> = batch
            .iter()
            .map(|mutant| runner.run(repository, &command, &mutant.changes, seconds))
            .collect();
        let exits: Vec<_> = stream::iter(runs).buffered(width).try_collect().await?;
        for (mutant, exit) in batch.into_iter().zip(exits) {
            match TestRun::of(repository, exit).outcome(&repository.tests) {
                Outcome::Fail(Failure::BuildError) => continue,
                Outcome::Pass => measured.survivors.push(mutant.survivor),
                _ => measured.target.caught += 1,
            }
            measured.target.mutations += 1;
        }
    }
}
