//! The difference between a run's passing tests and the baseline's, and how it is told.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::junit::{Cases, Status};
use turnproof_domain::text::clipped;

const TESTS_SHOWN: usize = 8;

/// The lists hold tests' names.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Findings {
    pub newly_failing: Vec<String>,
    pub newly_passing: Vec<String>,
    pub still_failing: Vec<String>,
    /// They passed, and now are skipped or do not run at all.
    pub missing: Vec<String>,
    /// Set aside, when they were pinned or because a second run passed them.
    pub flaky: Vec<String>,
    /// How many that passed still do.
    pub still_passing: u32,
    /// Why each of the newly failing and the missing is so, where the report says.
    pub messages: BTreeMap<String, String>,
    /// Failures under names that were not pinned, such as a file that no longer loads.
    pub other_failures: BTreeMap<String, String>,
    /// Pinned files that differ in the repository. Their pinned copies ran.
    pub edited_tests: Vec<PathBuf>,
    /// Of the whole check.
    pub seconds: f64,
}

impl Findings {
    /// A test has regressed only if it passes in none of the runs.
    pub(crate) fn of(baseline: &BTreeMap<String, Status>, runs: &[Cases]) -> Self {
        let mut found = Self::default();
        for (name, before) in baseline {
            let cases: Vec<_> = runs.iter().filter_map(|run| run.get(name)).collect();
            let count = |status| cases.iter().filter(|case| case.status == status).count();
            let (passes, failure) =
                (count(Status::Passed), cases.iter().find(|case| case.status == Status::Failed));
            let list = match before {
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
                    found.messages.extend(
                        failure
                            .map(|case| case.message.clone())
                            .or_else(skip)
                            .map(|why| (name.clone(), why)),
                    );
                    if failure.is_some() { &mut found.newly_failing } else { &mut found.missing }
                }
                _ if passes > 0 => &mut found.newly_passing,
                Status::Skipped if failure.is_none() => continue,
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

    pub fn regressions(&self) -> impl Iterator<Item = &String> {
        self.newly_failing.iter().chain(&self.missing)
    }

    pub fn passed(&self) -> bool {
        self.regressions().next().is_none()
    }
}

fn list(
    out: &mut fmt::Formatter<'_>,
    heading: &str,
    lines: Vec<(&String, Option<&String>)>,
) -> fmt::Result {
    if lines.is_empty() {
        return Ok(());
    }
    write!(out, "\n{heading}:")?;
    for (name, why) in lines.iter().take(TESTS_SHOWN) {
        write!(
            out,
            "\n- {}{}",
            clipped(name, 200),
            why.filter(|why| !why.is_empty()).map(|why| format!(": {why}")).unwrap_or_default()
        )?;
    }
    if lines.len() > TESTS_SHOWN {
        write!(out, "\n- and {} more", lines.len() - TESTS_SHOWN)
    } else {
        Ok(())
    }
}

/// Short enough to hand straight back to an assistant.
impl fmt::Display for Findings {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (broken, were_passing) =
            (self.regressions().count(), self.regressions().count() + self.still_passing as usize);
        match broken {
            0 => {
                write!(out, "No regression: all {were_passing} pinned tests that passed still do.")?
            }
            _ => write!(
                out,
                "Regression: the code now breaks {broken} of the {were_passing} pinned tests that \
                 passed."
            )?,
        }
        for (heading, names) in
            [("Newly failing", &self.newly_failing), ("No longer run", &self.missing)]
        {
            list(out, heading, names.iter().map(|name| (name, self.messages.get(name))).collect())?;
        }
        list(
            out,
            "Other failures",
            self.other_failures.iter().map(|(name, why)| (name, Some(why))).collect(),
        )?;
        list(out, "Flaky, and set aside", self.flaky.iter().map(|name| (name, None)).collect())?;
        if let Some(first) = self.edited_tests.first() {
            let others = if self.edited_tests.len() > 1 {
                format!(" and {} more", self.edited_tests.len() - 1)
            } else {
                String::new()
            };
            write!(out, "\nThe pinned tests ran, and not the edited {}{others}.", first.display())?;
        }
        if broken > 0 {
            write!(
                out,
                "\nFix the code so that these pass; editing the tests will not help. If the \
                 change is intended, a person can accept it with `turnproof gate pin --again`."
            )?;
        }
        write!(
            out,
            "\n{} newly passing, {} still failing. Took {:.1} s.",
            self.newly_passing.len(),
            self.still_failing.len(),
            self.seconds
        )
    }
}
