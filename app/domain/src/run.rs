//! A run and the manifest that says how it was made.

use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::metrics::TurnRate;
use crate::protocols::SecurityHints;
use crate::{
    AgentSettings, Cohort, ConversationKey, Digest, Effort, Gate, GraderInfo, History, Instruction,
    JudgeSettings, Metrics, ModelSettings, Price, ProtocolId, PublicResults, ReplyMode, RunId,
    Usage, word_enum,
};

word_enum! {
    "kebab-case",
    pub enum RunState {
        Running,
        Paused,
        Complete,
        /// The run was stopped for good. What it had stored is kept.
        Cancelled,
    }
}

word_enum! {
    "kebab-case",
    /// How far a run's verdicts can be trusted.
    pub enum Provenance {
        /// The conversations were run and graded here.
        Executed,
        /// The replies were uploaded, and then graded here.
        Regraded,
        /// The verdicts were uploaded, and have not been checked here.
        SelfReported,
    }
}

/// The part of a suite that a run covers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SuiteRef {
    pub name: String,
    /// The suite's digest. It is unknown for an upload that has not been regraded.
    pub digest: Option<Digest>,
    pub tasks: u32,
    /// How many tasks the whole suite has, where that is known.
    pub of: Option<u32>,
    /// The digest of the sorted task ids, with their variants if they have any.
    pub selection: Digest,
    #[serde(default)]
    pub variants: Vec<String>,
    /// For a team's own repository: the share of mutations that its tests caught, averaged over these tasks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub strength: Option<f64>,
}

impl SuiteRef {
    pub fn new<'a>(name: &str, task_ids: impl IntoIterator<Item = &'a str>) -> Self {
        let ids: std::collections::BTreeSet<_> = task_ids.into_iter().collect();
        Self {
            name: name.to_owned(),
            digest: None,
            tasks: ids.len() as u32,
            of: None,
            variants: Vec::new(),
            strength: None,
            selection: Digest::of_json(&ids),
        }
    }

    /// Describes the part of the named suite that these conversations cover.
    pub fn covering(name: &str, keys: &[ConversationKey]) -> Self {
        let keys = || keys.iter().filter(|key| key.suite == name);
        let plain = Self::new(name, keys().map(|key| &*key.task_id));
        if keys().all(|key| key.variant.is_empty()) {
            return plain;
        }
        let pairs: std::collections::BTreeSet<_> =
            keys().map(|key| (&key.task_id, &key.variant)).collect();
        let variants: std::collections::BTreeSet<_> =
            pairs.iter().map(|(_, variant)| (*variant).clone()).collect();
        Self {
            selection: Digest::of_json(&pairs),
            variants: variants.into_iter().collect(),
            ..plain
        }
    }
}

/// How a run was made. What an upload does not say is absent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Manifest {
    pub protocol: ProtocolId,
    pub suites: Vec<SuiteRef>,
    /// The protocol's length, or an upload's longest conversation: the k of MST@k.
    pub turns: u32,
    pub seed: Option<u32>,
    /// Conversations per task.
    pub samples: Option<u32>,
    /// The digest of the instructions, their rules and the prompts.
    pub catalogue: Option<Digest>,
    /// A team's own additions to the catalogue.
    #[serde(default)]
    pub instructions: Vec<Instruction>,
    pub subject: Option<ModelSettings>,
    pub judge: Option<JudgeSettings>,
    /// What the model is shown of the earlier turns: `full`, `last-N` or `recap`.
    #[serde(default)]
    #[schema(value_type = String)]
    pub history: History,
    /// Whether prompts held the repository's code, where the tasks have any.
    pub context: Option<bool>,
    /// What the model is told of security, where the tasks have safety tests.
    pub hints: Option<SecurityHints>,
    #[serde(default)]
    pub replies: ReplyMode,
    pub agent: Option<AgentSettings>,
    /// Files such as `AGENTS.md` that are added to an agent's working copy, by their paths.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub added_files: BTreeMap<String, String>,
    pub gate: Option<Gate>,
    /// The run's own addition to the system message.
    pub system_prompt: Option<String>,
    pub concurrency: Option<u32>,
    /// The vendor's list price when the run began, or the price that an export stated.
    pub price: Option<Price>,
    pub judge_price: Option<Price>,
    /// The tokens used by the calls that tested the connection.
    pub test_usage: Option<Usage>,
    /// The version of Turnproof that held the conversations.
    pub turnproof: Option<String>,
    /// The day on which the conversations began, in UTC.
    #[schema(value_type = Option<String>, format = Date)]
    pub run_on: Option<Date>,
    /// The public results that the run is from. Only Turnproof sets this, and never an upload.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub published: Option<PublicResults>,
    /// The name of the set that `instructions` came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instruction_set: Option<String>,
}

