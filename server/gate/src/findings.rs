//! The findings of a check, and their rendering as text and as Markdown.

use std::fmt::{self, Write as _};
use std::ops::Deref;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use turnproof_domain::text::clipped;
use turnproof_formats::test_reports::Comparison;

use crate::Result;

const TESTS_SHOWN: usize = 8;
const TESTS_IN_MARKDOWN: usize = 100;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Findings {
    #[serde(flatten)]
    pub comparison: Comparison,
    /// Pinned files that differ in the repository. Their pinned copies ran.
    pub edited_tests: Vec<PathBuf>,
    /// The tests that are relied on from now on.
    #[serde(default)]
    pub joined: Vec<String>,
    /// The new tests that are not relied on yet, each with the reason.
    #[serde(default)]
    pub not_joined: Vec<String>,
    /// How many versions of the tests' files a check runs.
    #[serde(default)]
    pub versions: usize,
    /// The duration of the whole check.
    pub seconds: f64,
}

impl Deref for Findings {
    type Target = Comparison;

    fn deref(&self) -> &Comparison {
        &self.comparison
    }
}

impl Findings {
    fn verdict(&self) -> String {
        let broken = self.regressions().count();
        match (broken, broken + self.still_passing as usize) {
            (0, all) => format!("No regression: all {all} pinned tests that passed still do."),
            (_, all) => format!(
                "Regression: the code now breaks {broken} of the {all} pinned tests that passed."
            ),
        }
    }

    /// Returns each list of tests that is not empty, with its heading.
    fn lists(&self) -> impl Iterator<Item = (&'static str, Vec<String>)> {
        let line = |name: &String, why: Option<&String>| {
            let why = why.filter(|why| !why.is_empty()).map(|why| format!(": {why}"));
            format!("{}{}", clipped(name, 200), why.unwrap_or_default())
        };
        let lines = |names: &[String]| {
            names.iter().map(|name| line(name, self.messages.get(name))).collect()
        };
        let lists: [(_, Vec<_>); 6] = [
            ("Newly failing", lines(&self.newly_failing)),
            ("No longer run", lines(&self.missing)),
            (
                "Other failures",
                self.other_failures.iter().map(|(name, why)| line(name, Some(why))).collect(),
            ),
            ("Flaky, and set aside", lines(&self.flaky)),
            ("Joined the pin", lines(&self.joined)),
            (
                "Not relied on until they pass",
                self.not_joined.iter().map(|line| clipped(line, 500)).collect(),
            ),
        ];
        lists.into_iter().filter(|(_, lines)| !lines.is_empty())
    }
}

pub(crate) fn accept_command(names: impl Iterator<Item = String>) -> String {
    let names: Vec<_> = names.take(TESTS_SHOWN).collect();
    format!(
        "turnproof gate accept {}",
        shlex::try_join(names.iter().map(String::as_str)).unwrap_or_default()
    )
}

/// Writes a summary that is short enough to hand straight back to an assistant.
impl fmt::Display for Findings {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.verdict())?;
        for (heading, lines) in self.lists() {
            write!(out, "\n{heading}:")?;
            lines.iter().take(TESTS_SHOWN).try_for_each(|line| write!(out, "\n- {line}"))?;
            if lines.len() > TESTS_SHOWN {
                write!(out, "\n- and {} more", lines.len() - TESTS_SHOWN)?;
            }
        }
        if let [first, others @ ..] = &self.edited_tests[..] {
            let others = if others.is_empty() {
                String::new()
            } else {
                format!(" and {} more", others.len())
            };
            write!(out, "\nThe pinned tests ran, and not the edited {}{others}.", first.display())?;
        }
        if let Some(first) = self.regressions().next() {
            // Tests that no longer run have usually been renamed or removed, which is a change to their file.
            let command = if self.newly_failing.is_empty() && !self.edited_tests.is_empty() {
                accept_command(self.edited_tests.iter().map(|path| path.display().to_string()))
            } else {
                accept_command([first.clone()].into_iter())
            };
            write!(
                out,
                "\nFix the code so that these pass; editing the tests will not help. A person can \
                 accept one intended change with `{command}`, or all with `turnproof gate pin \
                 --again`."
            )?;
        } else if self.versions > 1 {
            write!(
                out,
                "\nEach check runs {} versions of the edited tests. A person who has read the \
                 edits can keep only the newest with `turnproof gate pin --again`.",
                self.versions
            )?;
        }
        let better = self.newly_passing.len();
        let failing = self.still_failing.len();
        write!(
            out,
            "\n{better} newly passing, {failing} still failing. Took {:.1} s.",
            self.seconds
        )
    }
}

/// Renders the outcome for a CI job's summary or a comment. Test output goes in code blocks, so
/// that it is not read as Markdown.
pub fn markdown(outcome: &Result<Findings>) -> String {
    let block = |lines: &mut dyn Iterator<Item = &str>| {
        lines.fold(String::from("\n"), |text, line| text + "\n    " + line)
    };
    let found = match outcome {
        Ok(found) => found,
        Err(error) => {
            return format!(
                "## Turnproof gate\n\n**No verdict.**{}",
                block(&mut error.to_string().lines())
            );
        }
    };
    let mut text = format!("## Turnproof gate\n\n**{}**", found.verdict());
    let edited: Vec<_> = found.edited_tests.iter().map(|path| path.display().to_string()).collect();
    let edited = (!edited.is_empty()).then_some(("Edited, and run as they were pinned", edited));
    for (heading, lines) in found.lists().chain(edited) {
        let shown = block(&mut lines.iter().take(TESTS_IN_MARKDOWN).flat_map(|line| line.lines()));
        _ = write!(text, "\n\n### {heading} ({}){shown}", lines.len());
    }
    format!(
        "{text}\n\n{} newly passing, {} still failing.",
        found.newly_passing.len(),
        found.still_failing.len()
    )
}
