//! The New review page.

use axum::Form;
use axum::extract::Query;
use axum::response::{Html, IntoResponse, Redirect, Response};
use turnproof_app::links;
use turnproof_app::pages::{NewReviewPage, Typed, criteria_form, field_name};
use turnproof_domain::review::{Benchmark, Candidate, ReviewPlan};
use turnproof_domain::{BoardChoice, Error, RunId};

use crate::v1::{Amount, NewBenchmark, NewCandidate, NewReview, suite_protocols};
use crate::web::parameters::Parameters;
use crate::web::{App, Result};

pub async fn show(app: App, Query(asked): Query<Parameters>) -> Result<Html<String>> {
    let form = match (
        app.after_form.typed_for("/reviews/new"),
        asked.text("repeats"),
        asked.text("cohort"),
    ) {
        (Some(typed), ..) => typed,
        (None, Some(id), _) => repeating(&app, &id).await?,
        (None, None, Some(cohort)) => of_cohort(&app, cohort).await?,
        (None, None, None) => Typed::default(),
    };
    page(&app, form).await
}

async fn page(app: &App, form: Typed) -> Result<Html<String>> {
    Ok(app.html(NewReviewPage {
        endpoints: app
            .server
            .endpoints
            .iter()
            .map(|(name, one)| (name.clone(), format!("{name} ({} format)", one.provider)))
            .collect(),
        settings_file: app.settings_file(),
        agents: app.agents()?,
        suites: suite_protocols(&app.engine).await?,
        form,
    }))
}

/// Fills in the form as an earlier review now stands.
async fn repeating(app: &App, id: &str) -> Result<Typed> {
    let earlier = app.engine.reviews().get(id).await?;
    let mut form = criteria_form(&earlier);
    if earlier.runs.is_empty() {
        form.0.push(("title".into(), earlier.title.clone()));
    } else {
        form.0.extend([
            ("title".into(), format!("{}, at renewal", earlier.title)),
            ("repeats".into(), id.into()),
        ]);
    }
    form.0.extend(earlier.budget.map(|budget| ("budget".into(), budget.to_string())));
    fill(&mut form, &earlier.plan);
    Ok(form)
}

/// Fills in the form with a leaderboard's models, each with its newest run attached.
async fn of_cohort(app: &App, cohort: String) -> Result<Typed> {
    let choice = BoardChoice { cohort: Some(cohort), latest: true, ..BoardChoice::default() };
    let board = app.engine.boards().leaderboard(&choice).await?;
    let mut form = Typed::default();
    let mut plan = ReviewPlan { candidates: Vec::new(), benchmarks: Vec::new() };
    for run in board.ranking.standings.iter().map(|one| &one.run) {
        let manifest = &run.manifest;
        let endpoint = manifest
            .subject
            .as_ref()
            .and_then(|subject| app.server.endpoints.name_of(&subject.endpoint));
        let agent = manifest.agent.as_ref().map(|agent| agent.name.clone());
        let candidate = Candidate {
            model: run.model.clone(),
            endpoint: endpoint.map(Into::into),
            agent,
            reasoning_effort: manifest.effort(),
        };
        if plan.candidates.len() < ReviewPlan::MAX_CANDIDATES
            && !plan.candidates.contains(&candidate)
        {
            form.0.push((field_name("run", plan.candidates.len()), run.id.to_string()));
            plan.candidates.push(candidate);
        }
        if let ([used], []) = (&manifest.suites[..], &plan.benchmarks[..]) {
            let tasks = manifest.is_partial().then_some(used.tasks);
            plan.benchmarks.push(Benchmark {
                suite: used.name.clone(),
                protocol: manifest.protocol,
                tasks,
                samples: manifest.samples.unwrap_or(1),
            });
        }
    }
    fill(&mut form, &plan);
    Ok(form)
}

fn fill(form: &mut Typed, plan: &ReviewPlan) {
    let mut set = |name: &str, row: usize, value: Option<String>| {
        form.0.extend(value.map(|value| (field_name(name, row), value)))
    };
    for (row, candidate) in plan.candidates.iter().enumerate() {
        set("model", row, Some(candidate.model.clone()));
        set("endpoint", row, candidate.endpoint.clone());
        set("agent", row, candidate.agent.clone());
        set("effort", row, candidate.reasoning_effort.map(|effort| effort.to_string()));
    }
    for (row, benchmark) in plan.benchmarks.iter().enumerate() {
        set("suite", row, Some(benchmark.suite.clone()));
        set("tasks", row, benchmark.tasks.map(|tasks| tasks.to_string()));
        // The form has no fields for the protocol and the samples, so it carries them whole.
        set("design", row, serde_json::to_string(benchmark).ok());
    }
}

pub async fn submit(app: App, Form(typed): Form<Parameters>) -> Result<Response> {
    if typed.text("add").is_some() {
        return Ok(page(&app, Typed(typed.0)).await?.into_response());
    }
    let review = read(&typed)?.create(&app.engine, &app.server.endpoints).await?;
    Ok(Redirect::to(&links::review(&review.id)).into_response())
}

fn read(typed: &Parameters) -> Result<NewReview> {
    let text = |name, row| typed.text(&field_name(name, row));
    let is_used =
        |row, others: &[&'static str]| others.iter().any(|name| text(name, row).is_some());
    let mut candidates = Vec::new();
    for row in 0..ReviewPlan::MAX_CANDIDATES {
        let Some(model) = text("model", row) else { continue };
        candidates.push(NewCandidate {
            model,
            endpoint: text("endpoint", row),
            agent: text("agent", row),
            reasoning_effort: typed.parsed(&field_name("effort", row))?,
            seat_price: typed.parsed(&field_name("seat_price", row))?,
            runs: text("run", row).map(RunId).into_iter().collect(),
        });
    }
    let mut benchmarks = Vec::new();
    for row in 0..ReviewPlan::MAX_BENCHMARKS {
        let Some(suite) = text("suite", row) else {
            if is_used(row, &["weight", "at_least"]) && !is_used(row, &["design"]) {
                return Err(Error::Input(format!(
                    "benchmark {} has criteria, and no suite",
                    row + 1
                ))
                .into());
            }
            continue;
        };
        let design =
            text("design", row).and_then(|json| serde_json::from_str::<Benchmark>(&json).ok());
        let design = design.filter(|design| design.suite == suite);
        benchmarks.push(NewBenchmark {
            suite,
            protocol: design.as_ref().map(|design| design.protocol),
            samples: design.map(|design| design.samples),
            tasks: typed.parsed(&field_name("tasks", row))?,
            weight: typed.parsed(&field_name("weight", row))?,
            at_least: text("at_least", row).map(Amount::Text),
        });
    }
    Ok(NewReview {
        title: typed.required("title")?,
        budget: typed.parsed("budget")?,
        repeats: typed.text("repeats"),
        seats: typed.parsed("seats")?,
        requests_per_seat: typed.parsed("requests_per_seat")?,
        max_monthly_cost: typed.parsed("max_monthly_cost")?,
        candidates,
        benchmarks,
    })
}
