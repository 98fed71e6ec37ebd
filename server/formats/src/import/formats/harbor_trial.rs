//! One trial of a Harbor job: a conversation, whose steps are its turns.

use std::io;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Reading, items, transcripts};
use crate::export::table_row;
use crate::import::lazy_json::Lazy;
use crate::import::reading::RawRow;
use crate::import::row::MAX_TURNS;

const OF_A_STEP: [&str; 5] =
    ["step_name", "agent_result", "verifier_result", "exception_info", "agent_execution"];
const OF_A_TRIAL: [&str; 8] = [
    "n_total_trials",
    "id",
    "trial_name",
    "task_name",
    "source",
    "agent_info",
    "config",
    "step_results",
];
const MAX_REWARDS: usize = 50;

pub struct Trial {
    /// The trial's path within the job. It ends in a slash, unless it is empty.
    pub folder: String,
    pub id: String,
    pub name: String,
    pub task: String,
    pub source: Option<String>,
    pub agent: String,
    pub model: Option<String>,
    pub is_resumed: bool,
    pub steps: Vec<Step>,
    /// The fewest steps that the trial's task is known to have.
    pub min_planned: usize,
}

pub struct Step {
    name: Option<String>,
    rewards: Vec<(String, f64)>,
    error: Option<String>,
    /// The counts of input, cached and output tokens, in that order.
    tokens: [Option<u64>; 3],
    latency_ms: Option<i128>,
}

/// Parses the needed fields of a `result.json`. Its `config` can hold API keys, so `Trial::of`
/// keeps only one flag from that.
pub fn needed(result: Lazy<'_>) -> io::Result<Value> {
    result.object()?.only(&[&OF_A_TRIAL[..], &OF_A_STEP[..]].concat())
}

impl Trial {
    pub fn of(folder: &str, result: &Value) -> io::Result<Self> {
        let text =
            |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        let task =
            text(&result["task_name"]).ok_or_else(|| io::Error::other("no task is named"))?;
        let listed = items(&result["step_results"]);
        if listed.len() > MAX_TURNS as usize {
            return Err(io::Error::other(format!("there are over {MAX_TURNS} steps")));
        }
        let own = if listed.is_empty() { std::slice::from_ref(result) } else { listed };
        // A trial that broke off between two steps had another to go.
        let was_cut = !listed.is_empty()
            && !result["exception_info"].is_null()
            && result["verifier_result"].is_null();
        let name = text(&result["trial_name"]).unwrap_or_else(|| folder.into());
        Ok(Self {
            folder: folder.into(),
            id: text(&result["id"]).unwrap_or_default() + &name,
            name,
            task,
            source: text(&result["source"]),
            agent: text(&result["agent_info"]["name"]).unwrap_or_else(|| "agent".into()),
            model: text(&result["agent_info"]["model_info"]["name"]),
            is_resumed: own.len() > 1 && result["config"]["agent"]["resume_trajectory"] == true,
            steps: own.iter().map(Step::of).collect(),
            min_planned: own.len()
                + usize::from(
                    was_cut && own.last().is_some_and(|last| !last["verifier_result"].is_null()),
                ),
        })
    }

    /// Reads the planned number of steps, which only the log gives: "Starting step 1/3: create".
    pub fn read_plan(&mut self, log: &[u8]) {
        let log = String::from_utf8_lossy(log);
        let planned = log
            .split_once("Starting step 1/")
            .and_then(|(_, rest)| rest.split(':').next()?.parse::<usize>().ok());
        self.min_planned =
            planned.map_or(self.min_planned, |planned| planned.max(self.steps.len()));
    }

    pub fn trajectory_of(&self, step: &Step) -> String {
        let within = step.name.as_ref().map(|name| format!("steps/{name}/")).unwrap_or_default();
        format!("{}{within}agent/trajectory.json", self.folder)
    }
}

impl Step {
    fn of(step: &Value) -> Self {
        let (fault, usage) = (&step["exception_info"], &step["agent_result"]);
        // Harbor marks a reward that it does not trust, such as one after its environment failed.
        let is_valid = fault["policy"]["has_valid_reward"] != false;
        let rewards = step["verifier_result"]["rewards"]
            .as_object()
            .filter(|_| is_valid)
            .into_iter()
            .flatten();
        let moment = |key| step["agent_execution"][key].as_str()?.parse::<Timestamp>().ok();
        let said = |key| fault[key].as_str().unwrap_or_default();
        Self {
            name: step["step_name"].as_str().map(str::to_owned),
            rewards: rewards
                .filter_map(|(name, value)| {
                    Some((
                        name.clone(),
                        value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?,
                    ))
                })
                .take(MAX_REWARDS)
                .collect(),
            error: fault
                .is_object()
                .then(|| format!("{}: {}", said("exception_type"), said("exception_message"))),
            tokens: ["n_input_tokens", "n_cache_tokens", "n_output_tokens"]
                .map(|key| usage[key].as_u64()),
            latency_ms: moment("finished_at")
                .zip(moment("started_at"))
                .map(|(end, start)| end.duration_since(start).as_millis()),
        }
    }
}

/// Builds a step's row. The reward called "reward", or the only one, gives the verdict. Other
/// rewards become columns for the user to map.
pub fn outcome(step: &Step, number: usize, reading: &mut Reading<'_>) -> RawRow {
    let least = reading.options.pass_reward.unwrap_or(1.0);
    let main = step.rewards.iter().find(|(name, _)| name == "reward" || step.rewards.len() == 1);
    if main.is_none() && !step.rewards.is_empty() && reading.options.mapping.is_empty() {
        reading.warn(
            number,
            "none of its rewards is called \"reward\"; say which one holds \"passed\"",
        );
    }
    let mut row = table_row(json!({
        "passed": main.map(|(_, reward)| *reward >= least),
        "error": step.error.as_ref().filter(|_| step.rewards.is_empty()),
        "input_tokens": step.tokens[0],
        "cached_tokens": step.tokens[1],
        "output_tokens": step.tokens[2],
        "latency_ms": step.latency_ms.map(|ms| ms as f64),
    }));
    let others = step.rewards.iter().filter(|_| step.rewards.len() > 1);
    row.extend(others.map(|(name, reward)| (format!("reward {name}"), (*reward >= least).into())));
    row
}

/// Returns a trajectory's last request, and the agent's last message after it. A resumed agent's
/// trajectory repeats the earlier steps first.
pub fn exchange(trajectory: Lazy<'_>) -> io::Result<RawRow> {
    let mut exchange = RawRow::new();
    for step in trajectory.object()?.get("steps").items()? {
        let step = step.object()?.only(&["source", "message"])?;
        match (step["source"].as_str(), transcripts::text(&step["message"])) {
            (Some("user"), Some(text)) => exchange = table_row(json!({"instruction": text})),
            (Some("agent"), Some(text)) => drop(exchange.insert("reply".into(), text.into())),
            _ => {}
        }
    }
    Ok(exchange)
}
