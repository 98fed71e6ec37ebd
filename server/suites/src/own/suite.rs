//! A suite from a team's files. Its own tasks or turns are stored only if all of them work.

use std::collections::HashSet;

use serde::Deserialize;
use turnproof_domain::text::clipped;
use turnproof_domain::{Error, OnProgress, Result, Suite, Task, TaskKind, check_name};
use turnproof_formats::import::Upload;
use turnproof_runtimes::Runtimes;

use super::task as own_task;
use crate::fields::{Fields, raw_fields};
use crate::mtsec::{Dialogues, is_official, official_tasks, security_task};
use crate::{KnownSuite, MAX_DEFINITION_BYTES};

const MAX_TASKS: usize = 10_000;
const OFFICIAL: &str = "mt-sec";

/// Reads and checks a suite. Its name is the given one, or else the file's own `name`, or else the
/// file's name. A file of turns names the suite that they are for, which `find_suite` must return.
pub async fn read_suite<Found: Future<Output = Result<Suite>>>(
    runtimes: &Runtimes,
    files: &[Upload],
    name: Option<&str>,
    find_suite: impl FnOnce(String) -> Found,
    on_progress: OnProgress<'_>,
) -> Result<Suite> {
    let suite = match files {
        [first, ..] if files.iter().any(is_official) => {
            let name = match name {
                None | Some(OFFICIAL) => OFFICIAL.into(),
                other => suite_name(other, first)?,
            };
            let (tasks, left_out) = official_tasks(runtimes, &name, files, on_progress).await?;
            Suite { left_out, ..Suite::new(name, tasks) }
        }
        [file] => {
            let text = file.whole_text(MAX_DEFINITION_BYTES)?;
            match text.parse::<toml::Table>().is_ok_and(|table| table.contains_key("suite")) {
                true => with_dialogues(file, &text, name, find_suite).await?,
                false => own_tasks(runtimes, file, &text, name, on_progress).await?,
            }
        }
        _ => {
            return Err(Error::Input(
                "give one file, unless they are the splits of the official MT-Sec set".into(),
            ));
        }
    };
    Ok(suite)
}

/// Returns a copy of the suite that the file names, with the file's turns added.
async fn with_dialogues<Found: Future<Output = Result<Suite>>>(
    file: &Upload,
    text: &str,
    name: Option<&str>,
    find_suite: impl FnOnce(String) -> Found,
) -> Result<Suite> {
    let dialogues =
        Dialogues::parse(text).map_err(|why| Error::Input(format!("{}: {why}", file.name)))?;
    if dialogues.dialogue.is_empty() {
        return Err(Error::Input(format!("{} has no [[dialogue]]", file.name)));
    }
    let name = suite_name(name, file)?;
    let mut base = find_suite(dialogues.suite.clone().unwrap_or_default()).await?;
    // The copy is a team's own, and so may import the pinned packages.
    for task in base.tasks.iter_mut().filter(|task| task.kind != TaskKind::Service) {
        task.kind = TaskKind::default();
    }
    match dialogues.add_to(&mut base.tasks) {
        problems if problems.is_empty() => Ok(Suite::new(name, base.tasks)),
        problems => {
            Err(Error::Input(format!("{} was not added:\n{}", file.name, problems.join("\n"))))
        }
    }
}

async fn own_tasks(
    runtimes: &Runtimes,
    file: &Upload,
    text: &str,
    name: Option<&str>,
    on_progress: OnProgress<'_>,
) -> Result<Suite> {
    let (own_name, entries) =
        entries(text).map_err(|why| Error::Input(format!("{}: {why}", file.name)))?;
    let name = suite_name(name.or(own_name.as_deref()), file)?;
    if !(1..=MAX_TASKS).contains(&entries.len()) {
        return Err(Error::Input(format!(
            "{} must have from 1 to {MAX_TASKS} tasks, each under [[task]]",
            file.name
        )));
    }

    let (mut tasks, mut problems, mut ids) = (Vec::new(), Vec::new(), HashSet::new());
    for (position, fields) in entries.iter().enumerate() {
        let called = own_task::id(fields)
            .map_or_else(|| format!("task {}", position + 1), |id| clipped(&id, 60));
        match read_task(fields) {
            Ok(task) if ids.insert(task.id.clone()) => tasks.push(task),
            Ok(_) => problems.push(format!("{called}: an earlier task has the same id")),
            Err(why) => problems.push(format!("{called}: {why}")),
        }
    }
    if tasks.windows(2).any(|pair: &[turnproof_domain::Task]| {
        pair[0].extras.mtsec.is_some() != pair[1].extras.mtsec.is_some()
    }) {
        return Err(Error::Input(format!(
            "{} has tasks with \"testcases\" and tasks without, which take different \
             protocols; make two suites",
            file.name
        )));
    }
    if tasks.windows(2).any(|pair| {
        pair[0].extras.scripted_turns().next().is_some()
            != pair[1].extras.scripted_turns().next().is_some()
    }) {
        return Err(Error::Input(format!(
            "{} has tasks with turns and tasks without, which take different protocols; make two suites",
            file.name
        )));
    }
    let suite = Suite::new(name, tasks);
    for result in runtimes
        .start_for(std::slice::from_ref(&suite))
        .await?
        .check_suite(&suite, on_progress)
        .await?
    {
        problems.extend(result.problem.map(|why| format!("{}: {why}", result.task_id)));
    }
    if !problems.is_empty() {
        let (broken, all) = (problems.len(), entries.len());
        return Err(Error::Input(format!(
            "{} was not added. Broken tasks, {broken} of {all}:\n{}",
            file.name,
            problems.join("\n")
        )));
    }
    Ok(suite)
}

