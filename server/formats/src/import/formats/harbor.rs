//! Harbor's job folders, zipped or not, and a trial's `result.json` alone.

use std::collections::{BTreeMap, HashMap};
use std::io;

use serde_json::{Value, json};
use zip::ZipArchive;

use super::harbor_trial::{self, Trial};
use super::{Document, Format, Input, Reading, Shape};
use crate::export::table_row;
use crate::import::earlier::Trials;
use crate::import::reading::Part;
use crate::import::upload::harbor_job::{RESULT, is_result};
use crate::import::upload::{MAX_PIECE_BYTES, whole};

pub struct Harbor;

impl Format for Harbor {
    fn name(&self) -> &'static str {
        "Harbor results"
    }

    fn recognises(&self, shape: &Shape) -> bool {
        matches!(shape, Shape::Archive(names) if names.iter().any(|name| is_result(name)))
            || ["trial_name", "task_name", "agent_info"].iter().all(|key| shape.has_key(key))
            || (shape.has_key("n_total_trials") && shape.has_key("stats"))
    }

    fn unit(&self) -> &'static str {
        "step"
    }

    fn read(&self, input: &Input, reading: &mut Reading<'_>) -> io::Result<()> {
        let mut files = Files::of(input)?;
        let (mut trials, mut planned) = (Vec::new(), 0);
        for name in files.results() {
            let named = |error| io::Error::other(format!("in {name}, {error}"));
            let result = files.read(&name)?.unwrap_or_default();
            let result = Document::new(result)
                .and_then(|document| harbor_trial::needed(document.root()?))
                .map_err(named)?;
            planned += result["n_total_trials"].as_u64().unwrap_or(0).min(u32::MAX.into());
            if result["n_total_trials"].is_null() {
                trials.push(
                    Trial::of(name.strip_suffix(RESULT).unwrap_or_default(), &result)
                        .map_err(named)?,
                );
            }
        }
        if trials.is_empty() {
            return Err(io::Error::other(
                "it holds no trial's result; give the job's whole folder, or a ZIP file of it",
            ));
        } else if planned > trials.len() as u64 {
            reading.warn(
                0,
                format!("the job planned {planned} trials, and only {} have results", trials.len()),
            );
        }
        let mut max_steps: HashMap<_, usize> = HashMap::new();
        for trial in &mut trials {
            trial
                .read_plan(&files.read(&format!("{}trial.log", trial.folder))?.unwrap_or_default());
            let most = max_steps.entry((trial.source.clone(), trial.task.clone())).or_default();
            *most = trial.min_planned.max(*most);
            reading
                .earlier
                .harbor
                .agents
                .entry(trial.model.clone().unwrap_or_default())
                .or_default()
                .insert(trial.agent.clone());
        }
        if trials.iter().any(|trial| trial.is_resumed) {
            reading.warn(0, "an agent that resumes its conversation may count a step's tokens again in the later steps");
        }
        let file = reading.part();
        for trial in &trials {
            let label = format!("{} trial {}", file.label, trial.name);
            reading.begin_part(Part { label, model: Some(trial.agent.clone()), ..file.clone() });
            let identity = identity(trial, reading);
            let planned_turns = max_steps[&(trial.source.clone(), trial.task.clone())];
            for (turn, step) in trial.steps.iter().enumerate() {
                let mut row = table_row(identity.clone());
                row.extend(table_row(json!({"turn": turn, "planned_turns": planned_turns})));
                row.extend(harbor_trial::outcome(step, turn + 1, reading));
                if let Some(text) = files.read(&trial.trajectory_of(step))? {
                    match Document::new(text)
                        .and_then(|document| harbor_trial::exchange(document.root()?))
                    {
                        Ok(exchange) => row.extend(exchange),
                        Err(error) => {
                            reading.warn(turn + 1, format!("its trajectory was left out: {error}"))
                        }
                    }
                }
                reading.record(turn + 1, row)?;
            }
        }
        Ok(())
    }
}

/// Returns a trial's model, suite, task and sample. The agent's name is added to the model's if
/// several agents used that model.
fn identity(trial: &Trial, reading: &mut Reading<'_>) -> Value {
    let Trials { agents, ids } = &mut reading.earlier.harbor;
    let model = trial.model.as_ref().map(|model| {
        if agents[model].len() > 1 { format!("{model} in {}", trial.agent) } else { model.clone() }
    });
    let same = ids
        .entry(json!([trial.model, trial.agent, trial.source, trial.task]).to_string())
        .or_default();
    let (sample, _) = same.insert_full(trial.id.clone());
    let suite = reading.options.suite.as_ref().or(trial.source.as_ref());
    json!({"model": model, "suite": suite, "task_id": trial.task, "sample": sample})
}

/// The files of a job, by their paths with forward slashes.
enum Files {
    Archive(ZipArchive<Box<dyn crate::import::upload::Seekable>>, BTreeMap<String, usize>),
    Single(Option<Vec<u8>>),
}

impl Files {
    fn of(input: &Input) -> io::Result<Self> {
        if !input.start.starts_with(b"PK") {
            return Ok(Self::Single(Some(whole(input.text()?, MAX_PIECE_BYTES)?)));
        }
        let (mut archive, mut paths) = (ZipArchive::new(input.seekable()?)?, BTreeMap::new());
        for index in 0..archive.len() {
            paths.insert(
                String::from_utf8_lossy(archive.by_index(index)?.name_raw()).replace('\\', "/"),
                index,
            );
        }
        Ok(Self::Archive(archive, paths))
    }

    fn results(&self) -> Vec<String> {
        match self {
            Self::Archive(_, paths) => {
                paths.keys().filter(|path| is_result(path)).cloned().collect()
            }
            Self::Single(_) => vec![RESULT.into()],
        }
    }

    fn read(&mut self, path: &str) -> io::Result<Option<Vec<u8>>> {
        match self {
            Self::Archive(archive, paths) => paths
                .get(path)
                .map(|index| whole(archive.by_index(*index)?, MAX_PIECE_BYTES))
                .transpose(),
            Self::Single(text) => Ok(text.take()),
        }
    }
}
