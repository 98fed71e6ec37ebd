//! Gives each test one name that is the same in every run.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Cases, Kind, Report, ReportedTest, Status};

/// The rules for naming tests. Tests that share a name are numbered. The default is that of legacy
/// pins, which number the failing tests first and know nothing of retries or of names that vary.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Naming {
    /// Whether tests that share a name are numbered in the order of the report.
    by_position: bool,
    /// The patterns of names that differ from run to run, as a random parameter makes them.
    varying: BTreeSet<String>,
    /// Names that fit one of those patterns, and do not vary.
    steady: BTreeSet<String>,
}

impl Naming {
    pub fn by_position() -> Self {
        Self { by_position: true, ..Self::default() }
    }

    /// Finds the names that vary among several runs on the same code.
    pub fn learn<'a>(&mut self, reports: impl IntoIterator<Item = &'a Report>) {
        let runs: Vec<BTreeSet<&str>> = reports
            .into_iter()
            .map(|report| report.records().map(|one| &*one.name).collect())
            .collect();
        let is_steady = |name: &str| runs.iter().all(|run| run.contains(name));
        let patterns: Vec<BTreeSet<String>> = (runs.iter())
            .map(|run| {
                run.iter().filter(|name| !is_steady(name)).map(|name| pattern(name)).collect()
            })
            .collect();
        let in_every_run =
            patterns.iter().flatten().filter(|one| patterns.iter().all(|run| run.contains(*one)));
        let new: BTreeSet<_> = in_every_run
            .filter(|one| self.by_position && !self.varying.contains(*one))
            .cloned()
            .collect();
        let steady =
            runs.iter().flatten().filter(|name| is_steady(name) && new.contains(&pattern(name)));
        self.steady.extend(steady.map(|name| (*name).to_owned()));
        self.varying.extend(new);
    }

    /// Returns whether this is the naming of a legacy pin, made before tests were numbered by
    /// position.
    pub fn is_legacy(&self) -> bool {
        !self.by_position
    }

    pub fn cases(&self, report: &Report) -> Cases {
        let mut cases = Cases::new();
        let mut counts = BTreeMap::<String, u32>::new();
        // `tried` maps the name that the runner gave to the case's unique name.
        let mut tried: BTreeMap<&str, String> = BTreeMap::new();
        for record in self.in_order(report) {
            let is_repeatable = self.by_position && record.kind != Kind::Test;
            if let Some(earlier) = tried
                .get(&*record.name)
                .filter(|_| is_repeatable)
                .and_then(|name| cases.get_mut(name))
            {
                // pytest writes a try that failed and was repeated as if it had passed.
                if earlier.status != Status::Failed {
                    earlier.clone_from(&record.case);
                }
                continue;
            }
            let plain = self.plain_name(&record.name);
            let count = counts.entry(plain.clone()).or_insert(1);
            let mut name = plain.clone();
            while cases.contains_key(&name) {
                *count += 1;
                name = format!("{plain} #{count}");
            }
            tried.extend(is_repeatable.then(|| (&*record.name, name.clone())));
            cases.insert(name, record.case.clone());
        }
        cases
    }

    fn in_order<'a>(&self, report: &'a Report) -> Vec<&'a ReportedTest> {
        let of_file = |file: &'a Vec<ReportedTest>| {
            let mut records: Vec<_> = file.iter().collect();
            if !self.by_position {
                records.sort_by_key(|one| {
                    (one.case.status != Status::Failed, one.case.status == Status::Passed)
                });
            }
            records
        };
        report.files.iter().flat_map(of_file).collect()
    }

    fn plain_name(&self, name: &str) -> String {
        let may_vary = !self.varying.is_empty() && !self.steady.contains(name);
        may_vary
            .then(|| pattern(name))
            .filter(|one| self.varying.contains(one))
            .unwrap_or_else(|| name.into())
    }
}

/// Returns the name with a star for its parameters in brackets, or else for each word that holds a
/// digit.
fn pattern(name: &str) -> String {
    if let Some((test, _)) = name.split_once('[').filter(|_| name.ends_with(']')) {
        return format!("{test}[*]");
    }
    let ends_word = |c: char| !c.is_alphanumeric() && c != '-';
    let masked = name.split_inclusive(ends_word).map(|piece| {
        let word = piece.trim_end_matches(ends_word);
        if word.contains(|c: char| c.is_ascii_digit()) {
            piece.replacen(word, "*", 1)
        } else {
            piece.into()
        }
    });
    masked.collect()
}
