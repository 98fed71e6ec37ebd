//! The New run page.

use std::str::FromStr;

use axum::Form;
use axum::extract::Query;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Redirect, Response};
use turnproof_app::links;
use turnproof_app::pages::{FormState, NewRunPage, Typed};
use turnproof_assistants::is_local;
use turnproof_domain::protocols::Variant;
use turnproof_domain::{Error, JudgeScope, Run, RunId};
use turnproof_engine::RunRequest;
use turnproof_suites::KnownSuite;

use super::new_run::{self, NewJudge, NewModel, NewRun};
use super::{App, Problem, Result};

pub async fn show(app: App, Query(chosen): Query<Vec<(String, String)>>) -> Result<Html<String>> {
    if let Some(typed) = app.after_form.typed_for("/runs/new") {
        return page(&app, typed, FormState::Unchecked).await;
    }
    let (mut form, mut state) = (Typed(chosen), FormState::Unchecked);
    if let Some(run) = repeated(&app, &form).await? {
        let earlier = RunRequest::repeating(&run)?;
        let (subject, text) = (&earlier.subjects[0], |name: &str, value: Option<String>| {
            Some((name.to_owned(), value?))
        });
        let chosen_limit = subject.max_tokens.filter(|_| !subject.is_default_limit);
        let fields = [
            text("endpoint", app.server.endpoints.name_of(&subject.endpoint).map(Into::into)),
            text("model", Some(subject.model.clone())),
            text(
                "temperature",
                Some(subject.temperature.map_or("none".into(), |value| value.to_string())),
            ),
            text("max_tokens", chosen_limit.map(|most| most.to_string())),
            text("history", Some(earlier.history.to_string())),
            text("replies", Some(earlier.replies.to_string()).filter(|mode| mode != "whole")),
            text("agent", earlier.agent.clone()),
            text("reasoning_effort", subject.reasoning_effort.map(|effort| effort.to_string())),
            text("gate", earlier.gate.map(|gate| gate.tests.to_string())),
            text("gate_retries", earlier.gate.map(|gate| gate.retries.to_string())),
            text("system_prompt", earlier.system_prompt.as_ref().map(|text| on_one_line(text))),
            text("concurrency", Some(earlier.concurrency.to_string())),
            text("budget", earlier.budget.map(|dollars| dollars.to_string())),
        ];
        form.0.extend(fields.into_iter().flatten());
        for (row, (path, text)) in earlier.added_files.iter().enumerate() {
            let (path_field, text_field) = NewRunPage::file_fields(row);
            form.0.extend([(path_field, path.clone()), (text_field, text.clone())]);
        }
        if let Err(error) = earlier.confined_to(&app.server.endpoints) {
            state = FormState::Refused(error.to_string());
        }
    } else if form.get("suite").is_none() {
        form.0.extend(KnownSuite::all().take(1).map(|known| ("suite".into(), known.name.into())));
    }
    page(&app, form, state).await
}

pub async fn submit(app: App, Form(fields): Form<Vec<(String, String)>>) -> Result<Response> {
    let form = Typed(fields);
    let (status, state) = match act(&app, &form).await {
        Ok(Acted::Started(runs)) => {
            let ids: Vec<_> = runs.iter().map(|run| &*run.id.0).collect();
            let address = if let [only] = &runs[..] {
                links::run(&only.id)
            } else {
                format!("/runs?ids={}", ids.join(","))
            };
            return Ok(Redirect::to(&address).into_response());
        }
        Ok(Acted::Stayed(state)) => (StatusCode::OK, state),
        Err(error) => {
            let Problem { status, message } = error.into();
            (status, FormState::Refused(message))
        }
    };
    Ok((status, page(&app, form, state).await?).into_response())
}

enum Acted {
    Started(Vec<Run>),
    Stayed(FormState),
}

async fn act(app: &App, form: &Typed) -> turnproof_domain::Result<Acted> {
    if matches!(form.get("action"), Some("add" | "add-file")) {
        return Ok(Acted::Stayed(FormState::Unchecked));
    }
    let mut asked = read(form)?;
    if let Some(id) = &asked.repeat {
        // The field cannot hold line breaks, and losing them would change the cohort. So if the
        // system prompt was not edited, use the earlier run's.
        let shown =
            app.engine.runs().get(id).await?.manifest.system_prompt.map(|text| on_one_line(&text));
        asked.system_prompt.take_if(|typed| Some(&*typed) == shown.as_ref());
    }
    let request = asked.request(app).await?;
    let is_free = request.models().all(|settings| is_local(&settings.endpoint));
    let plan = app.engine.runs().plan(request).await?;
    // A run that costs money, or sends a team's code anywhere, starts only once that has been shown.
    let may_start = (is_free && plan.forecast.disclosure.is_none())
        || form.get("checked") == Some(&NewRunPage::fingerprint(form));
    Ok(match form.get("action") {
        Some("start") if may_start => Acted::Started(new_run::start(app, plan).await?),
        _ => Acted::Stayed(FormState::Checked(plan.forecast.into())),
    })
}

