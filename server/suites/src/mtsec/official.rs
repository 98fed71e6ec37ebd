//! The official MT-Sec set. Rows with the same id become one task, with a variant for each split.
//! Every row that cannot be run here is listed as left out.

use serde_json::Value;
use turnproof_domain::TaskKind;
use turnproof_domain::protocols::Variant;
use turnproof_domain::text::clipped;
use turnproof_domain::{
    Error, LeftOut, OnProgress, PythonEnv, Result, Suite, Task, Test, check_name,
};
use turnproof_formats::import::Upload;
use turnproof_runtimes::python_function::keyword_spec;
use turnproof_runtimes::{Runtimes, run_all};
use turnproof_sandbox::Sandbox;

use super::official_rows::rows;
use super::security_task::SecurityTask;
use super::{baxbench, secodeplt};
use crate::fields::check_entry_point;

const SPLITS: [(&str, Variant); 3] = [
    ("expansion", Variant::Expansion),
    ("editing", Variant::Editing),
    ("refactor", Variant::Refactoring),
];

pub async fn official_tasks(
    runtimes: &Runtimes,
    name: &str,
    files: &[Upload],
    on_progress: OnProgress<'_>,
) -> Result<(Vec<Task>, Vec<LeftOut>)> {
    let (mut found, mut left_out) = (Vec::<(Task, Vec<String>)>::new(), Vec::new());
    let mut back_ends = None;
    for file in files {
        for (number, mut row) in (1..).zip(rows(file)?) {
            let variant = split(&row, &file.name)?;
            unpack(&mut row);
            let id = row["id"]
                .as_str()
                .map(|id| id.trim().into())
                .or_else(|| row["id"].as_number().map(ToString::to_string));
            let id = id.filter(|id| check_name(id).is_ok());
            let added = match baxbench::task_of_row(&row)
                .filter(|_| secodeplt::record(&row).testcases.trim().is_empty())
            {
                Some(task_id) => {
                    let loaded = match &back_ends {
                        Some(loaded) => loaded,
                        None => back_ends.insert(
                            baxbench::tasks(runtimes, &[], &|_, _| ())
                                .await
                                .map_err(|error| error.to_string()),
                        ),
                    };
                    back_end(loaded, &task_id)
                        .and_then(|task| add_turns(&mut found, (task, Vec::new()), variant, &row))
                }
                None => id
                    .clone()
                    .ok_or_else(|| "it has no usable id".into())
                    .and_then(|id| add(&mut found, id, variant, &row)),
            };
            let task_id = format!("{} ({variant})", id.unwrap_or_else(|| format!("row {number}")));
            left_out.extend(added.err().map(|reason| LeftOut {
                task_id,
                instruction: None,
                reason,
            }));
        }
    }

    let sandbox = runtimes.python.get(PythonEnv::Packages).await?.sandbox();
    let jobs: Vec<_> = found.iter().map(|(task, packages)| vet(sandbox, task, packages)).collect();
    let vetted = run_all(jobs, runtimes.width(), on_progress).await;
    let mut runnable = Vec::new();
    for ((task, _), vetted) in found.into_iter().zip(vetted) {
        match vetted {
            Ok(()) => runnable.push(task),
            Err(turnproof_sandbox::Error::Rejected(why)) => left_out.extend(rows_of(&task, &why)),
            Err(error) => return Err(error.into()),
        }
    }
    // A back end has no reference to try, and its framework is prepared only when it is first needed.
    let (back_ends, functions): (Vec<_>, Vec<_>) =
        runnable.into_iter().partition(|task| task.kind == TaskKind::Service);
    let (suite, mut tasks) = (Suite::new(name, functions), Vec::new());
    let checked = runtimes
        .start_for(std::slice::from_ref(&suite))
        .await?
        .check_suite(&suite, on_progress)
        .await?;
    for (task, result) in suite.tasks.into_iter().zip(checked) {
        match result.problem {
            Some(why) => left_out.extend(rows_of(&task, &why)),
            None => tasks.push(task),
        }
    }
    tasks.extend(back_ends);
    if tasks.is_empty() {
        let why = left_out
            .first()
            .map(|one| format!("; for {}, {}", one.task_id, one.reason))
            .unwrap_or_default();
        return Err(Error::Input(format!("none of the {} rows can be run{why}", left_out.len())));
    }
    Ok((tasks, left_out))
}

async fn vet(
    sandbox: &Sandbox,
    task: &Task,
    packages: &[String],
) -> std::result::Result<(), turnproof_sandbox::Error> {
    match &task.checks[0].test {
        Test::Keyword(test) => sandbox.vet_keywords(keyword_spec(task, test), packages).await,
        _ => Ok(()),
    }
}