impl Manifest {
    /// Whether the run is known to leave out some of a suite's tasks.
    pub fn is_partial(&self) -> bool {
        self.suites.iter().any(|suite| suite.of.is_some_and(|of| suite.tasks < of))
    }

    /// Lists, in words, how the run departs from the default of asking a model directly for whole
    /// programs with the full history.
    pub fn manner(&self) -> Vec<String> {
        let marks = [
            self.agent.as_ref().map(|agent| format!("in {}", agent.name)),
            (self.replies != ReplyMode::Whole).then(|| self.replies.in_words().into()),
            (self.history != History::Full).then(|| self.history.in_words()),
            self.gate.map(|gate| format!("{} gate", gate.tests)),
            self.system_prompt.as_ref().map(|_| "own prompt".into()),
            self.added_paths().map(|paths| format!("with {paths}")),
            self.effort().map(|effort| format!("effort {effort}")),
        ];
        marks.into_iter().flatten().collect()
    }

    pub fn effort(&self) -> Option<Effort> {
        self.subject.as_ref()?.reasoning_effort
    }

    /// Lists the paths of the added files in words, if there are any.
    pub fn added_paths(&self) -> Option<String> {
        self.added_files.keys().cloned().reduce(|a, b| format!("{a} and {b}"))
    }

    /// The manifest of an upload that says nothing of how it was made.
    pub fn uploaded(protocol: ProtocolId, turns: u32) -> Self {
        Self {
            protocol,
            suites: Vec::new(),
            turns,
            seed: None,
            samples: None,
            catalogue: None,
            instructions: Vec::new(),
            subject: None,
            judge: None,
            history: History::Full,
            context: None,
            hints: None,
            replies: ReplyMode::Whole,
            agent: None,
            added_files: BTreeMap::new(),
            gate: None,
            system_prompt: None,
            concurrency: None,
            price: None,
            judge_price: None,
            test_usage: None,
            turnproof: None,
            run_on: None,
            published: None,
            instruction_set: None,
        }
    }
}

/// A run, as its current grading shows it.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub id: RunId,
    /// The run's position in the order in which runs were stored. It decides the run's colour.
    pub number: u32,
    pub model: String,
    pub state: RunState,
    /// Why the run is paused, or why asking again for its missing turns failed.
    pub state_reason: Option<String>,
    /// Whether this is one of the small-model runs that ship with Turnproof.
    pub example: bool,
    /// A label that tells this run from others of its model.
    pub label: Option<String>,
    /// Text that tells this run from one of the same name shown beside it. It is never stored.
    pub qualifier: Option<String>,
    pub notes: Option<String>,
    /// Whether the run is archived: kept, but left out of lists and rankings.
    pub archived: bool,
    /// The account that started or uploaded the run.
    pub owner: Option<String>,
    pub created_at: Timestamp,
    pub manifest: Manifest,
    pub provenance: Provenance,
    pub grader: Option<GraderInfo>,
    /// The run's spending limit in US dollars, including the judge.
    pub budget: Option<f64>,
    /// The team's price for the day that the run began, or else the manifest's.
    pub price: Option<Price>,
    pub judge_price: Option<Price>,
}

impl Run {
    /// Finds the prices of the model and the judge, given the team's own.
    pub fn priced(self, own: &[Price]) -> Self {
        let (manifest, day) = (&self.manifest, self.stored_on());
        let host = manifest.subject.as_ref().map(|subject| subject.endpoint.host());
        let price = Price::choose(own, &self.model, host, day, manifest.price.as_ref());
        let judge_price =
            manifest.judge.as_ref().and_then(|JudgeSettings { model: judge, .. }| {
                Price::choose(
                    own,
                    &judge.model,
                    Some(judge.endpoint.host()),
                    day,
                    manifest.judge_price.as_ref(),
                )
            });
        Self { price, judge_price, ..self }
    }

    /// Names the stopped runs that had a price, and have another now that the team's own are these.
    pub fn warning_of_new_costs(runs: &[Self], own: &[Price]) -> Option<String> {
        const MAX_NAMED: usize = 5;
        let is_repriced = |run: &&Self| {
            let now = (*run).clone().priced(own);
            let differs = |old: &Option<Price>, new: Option<Price>| {
                old.as_ref().is_some_and(|old| new.is_none_or(|new| !new.costs_the_same_as(old)))
            };
            differs(&run.price, now.price) || differs(&run.judge_price, now.judge_price)
        };
        let stopped = runs.iter().filter(|run| run.state != RunState::Running);
        let ids: Vec<&str> = stopped.filter(is_repriced).map(|run| &*run.id.0).collect();
        ids.first()?;
        Some(format!(
            "This has changed the cost of {} that had already stopped: {}{}. To keep such costs, put the earlier price back and give the new one a later date. Shared records are not changed.",
            crate::text::counted(ids.len() as u32, "run"),
            ids[..ids.len().min(MAX_NAMED)].join(", "),
            if ids.len() > MAX_NAMED { " and others" } else { "" }
        ))
    }

