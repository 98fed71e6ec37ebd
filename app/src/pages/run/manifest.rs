//! How the run was made.

use leptos::prelude::*;
use turnproof_domain::{JudgeScope, SuiteRef};

use super::RunPage;
use crate::components::layout::Panel;
use crate::format::{count, count_of, counted};
use crate::words;

pub fn panel(page: &RunPage) -> AnyView {
    let (run, manifest) = (&page.run, &page.run.manifest);
    let subject = manifest.subject.as_ref();
    let judge = manifest.judge.as_ref().map(|judge| {
        let scope = if judge.scope == JudgeScope::All {
            "every instruction"
        } else {
            "instructions without a rule"
        };
        format!("{} at {}, for {scope}", judge.model.model, judge.model.endpoint.host())
    });
    let grader = run.grader.as_ref().map(|grader| {
        let packages: String =
            grader.packages.iter().map(|package| format!(", {package}")).collect();
        format!("Rules version {}, Python {}{packages}", grader.rules, grader.python)
    });
    let facts = [
        (
            "Run",
            Some(format!(
                "{}, added {}",
                run.id,
                run.created_at.strftime("%-d %B %Y at %H:%M UTC")
            )),
        ),
        ("Provenance", Some(words::provenance(run.provenance).1.into())),
        ("Protocol", Some(format!("{}, {}", manifest.protocol, counted(manifest.turns, "turn")))),
        ("Suites", Some(manifest.suites.iter().map(suite).collect::<Vec<_>>().join("; "))),
        (
            "Instructions",
            manifest.catalogue.as_ref().map(|digest| format!("Catalogue {}", digest.short())),
        ),
        ("Seed", manifest.seed.map(|seed| seed.to_string())),
        (
            "Skipped follow-ups",
            Some(format!("{}, where no instruction applied", count(page.metrics.skipped))),
        ),
        (
            "Endpoint",
            subject.map(|subject| {
                format!(
                    "{}, in the {} format",
                    subject.endpoint.base_url, subject.endpoint.provider
                )
            }),
        ),
        ("Settings sent", subject.map(words::settings)),
        (
            "Model served",
            subject.map(|subject| subject.served.join(", ")).filter(|names| !names.is_empty()),
        ),
        (
            "Judge",
            judge.or_else(|| {
                manifest.catalogue.as_ref().map(|_| "None: syntax rules decide".into())
            }),
        ),
        ("Samples per task", manifest.samples.map(|samples| samples.to_string())),
        ("Grader", grader),
        ("Turnproof", manifest.turnproof.clone()),
    ];
    let fact = |(name, value): (&'static str, Option<String>)| {
        value.map(|value| view! { <div><dt>{name}</dt><dd>{value}</dd></div> })
    };
    view! {
        <Panel id="manifest" title="How this run was made" about="What someone would need to repeat it.">
            <dl class="facts">{facts.map(fact).collect_view()}</dl>
        </Panel>
    }
    .into_any()
}

fn suite(suite: &SuiteRef) -> String {
    let tasks = match suite.of {
        Some(of) => format!("{} tasks", count_of(suite.tasks, of)),
        None => counted(suite.tasks, "task"),
    };
    let digest = suite.digest.as_ref().map(|digest| format!(", digest {}", digest.short()));
    format!("{}: {tasks}{}", suite.name, digest.unwrap_or_default())
}
