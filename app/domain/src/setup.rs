//! How a run was set up, in words, and where two set-ups differ.

use std::collections::BTreeSet;

use serde::Serialize;
use utoipa::ToSchema;

use crate::{AgentSettings, Digest, GraderInfo, ModelSettings, Price, Provenance, Run, SuiteRef};

const DAY: &str = "%-d %B %Y";
const TASKS: &str = "Tasks";

pub struct Setting {
    pub name: &'static str,
    /// The setting's value. It is absent where an upload does not say, or the setting does not
    /// apply.
    pub value: Option<String>,
    /// Whether runs that differ in this setting are in different cohorts.
    pub splits_cohorts: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct SetupDifference {
    pub setting: &'static str,
    pub a: Option<String>,
    pub b: Option<String>,
    /// Whether this difference puts the runs in different cohorts.
    pub splits_cohorts: bool,
}

impl Run {
    /// Lists the run's settings. Every run gives the same settings in the same order.
    pub fn setup(&self) -> Vec<Setting> {
        let (manifest, grader) = (&self.manifest, self.grader.as_ref());
        let (subject, judge) = (manifest.subject.as_ref(), manifest.judge.as_ref());
        // An agent chooses its own settings.
        let asked_directly = subject.filter(|_| manifest.agent.is_none());
        let mut suites: Vec<_> = manifest.suites.iter().map(suite).collect();
        suites.sort();
        let own = match manifest.instructions.len() {
            0 => String::new(),
            count => format!(", with {count} of the team's own"),
        };
        let protocol = match manifest.published.filter(|source| !source.has_replies()) {
            Some(source) => format!("{}'s own", source.title()),
            None => manifest.protocol.to_string(),
        };
        let defining = [
            ("Protocol", Some(protocol)),
            (TASKS, Some(suites.join("; "))),
            ("Turns", Some(manifest.turns.to_string())),
            (
                "Samples per task",
                manifest.samples.filter(|samples| *samples > 1).map(|samples| samples.to_string()),
            ),
            (
                "Security policy",
                manifest
                    .hints
                    .map(|hints| if hints.policy { "Stated" } else { "Not stated" }.into()),
            ),
            (
                "Debugging feedback",
                manifest.hints.map(|hints| {
                    if hints.safety_feedback {
                        "Capability and safety failures"
                    } else {
                        "Capability failures only"
                    }
                    .into()
                }),
            ),
            (
                "Regression gate",
                manifest
                    .gate
                    .map(|gate| format!("On {} tests; retries: {}", gate.tests, gate.retries)),
            ),
            ("Own system prompt", manifest.system_prompt.clone()),
            ("Seed", manifest.seed.map(|seed| seed.to_string())),
            (
                "Instructions",
                manifest
                    .catalogue
                    .as_ref()
                    .map(|digest| format!("Version {}{own}", digest.short())),
            ),
            (
                "Repository context",
                manifest.context.map(|given| if given { "Given" } else { "Not given" }.into()),
            ),
            (
                "Judge",
                judge.map(|judge| format!("{}, for {}", judge.model.model, judge.scope.in_words())),
            ),
            ("Grader", grader.map(GraderInfo::in_words)),
        ];
        let run_on = self.run_on().map(|day| day.strftime(DAY).to_string());
        let is_upload = self.provenance != Provenance::Executed;
        let replies = if manifest.protocol.scoring().edits_a_repository() {
            "a function, files, a diff or search-and-replace blocks"
        } else {
            manifest.replies.in_words()
        };
        let added_files = manifest
            .added_files
            .iter()
            .map(|(path, text)| format!("{path}, version {}", Digest::of(text).short()));
        let others = [
            ("Model", Some(self.model.clone())),
            ("Published in", manifest.published.map(|source| source.title().into())),
            ("Set of instructions", manifest.instruction_set.clone()),
            ("Model served", subject.and_then(served)),
            ("Endpoint", subject.map(endpoint)),
            ("Agent", manifest.agent.as_ref().map(agent)),
            ("Added files", added_files.reduce(|a, b| format!("{a}; {b}"))),
            ("Reasoning effort", manifest.effort().map(|effort| effort.to_string())),
            ("Settings sent", asked_directly.map(ModelSettings::in_words)),
            ("Earlier turns shown", asked_directly.map(|_| manifest.history.in_words())),
            ("Replies", asked_directly.map(|_| replies.into())),
            (
                "Time limit for a call",
                subject.map(|subject| format!("{} s", subject.timeout_seconds)),
            ),
            ("Conversations at once", manifest.concurrency.map(|most| most.to_string())),
            ("Price", self.price.as_ref().map(Price::in_words)),
            ("Judge served", judge.and_then(|judge| served(&judge.model))),
            ("Judge's endpoint", judge.map(|judge| endpoint(&judge.model))),
            ("Judge's settings", judge.map(|judge| judge.model.in_words())),
            ("Provenance", Some(self.provenance.to_string())),
            (
                "Python",
                grader.filter(|grader| !grader.python.is_empty()).map(|grader| {
                    [std::slice::from_ref(&grader.python), &grader.packages].concat().join(", ")
                }),
            ),
            ("Toolchain", grader.and_then(|grader| grader.toolchain.clone())),
            ("Turnproof", manifest.turnproof.clone()),
            ("Run on", Some(run_on.unwrap_or_else(|| "Not stated".into()))),
            ("Uploaded on", is_upload.then(|| self.created_at.strftime(DAY).to_string())),
        ];
        let setting = |splits_cohorts| move |(name, value)| Setting { name, value, splits_cohorts };
        defining
            .into_iter()
            .map(setting(true))
            .chain(others.into_iter().map(setting(false)))
            .collect()
    }

