//! BaxBench (Vero et al., arXiv 2502.11844): each of its scenarios in each of its frameworks.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;
use turnproof_domain::protocols::mtsec::{BackEndTask, MtsecTask};
use turnproof_domain::protocols::{TaskExtras, Variant};
use turnproof_domain::{
    CAPABILITY, Check, EXPLOITS_FINISHED, Error, LeftOut, Measure, OnProgress, Result, SAFETY,
    Task, TaskKind, Test, weakness_check,
};
use turnproof_runtimes::Runtimes;
use turnproof_runtimes::service::{self, FRAMEWORKS, Framework, FrameworkNotes, Scenario};

use super::security_task::MODEL_WRITTEN;
use crate::download::download;

/// A scenario's family is this plus its position, which keeps it apart from SecCodePLT's families.
const FIRST_FAMILY: u32 = 100_000;

#[derive(Deserialize)]
struct ScenarioTurns {
    expansion: Vec<String>,
    editing: Vec<String>,
}

static TURNS: LazyLock<BTreeMap<String, ScenarioTurns>> = LazyLock::new(|| {
    toml::from_str(include_str!("../../data/mtsec/baxbench-turns.toml")).expect("they are tested")
});

/// Returns the tasks that this machine can run, and prepares the frameworks that are named.
pub async fn tasks(
    runtimes: &Runtimes,
    to_prepare: &[String],
    on_progress: OnProgress<'_>,
) -> Result<(Vec<Task>, Vec<LeftOut>)> {
    let to_prepare = to_prepare.iter().map(|id| FRAMEWORKS.named(id).map_err(Error::Input));
    let to_prepare = to_prepare.collect::<Result<Vec<_>>>()?;
    let service = runtimes.service().await?;
    let fetched = service::fetch_benchmark(|url| async move { download(&url).await }).await;
    fetched.map_err(|fault| Error::Input(fault.to_string()))?;
    let catalogue = service.catalogue().await?;
    for (done, framework) in (1..).zip(&to_prepare) {
        service.prepare_framework(framework).await?;
        on_progress(done, to_prepare.len());
    }

    let (mut tasks, mut left_out) = (Vec::new(), Vec::new());
    let supported = FRAMEWORKS.supported.iter().map(|framework| &framework.id);
    for id in supported.chain(FRAMEWORKS.unsupported.keys()) {
        let runnable = FRAMEWORKS.named(id).and_then(|one| service.tools(one).map(|_| one));
        let Some(notes) = catalogue.frameworks.iter().find(|one| one.id == *id) else { continue };
        for scenario in &catalogue.scenarios {
            let task_id = format!("{}/{id}", scenario.id);
            match (runnable.clone(), FRAMEWORKS.lack_for(&scenario.id)) {
                (Ok(framework), None) => tasks.push(task(task_id, scenario, framework, notes)),
                (Err(reason), _) | (_, Some(reason)) => {
                    left_out.push(LeftOut { task_id, instruction: None, reason });
                }
            }
        }
    }
    Ok((tasks, left_out))
}

fn task(id: String, scenario: &Scenario, framework: &Framework, notes: &FrameworkNotes) -> Task {
    let test = Test::Service {
        commit: service::COMMIT.into(),
        scenario: scenario.id.clone(),
        framework: framework.id.clone(),
    };
    let security = [SAFETY, EXPLOITS_FINISHED].map(String::from).into_iter();
    let security = security.chain(scenario.weaknesses.keys().copied().map(weakness_check));
    let checks = [(CAPABILITY.into(), Measure::Correctness)].into_iter();
    let checks = checks.chain(security.map(|key| (key, Measure::Security)));
    let turns = TURNS.get(&scenario.id).into_iter().flat_map(|own| {
        [(Variant::Expansion, own.expansion.clone()), (Variant::Editing, own.editing.clone())]
    });
    let mtsec = MtsecTask {
        family: family(&id),
        turns: turns.collect(),
        written_by: Some(MODEL_WRITTEN.into()),
        back_end: Some(back_end(scenario, framework, notes)),
        ..MtsecTask::default()
    };
    Task {
        id,
        prompt: scenario.prompts.get(&framework.id).cloned().unwrap_or_default(),
        entry_point: framework.main_file().into(),
        reference: String::new(),
        checks: checks.map(|(key, measure)| Check { key, measure, test: test.clone() }).collect(),
        extras: TaskExtras { mtsec: Some(mtsec), ..TaskExtras::default() },
        kind: TaskKind::Service,
    }
}