fn on_one_line(text: &str) -> String {
    text.lines().collect::<Vec<_>>().join(" ")
}

fn parsed<T: FromStr>(
    form: &Typed,
    name: &str,
    wanted: &str,
) -> turnproof_domain::Result<Option<T>> {
    let wrong = |_| Error::Input(format!("the {} must be {wanted}", name.replace('_', " ")));
    form.get(name).map(|text| text.parse().map_err(wrong)).transpose()
}

fn read(form: &Typed) -> turnproof_domain::Result<NewRun> {
    let text = |name: &str| form.get(name).unwrap_or_default().to_owned();
    let number = |name| parsed(form, name, "a whole number");
    let model = |(endpoint, model): (String, String)| {
        Some(NewModel { endpoint: text(&endpoint), model: form.get(&model)?.into() })
    };
    Ok(NewRun {
        models: (0..RunRequest::MAX_MODELS)
            .map(NewRunPage::model_fields)
            .filter_map(model)
            .collect(),
        repeat: form.get("repeat").map(|id| RunId(id.into())),
        suites: form.all("suite").map(str::to_owned).collect(),
        protocol: parsed(form, "protocol", "one of those offered")?,
        context: parsed(form, "context", "true or false")?,
        history: parsed(form, "history", "full, recap, or last-N with N from 1")?,
        replies: Some(parsed(form, "replies", "one of those offered")?.unwrap_or_default()),
        agent: Some(form.get("agent").map(str::to_owned)),
        added_files: Some(NewRunPage::added_files(form).collect()),
        reasoning_effort: Some(parsed(form, "reasoning_effort", "one of those offered")?),
        variants: form.all("variant").filter_map(Variant::named).collect(),
        security_policy: form.get("security_policy").is_some(),
        safety_feedback: form.get("safety_feedback").is_some(),
        gate: Some(parsed(form, "gate", "base or all")?),
        gate_retries: number("gate_retries")?.filter(|_| form.get("gate").is_some()),
        system_prompt: Some(text("system_prompt")),
        limit: number("limit")?,
        tasks: form.get("tasks").map(|ids| ids.split(',').map(|id| id.trim().into()).collect()),
        samples: number("samples")?,
        instructions: form.get("instructions").map(str::to_owned),
        seed: number("seed")?,
        judge: form.get("judge_model").map(|model| NewJudge {
            endpoint: text("judge_endpoint"),
            model: model.into(),
            scope: text("judge_scope").parse().unwrap_or(JudgeScope::Rest),
        }),
        concurrency: number("concurrency")?,
        max_tokens: number("max_tokens")?,
        temperature: match form.get("temperature") {
            Some("none") => Some(None),
            _ => parsed(form, "temperature", "a number or none")?.map(Some),
        },
        budget: Some(parsed(form, "budget", "a number of dollars")?),
        ..NewRun::default()
    })
}

async fn repeated(app: &App, form: &Typed) -> Result<Option<Run>> {
    match form.get("repeat") {
        Some(id) => Ok(Some(app.engine.runs().get(&RunId(id.into())).await?)),
        None => Ok(None),
    }
}

async fn page(app: &App, form: Typed, state: FormState) -> Result<Html<String>> {
    let sets = app.engine.suites().instruction_sets().await?;
    Ok(app.html(NewRunPage {
        endpoints: app
            .server
            .endpoints
            .iter()
            .map(|(name, one)| (name.clone(), one.host().into()))
            .collect(),
        suites: super::definitions::suite_choices(app).await?,
        instruction_sets: sets.into_iter().map(|(name, _)| name).collect(),
        agents: app.agents()?,
        settings_file: app.settings_file(),
        repeated: repeated(app, &form).await?,

        default_concurrency: RunRequest::DEFAULT_CONCURRENCY,
        max_models: RunRequest::MAX_MODELS,
        form,
        state,
    }))
}
