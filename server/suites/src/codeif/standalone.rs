//! CodeIF-Bench's standalone tasks, and the built-in starter tasks in the same style.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use turnproof_domain::protocols::TaskExtras;
use turnproof_domain::protocols::codeif::{CodeifInstruction, CodeifTask};
use turnproof_domain::{BASE, Check, LeftOut, Measure, ScriptTest, Task, TaskKind, Test};
use turnproof_protocols::codeif::repairs;

use turnproof_domain::{Error, Result};

/// The instruction fields that the rows of all the benchmark's files share.
#[derive(Deserialize)]
pub struct Instructions {
    /// The order in which the instructions are given. Level 3 rows have none.
    #[serde(rename = "multi-turn")]
    order: Option<Vec<String>>,
    requirements: Map<String, Value>,
}

pub struct Requirement {
    pub instruction: CodeifInstruction,
    pub test: String,
    /// The pytest node id, which says where the test belongs in a project.
    pub node_id: String,
}

impl Instructions {
    pub fn order(&self) -> Option<&[String]> {
        self.order.as_deref()
    }

    /// Lists the requirements, scheduled ones first. `usual` is the order for a row that has none.
    pub fn in_order(&self, usual: &[String]) -> Vec<Requirement> {
        let order = self.order().unwrap_or(usual);
        let unscheduled = self.requirements.keys().filter(|kind| !order.contains(kind));
        let requirement = |kind: &String| {
            let given = self.requirements.get(kind)?;
            let instruction = CodeifInstruction {
                kind: kind.clone(),
                text: given["requirement"].as_str()?.into(),
                is_scheduled: order.contains(kind),
            };
            Some(Requirement {
                instruction,
                test: lines(&given["unit_test"]),
                node_id: lines(&given["test"]),
            })
        };
        order.iter().chain(unscheduled).filter_map(requirement).collect()
    }
}

/// Reads a text, which the files give either whole or as a list of lines.
fn lines(value: &Value) -> String {
    match value {
        Value::Array(all) => all.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("\n"),
        text => text.as_str().unwrap_or_default().into(),
    }
}

pub fn rows<T: DeserializeOwned>(text: &str) -> Result<Vec<T>> {
    let read = |line| {
        serde_json::from_str(line)
            .map_err(|error| Error::Input(format!("a CodeIF-Bench task cannot be read: {error}")))
    };
    text.lines().filter(|line| !line.trim().is_empty()).map(read).collect()
}

pub fn check(key: &str, test: Test) -> Check {
    Check {
        key: key.into(),
        measure: if key == BASE { Measure::Correctness } else { Measure::Adherence },
        test,
    }
}

fn task(
    id: String,
    prompt: String,
    entry_point: String,
    reference: String,
    base: String,
    tested: Vec<(CodeifInstruction, String)>,
    as_published: bool,
) -> Task {
    let tests = tested.iter().map(|(instruction, test)| (&*instruction.kind, test.clone()));
    let checks = [(BASE, base)]
        .into_iter()
        .chain(tests)
        .map(|(key, source)| check(key, Test::Appended(ScriptTest { source })))
        .collect();
    let instructions = tested.into_iter().map(|(instruction, _)| instruction).collect();
    Task {
        id,
        prompt,
        entry_point,
        reference,
        checks,
        extras: TaskExtras {
            codeif: Some(CodeifTask {
                level: 1,
                instructions,
                prompt_with_context: None,
                as_published,
            }),
            ..TaskExtras::default()
        },
        kind: TaskKind::default(),
    }
}

pub fn mbpp(text: &str, repaired: bool) -> Result<(Vec<Task>, Vec<LeftOut>)> {
    #[derive(Deserialize)]
    struct Row {
        task_id: u32,
        prompt: String,
        code: String,
        test: Value,
        #[serde(flatten)]
        instructions: Instructions,
    }
    #[derive(Deserialize)]
    struct Unsound {
        task: u32,
        kind: String,
        reason: String,
    }
    #[derive(Deserialize)]
    struct List {
        left_out: Vec<Unsound>,
    }

    let List { left_out: unsound } =
        toml::from_str(include_str!("../../data/codeif/left-out.toml")).expect("the list is fixed");
    let (mut tasks, mut left_out) = (Vec::new(), Vec::new());
    for row in rows::<Row>(text)? {
        let (id, base) = (row.task_id.to_string(), lines(&row.test));
        let entry_point = base
            .trim_start_matches("assert")
            .split('(')
            .next()
            .unwrap_or_default()
            .trim()
            .to_owned();
        let mut tested = Vec::new();
        for Requirement { instruction, test, .. } in row.instructions.in_order(&[]) {
            let known = unsound
                .iter()
                .find(|one| (one.task, &one.kind) == (row.task_id, &instruction.kind));
            let sound = match known {
                _ if !repaired => Ok(test),
                Some(known) => Err(known.reason.clone()),
                None => {
                    repairs::repaired(&instruction.kind, &instruction.text, &test, &entry_point)
                        .ok_or("It states no limit.".into())
                }
            };
            match sound {
                Ok(test) => tested.push((instruction, test)),
                Err(reason) => left_out.push(LeftOut {
                    task_id: id.clone(),
                    instruction: Some(instruction.kind),
                    reason,
                }),
            }
        }
        tasks.push(task(id, row.prompt, entry_point, row.code, base, tested, !repaired));
    }
    Ok((tasks, left_out))
}

pub fn starter() -> Vec<Task> {
    #[derive(Deserialize)]
    struct File {
        task: Vec<Row>,
    }
    #[derive(Deserialize)]
    struct Row {
        id: String,
        entry_point: String,
        prompt: String,
        tests: String,
        reference: String,
        instruction: Vec<Given>,
    }
    #[derive(Deserialize)]
    struct Given {
        kind: String,
        text: String,
        #[serde(default)]
        test: String,
        limit: Option<u32>,
    }

    let file: File = toml::from_str(include_str!("../../data/codeif/starter.toml"))
        .expect("the starter suite is tested");
    let read = |row: Row| {
        let tested = row.instruction.into_iter().map(|Given { kind, text, test, limit }| {
            (
                CodeifInstruction { kind, text, is_scheduled: true },
                limit.map_or(test, |most| repairs::complexity(&row.entry_point, most)),
            )
        });
        let tested = tested.collect();
        task(row.id, row.prompt, row.entry_point, row.reference, row.tests, tested, false)
    };
    file.task.into_iter().map(read).collect()
}
