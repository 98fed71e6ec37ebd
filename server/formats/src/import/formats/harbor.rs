//! Harbor's job folders, zipped or not, and a trial's `result.json` alone.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use indexmap::IndexSet;
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::harbor_trial::{self, Trial};
use super::{Document, Format, Input, Reading, Shape};
use crate::export::table_row;
use crate::import::reading::Part;
use crate::import::upload::{MAX_PIECE_BYTES, MAX_UNPACKED_BYTES, too_large, whole};

const RESULT: &str = "result.json";
/// A trial's own folders, in which a task can leave a file of any name.
const INNER: [&str; 4] = ["agent", "verifier", "artifacts", "steps"];
const DEEPEST_FOLDER: usize = 8;

/// What the trials so far, in any of an upload's files, have named.
#[derive(Default)]
pub struct Trials {
    /// By model.
    agents: HashMap<String, BTreeSet<String>>,
    /// By run and task. A trial's position is its sample.
    ids: HashMap<String, IndexSet<String>>,
}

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

/// A model is named with its agent where several agents used it.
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

fn is_result(path: &str) -> bool {
    let mut names = path.rsplit(['/', '\\']);
    names.next() == Some(RESULT) && !names.any(|folder| INNER.contains(&folder))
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

/// Makes an archive of what is read of a job's folder. The same files give the same archive.
pub fn pack_job(folder: &Path) -> io::Result<NamedTempFile> {
    let mut archive = ZipWriter::new(NamedTempFile::new()?);
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    let (mut waiting, mut room, mut has_result) = (vec![String::new()], MAX_UNPACKED_BYTES, false);
    while let Some(prefix) = waiting.pop() {
        let mut entries =
            std::fs::read_dir(folder.join(&prefix))?.collect::<io::Result<Vec<_>>>()?;
        entries.sort_by_key(std::fs::DirEntry::file_name);
        for entry in entries {
            let (name, kind) =
                (entry.file_name().to_string_lossy().into_owned(), entry.file_type()?);
            let path = format!("{prefix}{name}");
            if kind.is_dir() && name != "artifacts" && path.split('/').count() < DEEPEST_FOLDER {
                waiting.push(path + "/");
            } else if kind.is_file()
                && (is_result(&path) || ["trial.log", "trajectory.json"].contains(&&*name))
            {
                has_result |= name == RESULT;
                archive.start_file(path, options)?;
                room -= io::copy(&mut File::open(entry.path())?.take(room), &mut archive)?;
            }
            if room == 0 {
                return Err(too_large("its results and trajectories are", MAX_UNPACKED_BYTES));
            }
        }
    }
    if !has_result {
        return Err(io::Error::other("it is a folder, and no Harbor job's; name the files in it"));
    }
    Ok(archive.finish()?)
}
