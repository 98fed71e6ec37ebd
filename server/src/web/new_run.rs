//! Starting a run from the browser or the API. Both name an endpoint, and never an address.

use axum::Form;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Redirect, Response};
use serde::Deserialize;
use turnproof_app::links;
use turnproof_app::pages::{NewRunPage, RunForm};
use turnproof_domain::{JudgeScope, JudgeSettings, ModelSettings, Protocol, Run};
use turnproof_engine::{Error, KNOWN_SUITES, RunRequest, Selection, TURNS, test_connection};
use utoipa::ToSchema;

use super::pages::html;
use super::{App, Problem};

type Result<T> = std::result::Result<T, Error>;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRun {
    /// A name from `/api/v1/endpoints`.
    endpoint: String,
    model: String,
    suites: Vec<String>,
    protocol: Option<Protocol>,
    /// Only the first tasks of each suite.
    limit: Option<u32>,
    /// Only these tasks.
    tasks: Option<Vec<String>>,
    /// A name from `/api/v1/instructions`.
    instructions: Option<String>,
    seed: Option<u32>,
    concurrency: Option<u32>,
    max_tokens: Option<u32>,
    judge: Option<NewJudge>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewJudge {
    endpoint: String,
    model: String,
    scope: JudgeScope,
}

impl NewRun {
    fn from_form(form: &RunForm) -> Result<Self> {
        let text = |name| form.get(name).unwrap_or_default().to_owned();
        let wrong = |name: &str, wanted| {
            Error::Input(format!("the {} must be {wanted}", name.replace('_', " ")))
        };
        let number = |name| {
            form.get(name)
                .map(|text| text.parse().map_err(|_| wrong(name, "a whole number")))
                .transpose()
        };
        let protocol = form
            .get("protocol")
            .map(|name| name.parse().map_err(|_| wrong("protocol", "codechat")));
        Ok(Self {
            endpoint: text("endpoint"),
            model: text("model"),
            suites: form.all("suite").map(str::to_owned).collect(),
            protocol: protocol.transpose()?,
            limit: number("limit")?,
            tasks: None,
            instructions: form.get("instructions").map(str::to_owned),
            seed: number("seed")?,
            concurrency: number("concurrency")?,
            max_tokens: number("max_tokens")?,
            judge: form.get("judge_model").map(|model| NewJudge {
                endpoint: text("judge_endpoint"),
                model: model.into(),
                scope: text("judge_scope").parse().unwrap_or(JudgeScope::Rest),
            }),
        })
    }

    /// Makes one short call to each model, and returns the name that the subject answered with.
    pub async fn check(self, app: &App) -> Result<(RunRequest, String)> {
        let settings =
            |name: &str, model| match app.endpoints.iter().find(|known| known.name == name) {
                Some(known) => Ok(ModelSettings::new(known.endpoint.clone(), model)),
                None => Err(Error::Input(format!("there is no endpoint named {name:?}"))),
            };
        let (None | Some(Protocol::Codechat)) = self.protocol;
        let judge = self.judge.map(|one| {
            settings(&one.endpoint, one.model)
                .map(|model| JudgeSettings { model, scope: one.scope })
        });
        let request = RunRequest {
            suites: self.suites,
            selection: match (self.tasks, self.limit) {
                (Some(_), Some(_)) => {
                    return Err(Error::Input("give either tasks or a limit".into()));
                }
                (Some(tasks), None) => Selection::Tasks(tasks),
                (None, limit) => limit.map_or(Selection::All, Selection::First),
            },
            subject: ModelSettings {
                max_tokens: self.max_tokens,
                ..settings(&self.endpoint, self.model)?
            },
            judge: judge.transpose()?,
            instructions: self.instructions,
            seed: self.seed.unwrap_or_default(),
            concurrency: self.concurrency.unwrap_or(RunRequest::DEFAULT_CONCURRENCY),
        };
        request.validate()?;
        let served = test_connection(&request.subject).await?;
        if let Some(judge) = &request.judge {
            test_connection(&judge.model).await?;
        }
        Ok((request, served))
    }

    pub async fn start(self, app: &App) -> Result<Run> {
        let (request, _) = self.check(app).await?;
        Ok(app.drive(app.engine.start(request).await?))
    }
}

pub async fn show(
    State(app): State<App>,
    Query(mut chosen): Query<Vec<(String, String)>>,
) -> super::Result<Html<String>> {
    if chosen.iter().all(|(name, _)| name != "suite") {
        chosen.push(("suite".into(), KNOWN_SUITES[0].name.into()));
    }
    page(&app, RunForm(chosen), None).await
}

pub async fn submit(
    State(app): State<App>,
    Form(fields): Form<Vec<(String, String)>>,
) -> super::Result<Response> {
    let form = RunForm(fields);
    let (status, outcome) = match (NewRun::from_form(&form), form.get("action")) {
        (Ok(new), Some("check")) => match new.check(&app).await {
            Ok((_, served)) => (StatusCode::OK, Ok(served)),
            Err(error) => refusal(error),
        },
        (Ok(new), _) => match new.start(&app).await {
            Ok(run) => return Ok(Redirect::to(&links::run(&run.id)).into_response()),
            Err(error) => refusal(error),
        },
        (Err(error), _) => refusal(error),
    };
    Ok((status, page(&app, form, Some(outcome)).await?).into_response())
}

/// The name of the model that answered, or what went wrong.
type Outcome = std::result::Result<String, String>;

fn refusal(error: Error) -> (StatusCode, Outcome) {
    let Problem { status, message } = error.into();
    (status, Err(message))
}

async fn page(app: &App, form: RunForm, outcome: Option<Outcome>) -> super::Result<Html<String>> {
    Ok(html(NewRunPage {
        endpoints: app
            .endpoints
            .iter()
            .map(|one| (one.name.clone(), one.endpoint.base_url.clone()))
            .collect(),
        suites: super::definitions::suite_choices(app).await?,
        instruction_sets: app
            .engine
            .store()
            .instruction_sets()
            .await?
            .into_iter()
            .map(|(name, _)| name)
            .collect(),
        turns: TURNS,
        default_concurrency: RunRequest::DEFAULT_CONCURRENCY,
        form,
        outcome,
    }))
}