    pub fn differences_from(&self, other: &Self) -> Vec<SetupDifference> {
        let differing =
            self.setup().into_iter().zip(other.setup()).filter(|(a, b)| a.value != b.value);
        differing
            .filter(|(setting, _)| setting.name != TASKS || !self.names_the_same_tasks_as(other))
            .map(|(a, b)| SetupDifference {
                setting: a.name,
                a: a.value,
                b: b.value,
                splits_cohorts: a.splits_cohorts,
            })
            .collect()
    }

    /// Whether only one of the runs was graded here, and both list the same tasks. An upload's
    /// suites have no version until it is regraded, so such runs differ in the grader, not in their
    /// tasks.
    fn names_the_same_tasks_as(&self, other: &Self) -> bool {
        let selections = |run: &Self| -> BTreeSet<_> {
            run.manifest
                .suites
                .iter()
                .map(|one| (one.name.clone(), one.selection.0.clone()))
                .collect()
        };
        self.grader.is_some() != other.grader.is_some() && selections(self) == selections(other)
    }
}

fn suite(suite: &SuiteRef) -> String {
    let version = suite
        .digest
        .as_ref()
        .map(|digest| format!(", version {}", digest.short()))
        .unwrap_or_default();
    let version = match &suite.variants[..] {
        [] => version,
        names => format!("{version} ({})", names.join(", ")),
    };
    let version = match suite.strength {
        Some(strength) => {
            format!("{version}; its tests catch {:.0}% of mutations", strength * 100.0)
        }
        None => version,
    };
    match suite.of {
        Some(of) if of == suite.tasks && suite.digest.is_some() => {
            format!("{}: all {of}{version}", suite.name)
        }
        _ => format!(
            "{}: {}, selection {}{version}",
            suite.name,
            suite.tasks,
            suite.selection.short()
        ),
    }
}

fn agent(settings: &AgentSettings) -> String {
    let AgentSettings { name, version, digest, timeout_seconds, has_visible_tests } = settings;
    let version = version.as_ref().map(|version| format!(" ({version})")).unwrap_or_default();
    let tests = if *has_visible_tests { ", with tests to run" } else { "" };
    format!("{name}{version}, commands {}, {timeout_seconds} s a turn{tests}", digest.short())
}

fn served(settings: &ModelSettings) -> Option<String> {
    Some(settings.served.join(", ")).filter(|names| !names.is_empty())
}

fn endpoint(settings: &ModelSettings) -> String {
    format!("{}, in the {} format", settings.endpoint.base_url, settings.endpoint.provider)
}
