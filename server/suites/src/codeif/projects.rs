//! CodeIF-Bench's repository tasks. The data gives no versions, imports or fixtures, so a
//! self-check finds out which of its tasks and tests can be used here.

use serde::Deserialize;
use turnproof_domain::protocols::TaskExtras;
use turnproof_domain::protocols::codeif::CodeifTask;
use turnproof_domain::{
    BASE, Error, LeftOut, ProjectTest, PythonEnv, Result, Task, TaskKind, Test,
};
use turnproof_runtimes::python_function::project_spec;
use turnproof_runtimes::run_all;
use turnproof_sandbox::{Error as SandboxError, Project, Sandbox};

use super::standalone::{Instructions, Requirement, check, rows};
use crate::download::Release;
use crate::known::{Loading, Parts};

#[derive(Deserialize)]
struct Row {
    namespace: String,
    project_path: String,
    completion_path: String,
    signature_position: Vec<u32>,
    prompt: String,
    requirement: Description,
    tests: Vec<String>,
    #[serde(flatten)]
    instructions: Instructions,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Description {
    functionality: String,
    arguments: String,
}

/// Returns the projects with these names, or all projects if no name is given.
pub fn chosen_projects(names: &[String]) -> Result<Vec<&'static Project>> {
    let unknown = |name| Error::Input(format!("no repository task is in a project named {name:?}"));
    match names {
        [] => Ok(Project::all().iter().collect()),
        _ => names.iter().map(|name| Project::named(name).ok_or_else(|| unknown(name))).collect(),
    }
}

pub(super) async fn tasks(
    releases: &[Release; 3],
    loading: &Loading<'_>,
) -> Result<(Vec<Task>, Vec<LeftOut>)> {
    let Loading { name: suite, runtimes, parts: Parts { projects, .. }, on_progress } = *loading;
    let chosen = chosen_projects(projects)?;
    let mut all = Vec::new();
    for (level, release) in (1..).zip(releases) {
        all.extend(rows::<Row>(&release.fetch().await?)?.into_iter().map(|row| (level, row)));
    }
    let usual = all
        .iter()
        .find_map(|(level, row)| row.instructions.order().filter(|_| *level == 2))
        .unwrap_or_default();
    let sandbox = runtimes.python.get(PythonEnv::Projects).await?.sandbox();
    tracing::info!("fetching and checking the projects of {suite}, once");
    let jobs = all.iter().map(|(level, row)| {
        let project = chosen.iter().copied().find(|project| project.path == row.project_path);
        self_check(sandbox, project, *level, row, usual)
    });
    let (mut tasks, mut left_out) = (Vec::new(), Vec::new());
    for checked in run_all(jobs.collect(), runtimes.width(), on_progress).await {
        let (task, reasons) = checked?;
        tasks.extend(task);
        left_out.extend(reasons);
    }
    if tasks.is_empty() {
        return Err(Error::Conflict(format!("no task of {suite} can be used here")));
    }
    Ok((tasks, left_out))
}

async fn self_check(
    sandbox: &Sandbox,
    project: Option<&Project>,
    level: u8,
    row: &Row,
    usual: &[String],
) -> Result<(Option<Task>, Vec<LeftOut>)> {
    let left_out = |instruction: Option<&String>, why: &str| LeftOut {
        task_id: row.namespace.clone(),
        instruction: instruction.cloned(),
        reason: turnproof_domain::text::clipped(why, 300),
    };
    let project = match project {
        None => return Ok((None, vec![left_out(None, "its project was not chosen")])),
        Some(Project { unusable: Some(why), .. }) => return Ok((None, vec![left_out(None, why)])),
        Some(project) => project,
    };
    // A failed download is an error, and not a reason to leave a task out: the suite's contents
    // must not depend on the network.
    project.ensure(sandbox.python()).await?;
    let test = |node_ids, added| ProjectTest {
        project: project.name.clone(),
        environment: project.environment(),
        file: row
            .completion_path
            .trim_start_matches(&row.project_path)
            .trim_start_matches('/')
            .into(),
        function: row.namespace.clone(),
        line: row.signature_position.first().copied().unwrap_or(1),
        node_ids,
        added,
    };
    let base = test(row.tests.clone(), None);
    let reference = match sandbox.vet_project(project_spec(&base)?, BASE).await {
        Err(SandboxError::Rejected(why)) => return Ok((None, vec![left_out(None, &why)])),
        vetted => vetted?,
    };
    let (mut checks, mut instructions, mut reasons) =
        (vec![check(BASE, Test::Project(base))], Vec::new(), Vec::new());
    for Requirement { instruction, test: source, node_id } in row.instructions.in_order(usual) {
        let own = test(vec![node_id], Some(source));
        match sandbox.vet_project(project_spec(&own)?, &instruction.kind).await {
            Err(SandboxError::Rejected(why)) => {
                reasons.push(left_out(Some(&instruction.kind), &why))
            }
            vetted => {
                vetted?;
                checks.push(check(&instruction.kind, Test::Project(own)));
                instructions.push(instruction);
            }
        }
    }
    if instructions.is_empty() {
        reasons.insert(0, left_out(None, "none of its instructions has a usable test"));
        return Ok((None, reasons));
    }
    let entry_point = row.namespace.rsplit('.').next().unwrap_or_default().to_owned();
    let Description { functionality, arguments } = &row.requirement;
    let (prompt, prompt_with_context) = match level {
        1 => (row.prompt.clone(), None),
        _ => (
            format!(
                "Write the Python function `{entry_point}`, as part of \
                 `{}`.\n\n{functionality}\n{arguments}",
                row.namespace
            ),
            Some(row.prompt.clone()),
        ),
    };
    let codeif = Some(CodeifTask { level, instructions, prompt_with_context, as_published: false });
    Ok((
        Some(Task {
            id: row.namespace.clone(),
            prompt,
            entry_point,
            reference,
            checks,
            extras: TaskExtras { codeif, ..TaskExtras::default() },
            kind: TaskKind::PythonFunction(PythonEnv::Projects),
        }),
        reasons,
    ))
}