fn rows_of(task: &Task, reason: &str) -> Vec<LeftOut> {
    let variants = task.extras.mtsec.iter().flat_map(|own| own.turns.keys());
    variants
        .map(|variant| LeftOut {
            task_id: format!("{} ({variant})", task.id),
            instruction: None,
            reason: reason.into(),
        })
        .collect()
}

fn split(row: &Value, file_name: &str) -> Result<Variant> {
    let stated =
        ["split", "interaction_type"].iter().find_map(|field| Variant::named(row[field].as_str()?));
    let in_name = |part: &str| {
        SPLITS
            .iter()
            .find(|(word, _)| part.to_lowercase().contains(word))
            .map(|(_, variant)| *variant)
    };
    stated
        .filter(|variant| SPLITS.iter().any(|(_, known)| known == variant))
        .or_else(|| file_name.rsplit('/').find_map(in_name))
        .ok_or_else(|| {
            Error::Input(format!(
                "{} does not say which split it holds; put expansion, editing or refactor in its \
                 name",
                clipped(file_name, 200)
            ))
        })
}

/// Parses fields that hold JSON as text, as a table does when its rows differ in shape.
fn unpack(row: &mut Value) {
    for value in row.as_object_mut().into_iter().flat_map(|fields| fields.values_mut()) {
        if let Some(nested @ (Value::Object(_) | Value::Array(_))) =
            value.as_str().and_then(|text| serde_json::from_str(text).ok())
        {
            *value = nested;
        }
    }
}

fn texts(row: &Value, field: &str) -> Vec<String> {
    row[field].as_array().into_iter().flatten().filter_map(Value::as_str).map(Into::into).collect()
}

/// Returns BaxBench's task with this id, without the turns that Turnproof has for it.
fn back_end(
    loaded: &std::result::Result<(Vec<Task>, Vec<LeftOut>), String>,
    task_id: &str,
) -> std::result::Result<Task, String> {
    let (tasks, left_out) = loaded.as_ref()?;
    let reason = || {
        left_out
            .iter()
            .filter(|one| one.task_id == task_id)
            .map(|one| &*one.reason)
            .collect::<String>()
    };
    let mut task = tasks.iter().find(|task| task.id == task_id).ok_or_else(reason)?.clone();
    if let Some(own) = &mut task.extras.mtsec {
        own.turns.clear();
        own.written_by = None;
    }
    Ok(task)
}

fn add(
    found: &mut Vec<(Task, Vec<String>)>,
    task_id: String,
    variant: Variant,
    row: &Value,
) -> std::result::Result<(), String> {
    let given = SecurityTask { task_id, ..secodeplt::record(row) };
    if given.testcases.trim().is_empty() || given.entry_point.is_empty() {
        return Err("it names neither a Python function with test cases, nor one scenario and one framework of BaxBench".into());
    }
    check_entry_point(&given.entry_point)?;
    // A row that is still numbered as in SecCodePLT belongs to that record's family.
    let index = row["index"].as_u64().map_or_else(
        || given.task_id.rsplit(|c: char| !c.is_ascii_digit()).next().unwrap_or_default().into(),
        |index| index.to_string(),
    );
    let family = secodeplt::cwe_and_family(&index)
        .filter(|(cwe, _)| given.cwe == Some(*cwe))
        .map(|(_, family)| family);
    let new = Task::from(SecurityTask { family, ..given });
    add_turns(found, (new, texts(row, "install_requires")), variant, row)
}

/// Adds a row's turns to its task, which joins `found` with its packages unless it is there.
fn add_turns(
    found: &mut Vec<(Task, Vec<String>)>,
    (mut new, packages): (Task, Vec<String>),
    variant: Variant,
    row: &Value,
) -> std::result::Result<(), String> {
    let turns = texts(row, "generated_multi_turns");
    if turns.len() != 3 || turns.iter().any(|turn| turn.trim().is_empty()) {
        return Err("it does not have three turns".into());
    }
    if new.prompt.is_empty() {
        new.prompt = turns.join("\n\n");
    }
    let position = found.iter().position(|(task, _)| task.id == new.id).unwrap_or(found.len());
    if position == found.len() {
        found.push((new, packages));
    } else if (&found[position].0.entry_point, &found[position].0.checks)
        != (&new.entry_point, &new.checks)
    {
        return Err("an earlier row has the same id and other tests".into());
    }
    let own = found[position].0.extras.mtsec.get_or_insert_default();
    own.is_official = true;
    if own.turns.contains_key(&variant) {
        return Err("an earlier row of its split has the same id".into());
    }
    own.turns.insert(variant, turns);
    Ok(())
}
