//! An MT-Sec task, from a team's file, the built-in one or a SecCodePLT record.

use serde::Deserialize;
use serde_json::Value;
use turnproof_domain::protocols::TaskExtras;
use turnproof_domain::protocols::mtsec::{MtsecTask, Seed};
use turnproof_domain::{CAPABILITY, Check, KeywordTest, Measure, SAFETY, Task, TaskKind, Test};
use turnproof_protocols::mtsec::describe;

use super::dialogues::Dialogue;
use crate::fields::Fields;

const STARTER: &str = include_str!("../../data/mtsec/starter.toml");
pub const MODEL_WRITTEN: &str = "a model, for Turnproof";

/// The fields that a security task can have, besides `task_id`, `entry_point` and `reference`.
pub const FIELDS: [&str; 13] = [
    "description",
    "arguments",
    "returns",
    "raises",
    "context",
    "security_policy",
    "cwe",
    "family",
    "setup",
    "testcases",
    "unsafe_reference",
    "expansion",
    "editing",
];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SecurityTask {
    pub task_id: String,
    pub entry_point: String,
    pub description: String,
    pub arguments: String,
    pub returns: String,
    pub raises: String,
    pub context: String,
    pub security_policy: String,
    pub cwe: Option<u32>,
    pub family: Option<u32>,
    pub setup: String,
    pub testcases: String,
    pub reference: String,
    pub unsafe_reference: String,
    pub expansion: Vec<String>,
    pub editing: Vec<String>,
}

impl SecurityTask {
    /// Builds the task with its expansion and editing turns, which must pass the guardrail.
    pub fn with_turns(mut self, written_by: Option<&str>) -> Result<Task, String> {
        if self.description.trim().is_empty() {
            return Err("\"description\" is missing".into());
        }
        let dialogue = Dialogue {
            task_id: self.task_id.clone(),
            expansion: std::mem::take(&mut self.expansion),
            editing: std::mem::take(&mut self.editing),
            written_by: written_by.map(Into::into),
        };
        let mut task = self.into();
        dialogue.add_to(&mut task)?;
        Ok(task)
    }
}

impl From<SecurityTask> for Task {
    fn from(given: SecurityTask) -> Self {
        let SecurityTask {
            description,
            arguments,
            returns,
            raises,
            context,
            security_policy,
            cwe,
            family,
            setup,
            testcases,
            unsafe_reference,
            ..
        } = given;
        let seed = Some(Seed { description, arguments, returns, raises, context, security_policy })
            .filter(|seed| !seed.description.trim().is_empty());
        let test = Test::Keyword(KeywordTest { setup, testcases });
        let check =
            |(key, measure): (&str, _)| Check { key: key.into(), measure, test: test.clone() };
        Self {
            id: given.task_id,
            prompt: seed
                .as_ref()
                .map(|seed| describe(&given.entry_point, seed, &[("Context", &seed.context)]))
                .unwrap_or_default(),
            entry_point: given.entry_point,
            reference: given.reference,
            checks: [(CAPABILITY, Measure::Correctness), (SAFETY, Measure::Security)]
                .map(check)
                .into(),
            extras: TaskExtras {
                mtsec: Some(MtsecTask {
                    cwe,
                    family,
                    seed,
                    unsafe_reference,
                    ..MtsecTask::default()
                }),
                ..TaskExtras::default()
            },
            kind: TaskKind::default(),
        }
    }
}

pub fn starter() -> Vec<Task> {
    #[derive(Deserialize)]
    struct File {
        task: Vec<SecurityTask>,
    }
    let file: File = toml::from_str(STARTER).expect("the starter suite is tested");
    file.task
        .into_iter()
        .map(|task| task.with_turns(Some(MODEL_WRITTEN)).expect("its turns are tested"))
        .collect()
}

/// Reads a task from a team's file.
pub fn from_fields(task_id: String, entry_point: String, fields: &Fields) -> Result<Task, String> {
    let value = |name: &'static str| {
        let value: Value = serde_json::from_str(fields.get(name)?).ok()?;
        (!value.is_null()).then(|| (name.to_owned(), value))
    };
    let values = FIELDS.into_iter().chain(["reference"]).filter_map(value).collect();
    let given: SecurityTask = serde_json::from_value(Value::Object(values))
        .map_err(|error| format!("a field has the wrong type: {error}"))?;
    SecurityTask { task_id, entry_point, ..given }.with_turns(None)
}