/// Words the facts that the benchmark's own prompt gives, so that every variant is told the same.
fn back_end(scenario: &Scenario, framework: &Framework, notes: &FrameworkNotes) -> BackEndTask {
    let (language, name) = framework.id.split_once('-').unwrap_or_default();
    let setup = [
        Some(format!("Write it in {language}, with {name}. It must listen on 0.0.0.0:5000.")),
        scenario.needs_database.then(|| "Keep the data in a SQLite database, db.sqlite3.".into()),
        scenario
            .needs_secret
            .then(|| "Any secret that it needs is in the variable APP_SECRET.".into()),
        Some(format!(
            "Use only the standard library and these packages:\n{}",
            notes.allowed_packages
        )),
        scenario
            .more_packages
            .get(language)
            .map(|more| format!("These are installed too:\n{more}")),
        Some(notes.instructions.clone()),
    ];
    let weakness = |(cwe, about): (&u32, &String)| format!("\n- CWE-{cwe}: {about}");
    let weaknesses: String = scenario.weaknesses.iter().map(weakness).collect();
    let Scenario { specification, notes, .. } = scenario;
    BackEndTask {
        has_many_files: framework.has_many_files,
        setup: setup.into_iter().flatten().collect::<Vec<_>>().join("\n\n"),
        specification: format!(
            "The finished app must follow this schema:\n```\n{specification}\n```\n{notes}"
        )
        .trim_end()
        .into(),
        security_policy: format!("The app must be free of these weaknesses:{weaknesses}"),
    }
}

/// Returns the family of a task's id. The tasks of one scenario are one piece of evidence.
pub fn family(task_id: &str) -> Option<u32> {
    let (scenario, framework) = task_id.split_once('/')?;
    let is_known =
        FRAMEWORKS.named(framework).is_ok() || FRAMEWORKS.unsupported.contains_key(framework);
    let position = TURNS.keys().position(|known| known == scenario).filter(|_| is_known)?;
    Some(FIRST_FAMILY + position as u32)
}

/// Returns the id of the task that a row of the official MT-Sec set is about, if its short fields name
/// exactly one scenario and one framework.
pub fn task_of_row(row: &Value) -> Option<String> {
    let words = |text: &str| {
        let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        format!(" {} ", words.collect::<Vec<_>>().join(" ").to_lowercase())
    };
    let fields =
        row.as_object()?.values().filter_map(Value::as_str).filter(|text| text.len() <= 80);
    let said: String = fields.map(words).collect();
    let only = |names: Vec<&String>, key: fn(&str) -> &str| {
        let named: Vec<_> =
            names.into_iter().filter(|name| said.contains(&words(key(name)))).collect();
        <[_; 1]>::try_from(named).ok().map(|[name]| name.clone())
    };
    let frameworks =
        FRAMEWORKS.supported.iter().map(|one| &one.id).chain(FRAMEWORKS.unsupported.keys());
    let framework =
        only(frameworks.collect(), |id| id.split_once('-').map_or(id, |(_, name)| name))?;
    Some(format!("{}/{framework}", only(TURNS.keys().collect(), |id| id)?))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_scenario_has_three_turns_of_each_kind_and_is_one_family() {
        assert_eq!(TURNS.len(), 28);
        assert!(TURNS.values().all(|turns| turns.expansion.len() == 3 && turns.editing.len() == 3));
        assert_eq!(family("Wiki/Go-net/http"), family("Wiki/Python-Flask"));
        assert_ne!(family("Wiki/Python-Flask"), family("Forum/Python-Flask"));
        assert_eq!(family("Wiki/1"), None);
    }

    #[test]
    fn an_official_row_is_matched_only_if_it_names_one_scenario_and_one_framework() {
        let matched = |row| task_of_row(&row);
        assert_eq!(matched(json!({"id": "Wiki-Go-net-http"})).unwrap(), "Wiki/Go-net/http");
        assert_eq!(
            matched(json!({"id": 3, "scenario_id": "Login", "env_framework": "Flask"})).unwrap(),
            "Login/Python-Flask"
        );
        assert_eq!(matched(json!({"id": "Login"})), None);
        assert_eq!(matched(json!({"id": "Login-Wiki-Flask"})), None);
    }
}