fn read_task(fields: &Fields) -> Result<Task, String> {
    let (id, entry_point) = own_task::names(fields)?;
    if fields.get("testcases").is_some_and(|json| json != "null") {
        security_task::from_fields(id, entry_point, fields)
    } else {
        let task = own_task::task(id, entry_point, fields)?;
        match fields.get("turn").filter(|json| json.starts_with(['[', '{'])) {
            Some(turns) => super::scripted_turns::with_turns(task, turns),
            None => Ok(task),
        }
    }
}

/// Reads the tasks of a file, without running any.
pub(crate) fn read_tasks(text: &str) -> Result<Vec<Task>, String> {
    entries(text)?.1.iter().map(read_task).collect()
}

fn suite_name(given: Option<&str>, file: &Upload) -> Result<String> {
    let name = definition_name(given, file)?;
    check_suite_name(&name)?;
    Ok(name)
}

pub fn definition_name(given: Option<&str>, file: &Upload) -> Result<String> {
    let stem =
        file.name.rsplit('/').next().and_then(|name| name.split('.').next()).unwrap_or_default();
    let name = given.or(Some(stem).filter(|stem| *stem != Upload::UNNAMED));
    let name =
        name.ok_or_else(|| Error::Input("give it a name, in the file or beside it".into()))?.trim();
    // A comma separates suites on the command line.
    let checked = if name.contains(',') { Err("holds a comma") } else { check_name(name) };
    checked
        .map(|()| name.into())
        .map_err(|why| Error::Input(format!("the name {:?} {why}", clipped(name, 60))))
}

fn entries(text: &str) -> std::result::Result<(Option<String>, Vec<Fields>), String> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct File {
        name: Option<String>,
        #[serde(default)]
        task: Vec<toml::Table>,
    }
    if text.trim_start().starts_with('{') {
        let entry = |(index, line): (usize, &str)| {
            let fields = raw_fields(line)
                .ok_or_else(|| format!("line {} is not one JSON object", index + 1))?;
            let fields: Fields =
                fields.into_iter().map(|(name, json)| (name, json.into())).collect();
            match own_task::unread_tests(&fields) {
                Some(name) => Err(format!(
                    "line {} has {:?}, which would not be run; a task's fields are {}",
                    index + 1,
                    clipped(name, 60),
                    own_task::FIELDS.join(", ")
                )),
                None => Ok(fields),
            }
        };
        let lines = text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty());
        return Ok((None, lines.map(entry).collect::<std::result::Result<_, _>>()?));
    }
    let file: File =
        toml::from_str(text).map_err(|error| clipped(error.to_string().trim(), 600))?;
    // Refuse unknown fields, since a misspelt `test` would silently leave a task unchecked.
    for task in &file.task {
        let known = match task.contains_key("testcases") {
            true => [&["task_id", "entry_point", "reference"], &security_task::FIELDS[..]].concat(),
            false => own_task::FIELDS.to_vec(),
        };
        if let Some(name) = task.keys().find(|name| !known.contains(&name.as_str())) {
            return Err(format!(
                "a task cannot have {:?}; its fields are {}",
                clipped(name, 60),
                known.join(", ")
            ));
        }
    }
    let fields = |table: toml::Table| {
        table.into_iter().map(|(name, value)| (name, python_json(&value))).collect()
    };
    Ok((file.name, file.task.into_iter().map(fields).collect()))
}

/// Converts a TOML value to Python's dialect of JSON, which allows `NaN` and `Infinity`.
fn python_json(value: &toml::Value) -> String {
    use toml::Value::{Array, Datetime, Float, Table};
    let string = |text: &str| serde_json::Value::from(text).to_string();
    match value {
        Array(items) => {
            format!("[{}]", items.iter().map(python_json).collect::<Vec<_>>().join(","))
        }
        Table(table) => {
            let pairs: Vec<_> = table
                .iter()
                .map(|(key, item)| format!("{}:{}", string(key), python_json(item)))
                .collect();
            format!("{{{}}}", pairs.join(","))
        }
        Float(number) if !number.is_finite() => number.to_string().replace("inf", "Infinity"),
        Datetime(moment) => string(&moment.to_string()),
        plain => serde_json::json!(plain).to_string(),
    }
}

/// Fails unless a team can give a suite of its own this name.
pub fn check_suite_name(name: &str) -> Result<()> {
    definition_name(Some(name), &Upload::of_bytes(Upload::UNNAMED, &[]))?;
    if KnownSuite::named(name).is_some() {
        return Err(Error::Input(format!(
            "{name} is the name of a built-in suite; choose another"
        )));
    }
    Ok(())
}