    /// The model, with its label and the manner in which it was asked.
    pub fn name(&self) -> String {
        let marks = self
            .label
            .clone()
            .into_iter()
            .chain(self.manifest.manner())
            .chain(self.qualifier.clone())
            .reduce(|a, b| format!("{a}, {b}"));
        marks.map_or_else(|| self.model.clone(), |marks| format!("{} ({marks})", self.model))
    }

    /// Makes the names of runs that are shown together differ: by their endpoints where those all
    /// differ, and otherwise by their ids.
    pub fn tell_apart<'a>(runs: impl IntoIterator<Item = &'a mut Self>) {
        let mut by_name: HashMap<String, Vec<&mut Self>> = HashMap::new();
        for run in runs {
            by_name.entry(run.name()).or_default().push(run);
        }
        let host = |run: &Self| Some(run.manifest.subject.as_ref()?.endpoint.host().to_owned());
        for namesakes in by_name.into_values() {
            if namesakes.iter().all(|run| run.id == namesakes[0].id) {
                continue;
            }
            let hosts: HashSet<_> = namesakes.iter().filter_map(|run| host(run)).collect();
            let hosts_differ = hosts.len() == namesakes.len();
            for run in namesakes {
                run.qualifier = Some(match host(run).filter(|_| hosts_differ) {
                    Some(host) => format!("at {host}"),
                    None => format!("run {}", run.id),
                });
            }
        }
    }

    /// Returns the day on which the run's conversations began. It can be unknown for an upload.
    pub fn run_on(&self) -> Option<Date> {
        self.manifest.run_on.or((self.provenance == Provenance::Executed).then(|| self.stored_on()))
    }

    pub fn stored_on(&self) -> Date {
        self.created_at.to_zoned(TimeZone::UTC).date()
    }

    /// Says whether the team made or uploaded the run, which is neither an example nor published.
    pub fn is_own(&self) -> bool {
        !self.example && self.manifest.published.is_none()
    }

    /// Removes what is private to the team: notes, owner, budget, the names of keys, the paths and
    /// headers of endpoints and, unless `with_text` is set, its own instructions, prompt and files.
    pub fn for_outsiders(mut self, with_text: bool) -> Self {
        let Manifest { subject, judge, instructions, system_prompt, added_files, .. } =
            &mut self.manifest;
        for text in system_prompt.iter_mut().chain(added_files.values_mut()).filter(|_| !with_text)
        {
            *text = format!("Not shared; its digest is {}", Digest::of(&text).short());
        }
        for ModelSettings { endpoint, .. } in
            subject.iter_mut().chain(judge.as_mut().map(|judge| &mut judge.model))
        {
            endpoint.base_url = endpoint.base_url.split('/').take(3).collect::<Vec<_>>().join("/");
            (endpoint.key_env, endpoint.key_file) = (None, None);
            (endpoint.headers, endpoint.header_env, endpoint.query) = Default::default();
        }
        for instruction in instructions.iter_mut().filter(|_| !with_text) {
            instruction.text.clear();
            instruction.rules = None;
            instruction.repository = None;
        }

        Self { notes: None, owner: None, budget: None, state_reason: None, ..self }
    }

    /// Whether the two are one model on the same tasks, and differ only in their set-ups: a gate, a
    /// system prompt, added files or the reasoning effort.
    pub fn is_twin_of(&self, other: &Self) -> bool {
        let bare = |run: &Self| {
            let manifest = Manifest {
                gate: None,
                system_prompt: None,
                added_files: BTreeMap::new(),
                subject: None,
                ..run.manifest.clone()
            };
            (run.model.clone(), manifest.manner(), Cohort::of(&manifest, run.grader.as_ref()).id)
        };
        let set_up =
            |run: &Self| (run.cohort().id, run.manifest.added_files.clone(), run.manifest.effort());
        set_up(self) != set_up(other) && bare(self) == bare(other)
    }

    pub fn cohort(&self) -> Cohort {
        Cohort::of(&self.manifest, self.grader.as_ref())
    }
}

/// How far a run has come, in turns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, ToSchema)]
pub struct Progress {
    pub planned: u32,
    pub passed: u32,
    pub failed: u32,
}

impl Progress {
    pub fn of(metrics: &Metrics) -> Self {
        let total = |count: fn(&TurnRate) -> u32| metrics.turns.iter().map(count).sum();
        Self {
            planned: total(|turn| turn.graded + turn.ungraded),
            passed: total(|turn| turn.passed),
            failed: total(|turn| turn.graded - turn.passed),
        }
    }

    pub fn graded(&self) -> u32 {
        self.passed + self.failed
    }
}
