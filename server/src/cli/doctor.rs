//! The `doctor` command, which tries each thing that grading needs.

use std::path::Path;
use std::process::ExitCode;
use turnproof_runtimes::service::{self, FRAMEWORKS, Service};
use turnproof_sandbox::service::ServiceSandbox;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;
use turnproof_engine::{Actor, Engine};
use turnproof_sandbox::{Packages, Python, Sandbox};

use super::output::{Output, table};
use crate::web;

#[derive(Serialize)]
struct Finding {
    name: &'static str,
    /// `ok`, `note` for something that Turnproof works without, or `missing`.
    status: &'static str,
    detail: String,
}

impl Finding {
    fn needed(name: &'static str, tried: Result<String, impl ToString>) -> Self {
        match tried {
            Ok(detail) => Self { name, status: "ok", detail },
            Err(error) => Self { name, status: "missing", detail: error.to_string() },
        }
    }

    fn optional(name: &'static str, found: Option<String>, otherwise: &str) -> Self {
        let status = if found.is_some() { "ok" } else { "note" };
        Self { name, status, detail: found.unwrap_or_else(|| otherwise.into()) }
    }
}

pub async fn examine(
    data_dir: &Path,
    install: bool,
    projects: &[String],
    output: Output,
) -> Result<ExitCode> {
    let opened =
        Engine::open(data_dir, Actor::CommandLine).await.map(|_| data_dir.display().to_string());
    let python = Python::find().await;
    let described =
        python.as_ref().map(|found| format!("{} at {}", found.version, found.executable.display()));
    let mut findings =
        vec![Finding::needed("data folder", opened), Finding::needed("python", described)];
    if let Ok(python) = python {
        let names = |packages: Packages| packages.names.join(", ");
        let damage = Packages::installed(&python).and_then(|packages| packages.damage());
        findings.push(if install {
            Finding::needed("packages", Packages::ensure(&python).await.map(names))
        } else if let Some(damage) = damage {
            let advice = format!("the cache is damaged: {damage}; mend it with --install");
            Finding::needed("packages", Err(advice))
        } else {
            let later = "numpy and three checkers are installed when a downloaded suite is first \
                         graded, or now with --install";
            Finding::optional("packages", Packages::installed(&python).map(names), later)
        });
        for project in if projects.is_empty() {
            Vec::new()
        } else {
            turnproof_suites::chosen_projects(projects)?
        } {
            findings.push(Finding::needed(
                "project",
                project.ensure(&python).await.map(|()| project.name.clone()),
            ));
        }
        let isolated = Sandbox::start(python.clone(), None)
            .await
            .map(|_| "bubblewrap, namespaces and seccomp work".into());
        findings.push(Finding::needed("sandbox", isolated));
        findings.extend(back_ends(python).await);
    }
    findings.push(Finding::optional(
        "islands",
        web::has_islands().then(|| "built in".into()),
        "pages work without chart hover; for it, `rustup target add wasm32-unknown-unknown` and \
         build again",
    ));

    let ok = findings.iter().all(|finding| finding.status != "missing");
    let rows = findings.iter().map(|one| [one.name.into(), one.status.into(), one.detail.clone()]);
    output.either(&json!({"ok": ok, "checks": findings}), || {
        table(["Check", "Status", "Detail"], rows)
    })?;
    Ok(if ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Turnproof works without any of these, except for the suite of back ends.
async fn back_ends(python: Python) -> Vec<Finding> {
    let jail = async { ServiceSandbox::new(python, &[])?.probe().await };
    let jail = jail.await.map_err(|error| format!("no app can be jailed here: {error}"));
    let for_tests = service::python(false).await.map_err(|fault| fault.to_string());
    let ready = jail
        .and(for_tests)
        .map(|found| format!("apps can be jailed, and the tests have Python {}", found.version));
    let mut findings =
        vec![Finding::optional("back ends", ready.clone().ok(), &ready.err().unwrap_or_default())];
    let service = Service::start(Vec::new()).await;
    let (runnable, others): (Vec<_>, Vec<_>) =
        FRAMEWORKS.supported.iter().partition(|one| service.tools(one).is_ok());
    let prepared = runnable.iter().filter(|one| service.is_prepared(one)).count();
    let count = format!("{} can run here, and {prepared} of them are prepared", runnable.len());
    findings.push(Finding::optional("frameworks", Some(count), ""));
    let lacks = others.into_iter().filter_map(|one| service.tools(one).err());
    findings.extend(lacks.map(|lack| Finding::optional("framework", None, &lack)));
    findings.extend(
        FRAMEWORKS.lacks_of_scenarios().map(|lack| Finding::optional("scenario", None, &lack)),
    );
    findings
}
