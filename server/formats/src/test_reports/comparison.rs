//! Compares test runs with a baseline, test by test.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Cases, Status};

/// How each test fared on the code that others are compared with.
pub type Baseline = BTreeMap<String, Status>;

/// Builds a baseline from several runs. A test is flaky unless it has the same status in every run.
pub fn steady_baseline(runs: &[Cases]) -> Baseline {
    let steady = |(name, case): (&String, &super::Case)| {
        let is_steady =
            runs.iter().all(|run| run.get(name).is_some_and(|other| other.status == case.status));
        (name.clone(), if is_steady { case.status } else { Status::Flaky })
    };
    runs.iter().flatten().map(steady).collect()
}

/// The differences between some runs and a baseline. The lists hold the names of tests.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Comparison {
    pub newly_failing: Vec<String>,
    pub newly_passing: Vec<String>,
    pub still_failing: Vec<String>,
    /// The tests that passed in the baseline, and now are skipped or do not run at all.
    pub missing: Vec<String>,
    /// The tests that are set aside as flaky, in the baseline or because a second run passed them.
    pub flaky: Vec<String>,
    /// How many of the tests that passed in the baseline still do.
    pub still_passing: u32,
    /// The reason for each newly failing or missing test, where the report gives one.
    pub messages: BTreeMap<String, String>,
    /// Failures under names that the baseline lacks, such as a file that no longer loads.
    pub other_failures: BTreeMap<String, String>,
}

impl Comparison {
    /// Compares the runs with the baseline. A test has regressed only if it passes in none of the
    /// runs.
    pub fn of(baseline: &Baseline, runs: &[Cases]) -> Self {
        let mut found = Self::default();
        for (name, before) in baseline {
            let cases: Vec<_> = runs.iter().filter_map(|run| run.get(name)).collect();
            let count = |status| cases.iter().filter(|case| case.status == status).count();
            let passes = count(Status::Passed);
            let failure = cases.iter().find(|case| case.status == Status::Failed);
            let list = match before {
                Status::Retired => continue,
                Status::Flaky => &mut found.flaky,
                _ if count(Status::Flaky) > 0 || (1..runs.len()).contains(&passes) => {
                    &mut found.flaky
                }
                Status::Passed if passes > 0 => {
                    found.still_passing += 1;
                    continue;
                }
                Status::Passed => {
                    let skip = || {
                        Some(
                            format!("skipped: {}", cases.first()?.message)
                                .trim_end_matches([':', ' '])
                                .to_owned(),
                        )
                    };
                    let why = failure.map(|case| case.message.clone()).or_else(skip);
                    found.messages.extend(why.map(|why| (name.clone(), why)));
                    if failure.is_some() { &mut found.newly_failing } else { &mut found.missing }
                }
                _ if passes > 0 => &mut found.newly_passing,
                // An error outside any test disappears from the report once it is fixed.
                _ if failure.is_none() => continue,
                Status::Failed | Status::Skipped => &mut found.still_failing,
            };
            list.push(name.clone());
        }
        let others = runs
            .iter()
            .flatten()
            .filter(|(name, case)| case.status == Status::Failed && !baseline.contains_key(*name));
        found.other_failures =
            others.map(|(name, case)| (name.clone(), case.message.clone())).collect();
        found
    }

    /// Adds the comparison of other tests, on the same code.
    pub fn extend(&mut self, other: Self) {
        self.newly_failing.extend(other.newly_failing);
        self.newly_passing.extend(other.newly_passing);
        self.still_failing.extend(other.still_failing);
        self.missing.extend(other.missing);
        self.flaky.extend(other.flaky);
        self.still_passing += other.still_passing;
        self.messages.extend(other.messages);
        self.other_failures.extend(other.other_failures);
    }

    pub fn regressions(&self) -> impl Iterator<Item = &String> {
        self.newly_failing.iter().chain(&self.missing)
    }

    pub fn passed(&self) -> bool {
        self.regressions().next().is_none()
    }
}
