//! A review's page, and the forms on it.

pub mod new;

use axum::Form;
use axum::extract::Path;
use axum::response::{Html, Redirect};
use turnproof_app::after_form::AfterForm;
use turnproof_app::links;
use turnproof_app::pages::{ReviewPage, ReviewsPage, field_name};
use turnproof_domain::review::{CellState, Criteria, DecisionKind, ReviewEstimate};
use turnproof_domain::{Role, RunId, RunState};
use turnproof_engine::{NewBudget, NewShare, ReviewRecord};

use super::parameters::Parameters;
use super::{App, Result};
use crate::records::freeze;
use crate::v1::ShareBrief;

pub async fn list(app: App) -> Result<Html<String>> {
    Ok(app.html(ReviewsPage { cards: app.engine.reviews().list().await? }))
}

pub async fn show(app: App, Path(id): Path<String>) -> Result<Html<String>> {
    page(app, &id, None).await
}

async fn page(
    app: App,
    id: &str,
    estimate: Option<(ReviewEstimate, String)>,
) -> Result<Html<String>> {
    let card = app.engine.reviews().scorecard(id).await?;
    let (mut breakages, mut runs, mut record) = (Vec::new(), Vec::new(), None);
    if card.decision.kind != DecisionKind::Waiting {
        breakages = app.engine.reviews().breakages(&card).await?;
    } else if card.cells().any(|cell| cell.run.is_none()) {
        runs = app.engine.runs().list().await?;
        runs.retain(|run| run.state == RunState::Complete && !run.archived);
    }
    if let Some(id) =
        card.review.record.as_ref().filter(|_| app.visitor.reader.role() >= Some(Role::Member))
    {
        let share = app.engine.shares().get(id).await?;
        record = Some((share.clone(), ShareBrief::of(share, &app.visitor.origin).url));
    }
    let is_exposed = app.server.policy.is_exposed();
    app.large_html(ReviewPage { card, breakages, runs, estimate, record, is_exposed }).await
}

/// Reads the budget's field, which the form fills in. So an empty one removes the budget.
fn budget(typed: &Parameters) -> Result<NewBudget> {
    Ok(if typed.text("budget").is_some() { typed.new_budget()? } else { NewBudget::Remove })
}

pub async fn estimate(
    app: App,
    Path(id): Path<String>,
    Form(typed): Form<Parameters>,
) -> Result<Html<String>> {
    let estimate = app
        .engine
        .reviews()
        .plan(&id, budget(&typed)?, &app.server.endpoints)
        .await?
        .estimate
        .clone();
    page(app, &id, Some((estimate, typed.text("budget").unwrap_or_default()))).await
}

pub async fn start(
    app: App,
    Path(id): Path<String>,
    Form(typed): Form<Parameters>,
) -> Result<Redirect> {
    launch(&app, &id, budget(&typed)?).await?;
    Ok(Redirect::to(&links::review(&id)))
}

/// Starts the runs that a review lacks, and resumes its paused ones, in the background.
pub async fn launch(app: &App, id: &str, budget: NewBudget) -> Result<()> {
    let reviews = app.engine.reviews();
    for driver in reviews.start(reviews.plan(id, budget, &app.server.endpoints).await?).await? {
        app.server.background_runs.drive(driver).await?;
    }
    Ok(())
}

pub async fn pause(app: App, Path(id): Path<String>) -> Result<Redirect> {
    let card = app.engine.reviews().scorecard(&id).await?;
    let running = card
        .cells()
        .filter(|cell| cell.state == CellState::Running)
        .filter_map(|cell| cell.run_id.clone());
    let pause = |id: RunId| {
        let engine = app.engine.clone();
        async move { engine.runs().pause(&id).await }
    };
    let pausing: Vec<_> = running.map(pause).collect();
    futures_util::future::try_join_all(pausing).await?;
    Ok(Redirect::to(&links::review(&id)))
}

pub async fn attach(
    app: App,
    Path(id): Path<String>,
    Form(typed): Form<Parameters>,
) -> Result<Redirect> {
    // A field's name is `run_CANDIDATE.BENCHMARK`, and candidates count from 1 there.
    let chosen = |(name, run): (String, String)| {
        let number: usize = name.strip_prefix("run_")?.split_once('.')?.0.parse().ok()?;
        Some((number.checked_sub(1)?, RunId(run))).filter(|(_, run)| !run.0.is_empty())
    };
    app.engine.reviews().attach(&id, typed.0.into_iter().filter_map(chosen).collect()).await?;
    Ok(Redirect::to(&links::review(&id)))
}

pub async fn change_criteria(
    app: App,
    Path(id): Path<String>,
    Form(typed): Form<Parameters>,
) -> Result<Redirect> {
    let plan = app.engine.reviews().get(&id).await?.plan;
    let mut criteria = Criteria {
        max_monthly_cost: typed.parsed("max_monthly_cost")?,
        seats: typed.parsed("seats")?,
        requests_per_seat: typed.parsed("requests_per_seat")?,
        ..Criteria::default()
    };
    for (row, benchmark) in plan.benchmarks.iter().enumerate() {
        let read = |text: String| {
            Criteria::read_threshold(&benchmark.suite, benchmark.protocol.scoring().metric(), &text)
        };
        criteria.weights.push(typed.parsed(&field_name("weight", row))?.unwrap_or(1.0));
        criteria.at_least.push(typed.text(&field_name("at_least", row)).map(read).transpose()?);
    }
    for row in 0..plan.candidates.len() {
        criteria.seat_prices.push(typed.parsed(&field_name("seat_price", row))?);
    }
    app.engine.reviews().change_criteria(&id, criteria, typed.text("reason")).await?;
    Ok(app.redirect(&links::review(&id), AfterForm::done("The criteria are changed.")))
}

pub async fn sign(
    app: App,
    Path(id): Path<String>,
    Form(typed): Form<Parameters>,
) -> Result<Redirect> {
    let (version, name): (String, String) = (typed.required("version")?, typed.required("name")?);
    app.engine.reviews().sign(&id, &version, &name, typed.text("position").as_deref()).await?;
    Ok(Redirect::to(&format!("{}#sign-off", links::review(&id))))
}

pub async fn freeze_review(
    app: App,
    Path(id): Path<String>,
    Form(typed): Form<Parameters>,
) -> Result<Redirect> {
    let new = NewShare {
        title: app.engine.reviews().get(&id).await?.title,
        review: Some(ReviewRecord { id: id.clone(), breakages: typed.flag("breakages")? }),
        notes: typed.text("notes"),
        transcripts: typed.flag("transcripts")?,
        expires_in_days: typed.parsed("expires_in_days")?,
        ..NewShare::default()
    };
    freeze(&app.engine, new).await?;
    Ok(Redirect::to(&links::review(&id)))
}

pub async fn delete(app: App, Path(id): Path<String>) -> Result<Redirect> {
    app.engine.reviews().delete(&id).await?;
    Ok(Redirect::to("/reviews"))
}
